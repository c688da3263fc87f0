"""Queues a pair rule's kernels: it copies the particles, sorts the copies by bucket, and runs the rule."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from clarion import algorithms
from clarion.errors import ArgumentError
from clarion.particles._codegen import programs
from clarion.particles._rules.pairs import hashed_grid
from clarion.types import uint4, uint32

if TYPE_CHECKING:
    from clarion import Buffer, Program
    from clarion.particles._core.solver import Step
    from clarion.particles._rules.pairs.rule import PairRule
    from clarion.particles._storage.storage import Storage

_SNAPSHOT = Path(__file__).with_name("snapshot.cl")
_GROUP, _CPU_GROUP = 256, 64
_PADDING = 16  # a CPU's wide loads may run past the last particle
_LEFT_OUT = 0xFFFFFFFF  # the key of a slot that has no particle
# For each compute unit. A desktop resets a GPU whose kernel runs for about two seconds.
_PAIRS_IN_A_LAUNCH = 2**28


class PairPass:
    def __init__(self, rule: PairRule, storage: Storage) -> None:
        self._rule, self._storage = rule, storage
        self._context = ctx = storage.context
        self._plane = storage.capacity + _PADDING
        self._on_cpu = storage.tiling.group == 1
        self._group = min(_CPU_GROUP if self._on_cpu else _GROUP, ctx.device.max_group)
        self._buffers: dict[str, Buffer] = {}
        self._followed: tuple[Program, str] | None = None

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in self._buffers.values())

    def check(self) -> None:
        if self._storage.stripes.shards > 1:
            raise ArgumentError("rules: a PairRule needs all the particles, so they cannot be shared among devices")
        self._rule._check_period()

    def apply(self, step: Step) -> None:
        rule, slots, group = self._rule, step.slots, self._group
        if not slots:
            return
        self._follow(step.program, f"rule{step._run.setup.rules.index(rule)}")
        keys, order, staged, snapshot, starts = self._buffers.values()
        arguments, table = step.arguments, self._table(slots)
        grid = hashed_grid.layout(rule.radius, rule.period, rule.center), table

        if not self._storage.by_slot:
            keys.fill(_LEFT_OUT)
        self._stage.covering(slots, group)(*arguments, *grid, slots, keys, order, staged)
        algorithms.sort(keys, order, count=slots, bits=table.bits + 1)
        self._kernels.clear_buckets.covering(table.buckets + 1, group)(starts, table.buckets)
        gather = self._kernels.gather_snapshot.covering(slots, group)
        gather(slots, table.buckets, keys, order, staged, snapshot, self._plane, starts)
        algorithms.scan(starts, out=starts, count=table.buckets + 1)

        share = slots if rule.radius else self._particles_in_a_launch(slots)
        for first in range(0, slots, share):
            if first:
                self._context.flush()  # so that the driver does not join the launches
            self._apply.covering(share, group)(*arguments, *grid, first, starts, order, snapshot, self._plane)

    def _follow(self, program: Program, field: str) -> None:
        """Sizes the buffers by a kernel's name, since the rule's file may have changed after the program was built."""
        if (program, field) == self._followed:
            return
        (stage,) = (name for name in program if name.startswith(f"stage_pairs_{field}_"))
        quads, plane = int(stage.rpartition("_")[2]), self._plane
        lists = int(self._on_cpu and self._rule.radius is not None)
        forms = {
            "keys": (plane, uint32),
            "order": (plane, uint32),
            "staged": (plane * quads, uint4),
            "snapshot": (plane * (quads + lists), uint4),
            "starts": (self._table(plane).buckets + 1, uint32),
        }
        for name, (length, type) in forms.items():
            if name not in self._buffers or len(self._buffers[name]) != length:
                self._buffers[name] = self._context.empty(length, type)
        self._kernels = programs.shared(self._context, _SNAPSHOT, {"QUADS": quads, "LISTS_NEIGHBOURS": lists})
        self._stage, self._apply = program[stage], program[f"apply_pairs_{field}_"]
        self._followed = program, field

    def _table(self, slots: int) -> hashed_grid.Table:
        return hashed_grid.table_for(slots) if self._rule.radius else hashed_grid.ONE_BUCKET

    def _particles_in_a_launch(self, slots: int) -> int:
        """Divides all pairs into equal launches, each with a whole number of work-groups for every compute unit."""
        wave = self._context.device.compute_units * self._group
        waves, most = -(-slots // wave), max(_PAIRS_IN_A_LAUNCH // (slots * self._group), 1)
        launches = -(-waves // most)
        return min(-(-waves // launches) * wave, slots)
