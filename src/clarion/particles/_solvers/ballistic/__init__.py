"""Particles that only forces and colliders act on."""

from typing import ClassVar

from clarion.particles._core.model import Model


class Ballistic(Model, kind="ballistic"):
    """Particles keep their velocity, and forces change it."""

    can_shard: ClassVar[bool] = True
