"""Sand, snow and jelly among colliders and rigid bodies. All have one mesh and one ball, so one program is built."""

import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh

pytestmark = pytest.mark.long
SPACING, TANK = 0.02, ((-0.4, -0.2, 0), (0.4, 0.2, 0.6))
AWAY = (0, 0, 9)


def block(shape, low):
    return (np.indices(shape).reshape(3, -1).T + 0.5) * SPACING + low


def sheet(**placement):
    """It lies in its own XY plane."""
    return ps.MeshCollider(Mesh([(-2, -2, 0), (2, -2, 0), (2, 2, 0), (-2, 2, 0)], [(0, 1, 2), (0, 2, 3)]), **placement)


def system_of(ctx, model, sites, mesh=None, ball=None, gravity=(0, 0, -9.81), velocity=(0, 0, 0)):
    colliders = [mesh or sheet(position=AWAY), ball or ps.SphereCollider(position=AWAY)]
    system = ps.System(ctx, len(sites), model=model, forces=[ps.Gravity(gravity)], colliders=colliders)
    system.add(sites, velocity)
    return system


@pytest.mark.parametrize("friction", [0, 0.3, 0.8])
@pytest.mark.parametrize("floor", ["tank", "sheet", "ball"])
def test_a_slab_slides_by_coulombs_law(ctx, floor, friction):
    """Gravity leans by 30°. The ball is so large that it is flat, and neither it nor the sheet lies on the grid."""
    level, own = (0, friction) if floor == "tank" else (0.113, 0)
    mesh = sheet(position=(0, 0, level), friction=friction) if floor == "sheet" else None
    ball = ps.SphereCollider(position=(0, 0, level - 50), radius=50, friction=friction) if floor == "ball" else None
    model = ps.Jelly(spacing=SPACING, bounds=TANK, stiffness=3e5, wall_friction=own)
    down, along = 9.81 * np.cos(np.pi / 6), 9.81 / 2
    system = system_of(ctx, model, block((10, 8, 4), (-0.36, -0.08, level)), mesh, ball, (0, 0, -down))
    system.advance(0.3)
    system.forces[0].acceleration = along, 0, -down
    system.advance(0.3)
    expected = max(along - friction * down, 0) * 0.3
    assert system.read().velocity[:, 0].mean() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("kind", [ps.Sand, ps.Snow, ps.Jelly])
def test_a_thin_bowl_holds_what_is_thrown_into_it_at_its_volume(ctx, kind):
    bowl = ps.MeshCollider(Mesh.primitive("bowl", 24, size=0.38), position=(0, 0, 0.25))
    low = bowl.mesh.bounds[0][2] + 0.25
    system = system_of(ctx, kind(spacing=SPACING, bounds=TANK), block((8, 8, 6), (-0.08, -0.08, low + 0.1)), bowl)
    system.advance(2)
    state = system.read()
    assert np.linalg.norm(state.position - (0, 0, low + 0.19), axis=1).max() < 0.19
    assert state.position[:, 2].min() < low + 2 * SPACING and 0.03 < state.position[:, 2].mean() - low < 0.085


def test_nothing_is_felt_through_a_thin_wall(ctx):
    """Jelly slides along one side of a smooth sheet, and that on the other side stays still."""
    sites = np.vstack([block((4, 6, 6), (-0.067, -0.06, 0.3)), block((4, 6, 6), (0.013, -0.06, 0.3))])
    velocities = np.outer(sites[:, 0] > 0.013, (0, 0, -1))
    model = ps.Jelly(spacing=SPACING, bounds=TANK, wall_friction=0)
    wall = sheet(position=(0.013, 0, 0), rotation=(0, 90, 0))
    system = system_of(ctx, model, sites, wall, gravity=(0, 0, 0), velocity=velocities)
    system.advance(0.1)
    assert np.abs(system.read(order="slot").velocity - velocities).max() < 0.01


