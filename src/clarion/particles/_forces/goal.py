"""A spring from each particle to a spot of its own on a mesh or a picture."""

from __future__ import annotations

from collections.abc import Hashable, Sequence, Set
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.errors import ArgumentError
from clarion.files.pictures import as_picture, read_rgba
from clarion.geometry import Mesh
from clarion.particles._codegen.module import EngineModule, Instance, KernelModule
from clarion.particles._codegen.structs import Values
from clarion.particles._emitters.birth_tables import Table
from clarion.particles._emitters.mesh_colors import MeshColors
from clarion.particles._forces.forces import Force
from clarion.particles._forces.spots import Spots, mesh_rows, picture_table
from clarion.particles._regions.region import REGION_WORDS
from clarion.particles.checkpoint import Tree, require, take
from clarion.particles.placement import Placed, deformed, same_topology
from clarion.records import Convert, Fraction, NonNegative, Positive, setting
from clarion.types import float32, uint32

if TYPE_CHECKING:
    from clarion import Buffer
    from clarion.particles._codegen.uploads import Uploads
    from clarion.particles._core.setup import Setup

_SPRING = EngineModule(
    Path(__file__).with_name("goal.cl"),
    "GoalSpring",
    parameters={
        "to_world": float32[12],
        **dict.fromkeys(("strength", "strength_spread", "damping", "color_rate"), float32),
        "has_region": uint32,
    },
    uniforms={"region": float32[REGION_WORDS]},
    buffers={"spots": float32},
    hooks={"add_forces": "add_goal", "add_goal_colors": "add_color_of_goal"},
)
_COLORS = EngineModule(
    Path(__file__).with_name("goal_colors.cl"),
    hooks={"finish_batch": "blend_batch_colors", "finish_entry": "blend_entry_color"},
    registers=64,
)
_LARGEST = 1e15  # a greater setting acts no differently, and the product of two could overflow


def _as_target(value: Any) -> Mesh | Path | NDArray[Any]:
    try:
        return value if isinstance(value, Mesh) else as_picture(value)
    except ValueError:
        raise ValueError("expected a geometry.Mesh, or a picture as a path or as rows of pixels") from None


