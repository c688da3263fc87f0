"""Writes a system's records to a checkpoint, and rebuilds them from one."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from clarion.compute import Context
from clarion.errors import ArgumentError
from clarion.geometry import Mesh
from clarion.particles._codegen.component import Component
from clarion.particles._core.model import Model
from clarion.particles._core.setup import LISTS, Setup
from clarion.particles._output.appearance import Appearance
from clarion.particles.checkpoint import Tree, mesh_parts, require
from clarion.records import kinds

_BEFORE_RULES: Tree = {"rules": [], "attributes": {}}  # what a checkpoint of Clarion 0.1 lacks


def describe(setup: Setup) -> Tree:
    lists = {name: [_describe(record) for record in getattr(setup, name)] for name in LISTS}
    tables = {"model": _describe(setup.model), "appearance": _describe(setup.appearance)}
    return tables | lists | {"attributes": _attribute_types(setup)}


def rebuild(ctx: Context, tree: Tree) -> dict[str, Any]:
    """Returns new records with the saved settings, as keywords for `System`."""
    tree = _BEFORE_RULES | tree
    lists = {name: [_rebuild(ctx, family, saved) for saved in tree[name]] for name, family in LISTS.items()}
    tables = {"model": _rebuild(ctx, Model, tree["model"]), "appearance": Appearance(**tree["appearance"]["settings"])}
    return tables | lists | {"attributes": tree["attributes"]}


def restore(setup: Setup, tree: Tree) -> None:
    for _, record, saved in _pairs(setup, tree):
        record._restore(saved["state"])


def difference(setup: Setup, tree: Tree) -> str | None:
    """Returns the name of the first setting that differs from the saved one, or None."""
    tree = _BEFORE_RULES | tree
    if _attribute_types(setup) != tree["attributes"]:
        return "attributes"
    for name in LISTS:
        if len(getattr(setup, name)) != len(tree[name]):
            return f"the number of {name}"
    for place, record, saved in _pairs(setup, tree):
        if record.kind != saved["type"]:
            return f"{place}.type"
        for name, value in record._settings().items():
            if not _same(value, saved["settings"].get(name, value)):
                return f"{place}.{name}"
    return None


def _attribute_types(setup: Setup) -> dict[str, str]:
    return {each.name: each.type.name for each in setup.own_attributes}


def _pairs(setup: Setup, tree: Tree) -> Iterator[tuple[str, Component, Tree]]:
    tree = _BEFORE_RULES | tree
    yield "model", setup.model, tree["model"]
    yield "appearance", setup.appearance, tree["appearance"]
    for name in LISTS:
        for index, (record, saved) in enumerate(zip(getattr(setup, name), tree[name], strict=True)):
            yield f"{name}[{index}]", record, saved


def _same(value: Any, saved: Any) -> bool:
    if any(isinstance(value, kind) != isinstance(saved, kind) for kind in (Mesh, dict)):
        return False
    if isinstance(value, Mesh):
        if saved.uv is None and value.uv is not None:  # Clarion 0.1 kept only the textures' colours at the vertices
            return _same([value.vertices, value.triangles], [saved.vertices, saved.triangles])
        return _same(mesh_parts(value), mesh_parts(saved))
    if isinstance(value, list):
        return len(value) == len(saved) and all(map(_same, value, saved))
    if isinstance(value, dict):
        return value.keys() == saved.keys() and all(_same(value[key], saved[key]) for key in value)
    return bool(np.array_equal(value, saved))


def _describe(record: Component) -> Tree:
    if not record.kind and not isinstance(record, Appearance):
        name = type(record).__name__
        raise ArgumentError(
            f'save: a checkpoint needs a name for your own class: declare `class {name}(..., kind="...")`'
        )
    return {"type": record.kind, "settings": record._settings(), "state": record._state()}


def _rebuild(ctx: Context, family: type[Component], saved: Tree) -> Component:
    known = kinds(family)
    advice = "if that is a class of your own, import it first"
    require(saved["type"] in known, f"no {family.__name__} has the type {saved['type']!r}; {advice}")
    return known[saved["type"]]._from_settings(ctx, saved["settings"])
