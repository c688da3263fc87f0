"""Makes a viewer of whatever a cell gives to `play`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from clarion.compute import Context, Kernel
from clarion.errors import ArgumentError
from clarion.notebook import _cells
from clarion.notebook._show import Colorer
from clarion.notebook._subjects import GeneratorSubject, PixelSubject, SceneSubject, Subject, WorldSubject
from clarion.notebook._viewer import Viewer
from clarion.particles import System, World
from clarion.records import checked
from clarion.render import Camera, Look, PixelKernel, Solid
from clarion.render.renderers import leave_mode_open
from clarion.render.slider import canvas_sliders
from clarion.scene import Scene
from clarion.scene.inline import InlinePlayer
from clarion.scene.inspection import Playback
from clarion.types.convert import describe

_SIZE = 640, 360


def play(
    subject: Any,
    size: tuple[int, int] | None = None,
    *,
    paused: bool = False,
    context: Context | None = None,
    particles: int | None = None,
    camera: Camera | None = None,
    look: Look | None = None,
    solids: Solid | Sequence[Solid] | None = None,
    colormap: Any = None,
    range: tuple[float, float] | None = None,
) -> Viewer:
    """Plays in this cell, until the cell is run again. It needs the `notebook` extra.

    `subject` is one of these, each with the keywords that apply to it:

    - a Scene, or its name or path: `context`, `particles`
    - a System, a list of them or a World: `camera`, `look`, `solids`
    - a PixelKernel, a Kernel that is one, or its .cl file: `camera`, and for a file `context`
    - a generator function that yields pictures: `colormap`, `range`

    Without `context`, it uses the notebook's variable `ctx`, or else one context that all cells share. Frames travel as
    JPEG, and play in slow motion below 20 a second.

    Running the cell again closes its viewer, and frees the viewer's device memory. A deleted cell's viewer is closed
    when any cell next runs. A viewer that a widget's callback made, as in `interact`, lasts until that callback makes
    another.
    """
    paused = checked("play: paused", bool, paused)
    size = None if size is None else Playback(size=size).size
    given: dict[str, Any] = {"context": context, "particles": particles, "camera": camera, "look": look}
    given |= {"solids": solids, "colormap": colormap, "range": range}
    options = {name: value for name, value in given.items() if value is not None}
    for name, cls in ("context", Context), ("camera", Camera), ("look", Look):
        if name in options and not isinstance(options[name], cls):
            raise ArgumentError(f"play: {name}: expected a {cls.__name__}, got {describe(options[name])}")
    _cells.close_stale()
    playing = _subject(subject, size or _SIZE, options)
    return Viewer(playing, size if isinstance(playing, GeneratorSubject) else size or _SIZE, paused)


def slider(name: str, default: Any, low: float | None = None, high: float | None = None) -> Any:
    """The value of a slider, which the first call makes. Call it in a generator that `play` is playing."""
    if (sliders := canvas_sliders.get()) is None:
        raise ArgumentError("slider: call it inside a generator function that is given to play")
    return sliders.value(name, default, low, high)


def _subject(given: Any, size: tuple[int, int], options: dict[str, Any]) -> Subject:
    def allow(kind: str, *names: str) -> None:
        if stray := [name for name in options if name not in names]:
            raise ArgumentError(f"play: {stray[0]} does not apply to {kind}, which takes {', '.join(names)}")

    is_path = isinstance(given, str | os.PathLike)
    camera = options.get("camera") or Camera()
    if is_path and os.fspath(given).lower().endswith(".cl"):
        allow("a pixel kernel's file", "context", "camera")
        return PixelSubject(PixelKernel(options.get("context") or _cells.default_context(), given), size, camera)
    if isinstance(given, PixelKernel | Kernel):
        allow("a pixel kernel", "camera")
        kernel = given if isinstance(given, PixelKernel) else PixelKernel(given.context, given)
        return PixelSubject(kernel, size, camera)
    if is_path or isinstance(given, Scene):
        allow("a scene", "context", "particles")
        scene, ctx = Scene(given) if is_path else given, options.get("context") or _cells.default_context()
        return SceneSubject(InlinePlayer(ctx, scene, size, options.get("particles")))
    if isinstance(given, System | World | list | tuple):
        allow("systems", "camera", "look", "solids")
        world = given if isinstance(given, World) else World([given] if isinstance(given, System) else given)
        if not world.systems:
            raise ArgumentError("play: there is no system to play")
        look, solids = options.get("look") or leave_mode_open(Look()), options.get("solids", ())
        return WorldSubject(world, size, camera, look, [solids] if isinstance(solids, Solid) else solids)
    if inspect.isgeneratorfunction(given):
        allow("a generator function", "colormap", "range")
        return GeneratorSubject(given, partial(Colorer(), **options))
    if inspect.isgenerator(given):
        raise ArgumentError(f"play: give the function {given.__name__} without calling it, so that it can restart")
    raise ArgumentError(
        "play: expected a scene, systems, a pixel kernel or a generator function that yields pictures, "
        f"got {describe(given)}"
    )
