"""Finds the names in OpenCL C, so that users' names can be kept apart from the engine's. It expands no macros."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path

_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//.*|/\*[\s\S]*?\*/')
_DIRECTIVE = re.compile(r"^[ \t]*#(?:.*\\\n)*.*", re.MULTILINE)
_KEYWORD = re.compile(
    r"(u?(char|short|int|long)|half|float|double)(2|3|4|8|16)?|bool|void|size_t|true|false|signed|unsigned|auto|break|"
    r"case|const|continue|default|do|else|enum|extern|for|goto|if|inline|register|restrict|return|sizeof|static|struct|"
    r"switch|typedef|union|volatile|while|global|local|constant|private|generic|kernel|pipe|read_only|write_only|"
    r"read_write|image\dd_t|sampler_t|event_t|"
    # Its standard macros are no more free.
    r"NULL|NAN|INFINITY|MAXFLOAT|HUGE_VALF?|(FLT|DBL|S?CHAR|UCHAR|U?SHRT|U?INT|U?LONG)_(MIN|MAX)|(FLT|DBL)_EPSILON|"
    r"M_(E|LOG2E|LOG10E|LN2|LN10|PI|PI_[24]|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)(_F)?"
)
_GENERATED_MACROS = {"LANES", "TILE", "GROUP", "BLOCK", "HOOK", "COLLIDER_COUNT", "STORES_VELOCITY"}
_GENERATED_MACROS |= {"STORAGE", "SYSTEM", "STORAGE_PARAMETERS", "SYSTEM_PARAMETERS"}


def without_comments(code: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or " ", code)


def is_keyword(name: str) -> bool:
    return bool(_KEYWORD.fullmatch(name))


def words(code: str) -> set[str]:
    return set(re.findall(r"\b[A-Za-z_]\w*", code))


def member_names(code: str) -> set[str]:
    """The names that follow a dot or an arrow."""
    return set(re.findall(r"(?:\.|->)\s*([A-Za-z_]\w*)", code))


def macro_names(code: str) -> set[str]:
    return set(re.findall(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", code, re.MULTILINE))


def file_scope_names(code: str) -> set[str]:
    """The functions, types, constants and enumerators that the code declares."""
    code = _DIRECTIVE.sub("", without_comments(code))
    enums = re.findall(r"\benum\b[\w\s]*\{([^}]*)", code)
    names = {name for body in enums for name in re.findall(r"(?:^|,)\s*(\w+)", body)}
    removed = 1
    while removed:  # each bracket, with all that it holds, becomes one mark
        code, removed = re.subn(r"\{[^{}]*\}|\([^()]*\)|\[[^\[\]]*\]", "@", code)
    declarators = re.findall(r"\b([A-Za-z]\w*)\s*[@;,]", re.sub(r"=[^;,]*", "", code))
    return {name for name in names.union(declarators) if not is_keyword(name)}


@cache
def engine_macros() -> frozenset[str]:
    """Every macro that a particle program may define, apart from those that end in an underscore."""
    code = "\n".join(path.read_text("utf-8") for path in Path(__file__).parents[1].rglob("*.cl"))
    tested = re.findall(r"^#if(?:n?def)? !?([A-Z_]+)$", code, re.MULTILINE)
    return frozenset(name for name in _GENERATED_MACROS.union(macro_names(code), tested) if not name.endswith("_"))
