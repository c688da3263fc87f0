"""Decides what each emitter gives a gas in a step, and queues the kernels of sources.cl."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError
from clarion.particles._core.diagnosis import warn
from clarion.particles._emitters.emitters import Emitter, HoseEmitter, Shape, _Round
from clarion.particles._emitters.table_emitters import MeshEmitter, PictureEmitter
from clarion.particles._events.emitter import EventEmitter
from clarion.particles._solvers.gas.links.emitter import ParticleEmitter
from clarion.particles._storage.storage import WHITE
from clarion.particles.volumes.grid import AMBIENT_TEMPERATURE
from clarion.records import revision

if TYPE_CHECKING:
    from clarion.particles._core.run import Run
    from clarion.particles._core.solver import Step
    from clarion.particles._emitters.schedule import SpawnBatch
    from clarion.particles._solvers.gas.model import Gas

_USUAL_HEAT = 100.0  # kelvins
_SAMPLES_IN_A_CELL = 4
_FEWEST_SAMPLES, _MOST_SAMPLES = 16, 2**27
_LONGEST_SWEEP = 256  # cells that an emitter or its gas may cross in a step, and leave no gaps
_MOST_GRIDS, _SPARE_CELLS = 30, 10**5  # an emitter may cover so many times the grid's cells, and so many more
_EVENT_GROUPS = 256
_SKIN = 1.5  # cells; the thickness that a surface has on the grid
_PATCHES_ACROSS, _WIDEST_PATCH = 3, 24  # an emitter, and in cells
_PUFFING = 1.5  # hertz, for a pool fire a metre wide (Cetegen and Ahmed 1993)
_SLACK = 1e-6  # of a step, for the rounding of times


class _Footprint(NamedTuple):
    """An emitter's size, in cells."""

    width: float
    cells: float  # that it covers at rest
    thickness: float  # how far it must move to cover as many more
    depth: float  # its volume over its area, if it encloses any, and otherwise infinite


def levels_of(emitter: Emitter, model: Gas) -> tuple[float, float, float]:
    """Returns the smoke, the heat and the fuel that an emitter keeps up, with the defaults of those that are unset."""
    lighting = (model.ignition_temperature + model.flame_temperature) / 2 - AMBIENT_TEMPERATURE
    smoke = (0.0 if emitter.fuel else 1.0) if emitter.smoke is None else emitter.smoke
    heat = (lighting if emitter.fuel else _USUAL_HEAT) if emitter.heat is None else emitter.heat
    return smoke, heat, emitter.fuel


class Sources:
    def __init__(self, model: Gas) -> None:
        self._model, self._has_told_of_color = model, False
        self._footprints: WeakKeyDictionary[Emitter, tuple[int, object, _Footprint]] = WeakKeyDictionary()

    def check(self, emitters: Iterable[Emitter], cells: int, capacity: int) -> None:
        """Refuses what needs particles if there are none, and an emitter so large that its samples would miss."""
        for emitter in emitters:
            if not capacity and isinstance(emitter, ParticleEmitter) and emitter.source is None:
                raise ArgumentError("ParticleEmitter.source: give it a system, as this gas's capacity is 0")
            # A mesh's colour may come from its material, unasked.
            is_tinted = emitter._shared_color() != WHITE and not isinstance(emitter, MeshEmitter | PictureEmitter)
            if not capacity and is_tinted and not self._has_told_of_color:
                self._has_told_of_color = True
                warn(f"{type(emitter).__name__}.color tints only particles, and this gas has none; set Gas.color")
            if not capacity and emitter._delays() and (isinstance(emitter, EventEmitter) or not _is_steady(emitter)):
                raise ArgumentError(f"{type(emitter).__name__}.delay: a puff of gas cannot be held back")
            if isinstance(emitter, EventEmitter):
                covered = _ball_cells(emitter.radius / self._model.spacing)
            else:
                covered = 0 if isinstance(emitter, ParticleEmitter) else self._footprint(emitter).cells
            if covered > _MOST_GRIDS * cells + _SPARE_CELLS:
                raise ArgumentError(
                    f"{type(emitter).__name__}: it covers {covered / cells:,.0f} times as many cells as the gas has; "
                    "make it about as small as the gas's bounds"
                )

    def feed(self, step: Step, run: Run, arguments: tuple[Any, ...], gas_speed: float) -> None:
        """`arguments` are those for SOURCE_PARAMETERS, and `gas_speed` is the greatest that was measured lately."""
        model, group = self._model, min(run.storage.tiling.group, 64)
        for number, (emitter, batch) in enumerate(zip(run.setup.emitters, step._batches, strict=True)):
            levels, travel = levels_of(emitter, model), _travel(run, emitter) / model.spacing
            if isinstance(emitter, EventEmitter):
                samples = _samples(_ball_cells(emitter.radius / model.spacing))
                blows = bool(emitter.speed or emitter.inherit or any(emitter.velocity))
                launch = step.program.feed_from_events.over(_EVENT_GROUPS * group, group)
                launch(*arguments, number, samples, (*levels, 0.0), int(blows), self._patches(2 * emitter.radius, 0.0))
            elif isinstance(emitter, ParticleEmitter):
                emitter._deposit(run, levels, step.dt)
            elif span := _span(emitter, batch, step, run):
                footprint = self._footprint(emitter)
                blows = bool(emitter.speed or any(emitter.velocity) or (emitter.inherit and travel))
                speed = abs(emitter.speed) + math.hypot(*emitter.velocity) if blows else gas_speed / 2
                sweep = min(travel + speed * step.dt / model.spacing, _LONGEST_SWEEP) * (span[1] - span[0])
                samples = _samples(footprint.cells * (1 + sweep / footprint.thickness))
                # Gas that leaves a closed shape on all sides must come from somewhere.
                swell = max(emitter.speed, 0) / (footprint.depth * model.spacing) if span[1] > span[0] else 0.0
                patches = self._patches(footprint.width * model.spacing, run.time)
                waited = run.time - step.dt - emitter.start if span[1] > span[0] else math.inf
                launch = step.program.feed_from_shape.covering(samples, 64)
                launch(*arguments, number, samples, (*levels, swell), int(blows), patches, span, waited)

    def _patches(self, width: float, time: float) -> tuple[float, float]:
        """Returns the argument `patches`. They change as quickly as a fire of their size puffs."""
        size = min(max(width / _PATCHES_ACROSS, 3 * self._model.spacing), _WIDEST_PATCH * self._model.spacing)
        octave = 2.0 ** round(math.log2(size))  # so that the patches of a growing emitter do not race
        return 1 / size, time * _PUFFING / math.sqrt(octave) % 4096

    def _footprint(self, emitter: Emitter) -> _Footprint:
        known = self._footprints.get(emitter)
        if known is None or known[0] != revision(emitter):
            # A mesh is slow to measure, and one that only moves or turns keeps its size.
            scales = np.linalg.norm(emitter.transform[:3, :3], axis=0).astype("f4")
            key = (emitter.mesh, emitter.sample, *scales) if isinstance(emitter, MeshEmitter) else ()
            is_known = key and known and key == known[1]
            footprint = known[2] if known and is_known else _measure(emitter, scales / self._model.spacing)
            known = self._footprints[emitter] = revision(emitter), key, footprint
        return known[2]


