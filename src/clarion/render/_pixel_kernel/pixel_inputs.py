"""What a pixel kernel may ask for by naming a parameter, and how that becomes its argument."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from clarion.compute import Kernel, KernelParameter
from clarion.errors import BuildError
from clarion.render._camera.camera import View, view_axes
from clarion.types import DataType, float4, uchar4


class _Input(NamedTuple):
    usual: str
    lanes: tuple[int, ...]
    allows_integers: bool = False


_DIRECTION = _Input("float3", (3, 4))
_INPUTS = {
    "time": _Input("float", (1,)),
    "frame": _Input("int", (1,), True),
    "size": _Input("int2", (2,), True),
    "width": _Input("int", (1,), True),
    "height": _Input("int", (1,), True),
    "mouse": _Input("float4", (2, 3, 4), True),
    "camera_position": _DIRECTION,
    "camera_forward": _DIRECTION,
    "camera_right": _DIRECTION,
    "camera_up": _DIRECTION,
    "camera_focal": _Input("float", (1,)),
    "camera": _Input("float16", (16,)),
}
_PICTURES = "`write_only image2d_t`, `global uchar4 *` or `global float4 *`"


def is_picture(parameter: KernelParameter) -> bool:
    if parameter.kind == "image":
        return parameter.declaration.startswith(("write_only image2d_t ", "read_write image2d_t ", "image2d_t "))
    return parameter.declaration.startswith("global ") and parameter.type in (uchar4, float4)


def read_signature(kernel: Kernel) -> tuple[KernelParameter, dict[str, DataType], dict[str, DataType]]:
    """The parameter that takes the picture, the declared types of those given by name, and those of the sliders."""
    pictures = [each for each in kernel.parameters if is_picture(each)]
    if len(pictures) != 1:
        raise BuildError(f"kernel {kernel.name} needs one parameter to paint, {_PICTURES}, but has {len(pictures)}")
    inputs, sliders = {}, {}
    for each in kernel.parameters:
        if each == pictures[0]:
            continue
        where = f"kernel {kernel.name}, parameter `{each.declaration}`"
        type = each.type if each.kind == "value" else None
        if (offer := _INPUTS.get(each.name)) is None:
            if type is not None and type.scalar.kind in "iuf" and type.lanes <= 4:
                sliders[each.name] = type
                continue
            listed = ", ".join(f"{offered.usual} {name}" for name, offered in _INPUTS.items())
            raise BuildError(
                f"{where}: nothing is given by that name, and a slider is a number or a vector of up to 4. "
                f"On offer are {listed}"
            )
        if type is None or type.lanes not in offer.lanes or not (offer.allows_integers or type.scalar.kind == "f"):
            raise BuildError(f"{where}: declare it as `{offer.usual} {each.name}`")
        inputs[each.name] = type
    return pictures[0], inputs, sliders


def camera_values(view: View, picture_height: int) -> dict[str, Sequence[float]]:
    """Each vector has a fourth number for those who declare a float4: 1 for the position, 0 for a direction."""
    across, down, middle = view_axes(view)
    forward, right, up = (*middle, 0.0), (*across, 0.0), (*(-each for each in down), 0.0)
    focal = view.focal * (picture_height / view.size[1])  # a picture of another size keeps the view's vertical angle
    return {
        "camera_position": (*view.position, 1.0),
        "camera_forward": forward,
        "camera_right": right,
        "camera_up": up,
        "camera_focal": (focal,),
        "camera": (*view.position, focal, *forward, *right, *up),
    }


def as_argument(values: Sequence[float], type: DataType) -> object:
    numbers = values[: type.lanes]
    if type.scalar.kind != "f":  # a pointer dragged out of the window may be negative
        limits = np.iinfo(type.scalar)
        numbers = [min(max(math.floor(number), limits.min), limits.max) for number in numbers]
    return numbers[0] if type.lanes == 1 else numbers
