"""Renderers take a World, and leave time to it."""

import numpy as np
import pytest

import clarion
from clarion import particles, render
from clarion.render.renderers import choose_mode, leave_mode_open, release, renderer_for


class RecordingWorld(particles.World):
    advanced = 0.0

    def advance(self, seconds, *, then=None):
        self.advanced += seconds
        super().advance(seconds, then=then)


@pytest.mark.parametrize("mode", ["additive", "darts", "sprites", "surface"])
@pytest.mark.parametrize("seconds", [0.05, 0.6])  # after a long jump, the camera advances before it frames
def test_a_world_is_advanced_and_drawn_as_its_systems_are(cloud, ctx, wide_atomics, mode, seconds):
    def systems():
        return [cloud([(x, 0, 0)], size=0.3, velocity=[(0, 0, x)]) for x in (-1, 1)]

    world, pictures = RecordingWorld(systems()), []
    for drawn in world, systems():
        renderer = renderer_for(ctx, (64, 48), render.Look(mode=mode), render.Camera(azimuth=0), None)
        renderer.draw(drawn, seconds)
        pictures.append(renderer.read())
        release(renderer)
    assert world.advanced == seconds and [system.time for system in world] == pytest.approx([seconds] * 2)
    assert pictures[0][:, :32].max(axis=(0, 1))[2] > 60 < pictures[0][:, 32:].max(axis=(0, 1))[2]
    assert np.array_equal(*pictures)


def test_a_world_on_another_context_is_refused_before_it_moves(ctx):
    with clarion.Context(ctx.device) as other:
        world, splatter = particles.World([particles.System(other, 1)]), render.Splatter(ctx, (8, 8))
        for _ in range(2):
            with pytest.raises(clarion.ArgumentError, match="another Context"):
                splatter.draw(world, 0.1)
        assert world.time == 0


def test_a_model_of_ones_own_chooses_its_mode(ctx):
    class Pebbles(particles.Ballistic):
        default_mode = "opaque"

    systems = [particles.System(ctx, 1, model=model) for model in (particles.Ballistic(), Pebbles())]
    choose_mode(look := leave_mode_open(render.Look()), systems)
    choose_mode(chosen := render.Look(mode="additive"), systems)
    assert (look.mode, chosen.mode) == ("opaque", "additive")
