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
from ..display import bodies, point_mesh
from ..points import NO_POINTS, Points
from ..poses import Pose
from ..properties.catalog import is_meshed, used_groups
from ..reading import keyframes, scrubbing, textures
from ..reading.describe import Description, describe
from ..reading.members import marked, members, referenced
from ..reading.worlds import Joined, bodies_moved_by, is_disabled, is_source, is_system, joined_by_system, systems
from . import bakes
from .run import FrameTask, Run

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class RunningBake:
    in_full: bool  # whether it needs what `Simulation.points` may leave out
    is_watched: bool  # false if it blocks the window, so that nobody would see its frames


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
    poses: dict[str, Pose] = dataclasses.field(default_factory=dict)  # of the rigid bodies that it is showing
    bake: RunningBake | None = None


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
    """Forgets what was simulated. The systems that it is joined to then start again too."""
    scenes = status(system).scenes
    forget(frozenset(_statuses.keys() - {system.session_uid}))
    status(system).scenes = scenes
    textures.forget()


def set_up_display(scene: Any) -> None:
    bodies.set_up()
    for system, together in joined_by_system(systems(scene), scene).items():
        acting = marked(scene, system)
        needed = [*acting, *referenced([system, *acting])]
        if len(together) > 1:  # Only enabled systems depend on disabled ones, so that there is no cycle.
            disabled = [each for each in together if any(is_disabled(each, layer) for layer in scene.view_layers)]
            needed += disabled * (system not in disabled)
        point_mesh.set_up(system, list(dict.fromkeys(needed)))


def refresh(depsgraph: Any, *, playing: bool = False, editing: bool = False) -> None:
    """Updates the particles of every system in the depsgraph.

    While `editing`, it evaluates no other frame, as that would undo changes that are not keyed yet.
    """
    scene = depsgraph.scene
    shown = [system for system in systems(bpy.data) if _is_evaluated(system, depsgraph)]
    if depsgraph.mode == "RENDER":  # A liquid that is left out of a render still moves its bodies.
        shown += [system for system in systems(scene) if system not in shown and bodies_moved_by(system, scene)]
    for system in shown if depsgraph.mode != "RENDER" else ():
        if scene.session_uid not in status(system).scenes:  # made, appended or linked
            status(system).scenes.add(scene.session_uid)
            if not scene.render.use_lock_interface:
                scene.render.use_lock_interface = True  # points are written while a render is running
    if playing:  # A system that has failed is tried again only when playback loops.
        starts = {s: together[0].clarion.frame_start for s, together in joined_by_system(shown, scene).items()}
        shown = [s for s in shown if not status(s).problem or scene.frame_current <= starts[s]]
    time = scrubbing.current_time(scene)
    watched = [s for s in shown if (bake := status(s).bake) is None or bake.is_watched]  # a bake simulates the others
    found = _simulate(watched, depsgraph, live=playing or editing, may_scrub=not editing)
    for system in watched:
        state = status(system)
        state.behind = system not in found
        if not state.behind or state.time not in (None, time):  # A hidden one kept an old frame.
            points = found.get(system, NO_POINTS)
            try:
                point_mesh.show(system, points)
            except clarion.FileError as error:  # A gas is shown through a file.
                point_mesh.show(system, NO_POINTS)
                _fail(system, error)
            state.poses = points.bodies
        state.time = time
    bodies.show({key: pose for system in shown for key, pose in status(system).poses.items()}, depsgraph)


def points_now(wanted: list[Any], depsgraph: Any) -> dict[Any, Points]:
    """The particles at the scene's time, even of hidden systems. Raises the error that the panel would show."""
    found = _simulate(wanted, depsgraph, live=False, may_scrub=True)
    for problem in filter(None, (status(system).problem for system in wanted)):
        raise clarion.SimulationError(problem)
    return found


def _simulate(shown: list[Any], depsgraph: Any, *, live: bool, may_scrub: bool) -> dict[Any, Points]:
    """Runs the worlds' tasks together, so that each frame of the scene is evaluated once for all of them."""
    scene, found = depsgraph.scene, {}
    now = None if scene.frame_subframe else scene.frame_current
    worlds = {
        together: [system for system in together if system in shown]
        for together in joined_by_system(shown, scene).values()
    }
    present = {together: _describer(together, depsgraph) for together in worlds}
    tasks = {
        together: _task(together, worlds[together], depsgraph, present[together], live=live) for together in worlds
    }
    wanted: dict[Joined, int] = {}

    def resume(together: Joined, description: Callable[[], Any]) -> None:
        wanted.pop(together, None)
        try:
            wanted[together] = tasks[together].send(description())
        except StopIteration as finished:
            for system, points in zip(worlds[together], finished.value, strict=True):
                found[system], status(system).problem = points, ""
        except clarion.Error as error:
            for system in worlds[together]:
                found[system] = NO_POINTS
                _fail(system, error)

    for together in worlds:
        resume(together, lambda: None)
        while (describer := present[together]) and together in wanted and wanted[together] == now:
            resume(together, describer)
    if wanted and may_scrub:
        needed = [system for together in wanted for system in together]
        with scrubbing.scrubber(scene, depsgraph.view_layer, needed) as scrubber:
            while wanted:
                together = min(wanted, key=wanted.__getitem__)
                resume(together, functools.partial(describe, together, scrubber.seek(wanted[together])))
    return found


