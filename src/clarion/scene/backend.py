"""Makes a player's systems and its renderer. It is shared within Clarion, not public API."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from clarion.particles import System
from clarion.render.renderers import Renderer, renderer_for
from clarion.scene._playback import system_builder

if TYPE_CHECKING:
    import moderngl

    from clarion.compute import Context, Device
    from clarion.render import Camera, Look
    from clarion.scene._file.scene import Scene

__all__ = ["Backend"]


class Backend:
    """This one puts the whole scene on one device. Sharded and resumed runs override parts of it."""

    shards = 1
    """How many devices share the particles."""

    def capacities(self, scene: Scene, device: Device, total: int | None) -> list[int]:
        """The capacity of each system: its share of `total`, or with no total what suits the device."""
        return system_builder.capacities(scene, device, total)

    def new_system(self, ctx: Context, capacity: int, **parts: Any) -> System:
        return System(ctx, capacity, **parts)

    def renderer_for(
        self,
        ctx: Context,
        size: tuple[int, int],
        look: Look,
        camera: Camera,
        gl: moderngl.Context | None,
        last: Renderer | None,
    ) -> Renderer:
        """A renderer for the look's mode. It is `last`, if that can draw the mode."""
        return renderer_for(ctx, size, look, camera, gl, last)
