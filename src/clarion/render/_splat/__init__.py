"""Draws particles with atomics from a kernel."""
