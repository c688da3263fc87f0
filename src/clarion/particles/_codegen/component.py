"""The link between a record and its share of the fused kernel."""

from __future__ import annotations

import dataclasses
import re
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from clarion.compute._programs.source import read_source
from clarion.errors import ArgumentError, FileError
from clarion.particles.checkpoint import Tree
from clarion.records import Convert, Record, Setting, Vector, instance_of, setting, settings

Values = dict[str, Any]


class Component(Record):
    """A record whose values reach the kernel as the fields of a C struct named after its kind."""

    _packed = (-1, b"")  # a revision, and the struct's bytes at that revision

    def _values(self) -> Values:
        """Each field's value: a float, an unsigned int, or an array of floats."""
        return {}

    def _settings(self) -> Tree:
        """The keywords that make its like, with the contents of any file in place of the path."""
        return {name: getattr(self, name) for name in settings(type(self))}

    def _state(self) -> Tree:
        """What a checkpoint needs besides."""
        return {}

    def _restore(self, state: Tree) -> None:
        """Takes back what `_state` gave."""


def unit(vector: Vector) -> Vector:
    return tuple(np.divide(vector, np.linalg.norm(vector)))


def _as_direction(value: Any) -> Vector:
    vector: Vector = Setting("", Vector, None).check(value)
    if not np.linalg.norm(vector):
        raise ValueError("expected a direction that is not zero")
    return vector


Direction = Annotated[Vector, Convert(_as_direction)]


def _as_parameters(value: Any) -> dict[str, float | Vector]:
    parameters: dict[str, float | Vector] = Setting("", dict[str, float | Vector], None).check(value)
    for name in parameters:
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or name in ("p", "v", "t", "age"):
            raise ValueError("expected names that are C identifiers, other than p, v, t and age")
    return parameters


# OpenCL C refuses a double times a float3, so 0.5 is read as 0.5f. The first branch steps over a quoted file name.
_DOUBLE = re.compile(r'"[^"\n]*"|(?<![\w.])((?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)(?![\w.])')


def _bare_triple(code: str) -> str | None:
    """An `(x, y, z)` that follows no type or function. C reads it as z alone, and the compiler does not object."""
    opened: list[list[int]] = []  # for each open bracket, where it and its commas are
    for mark in re.finditer(r"[({,})]", code):
        if mark[0] in "({":
            opened.append([mark.start()])
        elif opened and mark[0] == ",":
            opened[-1].append(mark.start())
        elif opened:
            start, *commas = opened.pop()
            if mark[0] == ")" and len(commas) == 2 and not re.search(r"[\w)](?<!\breturn)\s*$", code[:start]):
                return code[start : mark.end()]
    return None


class UserCode(Component):
    """A piece whose function body the user writes."""

    source: Annotated[str | Path, instance_of(str, Path)] = setting(
        doc="OpenCL C that gives a float3: an expression, or statements that end in `return`. A Path is a file.",
        kw_only=False,
        live=False,
    )
    parameters: Annotated[dict[str, float | Vector], Convert(_as_parameters)] = setting(
        default={},
        doc="Numbers and vectors that the source reads by name. Changing their values never recompiles.",
        kw_only=False,
    )

    def __post_init__(self) -> None:
        self._checked_parameters: dict[str, float | Vector] = {}
        self._texts: dict[str | Path, str] = {}  # of files as they were built, whatever has become of them since

    def _settings(self) -> Tree:
        self._values()
        return super()._settings() | {"source": self._texts.get(self.source) or self._read()[1]}

    def _values(self) -> Values:
        if list(self.parameters.items()) != list(self._checked_parameters.items()):  # edited in place, so unchecked
            self.parameters.update(dataclasses.replace(self).parameters)
            self._checked_parameters = dict(self.parameters)
        return {f"user_{name}": value for name, value in self.parameters.items()}

    def _read(self) -> tuple[str, str]:
        """The source's name for error messages, and its text."""
        text, origin = self.source, type(self).__name__ + " source"
        if isinstance(text, Path):
            try:
                origin, text = text.as_posix().replace('"', "'").replace("\n", " "), read_source(text)
            except FileError as error:
                raise FileError(f"{type(self).__name__}.source: {error}") from None
        return origin, text

    def _function(self, name: str, struct: str, inputs: str) -> str:
        """The source as a C function, with errors reported at the user's own lines."""
        origin, text = self._read()
        self._texts[self.source] = text
        code = re.sub(r"//.*|/\*[\s\S]*?\*/", "", text)
        if triple := _bare_triple(code):
            raise ArgumentError(f"{origin}: in OpenCL C, {triple} is only its last number; write (float3){triple}")
        is_expression = not re.search(r"\breturn\b", code)
        text = _DOUBLE.sub(lambda found: found[0] + "f" * bool(found[1]), text)
        named = [
            f"const float {key} = self_->user_{key};"
            if np.ndim(value) == 0
            else f"const float3 {key} = vload3(0, self_->user_{key});"
            for key, value in self.parameters.items()
        ]
        opening = [f"INLINE float3 {name}(constant {struct} *self_, {inputs}) {{", *named, "return" * is_expression]
        return "\n".join([*opening, f'#line 1 "{origin}"', text, "; return 0; }"])
