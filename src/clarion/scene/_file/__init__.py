"""Reads and checks a scene file, without a device."""
