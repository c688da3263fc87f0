"""Writes OpenVDB files with NumPy, since no maintained wheel does so on every system."""

from clarion.io.vdb._file import Grid, write_grids

__all__ = ["Grid", "write_grids"]
