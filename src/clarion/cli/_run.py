"""`clarion run`: a scene, a mesh or a pixel kernel, in a window or to a video."""

from __future__ import annotations

import re
import signal
import statistics
import sys
import time
import warnings
from array import array
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from decimal import Decimal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clarion.cli._cache import wants_cache
from clarion.cli._checkpoints import Checkpoints
from clarion.cli._live import show
from clarion.errors import ArgumentError

if TYPE_CHECKING:
    from clarion.compute import Context
    from clarion.scene import CacheWriter, Player, Scene, VideoWriter
    from clarion.scene._pixel_player import PixelPlayer
    from clarion.scene._still import Still

_INTERRUPTED = 130  # as a shell reports Ctrl-C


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
            help="movie.mp4, movie.gif, frames/%04d.png, or still.png for the last frame; "
            "or a point cache: cache.usdc, cache.pvd or cache/%04d.ply.",
        ),
    ] = None,
    frames: Annotated[int | None, typer.Option(help="How many frames to write, or to show before closing.")] = None,
    size: Annotated[str | None, typer.Option(metavar="WxH", help="The picture's size, such as 1920x1080.")] = None,
    particles: Annotated[
        str | None, typer.Option(metavar="COUNT", help="The capacity, such as 20000 or 5M. Births scale with it.")
    ] = None,
    fps: Annotated[float | None, typer.Option(help="Frames in a second of video.")] = None,
    samples: Annotated[int | None, typer.Option(help="Rays for each pixel of a ray-traced video or still.")] = None,
    up: Annotated[
        str | None, typer.Option(metavar="AXIS", help="A mesh file's upward axis, such as y or -x. Z, or Y for glTF.")
    ] = None,
    device: Annotated[str | None, typer.Option(help="cpu, gpu, or part of a name from `clarion info`.")] = None,
    profile: Annotated[bool, typer.Option("--profile", help="Print the device's time in each kernel.")] = False,
    trace: Annotated[
        Path | None, typer.Option(metavar="FILE.json", help="Profile, and also write a timeline for Perfetto.")
    ] = None,
    checkpoint: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the simulation here each minute, and at the end.")
    ] = None,
    resume: Annotated[Path | None, typer.Option(metavar="FILE", help="Go on from this checkpoint.")] = None,
) -> None:
    """Play a scene, a mesh or a pixel kernel in a window, or write it as a video or a point cache."""
    from clarion.render import Window
    from clarion.render._no_window import NoWindowError
    from clarion.render._ray_tracer import Samples
    from clarion.scene import Scene
    from clarion.scene._settings import FrameRate, Playback
    from clarion.types._records import checked

    if frames is not None and frames < 1:
        raise ArgumentError(f"--frames: expected 1 or more, got {frames}")
    if fps is not None:
        checked("--fps", FrameRate, fps)
    if samples is not None:
        checked("--samples", Samples, samples)
    if trace is not None and (trace.suffix.lower() != ".json" or trace.is_dir() or not trace.parent.is_dir()):
        raise ArgumentError(f"--trace: expected a .json file in a folder that exists, got {trace}")
    profiled = partial(_profiled, wanted=profile or trace is not None, trace=trace)
    pixels = None if size is None else _parse_size(size)
    count = None if particles is None else _parse_count(particles)
    source = Path(scene) if scene.lower().endswith(".cl") else Scene(scene, up=up)
    if isinstance(source, Path) and count is not None:
        raise ArgumentError(f"--particles: {source} is a pixel kernel, which has none")
    traced = isinstance(source, Scene) and bool(source._solids)
    if traced and count is not None:
        raise ArgumentError(f"--particles: {scene} is ray traced, and has none")
    if samples is not None and not traced:
        raise ArgumentError(f"--samples: {scene} is not ray traced")
    if up is not None and isinstance(source, Path):
        raise ArgumentError(f"--up: {scene} is not a mesh file")
    checkpoints = Checkpoints(source, out, checkpoint, resume)
    name = (source if isinstance(source, Path) else source.path).stem
    reason = None
    if out is None:
        usual = Playback() if isinstance(source, Path) else source._playback.record
        try:
            window = Window(name, pixels or usual.size, device=device, frames=frames)
        except NoWindowError as error:
            out, reason = Path(f"{name}.mp4"), str(error)
        else:
            with _one_interrupt(), _plain_warnings(), window, profiled(window.context):
                try:
                    return show(window, source, particles=count, fps=fps)
                except KeyboardInterrupt:
                    raise typer.Exit(_INTERRUPTED) from None
    _film(
        source,
        out,
        reason,
        profiled,
        checkpoints,
        frames=frames,
        size=pixels,
        particles=count,
        fps=fps,
        samples=samples,
        device=device,
    )


