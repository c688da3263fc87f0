"""Input just past and far past each limit in docs/limits.md is refused by name, and without taking memory."""

import json
import struct
import sys
import tracemalloc
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import trimesh  # noqa: F401 (loaded here, so that its import is not taken for an allocation)
from PIL import Image

import clarion
from clarion import cli, particles, render
from clarion.geometry import Mesh
from clarion.scene import PointCloud, Scene

MIB, GIB = 2**20, 2**30


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    for path in tmp_path.iterdir():  # pytest keeps its folders, and these files look huge
        path.unlink()


@contextmanager
def refused(message, most_bytes=4 * MIB):
    """NumPy reports its arrays to tracemalloc."""
    tracemalloc.start()
    try:
        with pytest.raises(clarion.Error, match=message):
            yield
        assert tracemalloc.get_traced_memory()[1] < most_bytes
    finally:
        tracemalloc.stop()


def written(name, content=b"", size=None):
    """With a size, the rest of the file is a hole that takes no disk."""
    with Path(name).open("wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
        file.truncate(size)
    return Path(name)


def gltf(count, instances=1, stored=None):
    written("points.bin", size=stored or 12 * count)
    tree = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": list(range(instances))}],
        "nodes": [{"mesh": 0}] * instances,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"componentType": 5126, "count": count, "type": "VEC3", "bufferView": 0}],
        "bufferViews": [{"buffer": 0, "byteLength": 12 * count}],
        "buffers": [{"uri": "points.bin", "byteLength": 12 * count}],
    }
    return written("model.gltf", json.dumps(tree))


@pytest.mark.parametrize("size", [GIB + 1, 8 * GIB])
@pytest.mark.parametrize("suffix", ["obj", "stl", "ply", "gltf", "glb"])
def test_a_huge_mesh_file(suffix, size):
    with refused("limit of 1 GiB"):
        Mesh.load(written(f"huge.{suffix}", size=size))


@pytest.mark.parametrize("suffix", ["obj", "stl", "ply", "gltf", "glb"])
def test_a_mesh_file_of_zeros_within_the_limit(suffix):
    with refused("starts with zeros"):
        Mesh.load(written(f"blank.{suffix}", size=GIB))


def test_a_huge_file_beside_a_small_mesh_file():
    with refused(r"points\.bin: larger than the limit"):
        Mesh.load(gltf(3, stored=GIB + 1))
    written("paint.mtl", size=GIB + 1)
    with refused(r"paint\.mtl: larger than the limit"):
        Mesh.load(written("small.obj", "mtllib paint.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"))


@pytest.mark.parametrize("count", [2**28 + 1, 4 * 10**9])
def test_a_header_that_claims_too_much(count):
    with refused(f"{count:,} elements"):
        Mesh.load(gltf(count, stored=36))
    with refused("cut short"):
        Mesh.load(written("claim.stl", bytes(80) + struct.pack("<I", count) + b"\1" * 50))
    for encoding, body in ("ascii", b"0 0 0\n"), ("binary_little_endian", bytes(12)):
        header = f"ply\nformat {encoding} 1.0\nelement vertex {count}\n"
        header += "".join(f"property float {axis}\n" for axis in "xyz") + "end_header\n"
        for load in Mesh.load, PointCloud.load:
            with refused("ends before|promises|unexpected length"):
                load(written("claim.ply", header.encode() + body))


def test_instances_count_towards_a_mesh():
    with refused("270,000,000 vertices, and the limit is 268,435,456", 100 * MIB):
        Mesh.load(gltf(900_000, instances=300))


@pytest.mark.parametrize("count", [2**28 + 1, 2**40])
def test_mesh_arrays(count):
    rows = np.broadcast_to([0, 1, 2], (count, 3))
    with refused("triangles: expected at most 268,435,456"):
        Mesh(np.eye(3), rows)
    with refused("vertices: expected at most 268,435,456"):
        Mesh(rows, [])


@pytest.mark.parametrize("detail", [1025, 10**12])
def test_a_primitives_detail(detail):
    with refused("from 4 to 1024"):
        Mesh.primitive("knot", detail)


@pytest.mark.parametrize(
    ("size", "message"), [(4 * GIB, "no header"), (4 * GIB + 1, "limit of 4 GiB"), (64 * GIB, "limit of 4 GiB")]
)
def test_a_point_cloud(size, message):
    with refused(message):
        PointCloud.load(written("cloud.ply", "ply\n", size))


