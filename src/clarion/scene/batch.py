"""The player behind `clarion run --out`. It is shared within Clarion, not public API."""

from typing import Any

from clarion.compute import Context, Device
from clarion.particles.checkpoint import FilePath, opened
from clarion.render.renderers import Renderer
from clarion.scene._file.scene import Scene
from clarion.scene._playback import saving
from clarion.scene._playback.player import Player
from clarion.scene.backend import Backend
from clarion.scene.still import still_samples

__all__ = ["BatchPlayer"]


class BatchPlayer(Player):
    """A player that can save a checkpoint, resume from one, or use another backend."""

    def __init__(self, ctx: Context, scene: Scene, backend: Backend | None = None, **options: Any) -> None:
        self._backend = backend or self._backend
        super().__init__(ctx, scene, **options)
        self._still: tuple[int, int] | None = None

    @classmethod
    def resumed(cls, ctx: Context, scene: Scene, checkpoint: FilePath, **options: Any) -> "BatchPlayer":
        """Continues from where `save` was called. Raises a FileError if the scene or the options do not match."""
        player = cls(ctx, scene, _SavedCapacities(checkpoint), **options)
        saving.resume(player, checkpoint)
        return player

    @property
    def draws(self) -> bool:
        return self._draws

    def aim_for_still(self, frames: int, samples: int | None) -> None:
        """Only the last of so many frames will be kept, so the solids get their samples in that one alone."""
        if self.solids:
            self._still = frames, still_samples(self._ctx, self._scene, samples)

    def step(self, seconds: float | None = None) -> None:
        if self._still and isinstance(self._renderer, Renderer):
            frames, samples = self._still
            self._renderer.solid_samples = samples if self.frame + 1 == frames else 1
        super().step(seconds)

    def save(self, path: FilePath) -> None:
        saving.save(self, path)


class _SavedCapacities(Backend):
    """A default capacity follows from a measurement of the device, which varies, so the saved one is used instead."""

    def __init__(self, checkpoint: FilePath) -> None:
        with opened(checkpoint) as tree:
            self._saved = saving.saved_counts(tree) if "player" in tree else []

    def capacities(self, scene: Scene, device: Device, total: int | None) -> list[int]:
        populations = [plan.population.record for plan in scene._systems]
        if total is not None or len(populations) != len(self._saved):
            return super().capacities(scene, device, total)
        return [
            population.capacity if population.gpu_capacity is None else saved
            for population, saved in zip(populations, self._saved, strict=True)
        ]
