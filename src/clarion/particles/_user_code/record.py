"""The base class of records whose OpenCL C is a setting."""

from __future__ import annotations

import copy
import operator
import re
from collections.abc import Hashable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, cast

import numpy as np

from clarion.compute import Buffer, Image
from clarion.compute.sources import read_source
from clarion.errors import ArgumentError, FileError
from clarion.particles._codegen.component import Component
from clarion.particles._codegen.programs import file_stamp
from clarion.particles._codegen.structs import Layout
from clarion.particles._codegen.uploads import Uploads
from clarion.particles._user_code.parameters import Parameter, Table, as_parameters, parameter_for, restored
from clarion.particles._user_code.source import Piece, Source, with_absolute_includes
from clarion.particles.checkpoint import Tree
from clarion.records import Convert, checked, instance_of, setting, settings

if TYPE_CHECKING:
    from clarion import Context

Code = Annotated[str | Path, instance_of(str, Path)]
Parameters = Annotated[dict[str, Any], Convert(as_parameters)]


class UserCode(Component):
    """A record that holds a user's code. Its files are read when a system first meets it with these settings."""

    parameters: Parameters = setting(
        default={},
        doc="What the code reads by name: numbers, vectors, arrays, pictures and meshes. New values compile nothing.",
        kw_only=False,
    )
    header: Code = setting(default="", doc="OpenCL C for helper functions and constants. A Path is a file.", live=False)

    _inputs: ClassVar[tuple[str, ...]] = ()  # the names that its code is given, which no parameter may have
    _is_rule: ClassVar[bool] = False  # whether its code may call `kill` and `raise_event`

    # These are replaced and never changed in place, so a shallow copy of the record is safe.
    _labels = {}  # type: dict[str, tuple[str, int]]  # noqa: RUF012
    _texts = {}  # type: dict[str | Path, str]  # noqa: RUF012  each file as it was built, even if it has changed since
    _stamps = {}  # type: dict[str, Hashable]  # noqa: RUF012  of each setting's file, when it was assigned
    _bound = ()  # type: tuple[Parameter, ...]
    _by_slot = frozenset()  # type: frozenset[str]  # the arrays that the code indexes by a particle's slot

    def __post_init__(self) -> None:
        self._refuse_inputs()

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if isinstance(value, Path):  # assigning it again, once the file has been edited, reloads it
            self._stamps = self._stamps | {name: file_stamp(value)}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The copy shares what is on the device, and the arrays, which cannot be edited."""
        for each in self._bound_parameters():
            if isinstance(each.value, Buffer | Image | np.ndarray):
                memo.setdefault(id(each.value), each.value)
        twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), memo))
        return twin

    @property
    def _code_settings(self) -> tuple[str, ...]:
        return code_settings(cast(type, type(self)))

    def _bound_parameters(self) -> tuple[Parameter, ...]:
        """Returns its parameters. The dict may have been edited in place, and is then checked here."""
        given, known = self.parameters, self._bound
        values = [each.value for each in known]
        if list(given) == [each.name for each in known] and all(map(operator.is_, given.values(), values)):
            return known
        given.update(checked(f"{type(self).__name__}.parameters", Parameters, given))
        self._refuse_inputs()
        kept = {(each.name, id(each.value)): each for each in known}
        self._bound = tuple(kept.get((name, id(value))) or parameter_for(name, value) for name, value in given.items())
        return self._bound

    def _refuse_inputs(self) -> None:
        if self.parameters.keys() & self._inputs:
            raise ArgumentError(
                f"{type(self).__name__}.parameters: expected names that are C identifiers, "
                f"other than {', '.join(self._inputs)}"
            )

    def _packed(self) -> bytes:
        """Packs anew each time, as editing `parameters` in place does not change the revision."""
        bound = self._bound_parameters()
        layout = _layout(tuple(field for each in bound for field in each.fields.items()))
        return layout.pack({name: value for each in bound for name, value in each.field_values().items()})

    def _buffers(self, uploads: Uploads) -> Sequence[Buffer | None]:
        for each in self._bound_parameters():
            if each.name in self._by_slot and isinstance(each, Table) and len(each.value) < uploads.whole_capacity:
                raise ArgumentError(
                    f"{type(self).__name__}.parameters: {each.name} is indexed by slot, so it needs a row for each of "
                    f"the system's {uploads.whole_capacity:,}, but it has {len(each.value):,}"
                )
        return [buffer for each in self._bound for buffer in each.buffers(uploads)]

    def _program_key(self) -> Hashable:
        code = [getattr(self, name) for name in self._code_settings]
        return (
            self.kind,
            tuple(code),
            tuple(self._stamps.values()),
            tuple([each.key for each in self._bound_parameters()]),
        )

    def _source(self) -> Source:
        """Reads its code."""
        pieces = {name: self._piece(name) for name in self._code_settings}
        source = Source(pieces, self._bound_parameters(), is_rule=self._is_rule)
        self._by_slot = frozenset(re.findall(r"(\w+)\s*\[\s*\w+\s*\.\s*slot\s*\]", source.code))
        self._texts = {getattr(self, name): with_absolute_includes(piece) for name, piece in pieces.items()}
        if found := re.search(r"\bread_image\w*", source.code):
            raise ArgumentError(f"{type(self).__name__}: use sample(image, uv) or pixel(image, x, y), not {found[0]}")
        return source

    def _piece(self, name: str) -> Piece:
        code, owner = getattr(self, name), type(self).__name__
        if isinstance(code, str):
            label, first_line = self._labels.get(name, (f"{owner} {name}", 1))
            return Piece(code, _quotable(label), first_line)
        try:
            return Piece(read_source(code), _quotable(code.as_posix()), folder=code.resolve().parent)
        except FileError as error:
            raise FileError(f"{owner}.{name}: {error}") from None

    def _settings(self) -> Tree:
        parameters = {each.name: each.saved() for each in self._bound_parameters()}
        code = {
            name: self._texts.get(getattr(self, name)) or with_absolute_includes(self._piece(name))
            for name in self._code_settings
        }
        return super()._settings() | code | {"parameters": parameters}

    @classmethod
    def _from_settings(cls, ctx: Context, saved: Tree) -> Self:
        parameters = {name: restored(ctx, value) for name, value in saved["parameters"].items()}
        return super()._from_settings(ctx, saved | {"parameters": parameters})


class HasSource(Component):
    """List this after `UserCode` among a class's bases, so that `source` comes before `parameters`."""

    source: Code = setting(
        doc="OpenCL C that gives a float3: an expression, or statements that end in `return`. A Path is a file.",
        kw_only=False,
        live=False,
    )


@lru_cache(64)
def code_settings(cls: type) -> tuple[str, ...]:
    """Returns the names of the settings that hold code."""
    return tuple(name for name, each in settings(cls).items() if each.annotation == Code)


def label_code(record: UserCode, setting: str, label: str, first_line: int = 1) -> None:
    """Makes build errors in a setting's text name `label` as their file, and count its lines from `first_line`."""
    record._labels = record._labels | {setting: (label, first_line)}


def _quotable(name: str) -> str:
    return re.sub(r"[\x00-\x1f]", " ", name).replace('"', "'").replace("\\", "/")


_layout = lru_cache(64)(lambda fields: Layout(dict(fields)))
