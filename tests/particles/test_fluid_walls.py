"""How colliders act on a fluid: against the tank's own walls, Coulomb's law, and the same scene described otherwise."""

import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh

SPACING, G = 0.04, 9.81
WIDE = ((-1, -1, -1), (1, 1, 1))
CUBE = Mesh.primitive("cube")
SIDES = np.array([0.32, 0.32, 0.8])
CONTAINERS = {
    "box": lambda: ps.BoxCollider(size=SIDES, inside=True),
    "scaled box": lambda: ps.BoxCollider(scale=SIDES, inside=True),
    "mirrored box": lambda: ps.BoxCollider(size=(2, 0.1, 1), scale=SIDES / (-2, 0.1, 1), inside=True),
    "mesh": lambda: ps.MeshCollider(CUBE.with_vertices(CUBE.vertices * SIDES), inside=True),
    "mirrored mesh": lambda: ps.MeshCollider(CUBE, scale=SIDES * (1, -1, 1), inside=True),
}


def water(ctx, colliders, *emitters, gravity=(0, 0, -G), **settings):
    fluid = ps.Fluid(**{"spacing": SPACING, "bounds": WIDE} | settings)
    return ps.System(ctx, 1000, model=fluid, emitters=emitters, forces=[ps.Gravity(gravity)], colliders=colliders)


def cube_of_water(ctx, container):
    bounds = WIDE if container else (-SIDES / 2, SIDES / 2)
    cube = ps.BoxEmitter(size=0.32, position=(0, 0, -0.24), fill=True)
    return water(ctx, [CONTAINERS[container]()] if container else [], cube, bounds=bounds, sound_speed=25)


@pytest.mark.long
@pytest.mark.parametrize("container", CONTAINERS)
def test_water_rests_in_a_container_as_in_the_tank(ctx, container):
    tank, held = cube_of_water(ctx, None), cube_of_water(ctx, container)
    for system in tank, held:
        system.advance(0.05)
    np.testing.assert_allclose(held.read().density, tank.read().density, rtol=1e-3)
    np.testing.assert_allclose(held.read().velocity, tank.read().velocity, atol=5e-3)
    held.advance(2)
    state = held.read()
    assert len(state) == 512 and state.position[:, 2].mean() + 0.4 == pytest.approx(0.16, rel=0.02)
    speeds = np.linalg.norm(state.velocity, axis=1)
    assert np.sqrt(np.mean(speeds**2)) < 0.03 and speeds.max() < 0.2


def puddle(ctx, floor, velocity=(0, 0, 0), **settings):
    """It is too thick to shear or spread much, so it slides as a block does."""
    slab = ps.BoxEmitter(size=(0.24, 0.24, 0.08), position=(0, 0, 0.04), velocity=velocity, fill=True)
    return water(ctx, [floor], slab, viscosity=100, **settings)


FLOORS = {
    "box": lambda **more: ps.BoxCollider(scale=(4, -4, 1), position=(0, 0, -0.5), **more),
    "mesh": lambda **more: ps.MeshCollider(Mesh.primitive("quad"), scale=4, **more),
}


@pytest.mark.parametrize("friction", [0, 0.1, 0.2])
@pytest.mark.parametrize("floor", FLOORS)
def test_friction_slows_a_fluid_by_coulombs_law(ctx, floor, friction):
    system = puddle(ctx, FLOORS[floor](friction=friction), velocity=(1, 0, 0))
    system.advance(0.3)
    assert 1 - system.read().velocity[:, 0].mean() == pytest.approx(friction * G * 0.3, rel=0.05, abs=1e-3)


def test_a_rough_floor_that_lines_the_tank_stops_a_fluid(ctx):
    system = puddle(ctx, ps.PlaneCollider(friction=5), velocity=(1, 0, 0), bounds=((-1, -1, 0), (1, 1, 1)))
    system.advance(0.5)
    assert abs(system.read().velocity[:, 0].mean()) < 0.01


def test_a_rough_turntable_carries_a_fluid_round(ctx):
    table = FLOORS["box"](friction=2)
    system = puddle(ctx, table)
    table.rotation = (0, 0, 30)
    system.advance(0.5)
    state = system.read()
    touching = state.position[:, 2] < SPACING / 2
    assert touching.sum() > 30
    expected = np.cross((0, 0, np.radians(60)), state.position[touching])
    np.testing.assert_allclose(state.velocity[touching, :2], expected[:, :2], atol=2e-3)


