"""Cameras, and how they frame a scene."""
