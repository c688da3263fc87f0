"""Pictures are read by `clarion._pictures`."""

from clarion._pictures import as_picture, read_rgba

__all__ = ["as_picture", "read_rgba"]
