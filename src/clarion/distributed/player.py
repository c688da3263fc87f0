"""Plays one shard of a scene."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from clarion.errors import ArgumentError
from clarion.particles.shard import Shard
from clarion.render.renderers import SPLATTER_SUBSTITUTES
from clarion.render.shards import ShardSplatter
from clarion.scene.backend import Backend
from clarion.scene.batch import BatchPlayer
from clarion.scene.inspection import is_ray_traced, why_not_sharded

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Context, Device
    from clarion.distributed.communicator import Communicator
    from clarion.particles import System
    from clarion.render import Camera, Look
    from clarion.render.renderers import Renderer
    from clarion.scene import Scene

__all__ = ["ShardPlayer", "require_shardable"]


def require_shardable(source: Scene | Path) -> Scene:
    """Returns the scene, or raises an ArgumentError if devices cannot share it. A path is a pixel kernel."""
    if isinstance(source, Path):
        name, reason = source, "a pixel kernel has no particles to share"
    elif is_ray_traced(source):
        name, reason = source.path, "a ray-traced scene has no particles to share"
    elif obstacle := why_not_sharded(source):
        name, reason = source.path, obstacle
    else:
        return source
    raise ArgumentError(f"{name}: {reason} among devices; run it without mpirun or --devices")


class ShardPlayer(BatchPlayer):
    """Every rank makes one with the same scene and options, and steps it as often. Only rank 0 gets the picture."""

    def __init__(self, ctx: Context, scene: Scene, comm: Communicator, **options: Any) -> None:
        self.comm, self._shard_backend = comm, _ShardBackend(comm)
        super().__init__(ctx, require_shardable(scene), self._shard_backend, **options)

    @property
    def notice(self) -> str | None:
        """A sentence for the user, if the scene is drawn in another mode than it asks for."""
        return self._shard_backend.notice


class _ShardBackend(Backend):
    def __init__(self, comm: Communicator) -> None:
        self._comm, self.shards = comm, comm.size
        self.notice: str | None = None

    def capacities(self, scene: Scene, device: Device, total: int | None) -> list[int]:
        """Rank 0's device decides, so the particles are the same however many shards there are."""
        own = None if self._comm.rank else super().capacities(scene, device, total)
        counts: list[int] = self._comm.allgather(own)[0]
        return counts

    def new_system(self, ctx: Context, capacity: int, **parts: Any) -> System:
        comm = self._comm
        return Shard(ctx, capacity, shard=comm.rank, shards=comm.size, exchange=comm.allgather, **parts)

    def renderer_for(
        self,
        ctx: Context,
        size: tuple[int, int],
        look: Look,
        camera: Camera,
        gl: moderngl.Context | None,
        last: Renderer | None,
    ) -> Renderer:
        if substitute := SPLATTER_SUBSTITUTES.get(look.mode):  # These need all the particles on one device.
            self.notice = f"Mode {look.mode!r} needs one device, so this run draws in mode {substitute!r}."
            look.mode = substitute
        return last or ShardSplatter(ctx, size, look, camera, self._comm)
