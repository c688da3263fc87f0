"""Moves the objects of rigid bodies, and leaves their own location and rotation as the user set them.

Each body has a carrier: an Empty that is in no scene, and holds the body's motion since its start. A constraint on the
body applies that motion.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import bpy
import numpy as np

from ..poses import Pose
from ..properties.catalog import is_body
from ..properties.placement import unmoved_matrix

_KEY = "clarion_body"  # a custom property of a carrier
_CONSTRAINT = "Clarion Rigid Body"
_AT_START = (0, 0, 0), (1, 0, 0, 0)


def key(obj: Any) -> str:
    """What a body is called in a bake: the name that it had when it became one."""
    carrier = obj.clarion.carrier
    return str(carrier[_KEY] if carrier else obj.name)


def set_up() -> None:
    """Gives each body a carrier and a constraint, and takes them from what is no longer a body."""
    concerned = [obj for obj in bpy.data.objects if (obj.clarion.carrier or is_body(obj)) and not obj.library]
    taken = set()
    for obj in sorted(concerned, key=lambda obj: obj.session_uid):  # so that a duplicate is the one to get a new one
        own = obj.clarion
        found = (each for each in obj.constraints if each.type == "COPY_TRANSFORMS" and each.target)
        constraint = next((each for each in found if _KEY in each.target), None)
        if not is_body(obj):
            if constraint:
                obj.constraints.remove(constraint)
            own.carrier = None
            continue
        if not own.carrier or own.carrier in taken:
            own.carrier = _new_carrier(obj)  # A constraint alone does not count as a user, and so would not keep it.
        taken.add(own.carrier)
        if not constraint:
            constraint = obj.constraints.new("COPY_TRANSFORMS")
            constraint.name, constraint.mix_mode, constraint.show_expanded = _CONSTRAINT, "BEFORE_FULL", False
        if constraint.target != own.carrier:
            constraint.target = own.carrier


def _new_carrier(obj: Any) -> Any:
    name, used = obj.name, {key(each) for each in bpy.data.objects if each.clarion.carrier}
    while name in used:
        name += "'"
    carrier = bpy.data.objects.new(".Clarion Carrier", None)
    carrier[_KEY], carrier.rotation_mode = name, "QUATERNION"
    return carrier


def show(poses: Mapping[str, Pose], depsgraph: Any) -> None:
    """Puts each body in its pose. One in the scene that has none goes back to its start."""
    for obj in (obj for obj in bpy.data.objects if obj.clarion.carrier):
        if pose := poses.get(key(obj)):
            start = np.array(unmoved_matrix(obj.evaluated_get(depsgraph))) if pose.start is None else pose.start
            _move(obj.clarion.carrier, *pose.motion_from(start))
        elif depsgraph.scene in obj.users_scene:
            _move(obj.clarion.carrier, *_AT_START)


def _move(carrier: Any, location: Any, rotation: Any) -> None:
    """Only values that differ are written, as each write is an edit that calls the handlers again."""
    for name, values in ("location", location), ("rotation_quaternion", rotation):
        if not np.array_equal(getattr(carrier, name), np.array(values, "f4")):
            setattr(carrier, name, values)
