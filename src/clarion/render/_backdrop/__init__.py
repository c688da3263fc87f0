"""Draws the colliders."""
