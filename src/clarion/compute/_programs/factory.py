"""The part of a Context that makes programs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal, cast

from clarion.compute._context_base import ContextBase
from clarion.compute._devices import quirks
from clarion.compute._programs.build import Built, as_list, build, from_binary
from clarion.compute._programs.macros import in_opencl_c
from clarion.compute._programs.program import Program
from clarion.compute.checks import as_count
from clarion.errors import ArgumentError

if TYPE_CHECKING:
    from clarion.compute._context import Context


class ProgramFactory(ContextBase):
    def program(
        self,
        source: str | PathLike[str],
        defines: Mapping[str, object] | None = None,
        include: Sequence[str | PathLike[str]] = (),
        options: Sequence[str] = (),
        types: Sequence[Any] = (),
        cache: bool | Literal["auto"] = True,
        *,
        max_registers: int | None = None,
    ) -> Program:
        """Compile OpenCL C from text, or from a file given as a `Path`.

        - `defines` maps macro names to values, which are written with `str`. True and None become 1, and False 0. A
          NumPy dtype or a struct becomes its OpenCL C name, so `np.dtype("f2")` is `half`. A `str` is never translated.
        - `include` lists folders to search for headers. `#include MACRO` works if the macro is defined directly as a
          header's name.
        - `options` go to the compiler, one in each string.
        - `types` lists `@clarion.struct` classes to declare ahead of the source, with the structs inside them.
        - `cache` keeps the program on disk, where processes may share it. "auto" leaves the compiled code to PoCL,
          which has its own cache and compiles twice to give a binary. A first build is then quicker by half, and
          later ones slower by about 50 ms.
        - `max_registers` caps a work-item's registers, so that more items run at once. Only NVIDIA's compiler takes
          this hint.

        The compiler gets one text with the headers pasted in, so `__LINE__` and `__FILE__` refer to that text. A
        `BuildError` gives your own files and lines, and honours `#line`.
        """
        if isinstance(cache, str) and cache != "auto":
            raise ArgumentError(f'cache is True, False or "auto", not {cache!r}')
        keeps_binary = cache != "auto" or not quirks.compiles_again_for_binary(self.device._raw)
        if max_registers is not None:
            limit = quirks.register_limit(self.device._raw, as_count(max_registers, "max_registers", least=1))
            options = [*as_list(options, "options"), *limit]
        declared = ""
        if types:
            from clarion.types.structs import declarations

            declared = declarations(types)
        with ExitStack() as saving:
            built = build(
                self._raw, self.devices, source, in_opencl_c(defines or {}), include, options, declared,
                saving if cache else None, keeps_binary=keeps_binary,
            )  # fmt: skip
            return self._program_from(built)

    def program_async(self, source: str | PathLike[str], *args: Any, **keywords: Any) -> Future[Program]:
        """Start `program(...)` on another thread, so that a frame loop can go on."""
        builder = ThreadPoolExecutor(1, "clarion-build")
        try:
            return builder.submit(self.program, source, *args, **keywords)
        finally:
            builder.shutdown(wait=False)

    def program_from_binary(self, binary: bytes) -> Program:
        """Load a `program.binary`. One made for another device or driver is compiled again from the source in it.

        Calls are still checked. A driver's own binaries are refused, as they do not describe their parameters.
        """
        with ExitStack() as saving:
            return self._program_from(from_binary(self._raw, self.devices, binary, saving))

    def _program_from(self, built: Built) -> Program:
        program = Program(cast("Context", self), built)
        self._own(program)
        built.save_if_new()  # only now does it know its kernels' signatures
        return program
