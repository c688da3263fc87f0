"""glTF as the specification describes it. tests/blender/test_importers.py covers what Blender exports."""

import io
import json

import DracoPy
import meshopt
import numpy as np
import pytest
from PIL import Image

from clarion.errors import ClarionWarning, FileError
from clarion.geometry import Mesh

pytestmark = pytest.mark.filterwarnings("error::clarion.errors.ClarionWarning")

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
ORANGE, LINEAR_ORANGE = [200, 100, 50], [0.577580, 0.127438, 0.031896]


def load(gltf, **tree):
    return Mesh.load(gltf.save(**tree), up="z")


def color_of(mesh):
    return np.rint(mesh.colors_at([0], [(0.2, 0.3, 0.5)])[0] * 255).tolist()


def png(color):
    file = io.BytesIO()
    Image.new("RGBA", (2, 2), tuple(color)).save(file, "png")
    return file.getvalue()


def texture(gltf, color):
    return {"index": gltf.add("textures", source=gltf.add("images", bufferView=gltf.view(png(color))))}


@pytest.mark.parametrize("has_view", [True, False])
def test_sparse_values_replace_stored_ones_or_zeros(gltf, has_view):
    indices = {"bufferView": gltf.view(np.uint16([1, 2]).tobytes()), "componentType": 5123}
    values = {"bufferView": gltf.view(np.float32([(2, 0, 0), (0, 4, 0)]).tobytes())}
    gltf.mesh(gltf.accessor(TRIANGLE, sparse={"count": 2, "indices": indices, "values": values}))
    if not has_view:
        del gltf.tree["accessors"][0]["bufferView"]
    assert load(gltf).vertices.tolist() == [[0, 0, 0], [2, 0, 0], [0, 4, 0]]


def test_interleaved_and_quantised_attributes(gltf):
    rows = np.zeros(3, [("color", "u1", 4), ("position", "<i2", 4)])
    rows["color"], rows["position"][:, :3] = (255, 0, 255, 255), [(-32768, 0, 0), (32767, 0, 0), (0, 32767, 0)]
    shared = {"bufferView": gltf.view(rows.tobytes()[:-2], byteStride=12), "count": 3, "normalized": True}
    position = gltf.add("accessors", componentType=5122, type="VEC3", byteOffset=4, **shared)
    gltf.mesh(position, {"COLOR_0": gltf.add("accessors", componentType=5121, type="VEC4", **shared)})
    mesh = load(gltf, extensionsRequired=["KHR_mesh_quantization"])
    assert mesh.vertices.tolist() == [[-1, 0, 0], [1, 0, 0], [0, 1, 0]] and color_of(mesh) == [255, 0, 255, 255]


@pytest.mark.parametrize(("mode", "order"), [(5, [0, 1, 3, 2, 2]), (6, [0, 1, 2, 3])])
def test_strips_and_fans_keep_their_winding(gltf, mode, order):
    gltf.mesh([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], mode=mode, indices=gltf.accessor(order, "uint8"))
    mesh = load(gltf)
    a, b, c = mesh.vertices[mesh.triangles].swapaxes(0, 1)
    assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 2


def test_points_are_a_cloud(gltf):
    gltf.mesh(attributes={"COLOR_0": gltf.accessor([LINEAR_ORANGE] * 3)}, mode=0)
    mesh = load(gltf)
    assert mesh.vertices.tolist() == TRIANGLE and not len(mesh.triangles)
    assert np.rint(mesh.colors * 255).tolist() == [[*ORANGE, 255]] * 3


def test_only_the_visible_nodes_of_the_default_scene_are_read(gltf):
    gltf.mesh()
    nodes = [
        {"mesh": 0, "translation": [9, 9, 9]},
        {"matrix": [2, 0, 0, 0, 0, 2, 0, 0, 0, 0, 2, 0, 0, 0, 5, 1], "children": [2, 3]},
        {"mesh": 0, "rotation": [0, 0, 1, 0], "translation": [1, 0, 0]},
        {"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": False}}},
    ]
    mesh = load(gltf, nodes=nodes, scenes=[{"nodes": [0]}, {"nodes": [1]}], scene=1)
    assert mesh.vertices.tolist() == [[2, 0, 5], [0, 0, 5], [2, -2, 5]]


@pytest.mark.parametrize(("node", "height"), [({}, 2), ({"weights": [1]}, 3)])
def test_morph_weights_come_from_the_node_or_else_the_mesh(gltf, node, height):
    gltf.mesh(targets=[{"POSITION": gltf.accessor([(0, 0, 0), (0, 0, 0), (0, 2, 0)])}])
    gltf.tree["meshes"][0]["weights"] = [0.5]
    assert load(gltf, nodes=[{"mesh": 0, **node}]).bounds[1, 1] == height


