"""`clarion run` on several devices: the ranks of `mpirun`, or the threads of `--devices`."""

from __future__ import annotations

import contextlib
import hashlib
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

import typer

from clarion.cli._options import Options
from clarion.cli._out import check_out, keeps_only_the_last, takes_layers
from clarion.cli._record import run_with_progress, say_what_was_written
from clarion.cli._summary import summary
from clarion.cli._terminal import (
    INTERRUPTED,
    ignore_interrupts,
    one_interrupt,
    print_error,
    profiled,
    reclaim_interrupts,
    warnings_of_ranks,
)
from clarion.compute import Context, Device
from clarion.distributed import device_choice
from clarion.distributed.communicator import Communicator
from clarion.distributed.mpi import OPT_OUT_HINT, run_in_ranks
from clarion.distributed.player import ShardPlayer, require_shardable
from clarion.distributed.threads import run_in_threads
from clarion.errors import ArgumentError, Error, FileError
from clarion.io.cache import ShardCacheWriter
from clarion.scene import Scene, VideoWriter
from clarion.scene.recording import Recording

Parse = Callable[[], Options]  # Each shard loads a scene of its own.


def record_in_ranks(parse: Parse, out: Path | None, device: str | None, names: str | None) -> None:
    def work(comm: Communicator) -> None:
        with one_interrupt(leave_ignored=True), warnings_of_ranks(comm) as gather_warnings:
            options = parse()
            devices = device_choice.matching(device) if names is None else device_choice.listed(names, device)
            _record_shard(comm, options, out, devices, gather_warnings)
            gather_warnings()

    run_in_ranks(work, _report)


def record_in_threads(parse: Parse, out: Path | None, devices: Sequence[Device]) -> None:
    with one_interrupt():
        try:
            run_in_threads(len(devices), lambda comm: _record_shard(comm, parse(), out, devices))
        except KeyboardInterrupt:
            raise typer.Exit(INTERRUPTED) from None


def _report(failure: BaseException) -> int:
    if isinstance(failure, KeyboardInterrupt):
        return INTERRUPTED
    if isinstance(failure, Error):
        print_error(failure)
    else:
        traceback.print_exception(failure)
    return 1


def _require_same_inputs(comm: Communicator, scene: Scene, options: tuple[object, ...]) -> None:
    """Raises unless this rank has the same scene, files and options as rank 0.

    Different scenes would make the shards deadlock, and a different mesh would go unnoticed.
    """
    contents = {file: _digest(file) for file in scene.files}
    first_options, first_digests = comm.allgather((options, list(contents.values())))[0]
    if (options, contents[scene.path]) != (first_options, first_digests[0]):
        raise ArgumentError(f"the ranks were given different scenes or options; {OPT_OUT_HINT}")
    for (file, digest), first_digest in zip(contents.items(), first_digests, strict=False):
        if digest != first_digest:
            raise FileError(f"{file}: it differs from the first rank's copy")


def _digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _record_shard(
    comm: Communicator,
    options: Options,
    out: Path | None,
    devices: Sequence[Device],
    before_frames: Callable[[], None] = lambda: None,
) -> None:
    scene, is_root = require_shardable(options.source), comm.rank == 0
    path = out or Path(f"{scene.path.stem}.mp4")
    cache = check_out(options, path)
    _require_same_inputs(
        comm, scene, (path, options.frames, options.size, options.particles, options.fps, options.samples)
    )

    ctx = Context(devices[comm.local_rank % len(devices)])
    settings = {"size": options.size, "particles": options.particles, "fps": options.fps, "samples": options.samples}
    player = ShardPlayer(ctx, scene, comm, **settings, draw=not cache)
    if takes_layers(path):
        player.keep_layers()
    frames = options.frames or player.length
    if not cache and keeps_only_the_last(path):
        player.aim_for_still(frames, options.samples)
    before_frames()
    writer = ShardCacheWriter(path, player.fps, comm) if cache else VideoWriter(path, player.fps) if is_root else None
    recording = Recording(ctx, player, writer)
    if writer is None or not is_root:
        with writer or contextlib.nullcontext():
            recording.run(frames, reclaim_interrupts)
        summary(recording, with_step=True)  # Rank 0's summary needs this shard's counts and steps.
        return

    try:
        with profiled(ctx, options), writer:
            if out is None:
                typer.echo(f"No --out was given and a window needs one device, so this writes {path}.")
            if player.notice:
                typer.echo(player.notice)
            run_with_progress(recording, frames, reclaim_interrupts)
            ignore_interrupts()
        typer.echo("\n".join(summary(recording, with_step=True)))
    except KeyboardInterrupt:
        say_what_was_written(path, writer.count, interrupted=True)
        raise
    say_what_was_written(path, writer.count, interrupted=False)
