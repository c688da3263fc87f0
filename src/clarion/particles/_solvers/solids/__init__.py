"""Colliders and the tank, as the walls of a staggered grid.

When a collider moves, only the tiles near it are redone.
"""