def test_joints_place_a_skinned_mesh_and_its_own_node_does_not(gltf):
    attributes = {
        "JOINTS_0": gltf.accessor([(0, 0, 0, 0)] * 3, "uint8"),
        "WEIGHTS_0": gltf.accessor([(255, 0, 0, 0), (255, 0, 0, 0), (51, 0, 0, 0)], "uint8", normalized=True),
        "JOINTS_1": gltf.accessor([(1, 0, 0, 0)] * 3, "uint16"),
        "WEIGHTS_1": gltf.accessor([(0, 0, 0, 0), (0, 0, 0, 0), (0.8, 0, 0, 0)]),
    }
    gltf.mesh(attributes=attributes)
    gltf.add("skins", joints=[1, 2], inverseBindMatrices=gltf.accessor([np.diag([100, 100, 100, 1])] * 2))
    body = {"mesh": 0, "skin": 0, "translation": [7, 7, 7]}
    nodes = [{"scale": [0.01] * 3, "children": [1, 2, 3]}, {}, {"translation": [0, 100, 0]}, body]
    np.testing.assert_allclose(load(gltf, nodes=nodes).vertices, [(0, 0, 0), (1, 0, 0), (0, 1.8, 0)], atol=1e-6)


@pytest.mark.parametrize("way", ["factor", "texture", "vertices", "product", "diffuse", "emissive"])
def test_a_colour_is_the_same_however_it_is_stored(gltf, way):
    attributes, factor = {"TEXCOORD_0": gltf.accessor([(0.5, 0.5)] * 3)}, [*LINEAR_ORANGE, 1]
    colors = {"vertices": LINEAR_ORANGE, "product": [1, LINEAR_ORANGE[1], 1]}
    if way in colors:
        attributes["COLOR_0"] = gltf.accessor([colors[way]] * 3)
    product = {"baseColorFactor": [factor[0], 1, 1, 1], "baseColorTexture": texture(gltf, (255, 255, 50))}
    material = {
        "factor": {"pbrMetallicRoughness": {"baseColorFactor": factor}, "extensions": {"KHR_materials_unlit": {}}},
        "texture": {"pbrMetallicRoughness": {"baseColorTexture": texture(gltf, ORANGE)}},
        "vertices": {},
        "product": {"pbrMetallicRoughness": product},
        "diffuse": {"extensions": {"KHR_materials_pbrSpecularGlossiness": {"diffuseFactor": factor}}},
        "emissive": {"pbrMetallicRoughness": {"baseColorFactor": [0, 0, 0, 1]}, "emissiveFactor": LINEAR_ORANGE},
    }[way]
    gltf.mesh(attributes=attributes, material=gltf.add("materials", **material))
    mesh = load(gltf, extensionsRequired=list(material.get("extensions", ())))
    assert color_of(mesh) == [*ORANGE, 255] == np.rint(mesh.colors[0] * 255).tolist()


@pytest.mark.parametrize(
    ("mode", "cutoff", "alpha"), [("OPAQUE", 1, 255), ("BLEND", 1, 50), ("MASK", 0.1, 255), ("MASK", 0.3, 0)]
)
def test_alpha_counts_as_the_material_says(gltf, mode, cutoff, alpha):
    base = {"baseColorTexture": texture(gltf, [*ORANGE, 100]), "baseColorFactor": [1, 1, 1, 0.5]}
    material = gltf.add("materials", pbrMetallicRoughness=base, alphaMode=mode, alphaCutoff=cutoff)
    gltf.mesh(attributes={"TEXCOORD_0": gltf.accessor([(0, 0)] * 3)}, material=material)
    assert color_of(load(gltf)) == [*ORANGE, alpha]


def test_primitives_that_share_vertices_do_not_repeat_them(gltf):
    gltf.mesh([*TRIANGLE, (1, 1, 0), (9, 9, 9)], indices=gltf.accessor([2, 1, 3], "uint8"))
    primitives = gltf.tree["meshes"][0]["primitives"]
    primitives.append(primitives[0] | {"indices": gltf.accessor([0, 1, 2], "uint32")})
    mesh = load(gltf)
    assert mesh.vertices.tolist() == [*TRIANGLE, [1, 1, 0]] and mesh.triangles.tolist() == [[2, 1, 3], [0, 1, 2]]


