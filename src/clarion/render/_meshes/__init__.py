"""Draws each particle as a mesh, with a rasteriser that needs no OpenGL.

It rasterises with atomics, four samples to a pixel, over the colliders' picture and depth. So a world with a mesh is
advanced first, and its other systems are drawn in a pass of their own.
"""
