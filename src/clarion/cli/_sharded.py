"""`clarion run` on several devices: the ranks of `mpirun`, or the threads of `--devices`."""

from __future__ import annotations

import contextlib
import hashlib
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

import typer

from clarion.cli._options import Options
from clarion.cli._out import check_out
from clarion.cli._record import run_with_progress, say_what_was_written
from clarion.cli._summary import summary
from clarion.cli._terminal import INTERRUPTED, complain, ignore_interrupts, one_interrupt, profiled, warnings_of_ranks
from clarion.compute import Context, Device
from clarion.distributed import device_choice
from clarion.distributed.communicator import Team
from clarion.distributed.mpi import ALONE, run_in_ranks
from clarion.distributed.player import ShardPlayer, shareable
from clarion.distributed.threads import run_in_threads
from clarion.errors import ArgumentError, Error, FileError
from clarion.io.cache._shard_writer import ShardCache
from clarion.scene import Scene, VideoWriter
from clarion.scene.recording import Recording

Parse = Callable[[], Options]  # Each shard loads a scene of its own.


def film_in_ranks(parse: Parse, out: Path | None, device: str | None, names: str | None) -> None:
    def work(team: Team) -> None:
        with one_interrupt(leave_ignored=True), warnings_of_ranks(team) as gather_warnings:
            options = parse()
            devices = device_choice.matching(device) if names is None else device_choice.listed(names, device)
            _film_share(team, options, out, devices, gather_warnings)
            gather_warnings()

    run_in_ranks(work, _report)


def film_in_threads(parse: Parse, out: Path | None, devices: Sequence[Device]) -> None:
    with one_interrupt():
        try:
            run_in_threads(len(devices), lambda team: _film_share(team, parse(), out, devices))
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None


def _report(failure: BaseException) -> int:
    if isinstance(failure, KeyboardInterrupt):
        return INTERRUPTED
    if isinstance(failure, Error):
        complain(failure)
    else:
        traceback.print_exception(failure)
    return 1


def _require_one_job(team: Team, scene: Scene, options: tuple[object, ...]) -> None:
    """Other scenes would have shards wait for each other at different places; another mesh would go unnoticed."""
    contents = {file: _digest(file) for file in scene.files}
    first_options, first_digests = team.exchange((options, list(contents.values())))[0]
    if (options, contents[scene.path]) != (first_options, first_digests[0]):
        raise ArgumentError(f"the ranks were given different scenes or options; {ALONE}")
    for (file, digest), first_digest in zip(contents.items(), first_digests, strict=False):
        if digest != first_digest:
            raise FileError(f"{file}: it differs from the first rank's copy")


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _film_share(
    team: Team,
    options: Options,
    out: Path | None,
    devices: Sequence[Device],
    before_frames: Callable[[], None] = lambda: None,
) -> None:
    scene, leads = shareable(options.source), team.rank == 0
    path = out or Path(f"{scene.path.stem}.mp4")
    cache = check_out(options, path)
    _require_one_job(team, scene, (path, options.frames, options.size, options.particles, options.fps))

    ctx = Context(devices[team.local_rank % len(devices)])
    settings = {"size": options.size, "particles": options.particles, "fps": options.fps}
    player = ShardPlayer(ctx, scene, team, **settings, draw=not cache)
    frames = options.frames or player.length
    before_frames()
    writer = ShardCache(path, player.fps, team) if cache else VideoWriter(path, player.fps) if leads else None
    recording = Recording(ctx, player, writer)
    if writer is None or not leads:
        with writer or contextlib.nullcontext():
            recording.run(frames, lambda: None)
        summary(recording, with_step=True)  # It has a part in the counts and the times.
        return

    try:
        with profiled(ctx, options), writer:
            if out is None:
                typer.echo(f"No --out was given and a window needs one device, so this writes {path}.")
            if player.notice:
                typer.echo(player.notice)
            run_with_progress(recording, frames, lambda: None)
            ignore_interrupts()
        typer.echo("\n".join(summary(recording, with_step=True)))
    except KeyboardInterrupt:
        say_what_was_written(path, writer.count, interrupted=True)
        raise
    say_what_was_written(path, writer.count, interrupted=False)
