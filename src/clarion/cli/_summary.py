"""The lines that end a run: the device, the count and the times."""

import math
import statistics
import time
import warnings
from collections import Counter
from collections.abc import Iterator

from clarion.compute import Context
from clarion.distributed.player import ShardPlayer
from clarion.particles.volumes.grid import gas_grid_of
from clarion.scene.batch import BatchPlayer
from clarion.scene.recording import Recording
from clarion.scene.still import Still


def summary(recording: Recording, *, with_step: bool) -> list[str]:
    """In a sharded run every shard must call this, as it gathers their counts."""
    return list(_lines(recording, with_step))


def _lines(recording: Recording, with_step: bool) -> Iterator[str]:
    ctx, player = recording.context, recording.player
    if not recording.whole_seconds:
        return
    # The first frame is left out, as it builds the kernels.
    device, whole = (
        statistics.median(recording.device_seconds[1:] or recording.device_seconds),
        statistics.fmean(recording.whole_seconds[1:] or recording.whole_seconds),
    )
    allgather = player.comm.allgather if isinstance(player, ShardPlayer) else lambda value: [value]
    names = Counter(allgather(ctx.device.name))
    yield "Device     " + ", ".join(f"{shards} shards on " * (shards > 1) + name for name, shards in names.items())
    if isinstance(player, Still):
        yield f"Samples    {len(recording.device_seconds):,} for each pixel, at {device * 1e3:.2f} ms each"
        return
    if not isinstance(player, BatchPlayer) or not player.systems:
        yield f"Frame      {device * 1e3:.2f} ms to draw, {whole * 1e3:.2f} ms with encoding"
        return
    gases = list(filter(None, map(gas_grid_of, player.systems)))
    for gas in gases:
        sides = " x ".join(map(str, gas.shape))
        yield f"Gas        {math.prod(gas.shape):,} cells ({sides}) of {gas.grid.cell:.3g} m"
    with_particles = [system for system in player.systems if system.capacity]
    alive, capacity, dropped = (
        sum(getattr(system, name) for system in with_particles) for name in ("count", "capacity", "dropped")
    )
    alive = sum(allgather(alive))
    if capacity:
        yield f"Particles  {alive:,} alive of {capacity:,}"
    if with_step:
        yield f"Step       {_step_seconds(ctx, player) * 1e3:.2f} ms without drawing"
    work, output = ("simulate and draw", "encoding") if player.draws else ("simulate", "writing")
    yield f"Frame      {device * 1e3:.2f} ms to {work}, {whole * 1e3:.2f} ms with {output}"
    if dropped and any(system.model.takes_fills for system in player.systems):
        cause = (
            "raise `capacity`" if alive == capacity else "they lay in a collider or outside the tank, or it was full"
        )
        yield f"{dropped:,} births were dropped for lack of room: {cause}."
    elif dropped:
        yield f"{dropped:,} births were dropped for lack of room: raise `capacity`, or lower `rate` or `lifetime`."
    if events := sum(system.dropped_events for system in player.systems):
        yield f"{events:,} events were dropped: raise the event emitter's `max_events`."
    if not alive and not gases:
        yield "No particle is alive in the last frame. An emitter needs a `rate`, a `burst` or a `pool`."


def _step_seconds(ctx: Context, player: BatchPlayer) -> float:
    """Times a few extra steps after the video, because in a frame the drawing is fused into the last step."""
    times = []
    with warnings.catch_warnings(action="ignore"):  # These steps are no part of the output.
        for _ in range(7):
            start = time.perf_counter()
            # One step of the system whose steps are shortest, with any substeps.
            player.world.advance(min(1 / player.fps, *(system.model.max_step for system in player.systems)))
            ctx.finish()
            times.append(time.perf_counter() - start)
    return statistics.median(times)
