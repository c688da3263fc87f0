import numpy as np
import pytest
import trimesh
from pxr import Usd, UsdGeom

from clarion.cli._run import run
from clarion.errors import ArgumentError, FileError, SceneError
from clarion.geometry import Mesh
from clarion.particles import Meshing, System
from clarion.scene import CacheWriter, Player, Scene

# The first liquid appears in the second frame, and grows.
SPARKS = """
fps = 50
time_scale = 0.5
[[systems]]
capacity = 50
emitters = [{ type = "point", rate = 500, speed = 1 }]
"""
LIQUID = """
[[systems]]
capacity = 500
model = { type = "fluid", spacing = 0.05, bounds = [[-1, -1, -1], [1, 1, 1]] }
emitters = [{ type = "box", size = 0.4, position = [X, 0, 0], rate = 2e3, start = 0.012, speed = 1, color = "#ff8000" }]
"""
MESHING = "[meshing]\nresolution = 2\nthickness = { times = [0, 0.1], values = [0, 0.5] }\n"
FRAMES = 4


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    path = tmp_path_factory.mktemp("scene") / "s.toml"
    path.write_text(SPARKS + LIQUID.replace("X", "-0.5") + LIQUID.replace("X", "0.5") + MESHING)
    return str(path)


@pytest.fixture(scope="module")
def expected(ctx, scene):
    player, frames = Player(ctx, Scene(scene), draw=False), []
    for frame in range(1, FRAMES + 1):
        player.step()
        assert player.meshing.thickness == pytest.approx(frame / 10)
        frames.append([each.surface(resolution=2, thickness=player.meshing.thickness) for each in player.systems[1:]])
    assert frames[0] == [None, None] and all(frames[1])
    return frames


def test_usd_holds_liquids_as_meshes_and_the_rest_as_points_across_a_resume(scene, expected, tmp_path):
    path, saved = tmp_path / "c.usdc", tmp_path / "saved"
    run(scene, out=path, frames=2, checkpoint=saved, surface=True)
    with pytest.raises(FileError, match="earlier frames hold surfaces"):
        run(scene, out=path, frames=FRAMES, resume=saved)
    run(scene, out=path, frames=FRAMES, resume=saved, surface=True)
    stage = Usd.Stage.Open(str(path))
    assert len(UsdGeom.Points.Get(stage, "/Particles/system0").GetPointsAttr().Get(3)) == 20
    prim = UsdGeom.Mesh.Get(stage, "/Particles/system2")
    assert prim.GetSubdivisionSchemeAttr().Get() == "none"
    assert prim.GetNormalsInterpolation() == prim.GetDisplayColorPrimvar().GetInterpolation() == "vertex"
    assert not len(prim.GetPointsAttr().Get(0)) and not prim.GetFaceCount(0)
    for frame, (_, mesh) in list(enumerate(expected))[1:]:
        assert np.array_equal(prim.GetPointsAttr().Get(frame), mesh.vertices)
        assert np.array_equal(prim.GetFaceVertexIndicesAttr().Get(frame), mesh.triangles.ravel())
        assert list(prim.GetFaceVertexCountsAttr().Get(frame)) == [3] * len(mesh.triangles)
        assert np.array_equal(prim.GetNormalsAttr().Get(frame), mesh.vertex_normals)
        assert np.array_equal(prim.GetVelocitiesAttr().Get(frame), mesh.velocities / 2) and mesh.velocities.any()
        assert np.array_equal(prim.GetExtentAttr().Get(frame), mesh.bounds)
        assert np.allclose(prim.GetDisplayColorAttr().Get(frame), (1, 0.2159, 0), atol=1e-4)


def test_ply_holds_all_the_liquids_as_one_mesh(scene, expected, tmp_path):
    run(scene, out=tmp_path / "%d.ply", frames=FRAMES, surface=True)
    assert b"element vertex 0\n" in (tmp_path / "0.ply").read_bytes()
    loaded, meshes = trimesh.load(tmp_path / "3.ply", process=False), expected[3]
    assert loaded.is_watertight and loaded.volume > 0 and Mesh.load(tmp_path / "3.ply").closed
    assert np.array_equal(loaded.triangles, np.concatenate([mesh.vertices[mesh.triangles] for mesh in meshes]))
    assert (loaded.visual.vertex_colors == (255, 128, 0, 255)).all()
    rows = loaded.metadata["_ply_raw"]["vertex"]["data"]
    for letter, name in ("n", "vertex_normals"), ("v", "velocities"):
        found = np.stack([rows[letter + axis] for axis in "xyz"], axis=1)
        assert np.array_equal(found, np.concatenate([getattr(mesh, name) for mesh in meshes]))


def test_refusals(ctx, scene, tmp_path):
    for source, name, reason in [
        (scene, "c.pvd", r"cannot hold a surface.*cache\.usdc"),
        (scene, "c.mp4", "is not a cache"),
        ("fountain", "c.usdc", "has no liquid"),
    ]:
        with pytest.raises(ArgumentError, match=reason):
            run(source, out=tmp_path / name, surface=True)
    with pytest.raises(ArgumentError, match="needs --out"):
        run(scene, surface=True)
    with pytest.raises(ArgumentError, match="True, False or a Meshing"):
        CacheWriter(tmp_path / "c.usdc", surface=2)
    assert not list(tmp_path.iterdir())
    with CacheWriter(tmp_path / "c.usdc", surface=Meshing()) as cache, pytest.raises(ArgumentError, match="a liquid"):
        cache.write(System(ctx, 1))
    (tmp_path / "s.toml").write_text(SPARKS + MESHING)
    with pytest.raises(SceneError, match=r"meshing.*has a liquid"):
        Scene(tmp_path / "s.toml")
