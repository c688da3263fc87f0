"""The default materials of the models that have their own."""

from __future__ import annotations

from typing import Any

import bpy

from . import nodes

_LIQUID, _WHITEWATER, _GAS = "Clarion Liquid", "Clarion Whitewater", "Clarion Smoke and Fire"
_SAND, _SNOW, _JELLY = "Clarion Sand", "Clarion Snow", "Clarion Jelly"
_WIEN = 12_250.0  # kelvins; a flame at T glows as exp(-_WIEN / T)
_FLAME_LIGHT = (0.28, 0.03), (0.4, 1.3), (0.55, 0.75), (0.75, 0.35)  # by the level of the flame
GAS_CONTROLS = "Smoke Color", "Smoke Density", "Flame Brightness", "Firelight"  # its nodes, which the panel shows


def liquid() -> Any:
    return _clear(_LIQUID, (0.25, 0.55, 0.9, 1), roughness=0.03, clearness=1.0)


def jelly() -> Any:
    return _clear(_JELLY, (0.8, 0.1, 0.15, 1), roughness=0.08, clearness=0.85)


def _clear(name: str, solid_color: tuple[float, ...], *, roughness: float, clearness: float) -> Any:
    """In the particles' colour. Light passes straight through to what is under it, as caustics are noisy."""
    if found := bpy.data.materials.get(name):
        return found
    made = nodes.blank_material(name)
    made.diffuse_color, made.roughness = solid_color, 0.1  # for the Solid view
    made.use_raytrace_refraction = True  # for EEVEE
    add = nodes.adder(made.node_tree, "ShaderNode")
    color = add("Attribute", (0, 0), {}, attribute_name=nodes.COLOR)["Color"]
    inputs = {"Base Color": color, "Roughness": roughness, "IOR": 1.33, "Transmission Weight": clearness}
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
    add = nodes.adder(made.node_tree, "ShaderNode")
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


def gas() -> Any:
    """Smoke that scatters light, and flame that glows in the colour of its temperature."""
    if found := bpy.data.materials.get(_GAS):
        return found
    made = nodes.blank_material(_GAS)
    add = nodes.adder(made.node_tree, "ShaderNode")
    controls = []
    for row, (name, value) in enumerate(zip(GAS_CONTROLS, [(0.8, 0.8, 0.8, 1), 10, 2, 2], strict=True)):
        controls.append(add("Value" if row else "RGB", (0, row - 1), {}, name=name, label=name)[0])
        controls[-1].default_value = value
    color, density, brightness, firelight = controls
    smoke, flame, kelvins = (
        add("Attribute", (0, row), {}, attribute_name=name)["Fac"]
        for row, name in enumerate(("density", "flame", "temperature"), 3)
    )

    def math(operation: str, place: tuple[int, int], *operands: Any) -> Any:
        return add("Math", place, dict(enumerate(operands)), operation=operation)[0]

    # Wien's law, flattened so that a picture can hold it, as Clarion's own renderer has it. It is 1 at 1500 K.
    exponent = math("SUBTRACT", (2, 5), _WIEN / 1500, math("DIVIDE", (1, 5), _WIEN, kelvins))
    is_hot = add("MapRange", (2, 6), {0: kelvins, 1: 600, 2: 800})[0]
    glow = math("MULTIPLY", (4, 5), math("EXPONENT", (3, 5), exponent), is_hot)
    # Much of a flame's light comes from its surface, where it begins to burn. That gives it an outline.
    ramp = add("ValToRGB", (1, 4), {0: flame})[0]
    stops = ramp.node.color_ramp.elements
    for place, level in _FLAME_LIGHT:
        stops.new(place).color = level, level, level, 1
    stops[-1].color = 0.45, 0.45, 0.45, 1
    glow = math("MULTIPLY", (5, 3), math("MULTIPLY", (4, 3), math("ADD", (3, 3), smoke, ramp), brightness), glow)
    # A flame that is dim enough to keep its colour would hardly light what is round it.
    gain = add("MapRange", (5, 4), {0: add("LightPath", (4, 6), {})["Is Diffuse Ray"], 3: 1, 4: firelight})[0]
    glow = math("MULTIPLY", (6, 3), glow, gain)
    inputs = {"Color": color, "Density": density, "Anisotropy": 0.3, "Emission Strength": glow}
    # Balanced for tungsten, as fire is filmed. With daylight's white, Blender's AgX turns a flame pink.
    hue, white = add("Blackbody", (4, 1), {0: kelvins})[0], add("Blackbody", (4, 2), {0: 3200})[0]
    inputs["Emission Color"] = add("VectorMath", (5, 2), {0: hue, 1: white}, operation="DIVIDE")[0]
    add("OutputMaterial", (9, 0), {"Volume": add("VolumePrincipled", (7, 0), inputs)[0]})
    return made


def sand() -> Any:
    """Rough, with each grain a little lighter or darker than its particle's colour."""
    if found := bpy.data.materials.get(_SAND):
        return found
    made = nodes.blank_material(_SAND)
    made.diffuse_color, made.roughness = (0.6, 0.42, 0.2, 1), 1
    add = nodes.adder(made.node_tree, "ShaderNode")
    color = add("Attribute", (0, 0), {}, attribute_name=nodes.COLOR)["Color"]
    shade = add("MapRange", (0, 1), {0: add("PointInfo", (-1, 1), {})["Random"], 3: 0.7, 4: 1.15})[0]
    varied = add("HueSaturation", (1, 0), {"Value": shade, "Color": color})[0]
    inputs = {"Base Color": varied, "Roughness": 0.8, "Specular IOR Level": 0.2}
    add("OutputMaterial", (4, 0), {"Surface": add("BsdfPrincipled", (2, 0), inputs)[0]})
    return made


def snow() -> Any:
    """Bright and translucent."""
    if found := bpy.data.materials.get(_SNOW):
        return found
    made = nodes.blank_material(_SNOW)
    made.diffuse_color = 1, 1, 1, 1
    add = nodes.adder(made.node_tree, "ShaderNode")
    color = add("Attribute", (0, 0), {}, attribute_name=nodes.COLOR)["Color"]
    front = add("BsdfPrincipled", (1, 0), {"Base Color": color, "Roughness": 0.4, "IOR": 1.31})[0]
    back = add("BsdfTranslucent", (1, 2), {"Color": color})[0]
    add("OutputMaterial", (4, 0), {"Surface": add("MixShader", (3, 0), {0: 0.15, 1: front, 2: back})[0]})
    return made


# Each default material's name and maker, by model. Any other model has the one under "".
OF_POINTS = {
    "": (nodes.PARTICLES, nodes.material),
    "whitewater": (_WHITEWATER, whitewater),
    "sand": (_SAND, sand),
    "snow": (_SNOW, snow),
}
OF_SURFACES = {"": (_LIQUID, liquid), "sand": (_SAND, sand), "snow": (_SNOW, snow), "jelly": (_JELLY, jelly)}


def choose(node: Any, defaults: dict[str, Any], model: str) -> None:
    """Swaps one default material for another when the model changes. The user's own choice stays."""
    if node is None:
        return
    tree, key, model = node.id_data, f"model of {node.name}", model if model in defaults else ""
    # Older files have only a flag, for whitewater's points.
    earlier = tree.get(key, "whitewater" if defaults is OF_POINTS and tree.get("clarion_whitewater") else "")
    if earlier != model:
        tree[key], socket = model, node.inputs["Material"]
        if socket.default_value and socket.default_value.name == defaults[earlier][0]:
            socket.default_value = defaults[model][1]()
