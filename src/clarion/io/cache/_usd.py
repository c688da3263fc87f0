"""Animated USD `Points` and surfaces. Each frame is a value clip, so that only one is ever in memory."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from clarion.errors import ArgumentError, FileError
from clarion.files.atomic import atomic_write
from clarion.io.cache import _usd_surface
from clarion.io.cache._format import Frame, IndexedFormat
from clarion.io.cache._usd_bodies import TRANSFORM, BodyPose, define_body
from clarion.particles import State

_ROOT = "/Particles"
_TYPES = {
    "points": "point3f[]",
    "ids": "int64[]",
    "velocities": "vector3f[]",
    "widths": "float[]",
    "extent": "float3[]",
    "primvars:displayColor": "color3f[]",
    "primvars:displayOpacity": "float[]",
    **_usd_surface.TYPES,
}
# USD's type for each type of number. Those that it lacks are widened.
_SCALARS = {"f4": "float", "f8": "double", "i4": "int", "u1": "uchar", "u4": "uint", "i8": "int64", "u8": "uint64"}
_WIDENED = {"i1": "i4", "i2": "i4", "u2": "u4"}


class _Declaration(NamedTuple):
    type: str
    element_size: int = 1  # how many of the array's values belong to each point


class Usd(IndexedFormat):
    suffixes, example, frame_suffix = (".usd", ".usda", ".usdc"), "cache.usdc", ".usdc"
    holds_surfaces = True

    def __init__(self, path: Path, fps: float) -> None:
        super().__init__(path, fps)
        if ":SDF_FORMAT_ARGS:" in str(path.absolute()):
            raise ArgumentError(f"{path}: USD cannot open a file whose path has :SDF_FORMAT_ARGS: in it")
        try:
            from pxr import Tf
        except ImportError as error:
            raise FileError(f'{path}: writing USD needs usd-core ({error}); run: pip install "clarion[usd]"') from None
        self.faults = OSError, Tf.ErrorException
        self._attributes: list[dict[str, _Declaration]] = []  # for each system
        self._bodies: dict[str, BodyPose] = {}  # by their prims' paths, as they were last seen

    def check(self, states: Sequence[State]) -> None:
        for name in (name for state in states for name in state.attributes):
            if f"primvars:{name}" in _TYPES:
                raise ArgumentError(f"it has a primvar `{name}` of its own, so the attribute needs another name")

    def write_frame(self, path: Path, frame: Frame) -> None:
        from pxr import Gf, Sdf

        bodies = {f"{_ROOT}/{body.name}": body for body in frame.bodies}
        self._bodies |= bodies
        values = [_values(state, frame.time_scale) for state in frame.states]
        for index, mesh in frame.surfaces.items():
            values[index] = _usd_surface.mesh_values(mesh, frame.time_scale)
        if not self._numbers:
            self._require_same_prims(frame)
        self._attributes = [{name: _declaration(name, array) for name, array in each.items()} for each in values]
        layer = self._declarations([self.shard])
        for index, arrays in enumerate(values):
            for name, array in arrays.items():
                declared = self._attributes[index][name]
                rows = np.ascontiguousarray(array.ravel() if declared.element_size > 1 else array)
                converted = Sdf.ValueTypeNames.Find(declared.type).type.pythonClass.FromNumpy(rows)
                layer.SetTimeSample(f"{self._prim(index, self.shard)}.{name}", frame.number, converted)
        for prim, body in bodies.items():
            layer.SetTimeSample(f"{prim}.{TRANSFORM}", frame.number, Gf.Matrix4d(body.matrix.T.tolist()))
        _export(layer, path)

    def write_index(self, path: Path, numbers: range) -> None:
        from pxr import Usd, UsdGeom

        shards = range(self.shards)
        layer = self._declarations(shards)
        stage = Usd.Stage.Open(layer)
        root = UsdGeom.Xform.Define(stage, _ROOT).GetPrim()
        stage.SetDefaultPrim(root)
        UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
        UsdGeom.SetStageMetersPerUnit(stage, UsdGeom.LinearUnits.meters)
        layer.timeCodesPerSecond = layer.framesPerSecond = self.fps
        layer.startTimeCode, layer.endTimeCode = numbers[0], numbers[-1]
        for (index, attributes), shard in itertools.product(enumerate(self._attributes), shards):
            if _usd_surface.FACES in attributes:
                points = _usd_surface.define_mesh(stage, self._prim(index, shard))
            else:
                points = UsdGeom.Points.Define(stage, self._prim(index, shard))
                points.SetWidthsInterpolation(UsdGeom.Tokens.vertex)
            for name, declared in attributes.items():
                if name.startswith("primvars:"):
                    primvar = UsdGeom.Primvar(points.GetPrim().GetAttribute(name))
                    primvar.SetInterpolation(UsdGeom.Tokens.vertex)
                    if declared.element_size > 1:
                        primvar.SetElementSize(declared.element_size)
        for prim, body in self._bodies.items():
            define_body(stage, prim, body)
        del stage  # An open stage would try to load the clips, but their relative paths do not resolve yet.
        clips = {self.shard_name(shard, "") or "default": self._clips(numbers, shard) for shard in shards}
        layer.GetPrimAtPath(_ROOT).SetInfo("clips", clips)
        _export(layer, path)

    def _require_same_prims(self, frame: Frame) -> None:
        """A prim has one type, so a run cannot go on from points with surfaces, or the reverse."""
        from pxr import Sdf

        if (earlier := self.frame_path(frame.number - 1)).is_file():
            layer = Sdf.Layer.OpenAsAnonymous(str(earlier))
            faces = (f"{self._prim(index, 0)}.{_usd_surface.FACES}" for index in range(len(frame.states)))
            if (had_surfaces := any(map(layer.GetAttributeAtPath, faces))) != bool(frame.surfaces):
                held = "surfaces" if had_surfaces else "only particles"
                raise OSError(f"its earlier frames hold {held}, so the rest must too; or choose another name")

    def _clips(self, numbers: range, shard: int) -> dict[str, Any]:
        """Describes a shard's frames, and writes the manifest that tells USD which attributes to seek in them."""
        from pxr import Sdf, Vt

        manifest = self.folder / f"manifest{self.shard_name(shard, '.')}.usda"
        with atomic_write(manifest, manifest.suffix) as temporary:
            _export(self._declarations([shard]), temporary)
        return {
            "primPath": _ROOT,
            "manifestAssetPath": Sdf.AssetPath(self.link(manifest)),
            "assetPaths": Sdf.AssetPathArray([self.link(self.frame_path(number, shard)) for number in numbers]),
            "active": Vt.Vec2dArray([(number, index) for index, number in enumerate(numbers)]),
        }

    def _declarations(self, shards: Sequence[int]) -> Any:
        """A layer with every attribute, and no values."""
        from pxr import Sdf

        layer = Sdf.Layer.CreateAnonymous()
        for (index, attributes), shard in itertools.product(enumerate(self._attributes), shards):
            prim = Sdf.CreatePrimInLayer(layer, self._prim(index, shard))
            for name, declared in attributes.items():
                Sdf.AttributeSpec(prim, name, Sdf.ValueTypeNames.Find(declared.type))
        for path in self._bodies:
            Sdf.AttributeSpec(Sdf.CreatePrimInLayer(layer, path), TRANSFORM, Sdf.ValueTypeNames.Matrix4d)
        return layer

    def _prim(self, index: int, shard: int) -> str:
        return f"{_ROOT}/system{index}{self.shard_name(shard, '_')}"


