"""Forces that act only within a region."""

from typing import ClassVar

import numpy as np
import pytest

import clarion
from clarion import particles as ps

POINTS = np.random.default_rng(0).uniform(-2, 2, (3000, 3)).astype("f4")
NOWHERE = {"position": (99, 99, 99)}
DT = 1e-3


def system_of(ctx, *, gravity=NOWHERE, wind=NOWHERE, formula=NOWHERE):
    forces = [
        ps.Gravity((1, 0, 0)),
        ps.Gravity((0, 0, 1), within=gravity),
        ps.Wind((0, 5, 0), drag=1e4, within=wind),
        ps.CustomForce("(float3)(0, k * sqrt(p.x), 0)", {"k": 2}, within=formula),
        ps.Gravity((2, 0, 0)),
    ]
    system = ps.System(ctx, len(POINTS), forces=forces)
    system.add(POINTS)
    return system


def acceleration(system):
    system.step(DT)
    return system.read().velocity / DT


def faded(distance, falloff):
    return np.polyval([2, -3, 0, 1], np.clip(distance / falloff, 0, 1))


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    ("settings", "distance"),
    [
        ({"shape": "sphere", "size": 0.5, "scale": 4, "position": (1, 0, 0)},
         np.linalg.norm(POINTS - (1, 0, 0), axis=1) - 1),
        ({"shape": "plane", "rotation": (90, 0, 0), "scale": (1, 2, 3)}, -POINTS[:, 1]),
        ({"size": (1, 2, 1), "scale": (3, 1, 0.5), "rotation": (0, 0, 90)},
         np.linalg.norm(POINTS - POINTS.clip((-1, -1.5, -0.25), (1, 1.5, 0.25)), axis=1)),
    ],
)  # fmt: skip
def test_a_force_fades_over_the_falloff_and_leaves_the_others_alone(ctx, settings, distance, invert):
    region = ps.Region(**settings, falloff=0.8, invert=invert)
    expected = np.abs(invert - faded(distance, 0.8))
    found = acceleration(system_of(ctx, gravity=region))
    np.testing.assert_allclose(found, np.outer(expected, (0, 0, 1)) + np.array((3, 0, 0)), atol=1e-3)
    np.testing.assert_allclose(region._weights(POINTS), expected, atol=1e-5)


def test_drag_is_limited_too_and_stays_stable(ctx):
    system = system_of(ctx, wind=ps.Region("plane"))
    system.advance(0.1)
    velocity, below = system.read().velocity, POINTS[:, 2] < 0
    np.testing.assert_allclose(velocity, np.where(below[:, None], (3e-4, 5, 0), (0.3, 0, 0)), atol=1e-4)


def test_a_formula_need_not_be_finite_outside_its_region(ctx):
    system = system_of(ctx, formula=ps.Region("plane", rotation=(0, -90, 0)))
    np.testing.assert_allclose(acceleration(system)[:, 1], 2 * np.sqrt(POINTS[:, 0].clip(0)), atol=1e-3)
    assert system.lost == 0


def test_a_region_may_change_between_steps_and_survives_a_checkpoint(ctx, tmp_path):
    region = ps.Region("plane", position=(0, 0, -9))
    system = system_of(ctx, gravity=region, formula={"size": 0.5, "position": (1, 0, 0)})
    assert not acceleration(system)[:, 2].any()
    region.transform = [(1, 0, 0, 0), (0, 1, 0, 0), (1, 0, 1, 0), (0, 0, 0, 1)]
    system.save(tmp_path / "saved")
    loaded = ps.System.load(ctx, tmp_path / "saved")
    found = acceleration(system)
    np.testing.assert_allclose(found[:, 2], POINTS[:, 2] < POINTS[:, 0], atol=1e-6)
    np.testing.assert_array_equal(acceleration(loaded), found)


def test_within_takes_only_a_region():
    with pytest.raises(clarion.ArgumentError, match=r"Drag\.within: expected a particles\.Region or None"):
        ps.Drag(within=ps.BoxCollider())
    with pytest.raises(clarion.ArgumentError, match="falloff"):
        ps.Drag(within={"falloff": -1})


@pytest.mark.long
def test_a_users_class_is_limited_and_may_be_freed(ctx, tmp_path):
    (tmp_path / "lift.cl").write_text(
        "float3 lift(const System *system, uint slot, float3 p, float3 v, float age, float t) { return 1; }"
    )

    class Lift(ps.Force):
        module: ClassVar = ps.KernelModule(tmp_path / "lift.cl", hooks={"acceleration": "lift"})

    lift = Lift(within=ps.Region(size=2))
    system = ps.System(ctx, len(POINTS), forces=[lift])
    system.add(POINTS)
    inside = np.abs(POINTS).max(axis=1) < 1
    np.testing.assert_allclose(acceleration(system)[:, 0], inside, atol=1e-6)
    lift.within = None
    np.testing.assert_allclose(acceleration(system)[:, 0], inside + 1, atol=1e-6)
    assert "region" not in system.source


@pytest.mark.long
def test_a_fluid_falls_only_within_the_region(ctx):
    blocks = [ps.BoxEmitter(size=0.3, position=(x, 0, 0), fill=True) for x in (-0.5, 0.5)]
    gravity = ps.Gravity(within=ps.Region("plane", rotation=(0, 90, 0)))
    fluid = ps.Fluid(spacing=0.05, bounds=((-1, -1, -1), (1, 1, 1)))
    system = ps.System(ctx, 432, model=fluid, emitters=blocks, forces=[gravity])
    system.advance(0.2)
    np.testing.assert_allclose(system.read().velocity[:, 2].reshape(2, -1).mean(axis=1), (-1.962, 0), atol=0.01)
