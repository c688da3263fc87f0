"""What births get from an emitter that moves, turns, deforms or passes through a scale of zero."""

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.geometry import Mesh
from clarion.scene import Player, Scene

TRIANGLE = Mesh([(0, 0, 0), (0, 1, 0), (0, 0, 1)], [(0, 1, 2)])
TANK = {"spacing": 0.05, "bounds": ((-1, -1, -1), (4, 2, 2))}
MOVING = "position = { times = [0, 2], values = [[0, 0, 0], [60, 0, 0]] }"


@pytest.fixture
def play(ctx, tmp_path):
    def play(text, **options):
        (tmp_path / "s.toml").write_text(text)
        return Player(ctx, Scene(tmp_path / "s.toml"), **{"draw": False} | options)

    return play


@pytest.mark.parametrize("fps", [10, 24, 144])
@pytest.mark.parametrize(
    ("top", "births"),
    [
        ("", "burst = 50"),
        ("", "pool = 50"),
        ("", "pool = 50\nlifetime = 0.7\nlifetime_spread = 0.5"),
        ("warm_up = 0.3", "burst = 50\nstart = 0.3"),
    ],
)
def test_births_of_the_first_frame_keep_up_with_a_keyframed_emitter(play, fps, top, births):
    player = play(f"fps = {fps}\ncapacity = 50\n{top}\n[[emitters]]\ntype = 'point'\ninherit = 1\n{births}\n{MOVING}")
    for _ in range(2):
        for _ in range(fps // 2):
            player.step()
        state = player.systems[0].read()
        assert len(state) == 50
        np.testing.assert_allclose(state.velocity - (30, 0, 0), 0, atol=1e-3)
        np.testing.assert_allclose(state.position - (15, 0, 0), 0, atol=1e-3)
        player.reset()


@pytest.mark.parametrize("births", ["burst", "pool"])
@pytest.mark.parametrize("looks_first", [False, True])
def test_a_first_move_from_python_is_inherited(ctx, tiling, births, looks_first):
    emitter = ps.PointEmitter(inherit=0.5, velocity=(0, 1, 0), **{births: 50})
    system = ps.System(ctx, 50, emitters=[emitter])
    emitter.position = (3, 0, 0)
    if looks_first:
        system.read()
    system.advance(0.1)
    np.testing.assert_allclose(system.read().velocity, [(15, 1, 0)] * 50, atol=1e-3)


@pytest.mark.parametrize("inherit", [0, 1])
def test_an_emitter_can_be_put_in_place_before_the_first_step(ctx, inherit):
    emitter = ps.MeshEmitter(TRIANGLE, pool=50, inherit=inherit)
    system = ps.System(ctx, 50, emitters=[emitter])
    emitter.position, emitter.vertices = (3, 0, 0), TRIANGLE.vertices + np.array([1, 0, 0])
    if inherit:
        emitter.teleport()
    system.advance(0.1)
    np.testing.assert_allclose(system.read().position[:, 0], 4, atol=1e-4)


@pytest.mark.parametrize("births", [{"rate": 3000}, {"pool": 300}])
@pytest.mark.parametrize("degrees", [3, -15])
def test_births_leave_a_turning_emitter_along_its_tangent(ctx, births, degrees):
    emitter = ps.RingEmitter(radius=2, inherit=1, position=(1, 2, 3), scale=(1, 1, 3), **births)
    system = ps.System(ctx, 300, emitters=[emitter])
    emitter.rotation = (0, 0, degrees)
    system.step(0.1)
    state = system.read()
    born_at = state.position - state.velocity * state.age[:, None] - (1, 2, 3)
    assert len(state) == 300
    np.testing.assert_allclose(np.linalg.norm(born_at, axis=1), 2, atol=1e-3)
    np.testing.assert_allclose(
        state.velocity,
        np.cross((0, 0, np.radians(degrees) / 0.1), born_at),
        atol=(np.radians(abs(degrees)) ** 3 * 2 + 1e-3),
    )


@pytest.mark.parametrize("sample", ["surface", "vertices"])
@pytest.mark.parametrize("births", [{"rate": 3000}, {"pool": 300}])
def test_moving_the_vertices_is_moving_the_emitter(ctx, tiling, sample, births):
    states = []
    for by_vertices in False, True:
        emitter = ps.MeshEmitter(TRIANGLE, sample=sample, inherit=0.5, speed=1, **births)
        system = ps.System(ctx, 1000, emitters=[emitter])
        for x in 1, 3, 3, 2:
            if by_vertices:
                emitter.vertices = TRIANGLE.vertices + np.array([x, 0, 0])
            else:
                emitter.position = (x, 0, 0)
            system.advance(0.05)
        states.append(system.read())
    assert np.abs(states[0].velocity[:, 0]).max() > 10
    np.testing.assert_allclose(states[1].position, states[0].position, atol=2e-4)
    np.testing.assert_allclose(states[1].velocity, states[0].velocity, atol=1e-3)


def test_each_point_of_a_deforming_mesh_hands_on_its_own_velocity(ctx):
    emitter = ps.MeshEmitter(TRIANGLE, rate=10_000, inherit=1)
    system = ps.System(ctx, 1000, emitters=[emitter])
    emitter.vertices = [(0, 0, 0), (2, 1, 0), (0, 0, 1)]
    system.advance(0.1)
    state = system.read()
    np.testing.assert_allclose(state.velocity, state.position[:, 1:2] * (20, 0, 0), atol=1e-3)
    np.testing.assert_allclose(state.position[:, 0], 2 * state.position[:, 1], atol=1e-4)


def test_births_follow_the_areas_as_they_change(ctx):
    def pair(first, second):
        return np.concatenate([TRIANGLE.vertices * (1, first, 1), TRIANGLE.vertices * (1, second, 1) + (5, 0, 0)])

    emitter = ps.MeshEmitter(Mesh(pair(1, 0), [(0, 1, 2), (3, 4, 5)]), rate=200_000)
    system = ps.System(ctx, 20_000, emitters=[emitter])
    system.read()
    emitter.vertices = pair(0, 1)
    system.advance(0.1)
    shares = (system.read().position[:, 0] > 2).reshape(5, -1).mean(axis=1)
    np.testing.assert_allclose(shares, [0.1, 0.3, 0.5, 0.7, 0.9], atol=0.03)


@pytest.mark.parametrize("jump", ["teleport", "other triangles"])
def test_a_mesh_that_jumps_leaves_no_trail(ctx, jump):
    emitter = ps.MeshEmitter(TRIANGLE, rate=1000, inherit=1)
    system = ps.System(ctx, 1000, emitters=[emitter])
    system.advance(0.1)
    emitter.mesh = Mesh(TRIANGLE.vertices + np.array([5, 0, 0]), [(0, 1, 2) if jump == "teleport" else (1, 2, 0)])
    if jump == "teleport":
        emitter.teleport()
    system.advance(0.1)
    np.testing.assert_allclose(system.read().position[:, 0], np.repeat([0, 5], 100), atol=1e-4)


@pytest.mark.parametrize("teleports", [False, True])
def test_a_change_of_shape_that_is_still_to_come_survives_a_checkpoint(ctx, tmp_path, teleports):
    knot = Mesh.primitive("knot", 8)
    emitter = ps.MeshEmitter(knot, rate=2000, inherit=1, speed=1)
    whole = ps.System(ctx, 1000, emitters=[emitter])
    for stretch in 1.5, 2:
        whole.advance(0.05)
        emitter.vertices, emitter.scale = knot.vertices * (stretch, 1, 1), (1, stretch, 3 - 2 * stretch + 0.5)
    if teleports:
        emitter.teleport()
    whole.save(tmp_path / "saved")
    resumed = ps.System.load(ctx, tmp_path / "saved")
    for system in whole, resumed:
        system.advance(0.05)
        system.advance(0.05)
    assert whole.read().position.tobytes() == resumed.read().position.tobytes()
    assert whole.read().velocity.tobytes() == resumed.read().velocity.tobytes()


def test_a_deforming_emitter_allocates_nothing_and_uploads_only_what_changed(ctx, monkeypatch):
    knot = Mesh.primitive("knot", 16)
    emitter = ps.MeshEmitter(knot, rate=100)
    system = ps.System(ctx, 1000, emitters=[emitter])
    sent, write = [], clarion.Buffer.write_async
    for frame in range(8):
        if frame == 3:
            monkeypatch.setattr(clarion.Buffer, "__init__", None)
            monkeypatch.setattr(
                clarion.Buffer, "write_async", lambda *given: sent.append(given[1].nbytes) or write(*given)
            )
        emitter.vertices = knot.vertices * (1 + frame, 1, 1)
        system.advance(0.05)
    assert 0 < sum(sent) / 5 < knot.vertices.nbytes + 4 * len(knot.triangles) + 100
    system.advance(0.05)
    sent.clear()
    for frame in range(5):
        emitter.rotation = (17 * frame, 5, 31 * frame)
        system.advance(0.05)
    assert not sent


@pytest.mark.parametrize("births", [{"rate": 100}, {"pool": 10}])
def test_a_fluid_inherits_from_a_deforming_emitter(ctx, births):
    emitter = ps.MeshEmitter(TRIANGLE, inherit=1, **births)
    system = ps.System(ctx, 100, model=ps.Fluid(**TANK), emitters=[emitter])
    emitter.vertices = TRIANGLE.vertices + np.array([0.2, 0, 0])
    system.advance(0.1)
    state = system.read()
    assert len(state) == 10
    np.testing.assert_allclose(state.velocity.mean(axis=0), (2, 0, 0), atol=0.01)
    np.testing.assert_allclose(state.position[:, 0].mean(), 0.2, atol=0.01)


def through_zero(key, first, last):
    return f"{key} = {{ times = [0, 0.4], values = [{first}, {last}] }}"


def matrix(scale):
    return np.diag([*np.broadcast_to(scale, 3), 1]).tolist()


@pytest.mark.parametrize("fps", [10, 12.5])
@pytest.mark.parametrize(
    ("key", "last"),
    [("scale", last) for last in ([-1, 1, 1], [1, 1, -1], [-1, -1, 1], [-1, -1, -1])]
    + [("transform", last) for last in ([1, 1, -1], [-1, -1, -1])],
)
def test_an_emitter_passes_through_a_scale_of_zero_as_its_points_would(play, fps, key, last):
    keys = through_zero(key, [1, 1, 1], last) if key == "scale" else through_zero(key, matrix(1), matrix(last))
    player = play(f"fps = {fps}\ncapacity = 400\n[[emitters]]\ntype = 'box'\nrate = 1000\ninherit = 1\n{keys}")
    for _ in range(round(0.4 * fps)):
        player.step()
    state = player.systems[0].read()
    assert len(state) == 400
    # Each point keeps its velocity, so it ends where the mirrored box has that point.
    np.testing.assert_allclose(state.velocity, state.position / last * (np.subtract(last, 1) / 0.4), atol=0.01)
    assert np.abs(state.position).max() < 0.503


@pytest.mark.parametrize("fps", [10, 12.5])
@pytest.mark.parametrize("last", [[1, 1, -1], [-1, -1, 1], [-1, -1, -1]])
def test_a_collider_that_is_mirrored_flings_nothing(play, fps, last):
    player = play(
        f"fps = {fps}\ncapacity = 500\n[[emitters]]\ntype = 'box'\nsize = 2\nburst = 500\n"
        f"[[colliders]]\ntype = 'box'\nbounce = 0\n{through_zero('scale', [1, 1, 1], last)}"
    )
    for _ in range(6):
        player.step()
    state = player.systems[0].read()
    assert len(state) == 500
    assert 1 < np.abs(state.velocity).max() < 2.6  # its faces move at 2.5 m/s


def test_a_traced_solid_passes_through_a_scale_of_zero(play):
    player = play(
        "fps = 10\nsize = [32, 32]\ncamera = { position = [0, -3, 0], target = [0, 0, 0] }\n"
        f"[[solids]]\ntype = 'sphere'\ncolor = '#ff0000'\n{through_zero('scale', 1, -1)}\n"
        f"[[solids]]\ntype = 'mesh'\nmesh = 'cube'\nsize = 0.5\ncolor = '#ff0000'\n"
        + through_zero("transform", matrix(1), matrix([1, 1, -1])),
        draw=True,
    )
    red = [int((frame[..., 0] > frame[..., 1].astype(int) + 40).sum()) for frame in player.frames(4)]
    assert red[1] == 0 < red[0] < red[3]
    assert red[2] == pytest.approx(red[0], rel=0.2)


def test_other_blends_step_past_a_value_that_is_refused(play, tmp_path):
    for name, x in ("a", 1), ("b", -1):
        (tmp_path / f"{name}.obj").write_text(f"v 0 0 0\nv {x} 0 0\nv 0 1 0\nf 1 2 3\n")
    player = play(
        "fps = 10\ncapacity = 40\nsize = [32, 32]\n"
        f"[camera]\ntarget = [0, 0, 0]\n{through_zero('position', [0, -1, 0], [0, 1, 0])}\n"
        f"[[emitters]]\ntype = 'mesh'\nrate = 100\n{through_zero('mesh', repr('a.obj'), repr('b.obj'))}\n"
        f"[[forces]]\ntype = 'vortex'\n{through_zero('axis', [0, 0, 1], [0, 0, -1])}\n"
        f"[[colliders]]\ntype = 'plane'\nposition = [0, 0, -1]\n{through_zero('normal', [0, 0, 1], [0, 0, -1])}\n",
        draw=True,
    )
    assert len(list(player.frames(4))) == 4
    assert player.systems[0].count == 40
