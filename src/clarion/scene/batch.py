"""A player that goes on from a checkpoint."""

from typing import Any

from clarion.compute import Context
from clarion.particles.checkpoint import FilePath, opened, take
from clarion.scene._file.scene import Scene
from clarion.scene._file.schema import Capacity
from clarion.scene._playback import system_builder
from clarion.scene._playback.player import Player


class ResumedPlayer(Player):
    """Takes from the checkpoint each count that the device would choose. `_resume` then checks and loads the rest."""

    def __init__(self, ctx: Context, scene: Scene, checkpoint: FilePath, **options: Any) -> None:
        with opened(checkpoint) as tree:
            states = tree["systems"] if "player" in tree else []
            self._saved_counts: list[int] = [take(state, "capacity", Capacity) for state in states]
        super().__init__(ctx, scene, **options)

    def _capacities(self, total: int | None) -> list[int]:
        populations = [plan.population.record for plan in self._scene._systems]
        if total is not None or len(populations) != len(self._saved_counts):
            return super()._capacities(total)
        counts = [
            population.capacity if population.gpu_capacity is None else saved
            for population, saved in zip(populations, self._saved_counts, strict=True)
        ]
        system_builder.require_room(self._scene, self._ctx.device, sum(counts))
        return counts
