"""Kernels, and the checks of their arguments."""
