import errno
import os
import signal
import sys
import threading
import weakref
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest
import trimesh
import typer
from pxr import Sdf, Usd, UsdGeom

from clarion.cli._run import run
from clarion.errors import ArgumentError, FileError, SceneError
from clarion.io.cache import _ply
from clarion.particles import Appearance, System
from clarion.scene import CacheWriter, Player, PointCloud, Scene

# Both start empty; the first empties again.
SCENE = """
fps = 10
time_scale = 0.5
[[systems]]
capacity = 500
emitters = [{ type = "point", burst = 40, start = 0.07, speed = 2, lifetime = 0.1, color = "#ff8000" }]
appearance = { size = 0.25 }
[[systems]]
capacity = 500
emitters = [{ type = "point", rate = 200, start = 0.07, speed = 1 }]
"""
FRAMES = 6
HEADER = "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\n"


@pytest.fixture
def scene(tmp_path):
    (tmp_path / "s.toml").write_text(SCENE)
    return str(tmp_path / "s.toml")


@pytest.fixture
def expected(ctx, scene):
    """The states of a run that draws."""
    player = Player(ctx, Scene(scene), size=(16, 16))
    frames = [[system.read() for system in player.systems] for _ in player.frames(FRAMES)]
    assert [len(first) for first, _ in frames][:2] == [0, 40] and not len(frames[-1][0])
    assert not len(frames[0][1]) and len(frames[-1][1]) > len(frames[-2][1])
    return frames


@pytest.fixture
def system(ctx):
    system = System(ctx, 100, appearance=Appearance(size=0.1))
    system.add(np.arange(30).reshape(10, 3), (1, 2, 3), color="#ff8000")
    return system


def joined(states, name):
    return np.concatenate([getattr(state, name) for state in states])


def counts(path):
    """The first system's count in each frame that the cache lists."""
    if path.suffix == ".pvd":
        return [
            len(meshio.read(path.parent / row.get("file")).points) for row in ElementTree.parse(path).iter("DataSet")
        ]
    if path.suffix == ".ply":
        return [len(PointCloud.load(file)) for file in sorted(path.parent.glob("*.ply"))]
    stage = Usd.Stage.Open(str(path))
    points = UsdGeom.Points.Get(stage, "/Particles/system0").GetPointsAttr()
    return [len(points.Get(time)) for time in points.GetTimeSamples()]


@pytest.mark.parametrize("suffix", [".usdc", ".usda", ".usd"])
def test_usd_holds_each_frame_and_can_be_moved(scene, expected, tmp_path, suffix):
    run(scene, out=tmp_path / f"a/my caché{suffix}", frames=FRAMES)
    stage = Usd.Stage.Open(str((tmp_path / "a").rename(tmp_path / "b") / f"my caché{suffix}"))
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 1)
    assert (stage.GetTimeCodesPerSecond(), stage.GetFramesPerSecond()) == (10, 10)
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (0, FRAMES - 1)
    prims = [UsdGeom.Points(prim) for prim in stage.GetDefaultPrim().GetChildren()]
    for time, states in enumerate(expected):
        for points, state, width in zip(prims, states, (0.25, 0.02), strict=True):
            rows = np.reshape(points.GetPointsAttr().Get(time), (-1, 3))
            np.testing.assert_allclose(rows, state.position, atol=1e-6)
            velocities = np.reshape(points.GetVelocitiesAttr().Get(time), (-1, 3))
            np.testing.assert_allclose(velocities, state.velocity / 2, atol=1e-6)
            assert list(points.GetIdsAttr().Get(time)) == state.id.tolist()
            assert list(points.GetWidthsAttr().Get(time)) == pytest.approx([width] * len(state))
            low, high = np.array(points.GetExtentAttr().Get(time))
            assert ((low < rows) & (rows < high)).all()
    color = prims[0].GetDisplayColorPrimvar()
    assert color.GetInterpolation() == "vertex"
    np.testing.assert_allclose(color.Get(1), [(1, 0.2159, 0)] * 40, atol=1e-4)
    between = prims[0].ComputePointsAtTime(1.5, 1)
    np.testing.assert_allclose(between, expected[1][0].position + expected[1][0].velocity * 0.025, atol=1e-5)


