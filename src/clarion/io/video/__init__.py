"""Writes pictures to videos and image files.

A new format is a module with an `Encoder`, and an entry in `_registry.ENCODERS`.
"""

from clarion.io.video._registry import SUFFIXES, encoder_for, is_one_video
from clarion.io.video._writer import VideoWriter

__all__ = ["SUFFIXES", "VideoWriter", "encoder_for", "is_one_video"]
