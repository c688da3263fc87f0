"""The lines that end a run: the device, the count and the times."""

import statistics
import time
import warnings

import typer

from clarion.compute import Context
from clarion.scene import Player
from clarion.scene._recording import Recording
from clarion.scene._still import Still


def summarise(recording: Recording, *, with_step: bool) -> None:
    ctx, player = recording.context, recording.player
    if not recording.whole_seconds:
        return
    # The first frame builds kernels.
    device, whole = (
        statistics.median(recording.device_seconds[1:] or recording.device_seconds),
        statistics.fmean(recording.whole_seconds[1:] or recording.whole_seconds),
    )
    typer.echo(f"Device     {ctx.device.name}")
    if isinstance(player, Still):
        typer.echo(f"Samples    {len(recording.device_seconds):,} for each pixel, at {device * 1e3:.2f} ms each")
        return
    if not isinstance(player, Player) or player.solids:
        typer.echo(f"Frame      {device * 1e3:.2f} ms to draw, {whole * 1e3:.2f} ms with encoding")
        return
    alive, capacity, dropped = (
        sum(getattr(system, name) for system in player.systems) for name in ("count", "capacity", "dropped")
    )
    typer.echo(f"Particles  {alive:,} alive of {capacity:,}")
    if with_step:
        typer.echo(f"Step       {_step_seconds(ctx, player) * 1e3:.2f} ms without drawing")
    work, output = ("simulate and draw", "encoding") if player._draws else ("simulate", "writing")
    typer.echo(f"Frame      {device * 1e3:.2f} ms to {work}, {whole * 1e3:.2f} ms with {output}")
    if dropped and any(system.model.kind == "fluid" for system in player.systems):
        cause = (
            "raise `capacity`" if alive == capacity else "they lay in a collider or outside the tank, or it was full"
        )
        typer.echo(f"{dropped:,} births were dropped for lack of room: {cause}.")
    elif dropped:
        typer.echo(
            f"{dropped:,} births were dropped for lack of room: raise `capacity`, or lower `rate` or `lifetime`."
        )
    if not alive:
        typer.echo("No particle is alive in the last frame. An emitter needs a `rate`, a `burst` or a `pool`.")


def _step_seconds(ctx: Context, player: Player) -> float:
    """Drawing is fused into a frame's last step, so a step alone is timed in a few more after the video."""
    times = []
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # the video has given them
        for _ in range(7):
            start = time.perf_counter()
            for system in player.systems:
                system.advance(min(system.model.max_step, 1 / player.fps))  # one step, with a fluid's substeps
            ctx.finish()
            times.append(time.perf_counter() - start)
    return statistics.median(times)
