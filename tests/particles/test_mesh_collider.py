import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.geometry import Mesh
from clarion.particles._storage.tiling import Tiling

QUAD = Mesh([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [(0, 1, 2), (0, 2, 3)])


@pytest.fixture(params=["native", "scalars"])
def either_path(request, monkeypatch):
    """A CPU meets a still mesh in lanes, and a GPU a particle at a time."""
    if request.param == "scalars":
        monkeypatch.setattr(Tiling, "choose", lambda *_, light: Tiling(1, 64, 64))


def winding(mesh, points, transform=None):
    """The float64 winding number: 1 inside a closed mesh, 0 outside."""
    vertices = mesh.vertices.astype("f8")
    if transform is not None:
        vertices = vertices @ transform[:3, :3].T + transform[:3, 3]
    total = np.zeros(len(points))
    for corners in vertices[mesh.triangles]:
        a, b, c = (corner - points for corner in corners)
        la, lb, lc = (np.linalg.norm(v, axis=1) for v in (a, b, c))
        below = la * lb * lc + (a * b).sum(1) * lc + (b * c).sum(1) * la + (c * a).sum(1) * lb
        total += np.arctan2((a * np.cross(b, c)).sum(1), below)
    return np.rint(np.abs(total) / (2 * np.pi))


def spiky_ball(spikes=0.3):
    """A closed mesh with sharp ridges and hollows, all of which can be seen from its centre."""
    corners = np.concatenate([np.eye(3), -np.eye(3)])
    faces = np.array([(a, b, c) if (a + b + c) % 2 else (a, c, b) for a in (0, 3) for b in (1, 4) for c in (2, 5)])
    triangles = corners[faces]
    for _ in range(2):
        a, b, c = triangles.swapaxes(0, 1)
        ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
        triangles = np.concatenate([np.stack(t, 1) for t in [(a, ab, ca), (ab, b, bc), (ca, bc, c), (ab, bc, ca)]])
    points, index = np.unique(triangles.reshape(-1, 3), axis=0, return_inverse=True)
    radii = 1 + np.random.default_rng(0).uniform(-spikes, spikes, (len(points), 1))
    return Mesh(points / np.linalg.norm(points, axis=1, keepdims=True) * radii, index.reshape(-1, 3))


def cloud(count, reach, seed=0):
    return np.random.default_rng(seed).uniform(-reach, reach, (count, 3))


def falling(ctx, count, *colliders):
    return ps.System(ctx, count, forces=[ps.Gravity()], colliders=colliders)


@pytest.mark.long
def test_a_quad_bounces_as_a_plane_does(ctx, either_path):
    def run(collider):
        system = falling(ctx, 200, collider)
        system.add(cloud(200, 0.3) + np.array([0, 0, 0.5]), cloud(200, 1, seed=1))
        system.advance(0.7)
        return system.read()

    settings = {"bounce": 0.5, "friction": 0.2, "rotation": (10, 5, 0), "scale": 9}
    mesh, plane = run(ps.MeshCollider(QUAD, **settings)), run(ps.PlaneCollider(**settings))
    assert np.quantile(np.abs(mesh.position - plane.position), 0.9) < 1e-3
    assert np.quantile(np.abs(mesh.velocity - plane.velocity), 0.9) < 1e-2


def test_nothing_crosses_a_quad_at_1000_metres_a_second(ctx, either_path):
    system = falling(ctx, 4000, ps.MeshCollider(QUAD, bounce=1))
    start = cloud(4000, 0.99) * (1, 1, 10)
    start[:1000, 1] = start[:1000, 0]  # on the shared edge
    system.add(start, np.sign(start) * (0, 0, -1000))
    system.step(1 / 60)
    state = system.read()
    np.testing.assert_array_equal(np.sign(state.position[:, 2]), np.sign(start[:, 2]))
    np.testing.assert_allclose(np.abs(state.velocity[:, 2]), 1000, rtol=1e-3)


@pytest.mark.parametrize("bounce", [0, 0.5, 1])
@pytest.mark.parametrize("place", [{}, {"position": (40, -70, 9), "rotation": (20, 30, 40), "scale": (1, 2, 0.5)}])
def test_shots_at_every_edge_and_vertex_stay_inside(ctx, either_path, bounce, place):
    mesh = spiky_ball()
    collider = ps.MeshCollider(mesh, bounce=bounce, **place)
    corners = mesh.vertices[mesh.triangles]
    targets = np.concatenate([(corners * t + np.roll(corners, 1, 1) * (1 - t)).reshape(-1, 3) for t in (1, 0.5, 0.1)])
    velocity = np.concatenate([targets @ collider.transform[:3, :3].T * speed for speed in (3, 60, 1000)])
    system = falling(ctx, len(velocity), collider)
    system.forces[0].acceleration = (0, 0, 0)
    system.add(np.tile(collider.position, (len(velocity), 1)), velocity)
    system.advance(0.5)
    system.forces[0].acceleration = (0, 0, -9.81)
    system.advance(1.5)
    assert (winding(mesh, system.read().position, collider.transform) == 1).all()


@pytest.mark.long
def test_a_fast_turning_cup_carries_its_particles(ctx):
    mesh = spiky_ball()
    cup = ps.MeshCollider(mesh, bounce=0.3)
    system = falling(ctx, 3000, cup, ps.PlaneCollider(position=(0, 0, -100)))
    system.add(cloud(3000, 0.3))
    for frame in range(1, 60):
        cup.position, cup.rotation = (15 * np.sin(frame), frame, 0), (frame * 20, 0, frame * 7)
        system.step(1 / 60)
    assert (winding(mesh, system.read().position, cup.transform) == 1).all()


def test_an_open_bowl_with_flipped_and_degenerate_faces_holds_everything(ctx, either_path):
    ball = spiky_ball(spikes=0)
    faces = ball.triangles[ball.vertices[ball.triangles][..., 2].max(1) <= 0].copy()
    faces[::2] = faces[::2, ::-1]
    bowl = Mesh(ball.vertices, np.concatenate([faces, faces[:, [0, 0, 1]], faces[:3]]))
    system = falling(ctx, 2000, ps.MeshCollider(bowl, bounce=0.3, friction=0.3))
    system.add(cloud(2000, 0.4))
    system.advance(8)
    state = system.read()
    assert (winding(ball, state.position) == 1).all()
    assert state.position[:, 2].max() < -0.85 and np.abs(state.velocity).max() < 0.02


def test_particles_slide_down_a_crease(ctx, either_path):
    groove = Mesh([(-9, 0, 0), (9, 0, 0), (0, -9, 9), (0, 9, 9)], [(0, 1, 2), (0, 1, 3)])
    collider = ps.MeshCollider(groove, rotation=(0, 30, 0), bounce=0)
    system = falling(ctx, 1, collider)
    system.add(collider.transform[:3, 2] * 1e-3)
    system.advance(1)
    np.testing.assert_allclose(system.read().position[0], collider.transform[:3, 0] * 9.81 / 4, atol=0.02)


def test_a_deforming_sheet_gives_its_velocity_and_a_teleport_does_not(ctx):
    for teleports in False, True:
        sheet = ps.MeshCollider(QUAD, bounce=0)
        system = ps.System(ctx, 100, colliders=[sheet])
        start = cloud(100, 0.4) + np.array([0, 0, 0.5])
        system.add(start)
        sheet.vertices = QUAD.vertices + np.array([0, 0, 2])
        if teleports:
            sheet.teleport()
        system.advance(0.1)
        state = system.read()
        np.testing.assert_allclose(state.position[:, 2], start[:, 2] if teleports else 2, atol=1e-3)
        np.testing.assert_allclose(state.velocity[:, 2], 0 if teleports else 20, atol=1e-2)
    with pytest.raises(clarion.ArgumentError, match=r"expected shape \(4, 3\)"):
        sheet.vertices = np.zeros((5, 3))


def test_a_writhing_mesh_keeps_its_particles(ctx):
    mesh = spiky_ball(spikes=0.15)
    skin = ps.MeshCollider(mesh, bounce=0.2, friction=0.1)
    system = falling(ctx, 2000, skin)
    system.add(cloud(2000, 0.4))
    for frame in range(1, 90):
        swell = 1 + 0.3 * np.sin(frame / 3) * np.cos(3 * mesh.vertices[:, :1] + frame / 5)
        skin.vertices = mesh.vertices * swell + (np.sin(frame / 4), 0, 0)
        system.advance(1 / 30)
    system.advance(0.2)
    assert (winding(skin.mesh, system.read().position) == 1).all()


@pytest.mark.long
def test_several_meshes_and_kill(ctx, either_path):
    floor, drain = ps.MeshCollider(QUAD, bounce=0), ps.MeshCollider(QUAD, position=(1, 0, 0.1), kill=True)
    system = falling(ctx, 1000, floor, drain)
    start = cloud(1000, 0.5) + np.array([0, 0, 1])
    system.add(start)
    system.advance(1)
    state = system.read()
    np.testing.assert_array_equal(state.id, np.flatnonzero(start[:, 0] < 0))
    assert (state.position[:, 2] > 0).all() and state.position[:, 2].max() < 1e-4


@pytest.mark.long
def test_births_on_a_moving_collider_stay_outside_it(ctx, tiling):
    mesh = spiky_ball(spikes=0.1)
    emitter, obstacle = ps.MeshEmitter(mesh, rate=10_000, speed=0.1), ps.MeshCollider(mesh, bounce=0.4)
    system = ps.System(ctx, 5000, emitters=[emitter], forces=[ps.Gravity()], colliders=[obstacle])
    for frame in range(30):
        obstacle.position, obstacle.rotation = (0, 0, frame / 20), (frame * 3, 0, 0)
        emitter.transform = obstacle.transform
        system.advance(1 / 60)
    assert system.count == 5000 and not winding(mesh, system.read().position, obstacle.transform).any()


@pytest.mark.parametrize("moves", [False, True])
def test_roundings_do_not_work_trapped_particles_through(ctx, either_path, moves):
    mesh = spiky_ball(spikes=0.45)
    pit = ps.MeshCollider(mesh, bounce=0, position=(63, -71, 38), rotation=(-68, 118, -33), scale=(1.3, 0.6, 1.6))
    system = falling(ctx, 300, pit)
    system.add(np.tile(pit.position, (300, 1)), cloud(300, 20))
    for frame in range(400 * moves):
        pit.position, pit.rotation = (63 + frame * 0.003, -71, 38), (-68, 118, frame / 10 - 33)
        system.step(1 / 60)
    system.advance(5)
    assert (winding(mesh, system.read().position, pit.transform) == 1).all()


@pytest.mark.long
@pytest.mark.parametrize("lanes", [8, 16])
def test_lanes_fly_as_single_particles_do(ctx, monkeypatch, lanes):
    def run(tiling):
        monkeypatch.setattr(Tiling, "choose", lambda *_, light: tiling)
        place = {"position": (0.1, 0, 0), "rotation": (20, 30, 40), "scale": (1, 1.5, 0.8)}
        shell = ps.MeshCollider(spiky_ball(), bounce=0.3, friction=0.2, **place)
        drain = ps.MeshCollider(QUAD, scale=(0.1, 0.1, 1), kill=True)
        system = falling(ctx, 3001, shell, drain, ps.SphereCollider(position=(0.3, 0, -0.3), radius=0.15))
        system.add(cloud(3001, 0.3), cloud(3001, 3, seed=1))
        for _ in range(12):
            system.step(1 / 24)
        return system.read()

    single, together = run(Tiling(1, 64, 64)), run(Tiling(lanes, 1, 4096))
    _, rows, other_rows = np.intersect1d(single.id, together.id, return_indices=True)
    assert 2000 < len(rows) < 2950 and len(rows) > 0.995 * max(len(single), len(together))
    for name in "position", "velocity":
        apart = np.linalg.norm(getattr(single, name)[rows] - getattr(together, name)[other_rows], axis=1)
        assert np.quantile(apart, 0.97) < 2e-3


def test_a_path_through_more_triangles_than_lanes_can_list_stops_at_the_first(ctx):
    sheets = 700
    vertices = QUAD.vertices + np.arange(sheets)[:, None, None] * np.array([0, 0, -0.01])
    stack = Mesh(vertices.reshape(-1, 3), (QUAD.triangles + 4 * np.arange(sheets)[:, None, None]).reshape(-1, 3))
    system = ps.System(ctx, 100, colliders=[ps.MeshCollider(stack, bounce=0)])
    speeds = np.geomspace(0.2, 8, 100)[np.random.default_rng(0).permutation(100), None]
    system.add(cloud(100, 0.9) * (1, 1, 0) + (0, 0, 0.1), speeds * (0, 0, -1))
    system.step(1)
    heights = system.read().position[:, 2]
    assert (heights > 0).all() and (heights < 1e-3).all()
