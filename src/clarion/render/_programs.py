"""The renderers' programs, which a context keeps, so that a new renderer or picture size builds nothing."""

from collections.abc import Mapping
from pathlib import Path

from clarion.compute import Context, Program


def kept_program(ctx: Context, path: Path, options: tuple[str, ...], defines: Mapping[str, float]) -> Program:
    return ctx.cached(_build, path, options, *defines.items())


def _build(ctx: Context, path: Path, options: tuple[str, ...], *defines: tuple[str, float]) -> Program:
    return ctx.program(path, defines=dict(defines), options=options, cache="auto")
