"""Matching arguments, given by position or name, to a kernel's parameters."""

import inspect
import keyword
from collections.abc import Mapping, Sequence
from operator import itemgetter
from typing import Any

from clarion.compute._launch.parameters import Parameter
from clarion.compute._queues.event import Event
from clarion.errors import ArgumentError


class Signature:
    def __init__(self, kernel_name: str, parameters: Sequence[Parameter], annotations: Mapping[str, object]) -> None:
        """`annotations` gives the Python type that `inspect.signature` shows for each kind of parameter."""
        self._annotations = annotations
        self.parameters = parameters
        self.by_name = {parameter.name: parameter for parameter in parameters}
        self._names = tuple(self.by_name)
        self._getters = [itemgetter(*self._names[first:]) for first in range(len(self._names))]
        self.kernel_name = kernel_name
        # `in` and `lambda` are common names in C, and Python can write them only as `in_` and `lambda_`.
        self._python_names = {name: self._escaped(name) for name in self.by_name if keyword.iskeyword(name)}
        self._c_names = {escaped: name for name, escaped in self._python_names.items()}

    def __str__(self) -> str:
        return f"{self.kernel_name}({', '.join(parameter.declaration for parameter in self.parameters)})"

    def _escaped(self, name: str) -> str:
        while name in self.by_name:
            name += "_"
        return name

    def for_python(self, bound: Mapping[str, Any]) -> inspect.Signature:
        """Bound parameters come last, as keywords with their arguments for defaults."""
        parameters = [
            inspect.Parameter(
                self._python_names.get(each.name, each.name),
                inspect.Parameter.KEYWORD_ONLY if each.name in bound else inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=bound.get(each.name, inspect.Parameter.empty),
                annotation=self._annotations.get(each.kind, each.type or inspect.Parameter.empty),
            )
            for each in sorted(self.parameters, key=lambda each: each.name in bound)
        ]
        return inspect.Signature(parameters, return_annotation=Event)

    def name_arguments(self, bound: Mapping[str, Any], args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """One call's arguments by name. Those given by position go to the parameters that are not bound."""
        if self._c_names:
            kwargs = {self._c_names.get(name, name): value for name, value in kwargs.items()}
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

    def arrange(self, bound: dict[str, Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Sequence[Any]:
        """Every argument, in the order of the parameters. One given by name overrides a bound one."""
        named = bound | kwargs if bound else kwargs
        if named and not (bound and args) and len(args) + len(named) == len(self._names):
            try:  # the usual call, in which keywords name only the parameters after the positional ones
                found = self._getters[len(args)](named)
                return (*args, *found) if len(named) > 1 else (*args, found)
            except KeyError:
                pass
        named = bound | self.name_arguments(bound, args, kwargs)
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


class PythonSignature:
    """`__signature__` for a kernel or a launch. A property would break `inspect.signature` of the class itself."""

    def __get__(self, instance: Any, owner: type | None = None) -> inspect.Signature | None:
        if instance is None:
            return None
        signature: Signature = instance._invoker.signature
        return signature.for_python(getattr(instance, "_bound", {}))
