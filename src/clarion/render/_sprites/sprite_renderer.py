"""Makes pictures of systems from points or sprites, in a window's OpenGL context or in none."""

from __future__ import annotations

import contextlib
from typing import TYPE_CHECKING, Any

from clarion.errors import ArgumentError
from clarion.render._blur.blur import Moment, is_blurred
from clarion.render._camera.camera import Camera, View
from clarion.render._checks import Systems, checked_gl_context
from clarion.render._look import Look, refuse_streaks_and_trails
from clarion.render._meshes.mesh_layer import without_meshes
from clarion.render._renderer import Renderer
from clarion.render._sprites.headless import headless_context, headless_current, release_after
from clarion.render._sprites.sprites import Sprites

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Context
    from clarion.particles import World
    from clarion.render._backdrop.backdrop import Layer
    from clarion.render._film.film import Film
    from clarion.render._sprites.render_target import RenderTarget


class SpriteRenderer(Renderer):
    """Draws systems with OpenGL 3.3: the modes "points", "sprites" and "spheres".

    It is used as a `Splatter` is, and the same camera puts a particle on the same pixel in both. Without `gl_context`,
    it makes a headless context. A program that has its own ModernGL context must pass it, and keep it current at each
    call. The renderer uses texture units 0 and 1.

    - Additive blending has the splatter's exposure, glow and tone curve.
    - Alpha blending sorts all the systems together, from far to near, and has no glow. Depths within about one part in
      65,000 keep the order of their slots.
    - Spheres are lit balls that intersect in depth, and always have a circular outline. They ignore `blend`: an alpha
      of 0 hides one, and any other alpha is solid.
    - A sprite stays upright and keeps its proportions. The particle's size is its longer side. Its picture is read when
      `look.sprite` changes, and is reduced to at most 1,024 pixels a side.

    Vertices take 24 bytes for each slot, and sorting takes about 16 more.
    """

    _name = "SpriteRenderer"

    def __init__(
        self,
        ctx: Context,
        size: tuple[int, int] = (1280, 720),
        look: Look | None = None,
        camera: Camera | None = None,
        gl_context: moderngl.Context | None = None,
    ) -> None:
        from clarion.render._sprites.render_target import RenderTarget

        super().__init__(ctx, Look(mode="sprites") if look is None else look, camera)
        self._film = self._new_film(size)
        self._headless, self._released = gl_context is None, False
        self._gl = headless_context() if gl_context is None else checked_gl_context("SpriteRenderer", gl_context)
        self._shape_settings: tuple[Any, ...] = ()
        with self._current():
            self._sprites = Sprites(ctx, self._gl)
            self._apply_look()
            self._target: RenderTarget = RenderTarget(self._film, self._gl)
        if self._headless:
            release_after(self, self._sprites, self._target)

    @property
    def gl_context(self) -> moderngl.Context:
        """Where `texture` lives. A headless context is current only inside `with renderer.gl_context:`."""
        return self._gl

    @property
    def texture(self) -> moderngl.Texture:
        """The picture as RGBA bytes, with row 0 at the top. It is kept up to date until the next `resize`."""
        if self._target.texture is not None:
            return self._target.texture
        with self._current():
            return self._target.make_texture()

    def resize(self, size: tuple[int, int]) -> None:
        """Changes the picture's size, keeping the framing. The picture is blank until the next `draw`."""
        film = self._new_film(size)
        with self._current():
            self._target.set_film(film)
        self._film = film

    def draw(self, systems: Systems, advance: float = 0.0) -> None:
        """Advances the systems by that many seconds, and draws them."""
        world = self._checked_frame(systems, advance)
        refuse_streaks_and_trails("SpriteRenderer.draw", world, self.look.mode)
        with self._current():
            self._apply_look()
            view, advance = self._tracker.begin(world, self.camera, self.size, float(advance))
            look, seconds = self.look, self._tracker.seconds
            if is_blurred(self.camera, look) and look.blend == "additive" and look.mode != "spheres":
                self._target.resolve(look, view, seconds, self._add_passes(world, view, advance))
            else:
                for seen, layer, left, moment in self._passes(world, view, advance, look.exposure):
                    self._draw_pass(world, seen, layer, left, moment)
                    self._target.resolve(look, seen, seconds, None if layer is None else layer.film)
            self._finish_frame(world)
            self._target.publish()

    def release(self) -> None:
        """Frees the OpenGL objects. The last picture can still be read."""
        if not self._released:
            with self._current():
                self._sprites.release()
                self._target.release()
            self._released = True

    def _draw_pass(
        self,
        world: World,
        view: View,
        layer: Layer | None,
        advance: float,
        moment: Moment | None,
        *,
        adds: bool = False,
    ) -> None:
        """With `adds`, it adds the moment's share of the light to that of the earlier ones."""
        defines, arguments = self._gas_slices(world, view)
        if defines:
            defines |= {"VERTEX_ADDS": int(self.look.blend == "additive")}
            arguments |= dict(zip(("vertex_x", "vertex_y", "vertex_z"), map(tuple, view.matrix.tolist()), strict=True))
        vertices = self._sprites._write_vertices(without_meshes(world), view, advance, moment, (defines, arguments))
        cutoff = None if layer is None else self._target.cutoff_texture(layer)
        gain, number = (moment.weight, moment.number) if moment and adds else (1.0, 0)
        if gain:
            with self._target.color_pass(self.look, clears=number == 0):
                self._sprites._render(vertices, view, "color", cutoff, gain)
        is_in_layers = self._keeps_layers and not (moment and moment.weight)
        if self._film.depth is not None and (is_in_layers or (self._has_gas and not self._blends)):
            with self._target.depth_pass(self._film.depth):
                self._sprites._render(vertices, view, "depth", cutoff)

    def _add_passes(self, world: World, view: View, advance: float) -> Film | None:
        """Sums blurred additive light, which is exposed only afterwards. Returns the average of what lies behind it."""
        world.advance(self._begin_solids(world, view, advance))
        for moment, layer in self._layers_by_moment(world, self._blur(view)):
            self._draw_pass(world, moment.view, layer, 0.0, moment, adds=True)
            if layer is not None:
                self._layer_average().add(layer, moment)
        return None if layer is None else self._layer_average().develop(layer)

    def _read_exposure(self) -> float:
        return self._target.read_exposure()

    def _restore_exposure(self, exposure: float) -> None:
        self._target.restore_exposure(exposure)

    def _current(self) -> contextlib.AbstractContextManager[None]:
        if self._released:
            raise ArgumentError("this SpriteRenderer has been released")
        return headless_current() if self._headless else contextlib.nullcontext()

    def _apply_look(self) -> None:
        look = self.look
        if self._shape_settings != (look.mode, look.sprite):
            self._sprites._set_shape(look.mode, look.sprite)
            self._shape_settings = (look.mode, look.sprite)
        self._sprites.blend, self._sprites.point_size = look.blend, look.point_size
        self._sprites._is_absolute = not look.auto_exposure and look.blend == "additive" and look.mode != "spheres"
