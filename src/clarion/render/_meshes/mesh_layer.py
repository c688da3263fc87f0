"""Draws the systems that have a mesh into a layer, which other particles are drawn over and hidden by."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clarion.compute import Context
from clarion.geometry import Mesh
from clarion.particles import System, Visitor, World
from clarion.particles.inspection import orientation_defines
from clarion.records import Color
from clarion.render._backdrop.backdrop import Layer
from clarion.render._blur.blur import Moment, at_moment
from clarion.render._camera.camera import View
from clarion.render._film.film import FAST_MATH, Film
from clarion.render._meshes.device_mesh import DeviceMesh
from clarion.render._radii import MOST_PIXELS, largest_radius
from clarion.render._raytrace.mesh_textures import MeshTextures

_GATHER, _RASTERIZE, _RESOLVE = (Path(__file__).with_name(f"{name}.cl") for name in ("gather", "rasterize", "resolve"))
_SAMPLES = 2  # along each side of a pixel
_INSTANCE_WORDS, _TALLY_WORDS = 8, 3  # as in instance.cl
_LEVELS = np.arange(256, dtype="f4") / 255


def has_mesh(system: System) -> bool:
    return getattr(system.appearance, "mesh", None) is not None  # the system itself reports a wrong appearance


def without_meshes(world: World) -> World:
    """The systems that are left for a renderer's own kind of particle."""
    return World(each for each in world if not has_mesh(each)) if any(map(has_mesh, world.systems)) else world


class Tiling(NamedTuple):
    """How rasterize.cl shares out its work."""

    bins: int
    span: int  # the most samples that a work-item takes along each side of a triangle, but in the last bin
    items: int  # a multiple of the last bin's square
    group: int

    @classmethod
    def choose(cls, ctx: Context) -> Tiling:
        if ctx.device.prefers_long_loops:
            return cls(bins=1, span=0, items=256, group=1)
        return cls(bins=4, span=12, items=8192 * ctx.device.compute_units, group=min(128, ctx.device.max_group))


class _Instances:
    """The buffers that list one system's particles."""

    def __init__(self, ctx: Context, capacity: int, bins: int) -> None:
        self.capacity = max(capacity, 1)
        self.words = ctx.empty(self.capacity * _INSTANCE_WORDS, "u4")
        self.lists = ctx.empty(self.capacity * bins, "u4")
        self.tally = ctx.empty(_TALLY_WORDS + bins, "u4")


