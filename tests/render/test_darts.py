import numpy as np
import pytest

from clarion import particles, render

ABOVE = {"position": (0, -0.01, 10), "target": (0, 0, 0)}


def drawn(ctx, system, **look):
    look = render.Look(mode="darts", background=(0, 0, 0), **look)
    splatter = render.Splatter(ctx, (128, 128), look, render.Camera(**ABOVE))
    splatter.draw(system)
    return splatter.read()[..., :3].astype(int), splatter.view


def darts(ctx, positions, velocities, color="#ff0000"):
    system = particles.System(ctx, 8, appearance=particles.Appearance(size=3))
    system.add(positions, velocities, color=color)
    return system


@pytest.mark.parametrize("degrees", [0, 70, 200])
def test_a_dart_points_along_its_velocity_and_is_as_long_as_its_size(ctx, degrees):
    heading = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0])
    picture, view = drawn(ctx, darts(ctx, [(0, 0, 0)], 5 * heading))
    middle, nose = view.project([(0, 0, 0), 1.5 * heading])[:, :2]
    offsets = (np.argwhere(picture.any(axis=2))[:, ::-1] + 0.5 - middle) @ [1, 1j] / ((nose - middle) @ [1, 1j])
    along, across = offsets.real, np.abs(offsets.imag)
    assert (along.min(), along.max()) == pytest.approx((-1, 1), abs=0.12)
    assert across[along > 0.5].max() < 0.22 < 0.5 < across[along < -0.5].max()


def test_the_nearer_dart_hides_the_other_with_either_kind_of_atomics(ctx, monkeypatch):
    system = darts(ctx, [(0, 0, 1), (0, 0, -1)], [(1, 0, 0), (0, 1, 0)], [(1, 0, 0, 1), (0, 1, 0, 1)])
    picture, _ = drawn(ctx, system)
    near = drawn(ctx, darts(ctx, [(0, 0, 1)], (1, 0, 0)))[0].any(axis=2)
    assert picture[..., 1].any()
    assert not picture[near, 1].any()
    monkeypatch.setattr("clarion.render._renderer._has_wide_atomics", lambda ctx: False)
    assert np.abs(drawn(ctx, system)[0] - picture).max() <= 1


def test_a_collider_hides_the_part_behind_it(ctx):
    system = darts(ctx, [(0, 0, 0)], (1, 0, 0))
    system.colliders.append(particles.BoxCollider(position=(2, 0, 2), size=(4, 4, 0.2), color=(0, 0, 1)))
    picture, _ = drawn(ctx, system)
    red = picture[..., 0] > picture[..., 2] + 40
    assert red[:, :63].sum() > 100
    assert not red[:, 65:].any()


@pytest.mark.parametrize("velocity", [(0, 0, 0), (0, 0, 3)])
def test_a_dart_with_no_level_heading_still_shows(ctx, velocity):
    assert drawn(ctx, darts(ctx, [(2, 1, 0)], velocity))[0].any(axis=2).sum() > 20


def test_a_flock_gets_darts_unless_a_mode_was_chosen(ctx):
    flock = particles.System(ctx, 8, model=particles.Flock(), emitters=[particles.BallEmitter(pool=8)])
    usual, chosen = render.Splatter(ctx, (64, 64)), render.Splatter(ctx, (64, 64))
    chosen.look.mode = "additive"
    for splatter in usual, chosen:
        splatter.draw(flock)
    assert (usual.look.mode, chosen.look.mode) == ("darts", "additive")
    assert usual.read()[..., :3].max() > 100
