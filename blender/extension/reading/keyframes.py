"""Detects edits to keyframes, which change frames other than the current one."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

_OF_KEYS = {"co": "f4", "handle_left": "f4", "handle_right": "f4", "interpolation": "i4"}


def checksum(scene: Any, objects: Iterable[Any]) -> int:
    """A checksum of the curves that animate the scene's gravity, these objects and whatever moves them."""
    curves = [curve for curve in _curves(scene) if "gravity" in curve.data_path]
    for obj in _with_movers(objects):
        materials = [slot.material for slot in obj.material_slots if slot.material and obj.clarion.use_material]
        trees = [material.node_tree for material in materials]
        for owner in obj, obj.data, getattr(obj.data, "shape_keys", None), *materials, *trees:
            curves += _curves(owner)
    total = 0
    for curve in curves:
        total = zlib.crc32(repr((curve.data_path, curve.mute, curve.extrapolation)).encode(), total)
        for name, dtype in _OF_KEYS.items():
            values = np.empty(len(curve.keyframe_points) * (2 if dtype == "f4" else 1), dtype)
            curve.keyframe_points.foreach_get(name, values)
            total = zlib.crc32(values.data, total)
    return total


def _with_movers(objects: Iterable[Any]) -> list[Any]:
    """The objects, with their parents and the targets of their constraints and modifiers, recursively."""
    found = list(objects)
    for obj in found:  # The list grows during the loop.
        targets = [getattr(each, "target", None) for each in obj.constraints]
        for mover in obj.parent, *targets, *(getattr(each, "object", None) for each in obj.modifiers):
            if mover is not None and mover not in found:
                found.append(mover)
    return found


def _curves(owner: Any) -> Iterator[Any]:
    animation = getattr(owner, "animation_data", None)
    if animation is None:
        return
    actions = [animation.action, *(strip.action for track in animation.nla_tracks for strip in track.strips)]
    for action in filter(None, actions):
        if not hasattr(action, "layers"):  # before Blender 4.4
            yield from action.fcurves
            continue
        for strip in (strip for layer in action.layers for strip in layer.strips):
            for bag in strip.channelbags:
                yield from bag.fcurves
