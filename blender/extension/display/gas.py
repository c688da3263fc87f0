"""Shows a gas as a Volume. Its object is in no scene, and the system's geometry nodes instance it in world space."""

from __future__ import annotations

from typing import Any, NamedTuple

import bpy
import numpy as np

from ..points import Points
from . import materials, nodes

SOURCE, MATERIAL = "Clarion Gas", "Clarion Gas Material"  # nodes that are looked up by name
_SOLID_VIEW_DENSITY = 5.0

_shown: dict[int, Points] = {}  # by a Volume's session_uid. It keeps that frame's temporary file in being.


class FileSequence(NamedTuple):
    """Baked files as Blender plays them: `path` and `number` are those of the first `frame`."""

    path: str
    number: int
    frame: int
    length: int


def set_up(tree: Any, *, is_gas: bool) -> None:
    """Gives a gas's node group its nodes and its Volume. A duplicated system gets its own."""
    if SOURCE not in tree.nodes:
        instancer = next((node for node in tree.nodes if node.type == "GEOMETRY_TO_INSTANCE"), None)
        if not (is_gas and instancer):
            return
        stored = nodes.add_node(tree, "GeometryNodeObjectInfo", (1, 3), {}, name=SOURCE).outputs["Geometry"]
        inputs = {"Geometry": stored, "Material": materials.gas()}
        painted = nodes.add_node(tree, "GeometryNodeSetMaterial", (2, 3), inputs, name=MATERIAL).outputs[0]
        tree.links.new(painted, instancer.inputs[0])
    socket = tree.nodes[SOURCE].inputs["Object"]
    if not nodes.has_own_object(socket):
        volume = socket.default_value.data.copy() if socket.default_value else _new_volume()
        socket.default_value = bpy.data.objects.new(f".{SOURCE}", volume)


def _new_volume() -> Any:
    volume = bpy.data.volumes.new(f".{SOURCE}")
    volume.display.density, volume.velocity_unit = _SOLID_VIEW_DENSITY, "SECOND"
    return volume


def show(volume: Any, points: Points) -> None:
    path = str(points.voxels.file()) if points.voxels else ""
    _shown[volume.session_uid] = points
    _assign(volume, is_sequence=False, filepath=path)
    if points.voxels:
        _assign(volume, velocity_scale=float(np.float32(points.time_scale)))


def store(volume: Any, sequence: FileSequence | None) -> None:
    """Prepares it for a saved file, in which it plays the bake by itself, or else is empty. `restore` undoes that."""
    if sequence is None:
        _assign(volume, filepath="")
        return
    timing = {"frame_start": sequence.frame, "frame_duration": sequence.length, "frame_offset": sequence.number - 1}
    _assign(volume, is_sequence=True, filepath=sequence.path, sequence_mode="CLIP", **timing)


def restore(volume: Any) -> None:
    if volume.session_uid in _shown:
        show(volume, _shown[volume.session_uid])


def forget(keep: frozenset[int]) -> None:
    for uid in _shown.keys() - keep:
        del _shown[uid]


def _assign(volume: Any, **values: Any) -> None:
    """Only values that differ are written, as each write makes Blender load the file again."""
    for name, value in values.items():
        if getattr(volume, name) != value:
            setattr(volume, name, value)
