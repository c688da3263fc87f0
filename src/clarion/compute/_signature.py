"""Matching arguments, given by position or name, to a kernel's parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from clarion.compute._parameters import Parameter
from clarion.errors import ArgumentError


class Signature:
    def __init__(self, kernel_name: str, parameters: Sequence[Parameter]) -> None:
        self.parameters = parameters
        self.by_name = {parameter.name: parameter for parameter in parameters}
        self.kernel_name = kernel_name

    def __str__(self) -> str:
        return f"{self.kernel_name}({', '.join(parameter.declaration for parameter in self.parameters)})"

    def name_arguments(self, bound: Mapping[str, Any], args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """One call's arguments by name. Those given by position go to the parameters that are not bound."""
        if not args:
            return kwargs
        free = [name for name in self.by_name if name not in bound]
        if len(args) > len(free):
            others = f", besides the {len(bound)} bound" if bound else ""
            raise ArgumentError(f"kernel {self} takes {len(free)} arguments{others}, but got {len(args)}")
        named = dict(zip(free, args, strict=False))
        if twice := kwargs.keys() & named.keys():
            raise self.by_name[min(twice)].refusal("given both by position and by name")
        return named | kwargs

    def arrange(self, bound: dict[str, Any], args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
        """Every argument, in the order of the parameters. One given by name overrides a bound one."""
        named = self.name_arguments(bound, args, kwargs)
        if bound:
            named = bound | named
        if len(named) == len(self.by_name):
            try:
                return [*map(named.__getitem__, self.by_name)]
            except KeyError:
                pass
        self.check_names(named)
        missing = ", ".join(f"`{each.declaration}`" for each in self.parameters if each.name not in named)
        raise ArgumentError(f"kernel {self.kernel_name}: no argument for {missing}")

    def check_names(self, named: Mapping[str, Any]) -> None:
        if unknown := named.keys() - self.by_name.keys():
            is_option = unknown & {"group", "offset", "queue"}
            hint = ": launch options go in kernel.over(size, ...)" if is_option else ""
            raise ArgumentError(f"kernel {self} has no parameter named {', '.join(sorted(unknown))}{hint}")
