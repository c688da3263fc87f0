"""The long run of stress.py for the solvers, events and rules. Nothing is reset, so any drift or leak adds up."""

import math
import time
import warnings
from functools import partial

import numpy as np
from stress import DT, assert_flat, gauges, memory_columns
from timing import row

from clarion import ClarionWarning, particles, render
from clarion.geometry import Mesh
from clarion.render.renderers import renderer_for

CYCLE = 60  # frames
TANK = (-0.4, -0.4, 0), (0.4, 0.4, 0.8)
PADDLE = 0.2  # the side of the moving cube, in metres


class Workload:
    """Systems about a moving mesh. `fineness` is the number of spacings across the tank."""

    mode = "additive"

    def __init__(self, ctx, fineness, size, cycle=CYCLE):
        self.ctx, self.spacing, self.frames, self._cycle = ctx, 0.8 / fineness, 0, cycle
        self.period = cycle * DT
        self._cube, self._drag = Mesh.primitive("cube", size=PADDLE), particles.Drag(0.1)
        self.world = particles.World(self.make_systems())
        self.system = self.world.systems[0]
        camera = render.Camera(position=(0.5, -2, 1), target=(0, 0, 0.3))
        self._renderer = renderer_for(ctx, size, render.Look(mode=self.mode), camera, None)

    def stirred(self, capacity, *colliders, **records):
        forces, paddle = [particles.Gravity(), self._drag], particles.MeshCollider(self._cube, position=(0, 0, 0.15))
        return particles.System(self.ctx, capacity, forces=forces, colliders=[paddle, *colliders], **records)

    def run_cycle(self):
        """The paddle is new in each cycle, so that whatever is kept for each record would pile up."""
        paddle = self.system.colliders[0] = particles.MeshCollider(self._cube, position=(0, 0, 0.15))
        for frame in range(1, self._cycle + 1):
            wave = math.sin(2 * math.pi * frame / self._cycle)
            paddle.position, self._drag.linear = (0.1 * self.period * wave, 0, 0.15), 0.1 + 0.05 * wave
            self.tune(wave)
            self._renderer.draw(self.world, advance=DT)
        self.picture = self._renderer.read()
        self.frames += self._cycle

    def check(self):
        """Returns the number of particles in all."""
        self.world.check()
        states = [system.read() for system in self.world]
        assert math.isclose(self.world.time, self.frames * DT) and self.picture[..., :3].std() > 1
        for system, state in zip(self.world, states, strict=True):
            assert len(np.unique(state.id)) == len(state) == system.count and system.lost == 0
            assert np.abs(state.velocity).max(initial=0) < 30  # NaN fails too
        self.check_states(*states)
        return sum(map(len, states))


class Matter(Workload):
    """A layer that stays for ever, and red blocks that fall onto it and die."""

    def __init__(self, model, tuned, *arguments):
        self._model, self._tuned, self.mode = model, tuned, model.default_mode
        super().__init__(*arguments)

    def make_systems(self, *colliders):
        model = self._model(spacing=self.spacing, bounds=TANK)
        self._usual = getattr(model, self._tuned)
        layer = particles.BoxEmitter(size=(0.8, 0.8, 0.2), position=(0, 0, 0.1), fill=True, color="#00ffff")
        system = self.stirred(round(0.16 / self.spacing**3), *colliders, model=model, emitters=[layer])
        self._layer_count = system.count
        along = np.arange(0, 0.15, self.spacing)
        self._block = np.stack(np.meshgrid(along - 0.3, along - 0.3, along + 0.6), axis=-1).reshape(-1, 3)
        return [system]

    def run_cycle(self):
        added = self.system.add(self._block, lifetime=1.5 * self.period, color="#ff0000")
        assert len(added) == len(self._block)
        super().run_cycle()

    def tune(self, wave):
        setattr(self.system.model, self._tuned, self._usual * (1 + 0.1 * wave))

    def check_states(self, state, *_):
        is_red = state.color[:, 0] > 0.5
        assert (is_red.sum(), (~is_red).sum()) == (len(self._block), self._layer_count)
        assert (state.position >= np.subtract(TANK[0], 1e-4)).all() and (state.position <= np.add(TANK[1], 1e-4)).all()
        # On a fine grid, a stray particle of sand or jelly may slip in at an edge of the paddle for a while.
        assert (np.abs(state.position - (0, 0, 0.15)).max(axis=1) < PADDLE / 2 - self.spacing).mean() < 1e-4
        # An even layer's middle is 0.1 m up. Only snow may lose a third of its volume, as stirring packs it.
        assert (0.03 if self._model is particles.Snow else 0.07) < state.position[~is_red, 2].mean() < 0.14


