"""A kernel module is an OpenCL C file, with all that the generator must know to join it to the others."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from clarion.errors import ArgumentError, FileError
from clarion.files import as_path
from clarion.particles._codegen.structs import Fields, Layout
from clarion.records import suggestion
from clarion.types import DataType

PUBLIC_HOOKS = ("acceleration", "velocity", "describe")


@dataclasses.dataclass(frozen=True, eq=False)
class KernelModule:
    """The OpenCL C of a model or a force: its file, and what that needs and provides.

    `parameters` and `uniforms` are the fields of a C struct named `struct`. A parameter is read from the record's
    setting or property of that name. A model's solver gives the `uniforms` in every step, and the `buffers`.
    `hooks` names the file's function for each of "acceleration", "velocity" and "describe" that it has.

    The file is read whenever a system builds a program. A parameter or a uniform is a `float32`, `int32` or `uint32`,
    or an array such as `clarion.float32[3]`, which `vload3(0, self->name)` reads. Changing a value compiles nothing.

    A hook takes `constant Struct *self` if there is a struct, then `const System *system`, then its own arguments, and
    last the module's buffers.

    - `acceleration` takes `uint slot, float3 position, float3 velocity, float age, float time`. It returns a `float3`,
      which is added to the forces. It is called half way through the step, at `position + velocity * dt / 2`, which
      makes the leapfrog method. A kernel that computes forces beforehand must use those positions too, as
      examples/galaxies.cl does.
    - `velocity` takes `float3 position, float time`, and returns a `float3`. The model must set `takes_forces = False`.
    - `describe` takes `uint slot, Particle *particle`, and sets the attributes that are not stored.

    The first two may be called for free slots, and for up to 31 past the capacity. Those results are ignored.

    A `System` has these members. A kernel's own variables must not have the names of these arrays.

    - `x`, `y`, `z`, and each stored attribute, by slot.
    - `vx`, `vy`, `vz`, unless `takes_forces` is false.
    - `age`, which is negative in a free slot. It may be null unless the model has a solver of its own.
    - Each buffer, as `model_` and its name.
    - `params->model`, the module's struct.
    - `params->uniforms`, with the step's length `dt`, the `time` at its end, and the system's `seed`.
    """

    source: Path | None
    struct: str = ""
    _: dataclasses.KW_ONLY
    parameters: Fields = dataclasses.field(default_factory=dict)
    uniforms: Fields = dataclasses.field(default_factory=dict)
    buffers: Mapping[str, DataType] = dataclasses.field(default_factory=dict)
    hooks: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def __post_init__(self) -> None:
        self._check()
        object.__setattr__(self, "_layouts", (Layout(self.parameters), Layout(self.uniforms)))

    def _check(self) -> None:
        source = as_path("KernelModule.source", self.source).resolve()
        if not source.is_file():
            raise FileError(f"KernelModule.source: there is no file {source}")
        object.__setattr__(self, "source", source)
        if (self.parameters or self.uniforms) and not self.struct:
            raise ArgumentError("KernelModule: give a name to the `struct` that holds its parameters")
        names = *self.parameters, *self.uniforms, *self.buffers, *self.hooks.values(), self.struct or "Unused"
        require_identifiers("KernelModule", names)
        for hook in self.hooks:
            if hook not in PUBLIC_HOOKS:
                raise ArgumentError(f"KernelModule: there is no hook {hook!r}; {suggestion(hook, PUBLIC_HOOKS)}")
        for name, type in self.buffers.items():
            if not isinstance(type, DataType):
                raise ArgumentError(
                    f"KernelModule: the buffer {name} needs a type such as clarion.float4, not {type!r}"
                )


class Array(NamedTuple):
    """One of a system's arrays on the device."""

    name: str
    type: DataType
    fill: float = 0  # what it holds before any birth
    length: int | None = None  # None means one element per slot; only such arrays are saved
    optional: bool = False  # whether it is null until something needs it


@dataclasses.dataclass(frozen=True, eq=False, kw_only=True)
class EngineModule(KernelModule):
    """One of Clarion's own modules. It may implement any hook that a kernel file declares with `HOOK`."""

    arrays: tuple[Array, ...] = ()
    requires: tuple[EngineModule, ...] = ()  # further modules that come with it
    declarations: str = ""  # generated types that its file needs
    text: str = ""  # generated code that follows its file
    epilogue: str = ""  # a user's code, which goes last so that its macros reach nothing else
    folders: tuple[Path, ...] = ()  # where that code's includes are
    writes_buffers: bool = False
    writes_while_moving: bool = False  # whether moving a batch stores anything, so that it cannot be done twice
    registers: int | None = 48  # the fewest GPU registers with which it runs well, if that is known

    def _check(self) -> None:
        pass


class Instance(NamedTuple):
    """One use of a module in a program."""

    module: KernelModule
    field: str = ""  # its field in the struct `Parameters`, and the prefix of its buffers' names
    number: int | None = None  # passed to its hooks as a constant
    length: int | None = None  # makes the field an array


def layouts(module: KernelModule) -> tuple[Layout, Layout]:
    """Returns the layouts of a module's parameters and of its uniforms, which follow them in its struct."""
    found: tuple[Layout, Layout] = vars(module)["_layouts"]
    return found


def require_identifiers(owner: str, names: Iterable[object]) -> None:
    for name in names:
        if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII)):
            raise ArgumentError(f"{owner}: {name!r} is not a C identifier")
