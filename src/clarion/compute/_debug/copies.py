"""A launch's buffer arguments, and the private copies of them on which a checked kernel works.

A copy ends where its argument does, even if that is a slice, a host array, or memory of OpenGL's or PyOpenCL's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import pyopencl as cl

from clarion.compute._launch.parameters import Parameter, PointerParameter
from clarion.compute._memory.allocation import ACCESSES, access_of


class Argument(NamedTuple):
    """A buffer that was given to a kernel."""

    position: int
    parameter: Parameter
    raw: cl.Buffer
    root: cl.Buffer  # the memory that `raw` is a part of
    span: range  # in the root's bytes
    itemsize: int

    @property
    def length(self) -> int:
        return len(self.span) // self.itemsize

    def element_at(self, byte: int) -> int:
        """The index at which the kernel reaches one of the root's bytes."""
        return (byte - self.span.start) // self.itemsize

    def distance_to(self, byte: int) -> int:
        return max(self.span.start - byte, byte + 1 - self.span.stop, 0)


class Region:
    """Arguments that overlap, and so must share a copy. Most regions have one."""

    def __init__(self, first: Argument) -> None:
        self.arguments, self.root, self.span = [first], first.root, first.span

    @property
    def flags(self) -> cl.mem_flags:
        """What kernels may do with it."""
        return ACCESSES[access_of(self.arguments[0].raw.flags)]

    def nearest(self, byte: int) -> list[Argument]:
        """The arguments that hold one of the root's bytes, or else those that come closest."""
        least = min(each.distance_to(byte) for each in self.arguments)
        return [each for each in self.arguments if each.distance_to(byte) == least]

    def copy_in(self, queue: cl.CommandQueue, kernel: cl.Kernel, copy: cl.Buffer, start: int = 0) -> list[cl.Buffer]:
        """Copies the region to `start`, and points the kernel there. The result must be kept until it has run."""
        cl._cl._enqueue_copy_buffer(queue, self.root, copy, len(self.span), self.span.start, start)
        parts = []
        for each in self.arguments:
            parts.append(copy.get_sub_region(start + each.span.start - self.span.start, len(each.span), self.flags))
            kernel.set_arg(each.position, parts[-1])
        return parts

    def copy_out(self, queue: cl.CommandQueue, copy: cl.Buffer, start: int = 0) -> None:
        if self.flags != cl.mem_flags.READ_ONLY:
            cl._cl._enqueue_copy_buffer(queue, copy, self.root, len(self.span), start, self.span.start)


def buffer_arguments(parameters: Sequence[Parameter], values: Sequence[Any]) -> list[Argument]:
    """Those that have any memory. An empty buffer, like None, reaches the kernel as a null pointer."""
    found = []
    for position, (parameter, value) in enumerate(zip(parameters, values, strict=True)):
        raw: Any = parameter.check(value, None) if isinstance(parameter, PointerParameter) else None
        if raw is not None:
            parent = raw.get_info(cl.mem_info.ASSOCIATED_MEMOBJECT)
            root, start = (raw, 0) if parent is None else (parent, raw.get_info(cl.mem_info.OFFSET))
            nbytes = min(raw.size, int(value.nbytes))  # shared and pooled memory is rounded up
            element = parameter.type or getattr(value, "type", value.dtype)
            found.append(Argument(position, parameter, raw, root, range(start, start + nbytes), element.itemsize))
    return found


def regions_of(arguments: Sequence[Argument]) -> list[Region]:
    """In the order of the kernel's parameters."""
    regions: list[Region] = []
    for each in sorted(arguments, key=lambda each: (each.root.int_ptr, each.span.start)):
        last = regions[-1] if regions else None
        if last and last.root.int_ptr == each.root.int_ptr and each.span.start < last.span.stop:
            last.arguments.append(each)
            last.span = range(last.span.start, max(last.span.stop, each.span.stop))
        else:
            regions.append(Region(each))
    return sorted(regions, key=lambda region: min(each.position for each in region.arguments))
