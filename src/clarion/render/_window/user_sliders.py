"""The widgets of the sliders that a program or a pixel kernel declares."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import Any

from imgui_bundle import imgui

from clarion.errors import ArgumentError
from clarion.render.slider import Slider, Sliders

_HIDING = re.compile("#(?=#|$)")
_WIDE_RATIO = 1000  # a slider whose limits differ by this factor is logarithmic


def edit_sliders(sliders: Sliders) -> None:
    for index, slider in enumerate(sliders):
        # ImGui hides what follows "##", and tells widgets apart by it.
        changed, value = _widget(_HIDING.sub("# ", slider.name) + f"##own {index}", slider)
        if changed:
            with suppress(ArgumentError):  # A typed number that is too large springs back.
                slider._move(value)


def _widget(label: str, slider: Slider) -> tuple[bool, Any]:
    if slider.kind == "switch":
        return imgui.checkbox(label, slider.value)
    is_vector = isinstance(slider.value, tuple)
    value, lanes = (list(slider.value), len(slider.value)) if is_vector else (slider.value, "")
    options: dict[str, Any] = {"format": "%.4g"} if slider.kind == "float" else {}
    if slider.kind == "color":
        changed, value = getattr(imgui, f"color_edit{lanes}")(label, value)
    elif slider.low is None or slider.high is None:
        size = max(map(abs, slider.default if is_vector else [slider.default])) or 1
        speed = max(size / 100, 0.1) if slider.kind == "int" else size / 100
        changed, value = getattr(imgui, f"drag_{slider.kind}{lanes}")(label, value, speed, **options)
    else:
        flags = imgui.SliderFlags_.logarithmic if 0 < _WIDE_RATIO * slider.low <= slider.high else 0
        widget = getattr(imgui, f"slider_{slider.kind}{lanes}")
        changed, value = widget(label, value, slider.low, slider.high, flags=flags, **options)
    return changed, tuple(map(_tidy, value)) if is_vector else _tidy(value)


def _tidy(number: float) -> float:
    """ImGui works in float32, so the 0.1 that it shows would come back as 0.10000000149."""
    return float(f"{number:.7g}") if isinstance(number, float) else number
