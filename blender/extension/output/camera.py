"""Blender's camera as the `[camera]` table of a scene file."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..properties.declaring import Table

_WIDEST_FOV = 170.0  # the limit of a scene file
_SENSOR = 36.0  # millimetres along the longer side of the picture, for Clarion's f-numbers


def camera_table(system: Any, depsgraph: Any, warnings: dict[str, None]) -> Table | None:
    """None unless the scene has a perspective camera. It adds to `warnings` whatever a scene file cannot match."""
    scene = depsgraph.scene
    if not scene.camera:
        return None
    camera, render = scene.camera.evaluated_get(depsgraph), scene.render

    def warn(text: str) -> None:
        warnings[f"{camera.name}: {text}."] = None

    if camera.type != "CAMERA" or camera.data.type != "PERSP":
        warn("it is not a perspective camera, so the scene file has none")
        return None
    matrix = np.array(camera.matrix_world)
    position, (right, _, back) = matrix[:3, 3], (matrix[:3, :3] / np.linalg.norm(matrix[:3, :3], axis=0)).T
    distance = max(math.dist(system.evaluated_get(depsgraph).matrix_world.translation, position), 1)
    target = position - distance * back
    corners = np.array(camera.data.view_frame(scene=scene))
    frame = corners[:, :2] / -corners[0, 2]  # at a depth of 1
    sides = np.ptp(frame, axis=0)
    fov, (shift_x, shift_y) = (
        math.degrees(2 * math.atan(sides[1] / 2)),
        (frame.mean(axis=0) / sides[1]).round(6).tolist(),
    )
    if fov > _WIDEST_FOV:
        warn(f"a scene file's field of view is at most {_WIDEST_FOV:g} degrees")
    if render.pixel_aspect_x != render.pixel_aspect_y:
        warn("a scene file's pixels are square, so its picture will not match the render")
    table: Table = {
        "position": position.tolist(),
        "target": target.tolist(),
        "fov": min(fov, _WIDEST_FOV),
        "roll": _roll(position - target, right),
        "shift_x": shift_x,
        "shift_y": shift_y,
        "aperture": 0.0,
        "focus": 0.0,
        "shutter": 0.0,
    }
    if (dof := camera.data.dof).use_dof:
        table["aperture"] = min(float(dof.aperture_fstop * _SENSOR / sides.max() / camera.data.lens), 1000)
        table["focus"] = dof.focus_distance
        if dof.focus_object:
            table["focus"] = round(abs(float((position - _focus_point(dof, depsgraph)) @ back)), 6)
    if render.use_motion_blur:
        table["shutter"] = 360 * min(render.motion_blur_shutter, 1)
        if render.motion_blur_shutter > 1 or render.motion_blur_position != "CENTER":
            warn("a scene file's shutter is centred on the frame, and open for one frame at most")
    return table


def without_jumps(tables: list[Table]) -> list[Table]:
    """The tables of successive frames, with a roll that turns the short way, and no setting that is always off."""
    rolls = np.unwrap([table["roll"] for table in tables], period=360).tolist()
    tables = [table | {"roll": roll} for table, roll in zip(tables, rolls, strict=True)]
    used = [key for key in tables[0] if any(table[key] for table in tables)]
    return [{key: table[key] for key in used} for table in tables]


def _roll(away: Any, right: Any) -> float:
    """Degrees from the right of a level camera, which is at `away` from its target, to this one's."""
    x, y, _ = away
    azimuth = math.atan2(x, -y) if x or y else 0.0
    level = np.array([math.cos(azimuth), math.sin(azimuth), 0])
    up = np.cross(away / np.linalg.norm(away), level)
    return round(math.degrees(math.atan2(right @ up, right @ level)), 4)


def _focus_point(dof: Any, depsgraph: Any) -> Any:
    obj = dof.focus_object.evaluated_get(depsgraph)
    bone = obj.pose.bones.get(dof.focus_subtarget) if obj.pose else None
    return np.array((obj.matrix_world @ bone.matrix if bone else obj.matrix_world).translation)
