"""The colours on a mesh: the attributes and UV maps that its materials show, and on which faces."""

from __future__ import annotations

import dataclasses
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import materials
from .arrays import column
from .materials import BaseColor

_BARE = BaseColor(attribute="", attribute_alpha=True)  # a mesh with no material shows its colour attribute
_PLAIN_UV: dict[str, Any] = {"uv_map": _BARE.uv_map, "uv_transform": _BARE.uv_transform}


@dataclasses.dataclass(frozen=True, eq=False)
class MeshColors:
    """`colors` has a base colour for each material slot in use. `layers` has the attributes and UV maps they name."""

    colors: dict[int, BaseColor]
    slots: NDArray[np.int32] | None  # each face's material slot; None if all faces have the same
    layers: dict[tuple[str, str], tuple[str, NDArray[np.float32]]]  # the domain and values, by kind and name
    warnings: list[str]
    has_uv: bool = False  # whether faces with no image have texture coordinates too, as a mask needs

    @property
    def uniform(self) -> tuple[float, ...] | None:
        """The mesh's colour if that is the same all over, or else None."""
        factors = {color.factor for color in self.colors.values()}
        return factors.pop() if len(factors) == 1 and not self.layers else None

    @property
    def by_corner(self) -> bool:
        """Whether the faces that meet at a vertex may have different colours or UVs there."""
        return self.slots is not None or any(domain == "CORNER" for domain, _ in self.layers.values())

    def checksum(self) -> int:
        total = zlib.crc32(repr(self.colors).encode())
        for values in [*(values for _, values in self.layers.values()), *([] if self.slots is None else [self.slots])]:
            total = zlib.crc32(values.data, total)
        return total

    def at(self, vertices: NDArray[Any], corners: NDArray[Any], faces: NDArray[Any]) -> tuple[Any, Any]:
        """Linear colours and texture coordinates at some face corners, each given as its vertex, corner and face."""
        light, uv = np.ones((len(vertices), 4), "f4"), np.zeros((len(vertices), 2), "f4")
        for slot, color in self.colors.items():
            here = slice(None) if self.slots is None else self.slots[faces] == slot
            light[here] = color.factor
            if color.attribute is not None:
                domain, values = self.layers["color", color.attribute]
                used = 4 if color.attribute_alpha else 3
                light[here, :used] *= values[(corners if domain == "CORNER" else vertices)[here], :used].clip(0, 1)
            if color.picture or self.has_uv:
                matrix = np.array(color.uv_transform, "f4")
                uv[here] = self.layers["uv", color.uv_map][1][corners[here]] @ matrix[:, :2].T + matrix[:, 2]
        return light, uv


def read(obj: Any, mesh: Any, *, use_material: bool, needs_uv: bool) -> MeshColors:
    """Reads the colours of an evaluated object and its mesh."""
    given = [slot.material for slot in obj.material_slots] if use_material else []
    slots, used = None, [0]
    if len(given) > 1 and mesh.polygons and (indices := mesh.attributes.get("material_index")):
        slots = column(indices.data, "value", "i4", 1)[:, 0].clip(0, len(given) - 1)
        used = np.flatnonzero(np.bincount(slots)).tolist()
    coloring = MeshColors({}, slots if len(used) > 1 else None, {}, [])
    for slot in used:
        material = given[slot] if given else None
        color = materials.base_color(material) if material else _BARE
        if color.warning:
            coloring.warnings.append(color.warning)
        if color.attribute is not None and not _take_color(coloring, mesh, color.attribute):
            if material:
                coloring.warnings.append(f"it lacks the colour attribute that material {material.name} shows")
            color = dataclasses.replace(color, attribute=None)
        if color.picture and not _take_uv(coloring, mesh, color.uv_map):
            coloring.warnings.append(f"it lacks the UV map that its image needs{color.uv_map and ', '}{color.uv_map}")
            color = dataclasses.replace(color, picture=None)
        coloring.colors[slot] = color if color.picture else dataclasses.replace(color, **_PLAIN_UV)
    return dataclasses.replace(coloring, has_uv=needs_uv and _take_uv(coloring, mesh, ""))


def _take_color(coloring: MeshColors, mesh: Any, name: str) -> bool:
    attribute = mesh.color_attributes.get(name or mesh.attributes.default_color_name)
    if attribute is None or not attribute.data:
        return False
    if ("color", name) not in coloring.layers:
        coloring.layers["color", name] = attribute.domain, column(attribute.data, "color", "f4", 4)
    return True


def _take_uv(coloring: MeshColors, mesh: Any, name: str) -> bool:
    layer = next((each for each in mesh.uv_layers if (each.name == name if name else each.active_render)), None)
    if layer is None or not mesh.loops:
        return False
    if ("uv", name) not in coloring.layers:
        coloring.layers["uv", name] = "CORNER", column(mesh.attributes[layer.name].data, "vector", "f4", 2)
    return True
