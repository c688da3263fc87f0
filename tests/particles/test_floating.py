"""Rigid bodies in a liquid. Most systems have one box, so that they share a program."""

import importlib
from pathlib import Path

import numpy as np
import pytest

from clarion import particles
from clarion.geometry import Mesh
from clarion.particles import BoxCollider, System

SPACING, WIDTH, DEPTH = 0.02, 0.48, 0.24
long = pytest.mark.long


def pool(ctx, body, depth=DEPTH, width=WIDTH, **settings):
    model = particles.Liquid(
        spacing=SPACING, bounds=((-width / 2, -width / 2, 0), (width / 2, width / 2, 0.64)), **settings
    )
    water = particles.BoxEmitter(position=(0, 0, depth / 2), size=(width, width, depth), fill=True)
    return System(ctx, 14_000, model=model, emitters=[water], forces=[particles.Gravity()], colliders=[body])


def heights(system, seconds):
    found = []
    for _ in range(round(seconds * 60)):
        system.advance(1 / 60)
        found.append(system.pose(system.colliders[0])[2, 3])
    return np.array(found)


def level(system, displaced):
    return (system.count * SPACING**3 + displaced) / WIDTH**2


@pytest.mark.parametrize(
    ("density", "error"), [(50, SPACING), (400, SPACING / 10), pytest.param(800, SPACING / 10, marks=long)]
)
def test_a_box_floats_at_archimedes_draught(ctx, density, error):
    draught = 0.12 * density / 1000
    system = pool(ctx, BoxCollider(size=(0.24, 0.24, 0.12), position=(0, 0, DEPTH + 0.07 - draught), density=density))
    settled = heights(system, 1.5)[30:]
    assert settled.mean() == pytest.approx(level(system, 0.24**2 * draught) + 0.06 - draught, abs=error)
    assert np.ptp(settled) < SPACING and system.pose(system.colliders[0])[2, 2] > 0.99


def test_a_run_repeats_across_a_checkpoint_and_additions_avoid_the_body(ctx, tmp_path):
    box = BoxCollider(size=0.12, position=(0, 0, 0.4), rotation=(20, 30, 0), density=3000, velocity=(1, 0, -2))
    system = pool(ctx, box, depth=0.12, width=0.32)
    system.advance(0.25)
    system.save(tmp_path / "pool.clarion")
    loaded = System.load(ctx, tmp_path / "pool.clarion")
    for each in system, loaded:
        each.advance(0.15)
    np.testing.assert_array_equal(loaded.pose(loaded.colliders[0]), system.pose(box))
    np.testing.assert_array_equal(loaded.read().position, system.read().position)
    assert [len(system.add([place])) for place in (system.pose(box)[:3, 3], box.position)] == [0, 1]


@long
def test_a_light_box_stays_still_when_a_shelf_holds_it_under(ctx):
    box = BoxCollider(size=(0.16, 0.16, 0.1), position=(0, 0, 0.09), density=50, bounce=0, friction=0.3)
    system = pool(ctx, box, depth=0.32)
    system.colliders.append(BoxCollider(size=(0.3, 0.3, 0.04), position=(0, 0, 0.2)))
    assert np.abs(heights(system, 1)[30:] - 0.13).max() < 1e-3


@long
def test_a_tall_box_tips_over(ctx):
    box = BoxCollider(size=(0.08, 0.08, 0.24), position=(0, 0, DEPTH), rotation=(3, 0, 0), density=500)
    system = pool(ctx, box)
    system.advance(2)
    assert abs(system.pose(box)[2, 2]) < 0.4


@long
def test_a_heavy_box_lies_still_on_the_floor_and_a_lighter_one_leaves_it(ctx):
    box = BoxCollider(size=(0.2, 0.2, 0.1), position=(0.013, 0, 0.05), rotation=(0, 0, 20), density=3000)
    system = pool(ctx, box)
    assert np.abs(heights(system, 1.5) - 0.05).max() < 1e-5
    state = system.read()
    own = (state.position - system.pose(box)[:3, 3]) @ system.pose(box)[:3, :3]
    assert (np.abs(own) > (0.1, 0.1, 0.05)).any(axis=1).all()
    assert np.linalg.norm(state.velocity, axis=1).mean() < 0.005
    box.density = 500
    assert heights(system, 1.5).max() > 0.2


@long
@pytest.mark.parametrize(("size", "density", "rise"), [(0.1, 900, 1), (0.1, 1100, -1), ((0.2, 0.2, 0.01), 2500, -1)])
def test_its_density_decides_whether_a_small_or_thin_body_rises(ctx, size, density, rise):
    system = pool(ctx, BoxCollider(size=size, position=(0.013, 0, 0.125), rotation=(10, 0, 20), density=density))
    assert (heights(system, 0.4)[-1] - 0.125) * rise > 0.015


@long
def test_a_box_sinks_slowly_in_honey(ctx):
    """Stokes' law, with the drag that the tank's walls add (Happel and Brenner 1965, for a cylinder as wide)."""
    box = BoxCollider(size=0.1, position=(0, 0, 0.27), density=2000)
    speed = -np.diff(heights(pool(ctx, box, depth=0.48, viscosity=50), 0.4))[-1] * 60
    radius = 0.066  # a cube's drag is that of a ball 1.32 times as wide
    assert speed == pytest.approx(9.81 / (6 * np.pi * 50 * radius) * (1 - 2.1 * radius / 0.27), rel=0.3)


@long
def test_an_open_hull_floats_and_stays_dry(ctx):
    cube = Mesh.primitive("cube")
    lidless = Mesh(cube.vertices, cube.triangles[(cube.vertices[cube.triangles, 2] < 0).any(axis=1)])
    boat = particles.MeshCollider(lidless, scale=(0.24, 0.24, 0.16), position=(0.013, 0, 0.325), density=300)
    system = pool(ctx, boat)
    settled = heights(system, 2)[40:]
    assert settled.mean() == pytest.approx(level(system, 0.24**2 * 0.048) + 0.08 - 0.048, abs=0.75 * SPACING)
    to_own = np.linalg.inv(system.pose(boat))
    assert (np.abs(system.read().position @ to_own[:3, :3].T + to_own[:3, 3]) > 0.499).any(axis=1).all()


@long
def test_a_sphere_heaves_with_hulmes_period(ctx, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    floating = importlib.import_module("floating")
    period, _, rest = floating.fit(floating.heave(ctx, 0.03)[0])
    assert period == pytest.approx(0.756, rel=0.05) and abs(rest) < 0.01
