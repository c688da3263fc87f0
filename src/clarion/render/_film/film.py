"""The host's side of film.cl."""

from __future__ import annotations

import math
from pathlib import Path

from clarion.compute import Buffer, Context, Program
from clarion.render._programs import kept_program

FAST_MATH = ("-cl-mad-enable", "-cl-denorms-are-zero")


class Film:
    """Buffers of (height, width) pixels, top row first. Only a linear film has more than the `picture`."""

    def __init__(self, ctx: Context, size: tuple[int, int], *, linear: bool, transparent: bool = False) -> None:
        linear = linear or transparent
        self.context, self.size, self.linear, self.transparent = ctx, size, linear, transparent
        width, height = size
        self.picture = ctx.zeros((height, width, 4), "u1")
        """Tone-mapped RGBA bytes, with the background filled in. Alpha is straight, and 255 unless `transparent`."""
        self.color = ctx.zeros((height, width, 4), "f4") if linear else None
        """Linear light, premultiplied, and alpha. It has the colliders, but not the background."""
        self.depth = ctx.empty((height, width), "f4") if linear else None
        """Of the nearest surface, as `View.project` measures it. It is infinite where there is none."""
        self.velocity = ctx.zeros((height, width, 2), "f4") if linear else None
        """How far what a pixel shows has moved since the last frame: in pixels, right and down."""
        self.background = ctx.zeros((1, 4), "f4") if transparent else None
        """The encoded colour behind a transparent film, with straight alpha."""
        self.clear_depth()

    def program(self, path: Path, options: tuple[str, ...] = (), **defines: float) -> Program:
        """Builds a file that includes film.cl. The context keeps it, so a film of another size builds nothing."""
        return kept_program(self.context, path, options, defines | self.defines)

    @property
    def defines(self) -> dict[str, int]:
        return {"FILM_LINEAR": int(self.linear), "FILM_TRANSPARENT": int(self.transparent)}

    @property
    def arguments(self) -> dict[str, Buffer | None]:
        """A kernel's FILM_PARAMETERS, to be bound once."""
        names = ("color", "depth", "velocity", "background") if self.linear else ()
        return {"picture": self.picture, **{f"film_{name}": getattr(self, name) for name in names}, **self.over(None)}

    def over(self, backdrop: Film | None) -> dict[str, Buffer | None]:
        """Those of the `arguments` that put the colliders' film behind this one, to be given at each launch."""
        if not self.linear:
            return {}
        color, depth = (None, None) if backdrop is None else (backdrop.color, backdrop.depth)
        return {"backdrop_color": color, "backdrop_depth": depth}

    def clear_depth(self) -> None:
        if self.depth is not None:
            self.depth.fill(math.inf)
