"""Puts a system's pieces together as one program."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clarion.particles._layout import KERNELS, Tiling, declare
from clarion.particles._mesh_collider import MeshCollider, shape_values
from clarion.particles._piece import Piece, UserCode, Values
from clarion.particles._visitor import Visitor

if TYPE_CHECKING:
    from clarion import Context, Kernel
    from clarion.particles._colliders import Collider
    from clarion.particles._models import Model


class Recipe(NamedTuple):
    """The records that decide a program's text. Their values do not."""

    model: Model
    forces: Sequence[Piece]
    colliders: Sequence[Collider]
    has_tables: bool

    def key(self) -> Hashable:
        pieces = (self.model, *self.forces, *self.colliders)
        return self.has_tables, *(_user_key(p) if isinstance(p, UserCode) else type(p).__name__ for p in pieces)


def _user_key(piece: UserCode) -> Hashable:
    return piece.source, *((name, isinstance(value, float)) for name, value in piece._values().items())


def _c_kind(piece: Piece) -> str:
    return next(cls.kind for cls in type(piece).__mro__ if issubclass(cls, Piece) and cls.kind).replace("-", "_")


def build(
    ctx: Context, tiling: Tiling, recipe: Recipe, common: dict[str, Values], visitor: Visitor | None, *, steps: bool
) -> Kernel:
    """`common` has example values for the structs that every system has."""
    name = "step_particles" if steps else "visit_particles"
    defines: dict[str, object] = {
        "KERNEL_NAME": name,
        "LANES": tiling.lanes,
        "TILE": f"{tiling.tile}u",
        "SERIAL_TILES": int(tiling.group == 1),
        "HAS_INERTIA": int(recipe.model._has_inertia),
        "HAS_COLLIDERS": int(bool(recipe.colliders)),
        "HAS_TABLES": int(recipe.has_tables),
        "STEPS": int(steps),
        "VISITS": int(visitor is not None),
    }
    declarations, functions = _describe(recipe, common)
    lines = ['#include "lanes.cl"', *declarations, '#include "particle.cl"']
    include = [KERNELS]
    if visitor is not None:
        defines |= visitor.defines
        if isinstance(visitor.source, Path):
            include.append(visitor.source.parent)
            lines.append(f'#include "{visitor.source.resolve().as_posix()}"')
        else:
            lines += ['#line 1 "Visitor source"', visitor.source]
    source = "\n".join([*lines, '#include "step.cl"', *functions])
    return ctx.program(source, defines=defines, include=include, options=["-cl-denorms-are-zero"])[name]


def _describe(recipe: Recipe, common: dict[str, Values]) -> tuple[list[str], list[str]]:
    """The parameters' structs with the lists of pieces, and the users' own functions."""
    structs = dict(common)
    fields = ["Tick tick;", "Clock clock;", "Appearance appearance;"]
    lists: dict[str, list[str]] = {"FORCE": [], "USER_FORCE": [], "COLLIDER": []}
    flags, functions = [], []
    arrays: list[str] = []  # of the meshes

    def place(field: str, values: Values, kind: str) -> str:
        name = kind.title().replace("_", "")
        structs[name] = values
        fields.append(f"{name} {field};")
        flags.append(f"#define HAS_{kind.upper()}")
        return name

    place("model", recipe.model._values(), _c_kind(recipe.model))
    if isinstance(recipe.model, UserCode):
        functions.append(recipe.model._function("flow_body", "Flow", "float3 p, float t"))
    for index, force in enumerate(recipe.forces):
        kind = f"custom{index}" if isinstance(force, UserCode) else _c_kind(force)
        name = place(f"force{index}", force._values(), kind)
        lists["FORCE"].append(f"X({kind}, force{index})")
        if isinstance(force, UserCode):
            lists["USER_FORCE"].append(f"X({kind}, {name})")
            functions.append(force._function(f"{kind}_body", name, "float3 p, float3 v, float age, float t"))
    for index, collider in enumerate(recipe.colliders):
        values = collider._values() | collider._motion(collider.transform, collider.transform)
        extra = "NO_ARRAYS"
        if isinstance(collider, MeshCollider):
            values |= shape_values(np.zeros((2, 3)), np.eye(4), np.eye(4), (0.0, 0.0))
            arrays += (f"collider{index}_{name}" for name in ("nodes", "triangles", "earlier"))
            extra = "WITH_ARRAYS"
        place(f"collider{index}", values, _c_kind(collider))
        lists["COLLIDER"].append(f"X({_c_kind(collider)}, collider{index}, {extra})")

    return [
        *(declare(name, values) for name, values in structs.items()),
        f"typedef struct {{ {' '.join(fields)} }} Parameters;",
        *dict.fromkeys(flags),
        "#define MESH_PARAMETERS" + "".join(f" , global const float4 *{name}" for name in arrays),
        "#define MESH_ARGUMENTS" + "".join(f" , {name}" for name in arrays),
        *(f"#define EACH_{name}(X) {' '.join(entries)}" for name, entries in lists.items()),
    ], functions
