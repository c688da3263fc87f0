"""Draws points, sprites and spheres with OpenGL, straight from shared vertex buffers."""

from __future__ import annotations

import functools
import math
import operator
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from msgspec import Meta
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles import System, World
from clarion.records import checked
from clarion.render._camera.camera import View, depth_range
from clarion.render._checks import Systems, checked_gl_context, checked_world
from clarion.render._look import refuse_streaks_and_trails
from clarion.render._meshes.mesh_layer import has_mesh
from clarion.render._radii import largest_radius, usual_radius
from clarion.render._sprites.sprite_picture import sprite_texture

if TYPE_CHECKING:
    import moderngl

    from clarion import gl
    from clarion.compute import Context
    from clarion.render._blur.blur import Moment
    from clarion.render._sprites.vertices import SystemVertices, UserVertices, Vertices

_FLAT_DISC, _SOFT_DISC, _PICTURE, _SPHERE = range(4)  # as in sprite.frag.glsl
# Each shape's factor on the default size. Flat discs look larger than they are, and pictures need room.
_WIDTHS = (0.6, 1.0, 2.0, 1.0)
_NEAR = 1e-3  # the near plane, as a fraction of the distance to the target


class Sprites:
    """Draws particles into the framebuffer that a ModernGL context has in use.

    That context must be current. `texture` is a picture's path, or an array of bytes with row 0 at the top. Without
    one, sprites are soft discs. `blend` and `point_size` are as in `Look`, and may change between frames.

    `mode="points"` draws flat dots, and `mode="spheres"` draws lit balls. Only spheres test and write depth. They use
    the depths of `view.gl_matrix()`, so they mix with geometry that you draw with that matrix.

    Alpha blending sorts the particles within each call. Drawing leaves ModernGL's enable flags as they were, sets its
    default blend function, and uses texture unit 0.
    """

    def __init__(
        self,
        ctx: Context,
        gl_context: moderngl.Context,
        texture: str | os.PathLike[str] | NDArray[np.uint8] | None = None,
        blend: Literal["additive", "alpha"] = "additive",
        *,
        mode: Literal["points", "sprites", "spheres"] = "sprites",
        point_size: float = 0.0,
    ) -> None:
        self._ctx, self._gl = ctx, checked_gl_context("Sprites", gl_context)
        self.blend, self.point_size = blend, point_size
        self._check_settings()
        self._programs: dict[tuple[int, bool, bool, bool], moderngl.Program] = {}
        self._systems: SystemVertices | None = None
        self._buffers: UserVertices | None = None
        self._texture: moderngl.Texture | None = None
        self._released = self._is_absolute = False
        self._set_shape(checked("Sprites: mode", Literal["points", "sprites", "spheres"], mode), texture)

    def draw(self, systems: Systems, view: View) -> None:
        """Draws a system, a list of them or a `World`, without advancing it.

        The view is stretched over the viewport. A gas is refused.
        """
        world = checked_world("Sprites.draw", systems, self._ctx)
        refuse_streaks_and_trails("Sprites.draw", world, "sprites")
        if any(map(has_mesh, world.systems)):
            raise ArgumentError("Sprites.draw: it cannot draw an Appearance.mesh; use a Splatter or a SpriteRenderer")
        if any(system.model.has_volume for system in world.systems):
            raise ArgumentError("Sprites.draw: it cannot draw a gas; use a Splatter or a SpriteRenderer")
        self._check_ready(view)
        self._render(self._write_vertices(world, view), view)

    def draw_buffers(
        self,
        positions: gl.SharedBuffer,
        colors: gl.SharedBuffer | None,
        view: View,
        sizes: gl.SharedBuffer | None = None,
    ) -> None:
        """Draws particles from your own shared buffers.

        `positions` holds `float3` or `float4`, whose w is ignored. `colors` holds `float4` or `uchar4`, or is None for
        white. An alpha of 0 hides a particle. `sizes` holds diameters in metres, as `float`.
        """
        from clarion.render._sprites.vertices import UserVertices

        self._check_ready(view)
        last = self._buffers
        if last is None or any(map(operator.is_not, last.buffers, (positions, colors, sizes))):
            fresh = UserVertices(positions, colors, sizes)
            if last is not None:
                last.release()
            last = self._buffers = fresh
        if self._ordered:
            last.sort(view)
        self._render(last, view)

    def release(self) -> None:
        """Frees all that this made. The user's own buffers are left alone."""
        for owned in (self._systems, self._buffers, *self._programs.values(), self._texture):
            if owned is not None:
                owned.release()
        self._systems, self._programs, self._buffers, self._texture, self._released = None, {}, None, None, True

    @property
    def _ordered(self) -> bool:
        return self.blend == "alpha" and self._shape != _SPHERE

    def _set_shape(self, mode: str, picture: Any) -> None:
        texture = None if picture is None or mode != "sprites" else sprite_texture(self._gl, picture)
        if self._texture is not None:
            self._texture.release()
        self._texture = texture
        self._shape = {"points": _FLAT_DISC, "spheres": _SPHERE}.get(mode, _SOFT_DISC if texture is None else _PICTURE)

    def _write_vertices(
        self, world: World, view: View, advance: float = 0.0, moment: Moment | None = None,
        gas: tuple[dict[str, int], dict[str, Any]] = ({}, {}),
    ) -> Vertices | None:  # fmt: skip
        from clarion.render._sprites.vertices import SystemVertices

        if self._systems is not None and self._systems.systems != world.systems:
            self._systems.release()
            self._systems = None
        if world.systems:
            if self._systems is None:
                self._systems = SystemVertices(world.systems)
            radii = [self._own_radius(system, view) for system in world.systems]
            self._systems.write(world, advance, view if self._ordered else None, radii, moment, gas)
        return self._systems

    def _own_radius(self, system: System, view: View) -> float:
        """With a fixed exposure, the radius in pixels that the system's particles have when it is drawn alone."""
        if not self._is_absolute or self.point_size:
            return 0.0
        return usual_radius(max(system.capacity, 1), view.size) * _WIDTHS[self._shape]

    def _render(
        self,
        vertices: Vertices | None,
        view: View,
        film_pass: Literal["color", "depth"] | None = None,
        cutoff: moderngl.Texture | None = None,
        gain: float = 1.0,
    ) -> None:
        """A RenderTarget's passes have row 0 at the top, and add light linearly. `cutoff` is a backdrop's."""
        if vertices is None:
            return
        context, depth_only = self._gl, film_pass == "depth"
        solid = self._shape == _SPHERE and not depth_only
        additive = self.blend == "additive" and not solid
        linear = film_pass == "color" and additive
        program = self._program(linear=linear, backdrop=cutoff is not None, depth_only=depth_only)
        uniforms = self._placement(view, len(vertices), 1 if film_pass else -1)
        uniforms |= {"gain": (gain, float(not additive)), "colored": vertices.colored, "cutoff": 1}
        uniforms["own_radii"] = self._is_absolute
        for name, value in uniforms.items():
            if program.get(name, None) is not None:  # each shape uses only some
                program[name] = value
        for unit, texture in enumerate((self._texture, cutoff)):
            if texture is not None:
                texture.use(unit)
        flags = context.PROGRAM_POINT_SIZE | (context.DEPTH_TEST if solid else context.BLEND)
        scope = context.scope(context.fbo, enable_only=flags)
        context.blend_func = context.ONE, context.ONE_MINUS_SRC_ALPHA  # added light is a layer with no alpha
        if depth_only:
            context.blend_equation = context.MIN, context.MIN
        try:
            with scope:
                vertices.render(program, ordered=self._ordered)
        finally:
            context.blend_func = context.SRC_ALPHA, context.ONE_MINUS_SRC_ALPHA  # ModernGL's default
            if depth_only:
                context.blend_equation = context.FUNC_ADD, context.FUNC_ADD
            scope.release()

    def _placement(self, view: View, count: int, down: int) -> dict[str, Any]:
        left, bottom, width, height = viewport = self._gl.fbo.viewport
        scale = height / view.size[1]
        to_pixels = np.array(
            [[width / view.size[0], 0, left], [0, down * scale, bottom + height * (down < 0)], [0, 0, 1]]
        )
        count = max(count, 1)
        largest = largest_radius(count, unit_area=4, limit=self._largest_radius)  # points are square
        automatic = usual_radius(count, (width, height)) * _WIDTHS[self._shape]
        return {
            "view": tuple((to_pixels @ view.matrix).T.flat),
            "viewport": viewport,
            "radii": (min(self.point_size * scale / 2 or automatic, largest), largest, view.focal * scale / 2),
            "near": _NEAR * math.dist(view.position, view.target),
            "down": float(down),
            "depth_range": depth_range(view),
        }

    @functools.cached_property
    def _largest_radius(self) -> float:
        return float(self._gl.info["GL_POINT_SIZE_RANGE"][1] - 1) / 2

    def _program(self, *, linear: bool, backdrop: bool, depth_only: bool) -> moderngl.Program:
        key = (self._shape, linear, backdrop, depth_only)
        if key not in self._programs:
            vertex, fragment = (
                Path(__file__).with_name(f"sprite.{s}.glsl").read_text("utf-8") for s in ("vert", "frag")
            )
            names = "SHAPE", "LINEAR", "BACKDROP", "DEPTH_ONLY"
            defines = "".join(f"\n#define {name} {value:d}" for name, value in zip(names, key, strict=True))
            fragment = fragment.replace("\n", f"{defines}\n", 1)
            self._programs[key] = self._gl.program(vertex_shader=vertex, fragment_shader=fragment)
        return self._programs[key]

    def _check_settings(self) -> None:
        checked("Sprites.blend", Literal["additive", "alpha"], self.blend)
        checked("Sprites.point_size", Annotated[float, Meta(ge=0, le=128)], self.point_size)

    def _check_ready(self, view: View) -> None:
        if self._released:
            raise ArgumentError("these Sprites have been released")
        self._check_settings()
        if not isinstance(view, View):
            raise ArgumentError(f"Sprites: view must be a render.View, got {type(view).__name__}")
        if self._gl.fbo is None:
            raise ArgumentError("Sprites: there is nothing to draw into; call use() on a framebuffer first")
