"""Colour spaces."""

from clarion.color._srgb import to_linear, to_srgb

__all__ = ["to_linear", "to_srgb"]
