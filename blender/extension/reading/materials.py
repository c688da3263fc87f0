"""Reads a material's base colour from its nodes, as the product of a value, a colour attribute and an image.

It reads a Principled BSDF, or one shader with a Color input. A black Principled BSDF gives its Emission Color. An image
must be a still picture in sRGB or linear light, placed by a UV map and any Mapping nodes. Any other material gives its
Viewport Display colour, and a warning.

Between the pixels of an 8-bit image, Clarion blends light where Cycles blends the stored values, so a sharp edge is a
little lighter.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Matrix

from . import textures

_WRAPS = {"REPEAT": "repeat", "EXTEND": "clamp", "MIRROR": "mirror"}
_ATTRIBUTE_NAMES = {"VERTEX_COLOR": "layer_name", "ATTRIBUTE": "attribute_name"}  # by the node's type


@dataclasses.dataclass(frozen=True)
class BaseColor:
    """A colour in linear light. As `attribute` or `uv_map`, "" means the one that the mesh renders with."""

    factor: tuple[float, ...] = (1.0, 1.0, 1.0, 1.0)
    attribute: str | None = None
    attribute_alpha: bool = False
    picture: textures.Picture | None = None
    uv_map: str = ""
    uv_transform: tuple[tuple[float, ...], ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0))
    warning: str = ""


class _UnreadableError(Exception):
    """A material is not supported. The message names the part that is at fault."""


def base_color(material: Any) -> BaseColor:
    """Reads an evaluated material. One that cannot be read gives its viewport colour, and a warning."""
    plain = tuple(np.clip(material.diffuse_color, 0, 1).tolist())
    if material.node_tree is None or (bpy.app.version < (5, 0) and not material.use_nodes):
        return BaseColor(plain)
    try:
        return _read(material.node_tree)
    except _UnreadableError as error:
        warning = (
            f"material {material.name} has {error}, so particles take its Viewport Display colour. "
            "Bake the material to an image, or turn off Material Color"
        )
        return BaseColor(plain, warning=warning)


def _read(tree: Any) -> BaseColor:
    outputs = filter(None, map(tree.get_output_node, ("ALL", "CYCLES", "EEVEE")))
    surface = next((output.inputs["Surface"] for output in outputs), None)
    if surface is None or not (origin := _origin(surface)).is_output:
        raise _UnreadableError("no surface")
    color, alpha = _color_sockets(origin.node) if origin.type == "SHADER" else (surface, None)
    rgb, nodes = _product(color, "Color")
    opacity, alpha_nodes = _product(alpha, "Alpha") if alpha else (np.ones(3), [])
    images = [node for node in nodes if node.type == "TEX_IMAGE"]
    attributes = [node for node in nodes if node.type != "TEX_IMAGE"]
    if len(images) > 1 or len(attributes) > 1:
        raise _UnreadableError("more than one image or colour attribute in its colour")
    fields: dict[str, Any] = {"factor": tuple(np.clip([*rgb, opacity[0]], 0, 1).tolist())}
    for node in attributes:
        fields |= {"attribute": getattr(node, _ATTRIBUTE_NAMES[node.type]), "attribute_alpha": node in alpha_nodes}
    for node in images:
        uv_map, transform = _coordinates(node.inputs["Vector"])
        fields |= {"picture": _picture(node, opaque=node not in alpha_nodes), "uv_map": uv_map}
        fields["uv_transform"] = tuple((row[0], row[1], row[3]) for row in transform[:2])
    if any(node not in nodes for node in alpha_nodes):
        fields["warning"] = "its material's alpha has another source than its colour, and is ignored"
    return BaseColor(**fields)


def _color_sockets(shader: Any) -> tuple[Any, Any]:
    """A shader's inputs for colour and, if it has one, alpha."""
    inputs = shader.inputs
    if shader.type == "BSDF_PRINCIPLED":
        base = inputs["Base Color"]
        only_glows = (
            not base.is_linked and not any(base.default_value[:3]) and inputs["Emission Strength"].default_value
        )
        return inputs["Emission Color"] if only_glows else base, inputs["Alpha"]
    if shader.type == "GROUP" or "Color" not in inputs:
        raise _unknown(shader)
    return inputs["Color"], None


