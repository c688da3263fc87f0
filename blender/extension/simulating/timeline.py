"""Gives every system the particles of the scene's current time."""

from __future__ import annotations

import dataclasses
import functools
import logging
from collections.abc import Callable
from typing import Any

import bpy

import clarion

from ..device import opencl
from ..display import point_mesh
from ..points import NO_POINTS, Points
from ..reading import keyframes, scrubbing, textures
from ..reading.describe import Description, describe, is_system, systems
from ..reading.members import marked, members
from . import bakes
from .run import FrameTask, Run

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Status:
    """What is known about a system. It holds none of Blender's data, since undo and loading replace that."""

    run: Run | None = None
    problem: str = ""  # why it shows no particles
    warnings: tuple[str, ...] = ()  # about the particles that are shown
    scenes: set[int] = dataclasses.field(default_factory=set)  # the `session_uid` of each that has shown it
    whole_frame: int | None = None  # the last frame that was shown with no subframe
    time: tuple[int, float] | None = None  # the frame and subframe of the particles that are shown
    behind: bool = False  # whether they are stale after an edit, until the next change of frame


_statuses: dict[int, Status] = {}


def status(system: Any) -> Status:
    return _statuses.setdefault(system.session_uid, Status())


def warnings(obj: Any) -> list[str]:
    """The problems that do not stop a system's particles."""
    if not is_system(obj):
        return ["Only a mesh object can be a particle system."] if obj.clarion.role == "system" else []
    state = status(obj)
    unlocked = any(s.session_uid in state.scenes and not s.render.use_lock_interface for s in bpy.data.scenes)
    return [*state.warnings, *["Turn on Render > Lock Interface, or Blender may crash during a render."] * unlocked]


def forget(keep: frozenset[int] = frozenset()) -> None:
    """Frees what was simulated, except for the systems whose `session_uid` is in `keep`."""
    for uid in _statuses.keys() - keep:
        if run := _statuses.pop(uid).run:
            run.checkpoints.close()


def restart(system: Any) -> None:
    scenes = status(system).scenes
    forget(frozenset(_statuses.keys() - {system.session_uid}))
    status(system).scenes = scenes
    textures.forget()


def set_up_display(scene: Any) -> None:
    for system in systems(scene):
        point_mesh.set_up(system, marked(scene, system))


def refresh(depsgraph: Any, *, playing: bool = False, editing: bool = False) -> None:
    """Updates the particles of every system in the depsgraph.

    While `editing`, it evaluates no other frame, as that would undo changes that are not keyed yet.
    """
    scene = depsgraph.scene
    shown = [system for system in systems(bpy.data) if system.evaluated_get(depsgraph).is_evaluated]
    for system in shown if depsgraph.mode != "RENDER" else ():
        if scene.session_uid not in status(system).scenes:  # made, appended or linked
            status(system).scenes.add(scene.session_uid)
            if not scene.render.use_lock_interface:
                scene.render.use_lock_interface = True  # points are written while a render is running
    if playing:  # A system that has failed is tried again only when playback loops.
        shown = [s for s in shown if not status(s).problem or scene.frame_current <= s.clarion.frame_start]
    time = scrubbing.current_time(scene)
    found = _simulate(shown, depsgraph, live=playing or editing, may_scrub=not editing)
    for system in shown:
        state = status(system)
        state.behind = system not in found
        if not state.behind or state.time not in (None, time):  # A hidden one kept an old frame.
            point_mesh.show(system, found.get(system, NO_POINTS))
        state.time = time


def points_now(system: Any, depsgraph: Any) -> Points:
    """The particles at the scene's time, even of a hidden system. Raises the error that the panel would show."""
    points = _simulate([system], depsgraph, live=False, may_scrub=True)[system]
    if problem := status(system).problem:
        raise clarion.SimulationError(problem)
    return points


def _simulate(shown: list[Any], depsgraph: Any, *, live: bool, may_scrub: bool) -> dict[Any, Points]:
    """Runs the systems' tasks together, so that each frame of the scene is evaluated once for all of them."""
    scene, found = depsgraph.scene, {}
    now = None if scene.frame_subframe else scene.frame_current
    present = {system: _describer(system, depsgraph) for system in shown}
    tasks = {system: _task(system, depsgraph, present[system], live=live) for system in shown}
    wanted: dict[Any, int] = {}

    def resume(system: Any, description: Callable[[], Any]) -> None:
        state = status(system)
        wanted.pop(system, None)
        try:
            wanted[system] = tasks[system].send(description())
        except StopIteration as finished:
            found[system], state.problem = finished.value, ""
        except clarion.Error as error:
            if state.problem != str(error):
                _log.error("Clarion, in %s: %s", system.name, error)
            found[system], state.problem, state.warnings = NO_POINTS, str(error), ()
            if state.run:
                state.run.forget()

    for system in shown:
        resume(system, lambda: None)
        while (describer := present[system]) and system in wanted and wanted[system] == now:
            resume(system, describer)
    if wanted and may_scrub:
        with scrubbing.scrubber(scene, depsgraph.view_layer, list(wanted)) as scrubber:
            while wanted:
                system = min(wanted, key=wanted.__getitem__)
                resume(system, functools.partial(describe, system, scrubber.seek(wanted[system])))
    return found


def _describer(system: Any, depsgraph: Any) -> Callable[[], Description] | None:
    """A function that describes the current frame, or None if this depsgraph may differ from the viewport's.

    Systems are always simulated from the viewport's depsgraph, so that a render shows the same particles.
    """
    if depsgraph.scene.frame_subframe or not system.evaluated_get(depsgraph).is_evaluated:
        return None
    if depsgraph.mode == "RENDER":
        acting = members(depsgraph.scene, system)
        if acting.instancers or any(obj.modifiers for obj in acting.own):
            return None
    return functools.cache(functools.partial(describe, system, depsgraph))


def _task(system: Any, depsgraph: Any, present: Callable[[], Description] | None, *, live: bool) -> FrameTask:
    scene, state = depsgraph.scene, status(system)
    frame, share = scrubbing.current_time(scene)

    def at(whole: int) -> FrameTask:
        if (baked := bakes.read(system, whole)) is not None:
            state.warnings = ()
            return baked
        if whole < system.clarion.frame_start:
            state.warnings = ()
            return NO_POINTS
        if scene not in system.users_scene:
            raise clarion.ArgumentError(f"frame {whole} is not baked, as an instanced or background system must be")
        run = _run(system, scene)
        if present:
            run.check_frame(frame, present())
        points = yield from run.reach(whole, live=live)
        for text in set(run.warnings).difference(state.warnings):
            _log.warning("Clarion, in %s: %s", system.name, text)
        state.warnings = run.warnings
        return points

    if state.whole_frame not in (frame - 1, frame):
        textures.forget(only_unsaved=True)
    if not share:
        state.whole_frame = frame
        return (yield from at(frame))
    if depsgraph.mode == "RENDER" and (exposed := state.whole_frame) is not None and exposed - frame in (0, 1):
        # Motion blur needs the same particles all through the shutter's opening.
        return (yield from at(exposed)).drifted(frame + share - exposed)
    earlier = yield from at(frame)
    return earlier.towards((yield from at(frame + 1)), share)


def _run(system: Any, scene: Any) -> Run:
    ctx, start, run = opencl.context(), system.clarion.frame_start, status(system).run
    if run is None or run.context is not ctx or run.start != start:
        if run:
            run.checkpoints.close()
        run = status(system).run = Run(ctx, start)
    run.check_keyframes(keyframes.checksum(scene, [system, *members(scene, system).all]))
    return run