def test_vtk_holds_each_frame(scene, expected, tmp_path):
    run(scene, out=tmp_path / "a&b.pvd", frames=FRAMES)
    rows = list(ElementTree.parse(tmp_path / "a&b.pvd").iter("DataSet"))
    assert [float(row.get("timestep")) for row in rows] == [frame / 10 for frame in range(FRAMES)]
    assert ElementTree.parse(tmp_path / rows[0].get("file")).find(".//Piece").get("NumberOfPoints") == "0"
    for row, states in zip(rows[1:], expected[1:], strict=True):
        mesh = meshio.read(tmp_path / row.get("file"))
        np.testing.assert_allclose(mesh.points, joined(states, "position"), atol=1e-6)
        for name in "id", "velocity", "color", "age":
            np.testing.assert_allclose(mesh.point_data[name], joined(states, name), atol=1e-6)
        assert mesh.point_data["system"].tolist() == [0] * len(states[0]) + [1] * len(states[1])
        assert len(mesh.cells_dict["vertex"]) == len(mesh.points)

    run(scene, out=tmp_path / "bare/%d.vtu", frames=FRAMES)
    bare = [file.read_bytes() for file in sorted((tmp_path / "bare").iterdir())]
    assert bare == [(tmp_path / row.get("file")).read_bytes() for row in rows]


def test_ply_holds_each_frame(scene, expected, tmp_path):
    run(scene, out=tmp_path / "%02d.ply", frames=FRAMES)
    run(scene, out=tmp_path / "last.ply", frames=FRAMES)
    assert b"element vertex 0\n" in (tmp_path / "00.ply").read_bytes()
    for name, states in [*((f"{n:02d}", expected[n]) for n in range(1, FRAMES)), ("last", expected[-1])]:
        cloud, mesh = trimesh.load(tmp_path / f"{name}.ply"), meshio.read(tmp_path / f"{name}.ply")
        np.testing.assert_allclose(cloud.vertices, joined(states, "position"), atol=1e-6)
        np.testing.assert_allclose(cloud.colors / 255, joined(states, "color"), atol=0.002)
        np.testing.assert_allclose(mesh.point_data["vy"], joined(states, "velocity")[:, 1], atol=1e-6)
        assert mesh.point_data["id"].tolist() == joined(states, "id").tolist()


def test_a_fluid_has_its_density_and_needs_no_renderer(tmp_path, monkeypatch):
    monkeypatch.setattr("clarion.scene.backend.renderer_for", None)
    run("hose", out=tmp_path / "c.usdc", frames=3, particles="3000")
    stage = Usd.Stage.Open(str(tmp_path / "c.usdc"))
    prim = stage.GetPrimAtPath("/Particles/system0")
    assert len(prim.GetAttribute("primvars:density").Get(2)) == len(prim.GetAttribute("points").Get(2)) > 0


def test_a_fluids_ply_keeps_the_properties_that_were_released(tmp_path):
    run("hose", out=tmp_path / "c.ply", frames=1, particles="3000")
    header = (tmp_path / "c.ply").read_bytes().partition(b"end_header")[0].decode()
    assert ", ".join(line.removeprefix("property ") for line in header.splitlines()[3:]) == (
        "float x, float y, float z, uint8 red, uint8 green, uint8 blue, uint8 alpha, float vx, float vy, float vz, "
        "double id, float size, float age, int32 system, float density, float pressure"
    )


@pytest.mark.parametrize(("size", "expected"), [(None, 0.07), (0.5, 0.5)])
def test_a_fluids_points_are_as_wide_as_its_spacing_unless_given_a_size(ctx, tmp_path, size, expected):
    (fluid,) = Player(ctx, Scene("hose"), particles=3000, draw=False).systems
    fluid.model.spacing, fluid.appearance.size = 0.07, 0
    fluid.add(np.mean(fluid.model.bounds, axis=0))
    with CacheWriter(tmp_path / "last.ply", size=size) as cache:
        cache.write(fluid)
    sizes = meshio.read(tmp_path / "last.ply").point_data["size"]
    assert len(sizes) and (sizes == np.float32(expected)).all()


