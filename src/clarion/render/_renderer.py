"""What the renderers of particle systems have in common."""

from __future__ import annotations

import math
import numbers
from abc import abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar

from clarion.errors import ArgumentError
from clarion.particles.inspection import is_body
from clarion.records import checked
from clarion.render._backdrop.backdrop import Backdrop, Layer, Stage
from clarion.render._backdrop.motion import ColliderMotion, Poses
from clarion.render._blur.average import Average, LayerAverage
from clarion.render._blur.blur import Blur, Moment, is_blurred
from clarion.render._camera.camera import Camera, View
from clarion.render._camera.tracker import CameraTracker
from clarion.render._checks import Systems, check_class, checked_world
from clarion.render._film.device_picture import DevicePicture
from clarion.render._look import Look, suggest_mode
from clarion.render._meshes.mesh_layer import MeshLayer, has_mesh
from clarion.render._raytrace.device_scene import DeviceScene
from clarion.render._raytrace.path_tracer import Samples, Shot
from clarion.render._raytrace.solid_layer import SolidLayer
from clarion.render._raytrace.solids import Light, Solid
from clarion.render._velocity.reach import Reach, mesh_reach, particle_reach
from clarion.render._velocity.velocity_pass import VelocityPass, Visit, visit_of
from clarion.render._volume.renderer import VolumeRenderer, gases_in

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from clarion.compute import Buffer, Context
    from clarion.particles import System, World

# A view, what lies behind its particles, the seconds that are left to advance, and its moment if the frame is blurred.
Pass = tuple[View, Layer | None, float, Moment | None]

# The name of the class that draws each mode.
DRAWN_BY = {
    **dict.fromkeys(("additive", "opaque", "darts", "grains"), "Splatter"),
    **dict.fromkeys(("points", "sprites", "spheres"), "SpriteRenderer"),
    "surface": "SurfaceRenderer",
}
_USUAL_MODES = {"Splatter": "additive", "SpriteRenderer": "sprites", "SurfaceRenderer": "surface"}