class MeshLayer:
    """Draws for a film of one size. Each frame calls `rasterize` and then `resolve`."""

    def __init__(self, film: Film, wide_atomics: bool) -> None:
        ctx = self._ctx = film.context
        self.made_for, self._passes = film, 1 if wide_atomics else 2
        self._tiling = tiling = Tiling.choose(ctx)
        self._instances: dict[System, _Instances] = {}
        self._meshes: dict[Mesh, DeviceMesh] = {}
        self._textures = MeshTextures(ctx)
        self._grid = _SAMPLES * film.size[0], _SAMPLES * film.size[1]
        self.samples = ctx.empty(math.prod(self._grid), "u8")
        """The greatest word is the nearest fragment, so two devices' samples merge by their maximum."""

        defines = {"WIDE_ATOMICS": int(wide_atomics), "BINS": tiling.bins, "SPAN": tiling.span}
        program = film.program(_RASTERIZE, ("-cl-denorms-are-zero",), **defines)
        self._bin = program["bin_instances"].over(tiling.items, group=tiling.group)
        rasterize = program["rasterize"].over(tiling.items, group=tiling.group)
        self._rasterize = rasterize.bind(samples=self.samples, grid=self._grid, levels=ctx.buffer(_LEVELS))
        own, shape = Film(ctx, film.size, linear=film.linear), film.size[::-1]
        self._outputs = own, depth, cutoff = own, ctx.empty(shape, "f4"), ctx.empty(shape, "f4")
        resolve = own.program(_RESOLVE, FAST_MATH, WIDE_ATOMICS=int(wide_atomics))["resolve"].covering(film.size)
        self._resolve = resolve.bind(samples=self.samples, size=film.size, depth=depth, cutoff=cutoff, **own.arguments)

    def rasterize(self, world: World, view: View, advance: float, moment: Moment | None = None) -> None:
        """Advances all the systems, and draws those that have a mesh into `samples`."""
        meshes = {system: system.appearance.mesh for system in world if system.appearance.mesh is not None}
        self._prepare(meshes)
        x, y, depth = map(tuple, (view.matrix * [[_SAMPLES], [_SAMPLES], [1]]).tolist())
        rows, focal = {"to_x": x, "to_y": y, "to_depth": depth}, _SAMPLES * view.focal
        visitors = {system: self._gatherer(system, self._meshes[mesh], rows, focal) for system, mesh in meshes.items()}
        world.advance(advance, then=[at_moment(visitors[each], moment) if each in visitors else None for each in world])

        for system, mesh in meshes.items():
            shape, sizes = self._meshes[mesh], {"focal": focal, "largest": _largest(system)}
            self._bin(
                **self._lists(system), **sizes, to_depth=depth, radius=shape.radius, longest_edge=shape.longest_edge
            )
        self.samples.fill(0)
        for depth_pass in range(self._passes):
            for system, mesh in meshes.items():
                textures = {"textures": self._textures.buffer, "first_mapping": self._textures.start(mesh)}
                shape_arguments = self._meshes[mesh].arguments | textures
                self._rasterize(
                    **self._lists(system), **shape_arguments, **rows, eye=view.position, depth_pass=depth_pass
                )

    def resolve(self, view: View, colliders: Layer | None, background: Color, gain: float) -> Layer:
        """Lays the samples over the colliders. `gain` is the exposure."""
        self._resolve(
            focal=view.focal,
            gain=gain,
            background=background[:3],
            collider_picture=None if colliders is None else colliders.film.picture,
            collider_depth=None if colliders is None else colliders.depth,
            collider_cutoff=None if colliders is None else colliders.cutoff,
            **self._outputs[0].over(None if colliders is None else colliders.film),
        )
        return Layer(*self._outputs, *(() if colliders is None else (colliders.holdout_depth, colliders.front_depth)))

    def _prepare(self, meshes: dict[System, Mesh]) -> None:
        """Makes the buffers that this frame needs, and drops the others."""
        ctx, bins = self._ctx, self._tiling.bins
        self._instances = {each: self._instances.get(each) or _Instances(ctx, each.capacity, bins) for each in meshes}
        self._meshes = {mesh: self._meshes.get(mesh) or DeviceMesh(ctx, mesh) for mesh in set(meshes.values())}
        self._textures.update(meshes.values())
        for instances in self._instances.values():
            instances.tally.fill(0)

    def _gatherer(self, system: System, mesh: DeviceMesh, rows: dict[str, Any], focal: float) -> Visitor:
        instances = self._instances[system]
        arguments = {
            "mesh_instances": instances.words,
            "mesh_tally": instances.tally,
            "mesh_x": rows["to_x"],
            "mesh_y": rows["to_y"],
            "mesh_z": rows["to_depth"],
            "mesh_grid": self._grid,
            "mesh_radius": mesh.radius,
            "mesh_focal": focal,
            "mesh_largest": _largest(system),
            "mesh_seed": system.seed % 2**32,
            "mesh_spin": system.appearance.spin / 360,
        }
        return Visitor(
            _GATHER, orientation_defines(system) | {"MESH_BUDGET": f"{MOST_PIXELS * _SAMPLES**2:e}f"}, arguments
        )

    def _lists(self, system: System) -> dict[str, Any]:
        each = self._instances[system]
        return {"instance_words": each.words, "tally": each.tally, "lists": each.lists, "capacity": each.capacity}


def _largest(system: System) -> float:
    """In samples, the radius to which meshes shrink if they would otherwise cover too much."""
    return _SAMPLES * largest_radius(max(system.capacity, 1), limit=math.inf)
