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
        """Compile OpenCL C from text or from a file's Path.

        It takes macros, header folders, compiler options, and the `@clarion.struct` classes to declare for it.
        `cache` keeps the binary on disk; "auto" does so unless the driver would compile twice to give one.
        `max_registers` is a hint that caps a work-item's registers. Only NVIDIA's compiler takes it.
        """
        if isinstance(cache, str):
            if cache != "auto":
                raise ArgumentError(f'cache is True, False or "auto", not {cache!r}')
            cache = not quirks.compiles_again_for_binary(self.device._raw)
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
                saving if cache else None,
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
        """Load a `program.binary`. One made for another device or driver is compiled again from the source in it."""
        with ExitStack() as saving:
            return self._program_from(from_binary(self._raw, self.devices, binary, saving))

    def _program_from(self, built: Built) -> Program:
        program = Program(cast("Context", self), built)
        self._own(program)
        built.save_if_new()  # only now does it know its kernels' signatures
        return program
