"""Blender's force fields, as custom forces."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

from ..properties.declaring import Table

KINDS = ("FORCE", "WIND", "VORTEX", "TURBULENCE", "MAGNET", "HARMONIC", "DRAG", "LENNARDJ")  # as in field.cl
_OTHER_KINDS = {
    "BOID": "a Boid field has no effect. A flock has its own Goal",
    "CHARGE": "a Charge field has no effect, as particles have no charge. Use a Force field",
    "FLUID_FLOW": "a Fluid Flow field has no effect",
    "GUIDE": "a Curve Guide field has no effect",
    "TEXTURE": "a Texture field has no effect. Use a Turbulence field",
}

_SOURCE = Path(__file__).with_name("field.cl").read_text("utf-8")
_SHAPES = {"LINE": 1.0, "PLANE": 2.0}  # The other shapes act as a point at the object's origin.
_FALLOFFS = {"SPHERE": 0.0, "TUBE": 1.0, "CONE": 2.0}
_SIDES = {"BOTH": 0.0, "POSITIVE": 1.0, "NEGATIVE": -1.0}
_ENDLESS = 1e30


class Subject(NamedTuple):
    """The properties of a system that a field's force depends on."""

    weight: float  # multiplies the force
    radius: float  # of a particle
    step: float  # the longest time step, in seconds


def is_field(obj: Any) -> bool:
    return obj.field is not None and obj.field.type != "NONE"


def ignored(field: Any) -> list[str]:
    """A warning for each setting of a field that is not supported."""
    if field.type not in KINDS:
        return [_OTHER_KINDS.get(field.type, "this type of field has no effect")]
    found = []
    if field.shape in ("SURFACE", "POINTS"):
        found.append("the field acts from its origin, as the shapes Surface and Every Point are not supported")
    if field.use_absorption:
        found.append("the field's Absorption has no effect")
    return found


def table(field: Any, matrix: Any, subject: Subject) -> Table:
    """The table of an evaluated field. All fields share one source, so an edit compiles nothing."""
    centre = tuple(matrix.translation)
    parameters = {
        "kind": float(KINDS.index(field.type)),
        "shape": _SHAPES.get(field.shape, 0.0),
        "centre": centre,
        "axis": tuple(matrix.col[2].xyz.normalized()),
        "strength": field.strength,
        "flow": field.flow,
        "damping": field.harmonic_damping,  # also a Drag field's Quadratic, as `strength` is its Linear
        "noise": field.noise,
        "longest_step": subject.step,
        "weight": subject.weight if field.apply_to_location else 0.0,
        "gravitation": float(field.use_gravity_falloff),
        "falloff": _FALLOFFS[field.falloff_type],
        "side": _SIDES[field.z_direction],
        "along": (
            field.distance_min if field.use_min_distance else 0.0,
            field.distance_max if field.use_max_distance else _ENDLESS,
            field.falloff_power,
        ),
        "across": (
            field.radial_min if field.use_radial_min else 0.0,
            field.radial_max if field.use_radial_max else _ENDLESS,
            field.radial_falloff,
        ),
        "size": {"HARMONIC": field.rest_length, "LENNARDJ": subject.radius}.get(field.type, field.size or 1.0),
        "origin": (0.0, 0.0, 0.0) if field.use_global_coords else centre,
        "pattern": float(field.seed),
    }
    return {"type": "custom", "source": _SOURCE, "parameters": parameters}
