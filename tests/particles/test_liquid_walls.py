"""How a liquid behaves at walls. Every system has one mesh and one box, so that they share a program."""

import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh

pytestmark = pytest.mark.long

SPACING, DT, GRAVITY = 0.025, 1 / 60, 9.81
ROOM = (-0.5, -0.5, -0.5), (0.5, 0.5, 0.2)
CHANNEL = (-1, -0.1, -0.5), (1, 0.1, 0.5)
AWAY = 0, 0, -50
SHEET = Mesh.primitive("quad", size=9)
BALL = Mesh.primitive("sphere", 48, size=0.8)
BOWL = Mesh(BALL.vertices, BALL.triangles[BALL.vertices[BALL.triangles, 2].max(axis=1) < 1e-4])
FLASK = Mesh(np.r_[BALL.vertices, 1.05 * BALL.vertices], np.r_[BALL.triangles, BALL.triangles + len(BALL.vertices)])


def water(ctx, bounds, is_wet, collider=None):
    mesh = collider if isinstance(collider, ps.MeshCollider) else ps.MeshCollider(SHEET, position=AWAY)
    box = collider if isinstance(collider, ps.BoxCollider) else ps.BoxCollider(position=AWAY)
    sites = np.mgrid[tuple(slice(low + SPACING / 2, high, SPACING) for low, high in zip(*bounds, strict=True))]
    sites = sites.reshape(3, -1).T
    sites = sites[is_wet(sites)]
    model = ps.Liquid(spacing=SPACING, bounds=bounds)
    system = ps.System(ctx, len(sites), model=model, forces=[ps.Gravity()], colliders=[mesh, box])
    system.add(sites)
    return system


def wall(kind, position=(0, 0, 0), rotation=(0, 0, 0)):
    """A thin or a solid wall through this position, which faces along its own Z."""
    sheet = ps.MeshCollider(SHEET, position=position, rotation=rotation)
    behind = position - sheet.transform[:3, 2]
    return sheet if kind == "thin" else ps.BoxCollider(size=(9, 9, 2), position=behind, rotation=rotation)


def own(collider, points):
    return (points - collider.position) @ collider.transform[:3, :3]


def in_ball(points, level):
    return (np.linalg.norm(points, axis=1) < 0.397) & (points[:, 2] < level)


def rms(velocities):
    return np.sqrt((velocities**2).sum(axis=1).mean())


@pytest.mark.parametrize(
    ("mesh", "inside"), [(BOWL, False), (FLASK, False), (BALL, True)], ids=["open", "thin", "solid"]
)
def test_water_in_a_tilted_bowl_is_still_and_level(ctx, mesh, inside):
    bowl = ps.MeshCollider(mesh, rotation=(7, 11, 0), inside=inside)
    system = water(ctx, ROOM, lambda p: in_ball(p, -0.15), bowl)
    before = system.read().position
    system.advance(2)
    state = system.read()
    assert len(state) == len(before) and np.linalg.norm(state.position, axis=1).max() < 0.4
    assert rms(state.velocity) < 0.015
    heights = np.linspace(-0.399, 0, 4000)
    areas = np.pi * (0.399**2 - heights**2)
    is_wet = np.cumsum(areas) * (heights[1] - heights[0]) < len(state) * SPACING**3
    centroid = np.average(heights, weights=areas * is_wet)
    assert state.position[:, 2].mean() == pytest.approx(centroid, abs=0.15 * SPACING)
    for across in (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0):
        top = np.quantile(state.position[state.position @ across > 0.15, 2], 0.97)
        assert top + SPACING / 2 == pytest.approx(heights[is_wet].max(), abs=0.4 * SPACING)


def test_a_bowl_carries_its_water_and_pours_it(ctx):
    bowl = ps.MeshCollider(BOWL)
    system = water(ctx, ((-0.45, -0.45, -0.8), (0.85, 0.45, 0.2)), lambda p: in_ball(p, -0.22), bowl)

    def held():
        places = own(bowl, system.read().position)
        return ((np.linalg.norm(places, axis=1) < 0.4) & (places[:, 2] < 0)).mean()

    for progress in np.linspace(0, 1, 70):
        bowl.position = 0.4 * progress**2 * (3 - 2 * progress), 0, 0
        system.advance(DT)
    assert held() == 1 and system.read().position[:, 0].mean() == pytest.approx(0.4, abs=0.15)
    for frame in range(90):
        bowl.rotation = 0, -min(2 * frame, 100), 0
        system.advance(DT)
    assert held() < 0.02


