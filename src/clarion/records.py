"""Typed records: settings that are described once, and checked whenever they are set.

Subclass `Record`, and declare each field with an annotation and `setting`. Scene files, sliders and Blender's panels
are all derived from those fields.
"""

from __future__ import annotations

import builtins
import dataclasses
import difflib
import functools
import inspect
import re
import reprlib
from collections.abc import Callable, Collection, Iterable, Mapping
from types import UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    TypeAlias,
    TypeVar,
    Union,
    cast,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import msgspec
import numpy as np

from clarion.errors import ArgumentError

# What users need to write a record. Other packages of Clarion also use the remaining names without an underscore.
__all__ = ["Color", "Count", "Fraction", "NonNegative", "Positive", "Record", "Vector", "setting"]

_LARGEST = float(np.finfo("f4").max)

Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Fraction = Annotated[float, msgspec.Meta(ge=0, le=1)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31)]
FrameRate = Annotated[float, msgspec.Meta(ge=0.1, le=1000)]

if TYPE_CHECKING:
    _Stored = TypeVar("_Stored")
    Converted: TypeAlias = _Stored | Any
else:

    class Converted:
        """`Converted[T]` is `T`. To a type checker it reads as `T`, but may be set to a list or an array too."""

        def __class_getitem__(cls, stored):
            return stored


Vector: TypeAlias = Converted[tuple[float, float, float]]


@dataclasses.dataclass(frozen=True)
class Convert:
    """Marks a field that a function checks; it raises ValueError or TypeError with the reason."""

    function: Callable[[Any], Any]


def as_color(value: Any) -> tuple[float, float, float, float]:
    """RGBA from three or four numbers in 0..1, or from "#rrggbb" or "#rrggbbaa"."""
    if isinstance(value, str) and re.fullmatch(r"#([0-9a-fA-F]{2}){3,4}", value):
        value = [byte / 255 for byte in bytes.fromhex(value[1:])]
    try:
        channels = msgspec.convert(_plain(value), Annotated[list[Fraction], msgspec.Meta(min_length=3, max_length=4)])
    except msgspec.ValidationError:
        raise ValueError('expected 3 or 4 numbers from 0 to 1, or "#rrggbb"') from None
    red, green, blue, alpha = [*channels, 1.0][:4]
    return red, green, blue, alpha


def instance_of(*classes: type, made_by: str = "") -> Convert:
    def check(value: Any) -> Any:
        if not isinstance(value, classes):
            names = " or a ".join(cls.__name__ for cls in classes)
            raise TypeError(f"expected a {names}" + f" (make one with {made_by})" * bool(made_by))
        return value

    return Convert(check)


Color = Annotated[Converted[tuple[float, ...] | str], Convert(as_color)]