def _fail(system: Any, error: clarion.Error) -> None:
    state = status(system)
    if state.problem != str(error):
        _log.error("Clarion, in %s: %s", system.name, error)
    state.problem, state.warnings = str(error), ()
    if state.run:
        state.run.forget()


def _describer(together: Joined, depsgraph: Any) -> Callable[[], Description] | None:
    """A function that describes the current frame, or None if this depsgraph may differ from the viewport's.

    Systems are always simulated from the viewport's depsgraph, so that a render shows the same particles.
    """
    if depsgraph.scene.frame_subframe or not all(_is_evaluated(system, depsgraph) for system in together):
        return None
    if not _keyframes_apply(together, depsgraph):
        return None
    for system in together if depsgraph.mode == "RENDER" else ():
        acting = members(depsgraph.scene, system)
        if acting.instancers or any(obj.modifiers for obj in (*acting.own, *referenced([system, *acting.own]))):
            return None
    return functools.cache(functools.partial(describe, together, depsgraph))


def _keyframes_apply(together: Joined, depsgraph: Any) -> bool:
    """Whether each source is enabled, or else is a dependency of a system that is."""
    in_renders = depsgraph.mode == "RENDER"
    if not (sources := set(filter(is_source, together))):
        return True
    enabled = [each for each in together if not is_disabled(each, depsgraph.view_layer, in_renders=in_renders)]
    return sources <= {*enabled, *(obj for each in enabled for obj in point_mesh.dependencies(each))}


def _is_evaluated(system: Any, depsgraph: Any) -> bool:
    return bool(system.evaluated_get(depsgraph).is_evaluated)


def _task(
    together: Joined, shown: list[Any], depsgraph: Any, present: Callable[[], Description] | None, *, live: bool
) -> FrameTask:
    """Computes the points of `shown`, which are some of the joined systems."""
    scene, states = depsgraph.scene, [status(system) for system in shown]
    frame, share = scrubbing.current_time(scene)

    def at(whole: int) -> FrameTask:
        found = [bakes.read(system, whole) for system in shown]
        if whole < together[0].clarion.frame_start or all(points is not None for points in found):
            for system, points in zip(shown, found, strict=True):
                is_lost = points is not None and points.surface and not len(points) and not is_meshed(system.clarion)
                _warn(system, ("Only its surface was baked. Turn Surface on, or bake again.",) if is_lost else ())
            return [NO_POINTS if points is None else points for points in found]
        if scene not in together[0].users_scene:
            raise clarion.ArgumentError(f"frame {whole} is not baked, as an instanced or background system must be")
        run = _run(together, scene)
        if present:
            run.check_frame(frame, present())
        needed = {index for index, system in enumerate(together) if (bake := status(system).bake) and bake.in_full}
        run.saves_checkpoints = states[0].bake is None
        simulated = yield from run.reach(whole, live=live, in_full=needed)
        baked = [system.name for system, points in zip(shown, found, strict=True) if points is not None]
        stale = [f"The bake of {name} may not match these particles. Bake again." for name in baked]
        for system, points in zip(shown, found, strict=True):
            _warn(system, (*run.warnings(together.index(system)), *stale) if points is None else ())
        return [
            simulated[together.index(s)] if points is None else points for s, points in zip(shown, found, strict=True)
        ]

    exposed = states[0].whole_frame
    if exposed not in (frame - 1, frame):
        textures.forget(only_unsaved=True)
    if not share:
        for state in states:
            state.whole_frame = frame
        return (yield from at(frame))
    if depsgraph.mode == "RENDER" and exposed is not None and exposed - frame in (0, 1):
        # Motion blur needs the same particles all through the shutter's opening.
        return [points.drifted(frame + share - exposed) for points in (yield from at(exposed))]
    earlier = yield from at(frame)
    later = yield from at(frame + 1)
    return [first.towards(last, share) for first, last in zip(earlier, later, strict=True)]


def _warn(system: Any, texts: tuple[str, ...]) -> None:
    state = status(system)
    for text in set(texts).difference(state.warnings):
        _log.warning("Clarion, in %s: %s", system.name, text)
    state.warnings = texts


def _run(together: Joined, scene: Any) -> Run:
    """The run that the systems share. It is replaced when one of them joins or leaves."""
    ctx, start, uids = opencl.context(), together[0].clarion.frame_start, tuple(each.session_uid for each in together)
    states = [status(system) for system in together]
    run = states[0].run
    fits = run and run.context is ctx and (run.start, run.systems) == (start, uids)
    if not (run and fits and all(state.run is run for state in states)):
        run = Run(ctx, start, uids)
        for state in states:
            if state.run:
                state.run.checkpoints.close()
            state.run = run
    acting = list(dict.fromkeys(obj for system in together for obj in (system, *members(scene, system).all)))
    code = [text for obj in acting for form, group in used_groups(obj.clarion) for text in form.code(group)]
    run.check_unseen(hash((keyframes.checksum(scene, [*acting, *referenced(acting)]), *code)))
    return run
