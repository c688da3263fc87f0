"""Asking a device's compiler what only it knows: its own macros, and where it puts each field."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._devices import quirks
from clarion.compute._driver import driver_call
from clarion.compute._programs.build import compile_text
from clarion.compute._programs.source import BUNDLED, read_source
from clarion.errors import BuildError
from clarion.types.datatype import BY_NAME
from clarion.types.layout import Description

_CONDITION = re.compile(r"^[ \t]*#[ \t]*(?:if|ifdef|ifndef|elif)\b((?:\\\n|.)*)", re.MULTILINE)
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
_DRIVERS_NAME = re.compile(rf"\b(?!__has_|__is_|__LINE__|__FILE__)(?:{'|'.join(quirks.MACRO_PREFIXES)})\w+", re.ASCII)
_MACRO_LENGTH = 64


def predefined_macros(context: ContextBase, source: str, flags: Sequence[str]) -> list[str]:
    """-D and -U options that make another compiler take the branches of this source that the device's takes."""
    source = source.replace(read_source(BUNDLED / "quirks.h"), "")  # it declares no type, so it is not worth a build
    tested = {name for condition in _CONDITION.findall(source) for name in _DRIVERS_NAME.findall(condition)}
    names = sorted(tested - set(_DEFINITION.findall(source)))
    if not names:
        return []
    prelude = """
        #define CLARION_QUOTE(text) #text
        #define CLARION_TEXT(macro) "=" CLARION_QUOTE(macro)
        """
    body = ""
    for index, name in enumerate(names):
        prelude += f"#ifdef {name}\nconstant char text{index}[] = CLARION_TEXT({name});\n#endif\n"
        body += f"""
            #ifdef {name}
            for (int i = 0; i < {_MACRO_LENGTH} && text{index}[i]; i++)
                clarion_out[{index * _MACRO_LENGTH} + i] = text{index}[i];
            #endif
            """
    characters = np.array(_run(context, prelude, body, flags, len(names) * _MACRO_LENGTH), "u1")
    options = []
    for name, text in zip(names, characters.view(f"S{_MACRO_LENGTH}"), strict=True):
        options += [f"-U{name}", f"-D{name}{text.decode(errors='replace')}"] if text else [f"-U{name}"]
    return options


def confirm(
    context: ContextBase, source: str, flags: Sequence[str], types: Mapping[str, Description]
) -> dict[str, Description]:
    """The types with the device's own offsets and struct sizes.

    A type is left out if the device disagrees about the kind or the count of its numbers.
    """
    questions = [
        (name, *question)
        for name, description in types.items()
        for question in _questions(description, f"(*(global {name} *)clarion_out)")
    ]
    if not questions:
        return dict(types)
    body = "".join(f"clarion_out[{index}] = {question[1]};\n" for index, question in enumerate(questions))
    # A macro that is defined after a struct may have the name of one of its fields.
    hiding = set(_DEFINITION.findall(source.replace(quirks.PRELUDE, ""))) & set(re.findall(r"\w+", body))
    hiding -= {"global", "char", "sizeof"}
    prelude = source + "".join(f"\n#undef {name}" for name in sorted(hiding))
    confirmed = dict(types)
    answers = _run(context, prelude, body, flags, len(questions))
    for (name, _, holder, key), answer in zip(questions, answers, strict=True):
        if holder is not None:
            holder[key] = answer
        elif answer != key:
            confirmed.pop(name, None)
    return confirmed


def _questions(type: Description, value: str) -> Iterator[tuple[str, Description | None, Any]]:
    """C expressions that measure a value's layout.

    Each comes with the dict and key in which to store its result, or else with None and the result that it must have.
    """
    if "fields" in type:
        yield f"sizeof({value})", type, "size"
        for field in type["fields"]:
            member = f"{value}.{field['name']}"
            yield f"(global char *)&{member} - (global char *)&{value}", field, "offset"
            yield from _questions(field["type"], member)
    elif "element" in type:
        yield f"sizeof({value}) / sizeof({value}[0])", None, type["count"]
        yield from _questions(type["element"], f"{value}[0]")
    elif "pointer" in type:
        yield f"sizeof({value})", type, "pointer"
    elif type.get("builtin") == "bool":
        yield f"sizeof({value})", None, 1
    elif builtin := BY_NAME.get(type.get("builtin", "")):
        yield f"sizeof({value})", None, builtin.itemsize
        # Few devices can compute with a half, and none with an atomic.
        if builtin.itemsize >= 4 and builtin.scalar != np.float16 and "atomic" not in type:
            # The conditional has the lane's type, and never reads it. Half of 1 is 0 only for an integer.
            lane = value if builtin.lanes == 1 else f"{value}.s0"
            yield f"(1 ? 1 : {lane}) / 2 > 0", None, builtin.scalar.kind == "f"


def _run(context: ContextBase, prelude: str, body: str, flags: Sequence[str], count: int) -> list[int]:
    source = f"{prelude}\n__kernel void clarion_probe(__global long *clarion_out) {{\n{body}}}\n"
    device, answers = context.device._raw, np.zeros(count, "i8")
    with driver_call("confirm a struct's layout"):
        # With argument info, NVIDIA would fail on any kernel in the source that has no parameters.
        program, log = compile_text(context._raw, [context.device], source, [*flags, "-w"], "probe", has_arg_info=False)
        if program is None:
            raise BuildError(log)
        queue = cl.CommandQueue(context._raw, device)  # the context's own may be busy, or waiting for the caller
        out = cl.Buffer(context._raw, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=answers)
        kernel = cl.Kernel(program, "clarion_probe")
        kernel.set_arg(0, out)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), (1,))
        cl.enqueue_copy(queue, answers, out)
    return [int(answer) for answer in answers]
