"""The picture of the colliders, which particles are drawn over and hidden by.

It is ray cast, and kept until the view or a collider changes. It takes 16 bytes a pixel, and a BVH for each mesh.

A disc or a sprite fades over its radius as it sinks into a collider, and a ball is cut by the surface. Particles that
rest on a surface always show. In return, one within about a pixel or its radius of a thin wall's far side shows too.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clarion import particles
from clarion.compute import Buffer, Context, Program
from clarion.particles.inspection import body_poses, is_body
from clarion.records import Color, revision
from clarion.render._backdrop.daylight import Daylight
from clarion.render._backdrop.motion import Poses
from clarion.render._backdrop.shaded_mesh import ShadedMesh
from clarion.render._camera.camera import View, pixel_rays, target_distance
from clarion.render._film.film import Film

_PLANE, _BOX, _SPHERE, _MESH = range(4)  # as in backdrop_shapes.cl
_LEVEL = 0.7  # the least z of the ground's normal, as in backdrop.cl


@dataclasses.dataclass(frozen=True, eq=False)
class Layer:
    """Buffers of (height, width) pixels, top row first. A layer is valid until the backdrop returns another."""

    film: Film
    depth: Buffer
    """Of the surface at each pixel's centre, as `View.project` measures it; huge where there is none."""
    cutoff: Buffer
    """What lies deeper is hidden. It is `depth` plus a bias, so that particles that rest on the surface show."""
    holdout_depth: Buffer | None = None
    """Equal to `depth` where a holdout is the nearest surface. It is None if there is no holdout."""
    front_depth: Buffer | None = None
    """Of all that the picture shows, with glass, through which particles show. It is None if there are no solids."""


class Stage(NamedTuple):
    """What replaces the colliders' fixed light and faint floor."""

    daylight: Daylight
    ground: particles.PlaneCollider | None = None
    """It is drawn unless the systems have a level plane of their own."""


class Glass(NamedTuple):
    """The nearest pane in each pixel, to lay over what is drawn behind it. The layer's picture has all the panes."""

    color: Buffer
    """Encoded bytes, premultiplied by their alpha."""
    depth: Buffer


class Sunlit(NamedTuple):
    """What a later pass needs to add shadows to the colliders."""

    share: Buffer
    """Of the sun on each pixel's surface: the cosine of Lambert's law, or 0 in a shadow."""
    depth: Buffer


class Survey(NamedTuple):
    """What a gas needs to know of the colliders in each pixel. _volume/survey.cl describes it."""

    surfaces: Buffer
    edges: Buffer