class Water(Matter):
    """With a floating ball and whitewater."""

    def make_systems(self):
        self._ball = particles.SphereCollider(radius=0.12, position=(0.2, 0.25, 0.3), density=400)
        (water,) = super().make_systems(self._ball)
        return [water, particles.System(self.ctx, water.capacity, model=particles.Whitewater(water))]

    def check_states(self, state, *_):
        super().check_states(state)
        assert 0.15 < self.system.pose(self._ball)[2, 3] < 0.4  # it would be at 0.12 on the floor


class Fire(Workload):
    """A flame that carries embers, which leave smoke in it."""

    def make_systems(self):
        self._burner = particles.BallEmitter(position=(0, 0.2, 0.12), radius=0.1, fuel=1)
        fire = self.stirred(0, model=particles.Gas(spacing=self.spacing, bounds=TANK), emitters=[self._burner])
        spray = particles.BallEmitter(position=(0, 0.2, 0.2), radius=0.05, rate=200 / self.period, lifetime=self.period)
        embers = particles.System(self.ctx, 256, emitters=[spray], forces=[particles.GasDrag(fire)])
        fire.emitters.append(particles.ParticleEmitter(embers, smoke=1, fade=0.5))
        return [fire, embers]

    def tune(self, wave):
        self._burner.fuel, self._burner.position = 1 + 0.3 * wave, (0.1 * wave, 0.2, 0.12)

    def check_states(self, _, embers):
        volume = self.system.volume()
        assert abs(len(embers) - 200) <= 2 and volume.flame.max() > 0.5 and np.abs(volume.velocity).max() < 30
        assert volume.smoke.min() >= 0 and 0.001 < volume.smoke.mean() < 0.5
        assert 290 < volume.temperature.min() <= volume.temperature.max() < self.system.model.flame_temperature + 1


class Sparks(Workload):
    """Shells that repel each other, until a rule bursts each into ten sparks. Both are counted exactly."""

    def make_systems(self):
        self._rate, room = 0.1 / self.spacing**3 / 10, particles.BoxCollider(size=1.6, inside=True)
        fuse = particles.Rule(
            on_birth="p.fuse = delay;",
            on_step="p.fuse -= dt; if (p.fuse < 0) { raise_event(burst); kill(); }",
            parameters={"delay": 10.5 * DT},
        )
        self._apart = particles.PairRule(
            "p.velocity -= dt * push * offset;", radius=self.spacing, parameters={"push": 10.0}
        )
        launcher = particles.DiscEmitter(position=(0, 0, 0.4), radius=0.3, rate=self._rate, speed=-1)
        records = {"emitters": [launcher], "attributes": {"fuse": "float"}, "rules": [fuse, self._apart]}
        shells = self.stirred(round(self._rate), room, **records)
        shells.appearance.trail = 0.1
        bursts = particles.EventEmitter(shells, on="burst", count=10, speed=1, lifetime=10 * DT)
        self._reader, self._bursts = shells.listen("burst"), 0
        return [shells, particles.System(self.ctx, round(4 * self._rate), emitters=[bursts])]

    def tune(self, wave):
        self._apart.parameters["push"] = 10 + 5 * wave

    def run_cycle(self):
        super().run_cycle()
        self._bursts += len(self._reader.read())

    def check_states(self, shells, sparks):
        assert abs(self._bursts + len(shells) - self._rate * self.frames * DT) <= 1
        assert len(sparks) % 10 == 0 and abs(len(sparks) / 10 - self._rate * 10 * DT) <= self._rate * DT + 1
        assert all(system.dropped == system.dropped_events == 0 for system in self.world)


WORKLOADS = {
    "liquid, with a body and whitewater": partial(Water, particles.Liquid, "flip"),
    "fire, with embers": Fire,
    "sand": partial(Matter, particles.Sand, "friction_angle"),
    "snow": partial(Matter, particles.Snow, "hardening"),
    "jelly": partial(Matter, particles.Jelly, "poisson_ratio"),
    "events and rules": Sparks,
}


def measure_one(ctx, name, frames):
    workload = WORKLOADS[name](ctx, *((64, (640, 360)) if ctx.device.kind == "gpu" else (16, (64, 36))))
    for _ in range(3):  # builds the kernels and fills the caches
        workload.run_cycle()
        workload.check()
    before = gauges(ctx)
    cycles, began = math.ceil(frames / CYCLE), time.perf_counter()
    for _ in range(cycles):
        workload.run_cycle()
    elapsed = time.perf_counter() - began
    after, count = gauges(ctx), workload.check()
    work = f"One of {cycles * CYCLE:,} frames of {name}, with {count:,} particles"
    yield row(work, elapsed / (cycles * CYCLE) * 1e3, columns=memory_columns(before, after))
    assert_flat(before, after)


def measure(ctx, frames=None):
    warnings.simplefilter("error", ClarionWarning)
    for name in WORKLOADS:
        yield from measure_one(ctx, name, frames or (1_200 if ctx.device.kind == "gpu" else 600))
