"""The top-level keys of a scene file, and the record class that each of its tables is read as."""

from typing import Annotated

from msgspec import Meta

from clarion.particles import Appearance, Meshing, Model
from clarion.particles.inspection import LISTS, AnyRule
from clarion.records import FrameRate, NonNegative, Record, setting
from clarion.render import Camera, Light, Look, Solid
from clarion.render.renderers import Samples

VERSION = 1
LONGEST_SIDE = 8192
MOST_PARTICLES = 2**31

Capacity = Annotated[int, Meta(ge=1, le=MOST_PARTICLES)]
Side = Annotated[int, Meta(ge=1, le=LONGEST_SIDE)]


class Playback(Record):
    """How a scene becomes frames."""

    version: Annotated[int, Meta(ge=1, le=VERSION)] = setting(default=VERSION, doc="Of the format.", live=False)
    size: tuple[Side, Side] = setting(default=(1280, 720), doc="The picture's width and height in pixels.", live=False)
    fps: FrameRate = setting(default=60.0, doc="Frames in a second of video.", live=False)
    duration: Annotated[float, Meta(gt=0, le=1e7)] = setting(default=5.0, doc="Seconds of video.", live=False)
    time_scale: Annotated[NonNegative, Meta(le=1000)] = setting(
        default=1.0, doc="Simulated seconds in a second of video.", span=(0, 4)
    )
    warm_up: Annotated[NonNegative, Meta(le=3600)] = setting(
        default=0.0, doc="Seconds simulated before the first frame.", live=False
    )
    samples: Samples | None = setting(
        default=None,
        doc="Rays for each pixel of the solids, in a video or a still; chosen by the device if not given.",
        live=False,
    )


class Population(Record):
    """How many particles a system holds, and what each carries."""

    name: Annotated[str, Meta(min_length=1)] | None = setting(
        None, "What a `source` or `colliders_from` calls this system.", live=False
    )
    colliders_from: str | None = setting(
        None, "The `name` of a system whose colliders this one meets too, rigid bodies among them.", live=False
    )
    capacity: Capacity = setting(
        200_000, "The most particles alive at once. A gas's default is the number of its cells.", live=False
    )
    gpu_capacity: Capacity | None = setting(
        None, "The count on a large GPU. With it, a slower device takes a share. Births scale with it.", live=False
    )
    dimensions: Annotated[int, Meta(ge=1, le=3)] | None = setting(
        None,
        "Makes a larger count finer: `size` and pair rules' radii shrink by this root of its factor. "
        "Give 2 for particles on a surface. It is 3 if a pair rule has a radius.",
        live=False,
    )
    seed: Annotated[int, Meta(ge=0, lt=2**32)] = setting(0, "The same seed gives the same particles.", live=False)
    points: str | None = setting(None, "A PLY file whose points are the first particles.", live=False)
    attributes: dict[str, str] = setting(
        {},
        'Values that each particle carries, by type: `{ heat = "float", goal = "float3" }`.',
        live=False,
    )


# The record class for each table's key. A system's keys are also the names of `System`'s arguments.
SCENE_TABLES: dict[str, type[Record]] = {"camera": Camera, "render": Look, "light": Light, "meshing": Meshing}
SCENE_LISTS: dict[str, type[Record]] = {"solids": Solid}
TRACED_LOOK = "background", "antialias"  # the keys of [render] that a scene with no particles takes
SYSTEM_TABLES: dict[str, type[Record]] = {"model": Model, "appearance": Appearance}
SYSTEM_LISTS: dict[str, type[Record]] = dict(LISTS)
DEFAULT_KINDS: dict[type[Record], str] = {AnyRule: "particle"}  # for a table that has no `type`


class MeshOptions(Record):
    """The keys that stand beside a mesh's name. `Mesh` checks their values."""

    up: str | None = setting(
        None, 'The mesh\'s upward axis, such as "y" or "-x". Y for glTF, what an FBX file says, and otherwise Z.'
    )
    size: float | None = setting(None, "Centres the mesh and scales its longest side to this many metres.")
    detail: int = setting(64, "For a primitive, the segments in a circle.")
