"""Baked frames: a folder for each bake, with a NumPy archive for each frame, and a gas's OpenVDB file.

A frame, such as `000012.clarion.npz`, holds `version` (1), `fps`, `time_scale`, and the arrays `id`, `position`,
`velocity`, `color`, `size` and `age`. It holds these too, if the system has them:

- `attributes.NAME`, `orientation` (quaternions, w last) and `streak`;
- `trails.counts`, with the `trails.position`, `color`, `size` and `fade` of each trail's points in turn;
- `surface.position`, `normal`, `velocity`, `color` and `triangles`;
- `bodies.names`, and `bodies.matrices`, which has each body's matrix at this frame and the one before;
- `gas`, the number of an OpenVDB file such as `gas_000012.vdb`. Those start at 0 if the start frame is negative.
"""

from __future__ import annotations

import functools
import uuid
import weakref
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from clarion import FileError
from clarion.files.atomic import atomic_write
from clarion.particles.trails.paths import Paths

from ..addon import PACKAGE
from ..display.gas import FileSequence
from ..points import COLUMNS, SURFACE_COLUMNS, Points, Surface
from ..poses import Pose
from ..voxels import Voxels

VERSION = 1

_SUFFIX = ".clarion.npz"
_ATTRIBUTE = "attributes."  # starts the name of each of a system's own attributes in an archive
_TRAILS = "trails."  # and of each array of its trails
_SURFACE = "surface."  # and of its surface
_BODIES = "bodies."  # and of its rigid bodies
_GAS = "gas"  # the number of its OpenVDB file

# A frame that is being shown is never read from disk again, even if it has left the cache of `_load`.
_in_use: weakref.WeakValueDictionary[tuple[Path, int], Points] = weakref.WeakValueDictionary()


def folder(system: Any) -> Path | None:
    """The folder of a system's bake, or None if it has none or the folder is gone."""
    own = system.clarion
    names = [bpy.path.abspath(own.bake_beside, library=system.library), own.bake_folder]
    return next((Path(name) for name in names if name and Path(name).is_dir()), None)


def frames(system: Any) -> list[int]:
    place = folder(system)
    names = [file.name.removesuffix(_SUFFIX) for file in place.glob(f"*{_SUFFIX}")] if place else []
    return sorted(int(name) for name in names if name.removeprefix("-").isdecimal())


def gas_sequence(system: Any) -> FileSequence | None:
    """A bake's OpenVDB files, with a path that is relative if they lie beside the .blend."""
    place, baked, beside = folder(system), frames(system), system.clarion.bake_beside
    if not (place and baked and (file := _gas_file(place, max(baked[0], 0))).is_file()):
        return None
    path = f"{beside}/{file.name}" if Path(bpy.path.abspath(beside)) == place else str(file)
    return FileSequence(path, max(baked[0], 0), baked[0], baked[-1] - baked[0] + 1)


def new_folder(system: Any) -> Path:
    return _home(bpy.data.filepath) / f"{bpy.path.clean_name(system.name)}_{uuid.uuid4().hex[:8]}"


def is_at_home(place: Path) -> bool:
    """Whether a bake's folder is where the open file would put a new bake."""
    return place.parent.resolve() == _home(bpy.data.filepath).resolve()


def _home(blend: str) -> Path:
    """The folder for a .blend's bakes: beside it, or for an unsaved file in the extension's lasting user folder."""
    if blend:
        return Path(blend).with_name(f"{Path(blend).stem}_clarion")
    return Path(bpy.utils.extension_path_user(PACKAGE, path="bakes", create=True))


def adopt(system: Any, place: Path) -> None:
    """Makes the frames in this folder the system's bake."""
    own = system.clarion
    own.bake_folder = str(place)
    own.bake_beside = f"//{place.parent.name}/{place.name}" if bpy.data.filepath else ""


def free(system: Any) -> None:
    """Takes a system's bake away, and deletes its frames unless a duplicate uses them or another file baked them."""
    place = folder(system)
    system.clarion.bake_folder = system.clarion.bake_beside = ""
    if place is None or any(folder(other) == place for other in bpy.data.objects):
        return
    if not is_at_home(place) and place.parent != _home(""):
        return
    try:
        for file in (*place.glob(f"*{_SUFFIX}"), *place.glob("gas_*.vdb")):
            file.unlink()
    except OSError as error:
        raise FileError(f"{place}: cannot delete the bake: {error.strerror}") from None
    with suppress(OSError):  # whatever else was put there stays
        place.rmdir()
        if place.parent.name.endswith("_clarion"):
            place.parent.rmdir()


