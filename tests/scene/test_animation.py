"""What an exporter writes: a matrix or a mesh file for each key."""

import gc
import weakref

import numpy as np
import pytest
import trimesh

from clarion.errors import SceneError
from clarion.geometry import Mesh
from clarion.particles import MeshCollider, MeshEmitter, System
from clarion.scene import Scene
from clarion.scene.batch import BatchPlayer

QUAD = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]], "f4")
FACES, OTHER_FACES = [[0, 1, 2], [0, 2, 3]], [[0, 1, 3], [1, 2, 3]]
STILL = np.eye(4).tolist()
SHEARED = [[1, 0.3, 0, 0.1], [0.1, 1.1, 0, 0], [0, 0.1, 1 / 3, 0.2], [0, 0, 0, 1]]
QUARTER_TURN = [[0, -1, 0, 2], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
# One set-up for every test, so that its kernels are built once.
SCENE = """
fps = 10
capacity = 400
{top}
[[emitters]]
type = "mesh"
rate = 300
speed = 0.1
{emitter}
[[colliders]]
type = "mesh"
{collider}
"""
ABOVE = "mesh = 'quad'\nposition = [0, 0, 0.3]"


def keys(name, times, values, extra=""):
    return f"{name} = {{ times = {times}, values = {values}{extra} }}\n"


@pytest.fixture
def play(ctx, tmp_path):
    def play(collider="mesh = 'quad'", emitter=ABOVE, top=""):
        (tmp_path / "s.toml").write_text(SCENE.format(top=top, emitter=emitter, collider=collider))
        return BatchPlayer(ctx, Scene(tmp_path / "s.toml"), draw=False)

    return play


@pytest.fixture
def ply(tmp_path):
    def ply(name, vertices, faces=FACES, colors=None):
        data = trimesh.Trimesh(vertices, faces, vertex_colors=colors, process=False).export(file_type="ply")
        (tmp_path / f"{name}.ply").write_bytes(data)
        return f"{name}.ply"

    return ply


def raised(height):
    return QUAD + np.array([0, 0, height], "f4")


@pytest.mark.parametrize("faces", [[[7, 2, 5], [0, 5, 2], [7, 2, 5], [1, 1, 3]], []])
@pytest.mark.parametrize("colored", [True, False])
def test_an_exported_ply_loads_unchanged(ply, tmp_path, faces, colored):
    random = np.random.default_rng(0)
    vertices, colors = random.normal(size=(9, 3)).astype("f4"), random.integers(256, size=(9, 4), dtype="u1")
    vertices[4] = vertices[2]
    mesh = Mesh.load(tmp_path / ply("a", vertices, np.reshape(faces, (-1, 3)), colors if colored else None))
    assert mesh.vertices.tobytes() == vertices.tobytes() and mesh.triangles.tolist() == faces
    np.testing.assert_array_equal(mesh.colors, (colors / 255).astype("f4") if colored else None)


@pytest.mark.long
def test_a_transform_meets_its_keys_exactly_and_turns_between_them(play):
    track = "mesh = 'quad'\n" + keys("transform", [0, 0.2, 3 * 0.1], [STILL, QUARTER_TURN, SHEARED])
    player, half = play(track, track), 0.5**0.5
    records = *player.systems[0].emitters, *player.systems[0].colliders
    between = [[half, -half, 0, 1], [half, half, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    for expected, tolerance in (between, 1e-12), (QUARTER_TURN, 0), (SHEARED, 0):
        player.step()
        for record in records:
            np.testing.assert_allclose(record.transform, expected, rtol=0, atol=tolerance)
    player._drop_keyframes(records[0], "position")
    player.reset()
    assert [record.transform.tolist() for record in records] == [SHEARED, STILL]


def test_keys_that_change_nothing_leave_a_collider_still(play, ply):
    files = [ply("a", QUAD), "a.ply", ply("b", QUAD)]
    player = play(keys("mesh", [0, 0.25, 0.5], files) + keys("transform", [0, 0.25, 0.5], [SHEARED] * 3))
    plain = play(f"mesh = 'a.ply'\ntransform = {SHEARED}")
    collider = player.systems[0].colliders[0]
    mesh, matrix = collider.mesh, collider.transform
    for _ in range(6):
        player.step(), plain.step()
        assert collider.mesh is mesh and collider.transform is matrix
    np.testing.assert_array_equal(player.systems[0].read().position, plain.systems[0].read().position)


@pytest.mark.parametrize(("extra", "heights"), [("", [0.5, 1, 1, 3]), (", ease = 'step'", [0, 1, 1, 3])])
def test_a_mesh_blends_only_while_its_triangles_stay(play, ply, extra, heights):
    track = keys("mesh", [0, 0.2, 0.4], [ply(0, QUAD), ply(1, raised(1)), ply(2, raised(3), OTHER_FACES)], extra)
    player = play(track, track)
    for height in heights:
        player.step()
        for record in *player.systems[0].emitters, *player.systems[0].colliders:
            np.testing.assert_array_equal(record.mesh.vertices, raised(height))
    assert record.mesh.triangles.tolist() == OTHER_FACES


def test_a_deforming_collider_sweeps_as_it_does_from_python(ctx, play, ply):
    player = play(keys("mesh", [0, 0.4], [ply(0, QUAD), ply(1, raised(2))]))
    collider = MeshCollider(Mesh(QUAD, FACES))
    emitter = MeshEmitter(Mesh.primitive("quad"), position=(0, 0, 0.3), rate=300, speed=0.1)
    system = System(ctx, 400, emitters=[emitter], colliders=[collider])
    for height in 0.5, 1, 1.5, 2:
        collider.vertices = raised(height)
        system.advance(0.1)
        player.step()
    position = player.systems[0].read().position
    np.testing.assert_array_equal(position, system.read().position)
    assert (position[:, 2] >= 2).sum() > 10


def test_mesh_files_are_read_once_when_needed_and_then_dropped(play, ply, tmp_path, monkeypatch):
    files = [ply(index, raised(index / 100)) for index in range(12)]
    (tmp_path / "11.ply").write_bytes((tmp_path / "11.ply").read_bytes()[:-20])
    load, names, held = Mesh.load, [], weakref.WeakSet()

    def noted(path, *options):
        names.append(path.name)
        held.add(mesh := load(path, *options))
        return mesh

    monkeypatch.setattr(Mesh, "load", noted)
    player = play(keys("mesh", [index / 5 for index in range(12)], files))
    assert names == files[:1]
    for _ in range(20):
        player.step()
    gc.collect()
    assert names == files[:11] and len(held) <= 4
    with pytest.raises(SceneError, match=r"s\.toml: colliders\[0\]\.mesh\.values\[11\]: .*11\.ply"):
        player.step()


def test_an_emitter_that_loses_its_area_is_named(play, ply):
    player = play(emitter=keys("mesh", [0, 0.1], [ply(0, QUAD), ply(1, QUAD * 0)]))
    with pytest.raises(SceneError, match=r"emitters\[0\]\.mesh: its triangles have no area"):
        player.step()


def test_every_kind_of_key_takes_effect_and_resumes_bit_for_bit(ctx, play, ply, tmp_path):
    top = (
        keys("time_scale", [0, 0.2, 0.3, 0.4], [1, 2, 0, 0.5])
        + keys("appearance.colors", [0, 2], [["#ff0000", "#00ff00"], ["#0000ff", [0, 1, 1, 0]]])
        + keys("appearance.sizes", [0, 2], [[1, 2], [3, 0]])
        + "appearance.size = 0.1\n[[forces]]\ntype = 'custom'\nsource = 'pull'\n"
        + keys("parameters.pull", [0, 2], [[0, 0, -4], [2, 0, -8]])
    )
    files = [ply(0, QUAD), ply(1, raised(0.2)), "1.ply", ply(2, raised(0.1), OTHER_FACES), ply(3, QUAD, OTHER_FACES)]
    mesh = keys("mesh", [0, 0.3, 0.5, 0.7, 0.95], files)
    collider = mesh + keys("transform", [0, 0.4, 0.6, 1], [STILL, SHEARED, SHEARED, STILL])
    emitter = mesh + keys("transform", [0, 1], [SHEARED, QUARTER_TURN])
    whole = play(collider, emitter, top)
    for frame in range(1, 11):
        whole.step()
        whole.save(tmp_path / str(frame))
    (system,) = whole.systems
    assert system.time == pytest.approx(0.15 + 0.2 + 0 + 7 * 0.05)
    assert system.appearance.colors == ((0.5, 0, 0.5, 1), (0, 1, 0.5, 0.5)) and system.appearance.sizes == (2, 1)
    assert system.forces[0].parameters == {"pull": (1, 0, -6)}
    expected = system.read()
    for frame in range(1, 10):
        resumed = BatchPlayer.resumed(ctx, Scene(tmp_path / "s.toml"), tmp_path / str(frame), draw=False)
        for _ in range(10 - frame):
            resumed.step()
        state = resumed.systems[0].read()
        for name in "id", "position", "velocity", "color", "size":
            assert getattr(state, name).tobytes() == getattr(expected, name).tobytes(), (frame, name)
