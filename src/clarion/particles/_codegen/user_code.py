"""Records whose OpenCL C is a setting: the body of one function, which becomes a kernel module."""

from __future__ import annotations

import dataclasses
import hashlib
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar

from clarion.compute.sources import read_source
from clarion.errors import ArgumentError, FileError
from clarion.particles._codegen.component import Component
from clarion.particles._codegen.module import EngineModule
from clarion.particles._codegen.structs import Fields, Layout, Values
from clarion.particles.checkpoint import Tree
from clarion.records import Convert, Setting, Vector, instance_of, setting
from clarion.types import float32


def _as_parameters(value: Any) -> dict[str, float | Vector]:
    parameters: dict[str, float | Vector] = Setting("", dict[str, float | Vector], None).check(value)
    for name in parameters:
        if not re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) or name in ("p", "v", "t", "age"):
            raise ValueError("expected names that are C identifiers, other than p, v, t and age")
    return parameters


# OpenCL C refuses a double times a float3, so 0.5 is read as 0.5f. The first branch steps over a quoted file name.
_DOUBLE = re.compile(r'"[^"\n]*"|(?<![\w.])((?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)(?![\w.])')


def _bare_triple(code: str) -> str | None:
    """Finds an `(x, y, z)` that follows no type or function. C silently reads that as z alone."""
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
    """A record whose function body the user writes. A file is read whenever a system builds a program."""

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

    _hook: ClassVar[str]
    _inputs: ClassVar[str]  # the hook's parameters, by the names that the user's source knows

    def __post_init__(self) -> None:
        self._checked_parameters: dict[str, float | Vector] = {}
        self._texts: dict[str | Path, str] = {}  # each source's text as it was built, even if its file has changed

    def _settings(self) -> Tree:
        self._values()
        return super()._settings() | {"source": self._texts.get(self.source) or self._read()[1]}

    def _values(self) -> Values:
        if list(self.parameters.items()) != list(self._checked_parameters.items()):  # edited in place, so unchecked
            self.parameters.update(dataclasses.replace(self).parameters)
            self._checked_parameters = dict(self.parameters)
        return {f"user_{name}": value for name, value in self.parameters.items()}

    def _packed(self) -> bytes:
        """Packs anew each time, as editing `parameters` in place does not change the revision."""
        values = self._values()
        return _layout(_shapes(self.parameters)).pack(values)

    def _program_key(self) -> tuple[object, ...]:
        """Returns all that the text of its module depends on."""
        self._values()
        return type(self), self.source, _shapes(self.parameters)

    def _kernel_module(self) -> EngineModule:
        self._values()
        origin, text = self._read()
        self._texts[self.source] = text
        return _module(self._hook, self._inputs, origin, text, _shapes(self.parameters))

    def _read(self) -> tuple[str, str]:
        """Returns the source's name for error messages, and its text."""
        text, origin = self.source, type(self).__name__ + " source"
        if isinstance(text, Path):
            try:
                origin, text = text.as_posix().replace('"', "'").replace("\n", " "), read_source(text)
            except FileError as error:
                raise FileError(f"{type(self).__name__}.source: {error}") from None
        return origin, text


Shapes = tuple[tuple[str, bool], ...]  # each parameter's name, and whether it is a vector


def _shapes(parameters: dict[str, float | Vector]) -> Shapes:
    return tuple((name, not isinstance(value, float)) for name, value in parameters.items())


def _fields(shapes: Shapes) -> Fields:
    return {f"user_{name}": float32[3] if is_vector else float32 for name, is_vector in shapes}


@lru_cache(64)
def _layout(shapes: Shapes) -> Layout:
    return Layout(_fields(shapes))


def _module(hook: str, inputs: str, origin: str, text: str, shapes: Shapes) -> EngineModule:
    """Wraps the source in a function, with errors reported at the user's own lines."""
    code = re.sub(r"//.*|/\*[\s\S]*?\*/", "", text)
    if triple := _bare_triple(code):
        raise ArgumentError(f"{origin}: in OpenCL C, {triple} is only its last number; write (float3){triple}")
    is_expression = not re.search(r"\breturn\b", code)
    text = _DOUBLE.sub(lambda found: found[0] + "f" * bool(found[1]), text)

    # Equal sources get one name, so that they share one definition.
    digest = hashlib.sha256(repr((hook, origin, text, shapes)).encode(errors="replace")).hexdigest()[:8]
    function, struct = f"user_{hook}_{digest}", f"UserParameters_{digest}" if shapes else ""
    head = f"INLINE float3 {function}({f'constant {struct} *self_, ' * bool(shapes)}const System_ *system_, {inputs})"
    named = [
        f"const float3 {name} = vload3(0, self_->user_{name});"
        if is_vector
        else f"const float {name} = self_->user_{name};"
        for name, is_vector in shapes
    ]
    body = [f"{head} {{", *named, "return" * is_expression, f'#line 1 "{origin}"', text, "; return 0; }"]
    return EngineModule(
        None, struct, parameters=_fields(shapes), hooks={hook: function}, text=f"{head};", epilogue="\n".join(body),
        registers=None,
    )  # fmt: skip
