"""Kernels that paint every pixel."""
