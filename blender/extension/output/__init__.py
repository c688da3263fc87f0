"""Writes bakes and scene files."""
