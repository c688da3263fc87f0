"""Writes a system's set-up as a scene file, with a key on each frame at which something changes."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

import clarion
from clarion._drafts import drafted
from clarion.geometry import Mesh
from clarion.particles._setup import LISTS

from . import timeline, travel
from .describe import Description, describe
from .forms import Table
from .shapes import Shape

_LONGEST_SIDE, _WIDEST_FOV = 8192, 170.0  # that a scene file allows


def export(system: Any, scene: Any, view_layer: Any, path: Path) -> None:
    """Frame 0 of its run is the system's start frame. Meshes go in a folder beside the file."""
    frames = range(system.clarion.frame_start, system.clarion.frame_end + 1)
    if not frames:
        raise clarion.ArgumentError(f"{system.name}: its end frame is before its start")
    timeline.wire(scene)
    meshes, samples, views = _MeshFiles(path), [], []
    try:
        with travel.trip(scene, view_layer, [system]) as trip:
            for frame in frames:
                depsgraph = trip.to(frame)
                samples.append(_sample(describe(system, depsgraph), meshes.name))
                views.append(_view(system, depsgraph))
                _require_same_members(samples[0], samples[-1], frame)
        fps = samples[0]["fps"]
        times = [(index + 1) / fps for index in range(len(samples))]
        document = _keyed(samples, times) | ({"camera": _keyed(views, times)} if all(views) else {})
        for family in LISTS:
            document[family] = list(document[family].values())
        header = {"version": 1, "duration": len(frames) / fps, "size": _size(scene.render)}
        _write_scene(path, tomli_w.dumps(header | document, multiline_strings=True))
    except OSError as error:
        raise clarion.FileError(f"{path}: cannot write the scene: {error.strerror}") from None


def _write_scene(path: Path, text: str) -> None:
    from clarion.scene import Scene

    with drafted(path, ".toml") as draft:
        draft.write_text(text, "utf-8")
        try:
            Scene(draft)  # so that a fault shows here, and not on the other machine
        except clarion.SceneError as error:
            raise clarion.SceneError(str(error).replace(draft.name, path.name)) from None


class _MeshFiles:
    """A file is named after its contents, so a new export never spoils an earlier scene."""

    def __init__(self, scene_file: Path) -> None:
        self._folder = scene_file.with_name(f"{scene_file.stem}_meshes")
        self._latest: dict[str, tuple[Shape, Mesh, str]] = {}

    def name(self, owner: str, shape: Shape) -> str:
        latest = self._latest.get(owner)
        if latest is None or latest[0] != shape:
            mesh = shape.mesh(latest[:2] if latest else None)
            latest = self._latest[owner] = shape, mesh, self._write(mesh)
        return latest[2]

    def _write(self, mesh: Mesh) -> str:
        import trimesh

        colors = None if mesh.colors is None else np.rint(_srgb(mesh.colors) * 255).astype("u1")
        data: Any = trimesh.Trimesh(mesh.vertices, mesh.triangles, vertex_colors=colors, process=False).export(
            file_type="ply"
        )
        target = self._folder / f"{hashlib.sha256(data).hexdigest()[:16]}.ply"
        self._folder.mkdir(parents=True, exist_ok=True)
        with drafted(target) as draft:
            draft.write_bytes(data)
        return f"{self._folder.name}/{target.name}"


def _sample(description: Description, mesh_name: Callable[[str, Shape], str]) -> Table:
    def stored(owner: str, table: Table) -> Table:
        table = {key: value for key, value in table.items() if value is not None}
        for key in table.keys() & {"color", "colors"}:
            table[key] = _srgb(table[key]).tolist()
        return table | ({"mesh": mesh_name(owner, table["mesh"])} if "mesh" in table else {})

    plain = {name: getattr(description, name) for name in ("fps", "time_scale", "capacity", "seed")}
    lists = {
        family: {owner: stored(owner, table) for owner, table in tables.items()}
        for family, tables in description.lists.items()
    }
    return plain | {"model": stored("", description.model), "appearance": stored("", description.appearance)} | lists


def _view(system: Any, depsgraph: Any) -> Table | None:
    """The scene's camera, if it has perspective. A scene file's cannot roll or shift."""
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
    """One value for all the frames' values: a constant, a table of keyframes, or a table of those."""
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
    """Scene files hold colours as they look, and Blender holds them as light."""
    rgba = np.array(linear, "f8")
    rgb = rgba[..., :3]
    rgba[..., :3] = np.where(rgb <= 0.0031308, rgb * 12.92, 1.055 * rgb ** (1 / 2.4) - 0.055)
    return rgba.round(6).clip(0, 1)
