"""The colour and the brightness of a black body."""

from __future__ import annotations

import functools

import numpy as np
from numpy.typing import NDArray

KELVINS, KELVIN_STEP = 512, 20.0  # the table's rows, and the step from one to the next
COOLEST_GLOW = 600.0  # kelvins; anything cooler is dark
_REFERENCE = 1500.0  # kelvins, which have a luminance of 1
_SECOND_RADIATION = 1.438777e7  # Planck's hc / k, in nanometre kelvins
_NANOMETRES = np.arange(380.0, 781.0, 5.0)
# The CIE 1931 observer's X, Y and Z as sums of lobes: a height, a peak, and the widths below and above it.
# They are the fit of Wyman, Sloan and Shirley, "Simple Analytic Approximations to the CIE XYZ Color Matching
# Functions", 2013.
_LOBES = (
    ((1.056, 599.8, 37.9, 31.0), (0.362, 442.0, 16.0, 26.7), (-0.065, 501.1, 20.4, 26.2)),
    ((0.821, 568.8, 46.9, 40.5), (0.286, 530.9, 16.3, 31.1)),
    ((1.217, 437.0, 11.8, 36.0), (0.681, 459.0, 26.0, 13.8)),
)
_XYZ_TO_SRGB = np.array([[3.2406, -1.5372, -0.4986], [-0.9689, 1.8758, 0.0415], [0.0557, -0.2040, 1.0570]])


def flame_table(brightness: float, contrast: float, white_balance: float) -> NDArray[np.float32]:
    """Linear sRGB for each temperature, in rows of four. Its luminance is Planck's to the power of `contrast`."""
    kelvins = np.arange(KELVINS) * KELVIN_STEP
    xyz = _tristimulus(np.maximum(kelvins, COOLEST_GLOW))
    luminance = (xyz[:, 1] / _tristimulus(np.array([_REFERENCE]))[0, 1]) ** contrast
    luminance *= np.clip((kelvins - COOLEST_GLOW) / 200, 0, 1)
    white, daylight = _hues(_tristimulus(np.array([white_balance, 6500.0])))
    table = np.zeros((KELVINS, 4), "f4")
    table[:, :3] = _hues(xyz) * (daylight / white) * (brightness * luminance)[:, None]
    return table


def _hues(xyz: NDArray[np.float64]) -> NDArray[np.float64]:
    hues: NDArray[np.float64] = np.maximum((xyz / xyz[:, 1:2]) @ _XYZ_TO_SRGB.T, 0)
    return hues


def _tristimulus(kelvins: NDArray[np.float64]) -> NDArray[np.float64]:
    radiance = _NANOMETRES**-5 / np.expm1(_SECOND_RADIATION / np.outer(kelvins, _NANOMETRES))
    xyz: NDArray[np.float64] = radiance @ _observer()
    return xyz


@functools.cache
def _observer() -> NDArray[np.float64]:
    def lobe(height: float, peak: float, below: float, above: float) -> NDArray[np.float64]:
        return height * np.exp(-0.5 * ((_NANOMETRES - peak) / np.where(peak > _NANOMETRES, below, above)) ** 2)

    return np.column_stack([sum(lobe(*each) for each in lobes) for lobes in _LOBES])
