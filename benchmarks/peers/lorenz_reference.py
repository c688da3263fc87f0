"""The float64 step that every Lorenz benchmark is checked against."""

import numpy as np

DT = 0.005


def check(before, after):
    def flow(p):
        x, y, z = p.T
        return np.stack([10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z], axis=1)

    p = before.astype("f8")
    a = flow(p)
    b = flow(p + DT / 2 * a)
    c = flow(p + DT / 2 * b)
    expected = p + DT / 6 * (a + 2 * b + 2 * c + flow(p + DT * c))
    wrong = np.abs(after - expected).max(axis=1) > 1e-4
    assert len(p) and wrong.mean() <= 1e-3, f"{wrong.mean():.1%} are wrong"  # a few may have respawned