@pytest.mark.parametrize(("kind", "least"), [("solid", 0.97), ("thin", 0.85)])
def test_a_sheet_slides_down_a_slope_without_spray(ctx, kind, least):
    sine, cosine = np.sin(np.radians(20)), np.cos(np.radians(20))
    normal, downhill = (sine, 0, cosine), (cosine, 0, -sine)

    def is_wet(points):
        return (np.abs(points @ normal - 0.055) < 0.05) & (np.abs(points[:, 0] + 0.5) < 0.25)

    system = water(ctx, CHANNEL, is_wet, wall(kind, rotation=(0, 20, 0)))
    system.advance(0.5)
    state = system.read()
    assert least < (state.velocity @ downhill).mean() / (0.5 * GRAVITY * sine) < 1.04
    assert (state.position @ normal).min() > 0 and (state.position @ normal).max() < 0.08


@pytest.mark.parametrize("kind", ["tank", "solid", "thin"])
def test_water_falls_from_a_ceiling(ctx, kind):
    top = 0.5 if kind == "tank" else 0.41
    ceiling = None if kind == "tank" else wall(kind, (0, 0, top), (180, 0, 0))
    system = water(ctx, CHANNEL, lambda p: (np.abs(p[:, 2] - top + 0.075) < 0.07) & (np.abs(p[:, 0]) < 0.5), ceiling)
    system.advance(0.3)
    state = system.read()
    assert -state.velocity[:, 2].mean() > 0.8 * 0.3 * GRAVITY and state.position[:, 2].max() < top - 0.15


def test_nothing_bleeds_through_a_thin_slanted_wall(ctx):
    divider = wall("thin", rotation=(0, 75, 5))

    def is_wet(points):
        return ((own(divider, points)[:, 2] > 0.005) & (points[:, 2] < -0.3)) | (points[:, [0, 2]] < (-0.7, 0)).all(
            axis=1
        )

    system = water(ctx, CHANNEL, is_wet, divider)
    count = (own(divider, system.read().position)[:, 2] > 0).sum()
    for _ in range(3):
        system.advance(0.3)
        state = system.read()
        is_calm = own(divider, state.position)[:, 2] > 0
        assert is_calm.sum() == count and rms(state.velocity[is_calm]) < 0.02 < 0.3 < rms(state.velocity[~is_calm])


@pytest.mark.parametrize("kind", ["solid", "thin"])
def test_a_piston_raises_the_bore_of_shallow_water_theory(ctx, kind):
    depth, speed = 0.2, 0.3
    piston = wall(kind, (-0.9, 0, 0), (0, 90, 0))
    system = water(ctx, CHANNEL, lambda p: (p[:, 0] > -0.9) & (p[:, 2] < depth - 0.5), piston)
    count = system.count
    for _ in range(60):
        piston.position = np.add(piston.position, (speed * DT, 0, 0))
        system.advance(DT)
    x = system.read().position[:, 0]
    height = (x < -0.1).sum() * SPACING**3 / (0.5 * 0.2)
    expected = (np.sqrt(GRAVITY * depth) + speed / 2) ** 2 / GRAVITY
    assert len(x) == count and x.min() > -0.6 and height - depth == pytest.approx(expected - depth, rel=0.25)


@pytest.mark.parametrize(("top", "drains"), [(-0.5, True), (-0.42, True), (-0.52, False)])
def test_a_drain_empties_the_tank_unless_it_is_buried(ctx, top, drains):
    drain = ps.BoxCollider(size=0.2, position=(0, 0, top - 0.1), kill=True)
    system = water(ctx, ((-0.4, -0.1, -0.5), (0.4, 0.1, 0)), lambda p: p[:, 2] < -0.3, drain)
    count = system.count
    system.advance(1)
    assert system.count < 0.4 * count if drains else system.count == count


def test_a_run_among_moving_walls_resumes_with_the_same_bits(ctx, tmp_path):
    system = water(ctx, ROOM, lambda p: in_ball(p, -0.25), ps.MeshCollider(BOWL))

    def rock(each, frames):
        bowl = each.colliders[0]
        for frame in frames:
            bowl.rotation = frame, 0, 0
            bowl.vertices = BOWL.vertices * (1 + frame / 200, 1, 1)
            each.advance(DT)
        each.advance(DT)

    rock(system, range(6))
    system.save(tmp_path / "bowl.checkpoint")
    resumed = ps.System.load(ctx, tmp_path / "bowl.checkpoint")
    for each in system, resumed:
        each.advance(DT)
        rock(each, range(6, 10))
    assert system.read().position.tobytes() == resumed.read().position.tobytes()
