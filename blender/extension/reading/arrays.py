"""Reads Blender's collections into NumPy arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def column(items: Any, name: str, dtype: str, width: int) -> NDArray[Any]:
    """One property of every item, in rows of `width`."""
    rows = np.empty((len(items), width), dtype)
    items.foreach_get(name, rows.ravel())
    return rows
