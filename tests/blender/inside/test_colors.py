"""An emitter's particles take the colour that Cycles shows for its material where they are born."""

import subprocess

import bpy
import numpy as np
import pytest
import trimesh
from stage import activate, at, keyed, marked, seen

SIDE = 256  # pixels, for the emitter's 2 m
PIXELS = np.random.default_rng(1).integers(30, 256, (3, 4, 4)) / 255


class Material:
    """A matt material on an object. Its methods add nodes and give their outputs."""

    def __init__(self, obj):
        self.made = bpy.data.materials.new("paint")
        if self.made.node_tree is None:
            self.made.use_nodes = True
        obj.data.materials.append(self.made)
        self.tree = self.made.node_tree
        self.shader = self.tree.nodes["Principled BSDF"]
        self.shader.inputs["Specular IOR Level"].default_value = 0

    def feed(self, socket, value):
        if isinstance(value, bpy.types.NodeSocket):
            self.tree.links.new(value, socket)
        else:
            socket.default_value = value

    def show(self, value, socket="Base Color"):
        self.feed(self.shader.inputs[socket], value)

    def node(self, kind, *inputs, **values):
        node = self.tree.nodes.new(kind if kind == "NodeReroute" else f"ShaderNode{kind}")
        for name, value in values.items():
            setattr(node, name, value)
        for socket, value in zip([each for each in node.inputs if each.enabled], inputs, strict=False):
            self.feed(socket, value)
        return next(each for each in node.outputs if each.enabled)

    def times(self, first, second):
        return self.node("Mix", 1, first, second, data_type="RGBA", blend_type="MULTIPLY")

    def image(self, *vector, space=None, is_float=False, **values):
        image = bpy.data.images.new("picture", 4, 3, alpha=True, float_buffer=is_float)
        if space:
            image.colorspace_settings.name = space
        image.alpha_mode = "CHANNEL_PACKED"
        image.pixels = PIXELS.ravel()
        return self.node("TexImage", *vector, image=image, **values)


def painted(obj, domain, name="paint"):
    layer = obj.data.color_attributes.new(name, "FLOAT_COLOR", domain)
    layer.data.foreach_set("color", np.random.default_rng(len(name)).uniform(0.05, 1, 4 * len(layer.data)))
    obj.data.attributes.default_color_name = obj.data.color_attributes[0].name


def value(obj):
    Material(obj).show((0.7, 0.2, 0.05, 1))
    painted(obj, "POINT")  # which the material does not show


def attribute(obj):
    painted(obj, "POINT")
    painted(obj, "CORNER", "second")
    material = Material(obj)
    material.show(material.node("Attribute", attribute_name="second"))


def image(obj):
    material = Material(obj)
    material.show(material.node("NodeReroute", material.image()))


def product(obj):
    painted(obj, "POINT")
    material = Material(obj)
    muted = material.node("Invert", 1, material.image(is_float=True, extension="EXTEND"))
    muted.node.mute = True
    material.show(material.times(material.times(muted, material.node("VertexColor")), (1, 0.6, 0.9, 1)))


def mapped(obj):
    layer = obj.data.uv_layers.new(name="other")
    for corner in layer.data:
        corner.uv = corner.uv.y * 0.7, 1 - corner.uv.x
    material = Material(obj)
    uv = material.node("Mapping", material.node("UVMap", uv_map="other"), (0.3, -0.2, 0), (0, 0, 0.4), (2, 1.5, 1))
    material.show(material.image(uv, space="Non-Color", extension="MIRROR"))


def several(obj):
    image(obj)
    Material(obj).show((0.1, 0.8, 0.3, 1))
    material = Material(obj)
    material.show(material.times(material.image(interpolation="Closest"), (0.5, 1, 1, 1)))
    obj.data.polygons.foreach_set("material_index", [2, 1, 0, 2])


def sheet():
    values = {"rate": 0, "burst": 3000, "speed": 0}
    return marked("emitter", bpy.ops.mesh.primitive_grid_add, x_subdivisions=2, y_subdivisions=2, settings=values)


def rendered(scene, path):
    """The emitter from above, as linear light. Under a white sky, a matt surface shows its own colour."""
    bpy.ops.object.camera_add(location=(0, 0, 10))
    scene.camera = bpy.context.object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 2
    scene.world = bpy.data.worlds.new("sky")
    scene.world.color, scene.world.cycles.sampling_method = (1, 1, 1), "NONE"
    if scene.world.node_tree:
        scene.world.node_tree.nodes["Background"].inputs[0].default_value = 1, 1, 1, 1
    scene.cycles.samples, scene.cycles.use_denoising, scene.cycles.filter_width = 1, False, 0.01
    settings = scene.render
    settings.engine, settings.filepath, settings.image_settings.file_format = "CYCLES", str(path), "OPEN_EXR"
    settings.resolution_x = settings.resolution_y = SIDE
    bpy.ops.render.render(write_still=True)
    return np.reshape(bpy.data.images.load(str(path)).pixels, (SIDE, SIDE, 4))


def decoded(srgb):
    return np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def decode_smoothed_images():
    """Between texels, Cycles blends an sRGB image's bytes and the engine its light. So Cycles is given the light."""
    for node in [node for each in bpy.data.materials for node in each.node_tree.nodes if node.type == "TEX_IMAGE"]:
        if node.interpolation == "Linear" and node.image.colorspace_settings.name == "sRGB":
            node.image = bpy.data.images.new("light", 4, 3, alpha=True, float_buffer=True)
            node.image.alpha_mode = "CHANNEL_PACKED"
            node.image.pixels = decoded(PIXELS).ravel()