class Renderer(DevicePicture):
    """The base of the renderers of particles. `look` and `camera` may be changed or replaced between frames."""

    _name: ClassVar[str]

    def __init__(self, ctx: Context, look: Look, camera: Camera | None) -> None:
        self.look = look
        self.camera = Camera() if camera is None else camera
        self.solids: Solid | Sequence[Solid] = ()
        """Solids to ray trace into the same picture as the particles.

        The look's `background` shows in place of the sky. Particles show through glass, neither bent nor tinted.
        """
        self.light = Light()
        """The sun and sky that light the `solids`, grains and gases."""
        self.solid_samples = 1
        """The rays that each frame adds to a pixel of the `solids`, up to 256 while nothing changes."""
        self._check_settings()
        self._ctx = ctx
        self._scenery: DeviceScene | None = None
        self._solid_layer: SolidLayer | None = None
        self._world: World | None = None
        self._tracker, self._backdrop = CameraTracker(), Backdrop(ctx)
        self._stage: Stage | None = None
        self._meshes: MeshLayer | None = None
        self._scenery_layer: Layer | None = None  # the last frame's colliders and solids, without the meshes
        self._earlier_poses: Poses = {}  # the colliders' in the frame before the last, for when that is drawn again
        self._volume: VolumeRenderer | None = None
        self._layer: Layer | None = None  # with a gas, all that the last pass drew its particles over
        self._velocity: VelocityPass | None = None
        self._motion: ColliderMotion | None = None
        self._average: Average | None = None
        self._blurred_layer: LayerAverage | None = None
        self._wide_atomics = _has_wide_atomics(ctx)

    @property
    def view(self) -> View | Any:  # None before the first draw; Any saves callers a check for that
        """The view of the last frame drawn, with the automatic framing worked in."""
        return self._tracker.view

    @abstractmethod
    def draw(self, systems: Systems, advance: float = 0.0) -> None: ...

    def _read_exposure(self) -> float:
        """The last frame's automatic exposure, or 0 if it had none. Blocks until the device has finished."""
        return 0.0

    def _restore_exposure(self, exposure: float) -> None:
        """Makes the next frame adapt from this exposure, if its mode has an automatic one."""

    def _renew_film(self) -> None:
        exposure = self._read_exposure()
        super()._renew_film()
        if exposure:
            self._restore_exposure(exposure)

    def _renew_with_last_frame(self) -> None:
        view, tracker = self.view, self._tracker
        self._renew_film()
        if view is not None and view.size == self.size:
            tracker.repeats = True
            try:
                self._draw_again()
            finally:
                tracker.repeats = False

    def _draw_again(self) -> None:
        if self._world is not None:
            self.draw(self._world)

    def _finish_frame(self, world: World) -> None:
        """The last call of `draw`, when the film has its depth."""
        if self._keeps_layers:
            systems = () if self._is_gas_alone else world.systems
            reaches = [mesh_reach(self.size) if has_mesh(each) else self._reach(each) for each in systems]
            self._find_velocity(list(zip(map(visit_of, systems), reaches, strict=True)))
        if (volume := self._volume) is not None:
            if self._keeps_layers:
                volume.mark_depth(self._layer, self.view, self._tracker.previous, self._tracker.frame_seconds)
            volume.develop()

    def _reach(self, system: System) -> Reach:
        """How far from their centres its particles were drawn."""
        count = self._tracker.last_count(system) if self.look.auto_exposure else system.capacity
        return particle_reach(self.look, self.size, count, system.appearance.streak)

    def _find_velocity(self, sources: Sequence[tuple[Visit, Reach]]) -> None:
        if self._velocity is None or self._velocity.film is not self._film:
            self._velocity = VelocityPass(self._film, self._wide_atomics)
        view, previous, scenery = self.view, self._tracker.previous, self._scenery_layer
        self._share_depth()
        self._velocity.claim(sources, view, previous, self._tracker.frame_seconds)
        self._merge_mesh_samples(self._velocity.keys)
        self._velocity.resolve(view, previous, None if scenery is None else scenery.film)

    def _share_depth(self) -> None:
        """The hook where shards get the finished picture's depth."""

    def _passes(self, world: World, view: View, advance: float, gain: float) -> Iterable[Pass]:
        """What the caller must draw into the film: one pass, or for a blurred frame many, which are then averaged."""
        if is_blurred(self.camera, self.look):
            return self._blurred_passes(world, self._blur(view), advance, gain)
        layer, advance = self._draw_solids(world, view, self._begin_solids(world, view, advance), gain)
        only = view, layer, advance, None
        return (only,) if self._volume is None else self._under_gas(only)

    def _under_gas(self, drawn: Pass) -> Iterator[Pass]:
        """Yields the pass, and then lays any gas over it, unless that lies in its layer."""
        yield drawn
        if self._volume is not None and self._is_gas_alone:
            self._volume.alone(drawn[1], drawn[0])
        elif self._volume is not None and not self._blends:
            self._volume.over_film(drawn[1], self._scenery_layer, drawn[0])

    @property
    def _blends(self) -> bool:
        """Whether its particles let through what is behind them."""
        return self.look.mode in ("additive", "points", "sprites") and not self._is_gas_alone

    @property
    def _is_gas_alone(self) -> bool:
        """Whether the frame has a gas, and neither particles nor a mode's own scenery."""
        systems = self._world.systems if self._has_gas and self._world else ()
        return bool(systems) and self.look.mode == "additive" and not any(system.capacity for system in systems)

    def _gas_slices(self, world: World, view: View) -> tuple[dict[str, int], dict[str, Any]]:
        """The defines and the arguments by which blended particles are dimmed by the gas before them."""
        if self._volume is None or not self._blends or not any(system.capacity for system in world.systems):
            return {}, {}
        return self._volume.slices(view)

    def _blurred_passes(self, world: World, blur: Blur, advance: float, gain: float) -> Iterator[Pass]:
        film = self._film
        world.advance(self._begin_solids(world, blur.view, advance))
        if self._average is None or self._average.film is not film:
            self._average = Average(film, is_liquid=self.look.mode == "surface")
        for moment in blur.moments(ends_sharp=self._keeps_layers):
            layer, _ = self._draw_solids(world, moment.view, 0.0, gain, moment)
            yield from self._under_gas((moment.view, layer, 0.0, moment))
            self._average.add(film, moment)
        self._average.develop(film)

    def _blur(self, view: View) -> Blur:
        return Blur.of(self.camera, self.look, view, self._tracker.previous, self._tracker.frame_seconds)

    def _layers_by_moment(self, world: World, blur: Blur) -> Iterator[tuple[Moment, Layer | None]]:
        """Draws what lies behind added light, at each moment."""
        for moment in blur.moments(ends_sharp=self._keeps_layers):
            yield moment, self._draw_solids(world, moment.view, 0.0, self.look.exposure, moment)[0]

    def _layer_average(self) -> LayerAverage:
        if self._blurred_layer is None or self._blurred_layer.made_for is not self._film:
            self._blurred_layer = LayerAverage(self._film)
        return self._blurred_layer

    def _begin_solids(self, world: World, view: View, advance: float) -> float:
        """Call it once a frame. With rigid bodies or a gas it advances the world. Returns the seconds left."""
        motion = ColliderMotion(world.systems, advance) if self.camera.shutter or self._keeps_layers else None
        if self._has_gas or any(is_body(collider) for system in world.systems for collider in system.colliders):
            world.advance(advance)
            advance = 0.0
            if motion:
                motion.finish()
        if motion and self._tracker.repeats and self._motion is None:
            motion.start_from(self._earlier_poses, self._tracker.frame_seconds)
        elif motion:
            motion.resume(self._motion)
        self._earlier_poses = self._backdrop.poses
        self._motion = motion
        self._refine_solids(view)
        if self._has_gas:
            gases = gases_in(world.systems)
            self._volume = VolumeRenderer.serving(self._film, gases, self._volume, self._wide_atomics)
            self._volume.begin(gases, self.look, self.light)
        return advance

    def _draw_solids(
        self, world: World, view: View, advance: float, gain: float, moment: Moment | None = None
    ) -> tuple[Layer | None, float]:
        """Draws the colliders, the solids, and the systems that have a mesh, which `gain` exposes.

        Meshes hide other particles, so with any it advances the world. It returns the seconds that are left.
        """
        layer, advance = self._draw_opaque(world, view, advance, gain, moment)
        if self._volume is not None:
            self._layer = layer
            if self._blends:
                layer = self._volume.over_layer(layer, self._scenery_layer, view)
        return layer, advance

    def _draw_opaque(
        self, world: World, view: View, advance: float, gain: float, moment: Moment | None
    ) -> tuple[Layer | None, float]:
        if (motion := self._motion) is None:
            colliders = self._draw_scenery(world.systems, view)
        elif moment and moment.weight:
            frames = moment.seconds / self._tracker.frame_seconds
            colliders = self._draw_scenery(world.systems, view, frames, poses=motion.poses(-moment.seconds))
        else:
            tracker = self._tracker
            earlier = (tracker.previous, motion.poses(tracker.frame_seconds)) if self._keeps_layers else None
            colliders = self._draw_scenery(world.systems, view, earlier=earlier)
        self._scenery_layer = colliders
        if not any(map(has_mesh, world.systems)):
            self._meshes = None
            return colliders, advance
        if self._meshes is None or self._meshes.made_for is not self._film:
            self._meshes = MeshLayer(self._film, self._wide_atomics)
        self._meshes.rasterize(world, view, advance, moment)
        self._merge_mesh_samples(self._meshes.samples)
        return self._meshes.resolve(view, colliders, self.look.background, gain), 0.0

    def _take_solids(self, advance: float) -> None:
        """Checks the solids and loads them. Call it before the camera is aimed, as it frames them too."""
        if not self.solids and isinstance(self.solids, list | tuple):
            self._scenery = self._solid_layer = self._tracker.scenery = None
            return
        check_class(self._name, "light", self.light, Light)
        checked(f"{self._name}.solid_samples", Samples, self.solid_samples)
        scenery = self._scenery = self._scenery or DeviceScene(self._ctx)
        scenery.update(f"{self._name}.solids", self.solids, is_later=advance > 0)
        self._tracker.scenery = scenery.bounds

    def _refine_solids(self, view: View) -> None:
        """Traces the solids. Call it once a frame, with the frame's own view."""
        if self._scenery is None:
            return
        look, previous = self.look, self._tracker.previous
        shot = Shot(self.camera, view, previous, self.light, self._background, look.antialias, self._keeps_layers)
        last = self._solid_layer if self._tracker.repeats else None
        self._layer_of(self._scenery).refine(shot, last.tracer.samples if last else self.solid_samples)

    def _layer_of(self, scenery: DeviceScene) -> SolidLayer:
        if (last := self._solid_layer) is None or last.made_for is not self._film:
            self._solid_layer = SolidLayer(scenery, self._film)
            self._solid_layer.tracer.restored = None if last is None else last.tracer.restored
            return self._solid_layer
        return last

    def _draw_scenery(self, systems: Sequence[System], view: View, frames: float = 0.0, **motion: Any) -> Layer | None:
        """The colliders and the traced solids, from a view `frames` after the frame's. `motion` is the backdrop's."""
        solids, background = self._solid_layer, self.look.background
        linear, volume = self._film.linear or bool(solids), self._volume
        stage = self._stage or (None if volume is None else volume.stage)
        colliders = self._backdrop.draw(systems, view, background, linear=linear, stage=stage, **motion)
        if volume is not None:
            colliders = volume.light(self._backdrop, colliders, view, frames * self._tracker.frame_seconds)
        return colliders if solids is None else solids.over(colliders, view, background, frames)

    def _merge_mesh_samples(self, samples: Buffer) -> None:
        """The hook where shards merge their meshes' samples, or other words of which the greatest wins."""

    def _checked_frame(self, systems: Systems, advance: float) -> World:
        """Checks the arguments of `draw` and the settings, before anything has moved."""
        world = checked_world(f"{self._name}.draw", systems, self._ctx, self._world)
        if not isinstance(advance, float | numbers.Real) or not 0 <= advance < math.inf:
            raise ArgumentError(
                f"{self._name}.draw: advance must be a finite number of seconds, 0 or more, got {advance!r}"
            )
        self._check_settings()
        for system in world.systems:
            if has_mesh(system) and system.appearance.streak:
                raise ArgumentError(f"{self._name}.draw: an Appearance cannot have both a mesh and a streak")
        self._take_solids(advance)
        self._world = world
        self._expect_gas(bool(gases_in(world.systems)))
        self._set_background(self.look.background)  # type: ignore[arg-type]
        return world

    def _expect_gas(self, has_gas: bool) -> None:
        if has_gas:
            check_class(self._name, "light", self.light, Light)
        if has_gas != self._has_gas:
            self._has_gas, self._volume, self._backdrop = has_gas, None, Backdrop(self._ctx, surveys=has_gas)
            self._renew_film()

    def _check_settings(self) -> None:
        check_class(self._name, "look", self.look, Look)
        check_class(self._name, "camera", self.camera, Camera)
        if DRAWN_BY[self.look.mode] == self._name:
            return
        suggest_mode(self.look, _USUAL_MODES[self._name])
        if (name := DRAWN_BY[self.look.mode]) != self._name:
            raise ArgumentError(f"{self._name}.look: mode {self.look.mode!r} is drawn by a {name}")


def _has_wide_atomics(ctx: Context) -> bool:
    return all(f"cl_khr_int64_{kind}_atomics" in ctx.device.extensions for kind in ("base", "extended"))
