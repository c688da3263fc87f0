"""Writes videos and point caches, and reads point clouds.

Users import `VideoWriter`, `CacheWriter` and `PointCloud` from `clarion.scene`. The modules here are shared within
Clarion, and are not public API.
"""
