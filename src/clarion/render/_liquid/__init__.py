"""Draws particles as the surface of a liquid."""
