"""Transfer functions. The sRGB ones (IEC 61966-2-1) take RGBA in the last axis, and leave alpha linear."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


def to_linear(colors: NDArray[Any]) -> NDArray[np.float64]:
    linear = np.array(colors, np.float64)
    rgb = linear[..., :3]
    rgb[...] = np.where(rgb <= 0.04045, rgb / 12.92, ((np.abs(rgb) + 0.055) / 1.055) ** 2.4)
    return linear


def to_srgb(colors: NDArray[Any]) -> NDArray[np.float64]:
    """Light outside 0 to 1 is clipped."""
    encoded: NDArray[np.float64] = np.clip(np.asarray(colors, np.float64), 0, 1)
    rgb = encoded[..., :3]
    rgb[...] = np.where(rgb <= 0.0031308, rgb * 12.92, 1.055 * rgb ** (1 / 2.4) - 0.055)
    return encoded


def decode_gamma(color: Sequence[Any], gamma: float = 2.0, gain: float = 1.0) -> tuple[float, float, float]:
    """A colour's linear RGB times `gain`, as the renderers approximate sRGB. It avoids NumPy, for speed."""
    return color[0] ** gamma * gain, color[1] ** gamma * gain, color[2] ** gamma * gain
