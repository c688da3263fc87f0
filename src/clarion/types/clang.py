"""The types that OpenCL C declares, as libclang reads them. Importing this loads libclang.

A type is described in plain JSON, in one of five forms:

    {"builtin": "float3"}                                       also bool, samplers and images; may be "atomic"
    {"element": TYPE, "count": 4}
    {"name": "Body", "size": 48, "fields": [{"name": "mass", "offset": 0, "type": TYPE}, ...]}
    {"pointer": 8}                                              its size
    {"refused": "a bit-field", "path": ["flag"]}                the host cannot share it, because of that field
"""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from clang import cindex

from clarion.types.datatype import BY_NAME
from clarion.types.layout import Description

__all__ = ["read_types"]

_ALIAS = "clarion_alias_"
_TAGS = {
    cindex.CursorKind.STRUCT_DECL: "struct",
    cindex.CursorKind.UNION_DECL: "union",
    cindex.CursorKind.ENUM_DECL: "enum",
}
_QUALIFIERS = re.compile(r"\b(?:const|volatile|signed|__private|__global|__constant|__local|__\w+_(?:only|write)) ")
_OPAQUE = re.compile(r"sampler_t|image[123]d\w*_t")
_FLAGS = ["-x", "cl", "-target", "spir64", "-cl-std=CL1.2", "-cl-no-stdinc", "-ferror-limit=0", "-w"]
_PRELUDE = "\n".join(
    [
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable",
        *(f"typedef unsigned {name} u{name};" for name in ("char", "short", "int", "long")),
        *(
            f"typedef {name.rstrip('0123456789')} {name} __attribute__((ext_vector_type({type.lanes})));"
            for name, type in BY_NAME.items()
            if type.lanes > 1
        ),
        "",
    ]
)


class _UnreadableError(Exception):
    """The type is incomplete, or rests on something that only the driver declares."""


def read_types(source: str, flags: Sequence[str], aliases: Mapping[str, str]) -> dict[str, Description]:
    """Every readable type at file scope, by its name in C: "real", "Body", "struct Node".

    `aliases` gives the scalars behind names such as size_t.
    Errors elsewhere are expected, since no built-in function or constant is declared here.
    """
    skip_bodies = cindex.TranslationUnit.PARSE_SKIP_FUNCTION_BODIES
    # Under other names, since Clang itself declares the atomics from OpenCL C 2.0 on.
    prelude = _PRELUDE + "".join(
        f"typedef {scalar} {_ALIAS}{name};\n#define {name} {_ALIAS}{name}\n" for name, scalar in aliases.items()
    )
    files = [("source.cl", prelude + source)]
    unit = cindex.Index.create().parse("source.cl", [*_FLAGS, *flags], files, skip_bodies)
    types: dict[str, Description] = {}
    pending = [cursor for cursor in unit.cursor.get_children() if cursor.location.offset >= len(prelude)]
    for cursor in pending:
        if cursor.kind == cindex.CursorKind.TYPEDEF_DECL:
            name = cursor.spelling
        elif cursor.kind in _TAGS:
            # A tag that is declared inside a struct has file scope too.
            pending += [child for child in cursor.get_children() if child.kind.is_declaration()]
            name = cursor.type.spelling
            if not re.fullmatch(r"(struct|union|enum) \w+", name):
                continue
        else:
            continue
        try:
            types[name] = _describe(cursor.type)
        except _UnreadableError:
            continue
    return types


def _describe(type: Any) -> Description:
    declaration = type.get_declaration()
    if cindex.conf.lib.clang_isInvalidDeclaration(declaration):
        raise _UnreadableError
    if declaration.kind == cindex.CursorKind.TYPEDEF_DECL:
        mark = {"atomic": True} if declaration.spelling.startswith(f"{_ALIAS}atomic_") else {}
        return _describe(declaration.underlying_typedef_type) | mark
    if declaration.kind == cindex.CursorKind.ENUM_DECL:
        return _describe_enum(declaration)
    if declaration.kind in _TAGS:
        return _describe_record(type.get_canonical())
    canonical = type.get_canonical()
    if canonical.get_array_size() >= 0:
        element = _describe((type if type.get_array_size() >= 0 else canonical).get_array_element_type())
        return element if "refused" in element else {"element": element, "count": canonical.get_array_size()}
    if canonical.get_pointee().spelling:
        return {"pointer": canonical.get_size()}
    if "ext_vector_type" in canonical.spelling:
        name = f"{_builtin_name(canonical.element_type)}{canonical.element_count}"
    else:
        name = _builtin_name(canonical)
    if name in ("bool", "_Bool"):
        return {"builtin": "bool"}
    if name not in BY_NAME and not _OPAQUE.fullmatch(name):
        raise _UnreadableError
    return {"builtin": name}


def _builtin_name(type: Any) -> str:
    return _QUALIFIERS.sub("", type.get_canonical().spelling).replace("unsigned ", "u")


def _describe_enum(declaration: Any) -> Description:
    """Clang stores an enum without negative values as unsigned, but its constants are ints, as users expect."""
    name = _builtin_name(declaration.enum_type)
    if name not in BY_NAME:
        raise _UnreadableError
    values = [child.enum_value for child in declaration.get_children() if child.kind.is_declaration()]
    return {"builtin": "int" if name == "uint" and all(0 <= value < 2**31 for value in values) else name}


def _describe_record(type: Any) -> Description:
    if type.get_size() <= 0:
        raise _UnreadableError
    fields = []
    for field in type.get_fields():
        member, offset = _describe(field.type), field.get_field_offsetof() // 8
        is_named = field.spelling.isidentifier()
        if field.is_bitfield():
            member = {"refused": "a bit-field", "path": []}
        if "refused" in member:
            return member | {"path": [field.spelling] * is_named + member["path"]}
        if is_named:
            fields.append({"name": field.spelling, "offset": offset, "type": member})
        else:  # the members of an anonymous struct or union belong to the enclosing one
            fields += [inner | {"offset": offset + inner["offset"]} for inner in member["fields"]]
    name = type.get_declaration().spelling
    return {"name": name if name.isidentifier() else "struct", "size": type.get_size(), "fields": fields}
