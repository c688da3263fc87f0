"""Records as a user writes them."""

import subprocess
import sys

import numpy as np
import pytest

import clarion
from clarion.geometry import Bounds
from clarion.records import Color, Count, Fraction, NonNegative, Positive, Record, Vector, setting


class Sample(Record):
    speed: Positive = setting(kw_only=False)
    drag: NonNegative = setting(0.0, infinite=True)
    share: Fraction = 0.5
    count: Count = 1
    axis: Vector = (0, 0, 1)
    tint: Color = "#ff000000"
    box: Bounds = ((0, 0, 0), (1, 1, 1))


def test_values_are_stored_as_pythons_own():
    sample = Sample(np.float32(2), axis=np.arange(3), drag=np.inf)
    assert (sample.speed, sample.drag, sample.axis, sample.tint) == (2, np.inf, (0, 1, 2), (1, 0, 0, 0))
    assert type(sample.speed) is type(sample.axis[0]) is float


@pytest.mark.parametrize(
    ("name", "value"),
    [("speed", 0), ("speed", np.inf), ("drag", -1), ("share", 1.5), ("count", 0.5), ("axis", (1, 2)), ("tint", "red")],
)
def test_a_wrong_value_is_named_and_changes_nothing(name, value):
    sample = Sample(1)
    before = getattr(sample, name)
    with pytest.raises(clarion.ArgumentError, match=f"Sample.{name}: "):
        setattr(sample, name, value)
    assert getattr(sample, name) == before


def test_missing_misspelt_and_reversed_settings_are_refused():
    with pytest.raises(clarion.ArgumentError, match=r"missing .*speed"):
        Sample()
    with pytest.raises(clarion.ArgumentError, match="did you mean 'share'"):
        Sample(1, shaer=0)
    with pytest.raises(clarion.ArgumentError, match="a low corner"):
        Sample(1, box=((1, 1, 1), (0, 0, 0)))


def test_records_load_on_first_use_and_start_no_driver():
    script = """
import sys, clarion
print("clarion.records" in sys.modules, clarion.records.Record.__name__, "pyopencl" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "Record", "False"]
