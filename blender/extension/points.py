"""The particles, surface, gas and rigid bodies of one frame, and their interpolation between frames.

A subframe blends its two frames, and has the nearer one's trails, surface and gas.
"""

from __future__ import annotations

import dataclasses
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion import particles
from clarion.color import to_linear
from clarion.particles.inspection import dyes_liquid, has_sizes, orientations, stand_in_color
from clarion.particles.trails.paths import Paths, read_paths
from clarion.records import as_color

from .poses import Pose
from .voxels import Voxels


class Surface(NamedTuple):
    """A liquid's mesh. All but `triangles` have a row for each vertex."""

    position: NDArray[np.float32]
    normal: NDArray[np.float32]
    velocity: NDArray[np.float32]
    color: NDArray[np.float32]
    triangles: NDArray[np.uint32]

    @classmethod
    def of(cls, system: particles.System, meshing: dict[str, float]) -> Surface:
        if (mesh := system.surface(**meshing)) is None:
            return cls(*(np.empty((0, width), dtype) for dtype, width in SURFACE_COLUMNS.values()))
        assert mesh.velocities is not None and mesh.colors is not None
        return cls(mesh.vertices, mesh.vertex_normals, mesh.velocities, _colors(system, mesh.colors), mesh.triangles)


@dataclasses.dataclass(frozen=True, eq=False)
class Points:
    """Positions are in world space. Velocities, ages and `streak` are in simulated seconds.

    `attributes` are the model's and the system's own. `orientation` has quaternions, as (x, y, z, w).
    With a `surface`, the particles may be left out. `bodies` are those that the system moves.
    """

    id: NDArray[np.uint64]
    position: NDArray[np.float32]
    velocity: NDArray[np.float32]
    color: NDArray[np.float32]
    size: NDArray[np.float32]
    age: NDArray[np.float32]
    time_scale: float = 1.0
    fps: float = 24.0
    attributes: dict[str, NDArray[Any]] = dataclasses.field(default_factory=dict)
    orientation: NDArray[np.float32] | None = None
    streak: float = 0.0
    trails: Paths | None = None
    surface: Surface | None = None
    bodies: dict[str, Pose] = dataclasses.field(default_factory=dict)
    voxels: Voxels | None = None

    @classmethod
    def of(cls, system: particles.System, time_scale: float, fps: float) -> Points:
        state, look = system.read(order="slot"), system.appearance
        columns: dict[str, Any] = {name: getattr(state, name) for name in COLUMNS}
        columns["color"] = _colors(system, state.color)
        if system.model.default_mode == "grains" and not has_sizes(system):
            columns["size"] = np.full_like(state.size, _GRAIN_SIZE * (system.model.particle_spacing or 0))
        return cls(
            **columns,
            time_scale=time_scale,
            fps=fps,
            attributes=state.attributes,
            orientation=None if look.mesh is None else orientations(system, state),
            streak=look.streak,
            trails=read_paths(system) if look.trail else None,
        )

    def __len__(self) -> int:
        return len(self.id)

    @property
    def playback_velocity(self) -> NDArray[np.float32]:
        return self.velocity if self.time_scale == 1 else self.velocity * np.float32(self.time_scale)

    def drifted(self, frames: float) -> Points:
        """The same particles, moved along their velocities."""
        seconds = np.float32(frames * self.time_scale / self.fps)
        surface = self.surface
        return dataclasses.replace(
            self,
            position=self.position + self.velocity * seconds,
            age=self.age + seconds,
            surface=surface and surface._replace(position=surface.position + surface.velocity * seconds),
            bodies={name: pose.drifted(frames) for name, pose in self.bodies.items()},
        )

    def towards(self, later: Points, share: float) -> Points:
        """Interpolates a `share` of the way to the next frame.

        A new particle appears at its time of birth. One that dies between the frames disappears half way.
        The trails, the surface and the gas are those of the nearer frame.
        """
        _, here, there = np.intersect1d(self.id, later.id, assume_unique=True, return_indices=True)
        dying, born = self.drifted(share), later.drifted(share - 1)
        is_dying, is_born = np.full(len(self), share < 0.5), born.age >= 0
        is_dying[here] = is_born[there] = False

        def joined(of_dying: Any, of_born: Any, first: Any, last: Any) -> Any:
            staying = first[here]
            if staying.dtype.kind == "f":
                staying = staying + (last[there] - staying) * np.float32(share)
            return np.concatenate([staying, of_dying[is_dying], of_born[is_born]])

        standard = {name: joined(*(getattr(each, name) for each in (dying, born, self, later))) for name in COLUMNS}
        own = {}
        for name, last in later.attributes.items():
            first = self.attributes.get(name)
            if first is None or first.shape[1:] != last.shape[1:]:  # before the start, or baked with other settings
                first = np.zeros((len(self), *last.shape[1:]), last.dtype)
            own[name] = joined(first, last, first, last)
        orientation = None
        if later.orientation is not None:
            last = later.orientation
            first = np.tile(_UNTURNED, (len(self), 1)) if self.orientation is None else self.orientation.copy()
            first[here[np.einsum("ij,ij->i", first[here], last[there]) < 0]] *= -1  # the shorter way round
            orientation = joined(first, last, first, last)
            orientation /= np.linalg.norm(orientation, axis=1, keepdims=True)
        nearer = dying if share < 0.5 else born
        whole = {name: getattr(nearer, name) for name in ("trails", "surface", "voxels")}
        return dataclasses.replace(born, **standard, **whole, attributes=own, orientation=orientation)


def _colors(system: particles.System, colors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Sand, snow and jelly have a colour of their own, unless something gives them another."""
    own = stand_in_color(system)
    if (of_surface := system.model.default_look().get("liquid")) and not dyes_liquid(system):
        own = as_color(of_surface)
    return colors if own is None else np.tile(to_linear(np.array(own)).astype("f4"), (len(colors), 1))


_GRAIN_SIZE = 1.24  # in spacings; a ball as large as the matter that a particle stands for
# The type and shape of each standard attribute, as bakes store them.
COLUMNS = {
    "id": ("u8", ()),
    "position": ("f4", (3,)),
    "velocity": ("f4", (3,)),
    "color": ("f4", (4,)),
    "size": ("f4", ()),
    "age": ("f4", ()),
}
SURFACE_COLUMNS = {
    "position": ("f4", 3),
    "normal": ("f4", 3),
    "velocity": ("f4", 3),
    "color": ("f4", 4),
    "triangles": ("u4", 3),
}
_UNTURNED = np.array([0, 0, 0, 1], "f4")
_NOTHING: dict[str, Any] = {name: np.empty((0, *shape), dtype) for name, (dtype, shape) in COLUMNS.items()}
NO_POINTS = Points(**_NOTHING)
