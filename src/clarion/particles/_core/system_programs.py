"""Chooses the kernel modules for a system's records, and keeps the programs that are built from them."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from clarion.compute.sources import read_source, source_files
from clarion.errors import ArgumentError
from clarion.particles._codegen import programs
from clarion.particles._codegen.component import Component
from clarion.particles._codegen.module import EngineModule, Instance, KernelModule
from clarion.particles._codegen.source import (
    ROOT,
    Recipe,
    file_scope_names,
    include,
    pointers_of,
    step_kernel,
    visit_kernel,
    write_program,
)
from clarion.particles._codegen.user_code import UserCode
from clarion.particles._colliders.colliders import COLLIDERS, COLLISION_STEP
from clarion.particles._core.setup import Setup
from clarion.particles._emitters.emitters import BIRTHS, EMITTER, POOL_VELOCITY
from clarion.particles._output.visitor import EngineVisitor, Visitor
from clarion.particles._storage.storage import storage_modules
from clarion.particles._storage.tiling import Tiling

if TYPE_CHECKING:
    from clarion import Context, Program

Purpose = Literal["step", "visit", "sample", "pool_velocity"]

_KEPT = 32
_VISITOR_REGISTERS = 64
_TILES = EngineModule(ROOT / "_storage/tile.cl")
_OTHER_FILE = re.compile(r'#\s*include\s*+(?!<clarion/)(?:["<]([^">]+))?')


class Built(NamedTuple):
    program: Program
    source: str
    pointers: int  # how many of the kernel's parameters are the system's own
    has_user_visitor: bool
    watched: dict[Path, object]  # the visitor's files, and their stamps when they were read


class SystemPrograms:
    """Caches the programs that a system has needed. They survive a reset."""

    def __init__(self, ctx: Context, tiling: Tiling) -> None:
        self._context, self._tiling = ctx, tiling
        self._built: dict[Hashable, Built] = {}
        self._setup: Setup | None = None
        self._has_user_code = False  # such a record's source and parameter names may change at any time

    def get(self, purpose: Purpose, setup: Setup, visitor: Visitor | None = None) -> Built:
        if setup is not self._setup or self._has_user_code:
            self._note(setup)
        moves = purpose in ("step", "pool_velocity")
        key = purpose, self._step_key if moves else self._visit_key, None if visitor is None else _key_of(visitor)
        built = self._built.get(key)
        if built is None or (built.watched and _was_saved(built.watched)):
            built = self._build(purpose, setup, visitor)
            if len(self._built) >= _KEPT:
                del self._built[next(iter(self._built))]
            self._built[key] = built
        return built

    def _note(self, setup: Setup) -> None:
        """Updates the cache keys. A program's text depends on the records' classes and code, not on their values."""
        records: list[Component] = [setup.model, *setup.forces, *setup.colliders]
        keys = [each._program_key() if isinstance(each, UserCode) else each._kernel_module() for each in records]
        self._visit_key, self._step_key = keys[0], (*keys, *_samplers(setup))
        self._setup, self._has_user_code = setup, any(isinstance(each, UserCode) for each in records)

    def _build(self, purpose: Purpose, setup: Setup, visitor: Visitor | None) -> Built:
        recipe, kernel, registers = _recipe(purpose, setup, self._tiling), [], None
        if purpose == "step":
            steady = not (setup.model.takes_forces or setup.colliders)
            kernel = step_kernel(recipe, visits=visitor is not None, has_steady_tiles=steady)
            registers = _register_budget(recipe, setup, visits=visitor is not None)
        elif purpose != "pool_velocity":
            kernel = visit_kernel(recipe, samples=purpose == "sample")
        lines, watched, folders = [], {}, ()  # type: list[str], dict[Path, object], tuple[Path, ...]
        is_users = visitor is not None and not _is_engines(visitor)
        if visitor is not None and isinstance(visitor.source, Path):
            path = visitor.source.resolve()
            lines, watched, folders = [include(path)], _stamps([path] * is_users), (path.parent,)
        elif visitor is not None:
            lines = ['#line 1 "Visitor source"', str(visitor.source), '#line 1 "generated"']
            watched = _stamps(Path(name) for name in _OTHER_FILE.findall(str(visitor.source) * is_users) if name)
        macros = self._tiling.defines
        if visitor is not None and (taken := macros.keys() & visitor.defines.keys()):
            raise ArgumentError(f"Visitor.defines: {min(taken)} is one of the engine's own macros; choose another name")
        texts = [*lines, *(read_source(path) for path in watched if path.is_file())] if is_users else []
        names = {name for text in texts for name in file_scope_names(text)}
        source = write_program(recipe, visitor=lines, kernel=kernel, macros=macros, visitor_names=names)
        defines = macros | dict(visitor.defines if visitor else {})
        modules = [each.module for each in recipe.instances]
        if is_users or any(not isinstance(each, EngineModule) or _OTHER_FILE.search(each.epilogue) for each in modules):
            program = programs.build(self._context, source, defines, programs.FLUSH_DENORMALS, registers, folders)
        else:
            program = programs.shared(self._context, source, defines, programs.FLUSH_DENORMALS, registers)
        return Built(program, source, len(pointers_of(recipe)), is_users, watched)


def _recipe(purpose: Purpose, setup: Setup, tiling: Tiling) -> Recipe:
    """Lists a program's modules. Those that have a field must be in the order in which `Run` packs their bytes."""
    model = setup.model
    instances = [*storage_modules(model), Instance(EMITTER), *map(Instance, (_TILES, *model._visit_modules()))]
    instances += _instance(setup.appearance._kernel_module(), "appearance") + _instance(model._kernel_module(), "model")
    if purpose in ("visit", "sample"):
        return Recipe(instances, model.attributes, {})

    for index, force in enumerate(setup.forces):
        instances += _instance(force._kernel_module(), f"force{index}")
    constants = {}
    if setup.colliders or model._senses_colliders:
        constants = {"COLLIDER_COUNT": len(setup.colliders)}
        instances.append(Instance(COLLIDERS, "colliders", length=len(setup.colliders) or 1))
        instances += [Instance(COLLISION_STEP)] * model._storage.by_slot
    for index, collider in enumerate(setup.colliders):
        instances += _instance(collider._shape_module(tiling), f"shape{index}", index)
    instances += map(Instance, dict.fromkeys(each for c in setup.colliders for each in c._shared_modules(tiling)))
    last = model._step_modules() if purpose == "step" else (POOL_VELOCITY,)
    return Recipe([*instances, *map(Instance, (BIRTHS, *_samplers(setup), *last))], model.attributes, constants)


