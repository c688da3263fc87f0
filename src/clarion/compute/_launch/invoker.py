"""Generates, for one kernel, the function that checks its arguments, sets them and queues it.

A loop over parameter objects would cost more than the driver's own launch. Here each parameter gets a few straight
lines, and one whose argument is that of the last launch costs a single comparison. No user's text goes into the code.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from textwrap import indent
from typing import Any, TypeAlias

import pyopencl as cl

from clarion.compute._driver import check_process, device_error, driver_call
from clarion.compute._launch.arrays import ArrayArgument, new_token
from clarion.compute._launch.parameters import (
    LocalParameter,
    ObjectParameter,
    Parameter,
    UnresolvedParameter,
    ValueParameter,
)
from clarion.compute._launch.signature import Signature
from clarion.compute._queues.event import Event
from clarion.errors import ArgumentError
from clarion.types import DataType
from clarion.types.convert import PACK_ERRORS, layout

Function: TypeAlias = Callable[[Any, Sequence[Any]], Event]  # takes a Launch and its arguments

# last{i} identifies the argument that the driver holds. It is cleared first, so an interrupt never leaves it wrong.
_OBJECT = """
try:
    token = arg{i}._token
except AttributeError:
    token = None if arg{i} is None else new_token(arg{i})
if token is not last{i}:
    last{i} = UNSET
    set_object({i}, check{i}(arg{i}, None))
    last{i} = token
"""
# Only an immutable number may be recognised by identity.
_SCALAR = """
if arg{i} is not last{i}:
    last{i} = UNSET
    if type(arg{i}) is float or type(arg{i}) is int:
        try:
            set_bytes({i}, pack{i}(arg{i}))
        except PACK_ERRORS:
            set_bytes({i}, check{i}(arg{i}, None))
        last{i} = arg{i}
    else:
        set_bytes({i}, check{i}(arg{i}, None))
"""
# held{i} is a tuple of numbers that packs to last{i}. It is looked for only once a value has been repeated.
_VECTOR = """
if arg{i} is not held{i}:
    try:
        data = pack{i}(*arg{i}) if type(arg{i}) is tuple else check{i}(arg{i}, None)
    except (*PACK_ERRORS, ValueError):
        data = check{i}(arg{i}, None)
    if data != last{i}:
        last{i} = held{i} = UNSET
        set_bytes({i}, data)
        last{i} = data
    elif held{i} is UNSET and is_immutable(arg{i}):
        held{i} = arg{i}
"""
_BYTES = """
set_bytes({i}, check{i}(arg{i}, None))
"""
_LOCAL = """
nbytes = check{i}(arg{i}, group)
local_bytes += nbytes
if local_bytes > local_limit:
    refuse_local({i}, local_bytes)
if nbytes != last{i}:
    last{i} = UNSET
    set_object({i}, LocalMemory(nbytes))
    last{i} = nbytes
"""
_FUNCTION = """
def invoke(launch, args):
    {globals}
    [{args}] = args
    size, group, offset, queue = launch._range
    local_bytes = static_local_bytes
    try:
        with lock:
{body}
            if launch._unusual or queue._profiles:
                return launch._enqueue(kernel)
            return Event(enqueue(queue._raw, kernel, size, group, offset), queue)
    except (DriverError, TypeError, AttributeError) as error:
        fail(error)
    except ArrayArgument:
        pass
    return launch._call_with_arrays(args)
"""


class Invoker:
    """Holds a kernel's launch function. It is generated at the first launch, as many kernels never run."""

    def __init__(self, kernel: cl.Kernel, signature: Signature, device: cl.Device) -> None:
        self.signature = signature
        self.name = signature.kernel_name
        self.arity = len(signature.parameters)
        self.function: Function | None = None
        self.wrap: Callable[[Function], Function] | None = None  # set in checked mode
        self._kernel = kernel
        self._device = device
        self._lock = threading.Lock()

    def generate(self) -> Function:
        with driver_call(f"launch kernel {self.name}"), self._lock:
            if self.function is None:
                function = _generate(self._kernel, self.name, self.signature.parameters, self._device)
                self.function = self.wrap(function) if self.wrap else function
            return self.function


def _is_number(type: DataType) -> bool:
    return type.lanes == 1 and type.scalar.kind != "V"


def _is_immutable(vector: object) -> bool:
    return isinstance(vector, tuple) and set(map(type, vector)) <= {int, float}


def _generate(kernel: cl.Kernel, name: str, parameters: Sequence[Parameter], device: cl.Device) -> Function:
    """Call this before any argument is set, while the driver reports only the local memory that the source declares."""
    static_local_bytes = kernel.get_work_group_info(cl.kernel_work_group_info.LOCAL_MEM_SIZE, device)
    local_limit = device.local_mem_size
    if static_local_bytes > local_limit:
        raise ArgumentError(
            f"kernel {name} declares {static_local_bytes:,} bytes of local memory, but the device has {local_limit:,}"
        )

    def refuse_local(index: int, total: int) -> None:
        raise parameters[index].refusal(f"needs {total:,} bytes of local memory, but the device has {local_limit:,}")

    def fail(error: Exception) -> None:
        check_process()
        if not isinstance(error, cl.Error):
            raise error
        if error.code == cl.status_code.INVALID_ARG_SIZE:
            unresolved = ", ".join(
                f"`{each.declaration}`" for each in parameters if isinstance(each, UnresolvedParameter)
            )
            raise ArgumentError(f"kernel {name}: an argument has the wrong size in bytes; check {unresolved}") from None
        raise device_error(f"launch kernel {name}", error) from None

    unset = object()
    scope: dict[str, Any] = {
        "UNSET": unset,
        "PACK_ERRORS": PACK_ERRORS,
        "ArrayArgument": ArrayArgument,
        "DriverError": cl.Error,
        "Event": Event,
        "LocalMemory": cl.LocalMemory,
        "enqueue": cl.enqueue_nd_range_kernel,
        "fail": fail,
        "is_immutable": _is_immutable,
        "kernel": kernel,
        "local_limit": local_limit,
        "lock": threading.Lock(),  # a kernel's arguments are state in the driver, shared by all threads
        "new_token": new_token,
        "refuse_local": refuse_local,
        # set_arg reaches bytes and local memory only after throwing C++ exceptions, which takes 10 µs.
        "set_bytes": kernel._set_arg_buf,  # type: ignore[attr-defined]
        "set_object": kernel.set_arg,
        "static_local_bytes": static_local_bytes,
    }
    body = ""
    for i, parameter in enumerate(parameters):
        scope |= {f"last{i}": unset, f"held{i}": unset, f"check{i}": parameter.check}
        if isinstance(parameter, ValueParameter) and parameter.type and _is_number(parameter.type):
            scope[f"pack{i}"] = layout(parameter.type).pack
            body += _SCALAR.format(i=i)
        elif isinstance(parameter, ValueParameter) and parameter.type and parameter.type.lanes > 1:
            scope[f"pack{i}"] = layout(parameter.type).pack
            body += _VECTOR.format(i=i)
        elif isinstance(parameter, ObjectParameter):
            body += _OBJECT.format(i=i)
        else:
            body += (_LOCAL if isinstance(parameter, LocalParameter) else _BYTES).format(i=i)
    indices = range(len(parameters))
    source = _FUNCTION.format(
        globals="; ".join(f"global last{i}, held{i}" for i in indices),
        args=", ".join(f"arg{i}" for i in indices),
        body=indent(body, " " * 12),
    )
    exec(compile(source, f"<launch of {name}>", "exec"), scope)
    invoke: Function = scope.pop("invoke")  # left in its own globals, it would form a cycle
    return invoke
