"""Writes a system's set-up as a scene file, with a key on each frame at which something changes."""

from __future__ import annotations

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

import clarion
from clarion.color import to_srgb
from clarion.files.atomic import atomic_write
from clarion.particles.inspection import LISTS

from ..properties.forms import Table
from ..reading import scrubbing, textures
from ..reading.describe import Description, describe
from ..simulating import timeline
from .mesh_files import MeshFiles

_LONGEST_SIDE, _WIDEST_FOV = 8192, 170.0  # the limits of a scene file


def export(system: Any, scene: Any, view_layer: Any, path: Path) -> list[str]:
    """Writes the scene file, with its meshes in a folder beside it, and returns any warnings.

    Frame 0 of the exported scene is the system's start frame.
    """
    frames = range(system.clarion.frame_start, system.clarion.frame_end + 1)
    if not frames:
        raise clarion.ArgumentError(f"{system.name}: its end frame is before its start")
    timeline.set_up_display(scene)
    textures.forget()
    meshes, samples, views = MeshFiles(path), [], []
    warnings: dict[str, None] = {}
    try:
        with scrubbing.scrubber(scene, view_layer, [system]) as scrubber:
            earlier = describe(system, scrubber.seek(frames[0] - 1))
            at_time_zero = describe(system, scrubber.seek(frames[0])).with_emitters_of(earlier)
            samples.append(_sample(at_time_zero, meshes.name))
            for frame in frames:
                depsgraph = scrubber.seek(frame)
                description = describe(system, depsgraph)
                warnings |= dict.fromkeys(description.warnings)
                samples.append(_sample(description, meshes.name))
                views.append(_view(system, depsgraph))
                _require_same_members(samples[0], samples[-1], frame)
        fps = samples[0]["fps"]
        times = [index / fps for index in range(len(samples))]
        document = _keyed(samples, times) | ({"camera": _keyed(views, times[1:])} if all(views) else {})
        for family in LISTS:
            document[family] = list(document[family].values())
        header = {"version": 1, "duration": len(frames) / fps, "size": _size(scene.render)}
        _write_scene(path, tomli_w.dumps(header | document, multiline_strings=True))
    except OSError as error:
        raise clarion.FileError(f"{path}: cannot write the scene: {error.strerror}") from None
    return list(warnings)


def _write_scene(path: Path, text: str) -> None:
    from clarion.scene import Scene

    with atomic_write(path, ".toml") as temporary:
        temporary.write_text(text, "utf-8")
        try:
            Scene(temporary)  # so that a fault shows here, and not on the other machine
        except clarion.SceneError as error:
            raise clarion.SceneError(str(error).replace(temporary.name, path.name)) from None


def _sample(description: Description, mesh_name: Callable[[str, Table], str]) -> Table:
    def stored(owner: str, table: Table) -> Table:
        table = {key: value for key, value in table.items() if value is not None}
        for key in table.keys() & {"color", "colors"}:
            table[key] = _srgb(table[key]).tolist()
        return table | ({"mesh": mesh_name(owner, table), "up": "z"} if "mesh" in table else {})

    plain = {name: getattr(description, name) for name in ("fps", "time_scale", "capacity", "seed")}
    lists = {
        family: {owner: stored(owner, table) for owner, table in tables.items()}
        for family, tables in description.lists.items()
    }
    return plain | {"model": stored("", description.model), "appearance": stored("", description.appearance)} | lists


def _view(system: Any, depsgraph: Any) -> Table | None:
    """The table of the scene's camera, or None unless it is a perspective one. Roll and shift are left out."""
    camera = depsgraph.scene.camera and depsgraph.scene.camera.evaluated_get(depsgraph)
    if not camera or camera.type != "CAMERA" or camera.data.type != "PERSP":
        return None
    position, back = camera.matrix_world.translation, camera.matrix_world.col[2].xyz.normalized()
    distance = max((system.evaluated_get(depsgraph).matrix_world.translation - position).length, 1)
    corners = np.array(camera.data.view_frame(scene=depsgraph.scene))
    fov = math.degrees(2 * math.atan(np.ptp(corners[:, 1]) / 2 / -corners[0, 2]))
    return {"position": tuple(position), "target": tuple(position - distance * back), "fov": min(fov, _WIDEST_FOV)}


def _size(render: Any) -> list[int]:
    sides = render.resolution_x, render.resolution_y
    share = min(render.resolution_percentage / 100, _LONGEST_SIDE / max(sides))
    return [max(int(side * share), 1) for side in sides]


def _require_same_members(first: Table, sample: Table, frame: int) -> None:
    for family in LISTS:
        for owner in first[family].keys() ^ sample[family].keys():
            raise clarion.ArgumentError(f"{owner}: it comes or goes at frame {frame}, which a scene file cannot hold")


def _keyed(samples: list[Any], times: list[float]) -> Any:
    """Merges a setting's values on all frames into a constant or a table of keyframes. Tables are merged key by key."""
    first = samples[0]
    if isinstance(first, dict):
        return {key: _keyed([sample[key] for sample in samples], times) for key in first}
    last = len(samples) - 1
    keys = [
        i for i, value in enumerate(samples) if value != samples[max(i - 1, 0)] or value != samples[min(i + 1, last)]
    ]
    if not keys:
        return first
    track = {"times": [times[i] for i in keys], "values": [samples[i] for i in keys]}
    return track | ({"ease": "step"} if math.inf in samples else {})


def _srgb(linear: Any) -> Any:
    """Converts Blender's linear colours to the sRGB of a scene file."""
    return to_srgb(linear).round(6)
