"""One shard's part in playing a scene."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarion.errors import ArgumentError
from clarion.particles import Flock, Fluid, System
from clarion.particles.shard import Shard
from clarion.render import Camera, Look
from clarion.render.shards import ShardSplatter
from clarion.scene._playback import system_builder
from clarion.scene._playback.player import Player

if TYPE_CHECKING:
    from clarion.compute import Context
    from clarion.distributed.communicator import Team
    from clarion.render.renderers import Renderer
    from clarion.scene._file.scene import Scene

# These modes need all the particles on one device.
_STAND_INS: dict[str, Any] = {"points": "additive", "sprites": "additive", "spheres": "opaque", "surface": "opaque"}


def shareable(source: Scene | Path) -> Scene:
    """Refuses what cannot be shared among devices."""
    if isinstance(source, Path):
        name, reason = source, "a pixel kernel has no particles to share"
    elif source._solids:
        name, reason = source.path, "a ray-traced scene has no particles to share"
    else:
        models = [plan.tables["model"].record for plan in source._systems if "model" in plan.tables]
        crowds = [model.kind for model in models if isinstance(model, Fluid | Flock)]
        if not crowds:
            return source
        name, reason = source.path, f"a {crowds[0]}'s particles act on each other, so they cannot be shared"
    raise ArgumentError(f"{name}: {reason} among devices; run it without mpirun or --devices")


class ShardPlayer(Player):
    """Every shard of the team makes one alike, and steps it as often. Only rank 0 gets the picture."""

    def __init__(self, ctx: Context, scene: Scene, team: Team, **options: Any) -> None:
        self.team = team
        self.notice: str | None = None
        """How the picture differs from the scene's, if it does."""
        super().__init__(ctx, shareable(scene), **options)

    def _capacities(self, total: int | None) -> list[int]:
        """Rank 0's device decides, so the particles are the same however many shards there are."""
        own = None if self.team.rank else system_builder.capacities(self._scene, self._ctx.device, total)
        counts: list[int] = self.team.exchange(own)[0]
        system_builder.require_room(self._scene, self._ctx.device, sum(counts), self.team.size)
        return counts

    def _new_system(self, capacity: int, **parts: Any) -> System:
        team = self.team
        return Shard(self._ctx, capacity, shard=team.rank, shards=team.size, exchange=team.exchange, **parts)

    def _renderer_for(self, size: tuple[int, int], look: Look, camera: Camera, last: Renderer | None) -> Renderer:
        if stand_in := _STAND_INS.get(look.mode):
            self.notice = f"Mode {look.mode!r} needs one device, so this run draws in mode {stand_in!r}."
            look.mode = stand_in
        return last or ShardSplatter(self._ctx, size, look, camera, self.team)
