"""A force that the user writes as a formula."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from clarion.particles._codegen.module import EngineModule, Instance
from clarion.particles._forces.forces import Force
from clarion.particles._user_code.formula import Formula

# The types of its hook. A program that only adds particles has no integrator to bring them.
_FORCE_TYPES = EngineModule(Path(__file__).with_name("forces.cl"))


class CustomForce(Force, Formula, kind="custom"):
    """Your own acceleration, of position `p`, velocity `v`, the particle's `age` and time `t`.

    The whole particle is `particle`, which is read-only. A path through the statements that meets no `return` gives
    zero. `parameters` and `header` are as for a `Rule`.
    """

    _inputs: ClassVar[tuple[str, ...]] = "p", "v", "t", "age"
    _hook: ClassVar[str] = "add_forces"
    _hook_inputs: ClassVar[str] = "const ForceInput *at, ForceSum *sum"
    _lanes: ClassVar[str] = "{at->first, at->position, at->velocity, at->age, at->time}"
    _given: ClassVar[str] = (
        "float3 p = particle.position, v = particle.velocity; float age = particle.age, t = context_->time;"
    )
    _use: ClassVar[str] = "sum->acceleration = vec_add(sum->acceleration, each);"

    def _instances(self, field: str) -> list[Instance]:
        return [Instance(_FORCE_TYPES), *super()._instances(field)]
