"""Scene files, the loop that plays them, and writers for the frames."""

from clarion.scene._cache import CacheWriter
from clarion.scene._player import Player
from clarion.scene._point_cloud import PointCloud
from clarion.scene._scene import Scene, builtin_scenes
from clarion.scene._writer import VideoWriter

__all__ = ["CacheWriter", "Player", "PointCloud", "Scene", "VideoWriter", "builtin_scenes"]