def _is_steady(emitter: Emitter) -> bool:
    return bool(emitter.rate or emitter.pool or not emitter.burst)


def _span(emitter: Emitter, batch: SpawnBatch, step: Step, run: Run) -> tuple[float, float] | None:
    """Returns the fractions of the step between which the emitter is on. For a burst, they are the same."""
    if not emitter._gives_births():
        return None
    start = run.time - step.dt
    begin, end = max((emitter.start - start) / step.dt, 0.0), min((emitter.stop - start) / step.dt, 1.0)
    is_dry = isinstance(emitter, HoseEmitter) and not batch.births and not run._requests_of(emitter).remaining(emitter)
    if _is_steady(emitter) and end - begin > _SLACK and not is_dry:
        return begin, end
    return (batch.burst_at, batch.burst_at) if batch.burst else None


def _travel(run: Run, emitter: Emitter) -> float:
    deformation = run.kinematics._deformations.get(emitter)
    return run.kinematics.travel(emitter) + (deformation.farthest_move if deformation else 0.0)


def _ball_cells(radius: float) -> float:
    return 4 / 3 * math.pi * (radius + 0.5) ** 3


def _samples(cells: float) -> int:
    return int(min(max(_SAMPLES_IN_A_CELL * cells, _FEWEST_SAMPLES), _MOST_SAMPLES))


def _measure(emitter: Emitter, scales: NDArray[np.floating]) -> _Footprint:
    """`scales` has the cells in a unit of each of its own axes."""
    extent = emitter._extent()
    assert extent is not None
    sides = np.ptp(extent, axis=0) * scales + 1
    box, thinnest, width = float(sides.prod()), float(sides.min()), float(sides.max())
    if isinstance(emitter, MeshEmitter):
        mesh = emitter.mesh
        if emitter.sample == "vertices":
            return _Footprint(width, min(2.0 * len(mesh.vertices), box), 1.0, math.inf)
        a, b, c = (mesh.vertices * scales)[mesh.triangles.T]
        areas = np.linalg.norm(np.cross(b - a, c - a), axis=1) / 2
        lengths = np.linalg.norm([b - a, c - b, a - c], axis=2).max(axis=0)  # a sliver covers more than its area
        cells = _SKIN * areas.sum() + np.maximum(lengths - 4 * np.sqrt(areas), 0).sum() + sides.sum()
        return _Footprint(width, min(float(cells), box), 1.0, _SKIN if mesh.closed else math.inf)
    if not isinstance(emitter, _Round):
        return _Footprint(width, box, thinnest, math.inf)
    inner, outer = emitter._radii()
    hole = max(inner / (outer or 1) * (width - 1) - _SKIN, 0) / width  # as a share of the width
    if emitter._shape in (Shape.DISC, Shape.RING):
        return _Footprint(width, _SKIN * box * math.pi / 4 * (1 - hole**2), 1.0, math.inf)
    share = 1 - hole**3
    return _Footprint(width, box * math.pi / 6 * share, max(thinnest * share / 2, 1.0), max(thinnest * share / 6, 0.5))
