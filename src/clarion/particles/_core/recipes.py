"""Chooses the kernel modules that a system's records need.

A record may ask for these by name, in `_needs`:
    color, lifetime            that they be stored for each slot
    a key of INTERNAL          that internal attribute
    kills                      that particles may die, or births fail, at times that the host does not know
    births, impacts, deaths    that the rules' hooks run at those moments
    pool_deaths                that a pool's particle takes its last part of a step before its slot is born again
    event_births               that events give births
Each but the first two defines a macro, such as HAS_KILLS.
"""

from __future__ import annotations

import itertools
from collections.abc import Hashable, Iterable
from operator import attrgetter, ne
from typing import Literal

from clarion.errors import ArgumentError
from clarion.particles._codegen.component import Component
from clarion.particles._codegen.module import EngineModule, Instance
from clarion.particles._codegen.source import ROOT, Recipe, arrays_of
from clarion.particles._colliders.colliders import COLLIDERS, COLLISION_STEP
from clarion.particles._core.setup import Setup
from clarion.particles._emitters.emitters import BIRTHS, EMITTER, HOLDING, POOL_VELOCITY
from clarion.particles._events.emitter import EventEmitter
from clarion.particles._events.layout import KINDS, EventLayout
from clarion.particles._storage.tiling import Tiling
from clarion.particles._user_code.particle import PARTICLE, particle_module
from clarion.particles._user_code.record import UserCode

Purpose = Literal["step", "adding", "pool_velocity", "visit", "sample"]

_TILES = EngineModule(ROOT / "_storage/tile.cl")
_VISITOR_REGISTERS = 64
_SWITCHES = "kills", "births", "impacts", "deaths", "pool_deaths", "event_births"
_NEEDS_OF_EVENTS = {"birth": "births", "death": "deaths", "collision": "impacts", "path": "path_length"}
_MOST_RAISED = 16
_revision = attrgetter("_revision")


