"""Blender's properties, derived from the engine's records."""
