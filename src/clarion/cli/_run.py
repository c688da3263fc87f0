"""`clarion run`: a scene, a mesh or a pixel kernel, in a window or to a video."""

from __future__ import annotations

import dataclasses
import functools
from pathlib import Path
from typing import Annotated

import typer

from clarion.cli._checkpoints import Checkpoints
from clarion.cli._terminal import INTERRUPTED, one_interrupt, plain_warnings, profiled
from clarion.cli._window import show
from clarion.errors import ArgumentError


@plain_warnings()
def run(
    scene: Annotated[
        str,
        typer.Argument(
            help="A scene file, a name from `clarion scenes`, a mesh to ray trace, or a pixel kernel in a .cl file.",
            show_default=False,
        ),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            help="movie.mp4, .mov, .webm or .gif; frames/%04d.png or frames/####.exr; still.png or still.exr for the "
            "last frame; a point cache: cache.usdc, cache.pvd or cache/%04d.ply; or a gas's grids: smoke/%04d.vdb.",
        ),
    ] = None,
    frames: Annotated[int | None, typer.Option(help="How many frames to write, or to show before closing.")] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="The picture's size, such as 1920x1080.")] = None,
    particles: Annotated[
        str | None,
        typer.Option(
            metavar="COUNT", help="The capacity, such as 20000 or 5M. Births scale with it, and so do a gas's cells."
        ),
    ] = None,
    fps: Annotated[float | None, typer.Option(help="Frames in a second of video.")] = None,
    samples: Annotated[int | None, typer.Option(help="Rays for each pixel of a ray-traced video or still.")] = None,
    up: Annotated[
        str | None, typer.Option(metavar="AXIS", help="A mesh file's upward axis, such as y or -x. Z, or Y for glTF.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="cpu, gpu, or part of a name from `clarion info`.")] = None,
    devices: Annotated[
        str | None,
        typer.Option(metavar="LIST", help="Share the particles among devices: all, or a list such as 0,1."),
    ] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Print the device's time in each kernel.")] = False,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Profile, and also write a timeline for Perfetto.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save here each minute, at the end, and on Ctrl-C.")
    ] = None,
    resume: Annotated[Path | None, typer.Option(metavar="FILE", help="Go on from this checkpoint.")] = None,
    surface: Annotated[
        bool, typer.Option("--surface", help="Write a liquid or a jelly to a USD or PLY cache as a mesh.")
    ] = False,
) -> None:
    """Play a scene, a mesh or a pixel kernel in a window, or write it as a video or a point cache."""
    # These load the engine, which `clarion --help` does not need.
    from clarion.cli._options import Options, parse
    from clarion.cli._record import record
    from clarion.cli._sharded import record_in_ranks, record_in_threads
    from clarion.distributed import device_choice
    from clarion.distributed.mpi import launched
    from clarion.render import Window
    from clarion.render.viewer import NoWindowError
    from clarion.scene.inspection import Playback, playback_of

    read_options = functools.partial(
        parse,
        scene,
        frames=frames,
        size=size,
        particles=particles,
        fps=fps,
        samples=samples,
        up=up,
        device=device,
        profile=profile,
        trace=trace,
        surface=surface,
    )
    if surface and out is None:
        raise ArgumentError("--surface: it needs --out, such as water.usdc or water/%04d.ply")

    def read_shard_options() -> Options:
        if checkpoint is not None or resume is not None:
            flag = "--resume" if checkpoint is None else "--checkpoint"
            raise ArgumentError(f"{flag}: a run on several devices has no checkpoints; use one device")
        if surface:
            raise ArgumentError("--surface: a run on several devices cannot mesh; use one device")
        return read_options()

    if launched()[1] > 1:
        return record_in_ranks(read_shard_options, out, device, devices)
    chosen = [] if devices is None else device_choice.listed(devices, device)
    if len(chosen) > 1:
        return record_in_threads(read_shard_options, out, chosen)
    options = dataclasses.replace(read_options(), device=chosen[0] if chosen else device)
    source = options.source
    checkpoints = Checkpoints(source, out, checkpoint, resume)
    if out is not None:
        return record(options, out, checkpoints, why_no_window=None)
    name, playback = (source.stem, Playback()) if isinstance(source, Path) else (source.path.stem, playback_of(source))
    try:
        window = Window(name, options.size or playback.size, device=options.device, frames=frames)
    except NoWindowError as error:
        why_no_window = str(error)
    else:
        with one_interrupt(), window, profiled(window.context, options):
            try:
                return show(window, source, particles=options.particles, fps=fps)
            except KeyboardInterrupt:
                raise typer.Exit(INTERRUPTED) from None
    return record(options, Path(f"{name}.mp4"), checkpoints, why_no_window)