@pytest.mark.parametrize("name", ["c.usdc", "c.pvd", "%d.ply"])
def test_ctrl_c_leaves_a_cache(tmp_path, monkeypatch, name):
    (tmp_path / "s.toml").write_text('capacity = 50\nemitters = [{ type = "point", pool = 7 }]')
    step = Player.step

    def interrupted(player, *seconds):
        if player.frame == 20:
            signal.raise_signal(signal.SIGINT)
        step(player, *seconds)

    monkeypatch.setattr(Player, "step", interrupted)
    with pytest.raises(typer.Exit) as stopped:
        run(str(tmp_path / "s.toml"), out=tmp_path / name, frames=1000)
    assert stopped.value.exit_code == 130
    assert counts(tmp_path / name) == [7] * 20
    assert not list(tmp_path.rglob(".clarion*"))


@pytest.mark.parametrize("name", ["c.usdc", "c.pvd"])
def test_a_later_run_replaces_a_cache_or_carries_it_on(system, tmp_path, name):
    for first, frames, result in (0, 5, [9] * 5), (2, 2, [9, 9, 8, 8]), (0, 0, [9, 9, 8, 8]), (0, 1, [6]):
        system.remove(system.read().id[:1])
        with CacheWriter(tmp_path / name, first=first) as cache:
            for _ in range(frames):
                cache.write(system)
        assert counts(tmp_path / name) == result
        assert len(list((tmp_path / f"{name}.frames").glob("0*"))) == len(result)


def test_a_resumed_run_carries_its_cache_on(scene, expected, tmp_path):
    run(scene, out=tmp_path / "c.usdc", frames=2, checkpoint=tmp_path / "saved")
    run(scene, out=tmp_path / "c.usdc", frames=FRAMES, resume=tmp_path / "saved")
    assert counts(tmp_path / "c.usdc") == [len(first) for first, _ in expected]


def test_a_full_disk_keeps_the_frames_so_far(system, tmp_path, monkeypatch):
    write, calls = meshio.vtu.write, iter(range(100))

    def filling(*arguments, **options):
        write(*arguments, **options)
        if next(calls) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(meshio.vtu, "write", filling)
    with pytest.raises(FileError, match="No space"), CacheWriter(tmp_path / "c.pvd") as cache:
        for _ in range(10):
            cache.write(system)
    assert counts(tmp_path / "c.pvd") == [10] * 3


def test_write_returns_before_the_file_is_written(system, tmp_path, monkeypatch):
    returned, overlapped, write = threading.Event(), [], _ply.write_rows
    monkeypatch.setattr(
        _ply, "write_rows", lambda *arguments: (overlapped.append(returned.wait(20)), write(*arguments))
    )
    with CacheWriter(tmp_path / "%d.ply") as cache:
        cache.write(system)
        returned.set()
    assert overlapped == [True]


@pytest.mark.parametrize("name", ["c.usdc", "c.pvd", "%d.ply", "last.ply"])
def test_old_frames_leave_memory(system, tmp_path, monkeypatch, name):
    held, read, layers = weakref.WeakSet(), System.read, len(Sdf.Layer.GetLoadedLayers())
    monkeypatch.setattr(System, "read", lambda system: (state := read(system), held.add(state))[0])
    with CacheWriter(tmp_path / name) as cache:
        for _ in range(40):
            cache.write(system)
            assert len(held) <= 3
    assert len(Sdf.Layer.GetLoadedLayers()) <= layers


