"""Gives each system the particles of a frame, by simulating or from a bake."""
