"""The constant buffer through which settings reach a system's kernels."""

from __future__ import annotations

import math
from functools import lru_cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import EngineModule, KernelModule, layouts
from clarion.particles._core.uniforms import CLOCK, STEP
from clarion.particles._emitters.emitters import SPAWNING_LAYOUT
from clarion.particles._emitters.schedule import SpawnBatch
from clarion.particles._storage.storage import WHITE

if TYPE_CHECKING:
    from clarion import Context
    from clarion.particles._core.run import Run

_BYTES = 65536  # the constant memory that every device has
_LARGEST_PRIME = 2**32 - 5  # of those that a uint holds
_STEP_LAYOUT, _CLOCK_LAYOUT = layouts(STEP)[1], layouts(CLOCK)[1]
_births = attrgetter("births")


class _Shown(NamedTuple):
    """All that can change of the parameters that a visit reads. The clock follows from the time."""

    time: float
    shared: dict[str, Any]  # the lifetime and the colour, where they are not stored
    settings: list[bytes]  # of the appearance and the model


class ParameterBuffer:
    """Holds the struct `Parameters`, in the order of recipes.py, and then the emitters. It uploads only changes."""

    def __init__(self, ctx: Context, model_module: KernelModule | None) -> None:
        self.buffer = ctx.empty(_BYTES, "u1")
        self._module = model_module
        self._written = b""
        self._written_shown: _Shown | None = None
        self._last_step: tuple[list[SpawnBatch], list[bytes], list[bytes]] = [], [], []

    def write_for_step(self, run: Run, dt: float, batches: list[SpawnBatch], reborn: int, *, filling: bool) -> None:
        setup, kinematics, shown = run.setup, run.kinematics, self.shown(run)
        births = sum(map(_births, batches))
        parts = [*_packed_uniforms(run, dt, births, reborn, filling), *shown.settings]
        if setup.colliders or setup.model._senses_colliders:
            parts += kinematics.packed_colliders(setup.colliders)
        for record in *setup.forces, *setup.rules:
            parts.append(record._packed())
        if run.events.is_active:
            parts += run.events.packed()
        for emitter, spawning in zip(setup.emitters, _packed_spawning(run, batches), strict=False):
            parts += emitter._packed(), kinematics.packed_motion(emitter), spawning
        self._write(parts, shown)
        if dt:
            self._last_step = batches, parts, shown.settings

    def write_for_next_step(self, run: Run, dt: float, batches: list[SpawnBatch], reborn: int) -> int:
        """As `write_for_step`, if no record has changed or moved since the last step. Returns the number of births."""
        last_batches, parts, settings = self._last_step
        if batches != last_batches:
            parts[2 - 3 * len(batches) :: 3] = _packed_spawning(run, batches)
            self._last_step = batches, parts, settings
        births = sum(map(_births, batches))
        parts[:2] = _packed_uniforms(run, dt, births, reborn, False)
        self._write(parts, _Shown(run.time, run.storage.shared.copy(), settings))
        return births

    def write_for_visit(self, run: Run) -> None:
        if (shown := self.shown(run)) != self._written_shown:  # otherwise the last launch's parameters will do
            self._write([*_packed_uniforms(run, 0.0, 0, 0, False), *shown.settings], shown)

    def shown(self, run: Run) -> _Shown:
        """It raises if a user's solver gives a wrong uniform."""
        setup, module = run.setup, self._module
        parts = [setup.appearance._packed(), setup.model._packed()]
        if module is not None and module.uniforms:
            layout, values = layouts(module)[1], run.solver.uniforms()
            owner = f"{type(run.solver).__name__}.uniforms"
            parts.append(
                layout.pack(values) if isinstance(module, EngineModule) else layout.checked_pack(owner, values)
            )
        return _Shown(run.time, run.storage.shared.copy(), parts)

    def _write(self, parts: list[bytes], shown: _Shown) -> None:
        parameters = b"".join(parts)
        if len(parameters) > _BYTES:
            raise ArgumentError(f"a system's settings take {len(parameters):,} bytes; the limit is {_BYTES:,}")
        if parameters != self._written:
            self.buffer.write_bytes_async(parameters)
            self._written = parameters
        self._written_shown = shown


def _packed_uniforms(run: Run, dt: float, births: int, reborn: int, filling: bool) -> tuple[bytes, bytes]:
    """Packs the two structs of uniforms.py."""
    storage = run.storage
    lifetime, color = storage.shared["lifetime"], storage.shared["color"]
    uniforms = _STEP_LAYOUT.pack_in_order(
        dt, dt and 1 / dt, run.time, run.seed, hash(run.time) % _LARGEST_PRIME, births, filling, storage.pool_end,
        storage.tiles, *run.kinematics.fractions, math.inf if lifetime is None else lifetime, *_channels(color),
        *storage.stripes,
    )  # fmt: skip
    return uniforms, _CLOCK_LAYOUT.pack_in_order(*storage.clock.values().values(), reborn)


def _packed_spawning(run: Run, batches: list[SpawnBatch]) -> list[bytes]:
    packed, pool_end = [], 0
    for emitter, batch, table_start in zip(run.setup.emitters, batches, run.kinematics.tables.starts, strict=False):
        pool_end += emitter.pool
        packed.append(SPAWNING_LAYOUT.pack_in_order(*batch, emitter.pool, pool_end, table_start))
    return packed


@lru_cache(64)
def _channels(color: int | None) -> tuple[float, ...]:
    return tuple(byte / 255 for byte in (WHITE if color is None else color).to_bytes(4, "little"))
