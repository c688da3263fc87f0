"""Ray-traced solids as a layer, which particles are drawn over and hidden by."""

from __future__ import annotations

from pathlib import Path

from clarion.records import Color
from clarion.render._backdrop.backdrop import Layer
from clarion.render._camera.camera import View, pixel_rays
from clarion.render._film.film import Film
from clarion.render._raytrace.device_scene import GAMMA, DeviceScene
from clarion.render._raytrace.path_tracer import PathTracer, Shot

_CONVERGED = 256  # samples, after which a still picture costs the particles nothing


class SolidLayer:
    """Draws for a film of one size. Each frame calls `refine`, and then `over` for each of its views."""

    def __init__(self, scene: DeviceScene, film: Film) -> None:
        ctx, shape = film.context, film.size[::-1]
        self.made_for, self._scene = film, scene
        self.tracer = PathTracer(scene, Film(ctx, film.size, linear=True))
        self._film = Film(ctx, film.size, linear=film.linear)
        self._depths = {name: ctx.empty(shape, "f4") for name in ("depth", "cutoff", "front_depth")}
        traced = self.tracer.film
        inputs = {"traced_color": traced.color, "traced_depth": traced.depth, "traced_velocity": traced.velocity}
        merge = self._film.program(Path(__file__).with_name("solid_layer.cl"), (), COLOR_GAMMA=GAMMA)["merge"]
        self._merge = merge.covering(film.size).bind(size=film.size, **inputs, **self._depths, **self._film.arguments)
        self.revision = 0
        """Counts the changes of the traced picture."""
        self._view: View | None = None
        self._highlight = 0.0  # more light than any matte surface has
        self._layer: Layer | None = None
        self._merged: tuple[object, ...] = ()

    def refine(self, shot: Shot, samples: int) -> None:
        if self.tracer.refine(shot, samples, max(samples, _CONVERGED)):
            self.revision += 1
        self._view, self._highlight = shot.view, (1 + shot.light.sun) * shot.light.exposure

    def over(self, colliders: Layer | None, view: View, background: Color, frames: float = 0.0) -> Layer:
        """Joins the solids and the colliders, whose film must be linear.

        The view may be one of a blurred frame's, which is `frames` later than the frame itself.
        """
        merged = self.revision, colliders, view, background, frames
        if self._layer is not None and self._merged == merged:
            return self._layer
        buffers = dict.fromkeys(("picture", "color", "nearest", "velocity", "depth", "cutoff", "holdout"))
        if colliders is not None:
            film = colliders.film
            own = colliders.depth, colliders.cutoff, colliders.holdout_depth
            buffers = dict(zip(buffers, (film.picture, film.color, film.depth, film.velocity, *own), strict=True))
        self._merge(
            pixel_rays(view),
            background[:3],
            int(view is not self._view),
            frames,
            self._highlight,
            self._scene.count,
            *self._scene.buffers,
            **{f"collider_{name}": buffer for name, buffer in buffers.items()},
        )
        self._layer = Layer(self._film, holdout_depth=buffers["holdout"], **self._depths)
        self._merged = merged
        return self._layer
