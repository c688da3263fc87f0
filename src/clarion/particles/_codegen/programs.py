"""Programs that a context's systems share, so that making one more builds nothing."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from clarion.algorithms._workspace import Workspace
from clarion.particles._codegen.layout import KERNELS

if TYPE_CHECKING:
    from clarion import Context, Program

FLUSH_DENORMALS = ("-cl-denorms-are-zero",)
_KEPT = 64


def shared(ctx: Context, source: str | Path, defines: dict[str, object], options: tuple[str, ...] = ()) -> Program:
    """The source must read no file but Clarion's own, as a change to one would go unseen."""
    return Workspace.of(ctx).plan(_builder)(source, tuple(defines.items()), options)


def caches_binaries(ctx: Context) -> bool:
    return ctx.device.kind != "cpu"  # PoCL keeps its own, and would compile everything twice to give a binary


def _builder(workspace: Workspace) -> Callable[..., Program]:
    ctx = workspace.context

    @lru_cache(_KEPT)
    def build(source: str | Path, defines: tuple[tuple[str, object], ...], options: tuple[str, ...]) -> Program:
        return ctx.program(source, dict(defines), [KERNELS], options, cache=caches_binaries(ctx))

    return build
