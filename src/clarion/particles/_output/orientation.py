"""How particles' meshes are turned. orientation.cl computes the same on the device."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from clarion.particles._output.appearance import orienting_attribute

if TYPE_CHECKING:
    from clarion.particles import State, System

_X, _Z = np.array([1.0, 0, 0]), np.array([0, 0, 1.0])


def orientations(system: System, state: State) -> NDArray[np.float32]:
    """Returns a unit quaternion (x, y, z, w) for each particle of a reading, by the system's appearance."""
    attribute, axis = orienting_attribute(system.appearance, system.attributes), _Z
    if attribute is None:
        rest, axis = _random_rotations(state.id, system.seed % 2**32)
    else:
        name = attribute.name
        values = np.asarray(state.attributes[name] if name in state.attributes else getattr(state, name), "f8")
        rest = _pointing_along(values) if attribute.shape == (3,) else _normalized(values)
    turns = system.appearance.spin / 360 * state.age.astype("f8")
    return _multiply(rest, _turned_about(axis, turns)).astype("f4")


def orientation_defines(system: System) -> dict[str, object]:
    """Returns the macros for a visitor that includes orientation.cl."""
    attribute = orienting_attribute(system.appearance, system.attributes)
    if attribute is None:
        return {}
    return {"ORIENTED_BY": attribute.field, "ORIENTED_BY_QUATERNION": int(attribute.shape == (4,))}


def _turned_about(axis: NDArray[Any], turns: NDArray[Any]) -> NDArray[Any]:
    return np.column_stack([axis * np.sin(np.pi * turns)[:, None], np.cos(np.pi * turns)])


def _multiply(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    u, v, s, t = a[:, :3], b[:, :3], a[:, 3:], b[:, 3:]
    return np.hstack([s * v + t * u + np.cross(u, v), s * t - (u * v).sum(axis=1, keepdims=True)])


def _normalized(quaternions: NDArray[Any]) -> NDArray[Any]:
    """An attribute is zero at birth, which stands for no rotation."""
    lengths = np.linalg.norm(quaternions, axis=1, keepdims=True)
    return np.where(lengths > 0, quaternions / np.where(lengths > 0, lengths, 1), (0, 0, 0, 1))


def _pointing_along(directions: NDArray[Any]) -> NDArray[Any]:
    x, y, z = directions.T
    across = np.hypot(x, y)
    heading = np.where(across > 0, np.arctan2(x, -y), 0)
    tilt = np.where(across > 0, np.arctan2(across, z), np.pi * (z < 0))
    return _multiply(_turned_about(_Z, heading / (2 * np.pi)), _turned_about(_X, tilt / (2 * np.pi)))


def _random_rotations(ids: NDArray[np.uint64], seed: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Returns each particle's rotation at birth, and the axis that it tumbles about."""
    key = _hash(ids.astype("u4") ^ _hash((ids >> np.uint64(32)).astype("u4") ^ _hash([seed])))
    share, first, second, level, around = ((_hash(key + np.uint32(draw)) >> 8) * 2.0**-24 for draw in range(5))
    height = 2 * level - 1
    rest = np.hstack([_on_circle(1 - share, first), _on_circle(share, second)])
    return rest, np.column_stack([_on_circle(1 - height**2, around), height])


def _on_circle(squared_radius: NDArray[Any], turns: NDArray[Any]) -> NDArray[Any]:
    radius, angle = np.sqrt(squared_radius), 2 * np.pi * turns
    return np.column_stack([radius * np.sin(angle), radius * np.cos(angle)])


def _hash(values: ArrayLike) -> NDArray[np.uint32]:
    """clarion_hash of random.h."""
    x = np.array(values, "u4")
    x ^= x >> 16
    x *= np.uint32(0x7FEB352D)
    x ^= x >> 15
    x *= np.uint32(0x846CA68B)
    x ^= x >> 16
    return x
