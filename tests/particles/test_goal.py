"""The force towards a mesh or a picture."""

import numpy as np
import pytest
from PIL import Image

import clarion
from clarion import particles as ps
from clarion.geometry import Mesh, Texture

CORNERS, FACES = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], "f4"), [(0, 1, 2), (0, 2, 3)]
SQUARE, POINT = Mesh(CORNERS, FACES), Mesh([(0, 0, 0)], [])
PIXELS = np.random.default_rng(5).integers(256, size=(3, 5, 3), dtype="u1")
RIGID = 1e30


def system_of(ctx, goal, other=None, count=2000, capacity=None, **parts):
    """An idle goal that blends colours makes all these systems share one program."""
    forces = [goal, other or ps.Goal(POINT, strength=0, color_rate=1)]
    return ps.System(ctx, capacity or count, emitters=[ps.BallEmitter(pool=count)], forces=forces, **parts)


def settled(system):
    system.advance(0.5)
    return system.read()


def spots(ctx, target, **settings):
    return settled(system_of(ctx, ps.Goal(target, strength=RIGID, **settings))).position


@pytest.mark.parametrize("damping", [0, 0.3, 1, 2])
def test_it_is_a_damped_spring(ctx, damping):
    system = system_of(ctx, ps.Goal(POINT, strength=16, damping=damping, position=(1, 2, 3)), count=50)
    start = system.read().position - (1, 2, 3)
    system.advance(0.6)
    rates, modes = np.linalg.eig([(0, 1), (-16, -8 * damping - 1e-6)])
    share = (modes * np.exp(0.6 * rates) @ np.linalg.inv(modes))[0, 0].real
    np.testing.assert_allclose(system.read().position - (1, 2, 3), start * share, atol=0.004)


@pytest.mark.parametrize("dt", [1e-3, 1 / 60, 1])
@pytest.mark.parametrize("strength", [1e7, 3e38])
def test_it_settles_at_any_strength_without_overshooting(ctx, strength, dt):
    system = system_of(ctx, *(ps.Goal(POINT, strength=strength, color_rate=3e38) for _ in range(2)), count=50)
    start = system.read().position
    for _ in range(30):
        system.step(dt)
        assert (system.read().position / start).min() > -0.01
    assert np.abs(system.read().position).max() < 1e-5 and system.lost == 0


def test_spots_are_distinct_and_more_even_than_chance_however_few_slots_are_used(ctx):
    uneven = Mesh([*CORNERS, (0.9, 0.8, 0)], [(0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4), (0, 0, 1)])
    position = settled(system_of(ctx, ps.Goal(uneven, strength=RIGID), count=2500, capacity=9000)).position
    counts = np.histogram2d(*position.T[:2], 5, ((0, 1), (0, 1)))[0]
    assert counts.sum() == 2500 and counts.std() < 4 and np.abs(position[:, 2]).max() < 1e-6  # chance gives 10
    assert len(np.unique(position[:, :2].round(4), axis=0)) == 2500


def test_spots_move_with_the_goal(ctx):
    x, y, z = spots(ctx, SQUARE).T
    placed = spots(ctx, SQUARE, position=(1, 2, 3), rotation=(90, 0, 0), scale=(2, -1, 1))
    np.testing.assert_allclose(placed, np.column_stack([1 + 2 * x, 2 + z, 3 - y]), atol=1e-4)


def test_a_picture_gets_spots_by_opacity_and_gives_its_colours(ctx):
    opacity = np.array([[255, 0, 0, 0, 51], [0, 0, 255, 0, 0], [102, 0, 0, 0, 0]], "u1")
    state = settled(system_of(ctx, ps.Goal(np.dstack([PIXELS, opacity]), strength=RIGID, color_rate=50, width=5)))
    row, column = (1.5 - state.position[:, 1]).astype(int), (2.5 + state.position[:, 0]).astype(int)
    np.testing.assert_allclose(np.bincount(5 * row + column, minlength=15), opacity.ravel() / 663 * 2000, atol=4)
    np.testing.assert_allclose(state.color, np.column_stack([PIXELS[row, column] / 255, np.ones(2000)]), atol=1e-6)


def test_colours_blend_slowly_to_those_of_a_textured_mesh(ctx):
    mesh = Mesh(CORNERS, FACES, CORNERS / 2 + 0.5, uv=CORNERS[:, :2], textures=[Texture(PIXELS)])
    system = system_of(ctx, ps.Goal(mesh, strength=RIGID, color_rate=0.1))  # under half a byte's worth in each step
    system.advance(2)
    state = system.read()
    x, y = state.position[:, :2].T.astype("f8")
    weights = np.where((x > y)[:, None], np.column_stack([1 - x, x - y, y]), np.column_stack([1 - y, x, y - x]))
    target = mesh.colors_at((x <= y).astype(int), weights)
    np.testing.assert_allclose(state.color, target + (1 - target) * np.exp(-0.2), atol=1.5 / 255)


def test_two_goals_share_places_and_colours_by_their_strengths(ctx):
    red, blue = Mesh(CORNERS, FACES, [(1, 0, 0)] * 4), np.array([[(0, 0, 255)]], "u1")
    state = settled(
        system_of(ctx, ps.Goal(red, strength=3e6, color_rate=50), ps.Goal(blue, strength=1e6, color_rate=50))
    )
    np.testing.assert_allclose(state.position, 0.75 * spots(ctx, red) + 0.25 * spots(ctx, blue), atol=1e-4)
    np.testing.assert_allclose(state.color, np.tile((0.75, 0, 0.25, 1), (2000, 1)), atol=1 / 255)


