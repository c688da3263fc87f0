"""Conversions between display-encoded colour and linear light, for all of Clarion. color.cl has them for kernels."""

from clarion.color._transfer import decode_gamma, to_linear, to_srgb

__all__ = ["decode_gamma", "to_linear", "to_srgb"]
