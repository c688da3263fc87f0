"""A compiled program: a namespace of kernels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pyopencl as cl

from clarion.compute._driver import driver_call
from clarion.compute._launch.kernel import Kernel
from clarion.compute._programs.build import Built
from clarion.compute._programs.source_types import SourceTypes
from clarion.compute._resource import Resource
from clarion.errors import ArgumentError

if TYPE_CHECKING:
    from clarion.compute._context import Context


class MissingKernelError(ArgumentError, AttributeError, KeyError):
    """It is an AttributeError and a KeyError too, which `hasattr` and users of mappings expect."""

    __str__ = Exception.__str__  # KeyError's would quote the message


class Program(Resource):
    """A compiled program, made by `Context.program`.

    Get a kernel as `program.name` or `program["name"]`. A kernel named `context`, `dtype`, `log` or `binary` needs the
    second form. Iterating gives the names.
    """

    def __init__(self, context: Context, built: Built) -> None:
        self.context = context
        self.__built, raw = built, built.raw
        self.__types = types = SourceTypes(context, built)
        with driver_call("load a program's kernels"):
            has_kernels = raw.get_info(cl.program_info.NUM_KERNELS)  # NVIDIA crashes if asked to name none
            names = str(raw.get_info(cl.program_info.KERNEL_NAMES)).split(";") if has_kernels else []
            kernels = [Kernel(context, built, types, name) for name in names if name]
        self.__kernels = {kernel.name: kernel for kernel in kernels}
        # Plain attributes, because going through __getattr__ would add a third to the cost of a launch.
        for name, kernel in self.__kernels.items():
            if name not in vars(self) and not hasattr(Program, name):
                setattr(self, name, kernel)

    @property
    def log(self) -> str:
        """The compiler's warnings, at your own files and lines. NVIDIA's compiler reports none."""
        return self.__built.log

    @property
    def binary(self) -> bytes:
        """The compiled program with its source and signatures, for `Context.program_from_binary`."""
        return self.__built.to_bytes()

    def dtype(self, name: str) -> np.dtype[Any]:
        """The NumPy dtype of a struct, union, enum or typedef in the source, with the device's layout.

        "Node" also finds `struct Node`. Headers, macros and the `packed` and `aligned` attributes all count.

        - A vector or an array becomes a field with a shape. `float3 v[5]` has the shape (5, 4), so use `[..., :3]`.
        - A struct or union becomes a nested dtype. The members of an anonymous one become fields of the enclosing type.
        - An enum becomes int32, unless its values need another type. An atomic becomes the plain number.
        - `size_t` and its relatives become integers as wide as the device's addresses.
        - A pointer becomes opaque bytes, which mean nothing on the host. As a value, None is the null pointer.
        """
        return self.__types.dtype(name)

    def __getitem__(self, name: str) -> Kernel:
        try:
            return self.__kernels[name]
        except KeyError:
            raise MissingKernelError(f"no kernel is named {name!r}: the program has {self.__names()}") from None

    def __getattr__(self, name: str) -> Kernel:
        return self[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.__kernels)

    def __repr__(self) -> str:
        return f"<Program with {self.__names()}>"

    def __names(self) -> str:
        return ", ".join(self.__kernels) or "no kernels"