class Recipes:
    """What the programs are made of, for as long as the records' classes and code stay the same."""

    _revisions: list[int]

    def __init__(self, setup: Setup, tiling: Tiling, listened: frozenset[str]) -> None:
        self.setup, self._tiling, self._listened = setup, tiling, listened
        self._keys = tuple(record._program_key() for record in setup.records)
        for record in setup.records:
            record._check(setup)
        self._shown = [*setup.appearance._instances_for(setup.attributes), *setup.model._instances("model")]
        acting: list[tuple[Component, list[Instance]]] = [
            *((force, force._instances(f"force{index}")) for index, force in enumerate(setup.forces)),
            *((rule, rule._instances_for(f"rule{index}", setup)) for index, rule in enumerate(setup.rules)),
        ]
        self._acting = [each for _, instances in acting for each in instances]
        self.with_buffers = [record for record, instances in acting if any(each.module.buffers for each in instances)]
        self.with_checked_buffers = list(self.with_buffers)
        if isinstance(setup.model, UserCode) and any(each.module.buffers for each in self._shown):
            self.with_checked_buffers.append(setup.model)
        # A fixed order, so that reordering the emitters builds nothing.
        shapes = {each for emitter in setup.emitters for each in emitter._instances("")}
        self._shapes = sorted(shapes, key=lambda each: (str(each.module.source), *each.module.hooks.values()))
        self.raised = sorted({name for rule in setup.rules for name in rule._raised_events()})
        self._bits = _event_bits(self.raised)
        self.recorded = [name for name in self._bits if name in listened]
        self._events = self._event_instances()
        needs = {need for record in setup.records for need in record._needs()}
        needs |= {need for name, need in _NEEDS_OF_EVENTS.items() if name in listened}
        if not needs.isdisjoint(("deaths", "path_length")):  # they happen where a collider stops the particle
            needs.add("impacts")
        needs -= set() if setup.colliders else {"impacts"}
        if not needs.isdisjoint(("deaths", "impacts", "path_length")) and any(each.pool for each in setup.emitters):
            needs.add("pool_deaths")
        self.needs = frozenset(needs)

        emitters = len(setup.emitters)
        self.visit_key: Hashable = self._keys[:2], _code_of(self._shown)
        lengths = len(setup.forces), len(setup.colliders)
        events = *self.recorded, *(each.module for each in self._events if each.number is None)
        acting_keys = self._keys[2 + emitters :], _code_of(self._acting)
        self.step_key: Hashable = self.visit_key, acting_keys, lengths, tuple(self._shapes), self.needs, events
        self._watch()
        self.changes_only_by_assignment = not (self._with_code or self.with_buffers)

    def _event_instances(self) -> list[Instance]:
        setup, emitters = self.setup, [each for each in self.setup.emitters if isinstance(each, EventEmitter)]
        births = [Instance(each._births_module(setup), f"events{index}") for index, each in enumerate(emitters)]
        staging = EventLayout(setup.attributes).staging_module()
        return births + [Instance(staging, f"{name}_events", self._bits[name]) for name in self.recorded]

    def fit(self, setup: Setup, listened: frozenset[str]) -> bool:
        """Returns whether they still hold. Only the records that may have changed are asked for their keys."""
        if setup is not self.setup or listened != self._listened:
            return False
        for code, key in self._with_code:  # a dict of parameters may be edited in place
            if code._program_key() != key:
                return False
        revisions = list(map(_revision, self._watched))
        if revisions == self._revisions:
            return True
        for record, key in itertools.compress(self._owners, map(ne, revisions, self._revisions)):
            if record._program_key() != key or list(record._nested()) != self._nested[record]:
                return False
        self._revisions, self.has_assignments = revisions, True
        return True

    def _watch(self) -> None:
        keyed = list(zip(self.setup.records, self._keys, strict=True))
        self._with_code = [(record, key) for record, key in keyed if isinstance(record, UserCode)]
        self._nested = {record: list(record._nested()) for record, _ in keyed}
        self._watched = [each for record, _ in keyed for each in (record, *self._nested[record])]
        self._owners = [(record, key) for record, key in keyed for _ in range(1 + len(self._nested[record]))]
        self._revisions = list(map(_revision, self._watched))
        self.has_assignments = True
        """Whether a record has been assigned to. The run clears this once a step has taken the new values."""

    @property
    def has_steady_tiles(self) -> bool:
        """Whether most tiles of a clocked pool may skip all but the model."""
        return not (
            self.setup.model.takes_forces or self.setup.colliders or self._acting or self.needs or self.recorded
        )

    def recipe(self, purpose: Purpose, base: Recipe) -> Recipe:
        """Lists a program's modules after the storage's. Those that have a field are in the order that `Run` packs."""
        setup, tiling, model = self.setup, self._tiling, self.setup.model
        instances = [*base.instances, Instance(EMITTER), *map(Instance, (_TILES, *model._visit_modules()))]
        instances += self._shown
        if any(array.name == "held" for array in arrays_of(base.instances)):  # their emitter may be gone by now
            instances.append(Instance(HOLDING))
        if purpose in ("visit", "sample"):
            return base._replace(instances=self._completed(instances))

        constants = {**base.constants, **{f"HAS_{name.upper()}": 1 for name in _SWITCHES if name in self.needs}}
        constants |= {f"RAISED_{name}_": self._bits[name] for name in self.raised}
        if model.has_volume:
            constants["FORCES_ACT_ON_CELLS"] = 1
        if setup.colliders or model._senses_colliders:
            constants["COLLIDER_COUNT"] = len(setup.colliders)
            instances.append(Instance(COLLIDERS, "colliders", length=len(setup.colliders) or 1))
            instances += [Instance(COLLISION_STEP)] * model._storage.by_slot
        for index, collider in enumerate(setup.colliders):
            if shape := collider._shape_module(tiling):
                instances.append(Instance(shape, f"shape{index}", index))
        instances += [Instance(each) for collider in setup.colliders for each in collider._shared_modules(tiling)]
        instances += [*self._acting, *self._events, Instance(BIRTHS), *self._shapes]
        if purpose == "adding":
            constants["HAS_RULE_KERNELS"] = 1
        else:
            instances += map(Instance, model._modules_among_colliders if setup.colliders and purpose == "step" else ())
            instances += map(Instance, model._step_modules() if purpose == "step" else (POOL_VELOCITY,))
        return Recipe(self._completed(instances), base.attributes, constants)

    def register_budget(self, recipe: Recipe, *, visits: bool) -> int | None:
        """Births and contacts need many registers, but few particles meet them.

        Letting those paths spill raises occupancy enough to halve a step with a mesh. They were tuned on an H200.
        """
        if self.setup.colliders:
            return self.setup.model._registers_among_colliders
        needs = [getattr(each.module, "registers", None) for each in recipe.instances]
        return None if None in needs else max(*filter(None, needs), _VISITOR_REGISTERS * visits)

    def _completed(self, instances: Iterable[Instance]) -> list[Instance]:
        """Adds the modules that others require, and keeps one of each that several records list."""
        listed = [required for each in instances for required in _with_required(each)]
        particle = Instance(particle_module(self.setup.attributes, stores_velocity=self.setup.model.takes_forces))
        return [particle if each.module is PARTICLE else each for each in dict.fromkeys(listed)]


def _code_of(instances: Iterable[Instance]) -> tuple[str, ...]:
    """Returns the user's code. A file may have been edited since it was last read, though its path is the same."""
    return tuple(getattr(each.module, "epilogue", "") for each in instances)


def _with_required(instance: Instance) -> list[Instance]:
    required = [Instance(module) for module in getattr(instance.module, "requires", ())]
    return [*(each for one in required for each in _with_required(one)), instance]


def _event_bits(raised: list[str]) -> dict[str, int]:
    if taken := set(raised) & set(KINDS):
        raise ArgumentError(f"raise_event: the engine raises {min(taken)!r} itself; choose another name")
    if len(raised) > _MOST_RAISED:
        raise ArgumentError(f"raise_event: a system's rules may use up to {_MOST_RAISED} names, got {len(raised)}")
    return {name: 1 << bit for bit, name in enumerate([*KINDS, *raised])}