def setting(
    default: Any = dataclasses.MISSING,
    doc: str = "",
    *,
    kw_only: bool = True,
    span: tuple[float, float] | None = None,
    infinite: bool = False,
    live: bool = True,
) -> Any:
    """Declares a field of a record.

    Without a `default` the field is required. `doc` describes it, and `span` is the range of its slider, not a limit.
    `kw_only=False` lets it be given by position. `infinite` allows positive infinity. `live=False` says that a change
    needs a restart of the simulation.
    """
    metadata = {"doc": doc, "span": span, "infinite": infinite, "live": live}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, kw_only=kw_only, metadata=metadata)
    return dataclasses.field(default=default, kw_only=kw_only, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Setting:
    """What is known of one field."""

    name: str
    annotation: Any
    default: Any  # dataclasses.MISSING if required
    doc: str = ""
    span: tuple[float, float] | None = None
    infinite: bool = False
    live: bool = True

    @property
    def required(self) -> bool:
        return self.default is dataclasses.MISSING

    @property
    def type(self) -> Any:
        """The annotation without its constraints."""
        return get_args(self.annotation)[0] if get_origin(self.annotation) is Annotated else self.annotation

    @property
    def alternatives(self) -> tuple[Any, ...]:
        """The members of its type if that is a union, and otherwise that type alone."""
        return get_args(self.type) if get_origin(self.type) in (Union, UnionType) else (self.type,)

    @property
    def record_type(self) -> builtins.type[Record] | None:
        """The class of the record that it holds, if it holds one."""
        return next((each for each in self.alternatives if inspect.isclass(each) and issubclass(each, Record)), None)

    def check(self, value: Any) -> Any:
        """The value in its stored form. Raises ValueError or TypeError with the reason."""
        for mark in getattr(self.annotation, "__metadata__", ()):
            if isinstance(mark, Convert):
                return mark.function(value)
        if not (type(value) is float and abs(value) <= _LARGEST):
            value = _plain(value)
            require_finite(value, allow_infinity=self.infinite)
        return msgspec.convert(value, self.annotation)


def require_finite(value: Any, *, allow_infinity: bool = False) -> None:
    """Refuses numbers that float32 cannot hold, at any depth."""
    if isinstance(value, list | tuple | dict):
        for item in value.values() if isinstance(value, dict) else value:
            require_finite(item, allow_infinity=allow_infinity)
    elif isinstance(value, float | int) and not abs(value) <= _LARGEST and not (allow_infinity and value == np.inf):
        raise ValueError("expected a finite number")


def _plain(value: Any) -> Any:
    """NumPy's and PyGLM's numbers and arrays as Python's own."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return [_plain(item) for item in value]
    return value


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = list(choices)
    nearest = difflib.get_close_matches(word, names, n=1)
    return f"did you mean {nearest[0]!r}?" if nearest else "expected one of " + ", ".join(names)


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(setting,))
class Record:
    """A dataclass whose fields are checked on construction and on assignment.

    A subclass needs no decorator. `class Wind(Record, kind="wind")` also gives it a `type` for scene files.

    Fields are given by keyword. A wrong value or a misspelt name raises `ArgumentError`, and leaves the record as it
    was. Numbers must be finite and fit a float32. NumPy's and PyGLM's values are stored as Python's own.
    """

    kind: ClassVar[str | None] = None  # the `type` key in a scene file
    _revision = 0  # grows with every assignment, so that derived values can be cached

    def __init_subclass__(cls, kind: str | None = None) -> None:
        cls.kind = kind
        dataclasses.dataclass(cls, kw_only=True, eq=False, repr=False)
        fill = cls.__init__
        signature = functools.cache(lambda: inspect.signature(fill))  # put off, as importing makes many classes

        @functools.wraps(fill)
        def construct(self: Record, /, *args: Any, **keywords: Any) -> None:
            # Settable properties, such as `transform`, are keywords too.
            late = {name: keywords.pop(name) for name in list(keywords) if _is_settable_property(cls, name)}
            for name in keywords:
                _find(cls, name)
            try:
                signature().bind(self, *args, **keywords)
            except TypeError as error:
                raise ArgumentError(f"{cls.__name__}: {error}") from None
            fill(self, *args, **keywords)
            for name, value in late.items():
                setattr(self, name, value)
            self._constructed(keywords)

        cls.__init__ = construct  # type: ignore[method-assign, assignment]

    def _constructed(self, given: Collection[str]) -> None:
        """Called with the names of the keywords, for a record that must tell a default from the same value given."""

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in settings(type(self)))
        return f"{type(self).__qualname__}({fields})"

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            cls = type(self)
            if name in (known := settings(cls)):
                value = _explained(f"{cls.__name__}.{name}", known[name], value)
            elif not _is_settable_property(cls, name):
                _find(cls, name)
            self.__dict__["_revision"] = self._revision + 1
        object.__setattr__(self, name, value)


def revision(record: Record) -> int:
    """A number that grows with every assignment to the record, so that what is derived from it can be cached."""
    return record._revision


def checked(name: str, annotation: Any, value: Any) -> Any:
    """Checks a function's argument as a field would be checked."""
    # A fast path for each step's time.
    if annotation is NonNegative and type(value) is float and 0 <= value <= _LARGEST:
        return value
    return _explained(name, Setting(name, annotation, None), value)


def _explained(name: str, field: Setting, value: Any) -> Any:
    try:
        return field.check(value)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        reason = str(error).replace("`", "").partition(" - at $")[0].partition(", got ")[0]
        raise ArgumentError(f"{name}: {reason[:1].lower()}{reason[1:]}, got {reprlib.repr(value)}") from None


def _is_settable_property(cls: type, name: str) -> bool:
    return getattr(getattr(cls, name, None), "fset", None) is not None


def _find(cls: type[Record], name: str) -> Setting:
    known = settings(cls)
    if name not in known:
        raise ArgumentError(f"{cls.__name__}.{name}: no such setting; {suggestion(name, known)}")
    return known[name]


def settings(cls: type[Record]) -> dict[str, Setting]:
    """The fields of a record class by name, in order."""
    return _settings(cast(type, cls))


@functools.cache
def _settings(cls: type) -> dict[str, Setting]:
    hints = get_type_hints(cls, include_extras=True)
    return {
        field.name: Setting(
            field.name,
            hints[field.name],
            field.default if field.default_factory is dataclasses.MISSING else field.default_factory(),
            **field.metadata,
        )
        for field in dataclasses.fields(cls)
    }


Family = TypeVar("Family", bound=Record)


def kinds(family: type[Family]) -> dict[str, type[Family]]:
    """The concrete classes below `family`, by their `type` key."""
    found = {family.kind: family} if family.kind else {}
    for child in family.__subclasses__():
        found |= kinds(child)
    return found
