"""Puts a system's pieces together as one program."""

from __future__ import annotations

import re
from collections.abc import Hashable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from clarion.compute._devices.quirks import register_limit
from clarion.particles._codegen import programs
from clarion.particles._codegen.component import Component, UserCode, Values
from clarion.particles._codegen.layout import KERNELS, Tiling, declare
from clarion.particles._colliders.mesh_collider import MeshCollider, shape_values
from clarion.particles._core.uniforms import emitter_tick, tick
from clarion.particles._emitters.emitters import PointEmitter, Shape
from clarion.particles._emitters.schedule import Clock, SpawnBatch
from clarion.particles._forces.forces import CurlNoise
from clarion.particles._output.visitor import Visitor
from clarion.particles._solvers.neighbours.model import Interacting

if TYPE_CHECKING:
    from clarion import Context, Program
    from clarion.particles._colliders.colliders import Collider
    from clarion.particles._core.model import Model
    from clarion.particles._core.setup import Setup


_KEPT_KERNELS = 32
_FILES = {"fluid": "sph/fluid", "flock": "boids/flock"}
_SAMPLERS = {  # those that are compiled only for a system that has such an emitter
    "HAS_HOLLOW_EMITTERS": (Shape.SHELL, Shape.RING),
    "HAS_MESH_EMITTERS": (Shape.SURFACE,),
    "HAS_PICTURE_EMITTERS": (Shape.PICTURE,),
}
_OTHER_FILE = re.compile(r"#\s*include\s*+(?!<clarion/)")


class Kernels:
    """The programs that a system has needed; they outlast a reset."""

    def __init__(self, ctx: Context, tiling: Tiling) -> None:
        self._context, self._tiling = ctx, tiling
        self._built: dict[Hashable, Program] = {}
        self._setup: Setup | None = None
        self._has_user_code = False  # whose text and names may change in place

    def get(self, setup: Setup, visitor: Visitor | None, *, steps: bool, main: str = "_core/step.cl") -> Program:
        """`main` is the file that has the kernels."""
        if setup is not self._setup or self._has_user_code:
            shapes = {emitter._shape for emitter in setup.emitters}
            samplers = tuple(name for name, sampled in _SAMPLERS.items() if shapes.intersection(sampled))
            self._recipe = Recipe(setup.model, setup.forces, setup.colliders, samplers)
            self._setup, self._recipe_key = setup, self._recipe.key()
            self._has_user_code = any(isinstance(piece, UserCode) for piece in (setup.model, *setup.forces))
        recipe = self._recipe
        key = self._recipe_key, steps, main, visitor and (visitor.source, *visitor.defines.items())
        if key not in self._built:
            if len(self._built) == _KEPT_KERNELS:
                del self._built[next(iter(self._built))]
            common = {
                "StepUniforms": tick(),
                "Clock": Clock().values() | {"born": 0},
                "Appearance": setup.appearance._values(),
                "Emitter": _example_emitter(),
            }
            if not steps:  # these come last in the parameters, and a visit needs none
                recipe = recipe._replace(forces=(), colliders=(), samplers=())
            self._built[key] = build(self._context, self._tiling, recipe, common, visitor, steps=steps, main=main)
        return self._built[key]


@cache
def _example_emitter() -> Values:
    example = PointEmitter()
    return example._values() | example._motion(example.transform, example.transform) | emitter_tick(SpawnBatch())


class Recipe(NamedTuple):
    """The records that decide a program's text. Their values do not."""

    model: Model
    forces: Sequence[Component]
    colliders: Sequence[Collider]
    samplers: tuple[str, ...]

    def key(self) -> Hashable:
        pieces = (self.model, *self.forces, *self.colliders)
        return self.samplers, *(_user_key(p) if isinstance(p, UserCode) else type(p).__name__ for p in pieces)


def _user_key(piece: UserCode) -> Hashable:
    return piece.source, *((name, isinstance(value, float)) for name, value in piece._values().items())


def _c_kind(piece: Component) -> str:
    return next(cls.kind for cls in type(piece).__mro__ if issubclass(cls, Component) and cls.kind).replace("-", "_")


def build(
    ctx: Context, tiling: Tiling, recipe: Recipe, common: dict[str, Values], visitor: Visitor | None, *,
    steps: bool, main: str,
) -> Program:  # fmt: skip
    """`common` has example values for the structs that every system has."""
    crowd = isinstance(recipe.model, Interacting)
    name = "step_particles" if steps else "visit_particles"
    defines: dict[str, object] = {
        "KERNEL_NAME": name,
        "LANES": tiling.lanes,
        "TILE": f"{tiling.tile}u",
        "SERIAL_TILES": int(tiling.group == 1),
        "HAS_INERTIA": int(recipe.model._has_inertia),
        "HAS_COLLIDERS": int(bool(recipe.colliders)),
        **{name: int(name in recipe.samplers) for name in _SAMPLERS},
        "CROWD": int(crowd),
        "WIDTH": 8 if tiling.group == 1 else 1,
        "STEPS": int(steps),
        "VISITS": int(visitor is not None),
    }
    declarations, functions = _describe(recipe, common, tiling)
    lines = ['#include "_core/simd.cl"', *declarations, '#include "_output/particle.cl"']
    include = [KERNELS]
    if visitor is not None:
        defines |= visitor.defines
        if isinstance(visitor.source, Path):
            include.append(visitor.source.parent)
            lines.append(f'#include "{visitor.source.resolve().as_posix()}"')
        else:
            lines += ['#line 1 "Visitor source"', visitor.source]
    lines.append(f'#include "{main}"')
    if crowd and steps and main == "_core/step.cl":
        lines.append(f'#include "_solvers/{_FILES[_c_kind(recipe.model)]}.cl"')
    source = "\n".join([*lines, *functions])
    options: tuple[str, ...] = programs.FLUSH_DENORMALS
    if steps and (registers := _register_budget(recipe, visits=visitor is not None)):
        options += register_limit(ctx.device._raw, registers)
    has_own_visitor = visitor is None or (isinstance(visitor.source, Path) and visitor.source.is_relative_to(KERNELS))
    if has_own_visitor and not any(map(_OTHER_FILE.search, functions)):
        return programs.shared(ctx, source, defines, options)
    return ctx.program(source, defines, include, options, cache=programs.caches_binaries(ctx))


def _register_budget(recipe: Recipe, *, visits: bool) -> int | None:
    """Births and contacts need many registers, but few particles meet them.

    Letting those paths spill raises occupancy enough to halve a step with a mesh. The budgets were tuned on an H200.
    """
    if isinstance(recipe.model, Interacting):
        return 64 if recipe.colliders else None
    if recipe.colliders:
        return 80
    if not recipe.model._has_inertia or any(isinstance(force, UserCode) for force in recipe.forces):
        return None
    return 64 if visits or recipe.samplers or any(isinstance(force, CurlNoise) for force in recipe.forces) else 48


def _describe(recipe: Recipe, common: dict[str, Values], tiling: Tiling) -> tuple[list[str], list[str]]:
    """The parameters' structs with the lists of pieces, and the users' own functions."""
    structs = dict(common)
    fields = ["StepUniforms uniforms;", "Clock clock;", "Appearance appearance;"]
    lists: dict[str, list[str]] = {"FORCE": [], "USER_FORCE": [], "COLLIDER": []}
    flags, functions = [], []
    arrays: list[str] = []  # of the meshes
    mesh_arrays = ["nodes", "triangles", "earlier"] + ["wide"] * tiling.walks_wide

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
            arrays += (f"collider{index}_{name}" for name in mesh_arrays)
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
