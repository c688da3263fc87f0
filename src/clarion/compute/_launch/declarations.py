"""Turns what the driver reports of a kernel's declaration into the parameters that check its arguments."""

from __future__ import annotations

import re
from typing import Any

import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._devices import quirks
from clarion.compute._launch.parameters import (
    IMAGE_TYPE,
    ImageParameter,
    LocalParameter,
    NamedPointerParameter,
    Parameter,
    PointerParameter,
    SamplerParameter,
    UnresolvedParameter,
    UnsupportedParameter,
    ValueParameter,
)
from clarion.compute._programs.build import Built
from clarion.compute._programs.source_types import SourceTypes
from clarion.types.datatype import BY_NAME

_SPACES = {
    cl.kernel_arg_address_qualifier.GLOBAL: "global",
    cl.kernel_arg_address_qualifier.CONSTANT: "constant",
    cl.kernel_arg_address_qualifier.LOCAL: "local",
}
_ACCESSES = {
    cl.kernel_arg_access_qualifier.READ_ONLY: "read_only",
    cl.kernel_arg_access_qualifier.WRITE_ONLY: "write_only",
    cl.kernel_arg_access_qualifier.READ_WRITE: "read_write",
}
_QUALIFIERS = re.compile(r"\b(?:const|volatile|restrict|signed|(?:__)?(?:read_only|write_only|read_write)) |\*")
_PIPE = 1 << 3  # CL_KERNEL_ARG_TYPE_PIPE, which OpenCL 1.2's headers lack


def read_parameters(
    context: ContextBase, built: Built, types: SourceTypes, kernel: cl.Kernel, kernel_name: str
) -> list[Parameter]:
    def ask_driver() -> list[list[Any]]:
        info = cl.kernel_arg_info
        questions = info.NAME, info.TYPE_NAME, info.ADDRESS_QUALIFIER, info.ACCESS_QUALIFIER, info.TYPE_QUALIFIER
        return [[kernel.get_arg_info(index, each) for each in questions] for index in range(kernel.num_args)]

    reported = built.memoize(f"kernel {kernel_name}", ask_driver)
    return [_parameter(context, types, kernel_name, info) for info in reported]


def _parameter(context: ContextBase, types: SourceTypes, kernel_name: str, info: list[Any]) -> Parameter:
    name, type_name, space, access = quirks.source_name(info[0]), info[1], _SPACES.get(info[2]), _ACCESSES.get(info[3])
    base = " ".join(map(quirks.source_name, _QUALIFIERS.sub("", type_name).replace("unsigned ", "u").split()))
    if "*" in type_name:
        declaration = f"{space} {base} *{name}"
        pointee = None if base == "void" else types.builtin(base)
        if space == "local":
            return LocalParameter(kernel_name, name, declaration, pointee)
        if pointee or base == "void":
            return PointerParameter(kernel_name, name, declaration, pointee, context)
        return NamedPointerParameter(kernel_name, name, declaration, context, base, types)
    declaration = f"{base} {name}"
    # Bytes given for one of these would be followed as a pointer.
    if base == "queue_t" or info[4] & _PIPE:
        return UnsupportedParameter(kernel_name, name, declaration, "pipes and device queues are not supported")
    is_builtin = base in BY_NAME or base == "sampler_t" or IMAGE_TYPE.fullmatch(base)
    builtin = base if is_builtin else types.builtin_name(base) or base
    # Only an image has an address space without being a pointer.
    is_image = IMAGE_TYPE.fullmatch(builtin) or space is not None
    if (is_image or builtin == "sampler_t") and not is_builtin and quirks.mistakes_opaque_typedefs(context.device._raw):
        reason = f"this driver cannot pass it through that typedef: declare the parameter as {builtin}"
        return UnsupportedParameter(kernel_name, name, declaration, reason)
    if builtin == "sampler_t":
        return SamplerParameter(kernel_name, name, declaration, None, context)
    if is_image:
        return ImageParameter(kernel_name, name, builtin, access, context)
    if builtin in BY_NAME:
        return ValueParameter(kernel_name, name, declaration, BY_NAME[builtin])
    if found := types.find(base):
        return ValueParameter(kernel_name, name, declaration, found.type)
    return UnresolvedParameter(kernel_name, name, declaration, types.why_unshareable(base))
