"""Blender's force fields, as custom forces."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from .forms import Table

KINDS = ("FORCE", "WIND", "VORTEX", "TURBULENCE")

_SOURCE = Path(__file__).with_name("field.cl").read_text("utf-8")
_SHAPES = {"LINE": 1.0, "PLANE": 2.0}  # a surface, or every point of one, acts as its object's origin
_FALLOFFS = {"SPHERE": 0.0, "TUBE": 1.0, "CONE": 2.0}
_SIDES = {"BOTH": 0.0, "POSITIVE": 1.0, "NEGATIVE": -1.0}
_ENDLESS = 1e30


def is_field(obj: Any) -> bool:
    return obj.field is not None and obj.field.type in KINDS


def table(obj: Any, weight: float) -> Table:
    """The force of an evaluated object. Every setting is a parameter of one source, so changing one builds nothing."""
    field, matrix = obj.field, obj.matrix_world
    centre = tuple(matrix.translation)
    parameters = {
        "kind": float(KINDS.index(field.type)),
        "shape": _SHAPES.get(field.shape, 0.0),
        "centre": centre,
        "axis": tuple(matrix.col[2].xyz.normalized()),
        "strength": field.strength,
        "flow": field.flow,
        "weight": weight if field.apply_to_location else 0.0,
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
        "size": field.size or 1.0,
        "origin": (0.0, 0.0, 0.0) if field.use_global_coords else centre,
        "pattern": float(field.seed),
    }
    return {"type": "custom", "source": _SOURCE, "parameters": parameters}
