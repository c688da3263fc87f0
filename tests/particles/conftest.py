import pytest

from clarion.particles._layout import Tiling


@pytest.fixture(params=["native", "groups of scalars", "groups of vectors"])
def tiling(request, monkeypatch):
    """Runs a test with the device's own tiling, and with the two that GPUs use."""
    if request.param != "native":
        lanes = 1 if "scalars" in request.param else 4
        monkeypatch.setattr(Tiling, "choose", lambda device, light: Tiling(lanes, 64, 64 * lanes))
