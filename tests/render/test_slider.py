import numpy as np
import pytest

from clarion import ArgumentError
from clarion.render import Slider
from clarion.render.slider import Sliders


@pytest.mark.parametrize(
    ("arguments", "kind", "value"),
    [
        ((0.5, 0, 1), "float", 0.5),
        ((0, 0, 0.1), "float", 0.0),
        ((np.int32(3), 1, np.int64(9)), "int", 3),
        ((np.float32(0.1), 0, 0.1), "float", 0.1),
        ((np.array([0.1, 0], "f4"), 0, 0.1), "float", (0.1, 0.0)),
        ((np.True_,), "switch", True),
        (("#ff0033",), "color", (1.0, 0.0, 0.2)),
        (("#ff003300",), "color", (1.0, 0.0, 0.2, 0.0)),
        (([1, 2.5],), "float", (1.0, 2.5)),
    ],
)
def test_the_default_and_the_limits_decide_the_kind(arguments, kind, value):
    slider = Slider("x", *arguments)
    assert (slider.kind, repr(slider.value)) == (kind, repr(value))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((2, 0, 1), "not between 0 and 1"),
        ((0.5, 1, 0), "above the high one"),
        ((0.5, 0), "both limits"),
        ((True, 0, 1), "a switch has no limits"),
        (("red",), "#rrggbb"),
        ((float("nan"),), "within"),
        ((1, 0, 2**31), "within"),
        (((1, 2, 3, 4, 5),), "2 to 4"),
        ((None,), "number, got None"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ArgumentError, match=f"slider 'x'.*{message}"):
        Slider("x", *arguments)


def test_a_slider_keeps_what_the_user_set_until_the_program_sets_another_value():
    sliders = Sliders()
    assert not sliders and sliders.value("n", 2, 0, 9) == 2
    (slider,) = sliders
    slider.value = 7
    assert [sliders.value("n", 2, 0, 9), sliders.value("n", 2, 0, 9), sliders.value("n", 2, 0, 5)] == [7, 7, 5]
    assert sliders.value("n", 3, 0, 5) == 3


def test_a_sliders_value_may_be_given_back_as_its_default():
    sliders, color = Sliders(), "#ff0000"
    for chosen in (0, 1, 0), (0, 0, 1), (0, 0, 1), (1, 1, 0):
        color = sliders.value("color", color)
        (slider,) = sliders
        slider.value = chosen
        color = sliders.value("color", color)
        assert color == chosen and slider.kind == "color"
