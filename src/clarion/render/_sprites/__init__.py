"""Draws particles with OpenGL."""