def _film(
    source: Scene | Path,
    path: Path,
    why_no_window: str | None,
    profiled: Callable[[Context], AbstractContextManager[None]],
    checkpoints: Checkpoints,
    *,
    frames: int | None,
    size: tuple[int, int] | None,
    particles: int | None,
    fps: float | None,
    samples: int | None,
    device: str | None,
) -> None:
    from clarion.compute import Context
    from clarion.scene import CacheWriter, Player, VideoWriter
    from clarion.scene._encoders import PngStill, encoder_for
    from clarion.scene._pixel_player import PixelPlayer
    from clarion.scene._still import Still

    cache = wants_cache(source, path, size)
    encoder = None if cache else encoder_for(path)  # A wrong suffix is refused before the slow work.
    if not isinstance(source, Path) and any(path.resolve() == file.resolve() for file in source.files):
        raise ArgumentError(f"--out: {path} is read by {source.path}; choose another name")

    ctx = Context(device)
    player: Player | PixelPlayer | Still
    if isinstance(source, Path):
        player = PixelPlayer(ctx, source, size=size, fps=fps)
    elif source._solids and encoder is PngStill:
        player, frames = Still(ctx, source, size=size, fps=fps, frames=frames, samples=samples), None
    else:
        player = Player(ctx, source, size=size, particles=particles, fps=fps, samples=samples, draw=not cache)
        if source._is_model:  # one whole turn, so that the video loops
            player.renderer.camera.orbit = 360 * player.fps / (frames or player.length)
    frames = frames or player.length
    if isinstance(player, Player):
        frames = checkpoints.begin(player, frames)
    timing = _Timing()
    interrupted = False
    with _one_interrupt(), _plain_warnings():
        writer: VideoWriter | CacheWriter = (
            CacheWriter(path, player.fps, first=player.frame)
            if cache and isinstance(player, Player)
            else VideoWriter(path, player.fps)
        )
        checkpoints.follow(writer)
        if why_no_window:
            video = f"{frames / player.fps:.3g} s of video to {path}"
            typer.echo(f"No --out was given and {why_no_window}, so this writes {video}.")
        try:
            with profiled(ctx), writer:
                _record(ctx, player, writer, frames, timing, checkpoints)
                if isinstance(player, Player):
                    player._check()
                _ignore_interrupts()
        except KeyboardInterrupt:
            interrupted = True
    _summarise(ctx, player, timing, with_step=not interrupted)
    if not writer.count:
        typer.echo("Interrupted before the first frame; nothing was written.")
    else:
        amount = f"{writer.count:,} frame{'s' * (writer.count > 1)}"
        typer.echo(f"{'Interrupted; wrote' if interrupted else 'Wrote'} {path} ({amount}).")
    if interrupted:
        raise typer.Exit(_INTERRUPTED)


@contextmanager
def _profiled(ctx: Context, *, wanted: bool, trace: Path | None) -> Iterator[None]:
    """Reports after Ctrl-C too, which is a usual way to end a run."""
    if not wanted:
        yield
        return
    interrupt = None
    with ctx.profile() as profile:
        try:
            yield
        except (KeyboardInterrupt, typer.Exit) as error:
            interrupt = error
    typer.echo(f"{profile}\n")
    if trace is not None:
        profile.save(trace)
        typer.echo(f"Wrote {trace}; open it at ui.perfetto.dev.")
    if interrupt:
        raise interrupt


