"""Writes particles to a point cache in the background, while the caller simulates the next frames."""

import dataclasses
import os
import warnings
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress

import numpy as np

from clarion.errors import ArgumentError, ClarionWarning, FileError
from clarion.files import as_path
from clarion.files.folders import make_folder
from clarion.geometry import Mesh
from clarion.io._background import BackgroundWriter, FrameNumber
from clarion.io.cache._format import Frame
from clarion.io.cache._registry import format_for
from clarion.io.cache._usd_bodies import read_bodies
from clarion.io.cache._vdb import VdbFrames
from clarion.particles import Meshing, State, System
from clarion.particles.inspection import has_sizes
from clarion.records import FrameRate, NonNegative, Positive, checked, settings

_USUAL_SIZE = 0.02  # metres


class CacheWriter(BackgroundWriter):
    """Writes each frame's particles to a point cache, in the background.

    The path may be `cache.usdc`, `cache.pvd`, numbered frames such as `cache/%04d.ply`, or `last.ply` for the last
    frame alone. `smoke/%04d.vdb` or `last.vdb` holds the grids of each gas, and no particles.

    - `first` is the first frame's number. An earlier run's frames that lead up to it are kept.
    - `size` is the diameter in metres for systems whose particles have none. The default is a fluid's spacing, or 2 cm.
    - `surface` is True or a `Meshing`. It writes a liquid or a jelly as its surface mesh, or sand and snow if there is
      neither. USD then has the other systems' particles too, and PLY has only the mesh.

    Use it in a `with` block. However that ends, the frames written so far are a cache that opens. If the process is
    killed, the index may lack the last ninth of them. A second writer of the same cache, in any process, raises
    `FileError` until this one is closed.

    To cache a scene, step a `Player(ctx, scene, draw=False)` and write its `world`. Lengths are in metres, and Z is up.

    | | USD | VTK | PLY |
    |---|---|---|---|
    | Position | `points` | the points | `x y z` |
    | Id | `ids` | `id` | `id` |
    | Velocity | `velocities` | `velocity` | `vx vy vz` |
    | Diameter | `widths` | `size` | `size` |
    | Colour | `displayColor` (linear), `displayOpacity` | `color` (sRGB) | `red green blue alpha` (sRGB) |
    | Age and other attributes | primvars | arrays | properties |
    | System | `/Particles/system0`, ... | `system` | `system` |

    Particles are in order of id, which is unique within a system. The formats differ in these details:

    - VTK and PLY hold all the systems in one table. An attribute is 0 for a system that lacks it, and must have the
      same type in all that have it. A name that the format already uses, such as `red` in PLY, is refused.
    - PLY stores a vector attribute as `name_0`, `name_1` and so on. It stores 64-bit integers as doubles, so an id is
      exact until its slot has been reused two million times.
    - VTK's times are seconds of playback. VTK's own reader opens a frame with no particles, but meshio's does not.
    - USD stores each frame as a value clip. It widens `char`, `short` and `ushort`, and stores a vector that it has no
      type for as a flat array with an `elementSize`.
    - USD has a rigid body as an animated prim, with the shape that it has in the last frame. `/Particles/system0_body2`
      is the first system's third collider.
    - VDB stores 32-bit floats, at about 22 bytes for each cell that is not clear air. A second gas's grids are
      `density_2`, `temperature_2` and so on.

    On Linux and macOS, an index whose path has a backslash lists its frames by absolute paths, so it cannot be moved.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        fps: float = 60.0,
        *,
        first: int = 0,
        size: float | None = None,
        surface: bool | Meshing = False,
    ) -> None:
        if not isinstance(surface, bool | Meshing):
            raise ArgumentError(f"surface: expected True, False or a Meshing, got {type(surface).__name__}")
        self._meshing = Meshing() if surface is True else surface or None
        self._first: int = checked("first", FrameNumber, first)
        self._size: float | None = checked("size", Positive | None, size)
        path = as_path("CacheWriter.path", path)
        self._format = format_for(path, checked("fps", FrameRate, fps), surface=bool(surface))
        if self._format.holds_volumes and size is not None:
            raise ArgumentError(f"size: {path} holds no particles")
        super().__init__(path, self._format.first_files(self._first), self._format.faults)
        with self._reporting():
            make_folder(self._format.folder)
        self._layout: list[list[tuple[object, ...]]] | None = None  # each system's attributes in the first frame

    def write(self, systems: System | Iterable[System], *, time_scale: float = 1.0) -> None:
        """Copies the particles from the device as the next frame, and waits for the frame before to be on disk.

        `time_scale` is the simulated seconds in a second of playback; USD's and VDB's velocities are multiplied by it.
        """
        self._require_open()
        listed = list(systems) if isinstance(systems, Iterable) else [systems]
        if not listed or not all(isinstance(system, System) for system in listed):
            raise ArgumentError(f"{self._path}: expected a System or a list of them, got {type(systems).__name__}")
        time_scale = checked("time_scale", NonNegative, time_scale)
        frame = (self._read_volumes if self._format.holds_volumes else self._read_particles)(listed, time_scale)
        self._queue(lambda index: self._format.add(frame._replace(number=self._first + index)), behind=0)

    def close(self) -> None:
        """Writes the frame that is still waiting, and the index."""
        if self._closed:
            return
        self._stop()
        try:
            self.flush()
        finally:
            self._write_index()

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        if kind is None or issubclass(kind, KeyboardInterrupt):
            self.close()
        else:
            with suppress(FileError):  # The failure that led here is the one to report.
                self.close()

    def _write_index(self) -> None:
        try:
            with self._reporting():
                self._format.finish()
        finally:
            self._unlock()

    def _read_particles(self, systems: Sequence[System], time_scale: float) -> Frame:
        if not self._queued and any(system.model.has_volume for system in systems):
            advice = f"for a gas's smoke and fire, write a name like {VdbFrames.example}"
            if not any(system.capacity for system in systems):
                raise ArgumentError(f"{self._path} holds only particles, and there are none; {advice}")
            warnings.warn(f"{self._path} holds only particles; {advice}", ClarionWarning, 3)
        surfaces = self._mesh_all(systems)
        return Frame(0, self._read_all(systems, surfaces), time_scale, surfaces, read_bodies(systems))

    def _read_volumes(self, systems: Sequence[System], time_scale: float) -> Frame:
        volumes = [system.volume(crop=True) for system in systems if system.model.has_volume]
        if not volumes:
            raise ArgumentError(f"{self._path}: a VDB file holds a gas, and no system is one")
        for volume in volumes:
            if volume.velocity is not None and time_scale != 1:
                np.multiply(volume.velocity, np.float32(time_scale), out=volume.velocity)
        return Frame(0, (), time_scale, volumes=volumes)

    def _mesh_all(self, systems: Iterable[System]) -> dict[int, Mesh | None]:
        if self._meshing is None:
            return {}
        matter = {index: system for index, system in enumerate(systems) if system.model.particle_spacing is not None}
        if not matter:
            raise ArgumentError(f"{self._path}: a surface needs a liquid, jelly, sand or snow, and no system is one")
        meshed = {index: system for index, system in matter.items() if system.model.default_mode != "grains"} or matter
        chosen = {name: getattr(self._meshing, name) for name in settings(Meshing)}
        return {index: system.surface(**chosen) for index, system in meshed.items()}

    def _read_all(self, systems: Iterable[System], meshed: Container[int] = ()) -> list[State]:
        states = [_no_particles() if index in meshed else self._read(system) for index, system in enumerate(systems)]
        layout: list[list[tuple[object, ...]]] = [
            [(name, array.dtype, array.shape[1:]) for name, array in state.attributes.items()] for state in states
        ]
        if self._layout is None:
            try:
                self._format.check(states)
            except ArgumentError as error:
                raise ArgumentError(f"{self._path}: {error}") from None
            self._layout = layout
        if layout != self._layout:
            raise ArgumentError(f"{self._path}: expected the same systems as in the first frame, in the same order")
        return states

    def _read(self, system: System) -> State:
        state = system.read()
        if has_sizes(system):
            return state
        size = self._size or system.model.particle_spacing or _USUAL_SIZE
        return dataclasses.replace(state, size=np.full(len(state), size, "f4"))


def _no_particles() -> State:
    vectors, scalars = np.empty((0, 3), "f4"), np.empty(0, "f4")
    return State(np.empty(0, "u8"), vectors, vectors, np.empty((0, 4), "f4"), scalars, scalars)