class Goal(Placed, Force, kind="goal"):
    """Draws each particle to a spot of its own on a mesh or a picture, by a spring that is stable at any strength.

    The spots are spread evenly over a mesh, or over a picture by its opacity. A mesh with no triangles has them at its
    points. They move with the goal, so an uneven scale stretches their spacing. A goal jumps to a new place without
    sweeping. With new `vertices`, or a target with the same triangles, each spot stays on its triangle.

    A strength above `1 / dt²` acts as that value, which is 3,600 at 60 steps a second. Several goals share a particle's
    place and colour in proportion to their strengths. A fluid or a flock follows a goal as far as its pressure or its
    least speed allows.

    A spot belongs to a slot, and each goal takes 16 bytes a slot.
    """

    target: Annotated[Mesh | Path | str | NDArray[Any], Convert(_as_target)] = setting(
        doc="A mesh, or a picture in its XY plane, top towards Y. Transparent pixels get no particles.", kw_only=False
    )
    strength: NonNegative = setting(
        default=20.0, doc="The acceleration at one metre from the spot, in m/s².", span=(0, 200)
    )
    strength_spread: Fraction = setting(
        default=0.0, doc="Strengths vary by this share, either way, so that particles arrive in turn.", span=(0, 1)
    )
    damping: NonNegative = setting(
        default=1.0, doc="The damping ratio: 1 settles soonest, and less overshoots.", span=(0, 2)
    )
    color_rate: NonNegative = setting(
        default=0.0, doc="How quickly particles take the target's colour, in 1/s; 0 keeps their own.", span=(0, 20)
    )
    width: Positive = setting(default=1.0, doc="Of a picture, in metres.", span=(0.1, 10))

    module: ClassVar[KernelModule | None] = _SPRING
    _linear_colors = False  # particles take linear light in place of sRGB, as Blender needs

    def __post_init__(self) -> None:
        self._made_from: tuple[object, bool] = None, False
        self._pixels: NDArray[np.uint8] | None = None
        self._rest: Mesh | None = None  # the pose whose areas share out the spots, so that they stay put as it deforms
        self._colors = MeshColors()
        self._table()

    @property
    def vertices(self) -> NDArray[np.float32]:
        """The target mesh's vertices. Set new ones to deform it: each spot stays where it is on its triangle."""
        return self._mesh().vertices

    @vertices.setter
    def vertices(self, value: ArrayLike) -> None:
        self.target = deformed("Goal", self._mesh(), value)

    def _mesh(self) -> Mesh:
        if not isinstance(self.target, Mesh):
            raise ArgumentError("Goal.vertices: its target is a picture, which has none")
        return self.target

    def _table(self) -> Table:
        """Returns the struct `TargetTable` of spots.cl. It is the same object until the target changes."""
        target = self.target
        if self._made_from[0] is target and self._made_from[1] == self._linear_colors:
            return self._made
        if isinstance(target, Mesh):
            if self._rest is None or not same_topology(target, self._rest):
                self._rows, self._rest, self._pixels = mesh_rows(target), target, None
            on_surface = bool(len(target.triangles))
            colors = self._colors.table(target, on_surface=on_surface, stays_linear=self._linear_colors)
            table: Table = *self._rows, target.vertices, target.triangles if on_surface else None, *colors
        else:
            pixels = read_rgba(as_picture(target), "Goal.target")
            table, self._rest, self._pixels = picture_table(pixels, self._linear_colors), None, pixels
        self._made: Table = table
        self._made_from = target, self._linear_colors
        return table

    def _to_world(self) -> NDArray[np.float64]:
        """Returns the transform of its spots. Those of a picture are measured in pixels."""
        self._table()
        pitch = 1 if self._pixels is None else self.width / self._pixels.shape[1]
        return self.transform[:3] * (pitch, pitch, pitch, 1)

    def _values(self) -> Values:
        return {
            "to_world": self._to_world(),
            **{name: min(getattr(self, name), _LARGEST) for name in ("strength", "damping", "color_rate")},
            "strength_spread": self.strength_spread,
            "has_region": int(self.within is not None),
        }

    def _packed(self) -> bytes:
        return super()._packed() + (self.within._packed() if self.within else bytes(4 * REGION_WORDS))

    def _extent(self) -> NDArray[Any]:
        self._table()
        if self._pixels is None:
            return np.asarray(self._mesh().bounds)
        rows, columns = self._pixels.shape[:2]
        return np.outer([-0.5, 0.5], [self.width, self.width * rows / columns, 0])

    def _is_wrapped(self) -> bool:
        return False  # its region limits its colour too, so goal.cl applies it

    def _instances(self, field: str) -> list[Instance]:
        return super()._instances(field) + [Instance(_COLORS)] * bool(self.color_rate)

    def _program_key(self) -> Hashable:
        return super()._program_key(), bool(self.color_rate)

    def _check(self, setup: Setup) -> None:
        if setup.model.has_volume:
            raise ArgumentError("Goal: a gas's forces act on its cells, which have no spots to go to; use an Attractor")

    def _needs(self) -> Set[str]:
        return super()._needs() | ({"color", "color_residual"} if self.color_rate else set())

    def _buffers(self, uploads: Uploads) -> Sequence[Buffer | None]:
        spots = uploads.get(self, lambda: Spots(uploads.context, uploads.capacity, uploads.stripes))
        return [spots.on(self._table())]

    def _settings(self) -> Tree:
        self._table()
        return super()._settings() | {"target": self.target if self._pixels is None else self._pixels}

    def _state(self) -> Tree:
        self._table()
        rest = None if self._rest is None else self._rest.vertices
        return super()._state() | {"rest": rest, "linear_colors": self._linear_colors}

    def _restore(self, state: Tree) -> None:
        super()._restore(state)
        self._linear_colors, self._made_from = take(state, "linear_colors", bool), (None, False)
        if isinstance(self.target, Mesh):
            require(np.shape(state["rest"]) == self.target.vertices.shape, "a goal's first pose is not its mesh's")
            self._rest = self.target.with_vertices(state["rest"])
            self._rows = mesh_rows(self._rest)
