"""A long run in which everything keeps changing, at flat memory. The changes repeat, so cycles can be compared."""

import gc
import math
import time
import weakref
from typing import NamedTuple

import numpy as np
from timing import device_bytes, resident_bytes, row

from clarion import particles, render
from clarion.geometry import Mesh

DT = 1 / 60
CYCLE = 500  # frames
ROOM = 4  # metres, each way
MOST_RESIDENT_GROWTH = 4 << 20  # the allocator's noise; over 100,000 frames it is some 50 bytes a frame


class Gauges(NamedTuple):
    resident: int
    device: int
    objects: int


def gauges(ctx):
    ctx.finish()
    gc.collect()
    # Dead weak references come and go by the hundred, as libraries prune their lists of them only now and then.
    objects = sum(type(each) is not weakref.ref for each in gc.get_objects())
    return Gauges(resident_bytes(), device_bytes(ctx), objects)


def memory_columns(before, after):
    return {
        "Host memory": f"{before.resident / 2**20:,.0f} MiB, {(after.resident - before.resident) / 2**20:+.1f}",
        "Device memory": f"{before.device:,} bytes, {after.device - before.device:+,}",
        "Python objects": f"{before.objects:,}, {after.objects - before.objects:+,}",
    }


def assert_flat(before, after):
    assert after.device == before.device and after.resident - before.resident < MOST_RESIDENT_GROWTH
    assert after.objects - before.objects < 100


class Workload:
    """Red particles come at a steady rate, so their ages are known at any time. All the others come and go."""

    def __init__(self, ctx, capacity, size, cycle=CYCLE):
        self.frames, self._cycle = 0, cycle
        self._rate, self._lifetime = capacity / (cycle * DT), cycle * DT / 4
        self._steady = self._emitter(particles.ConeEmitter, speed=3, color="#ff0000")
        self._varying = self._emitter(particles.BallEmitter, radius=0.2, lifetime_spread=0.5)
        self._ball, self._bowl = Mesh.primitive("sphere", 8, size=0.5), Mesh.primitive("bowl", 12, size=2)
        self._moving, self._deforming = particles.MeshCollider(self._ball), particles.MeshCollider(self._bowl)
        self._noise, self._drag = particles.CurlNoise(4), particles.Drag(0.3)
        self.system = particles.System(
            ctx,
            capacity,
            emitters=[self._steady, self._varying],
            forces=[particles.Gravity(), self._noise, self._drag],
            colliders=[particles.BoxCollider(size=ROOM, inside=True, bounce=0.5), self._moving, self._deforming],
        )
        camera = render.Camera(position=(0, -8, 1), target=(0, 0, 0))
        self.splatter = render.Splatter(ctx, size, camera=camera)

    def _emitter(self, kind, *arguments, color="#00ffff", **settings):
        usual = {"position": (0, 0, 0.8), "rate": self._rate, "lifetime": self._lifetime}
        return kind(*arguments, color=color, **usual, **settings)

    def run_cycle(self):
        """Something changes in every frame. What costs the host most takes the fewest twentieths of the cycle."""
        stages = {self._emit: 5, self._move_emitter: 2, self._move_mesh: 1, self._deform_mesh: 1, self._tune: 11}
        self._add_records()
        for change, twentieths in stages.items():
            if change == self._move_mesh:
                self._remove_records()
            length = self._cycle * twentieths // 20
            for frame in range(1, length + 1):
                change(math.sin(2 * math.pi * frame / length))
                self.splatter.draw(self.system, advance=DT)
            self.picture = self.splatter.read()
        self.frames += self._cycle

    def _add_records(self):
        """They are new each time, so that whatever is kept for each record would pile up."""
        system = self.system
        system.emitters.append(self._emitter(particles.MeshEmitter, self._ball, speed=1))
        system.forces.append(particles.Vortex(strength=3))
        system.colliders.append(particles.SphereCollider(position=(1.2, 0, -1.5), radius=0.4))
        self._moving = system.colliders[1] = particles.MeshCollider(self._ball, position=(0, 0, 1.4))
        self._added = system.add(np.full((10, 3), 1.5), color="#00ff00")

    def _remove_records(self):
        for records in self.system.emitters, self.system.forces, self.system.colliders:
            records.pop()
        assert self.system.remove(self._added) == 10

    def _tune(self, wave):
        self._noise.strength, self._drag.linear = 4 + 2 * wave, 0.3 + 0.2 * wave
        self._varying.rate, self._deforming.bounce = self._rate * (1 + wave), 0.4 + 0.3 * wave

    def _move_emitter(self, wave):
        self._varying.position = wave, 0, 0.8

    def _move_mesh(self, wave):
        self._moving.position = wave, 0, 1.4

    def _deform_mesh(self, wave):
        self._deforming.vertices = self._bowl.vertices * (1 + 0.2 * wave, 1 - 0.2 * wave, 1)

    def _emit(self, wave):
        self._varying.emit(int(self._rate * DT * (1 + wave) / 4))

    def check(self):
        """Returns the count, and by how many seconds the time between two steady births is wrong at worst."""
        system, state = self.system, self.system.read()
        assert math.isclose(system.time, self.frames * DT) and system.dropped == 0
        assert len(np.unique(state.id)) == len(state) == system.count
        assert np.abs(state.position).max() <= ROOM / 2 + 1e-3 and np.abs(state.velocity).max() < 100  # NaN fails too
        ages = np.sort(state.age[state.color[:, 0] > 0.5])
        assert abs(len(ages) - self._rate * self._lifetime) <= 2
        unevenness = np.abs(np.diff(ages) - 1 / self._rate).max()
        assert unevenness < DT / 1000
        assert self.picture[..., :3].std() > 1
        return len(state), float(unevenness)


def measure(ctx, frames=None):
    on_gpu = ctx.device.kind == "gpu"
    frames = frames or (100_000 if on_gpu else 5_000)
    workload = Workload(ctx, *((100_000, (640, 360)) if on_gpu else (2_000, (64, 36))))
    for _ in range(3):  # builds the kernels and fills the caches
        workload.run_cycle()
    (first_count, _), before = workload.check(), gauges(ctx)
    cycles, began = math.ceil(frames / CYCLE), time.perf_counter()
    for _ in range(cycles):
        workload.run_cycle()
    elapsed = time.perf_counter() - began
    after = gauges(ctx)  # first, as a read of a few more particles may keep a larger array
    count, unevenness = workload.check()
    columns = memory_columns(before, after) | {"Last births even to": f"{unevenness * 1e6:.2g} µs"}
    work = f"One of {cycles * CYCLE:,} changing frames, with {count:,} particles"
    yield row(work, elapsed / (cycles * CYCLE) * 1e3, columns=columns)
    assert abs(count / first_count - 1) < 0.05
    assert_flat(before, after)
