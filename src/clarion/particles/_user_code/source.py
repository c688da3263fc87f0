"""Turns a record's code into a kernel module, with its names kept apart from everyone else's."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from clarion.compute.sources import read_source, source_files
from clarion.errors import ArgumentError, BuildError
from clarion.particles._codegen import names
from clarion.particles._codegen.module import EngineModule, Instance
from clarion.particles._user_code.parameters import Parameter
from clarion.particles._user_code.particle import PARTICLE

_SHORT_CODE = 1000  # characters
_LIBRARY = EngineModule(Path(__file__).with_name("library.cl"))

# A function is a macro with arguments, so a variable or a parameter may have the same name.
_CONTEXT = "not_available_in_a_header_"  # the compiler's message then explains itself
_PLAIN_NAMES = {
    "INLINE": "static inline __attribute__((always_inline))",
    **{name: f"{name}_" for name in ("Particle", "Contact", "Picture", "Mesh", "ClosestPoint")},
    "random()": f"random_({_CONTEXT})",
    "random_direction()": f"random_direction_({_CONTEXT})",
    "noise(p)": "noise_(p)",
    "curl_noise(p)": "curl_noise_(p)",
    "sample(picture, uv)": "sample_(picture, uv)",
    "sample_volume(volume, uvw)": "sample_volume_(volume, uvw)",
    "pixel(picture, x, y)": "pixel_(picture, x, y, 0)",
    "closest_point(mesh, p)": "closest_point_(mesh, p)",
    "len(array)": "array##_length_",
}
_RULE_NAMES = {
    "kill()": f"({_CONTEXT}->killed = true)",
    "raise_event(name)": f"({_CONTEXT}->raised |= RAISED_##name##_)",
}

# OpenCL C refuses a double times a float3, so 0.5 is read as 0.5f. The first branch steps over a quoted file name.
_DOUBLE = re.compile(r'"[^"\n]*"|(?<![\w.])((?:\d+\.\d*|\.\d+)(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)(?![\w.])')
_QUOTED_EVENT = re.compile(r"""\b(raise_event\s*\(\s*)["']([A-Za-z]\w*)["']""")
# Its group is a name that is not in quotes, a member, or pasted by a macro.
_FREE_NAME = re.compile(
    r'"[^"\n]*"|\b(?:struct|union)\b[\w\s]*\{[^{}]*\}|(?:\.|->|\b(?:raise_event|len)\s*\()\s*\w+|(\w+)'
)
_SIDE_EFFECT = re.compile(r"[=&;]|\+\+|--|\b(kill|raise_event)\b")
_INCLUDE = re.compile(r'#\s*include\s*["<](?!clarion/)([^">]+)[">]')


class Piece(NamedTuple):
    """The text of one setting, and where a build error in it is reported."""

    text: str
    origin: str
    first_line: int = 1
    folder: Path | None = None  # where its includes are looked for


class Source:
    """The code of one record. Its functions go at the program's end, with the user's own lines in them."""

    def __init__(self, pieces: Mapping[str, Piece], parameters: Sequence[Parameter], *, is_rule: bool) -> None:
        """`pieces` has each setting that holds code, among them "header"."""
        self._pieces = {name: piece._replace(text=_prepared(piece)) for name, piece in pieces.items()}
        self._parameters = parameters
        self._plain_names = _PLAIN_NAMES | (_RULE_NAMES if is_rule else {})
        included = {name: _included(piece) for name, piece in self._pieces.items()}
        self._code = {
            name: names.without_comments("\n".join([piece.text, *included[name]]))
            for name, piece in self._pieces.items()
        }
        self.code = "\n".join(self._code.values())
        """All of it, with the files that it includes and without comments."""
        self._fields = {name: type for each in parameters for name, type in each.fields.items()}
        self._buffers = {name: type for each in parameters for name, type in each.buffer_types.items()}
        # Equal sources get one name, so that they share one definition.
        identity = repr((self._pieces, included, [each.key for each in parameters], is_rule))
        self.suffix = hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:8]
        """Ends the names of its functions."""
        self.struct = f"UserParameters_{self.suffix}" if self._fields else ""

    def has(self, setting: str) -> bool:
        return bool(self._code[setting].strip())

    def code_of(self, setting: str) -> str:
        return self._code[setting]

    def members(self, *settings: str) -> set[str]:
        """Returns the names that these settings, or the header, may use as members of a struct."""
        if not any(map(self.has, settings)):
            return set()
        code = "\n".join(self._code[name] for name in ("header", *settings))
        return names.words(code) if "#" in code else names.member_names(code)  # a macro may hide the dot

    def signature(self, inputs: str) -> str:
        """Returns the parameters of a function that the generator can call as a hook: they enclose `inputs`."""
        own = [f"constant {self.struct} *self_"] * bool(self.struct)
        buffers = [f"global const {type.name} *{name}_" for name, type in self._buffers.items()]
        return ", ".join([*own, inputs, *buffers])

    def arguments(self, inputs: str) -> str:
        """Returns the arguments with which one function that has a `signature` calls another."""
        return ", ".join([*["self_"] * bool(self.struct), inputs, *(f"{name}_" for name in self._buffers)])

    def prologue(self) -> str:
        """Returns the statements that declare the parameters. The function must have a `Context_ *context_`."""
        return "\n".join([f"Context_ *const {_CONTEXT} = context_;", *(each.declaration for each in self._parameters)])

    def text(self, setting: str) -> str:
        """Returns a setting's code, marked so that errors in it, or just after it, are given the user's lines."""
        piece = self._pieces[setting]
        last_line = piece.first_line + piece.text.rstrip().count("\n")
        return f'\n#line {piece.first_line} "{piece.origin}"\n{piece.text}\n#line {last_line} "{piece.origin}"\n'

    def instances(self, field: str, hooks: Mapping[str, str], *, text: str, functions: str) -> list[Instance]:
        """Returns its modules.

        `text` may use the engine's names, and declares the `functions`, which hold the user's code. Those may use only
        names that end in an underscore, as the user may have given any other a meaning of their own.
        """
        module = EngineModule(
            None, self.struct, parameters=self._fields, buffers=self._buffers, hooks=hooks, text=text,
            epilogue=self._isolated(functions), registers=self._registers(),
            folders=tuple(piece.folder for piece in self._pieces.values() if piece.folder),
        )  # fmt: skip
        return [Instance(PARTICLE), Instance(_LIBRARY), Instance(module, field)]

    def _registers(self) -> int | None:
        """Plain arithmetic runs best under the engine's own cap. A loop or a search may need any number."""
        used = names.words(self.code)
        if used & {"for", "while", "goto", "closest_point", "other"}:
            return None
        return 64 if used & {"noise", "curl_noise", "sample_volume"} or len(self.code) > _SHORT_CODE else 48

    def _isolated(self, functions: str) -> str:
        """Gives every name that the code uses the meaning that its author expects, and then restores the old one."""
        own_macros = names.macro_names(self.code)
        declared = names.file_scope_names(self._code["header"]) - own_macros
        used = names.words(self.code) | {each.name for each in self._parameters}
        macros = {name: f"{name} {name}_" for name in used & names.engine_macros()}  # as in Attribute.field
        members = names.member_names("\n".join([self.code, functions, *self._plain_names.values()]))
        macros |= {
            head.partition("(")[0]: f"{head} {b}" for head, b in self._plain_names.items() if head not in members
        }
        macros |= {name: f"{name} {name}_{self.suffix}" for name in declared}
        # A macro would rename the member in `p.heat` along with a function called `heat`.
        macros |= dict.fromkeys(declared & members, "")
        renamed = names.file_scope_names(self._pieces["header"].text) & members - own_macros
        code = _FREE_NAME.sub(
            lambda found: found[0] + f"_{self.suffix}" * (found[1] in renamed), self.text("header") + functions
        )
        macros = {name: macros[name] for name in sorted(macros.keys() & used)} | dict.fromkeys(sorted(own_macros), "")
        before = [f'#pragma push_macro("{n}")\n#undef {n}' + f"\n#define {m}" * bool(m) for n, m in macros.items()]
        after = [f'#undef {name}\n#pragma pop_macro("{name}")' for name in macros]
        return "\n".join([*before, code, '#line 1 "generated"', *after])


def _prepared(piece: Piece) -> str:
    _require_pairs(piece)
    if found := _bare_tuple(names.without_comments(piece.text)):
        listed, length = found
        line = piece.first_line + piece.text.partition(listed)[0].count("\n") * (listed in piece.text)
        remedy = f"(float{length}){listed}" if listed[0] == "(" else "[i][j]"
        raise ArgumentError(f"{piece.origin}:{line}: in OpenCL C, {listed} is only its last number; write {remedy}")
    text = _QUOTED_EVENT.sub(r"\1\2", piece.text)
    return _DOUBLE.sub(lambda found: found[0] + "f" * bool(found[1]), text)


def _require_pairs(piece: Piece) -> None:
    """A brace or a comment without its partner would be reported in the generated code that follows."""
    opened: list[re.Match[str]] = []
    counts_braces = not re.search(r"#\s*(if|define)", piece.text)
    for mark in re.finditer(r"//.*|/\*[\s\S]*?\*/|\"[^\"\n]*\"|'.'|/\*|[{}]", piece.text):
        if mark[0] == "}" and opened:
            opened.pop()
        elif mark[0] == "/*" or (counts_braces and mark[0] in "{}"):
            opened.append(mark)
            if mark[0] != "{":
                break
    if opened:
        line = piece.first_line + piece.text.count("\n", 0, opened[-1].start())
        raise BuildError(f"{piece.origin}:{line}: error: this {opened[-1][0]} has no partner")


def with_absolute_includes(piece: Piece) -> str:
    """Returns a file's text in a form that finds its includes from anywhere."""

    def absolute(found: re.Match[str]) -> str:
        path = piece.folder / found[1] if piece.folder else None
        return f'#include "{path.as_posix()}"' if path and path.is_file() else found[0]

    return _INCLUDE.sub(absolute, piece.text)


def _included(piece: Piece) -> list[str]:
    """Returns the texts of the user's own files that a piece includes. The build reports any that is missing."""
    named = [(piece.folder or Path()) / name for name in _INCLUDE.findall(names.without_comments(piece.text))]
    paths = [path for each in named for path in source_files(each) if path.is_file()]
    return [read_source(path) for path in paths if not path.is_relative_to(Path(__file__).parents[2])]


def _bare_tuple(code: str) -> tuple[str, int] | None:
    """Finds an `[i, j]`, or an `(x, y, z)` that follows no type or function, and its length. C reads the last alone."""
    opened: list[list[int]] = []  # for each open bracket, where it and its commas are
    for mark in re.finditer(r"[][({,})]", code):
        if mark[0] in "[({":
            opened.append([mark.start()])
        elif opened and mark[0] == ",":
            opened[-1].append(mark.start())
        elif opened:
            start, *commas = opened.pop()
            listed = code[start : mark.end()]
            if mark[0] == "}" or not 1 <= len(commas) <= 3 or (len(commas) != 2 and _SIDE_EFFECT.search(listed)):
                continue
            if mark[0] == "]" or not re.search(r"([\w)](?<!\breturn)|__attribute__\s*\()\s*$", code[:start]):
                return listed, len(commas) + 1
    return None
