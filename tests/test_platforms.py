"""The script that tests other drivers and systems. Setting those up takes minutes, so it is not done here."""

import contextlib
import importlib
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[1]
SCRIPT = ROOT / "tools/platforms"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the script is for Linux")


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPT)
    return importlib.import_module


def test_every_test_that_is_selected_or_skipped_by_name_exists():
    plans = tomllib.loads((SCRIPT / "plans.toml").read_text("utf-8"))
    faults = tomllib.loads((ROOT / "tests/driver_faults.toml").read_text("utf-8"))
    selected = [word for plan in plans.values() for word in plan.get("tests", []) if word.startswith("tests/")]
    skipped = [name for table in faults.values() for name in table]
    assert selected and skipped
    for file, _, function in (name.partition("[")[0].partition("::") for name in selected + skipped):
        assert (ROOT / file).exists(), file
        assert not function or f"def {function}(" in (ROOT / file).read_text("utf-8"), function


def test_a_step_is_repeated_only_if_it_failed_or_changed(load, tmp_path):
    done = []
    for recipe, fails in ("a", True), ("a", False), ("a", False), ("b", True), ("a", False), ("a", False):
        with contextlib.suppress(OSError), load("steps").once(tmp_path / "step.done", recipe) as needed:
            done.append(needed)
            if fails:
                raise OSError
    assert done == [True, True, False, True, True, False]


def test_another_driver_than_the_intended_one_fails(load, tmp_path):
    checks, host = load("checks"), load("systems").System([sys.executable])
    assert sys.platform in checks.driver(host, tmp_path, r"Python 3\.")
    with pytest.raises(checks.Failure, match="does not match 'Abacus'"):
        checks.driver(host, tmp_path, "Abacus")


@pytest.mark.parametrize(
    ("body", "complaint"), [("assert False", "0 passed, 1 failed"), ("pytest.skip()", "0 passed, 0 failed, 1 skipped")]
)
def test_a_run_in_which_nothing_passes_fails(load, tmp_path, monkeypatch, body, complaint):
    monkeypatch.delenv("PYTEST_ADDOPTS", raising=False)  # CI's options are unknown outside this suite
    (tmp_path / "test_one.py").write_text(f"import pytest\ndef test_one():\n    {body}\n")
    checks = load("checks")
    with pytest.raises(checks.Failure, match=complaint):
        checks.tests(checks.HOST, tmp_path, [str(tmp_path / "test_one.py")])


@pytest.mark.parametrize(
    ("change", "brightness", "complaint"),
    [
        (lambda points: points[::-1] + 1e-4, 1, ""),
        (lambda points: points, 0.7, "the picture is off"),
        (lambda points: points[::2], 1, "500 particles, not 1000"),
        (lambda points: points * 1.15, 1, "the particles are off"),
        (lambda points: np.vstack([points[1:], [np.nan] * 3]), 1, "the particles are off"),
    ],
)
def test_a_scene_that_differs_by_more_than_rounding_is_noticed(load, tmp_path, change, brightness, complaint):
    points, picture = np.random.default_rng(0).normal(size=(1000, 3)), np.zeros((108, 192, 3))
    picture[30:70, 60:120] = 200
    for name, positions, pixels in ("expected", points, picture), ("got", change(points), picture * brightness):
        np.savez(tmp_path / f"{name}.npz", positions)
        Image.fromarray(pixels.astype("u1")).save(tmp_path / f"{name}.png")
    found = load("checks").differences(tmp_path / "got", tmp_path / "expected")
    assert len(found) == bool(complaint) and all(complaint in each for each in found)


def test_an_unknown_platform_is_refused_before_anything_is_set_up(python, tmp_path):
    result = python(SCRIPT, "intel", "amiga", "--folder", tmp_path / "made")
    assert result.returncode == 2 and "no platform is called amiga; choose from intel" in result.stderr
    assert not (tmp_path / "made").exists()
