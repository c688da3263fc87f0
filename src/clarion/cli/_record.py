"""`clarion run` to a video or a point cache."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import typer
from rich import progress
from rich.console import Console

from clarion.cli._checkpoints import Checkpoints
from clarion.cli._options import Options
from clarion.cli._out import check_out, keeps_only_the_last, takes_layers
from clarion.cli._summary import summary
from clarion.cli._terminal import INTERRUPTED, ignore_interrupts, one_interrupt, profiled, reclaim_interrupts
from clarion.compute import Context
from clarion.scene import CacheWriter, VideoWriter
from clarion.scene.batch import BatchPlayer
from clarion.scene.inspection import is_mesh_preview, is_ray_traced
from clarion.scene.pixel_player import PixelPlayer
from clarion.scene.recording import AnyPlayer, Recording
from clarion.scene.still import Still


def record(options: Options, path: Path, checkpoints: Checkpoints, why_no_window: str | None) -> None:
    cache = check_out(options, path)
    with one_interrupt(), checkpoints.locked():
        ctx = Context(options.device)
        player = _player(ctx, options, path, checkpoints.resume, cache=cache)
        if takes_layers(path) and not isinstance(player, PixelPlayer):
            player.keep_layers()
        frames = player.length if isinstance(player, Still) else options.frames or player.length
        if isinstance(player, BatchPlayer) and not cache and keeps_only_the_last(path):
            player.aim_for_still(frames, options.samples)
        first = checkpoints.begin(player, frames) if isinstance(player, BatchPlayer) else 0
        surface = player.meshing if options.surface and isinstance(player, BatchPlayer) else False
        writer = (
            CacheWriter(path, player.fps, first=first, surface=surface)
            if cache
            else VideoWriter(path, player.fps, first=first)
        )
        recording = Recording(ctx, player, writer)
        if why_no_window:
            video = f"{frames / player.fps:.3g} s of video to {path}"
            typer.echo(f"No --out was given and {why_no_window}, so this writes {video}.")

        def after_frame() -> None:
            reclaim_interrupts()
            checkpoints.after_frame(writer)

        try:
            with profiled(ctx, options), writer:
                checkpoints.defer_interrupts()
                run_with_progress(recording, frames - first, after_frame)
                ignore_interrupts()
        except KeyboardInterrupt:
            for line in summary(recording, with_step=False):
                typer.echo(line)
            say_what_was_written(path, writer.count, interrupted=True)
            checkpoints.say_how_to_resume()
            raise typer.Exit(INTERRUPTED) from None
    for line in summary(recording, with_step=True):
        typer.echo(line)
    say_what_was_written(path, writer.count, interrupted=False)


def say_what_was_written(path: Path, frames: int, *, interrupted: bool) -> None:
    if not frames:
        typer.echo("Interrupted; nothing was written.")
        return
    held = "1 frame" if frames == 1 else "the last of " * keeps_only_the_last(path) + f"{frames:,} frames"
    typer.echo(f"{'Interrupted; wrote' if interrupted else 'Wrote'} {path} ({held}).")


def _player(ctx: Context, options: Options, path: Path, resume: Path | None, *, cache: bool) -> AnyPlayer:
    source, size, fps, samples = options.source, options.size, options.fps, options.samples
    if isinstance(source, Path):
        return PixelPlayer(ctx, source, size=size, fps=fps)
    if is_ray_traced(source) and keeps_only_the_last(path):
        return Still(ctx, source, size=size, fps=fps, frames=options.frames, samples=samples)
    settings: dict[str, Any] = {"size": size, "particles": options.particles, "fps": fps, "draw": not cache}
    settings["samples"] = samples
    if resume is not None:
        return BatchPlayer.resumed(ctx, source, resume, **settings)
    player = BatchPlayer(ctx, source, **settings)
    if is_mesh_preview(source):  # one whole turn, so that the video loops
        player.renderer.camera.orbit = 360 * player.fps / (options.frames or player.length)
    return player


def run_with_progress(recording: Recording, frames: int, after_frame: Callable[[], None]) -> None:
    title = "Samples" if isinstance(recording.player, Still) else "Frames"
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress(title, *columns, console=Console(stderr=True), refresh_per_second=4) as bar:
        task = bar.add_task("", total=frames)

        def advance() -> None:
            after_frame()
            bar.advance(task)

        recording.run(frames, advance)
