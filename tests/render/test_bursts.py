"""Systems that events feed, whose capacity says little about their count."""

import numpy as np
import pytest

from clarion import particles
from clarion.particles import checkpoint
from clarion.render import Camera, Splatter
from clarion.render.renderers import restore_shot, shot_state

pytestmark = pytest.mark.long

SIZE, DT = (160, 90), 1 / 30
FIXED = Camera(position=(0, -70, 15), target=(0, 0, 15))


def fireworks(ctx, capacity, count):
    """A red rocket bursts into green sparks after a second, and another every two seconds."""
    launcher = particles.PointEmitter(burst=1, every=2, velocity=(0, 0, 20), lifetime=1, color="#ff0000")
    rockets = particles.System(ctx, 8, emitters=[launcher], appearance=particles.Appearance(trail=0.5))
    burst = particles.EventEmitter(rockets, count=count, speed=20, speed_spread=0.3, lifetime=1.5)
    look = particles.Appearance(streak=0.1, colors=["#00ff00", "#00ff00", "#00ff0000"])
    sparks = particles.System(ctx, capacity, emitters=[burst], forces=[particles.Drag(2)], appearance=look)
    return particles.World([rockets, sparks])


def play(splatter, world, frames):
    return np.array([(splatter.draw(world, DT), splatter.read())[1] for _ in range(frames)])


@pytest.mark.parametrize(("capacity", "count"), [(400, 300), (300_000, 300), (40_000, 30_000)])
def test_rockets_and_sparks_both_show_and_a_burst_is_seen_to_fade(ctx, capacity, count):
    pictures = play(Splatter(ctx, SIZE, camera=FIXED), fireworks(ctx, capacity, count), 135)
    red, green = pictures[..., 0], pictures[..., 1]
    assert red[20].max() > 120 and red[75].max() > 120
    full, fading = (np.sort(green[frame], axis=None)[-200:].mean() for frame in (108, 132))
    assert 150 < full < 250 and fading < 0.6 * full


def test_the_camera_frames_a_few_sparks_in_a_large_system_and_then_stands_still(ctx):
    world, splatter, distances = fireworks(ctx, 300_000, 300), Splatter(ctx, SIZE), []
    for _ in range(350):
        splatter.draw(world, DT)
        distances.append(np.linalg.norm(np.subtract(splatter.view.position, splatter.view.target)))
    pixels = splatter.view.project(world.systems[1].read().position)[:, :2]
    assert ((pixels > 0) & (pixels < SIZE)).all(axis=1).mean() > 0.97 and np.ptp(pixels[:, 1]) > 30
    assert np.ptp(distances[160:]) < 0.03 * distances[-1]


def test_the_camera_does_not_move_in_while_bursts_are_small_for_a_while(ctx):
    world, splatter = fireworks(ctx, 300_000, 300), Splatter(ctx, SIZE)
    (burst,) = world.systems[1].emitters
    burst.lifetime = 3
    play(splatter, world, 200)
    wide, burst.speed = splatter.view.position, 2
    play(splatter, world, 240)
    assert splatter.view.position == pytest.approx(wide, rel=0.02)
    play(splatter, world, 500)
    assert abs(splatter.view.position[1]) < 0.9 * abs(wide[1])


def test_a_resumed_show_is_the_same_as_an_unbroken_one(ctx, tmp_path):
    world, splatter = fireworks(ctx, 40_000, 300), Splatter(ctx, SIZE)
    play(splatter, world, 40)
    world.save(tmp_path / "world")
    checkpoint.write(tmp_path / "shot", shot_state(splatter))
    loaded, resumed = particles.World.load(ctx, tmp_path / "world"), Splatter(ctx, SIZE)
    with checkpoint.opened(tmp_path / "shot") as shot:
        restore_shot(resumed, loaded.systems, shot)
    np.testing.assert_array_equal(play(resumed, loaded, 40), play(splatter, world, 40))
