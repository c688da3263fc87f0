"""One launch of a kernel, as the two methods of checking see it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pyopencl as cl

from clarion.compute._context_base import ContextBase
from clarion.compute._debug.callers import launching_lines
from clarion.compute._debug.copies import Argument, buffer_arguments, regions_of
from clarion.compute._launch.launch import Launch
from clarion.compute._programs.build import Built
from clarion.errors import KernelError


class Call:
    """Its arguments have been checked, and are set on `kernel`."""

    def __init__(
        self, context: ContextBase, built: Built, kernel: cl.Kernel, launch: Launch, values: Sequence[Any]
    ) -> None:
        self.context, self.built, self.kernel, self.launch, self.values = context, built, kernel, launch, values
        self.name, self.parameters = launch._invoker.name, launch._invoker.signature.parameters
        self.size, self.group, self.offset, self.queue = launch._range
        self.arguments = buffer_arguments(self.parameters, values)
        self.regions = regions_of(self.arguments)
        self.place = self._place()

    def _place(self) -> str:
        items = " x ".join(f"{each:,}" for each in self.size)
        groups = f" in groups of {' x '.join(map(str, self.group))}" if self.group else ""
        lines = [f"  launched over {items} work-item{'s' * (items != '1')}{groups}"]
        for index, (where, text) in enumerate(launching_lines()):
            lines += [f"  called from {where}"] if index else [f"{lines.pop()}, at {where}"]
            lines += [f"    {text}"] * bool(text)
        return "\n".join(lines)

    @property
    def place_and_buffers(self) -> str:
        """For a crash, of which no more is known."""
        sizes = ", ".join(f"`{each.parameter.name}` has {each.length:,}" for each in self.arguments)
        return self.place + f"\n  elements: {sizes}" * bool(sizes)

    def error(self, findings: Sequence[str]) -> KernelError:
        return KernelError("\n".join([*findings, self.place]))


def elements(count: int) -> str:
    return f"{count:,} element{'s' * (count != 1)}"


def named(arguments: Sequence[Argument]) -> str:
    return " or ".join(f"`{each.parameter.name}`" for each in arguments)
