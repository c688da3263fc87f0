"""Scene files, the loop that plays them, and writers for the frames."""

from clarion.io.cache import CacheWriter
from clarion.io.point_cloud import PointCloud
from clarion.io.video import VideoWriter
from clarion.scene._file.scene import Scene, builtin_scenes
from clarion.scene._playback.player import Player

__all__ = ["CacheWriter", "Player", "PointCloud", "Scene", "VideoWriter", "builtin_scenes"]
