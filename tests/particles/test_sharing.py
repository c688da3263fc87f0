"""Records that are shared, copied, or listed for only part of a run, and what a system leaves behind."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.particles._codegen.module import layouts
from clarion.particles._codegen.source import pointers_of
from clarion.particles._core.recipes import Recipes
from clarion.particles._core.setup import Setup
from clarion.particles._emitters.emitters import EMITTER
from clarion.particles._storage.tiling import Tiling
from clarion.particles.shard import Shard


def test_running_systems_all_serve_an_emitter_that_was_just_appended(ctx):
    systems = [ps.System(ctx, 100) for _ in range(2)]
    emitter, hose = ps.PointEmitter(), ps.HoseEmitter(rate=1000, budget=10)
    for system in systems:
        system.step(0.1)
        system.emitters += emitter, hose
    emitter.emit(7)
    hose.refill(5)
    for system in systems:
        system.step(0.1)
    assert [system.count for system in systems] == [22, 22]


def test_a_system_serves_no_burst_that_another_took_while_it_did_not_list_the_emitter(ctx):
    emitter = ps.PointEmitter()
    first, second = (ps.System(ctx, 100, emitters=[emitter]) for _ in range(2))
    emitter.emit(1)
    second.emitters.clear()
    emitter.emit(20)
    first.step(0.1)
    second.step(0.1)
    second.emitters.append(emitter)
    second.step(0.1)
    assert (first.count, second.count) == (21, 1)

    first.emitters.clear()
    second.emitters.clear()
    emitter.emit(3)  # nobody lists it, so the burst waits
    second.emitters.append(emitter)
    second.step(0.1)
    assert second.count == 4


def test_a_lone_pool_serves_the_burst_in_its_checkpoint(ctx, tmp_path):
    system = ps.System(ctx, 100, emitters=[ps.PointEmitter(pool=10, lifetime=5)])
    system.step(0.1)
    system.emitters[0].emit(7)
    system.save(tmp_path / "pool")
    loaded = ps.System.load(ctx, tmp_path / "pool")
    loaded.step(0.1)
    assert len(loaded.read()) == 17


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda hose: pickle.loads(pickle.dumps(hose))])
def test_a_copy_of_a_hose_does_not_follow_the_original(ctx, duplicate):
    hose = ps.HoseEmitter(rate=100, budget=30)
    system = ps.System(ctx, 100, emitters=[hose])
    system.advance(0.1)
    twin = duplicate(hose)
    hose.refill(5)
    system.advance(0.1)
    assert (hose.remaining, twin.remaining) == (15, 20)
    assert ps.System(ctx, 100, emitters=[twin]).remaining(twin) == 30


class Interval(ps.Ballistic):
    low: float = 0.0

    def check(self):
        if self.low > 1:
            raise clarion.ArgumentError("low is too high")


def test_a_refused_call_changes_no_system_of_a_world(ctx):
    hose, model = ps.HoseEmitter(rate=100, budget=30), Interval()
    world = ps.World([ps.System(ctx, 100, emitters=[hose]), ps.System(ctx, 1, model=model)])
    world.advance(0.1)
    model.low = 2
    for call in world.reset, lambda: world.step(0.1):
        with pytest.raises(clarion.ArgumentError, match="too high"):
            call()
    assert hose.remaining == 20
    assert [system.time for system in world] == pytest.approx([0.1, 0.1])


def test_a_model_that_cannot_be_sharded_is_refused(ctx):
    with pytest.raises(clarion.ArgumentError, match="Flock cannot be"):
        Shard(ctx, 10, shard=0, shards=1, exchange=lambda value: [value], model=ps.Flock())


def test_loading_with_no_context_does_not_blame_the_file(ctx, tmp_path):
    ps.System(ctx, 1).save(tmp_path / "empty")
    for load in ps.System.load, ps.World.load:
        with pytest.raises(clarion.ArgumentError, match="expected a Context"):
            load(None, tmp_path / "empty")


def small_fluid(ctx, **fill):
    model = ps.Fluid(spacing=0.1, bounds=((-0.5,) * 3, (0.5,) * 3), max_substeps=1)
    return ps.System(ctx, 100, model=model, emitters=[ps.BoxEmitter(size=0.3, fill=True, **fill)])


def test_warnings_point_at_the_callers_line(ctx):
    with pytest.warns(Warning) as caught:
        ps.World([small_fluid(ctx, speed=1, velocity=(9, 0, 0))]).advance(1 / 60)
    assert [each.filename for each in caught] == [__file__] * 2


def test_device_memory_is_freed_without_the_garbage_collector(ctx):
    gc.disable()
    try:
        system = small_fluid(ctx)
        system.step(1e-3)
        system.read()
        first = weakref.ref(system._run.storage)
        system.reset()
        assert first() is None
        system.emitters[0].emit(1)
        second = weakref.ref(system._run.storage)
        del system
        assert second() is None
    finally:
        gc.enable()


def test_the_longest_lists_fit_the_smallest_device(ctx):
    """OpenCL promises only 1 KiB of kernel arguments and 64 KiB of constant memory."""
    triangle = clarion.geometry.Mesh(np.eye(3), [(0, 1, 2)])
    colliders = [ps.MeshCollider(triangle) for _ in range(24)] + [ps.BoxCollider() for _ in range(40)]
    emitters = [ps.PointEmitter() for _ in range(200)]
    setup = Setup(ps.Ballistic(), emitters, [ps.Vortex()] * 64, colliders, ps.Appearance(), (), ())
    setup.check()
    recipe = Recipes(setup, Tiling(1, 256, 256), frozenset()).recipe("step", ps.System(ctx, 1)._run.storage.recipe)
    assert 8 * len(pointers_of(recipe)) <= 1024 - 256  # the rest is left for a renderer's visitor
    structs = [(each.module, each.length or 1) for each in recipe.instances if each.field] + [(EMITTER, 200)]
    assert sum(layout.nbytes * count for module, count in structs for layout in layouts(module)) <= 65536


def test_a_mesh_with_no_area_is_refused_before_another_system_plans_its_motion(ctx):
    ball = ps.PointEmitter(rate=100, position=(1, 0, 0))
    flat = ps.MeshEmitter(clarion.geometry.Mesh(np.eye(3), [(0, 1, 2)]))
    first, second = ps.System(ctx, 100, emitters=[ball]), ps.System(ctx, 1, emitters=[flat])
    world = ps.World([first, second])
    world.start()
    ball.position = 5, 0, 0
    ball.teleport()
    flat.vertices = np.zeros((3, 3))
    with pytest.raises(clarion.ArgumentError, match="no area"):
        world.step(0.1)
    ball.position = 9, 0, 0  # the teleport is still pending, so it jumps all the way
    first.step(0.1)
    assert (first.read().position[:, 0] == 9).all() and first.count == 10


def test_a_refused_call_does_not_start_the_system(ctx):
    emitter = ps.PointEmitter(pool=4)
    system = ps.System(ctx, 4, emitters=[emitter])
    source = """
    #define VISIT_PARAMETERS global uint *total
    #define VISIT_ARGUMENTS total
    void visit(Particle p, VISIT_PARAMETERS) { atomic_inc(total); }
    """
    total = ctx.zeros(1, "u4")
    good, bad = ps.Visitor(source, arguments={"total": total}), ps.Visitor(source)
    other = ps.System(ctx, 4, emitters=[ps.PointEmitter(pool=4)])
    for call in [
        lambda: system.remove([-1]),
        lambda: system.visit(bad),
        lambda: system.write_vertices(ctx.zeros((3, 4), "f4")),
        lambda: system.write_vertices(ctx.zeros((4, 4), "i4")),
        lambda: ps.World([other, system]).advance(0, then=[good, bad]),
    ]:
        with pytest.raises(clarion.ArgumentError):
            call()
    emitter.position = 7, 0, 0
    assert system.read().position[:, 0].tolist() == [7] * 4
    assert total.read()[0] == 0
