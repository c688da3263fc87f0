"""Writers of video and point caches, and the reader of point clouds."""
