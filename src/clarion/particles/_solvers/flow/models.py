"""The Lorenz attractor, and a field of the user's own."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from clarion.particles._codegen.module import EngineModule, KernelModule
from clarion.particles._core.model import Model
from clarion.particles._user_code.formula import Formula
from clarion.records import Positive, setting
from clarion.types import float32


class Lorenz(Model, kind="lorenz"):
    """The Lorenz attractor, integrated by fourth-order Runge-Kutta."""

    max_step: Positive = setting(
        default=0.01, doc="The longest step that `advance` takes, in seconds.", span=(0.001, 0.05)
    )
    sigma: float = setting(default=10.0, doc="The Prandtl number.", span=(0, 30))
    rho: float = setting(default=28.0, doc="The Rayleigh number.", span=(0, 100))
    beta: float = setting(default=8 / 3, doc="The geometric factor.", span=(0, 10))

    takes_forces: ClassVar[bool] = False
    can_shard: ClassVar[bool] = True

    module: ClassVar[KernelModule | None] = EngineModule(
        Path(__file__).with_name("lorenz.cl"),
        "Lorenz",
        parameters={"sigma": float32, "rho": float32, "beta": float32},
        hooks={"sample_field": "lorenz_field"},
    )
    _why_not_finite: ClassVar[str] = (
        "the Lorenz system has diverged; lower the model's max_step, or start nearer to the attractor"
    )


class Flow(Formula, Model, kind="flow"):
    """Your own velocity field, of position `p` and time `t`, integrated by fourth-order Runge-Kutta.

    A path through the statements that meets no `return` gives zero. `parameters` and `header` are as for a `Rule`.
    """

    takes_forces: ClassVar[bool] = False
    can_shard: ClassVar[bool] = True
    _inputs: ClassVar[tuple[str, ...]] = "p", "v", "t", "age"
    _hook: ClassVar[str] = "sample_field"
    _hook_inputs: ClassVar[str] = "const Batch *batch, Vec position, lane time, Vec *velocity"
    _lanes: ClassVar[str] = "{batch->first, position, vec_zero(), batch->age, time}"
    _given: ClassVar[str] = "float3 p = particle.position; float t = context_->time;"
    _use: ClassVar[str] = "*velocity = each;"
