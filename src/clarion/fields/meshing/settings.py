"""The settings of a liquid's surface mesh."""

from typing import Annotated

from msgspec import Meta

from clarion.records import Record, setting

LEAST_RESOLUTION = 0.25


class Meshing(Record):
    """How a liquid's particles become a surface mesh. Lengths are in particle spacings."""

    resolution: Annotated[float, Meta(ge=LEAST_RESOLUTION, le=3)] = setting(
        default=1.5, doc="Mesh cells to a spacing. Below 1.5, lone drops may vanish.", span=(0.5, 3)
    )
    smoothing: Annotated[float, Meta(ge=0, le=6)] = setting(
        default=3.0, doc="The size of the lumps that are flattened. Drops and thin sheets are spared.", span=(0, 6)
    )
    thickness: Annotated[float, Meta(ge=-0.5, le=0.5)] = setting(
        default=0.0, doc="Moves the surface outwards. At 0 it holds the liquid's volume.", span=(-0.5, 0.5)
    )
