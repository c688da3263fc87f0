"""Builds and keeps the programs of a system."""

from __future__ import annotations

import itertools
import re
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from clarion.compute.sources import read_source, source_files
from clarion.errors import ArgumentError
from clarion.particles._codegen import programs
from clarion.particles._codegen.module import EngineModule, Instance
from clarion.particles._codegen.names import file_scope_names
from clarion.particles._codegen.source import (
    ROOT,
    Recipe,
    include,
    pointers_of,
    step_kernel,
    visit_kernel,
    write_program,
)
from clarion.particles._colliders.deferral import DEFERRAL, DEFERRAL_POINTERS, may_defer
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.particles._core.recipes import Purpose, Recipes
from clarion.particles._output.visitor import EngineVisitor, Visitor
from clarion.particles._storage.storage import Storage
from clarion.particles._storage.tiling import Tiling

if TYPE_CHECKING:
    from clarion import Context, Program

_KEPT = 32
_MOST_POINTERS = 116  # a device may allow only 1 KiB of kernel arguments, and a solver or a visitor adds some
_OTHER_FILE = re.compile(r'#\s*include\s*+(?!<clarion/)(?:["<]([^">]+))?')


class Built(NamedTuple):
    program: Program
    source: str
    pointers: int  # how many of the kernel's parameters are the system's own
    has_user_visitor: bool
    watched: dict[Path, object]  # the visitor's files, and their stamps when they were read
    defers: bool  # whether its step has the two passes of deferral.cl


class SystemPrograms:
    """Caches the programs that a system has needed. They survive a reset."""

    def __init__(self, ctx: Context, tiling: Tiling) -> None:
        self._context, self._tiling = ctx, tiling
        self._built: dict[Hashable, Built] = {}
        self._numbers: dict[Hashable, int] = {}
        self._counter = itertools.count()

    def use(self, recipes: Recipes, storage: Storage) -> None:
        """Sets what the programs are made from."""
        self._recipes, self._storage, self._base = recipes, storage, storage.recipe
        # Each key stands as a number, as hashing it for every launch would slow a small frame.
        keys = (recipes.step_key, storage.internal), (recipes.visit_key, storage.internal)
        self._step_key, self._visit_key = (self._numbers.setdefault(key, next(self._counter)) for key in keys)
        while len(self._numbers) > 2 * _KEPT:
            del self._numbers[next(iter(self._numbers))]

    def get(self, purpose: Purpose, visitor: Visitor | None = None) -> Built:
        moves = purpose not in ("visit", "sample")
        key = purpose, self._step_key if moves else self._visit_key, None if visitor is None else _key_of(visitor)
        built = self._built.get(key)
        if built is None or (built.watched and _was_saved(built.watched)):
            built = self._build(purpose, visitor)
            if len(self._built) >= _KEPT:
                del self._built[next(iter(self._built))]
            self._built[key] = built
        return built

    def _build(self, purpose: Purpose, visitor: Visitor | None) -> Built:
        recipe, kernel, registers = self._recipes.recipe(purpose, self._base), [], None
        pointers = len(pointers_of(recipe))
        if pointers > _MOST_POINTERS:
            raise ArgumentError(
                f"a system's attributes, meshes, events and parameters take {pointers} buffers; "
                f"the limit is {_MOST_POINTERS}"
            )
        defers = purpose == "step" and pointers + DEFERRAL_POINTERS <= _MOST_POINTERS and self._defers(recipe)
        if defers:
            pointers += DEFERRAL_POINTERS
            instances, constants = [*recipe.instances, Instance(DEFERRAL)], {**recipe.constants, "HAS_DEFERRAL": 1}
            recipe = recipe._replace(instances=instances, constants=constants)
        if purpose == "step":
            steady = self._recipes.has_steady_tiles
            kernel = step_kernel(recipe, visits=visitor is not None, has_steady_tiles=steady, defers=defers)
            registers = self._recipes.register_budget(recipe, visits=visitor is not None)
        elif purpose in ("visit", "sample"):
            kernel = visit_kernel(recipe, samples=purpose == "sample")
        macros, code = self._tiling.defines, _visitor_code(visitor)
        if visitor is not None and (taken := macros.keys() & visitor.defines.keys()):
            raise ArgumentError(f"Visitor.defines: {min(taken)} is one of the engine's own macros; choose another name")
        source = write_program(recipe, visitor=code.lines, kernel=kernel, macros=macros, visitor_names=code.names)
        defines = macros | dict(visitor.defines if visitor else {})
        if code.is_users or _reads_users_files(recipe):
            folders = [folder for each in recipe.instances for folder in getattr(each.module, "folders", ())]
            program = programs.build(
                self._context, source, defines, programs.FLUSH_DENORMALS, registers, (*code.folders, *folders)
            )
        else:
            program = programs.shared(self._context, source, defines, programs.FLUSH_DENORMALS, registers)
        return Built(program, source, pointers, code.is_users, code.watched, defers)

    def _defers(self, recipe: Recipe) -> bool:
        has_mesh = any(isinstance(each, MeshCollider) for each in self._recipes.setup.colliders)
        return has_mesh and may_defer(self._storage, recipe.instances)


class _VisitorCode(NamedTuple):
    lines: list[str]
    is_users: bool
    names: set[str]  # those that a user's visitor declares
    watched: dict[Path, object]
    folders: tuple[Path, ...] = ()


def _visitor_code(visitor: Visitor | None) -> _VisitorCode:
    if visitor is None:
        return _VisitorCode([], False, set(), {})
    is_users, source = not _is_engines(visitor), visitor.source
    if isinstance(source, Path):
        lines, files = [include(source.resolve())], [source.resolve()]
    else:
        lines = ['#line 1 "Visitor source"', source, '#line 1 "generated"']
        files = [Path(name) for name in _OTHER_FILE.findall(source) if name]
    if not is_users:
        return _VisitorCode(lines, False, set(), {})
    watched = _stamps(files)
    texts = [*lines, *(read_source(path) for path in watched if path.is_file())]
    names = {name for text in texts for name in file_scope_names(text)}
    return _VisitorCode(lines, True, names, watched, (files[0].parent,) if isinstance(source, Path) else ())


def _reads_users_files(recipe: Recipe) -> bool:
    modules = [each.module for each in recipe.instances]
    return any(not isinstance(each, EngineModule) or _OTHER_FILE.search(each.epilogue) for each in modules)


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
    return {path: programs.file_stamp(path) for source in sources for path in source_files(source)}


def _was_saved(stamps: dict[Path, object]) -> bool:
    """Returns whether a file has changed. A missing one has not, as an editor may remove it briefly while saving."""
    return any(programs.file_stamp(path) not in (stamp, None) for path, stamp in stamps.items())
