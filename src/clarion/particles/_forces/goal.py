"""A spring from each particle to a spot of its own on a mesh or a picture."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from numpy.typing import NDArray

from clarion.files.pictures import as_picture
from clarion.geometry import Mesh
from clarion.particles._forces.forces import Force
from clarion.particles.placement import Placed
from clarion.records import Convert, Fraction, NonNegative, Positive, setting


def _as_target(value: Any) -> Mesh | Path | NDArray[Any]:
    try:
        return value if isinstance(value, Mesh) else as_picture(value)
    except ValueError:
        raise ValueError("expected a geometry.Mesh, or a picture as a path or as rows of pixels") from None


class Goal(Placed, Force, kind="goal"):
    """Draws each particle to a spot of its own on a mesh or a picture, by a spring that is stable at any strength."""

    target: Annotated[Mesh | Path | str | NDArray[Any], Convert(_as_target)] = setting(
        doc="A mesh, or a picture in its XY plane, top towards Y. Transparent pixels get no particles.", kw_only=False
    )
    strength: NonNegative = setting(
        default=20.0, doc="The acceleration at one metre from the spot, in m/s².", span=(0, 200)
    )
    strength_spread: Fraction = setting(
        default=0.0, doc="Strengths vary by this share, either way, so that particles arrive in turn.", span=(0, 1)
    )
    damping: NonNegative = setting(
        default=1.0, doc="The damping ratio: 1 settles soonest, and less overshoots.", span=(0, 2)
    )
    color_rate: NonNegative = setting(
        default=0.0, doc="How quickly particles take the target's colour, in 1/s; 0 keeps their own.", span=(0, 20)
    )
    width: Positive = setting(default=1.0, doc="Of a picture, in metres.", span=(0.1, 10))
