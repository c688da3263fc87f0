"""A scene file as TOML: its tables, and the lines on which its strings stand."""

import functools
import re
import reprlib
import tomllib
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from clarion.records import Record, settings, suggestion
from clarion.scene._file.entry import Place
from clarion.scene._file.keyframes import Keyframes

Table = dict[str, Any]
K = TypeVar("K", bound=Keyframes)

MAX_BYTES = 32 << 20  # about 100,000 keyframed transforms
MOST_TABLES = 256  # in one list
_DEEP_KEY = re.compile(rb"(?:\.[ \t]*+[^.,\s]++[ \t]*+){1000}")  # Such a key takes tomllib quadratic time and memory.
_COMMENT_OR_STRING = re.compile(
    r"""\#.* | (?P<equals>=[ \t]*+)? (?P<string>
        \"{3}(?:[^"\\]|\\[\s\S]|"(?!""))*+"{3,5} | '{3}[\s\S]*?'{3,5} | "(?:[^"\\]|\\.)*+" | '[^']*+'
    )""",
    re.VERBOSE,
)


class Document:
    """Reads a TOML file, or `data` in its stead. Any fault is a SceneError."""

    def __init__(self, place: Place, data: bytes | None = None) -> None:
        self._place = place
        try:
            if data is None:
                with place.file.open("rb") as file:
                    data = file.read(MAX_BYTES + 1)
            self.data = data
            if len(data) > MAX_BYTES:
                raise place.error(f"larger than the limit of {MAX_BYTES >> 20} MiB for a scene file")
            if _DEEP_KEY.search(data):
                raise place.error("a key is nested more than 1,000 deep")
            self._text = data.decode("utf-8-sig")
            self.table = tomllib.loads(self._text)
        except OSError as error:
            raise place.error(f"cannot be read: {error.strerror}") from None
        except UnicodeDecodeError:
            raise place.error("not UTF-8 text, as TOML must be; save it as UTF-8") from None
        except (ValueError, RecursionError) as error:
            raise place.error(f"not valid TOML: {error}") from None

    def first_line(self, place: Place, value: str) -> int | None:
        """The line on which a string begins, or None if escapes make its lines differ from the file's."""
        first, last = self._string_lines[place]
        return first if last - first == value.count("\n") else None

    @functools.cached_property
    def _string_lines(self) -> dict[Place, tuple[int, int]]:
        """tomllib gives no positions, so it reads the file again, with each string value replaced by its lines."""
        line, counted = 1, 0

        def lines_of(token: re.Match[str]) -> str:
            nonlocal line, counted
            if not token["equals"]:
                return token[0]
            line, counted = line + self._text.count("\n", counted, token.start()), token.start()
            first = line + bool(re.match(r"...\r?\n", token["string"]) and token["string"][:3] in ('"""', "'''"))
            last = line + token["string"].count("\n")
            return f'= "{first} {last}"'

        strings = _strings(tomllib.loads(_COMMENT_OR_STRING.sub(lines_of, self._text)), self._place)
        return {place: (int(text.split()[0]), int(text.split()[1])) for place, text in strings}


def _strings(table: Table, place: Place) -> Iterator[tuple[Place, str]]:
    """The strings that stand under a key, in this table and those within it."""
    pending = [(table, place)]
    while pending:
        table, place = pending.pop()
        for key, value in table.items():
            if isinstance(value, str):
                yield place / key, value
            elif isinstance(value, dict):
                pending.append((value, place / key))
            elif isinstance(value, list):
                pending += [(item, place / key / index) for index, item in enumerate(value) if isinstance(item, dict)]


def as_table(value: Any, place: Place) -> Table:
    if not isinstance(value, dict):
        raise place.error(f"expected one table, as under [{_header(place)}], got {reprlib.repr(value)}")
    return value


def as_tables(value: Any, place: Place) -> list[Table]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise place.error(f"expected a list of tables, each under [[{_header(place)}]], got {reprlib.repr(value)}")
    if len(value) > MOST_TABLES:
        raise place.error(f"expected at most {MOST_TABLES}, got {len(value):,}")
    return value


def _header(place: Place) -> str:
    return ".".join(part.partition("[")[0] for part in place.key.split("."))


def refuse_unknown(table: Table, known: Iterable[str], place: Place) -> None:
    names = list(known)
    for key in table:
        if key not in names:
            raise (place / key).error(f"unknown key; {suggestion(key.lower(), names)}")


def only(table: Table, keys: Iterable[str]) -> Table:
    return {key: table[key] for key in keys if key in table}


def require_keys(table: Table, cls: type[Record], place: Place) -> None:
    for name, field in settings(cls).items():
        if field.required and name not in table:
            raise (place / name).error("missing")


def read_keyframes(cls: type[K], table: Table, place: Place) -> K:
    """Reads a table of keyframes. Its values are not yet checked."""
    refuse_unknown(table, settings(cls), place)
    require_keys(table, cls, place)
    with place.locating_errors():
        return cls(**table)
