"""Scene files, the loop that plays them, and writers for the frames."""

from clarion.scene._player import Player
from clarion.scene._scene import Scene, builtin_scenes
from clarion.scene._writer import VideoWriter

__all__ = ["Player", "Scene", "VideoWriter", "builtin_scenes"]