def _instance(module: KernelModule | None, field: str, index: int | None = None) -> list[Instance]:
    return [] if module is None else [Instance(module, field, index)]


def _samplers(setup: Setup) -> list[EngineModule]:
    """Returns the emitters' shape modules in a fixed order, so that reordering the emitters builds nothing."""
    return sorted({each._sampler for each in setup.emitters if each._sampler}, key=lambda module: str(module.source))


def _register_budget(recipe: Recipe, setup: Setup, *, visits: bool) -> int | None:
    """Births and contacts need many registers, but few particles meet them.

    Letting those paths spill raises occupancy enough to halve a step with a mesh. The budgets were tuned on an H200.
    """
    if setup.colliders:
        return setup.model._registers_among_colliders
    needs = [getattr(each.module, "registers", None) for each in recipe.instances]
    return None if None in needs else max(*filter(None, needs), _VISITOR_REGISTERS * visits)


def _key_of(visitor: Visitor) -> Hashable:
    if not isinstance(visitor, Visitor):
        raise ArgumentError(f"expected a particles.Visitor, got {type(visitor).__name__}")
    if not isinstance(visitor.source, str | Path):
        raise ArgumentError(f"Visitor.source: expected text or a Path, got {type(visitor.source).__name__}")
    return visitor.source, *visitor.defines.items(), *map(type, visitor.defines.values())  # 1 is not 1.0 in C


def _is_engines(visitor: Visitor) -> bool:
    source = visitor.source
    return isinstance(visitor, EngineVisitor) or (isinstance(source, Path) and source.is_relative_to(ROOT.parent))


def _stamps(sources: Iterable[Path]) -> dict[Path, object]:
    return {path: _stamp(path) for source in sources for path in source_files(source)}


def _stamp(path: Path) -> object:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size


def _was_saved(stamps: dict[Path, object]) -> bool:
    """Returns whether a file has changed. A missing one has not, as an editor may remove it briefly while saving."""
    return any(_stamp(path) not in (stamp, None) for path, stamp in stamps.items())