def born(system):
    at(system, 1)
    return seen(system)["position"], seen(system)["particle_color"]


@pytest.mark.parametrize("paint", [value, attribute, image, product, mapped, several])
def test_particles_have_the_colour_that_cycles_shows(scene, tmp_path, paint):
    paint(sheet())
    system = marked("system", settings={"gravity": 0})
    position, color = born(system)
    assert (color[:, 3] == 1).all() and system.clarion.problem == ""
    bpy.data.objects.remove(system)
    decode_smoothed_images()
    picture = rendered(scene, tmp_path / "emitter.exr")
    columns, rows = ((position[:, :2] + 1) / 2 * SIDE).astype(int).clip(0, SIDE - 1).T
    error = abs(color[:, :3] - picture[rows, columns, :3]).max(axis=1)
    assert np.quantile(error, 0.97) < 0.02


@pytest.mark.parametrize("paint", [value, attribute, several])
def test_an_exported_scene_has_the_same_colours(scene, tmp_path, clarion_command, paint):
    emitter = sheet()
    paint(emitter)
    emitter.clarion.emitter.every = 0.1
    emitter.modifiers.new("", "WAVE")
    system = marked("system", settings={"frame_end": 4})
    position, color = at(system, 4), seen(system)["particle_color"]
    activate(system)
    bpy.ops.clarion.export_scene(filepath=str(tmp_path / "shot.toml"))
    subprocess.run([*clarion_command, "run", "shot.toml", "--out", "last.ply"], cwd=tmp_path, check=True)
    cache = trimesh.load(tmp_path / "last.ply").metadata["_ply_raw"]["vertex"]["data"]
    cache = cache[np.argsort(cache["id"] % 2**32)]
    np.testing.assert_array_equal(np.column_stack([cache[axis] for axis in "xyz"]), position)
    looks = np.column_stack([cache[name] for name in ("red", "green", "blue")]) / 255
    np.testing.assert_allclose(decoded(looks), color[:, :3], atol=0.01)
    assert len(list(tmp_path.glob("shot_meshes/*.png"))) <= 1


def test_alpha_counts_where_the_material_uses_it(scene):
    material = Material(sheet())
    color = material.image(interpolation="Closest")
    material.show(color)
    material.show(material.node("Math", color.node.outputs["Alpha"], 0.5, operation="MULTIPLY"), "Alpha")
    position, color = born(marked("system", settings={"gravity": 0}))
    columns, rows = ((position[:, :2] + 1) / 2 * (4, 3)).astype(int).T
    np.testing.assert_allclose(color[:, 3], PIXELS[rows, columns, 3] / 2, atol=0.005)


def test_vertices_take_the_texel_at_their_place(scene):
    emitter = sheet()
    emitter.clarion.mesh.sample = "vertices"
    material = Material(emitter)
    material.show(material.image(space="Non-Color", interpolation="Closest", extension="EXTEND"))
    position, color = born(marked("system", settings={"gravity": 0}))
    at_corner = (abs(position[:, :2] - (1, -1)) < 0.01).all(axis=1)
    assert at_corner.any() and abs(color[at_corner, :3] - PIXELS[0, 3, :3]).max() < 0.01


def test_a_keyed_colour_and_a_repainted_image_are_followed(scene):
    emitter = sheet()
    emitter.clarion.emitter.every = 0.4
    material = Material(emitter)
    keyed(material.shader.inputs["Base Color"], "default_value", {2: (1, 0, 0, 1), 5: (0, 0, 1, 1)})
    system = marked("system")
    at(system, 12)
    np.testing.assert_allclose(seen(system)["particle_color"].mean(axis=0), (0.5, 0, 0.5, 1))
    material.show(texture := material.image())
    born(system)
    at(system, 5)
    texture.node.image.pixels = [0, 1, 0, 1] * 12
    np.testing.assert_allclose(born(system)[1].mean(axis=0), (0, 1, 0, 1))


def without_uv(obj, material):
    material.show(material.image())
    obj.data.uv_layers.remove(obj.data.uv_layers[0])


def missing_file(_, material):
    material.show(texture := material.image())
    texture.node.image.source, texture.node.image.filepath = "FILE", "//gone.png"


def mixed(_, material):
    material.feed(material.tree.nodes["Material Output"].inputs[0], material.node("MixShader"))


BEYOND = {
    "has a Noise Texture node": lambda _, material: material.show(material.node("TexNoise")),
    "has a Mix Shader node": mixed,
    "more than one image": lambda _, material: material.show(material.times(material.image(), material.image())),
    "not placed by a UV map": lambda _, material: material.show(material.image(material.node("TexCoord"))),
    "a missing image": missing_file,
    "lacks the UV map": without_uv,
    "lacks the colour attribute": lambda _, material: material.show(material.node("VertexColor")),
}


@pytest.mark.parametrize("words", BEYOND)
def test_a_material_that_cannot_be_read_is_named_and_may_be_turned_off(scene, words):
    emitter = sheet()
    material = Material(emitter)
    material.made.diffuse_color = 0, 1, 0, 1
    BEYOND[words](emitter, material)
    system = marked("system")
    np.testing.assert_allclose(born(system)[1][0], (1, 1, 1, 1) if "lacks" in words else (0, 1, 0, 1))
    assert system.clarion.problem.startswith("emitter: ") and words in system.clarion.problem
    emitter.clarion.use_material = False
    assert (born(system)[1] == 1).all() and system.clarion.problem == ""
