"""The default materials of a liquid and of its whitewater."""

from __future__ import annotations

from typing import Any

import bpy

from . import nodes

_LIQUID, _WHITEWATER = "Clarion Liquid", "Clarion Whitewater"
_IS_WHITEWATER = "clarion_whitewater"  # a custom property of a node group


def liquid() -> Any:
    """Clear, in the particles' colour. Light passes straight through to what is under it, as caustics are noisy."""
    if found := bpy.data.materials.get(_LIQUID):
        return found
    made = nodes.blank_material(_LIQUID)
    made.diffuse_color, made.roughness = (0.25, 0.55, 0.9, 1), 0.1  # for the Solid view
    made.use_raytrace_refraction = True  # for EEVEE
    add = _adder(made)
    color = add("Attribute", (0, 0), {}, attribute_name=nodes.COLOR)["Color"]
    inputs = {"Base Color": color, "Roughness": 0.03, "IOR": 1.33, "Transmission Weight": 1.0}
    glass, clear = add("BsdfPrincipled", (1, 0), inputs)[0], add("BsdfTransparent", (1, 2), {"Color": color})[0]
    path = add("LightPath", (1, -2), {})
    lights = add("Math", (2, -1), {0: path["Is Shadow Ray"], 1: path["Is Diffuse Ray"]}, operation="MAXIMUM")[0]
    # A ray that is trapped in a shallow layer would use up Cycles' four glossy bounces, and turn black.
    trapped = add("Math", (2, -3), {0: path["Glossy Depth"], 1: 2.5}, operation="GREATER_THAN")[0]
    passes = add("Math", (3, -2), {0: lights, 1: trapped}, operation="MAXIMUM")[0]
    mixed = add("MixShader", (3, 0), {0: passes, 1: glass, 2: clear})[0]
    add("OutputMaterial", (4, 0), {"Surface": mixed})
    return made


def whitewater() -> Any:
    """White and translucent, so that a heap of it stays bright. Bubbles are fainter than spray and foam."""
    if found := bpy.data.materials.get(_WHITEWATER):
        return found
    made = nodes.blank_material(_WHITEWATER)
    made.diffuse_color = 1, 1, 1, 1
    add = _adder(made)
    color = add("Attribute", (0, 0), {}, attribute_name=nodes.COLOR)
    kind = add("Attribute", (0, 2), {}, attribute_name=f"{nodes.PREFIX}kind")["Fac"]
    by_kind = add("MapRange", (1, 2), {0: kind, 1: 1, 2: 2, 3: 0.8, 4: 0.3})[0]
    cover = add("Math", (2, 2), {0: by_kind, 1: color["Alpha"]}, operation="MULTIPLY")[0]
    front = add("BsdfDiffuse", (1, 0), {"Color": color["Color"]})[0]
    back = add("BsdfTranslucent", (1, 1), {"Color": color["Color"]})[0]
    white = add("MixShader", (2, 0), {0: 0.35, 1: front, 2: back})[0]
    mixed = add("MixShader", (3, 0), {0: cover, 1: add("BsdfTransparent", (2, 1), {})[0], 2: white})[0]
    add("OutputMaterial", (4, 0), {"Surface": mixed})
    return made


def choose_for_points(tree: Any, *, is_whitewater: bool) -> None:
    """Swaps one default material for the other when the model changes. The user's own choice stays."""
    if tree.get(_IS_WHITEWATER, False) == is_whitewater or nodes.MATERIAL not in tree.nodes:
        return
    tree[_IS_WHITEWATER] = is_whitewater
    old, new = (nodes.material(), whitewater()) if is_whitewater else (whitewater(), nodes.material())
    if (socket := tree.nodes[nodes.MATERIAL].inputs["Material"]).default_value == old:
        socket.default_value = new


def _adder(material: Any) -> Any:
    def add(kind: str, place: tuple[int, int], inputs: dict[Any, Any], **values: Any) -> Any:
        return nodes.add_node(material.node_tree, f"ShaderNode{kind}", place, inputs, **values).outputs

    return add
