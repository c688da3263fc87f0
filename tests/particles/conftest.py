import pytest

from clarion.particles._storage.tiling import Tiling


@pytest.fixture(params=["native", "groups of scalars", "groups of vectors"])
def tiling(request, monkeypatch):
    """Runs a test with the device's own tiling, and with the two that GPUs use."""
    if request.param != "native":
        widest = 1 if "scalars" in request.param else 4  # as on a GPU, only light work takes vectors
        tilings = {False: Tiling(1, 64, 64), True: Tiling(widest, 64, 64 * widest)}
        monkeypatch.setattr(Tiling, "choose", lambda *_, light: tilings[light])