def write(place: Path, frame: int, points: Points, first_frame: int) -> None:
    target = _file(place, frame)
    number = frame - min(first_frame, 0)  # Blender reads no negative numbers in a sequence.
    arrays = {name: getattr(points, name) for name in (*COLUMNS, "time_scale", "fps")}
    arrays |= {_ATTRIBUTE + name: values for name, values in points.attributes.items()}
    if points.orientation is not None:
        arrays["orientation"] = points.orientation
    if points.streak:
        arrays["streak"] = points.streak
    if points.trails:
        arrays |= {_TRAILS + name: values for name, values in points.trails._asdict().items()}
    if points.surface:
        arrays |= {_SURFACE + name: values for name, values in points.surface._asdict().items()}
    if points.bodies:
        arrays[f"{_BODIES}names"] = list(points.bodies)
        arrays[f"{_BODIES}matrices"] = [(pose.now, pose.before) for pose in points.bodies.values()]
    try:
        place.mkdir(parents=True, exist_ok=True)
        if points.voxels:
            points.voxels.save(_gas_file(place, number))
            arrays[_GAS] = number
        with atomic_write(target) as temporary, temporary.open("wb") as file:
            np.savez(file, version=VERSION, **arrays)
    except OSError as error:
        raise FileError(f"{target}: cannot write the frame: {error.strerror}") from None


def read(system: Any, frame: int) -> Points | None:
    """Returns None if the frame is not baked."""
    place = folder(system)
    if place is None or not (file := _file(place, frame)).is_file():
        return None
    key = file, file.stat().st_mtime_ns
    if (points := _in_use.get(key)) is None:
        points = _in_use[key] = _load(*key)
    return points


@functools.lru_cache(maxsize=4)
def _load(file: Path, _modified: int) -> Points:
    try:
        with np.load(file) as archive:
            if archive["version"] > VERSION:
                raise FileError(f"{file}: it was baked by a newer Clarion; upgrade, or bake again")
            count = len(archive["id"])
            columns = {
                name: archive[name].astype(dtype, copy=False).reshape(count, *shape)
                for name, (dtype, shape) in COLUMNS.items()
            }
            own = {name.removeprefix(_ATTRIBUTE): archive[name] for name in archive if name.startswith(_ATTRIBUTE)}
            if any(len(each) != count or each.ndim > 2 or each.dtype.kind not in "iuf" for each in own.values()):
                raise ValueError("an attribute is not a number or a vector for each particle")
            if "orientation" in archive:
                columns["orientation"] = archive["orientation"].astype("f4", copy=False).reshape(count, 4)
            return Points(
                **columns,
                time_scale=float(archive["time_scale"]),
                fps=float(archive["fps"]),
                attributes=own,
                streak=float(archive.get("streak", 0)),
                trails=_trails(archive) if f"{_TRAILS}counts" in archive else None,
                surface=_surface(archive) if f"{_SURFACE}triangles" in archive else None,
                bodies=_bodies(archive) if f"{_BODIES}names" in archive else {},
                voxels=_voxels(_gas_file(file.parent, int(archive[_GAS]))) if _GAS in archive else None,
            )
    except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile):
        raise FileError(f"{file}: the baked frame is damaged; bake again") from None


def _trails(archive: Any) -> Paths:
    counts = archive[f"{_TRAILS}counts"].astype("i8").reshape(-1)
    if (counts < 0).any():
        raise ValueError("a trail has a negative number of points")
    shapes = {"position": (3,), "color": (4,), "size": (), "fade": ()}
    total = sum(counts.tolist())
    return Paths(counts, *(archive[_TRAILS + name].astype("f4").reshape(total, *shapes[name]) for name in shapes))


def _surface(archive: Any) -> Surface:
    """Blender crashes on a triangle that names a vertex that is not there."""
    columns = {
        name: np.ascontiguousarray(archive[_SURFACE + name], dtype).reshape(-1, width)
        for name, (dtype, width) in SURFACE_COLUMNS.items()
    }
    triangles, count = columns.pop("triangles"), len(columns["position"])
    if any(len(each) != count for each in columns.values()) or (triangles.size and triangles.max() >= count):
        raise ValueError("the surface's arrays do not match")
    return Surface(**columns, triangles=triangles)


def _bodies(archive: Any) -> dict[str, Pose]:
    names, matrices = archive[f"{_BODIES}names"], archive[f"{_BODIES}matrices"].astype("f8").reshape(-1, 2, 4, 4)
    if not np.isfinite(matrices).all():
        raise ValueError("a body's pose is not finite")
    return {str(name): Pose(*pair) for name, pair in zip(names, matrices, strict=True)}


def _voxels(file: Path) -> Voxels:
    if not file.is_file():
        raise FileError(f"{file}: the baked gas is missing; bake again")
    return Voxels(file)


def _gas_file(place: Path, number: int) -> Path:
    return place / f"gas_{number:06d}.vdb"


def _file(place: Path, frame: int) -> Path:
    return place / f"{frame:06d}{_SUFFIX}"
