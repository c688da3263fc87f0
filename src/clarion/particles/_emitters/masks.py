"""Masks that move a mesh emitter's births to parts of the mesh."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from clarion.files.pictures import as_picture, is_picture


def as_mask(value: Any) -> Path | NDArray[Any] | None:
    """Checks a setting that takes a picture, or a weight for each vertex."""
    if value is None:
        return None
    if is_picture(value) or np.ndim(value) > 1:
        return as_picture(value)
    weights = np.asarray(value)
    if weights.ndim != 1 or weights.dtype.kind not in "biuf" or not ((weights >= 0) & (weights < 1e30)).all():
        raise ValueError("expected a picture, or a finite weight of 0 or more for each vertex")
    weights = weights.astype("f4")
    weights.flags.writeable = False  # an edit in place would go unnoticed
    return weights