@pytest.mark.parametrize("size", [(8193, 8192), (10**6, 10**6)])
def test_an_emitters_picture(size):
    def chunk(name, data):
        return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", *size, 8, 6, 0, 0, 0))
    with refused(r"\d pixels"):
        particles.PictureEmitter(written("wide.png", b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", b"")))


def test_a_huge_file_that_is_no_picture_or_checkpoint(ctx):
    Image.init()  # loads every format, as an unknown file would
    with refused("cannot identify"):
        particles.PictureEmitter(written("blank.png", size=8 * GIB))
    with refused("not a checkpoint"):
        particles.System.load(ctx, written("blank.checkpoint", size=8 * GIB))


@pytest.mark.parametrize("size", [64 * MIB + 1, 8 * GIB])
def test_a_source_file(ctx, size):
    path = written("huge.cl", size=size)
    for source in path, '#include "huge.cl"':
        with refused("limit of 64 MiB"):
            ctx.program(source, include=[Path.cwd()])
    with refused("CustomForce.source: .* limit of 64 MiB"):
        particles.System(ctx, 10, forces=[particles.CustomForce(path)])


def test_lines_of_source(ctx):
    with refused("1,000,000 lines", 8 * MIB):
        ctx.program("\n" * 1_000_001)


@pytest.mark.parametrize("size", [32 * MIB + 1, 8 * GIB])
def test_a_scene_file(size):
    with refused("limit of 32 MiB", 36 * MIB):
        Scene(written("huge.toml", size=size))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a = " + "[" * 100_000, "not valid TOML"),
        ("a = " + "{a = " * 100_000, "not valid TOML"),
        ("a." * 1000 + "a = 1", "1,000 deep"),
        ("[" + "a . " * 100_000 + "a]", "1,000 deep"),
        ('[[emitters]]\ntype = "point"\n' * 257, "at most 256"),
        ("size = [8193, 1]", "8192"),
        ("capacity = 2_147_483_649", "2147483648"),
    ],
    ids=["arrays", "tables", "key", "heading", "list", "size", "capacity"],
)
def test_a_scenes_contents(text, message):
    with refused(message, 40 * MIB):  # reading sets aside the largest file's size, untouched
        Scene(written("odd.toml", text))


def test_many_decimal_points_are_not_a_deep_key():
    times = ", ".join(f"{time}.5" for time in range(2000))
    text = f'# {"." * 2000}\n[[emitters]]\ntype = "point"\nrate = {{ times = [{times}], values = [{times}] }}'
    assert Scene(written("long.toml", text)).path.name == "long.toml"


def test_a_system(ctx):
    for capacity in 2**31 + 1, 10**30:
        with refused("2147483648"):
            particles.System(ctx, capacity)
    ball = Mesh.primitive("sphere", 4)
    for name, make, most in [
        ("emitters", particles.PointEmitter, 200),
        ("forces", particles.Gravity, 64),
        ("colliders", particles.PlaneCollider, 64),
        ("colliders", lambda: particles.MeshCollider(ball), 24),
    ]:
        records = [make() for _ in range(most + 1)]
        with refused(f"{name}: a system takes up to {most}"):
            particles.System(ctx, 10, **{name: records})


@pytest.mark.parametrize("side", [16_385, 10**12])
@pytest.mark.parametrize("renderer", [render.Splatter, render.RayTracer])
def test_a_renderers_size(ctx, renderer, side):
    with refused("from 1 to 16384"):
        renderer(ctx, (side, 1))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lorenz --size 8193x8", "8192"),
        ("lorenz --size 99999999999999x8", "8192"),
        ("lorenz --particles 2147483649", "2,147,483,648"),
        ("lorenz --particles 1e99", "2,147,483,648"),
        ("lorenz --frames 1000000001", "1,000,000,000"),
        ("lorenz --frames " + "9" * 30, "1,000,000,000"),
        ("huge.toml", "32 MiB"),
        ("huge.obj", "1 GiB"),
        ("huge.cl", "64 MiB"),
    ],
)
def test_the_command(arguments, message, monkeypatch, capsys):
    if arguments.startswith("huge"):
        written(arguments, size=8 * GIB)
    monkeypatch.setattr(sys, "argv", ["clarion", "run", *arguments.split(), "--out", "movie.mp4"])
    with pytest.raises(SystemExit) as ended:
        cli.main()
    assert ended.value.code == 1 and message in capsys.readouterr().err
    assert not Path("movie.mp4").exists()