@pytest.mark.parametrize("bounce", [0, 0.4, 1])
def test_a_drop_bounces(ctx, bounce):
    system = water(ctx, [FLOORS["box"](bounce=bounce)], gravity=(0, 0, 0))
    system.add([(0, 0, 0.1)], (0.5, 0, -1))
    system.advance(0.2)
    np.testing.assert_allclose(system.read().velocity, [(0.5, 0, bounce)], atol=1e-4)


def test_a_drain_that_is_flush_with_the_tanks_floor_empties_it(ctx):
    system = puddle(ctx, ps.PlaneCollider(kill=True), bounds=((-1, -1, 0), (1, 1, 1)))
    assert system.count == 72
    system.advance(0.5)
    assert system.count == 0


def placed(linear):
    matrix = np.eye(4)
    matrix[:3, :3] = linear
    return matrix


def random_turn(random):
    turn = np.linalg.qr(random.normal(size=(3, 3)))[0]
    return turn * np.linalg.det(turn)


def random_stretch(random):
    """Uneven, mirrored and sheared."""
    return random_turn(random) * random.permutation([-0.3, 0.45, 0.6]) @ random_turn(random)


def splash(ctx, solid, turn=np.eye(3)):  # noqa: B008
    """A lattice is thrown at the solid's walls. The result is turned back."""
    sites = (np.indices((9, 9, 9)).reshape(3, -1).T - 4) * SPACING + (0.003, 0.007, 0 if solid.inside else 0.3)
    solid.friction = 0.3
    system = water(ctx, [solid], gravity=turn @ (0, 0, -G), sound_speed=30)
    system.add(sites @ turn.T, turn @ (0.3, 0.2, -1))
    for _ in range(100):
        system.step(8e-4)
    state = system.read()
    velocity = state.velocity @ turn
    assert np.sum(np.linalg.norm(velocity - (0.3, 0.2, -1 - G * 0.08), axis=1) > 0.3) > 30  # the walls have acted
    return state.position @ turn


def assert_same_splash(first, second):
    """A splash magnifies roundings, in a few particles."""
    apart = np.linalg.norm(first - second, axis=1) / SPACING
    assert np.median(apart) < 0.002 and np.quantile(apart, 0.95) < 0.03


SOLIDS = {
    "box": ps.BoxCollider,
    "sphere": ps.SphereCollider,
    "mesh": lambda **more: ps.MeshCollider(Mesh.primitive("sphere", 8), **more),
}


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("seed", range(2))
class TestTheSameScene:
    @pytest.mark.parametrize("kind", SOLIDS)
    def test_rotated(self, ctx, kind, inside, seed):
        random = np.random.default_rng(seed)
        stretch, turn = random_stretch(random), random_turn(random)
        first, second = SOLIDS[kind](inside=inside), SOLIDS[kind](inside=inside)
        first.transform, second.transform = placed(stretch), placed(turn @ stretch)
        assert_same_splash(splash(ctx, first), splash(ctx, second, turn))

    @pytest.mark.parametrize("kind", ["box", "mesh"])
    def test_with_scaled_vertices(self, ctx, kind, inside, seed):
        stretch, scaled = random_stretch(np.random.default_rng(seed)), SOLIDS[kind](inside=inside)
        scaled.transform = placed(stretch)
        mesh = scaled.mesh if kind == "mesh" else CUBE
        moved = ps.MeshCollider(mesh.with_vertices(mesh.vertices @ stretch.T), inside=inside)
        assert_same_splash(splash(ctx, scaled), splash(ctx, moved))


@pytest.mark.parametrize("inside", [False, True])
def test_a_scaled_sphere_acts_as_a_fine_mesh_of_that_ellipsoid(ctx, inside):
    stretch, ball = random_stretch(np.random.default_rng(0)), Mesh.primitive("sphere", 64)
    scaled = ps.SphereCollider(inside=inside)
    scaled.transform = placed(stretch)
    moved = ps.MeshCollider(ball.with_vertices(ball.vertices @ stretch.T), inside=inside)
    first, second = splash(ctx, scaled), splash(ctx, moved)
    np.testing.assert_allclose(first.mean(axis=0), second.mean(axis=0), atol=0.03 * SPACING)
    np.testing.assert_allclose(first.std(axis=0), second.std(axis=0), atol=0.03 * SPACING)
