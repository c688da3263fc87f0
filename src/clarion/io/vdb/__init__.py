"""Writes OpenVDB files with NumPy, since no maintained wheel does so on every system."""

from clarion.io.vdb._file import Grid, write_grids
from clarion.io.vdb._volumes import write_volumes

__all__ = ["Grid", "write_grids", "write_volumes"]
