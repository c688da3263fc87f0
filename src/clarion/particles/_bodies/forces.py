"""The forces that act on a body, at its centre of mass. Noise, goals and users' code act only on particles."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from clarion.particles._bodies.hull import Floats
from clarion.particles._codegen.component import unit
from clarion.particles._forces.forces import Attractor, Drag, Force, Gravity, Vortex, Wind


def accelerated(forces: Sequence[Force], centres: Floats, velocities: Floats, dt: float) -> Floats:
    """Returns the velocities after a step. Drag is integrated exactly, as it is for particles."""
    acceleration, drag = np.zeros_like(centres), np.zeros((len(centres), 1))
    for force in forces:
        own, own_drag = _effect(force, centres, velocities)
        share = force.within._weights(centres)[:, None] if force.within else 1.0
        acceleration += own * share
        drag += own_drag * share
    decay = drag * dt + 1e-30
    return np.asarray(velocities + (acceleration - drag * velocities) * (-np.expm1(-decay) / decay * dt))


def _effect(force: Force, centres: Floats, velocities: Floats) -> tuple[Floats | float, Floats | float]:
    """Returns an acceleration and a rate of drag, as the force's kernel does."""
    if isinstance(force, Gravity):
        return np.array(force.acceleration), 0.0
    if isinstance(force, Drag):
        return 0.0, force.linear + force.quadratic * np.sqrt(_squared(velocities))
    if isinstance(force, Wind):
        return np.multiply(force.velocity, force.drag), force.drag
    if isinstance(force, Attractor):
        inward = np.array(force.position) - centres
        return inward * force.strength / (_squared(inward) + force.radius**2) ** 1.5, 0.0
    if isinstance(force, Vortex):
        axis = unit(force.axis)
        around = np.cross(axis, centres - np.array(force.position))
        profile = 2 * force.radius / (_squared(around) + force.radius**2)
        return (around * force.strength + np.cross(axis, around) * force.pull) * profile, 0.0
    return 0.0, 0.0


def _squared(vectors: Floats) -> Floats:
    return np.asarray((vectors**2).sum(axis=1, keepdims=True))
