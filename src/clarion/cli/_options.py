"""The options of `clarion run`, parsed and checked."""

import dataclasses
import re
from decimal import Decimal
from pathlib import Path

from clarion.compute import Device
from clarion.errors import ArgumentError
from clarion.io.outputs import check_writable, writing
from clarion.records import FrameRate, checked
from clarion.render.renderers import Samples
from clarion.scene import Scene
from clarion.scene.inspection import LONGEST_SIDE, MOST_PARTICLES, has_liquid, has_solids, is_ray_traced

_MOST_FRAMES = 10**9


@dataclasses.dataclass(frozen=True)
class Options:
    """What to play and how. None leaves a choice to the scene."""

    source: Scene | Path  # a path is a pixel kernel
    frames: int | None
    size: tuple[int, int] | None
    particles: int | None
    fps: float | None
    samples: int | None
    device: Device | str | None
    profile: bool
    trace: Path | None
    surface: bool


def parse(
    scene: str,
    *,
    frames: int | None,
    size: str | None,
    particles: str | None,
    fps: float | None,
    samples: int | None,
    up: str | None,
    device: str | None,
    profile: bool,
    trace: Path | None,
    surface: bool,
) -> Options:
    """Checks the options. It also loads the scene, since some options suit only some scenes."""
    if frames is not None and frames < 1:
        raise ArgumentError(f"--frames: expected 1 or more, got {frames}")
    if frames is not None and frames > _MOST_FRAMES:
        raise ArgumentError(f"--frames: expected at most {_MOST_FRAMES:,}, got {frames:,}")
    if fps is not None:
        checked("--fps", FrameRate, fps)
    if samples is not None:
        checked("--samples", Samples, samples)
    if trace is not None and (trace.suffix.lower() != ".json" or trace.is_dir()):
        raise ArgumentError(f"--trace: expected a .json file, got {trace}")
    if trace is not None:
        with writing(f"--trace: {trace}"):
            check_writable(trace)
    pixels = None if size is None else _parse_size(size)
    count = None if particles is None else _parse_count(particles)
    source = Path(scene) if scene.lower().endswith(".cl") else Scene(scene, up=up)
    if isinstance(source, Path) and count is not None:
        raise ArgumentError(f"--particles: {source} is a pixel kernel, which has none")
    traced = isinstance(source, Scene) and is_ray_traced(source)
    if traced and count is not None:
        raise ArgumentError(f"--particles: {scene} is ray traced, and has none")
    if samples is not None and not (isinstance(source, Scene) and has_solids(source)):
        raise ArgumentError(f"--samples: {scene} is not ray traced")
    if up is not None and isinstance(source, Path):
        raise ArgumentError(f"--up: {scene} is not a mesh file")
    if surface and not (isinstance(source, Scene) and has_liquid(source)):
        raise ArgumentError(f"--surface: {scene} has no liquid, jelly, sand or snow")
    return Options(source, frames, pixels, count, fps, samples, device, profile, trace, surface)


def _parse_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})[x\N{MULTIPLICATION SIGN}](\d{1,9})", text.strip().lower())
    if not match or not all(1 <= int(side) <= LONGEST_SIDE for side in match.groups()):
        raise ArgumentError(f"--size: expected two sides from 1 to {LONGEST_SIDE}, such as 1920x1080, got {text!r}")
    return int(match[1]), int(match[2])


def _parse_count(text: str) -> int:
    match = re.fullmatch(r"(\d+(?:\.\d+)?(?:e\d\d?)?)([kmb]?)", text.strip().lower().replace("_", ""))
    count = Decimal(match[1]) * {"": 1, "k": 10**3, "m": 10**6, "b": 10**9}[match[2]] if match else 0
    if not 1 <= count <= MOST_PARTICLES or count != int(count):
        raise ArgumentError(
            f"--particles: expected a count from 1 to {MOST_PARTICLES:,}, such as 20000 or 5M, got {text!r}"
        )
    return int(count)
