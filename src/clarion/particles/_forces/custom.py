"""A force that the user writes as a formula."""

from __future__ import annotations

from typing import ClassVar

from clarion.particles._codegen.user_code import UserCode
from clarion.particles._forces.forces import Force


class CustomForce(UserCode, Force, kind="custom"):
    """Your own acceleration, of position `p`, velocity `v`, the particle's `age` and time `t`."""

    _hook: ClassVar[str] = "acceleration"
    _inputs: ClassVar[str] = "uint slot_, float3 p, float3 v, float age, float t"
