"""The part of a Context that makes programs."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, cast

from clarion.compute._build import build
from clarion.compute._program import Program

if TYPE_CHECKING:
    from clarion.compute._context import Context


class ProgramFactory:
    def program(
        self,
        source: str | PathLike[str],
        defines: Mapping[str, object] | None = None,
        include: Sequence[str | PathLike[str]] = (),
        options: Sequence[str] = (),
    ) -> Program:
        """Compile OpenCL C from text or from a file's Path, with macros, header folders and compiler options."""
        context = cast("Context", self)
        return Program(context, build(context._raw, context.device, source, defines or {}, include, options))