def test_a_thin_blade_heaps_sand_up_before_it_and_lets_none_through(ctx):
    sites, blade = block((40, 6, 6), (-0.4, -0.06, 0)), sheet(position=(-0.2, 0, 0), rotation=(0, 90, 0))
    model = ps.Sand(spacing=SPACING, bounds=((-0.4, -0.06, 0), (0.4, 0.06, 0.6)), wall_friction=0.3)
    system = system_of(ctx, model, sites, blade)
    for x in np.linspace(-0.2, 0.1, 30):
        blade.position = x, 0, 0
        system.advance(1 / 60)
    system.advance(0.3)
    positions, ahead = system.read(order="slot").position, sites[:, 0] > -0.2
    assert np.array_equal(positions[:, 0] > 0.1, ahead)
    assert positions[ahead, 2].mean() == pytest.approx(0.12, rel=0.2)  # half as long, so twice as high


def bed(ctx, kind, density):
    ball = ps.SphereCollider(position=(0, 0, 0.4), radius=0.08, density=density)
    model = kind(spacing=SPACING, bounds=((-0.2, -0.2, 0), (0.2, 0.2, 0.6)))
    return system_of(ctx, model, block((20, 20, 10), (-0.2, -0.2, 0)), ball=ball), ball


@pytest.mark.parametrize("kind", [ps.Sand, ps.Snow, ps.Jelly])
def test_a_light_ball_rests_on_it_and_a_heavy_one_sinks_in(ctx, kind):
    depths = []
    for density in 200, 4000:
        system, ball = bed(ctx, kind, density)
        system.advance(2.5)
        before = system.pose(ball)[2, 3]
        system.advance(0.25)
        assert system.pose(ball)[2, 3] == pytest.approx(before, abs=2e-3 if kind is ps.Jelly else 3e-4)
        depths.append(0.28 - before)
    assert -0.01 < depths[0] < 0.035 and depths[0] + 0.025 < depths[1] < 0.17


def test_a_ball_shares_its_momentum_with_the_jelly_that_it_strikes(ctx):
    ball = ps.SphereCollider(position=(0.1, 0, 0.3), radius=0.08, density=2000)
    sites = block((8, 8, 8), (-0.2, -0.08, 0.22))
    system = system_of(
        ctx, ps.Jelly(spacing=SPACING, bounds=TANK), sites, ball=ball, gravity=(0, 0, 0), velocity=(1, 0, 0)
    )
    system.advance(0.22)
    before = system.pose(ball)[0, 3]
    system.advance(0.02)
    speed, mass, own = (system.pose(ball)[0, 3] - before) / 0.02, 2000 * 4 / 3 * np.pi * 0.08**3, 1000 * 0.16**3
    assert speed > 0.5 and mass * speed + own * system.read().velocity[:, 0].mean() == pytest.approx(own, rel=0.03)


def test_a_run_with_a_body_and_a_moving_sheet_resumes_bit_for_bit(ctx, tmp_path):
    def play(system, frames):
        for _ in range(frames):
            system.colliders[0].position = np.add(system.colliders[0].position, (0.004, 0, 0))
            system.advance(1 / 60)
        return system.read().position.tobytes(), system.pose(system.colliders[1]).tobytes()

    system, _ = bed(ctx, ps.Sand, 900)
    system.colliders[0] = sheet(position=(-0.19, 0, 0), rotation=(0, 90, 0))
    play(system, 12)
    system.save(tmp_path / "sand.checkpoint")
    assert play(ps.System.load(ctx, tmp_path / "sand.checkpoint"), 8) == play(system, 8)


def test_a_drain_removes_sand_and_a_rule_hears_it_land(ctx):
    count = ps.Rule(on_collision="p.blow = fmax(p.blow, contact.speed);")
    colliders = [ps.PlaneCollider(position=(0, 0, 0.1)), ps.BoxCollider(position=(0.2, 0, 0.2), size=0.2, kill=True)]
    model = ps.Sand(spacing=SPACING, bounds=TANK)
    system = ps.System(
        ctx, 32, model=model, forces=[ps.Gravity()], colliders=colliders, rules=[count], attributes={"blow": np.float32}
    )
    system.add(np.vstack([block((4, 4, 1), (x, -0.04, 0.5)) for x in (-0.2, 0.16)]))
    system.advance(0.6)
    state = system.read()
    assert len(state) == 16 and state.attributes["blow"] == pytest.approx((2 * 9.81 * 0.38) ** 0.5, rel=0.12)
