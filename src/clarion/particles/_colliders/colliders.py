"""Solids that particles cannot enter."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeGuard

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._codegen.component import Direction, unit
from clarion.particles._codegen.module import EngineModule, KernelModule, layouts
from clarion.particles._codegen.structs import Values
from clarion.particles._core.arc import arc_between, packed_frames
from clarion.particles._storage.tiling import Tiling
from clarion.particles.placement import Matrix, Placed, as_triple
from clarion.records import Color, Convert, Fraction, NonNegative, Positive, Vector, setting
from clarion.types import float32, uint32

_TURN_IN_A_SUBSTEP = math.radians(2)
_MOST_SUBSTEPS = 16


def _as_sides(value: Any) -> Vector:
    sides = as_triple(value)
    if min(sides) <= 0:
        raise ValueError("expected sides longer than 0")
    return sides


Sides = Annotated[Vector | float, Convert(_as_sides)]


# The fields that every collider has. Its shape is a module of its own, with an instance for each collider.
COLLIDERS = EngineModule(
    Path(__file__).with_name("collisions.cl"),
    "Collider",
    parameters={"bounce": float32, "friction": float32, "kill": uint32},
    uniforms={"frames": float32[51], "moves": uint32, "substeps": uint32},
)
COLLISION_STEP = EngineModule(Path(__file__).with_name("batch_collisions.cl"), hooks={"after_move": "collide"})
_INSIDE_SPHERES = EngineModule(None, hooks={"follow_concave": "follow_sphere"})
_SURFACE, _MOTION = layouts(COLLIDERS)


def shape_module(shape: str, *more_hooks: str, **declarations: Any) -> EngineModule:
    """Returns the module of SHAPE.cl, whose functions are named for the shape and the hook."""
    names = "broad_phase", "narrow_phase", "find_walls", "find_outline", *more_hooks
    hooks = {hook: f"{shape}_{hook}" for hook in names}
    return EngineModule(Path(__file__).with_name(f"{shape}.cl"), shape.title(), hooks=hooks, **declarations)


class Collider(Placed):
    """Something that particles bounce off. Their whole path in a step is tested, so none passes through.

    The test includes the collider's own motion. After ten contacts in one step, a particle stops bouncing and only
    keeps up with the surface, so a wedged one costs little.

    - A collider that stands still never gives a particle energy.
    - Friction follows Coulomb's law. A particle that sticks rides a moving or turning surface without creeping.
    - While a collider turns, a step is cut into at most 16 parts of up to 2 degrees each. Lower the model's `max_step`
      if it turns more than about 30 degrees in a step.
    - An uneven or mirrored `scale` gives the same contacts as a shape that was modelled that way. When a scale changes
      sign, the collider is mirrored at once.
    - A particle that is caught between two colliders slips out sideways, at up to four times their closing speed. If it
      cannot, it enters one of them. A still collider holds before a moving one, then a mesh before another shape, and
      then the one that is listed first.

    **Rigid bodies.** A box, a sphere or a mesh with a `density` is a rigid body. Its mass and inertia follow from its
    shape and `scale`. It cannot have `inside` or `kill`.

    - Where two solids touch, the greater `friction` and the lesser `bounce` count. Slow impacts do not bounce.
    - Contacts are sought at about a thousand points on each shape. A collider that kills does not stop a body. One that
      deforms pushes a body aside, but cannot throw it.
    - Forces act at the centre of mass.
    - A new `position`, `rotation` or `scale` puts the body there with its starting velocities, as do `teleport` and
      `System.reset`. A new `velocity` or `angular_velocity` replaces its motion, but assigning the same value again
      does nothing.
    - If two systems in a `World` could move a body, the first one does.
    - With bodies, each step waits once for the device.
    """

    bounce: Fraction = setting(
        default=0.5, doc="The share of the speed along the normal that a bounce keeps.", span=(0, 1)
    )
    friction: NonNegative = setting(
        default=0.0, doc="Coulomb's coefficient. To a Liquid it is stickiness, up to 1.", span=(0, 2)
    )
    kill: bool = setting(default=False, doc="Removes the particles that touch it.")
    color: Color = setting(default=(0.55, 0.57, 0.62, 1.0), doc="What it is drawn in.")
    visible: bool = setting(default=True, doc="Whether renderers draw it. One that kills is never drawn.")
    holdout: bool = setting(
        default=False,
        doc="It hides what is behind it and leaves the background, for compositing. It does so even if not `visible`.",
    )
    glass: bool = setting(default=False, doc="Draws it as thin glass, tinted by its `color`.")

    def _shape_module(self, tiling: Tiling) -> KernelModule | None:
        return self._module

    def _shared_modules(self, tiling: Tiling) -> tuple[EngineModule, ...]:
        """Returns the modules that a system needs once, however many colliders of this kind it has."""
        return ()

    def _check_body(self) -> None:
        """Raises if its settings as a rigid body do not go with its others."""

    def _packed_surface(self) -> bytes:
        return _SURFACE.pack({"bounce": self.bounce, "friction": self.friction, "kill": self.kill})

    def _motion(self, start: Matrix, end: Matrix) -> bytes:
        from_start = np.linalg.inv(start)[:3]
        from_end = from_start if end is start else np.linalg.inv(end)[:3]
        arc = arc_between(start, end)
        frames = np.concatenate([packed_frames(start, end, arc), from_start.ravel(), from_end.ravel()])
        return _MOTION.pack({"frames": frames, "moves": end is not start, "substeps": _substeps(arc.angle)})


def packed_rigid_motions(ends: NDArray[np.float64], inverses: NDArray[np.float64]) -> list[bytes]:
    """Does what `Collider._motion` does, for many that only turn and shift. Each row has a start and an end matrix."""
    turns = ends[:, 1, :3, :3] @ inverses[:, 0, :3, :3]
    cosines = np.minimum(np.maximum((turns.trace(axis1=1, axis2=2) - 1) / 2, -1), 1)
    spins = (turns - turns.transpose(0, 2, 1))[:, (2, 0, 1), (1, 2, 0)] / np.maximum(1 + cosines, 1)[:, None]
    frames = np.hstack([ends[:, :, :3].reshape(-1, 24), spins, inverses[:, :, :3].reshape(-1, 24)])
    angles = np.arccos(cosines).tolist()
    return [
        _MOTION.pack_in_order(*row, 1, _substeps(angle)) for row, angle in zip(frames.tolist(), angles, strict=True)
    ]


def _substeps(angle: float) -> int:
    return min(max(math.ceil(angle / _TURN_IN_A_SUBSTEP - 1e-3), 1), _MOST_SUBSTEPS)


class PlaneCollider(Collider, kind="plane"):
    """An endless floor or wall. All that lies behind it is solid."""

    normal: Direction = setting(
        default=(0.0, 0.0, 1.0), doc="The side that particles stay on, before `rotation`.", span=(-1, 1)
    )

    _module: ClassVar[KernelModule | None] = shape_module("plane", parameters={"normal": float32[3]})

    def _values(self) -> Values:
        return {"normal": unit(self.normal)}

    def _extent(self) -> None:
        return None


class FiniteCollider(Collider):
    """A collider with a size of its own, which a `density` makes a rigid body."""

    density: Positive | None = setting(
        default=None, doc="In kg/m³. With one, it is a rigid body that a liquid moves.", span=(50, 3000)
    )
    center_of_mass: Vector | None = setting(
        default=None, doc="In a body's own space, if not its shape's. A low one keeps it upright.", span=(-1, 1)
    )
    velocity: Vector = setting(default=(0.0, 0.0, 0.0), doc="What a body starts with, in m/s.", span=(-10, 10))
    angular_velocity: Vector = setting(
        default=(0.0, 0.0, 0.0), doc="What a body starts with, in degrees a second about X, Y and Z.", span=(-720, 720)
    )

    def _check_body(self) -> None:
        name = type(self).__name__
        if self.density is None:
            if self.center_of_mass is not None:
                raise ArgumentError(f"{name}.center_of_mass: applies only with a density")
            for key in "velocity", "angular_velocity":
                if any(getattr(self, key)):
                    raise ArgumentError(f"{name}.{key}: applies only with a density; otherwise change its place")
        elif self.kill:
            raise ArgumentError(f"{name}.density: nothing pushes on a collider that kills, so it cannot be a body")
        elif getattr(self, "inside", False):
            raise ArgumentError(f"{name}.density: a container has no outside; for a floating vessel use an open mesh")


def is_body(collider: object) -> TypeGuard[FiniteCollider]:
    """Returns whether it is a collider with a density, which makes it a rigid body."""
    return isinstance(collider, FiniteCollider) and collider.density is not None


class BoxCollider(FiniteCollider, kind="box"):
    """A box, centred on its position."""

    size: Sides = setting(default=1.0, doc="The lengths of its sides, in metres.", span=(0.05, 10))
    inside: bool = setting(default=False, doc="Keeps particles in, not out.")

    _module: ClassVar[KernelModule | None] = shape_module("box", parameters={"half_size": float32[3], "inside": uint32})

    def _values(self) -> Values:
        return {"half_size": np.divide(self.size, 2), "inside": int(self.inside)}

    def _extent(self) -> NDArray[Any]:
        return np.outer([-0.5, 0.5], self.size)


class SphereCollider(FiniteCollider, kind="sphere"):
    """A ball, centred on its position."""

    radius: Positive = setting(default=0.5, doc="In metres.", span=(0.05, 10))
    inside: bool = setting(default=False, doc="Keeps particles in, not out.")

    _module: ClassVar[KernelModule | None] = shape_module("sphere", parameters={"radius": float32, "inside": uint32})

    def _shared_modules(self, tiling: Tiling) -> tuple[EngineModule, ...]:
        return (_INSIDE_SPHERES,)

    def _extent(self) -> NDArray[Any]:
        return np.outer([-self.radius, self.radius], np.ones(3))