def _export(layer: Any, path: Path) -> None:
    from pxr import Tf

    try:
        saved = layer.Export(str(path))
    except Tf.ErrorException as error:  # The first of its errors is the cause; the rest name C++ functions.
        raise OSError(error.args[0].commentary) from error
    if not saved:
        raise OSError("USD could not save a layer")


def _values(state: State, time_scale: float) -> dict[str, NDArray[Any]]:
    extent = np.zeros((2, 3), "f4")
    if len(state):
        axes, radius = np.ascontiguousarray(state.position.T), state.size.max() / 2
        extent[:] = axes.min(axis=1) - radius, axes.max(axis=1) + radius
    rgb = state.color[:, :3]
    values = {
        "points": state.position,
        "ids": state.id.view("i8"),
        "velocities": state.velocity * np.float32(time_scale),  # per second of playback, as motion blur expects
        "widths": state.size,
        "extent": extent,
        "primvars:displayColor": np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4),  # linear
        "primvars:displayOpacity": state.color[:, 3],
    }
    for name, array in ({"age": state.age} | state.attributes).items():
        values[f"primvars:{name}"] = array.astype(_WIDENED.get(array.dtype.str[1:], array.dtype), copy=False)
    return values


def _declaration(name: str, array: NDArray[Any]) -> _Declaration:
    """USD has vectors of 2 to 4 floats, doubles or ints. Other vectors are stored flat, with an element size."""
    if name in _TYPES:
        return _Declaration(_TYPES[name])
    scalar, width = _SCALARS[array.dtype.str[1:]], math.prod(array.shape[1:])
    if 2 <= width <= 4 and scalar in ("float", "double", "int"):
        return _Declaration(f"{scalar}{width}[]")
    return _Declaration(f"{scalar}[]", width)
