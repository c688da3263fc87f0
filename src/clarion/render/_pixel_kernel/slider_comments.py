"""Makes sliders of a pixel kernel's extra parameters, as comments such as `// slider zoom = 1 from 0.5 to 20` ask."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from clarion.errors import ArgumentError, BuildError
from clarion.records import suggestion
from clarion.render.slider import Slider
from clarion.types import DataType

_STRING_OR_COMMENT = re.compile(r'"(?:\\.|[^"\\\n])*"|/\*(.*?)\*/|//([^\n]*)', re.DOTALL)
_SLIDER = re.compile(
    r"\s*slider\b\s*([A-Za-z_]\w*|(?==|-?[\d.]+f?\s+from\b))\s*(.*?)\s*(?://.*)?"
)  # a remark may follow
_SETTING = re.compile(r"=\s*(.+?)(?:\s+from\s+(\S+)\s+to\s+(\S+))?")
_COLOR_NAME = re.compile(r"colou?r", re.IGNORECASE)


def read_sliders(
    sources: Mapping[str, str], types: Mapping[str, DataType], others: Collection[str]
) -> dict[str, Slider]:
    """A slider for each parameter in `types`. `sources` is each file's text, by its name or else by "".

    `others` are the parameters of the program's other kernels, whose comments are passed over.
    """
    if not types:
        return {}  # A kernel without sliders may say anything in its comments.
    found: dict[str, Slider] = {}
    for where, name, setting in _comments(sources):
        if not name:
            raise BuildError(f"{where}: name the parameter, as in `// slider NAME = DEFAULT from LOW to HIGH`")
        if name in found and setting.startswith("="):
            raise BuildError(f"{where}: the slider {name} is described twice")
        if name in types and name not in found:
            try:
                found[name] = _described(name, types[name], setting)
            except ArgumentError as error:
                raise BuildError(f"{where}: {error}") from None
        elif setting.startswith("=") and name not in others:
            raise BuildError(
                f"{where}: the kernel has no parameter {name} that can be a slider; {suggestion(name, types)}"
            )
    return {name: found.get(name) or _undescribed(name, type) for name, type in types.items()}


def _comments(sources: Mapping[str, str]) -> Iterator[tuple[str, str, str]]:
    """The place, the name and the rest of each comment that begins with "slider"."""
    for file, text in sources.items():
        for each in _STRING_OR_COMMENT.finditer(text):
            if comment := _SLIDER.fullmatch((each[1] or each[2] or "").strip()):
                line = text.count("\n", 0, each.start()) + 1
                yield f"{file}:{line}" if file else f"`{each[0]}`", comment[1], comment[2]


def _undescribed(name: str, type: DataType) -> Slider:
    if type.scalar.kind != "f":
        return Slider(name, _spread([1], type), 0, 10)
    if type.lanes > 2 and _COLOR_NAME.search(name):
        return Slider(name, "#" + "ff" * type.lanes)
    return Slider(name, _spread([0.5], type), 0.0, 1.0)


def _described(name: str, type: DataType, setting: str) -> Slider:
    parts = _SETTING.fullmatch(setting)
    if not parts:
        raise ArgumentError(f"write `// slider {name} = DEFAULT from LOW to HIGH`")
    default: Any = parts[1]
    low, high = (None if limit is None else _number(limit, name, type) for limit in parts.groups()[1:])
    if default in ("true", "false"):
        if type.lanes > 1:
            raise ArgumentError(f"a switch is a scalar such as `int {name}`, not a {type}")
        default = default == "true"
    elif default.startswith("#"):
        if type.scalar.kind != "f" or type.lanes < (4 if len(default) > len("#rrggbb") else 3):
            raise ArgumentError(f"a colour is a float3, or with alpha a float4, but {name} is a {type}")
        default += "ff" * (type.lanes == 4 and len(default) == len("#rrggbb"))
    else:
        numbers = [_number(each, name, type) for each in default.removeprefix("(").removesuffix(")").split(",")]
        if len(numbers) not in (1, type.lanes):
            raise ArgumentError(f"`{type} {name}` cannot be set to {len(numbers)} numbers")
        default = _spread(numbers, type)
    return Slider(name, default, low, high)


def _number(text: str, name: str, type: DataType) -> float:
    is_float = type.scalar.kind == "f"
    limits: Any = np.finfo(type.scalar) if is_float else np.iinfo(type.scalar)
    try:
        number = float(text.strip().removesuffix("f")) if is_float else int(text)
        if float(limits.min) <= number <= float(limits.max):
            return number
    except ValueError:
        pass
    raise ArgumentError(
        f"{text.strip()!r} is not a value for `{type} {name}`; write `// slider {name} = DEFAULT from LOW to HIGH`"
    )


def _spread(numbers: list[float], type: DataType) -> Any:
    """One number fills a vector, as in OpenCL C."""
    return numbers[0] if type.lanes == 1 else numbers * (type.lanes // len(numbers))
