"""Builds programs, and shares them among a context's systems so that making one more builds nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from clarion.particles._codegen.source import ROOT

if TYPE_CHECKING:
    from clarion import Context, Program

FLUSH_DENORMALS = ("-cl-denorms-are-zero",)
_KEPT = 64


def build(
    ctx: Context, source: str | Path, defines: Mapping[str, object], options: tuple[str, ...] = (),
    registers: int | None = None, folders: tuple[Path, ...] = (),
) -> Program:  # fmt: skip
    return ctx.program(source, defines, [ROOT, *folders], options, cache="auto", max_registers=registers)


def shared(
    ctx: Context, source: str | Path, defines: Mapping[str, object], options: tuple[str, ...] = (),
    registers: int | None = None,
) -> Program:  # fmt: skip
    """Builds a program once for each context. It may include only Clarion's files, as edits would go unnoticed."""
    return ctx.cached(_builder)(source, tuple(defines.items()), options, registers)


def _builder(ctx: Context) -> Callable[..., Program]:
    return lru_cache(_KEPT)(lambda source, defines, *rest: build(ctx, source, dict(defines), *rest))


def file_stamp(path: Path) -> tuple[int, int] | None:
    """Returns a value that changes when the file is saved, or None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