def test_a_spread_varies_each_particles_strength(ctx):
    system = system_of(ctx, ps.Goal(POINT, strength=10, strength_spread=0.5, damping=0))
    start = system.read().position
    system.step(1e-3)
    strengths = np.linalg.norm(system.read().velocity, axis=1) / np.linalg.norm(start, axis=1) / 1e-3
    np.testing.assert_allclose(np.quantile(strengths, [0, 0.25, 0.5, 1]), (5, 7.5, 10, 15), atol=0.35)


def test_a_region_limits_the_pull_and_the_colour(ctx):
    black = Mesh([(0, 0, -1)], [], [(0, 0, 0)])
    system = system_of(ctx, ps.Goal(black, strength=RIGID, color_rate=50, within=ps.Region("plane")))
    start, state = system.read().position, settled(system)
    below = start[:, 2:] < 0
    np.testing.assert_allclose(state.position, np.where(below, (0, 0, -1), start), atol=1e-4)
    np.testing.assert_allclose(state.color[:, :1], ~below, atol=1e-6)


def test_a_new_target_is_followed_and_spots_stay_on_a_mesh_that_deforms(ctx, tmp_path):
    goal = ps.Goal(POINT, strength=RIGID)
    system = system_of(ctx, goal)
    settled(system)
    goal.target = SQUARE
    flat = settled(system).position
    np.testing.assert_allclose(flat, spots(ctx, SQUARE), atol=1e-5)
    goal.vertices = CORNERS + np.outer([0, 5, 0, 0], (0, 0, 1))
    system.save(tmp_path / "saved")
    bent = settled(system).position
    np.testing.assert_allclose(bent, flat + np.outer((flat @ (5, -5, 0)).clip(0), (0, 0, 1)), atol=1e-4)
    np.testing.assert_array_equal(settled(ps.System.load(ctx, tmp_path / "saved")).position, bent)


def test_a_picture_survives_a_checkpoint_without_its_file(ctx, tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "logo.png")
    system = system_of(ctx, ps.Goal(tmp_path / "logo.png", color_rate=0.3, within=ps.Region(falloff=1)))
    system.advance(0.1)
    (tmp_path / "logo.png").unlink()
    system.save(tmp_path / "saved")
    resumed, whole = settled(ps.System.load(ctx, tmp_path / "saved")), settled(system)
    np.testing.assert_array_equal(resumed.position, whole.position)
    np.testing.assert_array_equal(resumed.color, whole.color)


def test_a_target_with_nowhere_to_go_is_refused(ctx, tmp_path):
    for target, reason in [
        (np.zeros((2, 2, 4), "u1"), "every pixel is transparent"),
        (Mesh(CORNERS, [(0, 0, 1)]), "no area"),
        (tmp_path / "missing.png", "cannot read"),
        (7, "expected a geometry.Mesh, or a picture"),
    ]:
        with pytest.raises(clarion.Error, match=f"Goal.target: .*{reason}"):
            ps.Goal(target)
    with pytest.raises(clarion.ArgumentError, match="its target is a picture"):
        ps.Goal(PIXELS).vertices = CORNERS
    goal = ps.Goal(SQUARE)
    system = system_of(ctx, goal)
    goal.target = tmp_path / "missing.png"
    with pytest.raises(clarion.FileError):
        system.advance(0.1)
    assert system.time == 0


def test_the_bounds_include_the_target(ctx):
    low, high = system_of(ctx, ps.Goal(PIXELS, width=5, position=(10, 0, 0))).bounds
    np.testing.assert_allclose([low, high], [(-0.5, -1.5, -0.5), (12.5, 1.5, 0.5)])


@pytest.mark.long
def test_a_rule_sees_the_blended_colour_and_a_held_particle_keeps_its_own(ctx):
    black = ps.Goal(Mesh([(0, 0, 0)], [], [(0, 0, 0)]), color_rate=0.2)
    rule = ps.Rule(on_step="p.seen = p.color.x; p.color.y = 0.3;")
    emitter = ps.BallEmitter(burst=500, delay_spread=2)
    system = ps.System(ctx, 500, emitters=[emitter], forces=[black], rules=[rule], attributes={"seen": "float"})
    system.advance(1)
    state = system.read()
    left = state.age > 0
    assert 200 < left.sum() < 300 and (state.color[~left] == 1).all()
    np.testing.assert_allclose(state.attributes["seen"][left], np.exp(-0.2 * state.age[left]), atol=1e-4)


@pytest.mark.long
def test_each_tiling_has_the_same_spots_and_colours(ctx, tiling):
    state = settled(system_of(ctx, ps.Goal(PIXELS, strength=RIGID, color_rate=50, width=5)))
    row, column = (1.5 - state.position[:, 1]).astype(int), (2.5 + state.position[:, 0]).astype(int)
    np.testing.assert_allclose(np.bincount(5 * row + column), 2000 / 15, atol=4)
    np.testing.assert_allclose(state.color[:, :3], PIXELS[row, column] / 255, atol=1e-6)


@pytest.mark.long
@pytest.mark.parametrize("strength", [100, RIGID])
@pytest.mark.parametrize(
    "model",
    [
        ps.Fluid(spacing=0.03, bounds=((-2, -2, -2), (2, 2, 2))),
        ps.Flock(min_speed=0, separation=0, cohesion=0, max_speed=50),
    ],
)
def test_fluids_and_flocks_reach_their_own_spots(ctx, model, strength):
    goal = ps.Goal(PIXELS, strength=strength, color_rate=20, position=(0, 0, 1), width=2)
    system = system_of(ctx, goal, count=500, model=model)
    system.advance(1.5)
    state, free = system.read(), system_of(ctx, goal, count=500)
    free.advance(1.5)
    assert np.linalg.norm(state.position - free.read().position, axis=1).max() < 0.05
    np.testing.assert_allclose(state.color, free.read().color, atol=1 / 255)
