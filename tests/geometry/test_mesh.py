import math
import threading
import warnings
from collections import Counter

import numpy as np
import pytest
import trimesh
from PIL import Image

from clarion.errors import ArgumentError, FileError
from clarion.geometry import Mesh
from clarion.geometry._formats import obj

TRIANGLE = [(0, 0, 0), (1, 0, 0), (0, 2, 0)]
OBJ = "# caf\xe9\nv 0 0 0\nv 1 0 0\nv 1 2 0\nv 0 2 0\nf 1 2 3 4\n"


def volume(mesh):
    return np.linalg.det(mesh.vertices.astype("f8")[mesh.triangles]).sum() / 6


def facing(mesh):
    a, b, c = mesh.vertices[mesh.triangles].transpose(1, 0, 2)
    return np.cross(b - a, c - a) / 2


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("cube", 1),
        ("sphere", math.pi / 6),
        ("cylinder", math.pi / 4),
        ("cone", math.pi / 12),
        ("torus", 2 * math.pi**2 * 2.5 / 7**3),
    ],
)
def test_primitives_have_the_volume_of_their_formula(name, expected):
    assert volume(Mesh.primitive(name, 128)) == pytest.approx(expected, rel=5e-3)


@pytest.mark.parametrize("detail", [4, 7, 64])
@pytest.mark.parametrize("name", sorted(set(Mesh.PRIMITIVES) - {"quad", "bowl"}))
def test_solids_are_closed_and_face_outwards(name, detail):
    mesh = Mesh.primitive(name, detail)
    edges = Counter((t[k], t[k - 1]) for t in mesh.triangles.tolist() for k in range(3))
    assert all(count == 1 == edges[b, a] for (a, b), count in edges.items())
    assert volume(mesh) > 0
    assert np.ptp(mesh.bounds, axis=0).max() == pytest.approx(1)


@pytest.mark.parametrize("name", ["quad", "bowl"])
def test_open_primitives_face_up(name):
    assert (facing(Mesh.primitive(name))[:, 2] > 0).all()


def test_normals_are_smooth_across_duplicated_positions():
    cube = Mesh.primitive("cube")
    soup = Mesh(cube.vertices[cube.triangles].reshape(-1, 3), np.arange(36).reshape(-1, 3))
    np.testing.assert_allclose(soup.vertex_normals, soup.vertices * 2 / math.sqrt(3), atol=1e-6)


def test_normals_of_points_and_degenerate_triangles_are_up():
    assert Mesh(TRIANGLE, [(0, 1, 1)]).vertex_normals.tolist() == [[0, 0, 1]] * 3
    assert Mesh(TRIANGLE, []).vertex_normals.tolist() == [[0, 0, 1]] * 3


def test_given_normals_and_velocities_hold_for_those_vertices_only():
    mesh = Mesh(TRIANGLE, [(0, 1, 2)], normals=[(0, 3, 4)] * 3, velocities=np.eye(3))
    np.testing.assert_allclose(mesh.vertex_normals, [(0, 0.6, 0.8)] * 3)
    assert np.array_equal(mesh.velocities, np.eye(3))
    moved = mesh.with_vertices(mesh.vertices + 1)
    assert moved.velocities is None and moved.vertex_normals.tolist() == [[0, 0, 1]] * 3
    for wrong, message in ({"normals": np.zeros((3, 3))}, "no length"), ({"velocities": [(1, 2, 3)]}, "each of 3"):
        with pytest.raises(ArgumentError, match=message):
            Mesh(TRIANGLE, [(0, 1, 2)], **wrong)


def test_arrays_are_read_only_copies():
    vertices = np.array(TRIANGLE, "f4")
    mesh = Mesh(vertices, [(0, 1, 2)], np.full((3, 3), 51, "u1"))
    vertices[:] = 9
    assert mesh.bounds.tolist() == [[0, 0, 0], [1, 2, 0]]
    np.testing.assert_allclose(mesh.colors, [(0.2, 0.2, 0.2, 1)] * 3)
    assert not any(a.flags.writeable for a in (mesh.vertices, mesh.triangles, mesh.colors, mesh.vertex_normals))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([], []), "empty"),
        (([(0, 0)], []), "rows of 3"),
        (([(0, 0, 0), (0, 1e300, 0)], []), "vertex 1 is not finite"),
        ((TRIANGLE, [(0, 1, 3)]), "vertex 3"),
        ((TRIANGLE, [(0, 1, -1)]), "vertex -1"),
        ((TRIANGLE, [(0, 1, 1.5)]), "whole numbers"),
        ((TRIANGLE, [], [(1, 1, 1)]), "each of 3"),
        ((TRIANGLE, [], [(255, 0, 0)] * 3), "from 0 to 1"),
    ],
)
def test_bad_arrays_are_refused(arguments, message):
    with pytest.raises(ArgumentError, match=message):
        Mesh(*arguments)


