"""The former home of these names."""

from clarion.files import as_path
from clarion.types.convert import as_array, describe

__all__ = ["as_array", "as_path", "describe"]