def _product(socket: Any, output: str) -> tuple[Any, list[Any]]:
    """Splits an input's value into a constant of three numbers, and the image and attribute nodes that multiply it.

    `output` is the nodes' output that is expected. An alpha that cannot be read is listed as None, since the colour is
    still of use.
    """
    constant, nodes = np.ones(3), []
    for factor in _factors(socket):
        node = factor.node
        if not factor.is_output or node.type in ("RGB", "VALUE"):
            constant = constant * np.resize(factor.default_value, 3)
        elif (
            node.type in ("TEX_IMAGE", *_ATTRIBUTE_NAMES) and getattr(node, "attribute_type", "GEOMETRY") == "GEOMETRY"
        ):
            if factor.name != output and output == "Color":
                raise _UnreadableError(f"the {factor.name} output of {node.name} as its colour")
            nodes.append(node if factor.name == output else None)
        elif output == "Alpha":
            nodes.append(None)
        else:
            raise _unknown(node)
    return constant, nodes


def _factors(socket: Any) -> Iterator[Any]:
    """The sockets whose values, multiplied, reach an input."""
    origin = _origin(socket)
    node = origin.node
    inputs = [each for each in node.inputs if each.enabled] if origin.is_output else []
    if inputs and node.type in ("MATH", "VECT_MATH") and node.operation == "MULTIPLY":
        operands = inputs
    elif inputs and (node.type == "MIX_RGB" or (node.type == "MIX" and node.data_type == "RGBA")):
        share: Any = None if inputs[0].is_linked else inputs[0].default_value
        chosen = {("MULTIPLY", 1): inputs[1:], ("MIX", 1): inputs[2:], (node.blend_type, 0): inputs[1:2]}
        operands = chosen.get((node.blend_type, share), [])
    else:
        operands = []
    if not operands:
        yield origin
    for operand in operands:
        yield from _factors(operand)


def _origin(socket: Any) -> Any:
    """The output that feeds an input, skipping reroutes and muted nodes. If none does, the input itself."""
    end = socket
    while socket.is_linked and (link := socket.links[0]).is_valid and not link.is_muted:
        node = link.from_node
        if node.type == "REROUTE":
            socket = node.inputs[0]
        elif not node.mute:
            return link.from_socket
        elif through := [each.from_socket for each in node.internal_links if each.to_socket == link.from_socket]:
            socket = through[0]
        else:
            break
    return end


def _picture(node: Any, *, opaque: bool) -> textures.Picture:
    image = node.image and node.image.original
    if image is None or not all(image.size):
        raise _UnreadableError(f"a missing image in {node.name}")
    if image.source not in ("FILE", "GENERATED"):
        raise _UnreadableError("a movie, a sequence or tiles as its image")
    if not textures.is_linear(image) and image.colorspace_settings.name != "sRGB":
        raise _UnreadableError(f"an image in the colour space {image.colorspace_settings.name}")
    if node.projection != "FLAT" or node.extension not in _WRAPS:
        raise _UnreadableError("an image that is projected or clipped")
    smoothing = "nearest" if node.interpolation == "Closest" else "linear"
    return textures.read(image, _WRAPS[node.extension], smoothing, opaque=opaque or image.alpha_mode == "NONE")


def _coordinates(socket: Any) -> tuple[str, Any]:
    """The UV map that reaches an image's input, and the matrix of the Mapping nodes on the way."""
    origin = _origin(socket)
    node = origin.node
    if not origin.is_output and node.type == "TEX_IMAGE":
        return "", Matrix()
    if origin.is_output and (node.type == "UVMAP" or (node.type == "TEX_COORD" and origin.name == "UV")):
        return getattr(node, "uv_map", ""), Matrix()
    if origin.is_output and node.type == "MAPPING" and node.vector_type in ("POINT", "TEXTURE"):
        vector, location, rotation, scale = node.inputs
        if not (location.is_linked or rotation.is_linked or scale.is_linked):
            name, before = _coordinates(vector)
            own = Matrix.LocRotScale(location.default_value, Euler(rotation.default_value), scale.default_value)
            return name, (own if node.vector_type == "POINT" else own.inverted_safe()) @ before
    raise _UnreadableError("an image that is not placed by a UV map")


def _unknown(node: Any) -> _UnreadableError:
    return _UnreadableError(f"a {node.bl_label} node")
