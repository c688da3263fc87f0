"""Timing a device's work."""