@pytest.mark.parametrize("suffix", ["obj", "stl", "ply", "glb", "OBJ"])
def test_formats_round_trip(tmp_path, suffix):
    knot = Mesh.primitive("knot", 8)
    path = tmp_path / f"a knot.{suffix}"
    trimesh.Trimesh(knot.vertices, knot.triangles, process=False).export(path)
    mesh = Mesh.load(path, up="z")
    np.testing.assert_allclose(mesh.vertices[mesh.triangles], knot.vertices[knot.triangles], atol=1e-6)
    assert mesh.colors is None


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("cp1252", "\r\n")])
def test_obj_as_people_save_it(tmp_path, encoding, newline):
    (tmp_path / "a.obj").write_text(OBJ, encoding, newline=newline)
    assert facing(Mesh.load(tmp_path / "a.obj")).sum(axis=0).tolist() == [0, 0, 2]


def test_obj_as_people_type_it(tmp_path):
    (tmp_path / "a.obj").write_text(OBJ.replace(" ", "\t").replace("\n", " # note\n  "), "utf-8")
    assert facing(Mesh.load(tmp_path / "a.obj")).sum(axis=0).tolist() == [0, 0, 2]


@pytest.mark.parametrize(
    ("suffix", "options"), [("stl", {"file_type": "stl_ascii"}), ("ply", {"file_type": "ply", "encoding": "ascii"})]
)
def test_text_formats_take_any_name_but_must_be_whole(tmp_path, suffix, options):
    path = tmp_path / f"a.{suffix}"
    trimesh.creation.box().export(str(path), **options)
    data = path.read_bytes().replace(b"solid ", b"solid \xe9").replace(b"comment ", b"comment \xe9")
    path.write_bytes(data)
    assert volume(Mesh.load(path)) == pytest.approx(1)
    path.write_bytes(data[:-40])
    with pytest.raises(FileError, match=r"cut short|ends before"):
        Mesh.load(path)


def test_gltf_nodes_are_placed_and_turned_upright(tmp_path):
    scene = trimesh.Scene()
    scene.add_geometry(trimesh.creation.box(), transform=trimesh.transformations.translation_matrix((0, 5, 0)))
    scene.add_geometry(trimesh.creation.box(), transform=np.diag([-2.0, 1, 1, 1]))
    scene.export(tmp_path / "two.glb")
    mesh = Mesh.load(tmp_path / "two.glb")
    assert mesh.bounds.tolist() == [[-1, -0.5, -0.5], [1, 0.5, 5.5]]
    assert volume(mesh) == pytest.approx(3)


@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_up_is_a_rotation_to_z(up):
    cone = Mesh.primitive("cone", 8)
    turned = Mesh.primitive("cone", 8, up=up)
    sign = -1 if up[0] == "-" else 1
    np.testing.assert_allclose(turned.vertices[:, 2], sign * cone.vertices[:, "xyz".index(up[-1])], atol=1e-6)
    assert volume(turned) == pytest.approx(volume(cone))


def test_size_centres_and_scales(tmp_path):
    (tmp_path / "a.obj").write_text(OBJ, "utf-8")
    assert Mesh.load(tmp_path / "a.obj", up="y", size=4).bounds.tolist() == [[-1, 0, -2], [1, 0, 2]]


def test_colours_come_from_vertices_or_a_texture(tmp_path):
    trimesh.PointCloud(TRIANGLE, colors=[(255, 0, 0, 255)] * 3).export(tmp_path / "cloud.ply")
    assert Mesh.load(tmp_path / "cloud.ply").colors.tolist() == [[1, 0, 0, 1]] * 3
    material = trimesh.visual.material.PBRMaterial(baseColorTexture=Image.new("RGB", (4, 4), "blue"))
    texture = trimesh.visual.TextureVisuals(uv=np.full((3, 2), 0.5), material=material)
    trimesh.Trimesh(TRIANGLE, [(0, 1, 2)], visual=texture).export(tmp_path / "painted.glb")
    assert Mesh.load(tmp_path / "painted.glb").colors.tolist() == [[0, 0, 1, 1]] * 3


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", None, "no such file"),
        ("a.dae", b"", "not a kind of mesh"),
        ("a.obj", b"", "empty"),
        ("a.obj", b"v nan 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n", "not finite"),
        ("a.obj", b"v 0 0 0\nf 1 2 3\n", "cannot be read"),
        ("a.glb", b"rubbish", "cannot be read"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(FileError, match=f"{name}: .*{message}"):
        Mesh.load(tmp_path / name)


def test_loads_in_two_threads_leave_warnings_as_they_were(tmp_path, monkeypatch):
    (path := tmp_path / "a.obj").write_text(OBJ)
    read_parts, second_is_in, first_is_out = obj.read, threading.Event(), threading.Event()
    second = threading.Thread(target=Mesh.load, args=[path])

    def overlapping(path):
        if threading.current_thread() is second:
            second_is_in.set()
            first_is_out.wait()
        else:
            second.start()
            second_is_in.wait(0.1)
        return read_parts(path)

    Mesh.load(path)  # An import may add filters.
    before = list(warnings.filters)
    monkeypatch.setattr(obj, "read", overlapping)
    try:
        Mesh.load(path)
    finally:
        first_is_out.set()
    second.join()
    assert second_is_in.is_set() and warnings.filters == before