class Backdrop:
    """Casts rays at the colliders, again only when they or the view have changed."""

    def __init__(self, ctx: Context, *, surveys: bool = False) -> None:
        self._ctx, self._surveys = ctx, surveys
        self.survey: Survey | None = None
        """Of the last layer, if it `surveys`, for which it needs a stage."""
        self.poses: Poses = {}
        """Where the colliders were last drawn."""
        self.glass: Glass | None = None
        """Of the last layer, if it has any glass."""
        self.sunlit: Sunlit | None = None
        """Of the last layer, if it had a stage."""
        self._layer: Layer | None = None
        self._meshes: dict[particles.MeshCollider, ShadedMesh] = {}
        self._built: tuple[Any, ...] = ()
        self._revisions: tuple[Any, ...] = ()
        self._drawn: tuple[Any, ...] = ()

    def draw(
        self,
        systems: Sequence[particles.System],
        view: View,
        background: Color,
        *,
        linear: bool = False,
        poses: Poses | None = None,
        earlier: tuple[View, Poses] | None = None,
        stage: Stage | None = None,
    ) -> Layer | None:
        """The systems' visible colliders and holdouts, or None if there are none.

        `poses` puts them elsewhere than they are now. `earlier` has the last frame's view and poses, for a linear
        film's velocity. It is the same layer while nothing changes.
        """
        listed = (c for system in systems for c in system.colliders if isinstance(c, particles.Collider))
        shown = {each: revision(each) for each in listed if each.holdout or (each.visible and not each.kill)}
        if stage and stage.ground and not any(map(_is_level, shown)):
            shown[stage.ground] = revision(stage.ground)
        if not shown:
            self.glass = self.sunlit = None
            self._built = self._revisions = ()
            return None
        if poses is None:
            poses = body_poses(systems) if any(map(is_body, shown)) else {}
        daylight = stage and stage.daylight
        revisions = (view, background, linear, shown, daylight)
        if poses or earlier or revisions != self._revisions:
            placed = self.poses = {each: poses.get(each, each.transform) for each in shown}
            self._redraw(placed, view, background, linear, earlier, daylight)
            self._revisions = () if poses or earlier else revisions
        return self._layer

    def cast(self, kernel: str, size: tuple[int, ...], /, **arguments: Any) -> None:
        """Runs one of _volume/survey.cl's kernels on the colliders, as they were last drawn."""
        shapes = self._shapes
        self._program[kernel].covering(size)(shapes=shapes, count=len(shapes), **arguments, **self._mesh_buffers)

    def _redraw(
        self, colliders: Poses, view: View, background: Color, linear: bool, earlier: tuple[View, Poses] | None,
        daylight: Daylight | None,
    ) -> None:  # fmt: skip
        meshed = [collider for collider in colliders if isinstance(collider, particles.MeshCollider)]
        has_holdouts, has_glass = any(each.holdout for each in colliders), any(map(_is_glass, colliders))
        make_up = len(colliders), len(meshed), view.size, linear, has_holdouts, has_glass, daylight is not None
        if self._built != make_up:
            self._build(*make_up)
            self._built, self._drawn = make_up, ()
        shapes = np.zeros(len(colliders), self._shapes.dtype)
        for index, (collider, pose) in enumerate(colliders.items()):
            kind, to_world = _placed(collider, pose)
            shapes["to_local"][index], shapes["color"][index] = np.linalg.inv(to_world)[:3], collider.color[:3]
            shapes["kind"][index], shapes["inside"][index] = kind, getattr(collider, "inside", False)
            shapes["holdout"][index], shapes["glass"][index] = collider.holdout, _is_glass(collider)
            if earlier is not None:
                shapes["earlier"][index] = _to_last_frame(view, pose, earlier[0], earlier[1].get(collider, pose))
            if isinstance(collider, particles.MeshCollider) and _shows_colors(collider):
                shapes["colors"][index] = collider.mesh.triangles.size
                if collider.color == particles.MeshCollider.color:
                    shapes["color"][index] = 1
        shapes["mesh"][shapes["kind"] == _MESH] = range(len(meshed))
        drawn = (view, background, shapes.tobytes(), [collider.mesh for collider in meshed], daylight)
        if drawn == self._drawn:  # keyframes assign a setting in every frame, even while it stands still
            return

        self._meshes = {c: ShadedMesh.updated(self._ctx, c.mesh, self._meshes.get(c), _shows_colors(c)) for c in meshed}
        self._shapes.write_async(shapes)
        meshes = {f"{name}{i}": b for i, mesh in enumerate(self._meshes.values()) for name, b in mesh.buffers.items()}
        self._mesh_buffers = meshes
        span = target_distance(view)
        camera = pixel_rays(view) | {"target": view.target, "background": background[:3], "span": span}
        if daylight is not None:
            camera["daylight"] = daylight._asdict()
        for antialiasing in 0, 1:
            self._paint(camera=camera, antialiasing=antialiasing, **meshes)
        self._layer, self._drawn = Layer(*self._outputs), drawn

    def _build(
        self, count: int, meshes: int, size: tuple[int, int], linear: bool, has_holdouts: bool, has_glass: bool,
        is_daylit: bool,
    ) -> None:  # fmt: skip
        ctx, shape = self._ctx, size[::-1]
        film = Film(ctx, size, linear=linear)
        switches = {"HOLDOUTS": int(has_holdouts), "GLASS": int(has_glass), "DAYLIT": int(is_daylit)}
        defines = {"SURVEY": int(self._surveys)} | switches | film.defines
        program = self._program = ctx.cached(_program, meshes, *defines.items())
        self._shapes = ctx.buffer(np.zeros(count, program.dtype("Shape")))
        depth, cutoff = ctx.empty(shape, "f4"), ctx.empty(shape, "f4")
        holdout_depth = ctx.empty(shape, "f4") if has_holdouts else None
        self._outputs = film, depth, cutoff, holdout_depth
        outputs = {"aliased": ctx.empty((*shape, 4), "u1"), "depth": depth, "cutoff": cutoff, **film.arguments}
        outputs["holdout_depth"] = holdout_depth
        self.glass = Glass(ctx.empty((*shape, 4), "u1"), ctx.empty(shape, "f4")) if has_glass else None
        outputs["glass_color"], outputs["glass_depth"] = self.glass or (None, None)
        self.sunlit = Sunlit(ctx.empty(shape, "f4"), depth) if is_daylit else None
        outputs["sunlit"] = self.sunlit and self.sunlit.share
        if self._surveys:
            self.survey = Survey(ctx.empty((*shape, 8), "f2"), ctx.empty((*shape, 2), "f4"))
            outputs |= self.survey._asdict()
        self._paint = program["paint"].covering(size).bind(shapes=self._shapes, count=count, size=size, **outputs)


def _program(ctx: Context, meshes: int, *defines: tuple[str, int]) -> Program:
    each = " ".join(f"DO({index})" for index in range(meshes))
    source = f'#define EACH_MESH(DO) {each}\n#include "backdrop.cl"'
    return ctx.program(source, {"MESHES": meshes, **dict(defines)}, [Path(__file__).parent], cache="auto")


def _to_last_frame(view: View, pose: Any, last_view: View, last_pose: Any) -> Any:
    """From a point of a collider to its place in the last frame's picture. Zeros stand for no motion at all."""
    if np.array_equal(pose, last_pose) and np.array_equal(view.matrix, last_view.matrix):
        return 0
    return last_view.matrix @ last_pose @ np.linalg.inv(pose)


def _is_glass(collider: particles.Collider) -> bool:
    return collider.glass and not collider.holdout


def _is_level(collider: particles.Collider) -> bool:
    return isinstance(collider, particles.PlaneCollider) and _placed(collider, collider.transform)[1][2, 2] > _LEVEL


def _shows_colors(collider: particles.MeshCollider) -> bool:
    return is_body(collider) and collider.mesh.colors is not None


def _placed(collider: particles.Collider, transform: Any) -> tuple[int, Any]:
    """Its kind, and the matrix from the kind's standard shape to the world."""
    if isinstance(collider, particles.BoxCollider):
        return _BOX, transform * np.append(np.divide(collider.size, 2), 1)
    if isinstance(collider, particles.SphereCollider):
        return _SPHERE, transform * np.append(np.full(3, collider.radius), 1)
    if not isinstance(collider, particles.PlaneCollider):
        return _MESH, transform
    # A plane's frame is not stretched, so that its grid is square.
    normal = np.linalg.solve(transform[:3, :3].T, collider.normal)
    along = np.cross(normal, transform[:3, np.argmin(np.abs(collider.normal))])
    axes = np.stack([along, np.cross(normal, along), normal], axis=1)
    frame = transform.copy()
    frame[:3, :3] = axes / np.linalg.norm(axes, axis=0)
    return _PLANE, frame
