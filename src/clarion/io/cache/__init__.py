"""Particles to point caches."""