def test_files_beside_it_have_escaped_names_and_a_lost_texture_is_named(gltf, tmp_path):
    info = {"index": gltf.add("textures", source=gltf.add("images", uri="caf%C3%A9%20%231.png"))}
    material = gltf.add("materials", pbrMetallicRoughness={"baseColorTexture": info})
    gltf.mesh(attributes={"TEXCOORD_0": gltf.accessor([(0, 0)] * 3)}, material=material)
    buffers = [{"uri": "my%20data.bin", "byteLength": len(gltf.data)}]
    with pytest.raises(FileError, match=r"'my data\.bin' was not found"):
        load(gltf, buffers=buffers)
    (tmp_path / "my data.bin").write_bytes(gltf.data)
    with pytest.warns(ClarionWarning, match=r"'café #1\.png' was not found"):
        assert load(gltf, buffers=buffers).colors is None
    (tmp_path / "café #1.png").write_bytes(b"not a picture")
    with pytest.warns(ClarionWarning, match=r"'café #1\.png' is left out"):
        load(gltf, buffers=buffers)
    (tmp_path / "café #1.png").write_bytes(png(ORANGE))
    assert color_of(load(gltf, buffers=buffers)) == [*ORANGE, 255]


def test_meshopt_compression(gltf):
    knot, name = Mesh.primitive("knot", 8), "EXT_meshopt_compression"
    indices = knot.triangles.ravel()
    gltf.mesh(knot.vertices, indices=gltf.accessor(indices, "uint32"))
    gltf.data = b""
    for view, rows, mode in zip(
        gltf.tree["bufferViews"], [indices, knot.vertices], ["INDICES", "ATTRIBUTES"], strict=True
    ):
        packed = meshopt.encode_gltf_buffer(rows.copy(), mode)
        stored = {"buffer": 0, "byteOffset": len(gltf.data), "byteLength": len(packed), "mode": mode}
        view |= {"buffer": 1, "extensions": {name: stored | {"count": len(rows), "byteStride": rows[:1].nbytes}}}
        gltf.data += packed
    mesh = load(gltf, extensionsRequired=[name])
    assert np.array_equal(mesh.vertices, knot.vertices) and np.array_equal(mesh.triangles, knot.triangles)


def test_draco_compression_whole_and_cut_short(gltf):
    cube, name = Mesh.primitive("cube", size=2), "KHR_draco_mesh_compression"
    view = gltf.view(DracoPy.encode(cube.vertices.copy(), cube.triangles.copy()))
    position = gltf.add("accessors", componentType=5126, count=8, type="VEC3")
    gltf.mesh(position, extensions={name: {"bufferView": view, "attributes": {"POSITION": 0}}})
    mesh = load(gltf, extensionsRequired=[name])
    assert np.linalg.det(mesh.vertices[mesh.triangles]).sum() / 6 == pytest.approx(8, rel=1e-3)
    gltf.tree["bufferViews"][0]["byteLength"] //= 2
    with pytest.raises(FileError, match="Draco data are damaged"):
        load(gltf)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"extensionsRequired": ["KHR_texture_basisu", "KHR_materials_ior"]}, "requires KHR_texture_basisu, which"),
        ({"extensionsRequired": ["ACME_anything"]}, "requires ACME_anything"),
        ({"asset": {"version": "1.0"}}, r"needs glTF 1\.0"),
        ({"nodes": [{"mesh": -1}]}, r"\$\.nodes\[0\]\.mesh"),
        ({"nodes": [{"mesh": 1}]}, "names mesh 1, but has 1"),
        ({"nodes": [{"mesh": 0, "children": [1]}, {"children": [0]}]}, "its own ancestor"),
        ({"nodes": [{}]}, "empty"),
        ({"bufferViews": [{"buffer": 0, "byteLength": 24}]}, "past the end"),
        ({"bufferViews": [{"buffer": 0, "byteLength": 48}]}, "cut short"),
        ({"buffers": [{"uri": "https://example.invalid/a.bin"}]}, "was not found"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_reason(gltf, change, message):
    gltf.mesh()
    with pytest.raises(FileError, match=message):
        load(gltf, **change)


def test_whole_numbers_may_have_a_decimal_point(gltf):
    gltf.mesh(indices=gltf.accessor([0, 1, 2], "uint16"), mode=4)
    path = gltf.save()
    path.write_text(json.dumps(json.loads(path.read_text(), parse_int=float)))
    assert Mesh.load(path, up="z").vertices.tolist() == TRIANGLE
    path.write_text(path.read_text()[:-1])
    with pytest.raises(FileError, match=r"not valid JSON: .* line 1"):
        Mesh.load(path)


def test_a_glb_that_is_cut_short(gltf, tmp_path):
    gltf.mesh()
    text = json.dumps(gltf.tree | {"buffers": [{"byteLength": 36}]}).encode()
    chunks = np.uint32(len(text)).tobytes() + b"JSON" + text + np.uint32(36).tobytes() + b"BIN\0" + gltf.data
    whole = b"glTF" + np.uint32([2, 12 + len(chunks)]).tobytes() + chunks
    (path := tmp_path / "a.glb").write_bytes(whole)
    assert Mesh.load(path, up="z").vertices.tolist() == TRIANGLE
    path.write_bytes(whole[:-1])
    with pytest.raises(FileError, match="cut short"):
        Mesh.load(path)
