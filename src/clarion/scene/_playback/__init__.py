"""Runs a scene on a device."""
