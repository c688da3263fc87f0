"""The host's side of claim.cl and resolve.cl."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from clarion.compute import Buffer
from clarion.particles import System, Visitor
from clarion.render._camera.camera import View
from clarion.render._film.film import Film
from clarion.render._velocity.reach import Reach

_CLAIM, _RESOLVE = Path(__file__).with_name("claim.cl"), Path(__file__).with_name("resolve.cl")

Visit = Callable[[dict[str, int], dict[str, Any]], None]
"""Runs claim.cl over some particles, with these defines and arguments."""


class VelocityPass:
    """Fills the velocity of a linear film, once its depth is complete. Each frame calls `claim` and then `resolve`."""

    def __init__(self, film: Film, wide_atomics: bool) -> None:
        self.film, self._wide_atomics = film, wide_atomics
        self.keys: Buffer = film.context.zeros(math.prod(film.size), "u8")
        """The greatest word is the best claim, so two devices' keys merge by their maximum."""
        resolve = film.program(_RESOLVE)["resolve"].covering(film.size)
        self._resolve = resolve.bind(keys=self.keys, depth=film.depth, size=film.size, velocity=film.velocity)

    def claim(self, sources: Iterable[tuple[Visit, Reach]], view: View, previous: View, seconds: float) -> None:
        """`previous` is the view of the last frame, `seconds` ago."""
        defines, sources = {"WIDE_ATOMICS": int(self._wide_atomics)}, list(sources)
        shared = {"keys": self.keys, "depth": self.film.depth, "size": view.size, "focal": view.focal}
        shared |= {"seconds": seconds, **dict(zip("xyz", map(tuple, view.matrix.tolist()), strict=True))}
        for index in range(1 if self._wide_atomics else 2):
            for visit, reach in sources:
                own = shared | {"radii": reach[:4], "sweep": (reach.streak, reach.shutter), "lens": reach.lens}
                own |= {"is_flat": int(reach.is_flat), "pass": index}
                visit(defines, {f"claim_{name}": value for name, value in own.items()} | reprojection(view, previous))

    def resolve(self, view: View, previous: View, backdrop: Film | None) -> None:
        """`backdrop` is the film of the colliders, which has their own velocity."""
        depth, velocity = (None, None) if backdrop is None else (backdrop.depth, backdrop.velocity)
        self._resolve(backdrop_depth=depth, backdrop_velocity=velocity, **reprojection(view, previous))


def visit_of(system: System) -> Visit:
    return lambda defines, arguments: system.visit(Visitor(_CLAIM, defines, arguments))


def reprojection(view: View, previous: View) -> dict[str, Any]:
    """The arguments of reprojection.cl."""
    to_world = np.linalg.inv(np.vstack([view.matrix, (0, 0, 0, 1)]))
    rows = (previous.matrix - view.matrix) @ to_world
    return {f"reproject_{axis}": tuple(row) for axis, row in zip("xyz", rows.tolist(), strict=True)}
