"""OBJ, PLY and STL as modellers and scanners write them."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from clarion.errors import ClarionWarning, FileError
from clarion.geometry import Mesh
from clarion.geometry._polygons import triangulate
from clarion.scene import PointCloud

pytestmark = pytest.mark.filterwarnings("error::clarion.errors.ClarionWarning")

CORNERS = "v 0 0 0\nv 1 0 0\nv 0 1 0\n"
FORK = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]  # its area is 7
XYZ = ["float x", "float y", "float z"]
FACES = ["list uchar int vertex_indices"]
ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]
SURVEY = [(500000.10, 5400000.10, 0), (500000.30, 5400000.10, 0), (500000.10, 5400000.24, 0)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(np.uint8([[(255, 0, 0, 9), (0, 255, 0, 9)]])).save("two texels.png")


def written(name, text):
    Path(name).write_bytes(text.encode("latin-1"))
    return name


def ply(encoding="ascii", comment="Auteur René", **elements):
    """Each element is its properties and its rows."""
    codes = {"uchar": "B", "ushort": "H", "int": "i", "float": "f", "double": "d"}
    header, body = f"ply\nformat {encoding} 1.0\ncomment {comment}\n", b""
    for name, (properties, rows) in elements.items():
        header += f"element {name} {len(rows)}\n" + "".join(f"property {each}\n" for each in properties)
        for row in rows:
            for words, value in zip(map(str.split, properties), row, strict=True):
                is_list = words[0] == "list"
                numbers = [len(value), *value] if is_list else [value]
                layout = codes[words[1]] + codes[words[2]] * len(value) if is_list else codes[words[0]]
                packed = struct.pack((">" if "big" in encoding else "<") + layout, *numbers)
                body += "".join(f"{number} " for number in numbers).encode() if encoding == "ascii" else packed
            body += b"\n" * (encoding == "ascii")
    return written("a.ply", f"{header}end_header\n{body.decode('latin-1')}")


def facing(mesh):
    a, b, c = mesh.vertices[mesh.triangles].swapaxes(0, 1)
    return np.cross(b - a, c - a) / 2


def face_colors(mesh):
    count = len(mesh.triangles)
    return np.rint(mesh.colors_at(np.arange(count), np.full((count, 3), 1 / 3)) * 255).tolist()


def test_negative_indices_count_back_from_their_own_line():
    text = f"o a\n{CORNERS}f -3 -2 -1\no b\nv 0 0 5\nv 1 0 5\nv 0 1 5\nl 1 2\nf -3 \\\n -2 -1\n"
    mesh = Mesh.load(written("a.obj", text))
    assert mesh.vertices[mesh.triangles][..., 2].tolist() == [[0, 0, 0], [5, 5, 5]]


@pytest.mark.parametrize("encoding", ["obj", *ENCODINGS])
def test_concave_faces_among_triangles_and_quads(encoding):
    points = [(x, y, 0) for x, y in [*FORK, (0, 0), (2, 1), (4, 0), (2, 4)]]
    faces = [range(8), (0, 1, 2), (8, 9, 10, 11)]
    if encoding == "obj":
        lines = [f"v {x} {y} {z}" for x, y, z in points] + ["f " + " ".join(str(k + 1) for k in f) for f in faces]
        name = written("a.obj", "\n".join(lines))
    else:
        edges = ["int vertex1", "int vertex2"], [(0, 1)]
        name = ply(encoding, vertex=(XYZ, points), face=(FACES, [[face] for face in faces]), edge=edges)
    areas = facing(Mesh.load(name))[:, 2]
    assert (areas >= 0).all() and [part.sum() for part in np.split(areas, [6, 7])] == [7, 4.5, 6]


@pytest.mark.parametrize("seed", range(20))
def test_any_simple_polygon_keeps_its_area_its_facing_and_its_edges(seed):
    """Skylines have many corners in line, which ear clipping is apt to drop."""
    rng = np.random.default_rng(seed)
    heights = rng.integers(1, 4, rng.integers(2, 9))
    roof = [(x + side, height) for x, height in enumerate(heights) for side in (0, 1)]
    outline = np.array([*((x, 0) for x in range(len(heights) + 1)), *dict.fromkeys(roof[::-1])], float)
    axes = np.linalg.qr(rng.normal(size=(3, 3)))[0][:2] if seed % 2 else np.eye(3)[rng.permutation(3)[:2]]
    count = len(outline)
    points = np.roll(outline, rng.integers(count), axis=0) @ axes
    triangles = triangulate(points, np.arange(count), np.array([count]))[0]
    a, b, c = points[triangles].swapaxes(0, 1)
    areas = np.cross(b - a, c - a) @ np.cross(*axes) / 2
    assert areas.min() > -1e-9 and areas.sum() == pytest.approx(heights.sum())
    edges = {(t[k - 1], t[k]) for t in triangles.tolist() for k in range(3)}
    assert {edge for edge in edges if edge[::-1] not in edges} == {(k, (k + 1) % count) for k in range(count)}


def test_materials_colour_their_own_faces():
    written("my paints.mtl", "newmtl Material #1\nKd 1 0 0\nnewmtl bleu foncé\nKd 0 0 0.5\nd 0.2\n")
    text = f"mtllib my paints.mtl\n{CORNERS}f 1 2 3\nusemtl Material #1\nf 1 2 3\nusemtl bleu foncé\nf 1 2 3\n"
    assert face_colors(Mesh.load(written("a.obj", text))) == [[255] * 4, [255, 0, 0, 255], [0, 0, 188, 51]]


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("map_Kd two texels.png", [255, 0, 0, 255]),
        ("map_Kd C:\\Users\\ann\\two texels.png\nmap_d C:\\Users\\ann\\two texels.png", [255, 0, 0, 9]),
        ("map_Kd -o 0.5 0 0 -bm 1 two texels.png", [0, 255, 0, 255]),
        ("map_Kd -s 5 1 1 two texels.png", [255, 0, 0, 255]),
        ("map_Kd -s 5 1 1 -clamp on two texels.png", [0, 255, 0, 255]),
    ],
)
def test_a_texture_replaces_the_diffuse_colour(statements, expected):
    written("a.mtl", f"newmtl paint\nKd 0 0 0\n{statements}\n")
    mesh = Mesh.load(written("a.obj", f"mtllib a.mtl\n{CORNERS}vt 0.25 0.5\nusemtl paint\nf 1/1 2/-1 3/1/1\n"))
    assert face_colors(mesh) == [expected]


def test_a_face_that_is_cut_short_is_counted():
    with pytest.warns(ClarionWarning, match="1 of its faces have fewer than three corners"):
        assert len(Mesh.load(written("a.obj", f"{CORNERS}f 1 2 3\nf 1 2")).triangles) == 1


def test_lost_materials_and_textures_are_named():
    name = written("a.obj", f"mtllib b.mtl\n{CORNERS}vt 0 0\nusemtl paint\nf 1/1 2/1 3/1\n")
    with pytest.warns(ClarionWarning, match=r"material file 'b\.mtl' was not found"):
        assert Mesh.load(name).colors is None
    written("b.mtl", "newmtl paint\nKd 0 1 0\nmap_Kd gone.png\n")
    with pytest.warns(ClarionWarning, match=r"texture 'gone\.png' was not found"):
        assert face_colors(Mesh.load(name)) == [[0, 255, 0, 255]]


@pytest.mark.parametrize(
    "vertices",
    [
        "v 0 0 0 255 102 0\nv 1 0 0 255 255 255\nv 0 1 0 0 0 0\n",
        "v 0 0 0 1 0.4 0\nv 1 0 0\nv 0 1 0 0 0 0\n",
        f"{CORNERS}#MRGB ffff6600ffffffff\n#MRGB ff000000\n",
    ],
    ids=["bytes", "on some vertices", "ZBrush"],
)
def test_obj_vertex_colours(vertices):
    colors = Mesh.load(written("a.obj", f"{vertices}f 1 2 3\n")).colors
    assert np.rint(colors * 255).tolist() == [[255, 102, 0, 255], [255] * 4, [0, 0, 0, 255]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"{CORNERS}f 1 2 4", "names vertex 4, but there are 3"),
        (f"{CORNERS}f 0 1 2", "line 4 is not understood: 'f 0 1 2'"),
        (f"{CORNERS}f -4 -2 -1", "line 4"),
        ("v 0,5 0 0", "line 1 is not understood"),
        (f"{CORNERS}cstype bspline\nsurf 0 1 0 1 1 2 3", "free-form"),
        ("version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
)
def test_bad_obj_files(text, message):
    with pytest.raises(FileError, match=message):
        Mesh.load(written("a.obj", text))


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(
    ("kind", "names", "color"),
    [
        ("uchar", "red green blue", (255, 102, 0)),
        ("uchar", "diffuse_red diffuse_green diffuse_blue", (255, 102, 0)),
        ("ushort", "r g b", (65535, 26214, 0)),
        ("float", "red green blue", (1, 0.4, 0)),
        ("float", "red green blue", (2.5, 0.4, 0)),
        ("float", "red green blue", (255, 102, 0)),
    ],
)
def test_ply_colours_under_any_name_and_beside_uv(encoding, kind, names, color):
    properties = [*XYZ, *(f"{kind} {name}" for name in names.split()), "float s", "float t"]
    rows = [(*point, *color, 0.5, 0.5) for point in [(7, 7, 7), *np.eye(3)]]
    name = ply(encoding, vertex=(properties, rows), face=(FACES, [[(1, 2, 3)]]))
    mesh = Mesh.load(name)
    assert mesh.triangles.tolist() == [[1, 2, 3]] and mesh.vertices[0].tolist() == [7, 7, 7]
    for colors in mesh.colors, PointCloud.load(name).color:
        assert np.rint(colors * 255).tolist() == [[255, 102, 0, 255]] * 4


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_ply_faces_with_their_own_colours_or_texture_coordinates(encoding):
    vertex, face = (XYZ, np.eye(3)), (0, 1, 2)
    colored = [*FACES, "uchar red", "uchar green", "uchar blue"], [(face, 255, 0, 0), (face, 0, 0, 255)]
    assert face_colors(Mesh.load(ply(encoding, vertex=vertex, face=colored))) == [[255, 0, 0, 255], [0, 0, 255, 255]]
    mapped = [*FACES, "list uchar float texcoord"], [(face, [0.25] * 6), (face, []), (face, [0.75] * 6)]
    mesh = Mesh.load(ply(encoding, "TextureFile two texels.png", vertex=vertex, face=mapped))
    assert face_colors(mesh) == [[255, 0, 0, 9], [255] * 4, [0, 255, 0, 9]]


def test_ply_triangle_strips():
    points = [(x, y, 0) for x in range(3) for y in (1, 0)]
    strips = ["list int int vertex_indices"], [[(0, 1, 2, -1, 2, 1, 3, -1, 2, 3, 4, 5)]]
    assert facing(Mesh.load(ply(vertex=(XYZ, points), tristrips=strips))).tolist() == [[0, 0, 0.5]] * 4


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_points_that_are_not_finite_are_left_out_and_counted(encoding):
    rows = [(0, 0, 0, 1, 0, 0), (np.nan, 0, 0, np.nan, 1, 0), (0, np.inf, 0, 0, 1, 0), (1, 1, 1, 0, 0, 1)]
    name = ply(encoding, vertex=([*XYZ, "float red", "float green", "float blue"], rows))
    with pytest.warns(ClarionWarning, match="2 of its 4 points are not finite"):
        mesh = Mesh.load(name)
    with pytest.warns(ClarionWarning, match="2 of its 4 points are not finite"):
        cloud = PointCloud.load(name)
    assert mesh.vertices.tolist() == cloud.position.tolist() == [[0, 0, 0], [1, 1, 1]]
    assert mesh.colors.tolist() == cloud.color.tolist() == [[1, 0, 0, 1], [0, 0, 1, 1]]


@pytest.mark.parametrize("encoding", ["obj", *ENCODINGS])
def test_survey_coordinates_are_centred_before_they_are_rounded(encoding):
    if encoding == "obj":
        name = written("a.obj", "".join(f"v {x} {y} {z}\n" for x, y, z in SURVEY) + "f 1 2 3\n")
    else:
        name = ply(encoding, vertex=(["double x", "double y", "double z"], SURVEY))
        with pytest.warns(ClarionWarning, match="precision is lost"):
            PointCloud.load(name)
    expected = [(-0.5, -0.35, 0), (0.5, -0.35, 0), (-0.5, 0.35, 0)]
    np.testing.assert_allclose(Mesh.load(name, size=1).vertices, expected, atol=1e-6)
    with pytest.warns(ClarionWarning, match="precision is lost: .* give a `size`"):
        Mesh.load(name)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_ply_file_must_match_its_header(encoding, tmp_path):
    path = tmp_path / ply(encoding, vertex=(XYZ, np.eye(3)), face=(FACES, [[(0, 1, 2)], [(0, 1, 2, 1)]]))
    whole = path.read_bytes()
    for data, message in [
        (whole[:-3], "ends before its last face"),
        (whole.replace(b"face 2", b"face 1"), "more than its header promises"),
        (whole.replace(b"float z", b"real z"), "has the line 'property real z'"),
    ]:
        path.write_bytes(data)
        with pytest.raises(FileError, match=message):
            Mesh.load(path)
    with pytest.raises(FileError, match="names vertex -1"):
        Mesh.load(ply(encoding, vertex=(XYZ, np.eye(3)), face=(FACES, [[(0, 1, -1)]])))


def test_stl_solids_may_have_any_name_and_the_last_must_end():
    facet = "facet normal -nan(ind) 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0\nendloop\nendfacet\n"
    solid = f"solid my vertex solid\n{facet}endsolid my vertex solid\n"
    assert facing(Mesh.load(written("a.stl", solid + solid.upper()))).tolist() == [[0, 0, 0.5]] * 2
    with pytest.raises(FileError, match="cut short"):
        Mesh.load(written("a.stl", f"{solid}solid\n{facet}"))
