"""A buffer's first and last values as text, for notebooks."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from clarion.errors import Error

if TYPE_CHECKING:
    from clarion.compute._memory.buffer import Buffer

_EDGE = 3
_MOST_ROWS = 16


def preview(buffer: Buffer) -> str:
    """It reads only the rows that it shows."""
    try:
        if len(buffer) <= _MOST_ROWS:
            return np.array2string(buffer.read(), threshold=100, edgeitems=_EDGE)
        # NumPy puts its ellipsis in place of the spare row.
        rows = [buffer.read(size=_EDGE + 1), buffer.read(offset=len(buffer) - _EDGE)]
    except Error as error:
        return f"({error})"
    return np.array2string(np.concatenate(rows), threshold=0, edgeitems=_EDGE)
