"""The records that make up a system, and the check that they go together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clarion.errors import ArgumentError
from clarion.particles._codegen.component import Component
from clarion.particles._colliders.colliders import Collider
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.particles._core.model import Model
from clarion.particles._emitters.emitters import Emitter
from clarion.particles._forces.forces import Force
from clarion.particles._output.appearance import Appearance

LISTS: dict[str, type[Component]] = {"emitters": Emitter, "forces": Force, "colliders": Collider}
_LONGEST = {"emitters": 200, "forces": 64, "colliders": 64}
_MOST_MESHES = 24  # each is up to four of a kernel's arguments, for which a device may have only 1 KiB


class Setup(NamedTuple):
    model: Model
    emitters: Sequence[Emitter]
    forces: Sequence[Force]
    colliders: Sequence[Collider]
    appearance: Appearance

    def check(self) -> None:
        _require("model", self.model, Model)
        _require("appearance", self.appearance, Appearance)
        for name, family in LISTS.items():
            records = getattr(self, name)
            if len(records) > _LONGEST[name]:
                raise ArgumentError(f"{name}: a system takes up to {_LONGEST[name]}, got {len(records):,}")
            for record in records:
                _require(name, record, family)
        if (meshes := sum(isinstance(each, MeshCollider) for each in self.colliders)) > _MOST_MESHES:
            raise ArgumentError(f"colliders: a system takes up to {_MOST_MESHES} meshes, got {meshes}")
        if len(set(self.emitters)) < len(self.emitters) or len(set(self.colliders)) < len(self.colliders):
            raise ArgumentError("emitters, colliders: the same one is listed twice")
        if self.forces and not self.model._has_inertia:
            raise ArgumentError(f"forces: {type(self.model).__name__} sets the velocity itself, so no force can act")


def _require(name: str, record: object, family: type) -> None:
    if not isinstance(record, family) or (type(record) is family and family is not Appearance):
        raise ArgumentError(f"{name}: expected a kind of particles.{family.__name__}, got {record!r}")