def test_refusals(ctx, scene, system, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ArgumentError, match="no picture"):
        run(scene, out=tmp_path / "c.pvd", size="64x64")
    with pytest.raises(ArgumentError, match=r"movie\.mp4.*cache\.usdc"):
        run(scene, out=tmp_path / "c.abc")
    with pytest.raises(ArgumentError, match="has none"):
        run("raytracing", out=tmp_path / "c.pvd")
    with pytest.raises(ArgumentError, match="draw=False"):
        Player(ctx, Scene(scene), draw=False).read()
    for name in "c.abc", "%d.usdc", "c.vtu":
        with pytest.raises(ArgumentError, match="expected a name like"):
            CacheWriter(name)
    with pytest.raises(FileError, match="cannot be written"):
        CacheWriter("s.toml/c.pvd")
    with pytest.raises(ArgumentError, match="same systems"), CacheWriter("c.pvd") as cache:
        cache.write(system)
        cache.write([system, system])
    monkeypatch.setitem(sys.modules, "pxr", None)
    with pytest.raises(FileError, match=r'pip install "clarion\[usd\]"'):
        CacheWriter("c.usdc")


def test_a_cached_frame_seeds_a_scene(ctx, system, tmp_path):
    with CacheWriter(tmp_path / "%d.ply") as cache:
        cache.write(system)
    path, before = tmp_path / "s.toml", system.read()
    path.write_text('capacity = 10\nfps = 10\npoints = "0.ply"')
    player = Player(ctx, Scene(path), size=(64, 64))
    for _ in range(2):
        assert np.ptp(next(player.frames(1))[..., 0]) > 0
        after = player.systems[0].read()
        np.testing.assert_allclose(after.position, before.position + before.velocity / 10, atol=1e-4)
        np.testing.assert_allclose(after.color, before.color)
        player.reset()
    half = Player(ctx, Scene(path), particles=5, draw=False)
    half.step(0)
    np.testing.assert_array_equal(half.systems[0].read().position, before.position[::2])
    with pytest.raises(ArgumentError, match="is read by"):
        run(str(path), out=tmp_path / "%d.ply")
    path.write_text('capacity = 9\npoints = "0.ply"')
    with pytest.raises(SceneError, match=r"points: .* has 10; raise `capacity`"):
        Scene(path)
    (tmp_path / "0.ply").write_bytes((tmp_path / "0.ply").read_bytes()[:-5])
    with pytest.raises(SceneError, match="ends before its last vertex"):
        Scene(path)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("kind, full", [("uchar", 255), ("float", 1.0), ("ushort", 65535)])
def test_text_clouds(tmp_path, newline, kind, full):
    colors = "".join(f"property {kind} {name}\n" for name in ("red", "green", "blue"))
    text = f"{HEADER}{colors}end_header\n1 2 3 {full} 0 0\n4 5 6 0 {full} 0\n"
    (tmp_path / "c.ply").write_text(text, newline=newline)
    cloud = PointCloud.load(tmp_path / "c.ply")
    assert cloud.position.tolist() == [[1, 2, 3], [4, 5, 6]] and cloud.velocity is None
    assert cloud.color.tolist() == [[1, 0, 0, 1], [0, 1, 0, 1]]


@pytest.mark.parametrize("rest", ["", "end_header\n1 2 3\n", "end_header\n1 2 3\n4 5", "end_header\n1 2 3\n4 5 six\n"])
def test_damaged_clouds(tmp_path, rest):
    (tmp_path / "c.ply").write_text(HEADER + rest)
    with pytest.raises(FileError, match=r"c\.ply"):
        PointCloud.load(tmp_path / "c.ply")


@pytest.mark.parametrize("queued", [False, True])
def test_the_count_is_true_wherever_ctrl_c_lands(system, tmp_path, monkeypatch, queued):
    def interrupted(*job):
        if queued:
            submit(*job)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), CacheWriter(tmp_path / "c.pvd") as cache:
        cache.write(system)
        submit = cache._threads.submit
        monkeypatch.setattr(cache._threads, "submit", interrupted)
        cache.write(system)
    assert cache.count == len(counts(tmp_path / "c.pvd")) == 1 + queued
