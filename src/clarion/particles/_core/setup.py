"""The records that make up a system, and the check that they go together."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clarion.errors import ArgumentError
from clarion.particles._codegen.component import Component
from clarion.particles._codegen.module import EngineModule
from clarion.particles._codegen.source import SHARED_BUFFERS
from clarion.particles._colliders.colliders import Collider
from clarion.particles._colliders.mesh_collider import MeshCollider
from clarion.particles._core.model import Model
from clarion.particles._core.solver import Solver
from clarion.particles._emitters.emitters import Emitter, Fillable
from clarion.particles._forces.forces import Force
from clarion.particles._output.appearance import Appearance
from clarion.particles._rules.rule import AnyRule
from clarion.particles._storage.attributes import INTERNAL, Attribute, check_attributes
from clarion.particles._user_code.record import UserCode

LISTS: dict[str, type[Component]] = {"emitters": Emitter, "forces": Force, "colliders": Collider, "rules": AnyRule}
_LONGEST = {"emitters": 200, "forces": 64, "colliders": 64, "rules": 64}
_RESERVED = {*SHARED_BUFFERS, *INTERNAL, "generation", "lifetime", "shift", "system"}
_MOST_EVENT_EMITTERS = 16
_MOST_MESHES = 24  # each takes three or four kernel arguments, and a device may allow only 1 KiB of those


class Setup(NamedTuple):
    model: Model
    emitters: Sequence[Emitter]
    forces: Sequence[Force]
    colliders: Sequence[Collider]
    appearance: Appearance
    rules: Sequence[AnyRule]
    own_attributes: tuple[Attribute, ...]

    @property
    def attributes(self) -> tuple[Attribute, ...]:
        """The model's attributes, then the system's own."""
        return *self.model.attributes, *self.own_attributes

    @property
    def records(self) -> tuple[Component, ...]:
        return self.model, self.appearance, *self.emitters, *self.forces, *self.colliders, *self.rules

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
        if (fed := sum(each.kind == "event" for each in self.emitters)) > _MOST_EVENT_EMITTERS:
            raise ArgumentError(f"emitters: a system takes up to {_MOST_EVENT_EMITTERS} event emitters, got {fed}")
        if len(set(self.emitters)) < len(self.emitters) or len(set(self.colliders)) < len(self.colliders):
            raise ArgumentError("emitters, colliders: the same one is listed twice")
        if self.forces and not self.model.takes_forces:
            raise ArgumentError(f"forces: {type(self.model).__name__} sets the velocity itself, so no force can act")
        _check_model(self.model)
        for force in self.forces:
            _check_force(force)
        for record in *self.emitters, *self.colliders:
            if not any(cls.kind for cls in type(record).__mro__ if issubclass(cls, Component)):
                raise ArgumentError(f"{type(record).__name__} has no shape: derive it from a class that has one")

    def check_fills(self) -> None:
        if not self.model.takes_fills:
            for emitter in self.emitters:
                if isinstance(emitter, Fillable) and emitter.fill:
                    if self.model.has_volume:
                        raise ArgumentError("fill: a gas takes none; burst=1 gives one puff of the emitter's shape")
                    raise ArgumentError("fill: this model has no spacing between particles; use burst or pool")


def _check_model(model: Model) -> None:
    name = type(model).__name__
    if not (isinstance(model.solver, type) and issubclass(model.solver, Solver)):
        raise ArgumentError(f"{name}.solver: expected a subclass of particles.Solver, got {model.solver!r}")
    arrays = (array.name for module in model._motion_modules() for array in module.arrays)
    check_attributes(name, model.attributes, {*arrays, *_RESERVED})
    if isinstance(model, UserCode) or isinstance(module := model._kernel_module(), EngineModule):
        return
    hooks = module.hooks if module else {}
    if ("velocity" in hooks) == model.takes_forces or ("acceleration" in hooks and not model.takes_forces):
        raise ArgumentError(
            f"{name}: with takes_forces = False a module needs a 'velocity' hook and no 'acceleration'; "
            "otherwise it can have no 'velocity'"
        )
    if "describe" not in hooks and (derived := [each.name for each in model.attributes if not each.stored]):
        raise ArgumentError(f"{name}: {derived[0]} is not stored, so its module needs a 'describe' hook")


def _check_force(force: Force) -> None:
    if isinstance(force, UserCode) or isinstance(module := force._kernel_module(), EngineModule):
        return
    if module is None or list(module.hooks) != ["acceleration"] or module.uniforms or module.buffers:
        raise ArgumentError(
            f"forces: {type(force).__name__} needs a `module`: a particles.KernelModule with only parameters and an "
            "'acceleration' hook. For a formula, particles.CustomForce is simpler"
        )


def _require(name: str, record: object, family: type) -> None:
    if not isinstance(record, family) or (type(record) is family and family is not Appearance):
        expected = "a particles.Rule or PairRule" if family is AnyRule else f"a kind of particles.{family.__name__}"
        raise ArgumentError(f"{name}: expected {expected}, got {record!r}")
