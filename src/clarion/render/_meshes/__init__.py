"""Draws each particle as a mesh, with a rasteriser that needs no OpenGL."""
