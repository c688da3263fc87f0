"""Scene files, the loop that plays them, and writers for the frames."""

from clarion.io._cache.writer import CacheWriter
from clarion.io._point_cloud import PointCloud
from clarion.io._video.writer import VideoWriter
from clarion.scene._player import Player
from clarion.scene._scene import Scene, builtin_scenes

__all__ = ["CacheWriter", "Player", "PointCloud", "Scene", "VideoWriter", "builtin_scenes"]