class _Timing:
    """Seconds for each frame: on the device, and in all."""

    def __init__(self) -> None:
        self.device, self.whole = array("f"), array("f")


def _record(
    ctx: Context,
    player: Player | PixelPlayer | Still,
    writer: VideoWriter | CacheWriter,
    frames: int,
    timing: _Timing,
    checkpoints: Checkpoints,
) -> None:
    from rich import progress
    from rich.console import Console

    from clarion.scene._still import Still

    refining = isinstance(player, Still)
    console = Console(stderr=True)
    columns = progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn()
    with progress.Progress("Samples" if refining else "Frames", *columns, console=console, refresh_per_second=4) as bar:
        task = bar.add_task("", total=frames)
        try:
            for _ in range(frames):
                start = time.perf_counter()
                player.step()
                ctx.finish()
                drawn = time.perf_counter()
                if not refining:
                    _write(writer, player)
                timing.device.append(drawn - start)
                timing.whole.append(time.perf_counter() - start)
                checkpoints.after_frame()
                bar.advance(task)
        finally:
            if refining and timing.whole:  # Ctrl-C keeps the picture so far
                _write(writer, player)


def _write(writer: VideoWriter | CacheWriter, player: Player | PixelPlayer | Still) -> None:
    from clarion.scene import Player, VideoWriter

    if isinstance(writer, VideoWriter):
        writer.write(player.read())
    elif isinstance(player, Player):
        writer.write(player.systems, time_scale=player._playback.time_scale)


def _summarise(ctx: Context, player: Player | PixelPlayer | Still, timing: _Timing, *, with_step: bool) -> None:
    from clarion.scene import Player
    from clarion.scene._still import Still

    if not timing.whole:
        return
    # The first frame builds kernels.
    device, whole = (
        statistics.median(timing.device[1:] or timing.device),
        statistics.fmean(timing.whole[1:] or timing.whole),
    )
    typer.echo(f"Device     {ctx.device.name}")
    if isinstance(player, Still):
        typer.echo(f"Samples    {len(timing.device):,} for each pixel, at {device * 1e3:.2f} ms each")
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


@contextmanager
def _plain_warnings() -> Iterator[None]:
    """Prints each warning once, as one line with no source."""
    seen: set[str] = set()

    def show_once(message: Warning | str, *details: object, **more: object) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            print(f"clarion: warning: {message}", file=sys.stderr)

    with warnings.catch_warnings():
        warnings.filterwarnings("always", "the fluid needs", RuntimeWarning)
        warnings.showwarning = show_once
        yield


@contextmanager
def _one_interrupt() -> Iterator[None]:
    """Ctrl-C or SIGTERM raises once. A repeat, as launchers send, would cut short the closing of the video."""

    def interrupt(*details: object) -> None:
        _ignore_interrupts()
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)


def _ignore_interrupts() -> None:
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, signal.SIG_IGN)


def _parse_size(text: str) -> tuple[int, int]:
    from clarion.scene._settings import LONGEST_SIDE

    match = re.fullmatch(r"(\d{1,9})[x\N{MULTIPLICATION SIGN}](\d{1,9})", text.strip().lower())
    if not match or not all(1 <= int(side) <= LONGEST_SIDE for side in match.groups()):
        raise ArgumentError(f"--size: expected two sides from 1 to {LONGEST_SIDE}, such as 1920x1080, got {text!r}")
    return int(match[1]), int(match[2])


def _parse_count(text: str) -> int:
    from clarion.scene._settings import MOST_PARTICLES

    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\d\d?)?)([kmb]?)", text.strip().lower().replace("_", ""))
    count = Decimal(match[1]) * {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}[match[2]] if match else 0
    if not 1 <= count <= MOST_PARTICLES or count != int(count):
        raise ArgumentError(
            f"--particles: expected a count from 1 to {MOST_PARTICLES:,}, such as 20000 or 5M, got {text!r}"
        )
    return int(count)
