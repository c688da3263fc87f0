"""Two galaxies collide: a model of your own, in which every star pulls on every other.

`python galaxies.py run.checkpoint` saves the run when the window closes, and resumes it if that file exists.
"""

import sys
from pathlib import Path

import numpy as np

import clarion
from clarion import particles, render
from clarion.records import Positive, setting

CORE_MASS, DISC_MASS = 1.0, 0.15
CAMERA = render.Camera(position=(0, -4, 11), target=(0, 0, 0))
LOOK = render.Look(point_size=2, glow=2)


class NBodySolver(particles.Solver):
    def __init__(self, model, ctx, capacity):
        super().__init__(model, ctx, capacity)
        self.pull = ctx.zeros(capacity + 32, clarion.float3)  # hooks also see the padding after the last slot

    def buffers(self):
        return {"pull": self.pull}

    def step(self, step):
        step.program.sum_gravity.covering(step.slots, group=128)(*step.arguments, step.slots)
        step.run()


class NBody(particles.Model, kind="n-body"):
    """Newton's gravity between all pairs of particles."""

    gravitational_constant: Positive = setting(1.0, "Newton's G.", span=(0.1, 4))
    softening: Positive = setting(0.2, "The distance within which the pull fades, in metres.", span=(0.05, 1))

    cost_exponent = 2
    solver = NBodySolver
    attributes = (particles.Attribute("mass", clarion.float32, "In kilograms."),)
    module = particles.KernelModule(
        Path(__file__).with_suffix(".cl"),
        "NBody",
        parameters={"gravitational_constant": clarion.float32, "softening": clarion.float32},
        buffers={"pull": clarion.float3},
        hooks={"acceleration": "gravity"},
    )


def add_galaxy(system, stars, position, velocity, tilt, rim_color, random):
    """Adds a heavy core, and a disc of stars in circular orbits that is tilted about the X axis."""
    radius = np.sort(random.gamma(2, 0.35, stars) % 1.3)  # an exponential disc, with an edge
    angle = random.uniform(0, 2 * np.pi, stars)
    mass = np.full(stars, DISC_MASS / stars)
    radius[0], mass[0] = 0, CORE_MASS
    model = system.model
    speed = radius * np.sqrt(model.gravitational_constant * mass.cumsum() / np.hypot(radius, model.softening) ** 3)
    plane = np.array([(1, 0, 0), (0, np.cos(tilt), np.sin(tilt))])
    outward = np.column_stack([np.cos(angle), np.sin(angle)]) @ plane
    forward = np.column_stack([-np.sin(angle), np.cos(angle)]) @ plane
    blend = np.minimum(radius, 0.7)[:, None] / 0.7
    system.add(
        position + radius[:, None] * outward,
        velocity + speed[:, None] * (forward + random.normal(0, 0.025, (stars, 3))),
        color=(1 - blend) * (1.0, 0.85, 0.6) + blend * rim_color,
        attributes={"mass": mass},
    )


def add_galaxies(system):
    """Both discs spin the way that they orbit each other, which makes the longest tails (Toomre and Toomre, 1972)."""
    random, stars = np.random.default_rng(1), system.capacity // 2
    position, velocity = np.array([-2.6, 0, 0]), np.array([0.18, -0.245, 0])
    add_galaxy(system, stars, position, velocity, 0.5, (0.5, 0.68, 1.0), random)
    add_galaxy(system, stars, -position, -velocity, -0.2, (1.0, 0.62, 0.55), random)


def star_count(device):
    """The work grows with the square of this."""
    return 65_536 if device.is_discrete else 16_384 if device.kind == "gpu" else 8_192


def main(checkpoint=None):
    with render.Window("Galaxies", (960, 640), camera=CAMERA, look=LOOK) as window:
        ctx = window.context
        if checkpoint and Path(checkpoint).exists():
            system = particles.System.load(ctx, checkpoint)
        else:
            system = particles.System(ctx, star_count(ctx.device), model=NBody())
            add_galaxies(system)
        for _ in window:
            window.draw(system, advance=min(window.dt, 1 / 60))  # a slow device plays in slow motion
            if window.restarted:  # the R key has emptied the system
                add_galaxies(system)
        if checkpoint:
            system.save(checkpoint)


if __name__ == "__main__":
    main(*sys.argv[1:])
