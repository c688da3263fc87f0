"""Several systems, and the records that they share."""

import numpy as np
import pytest

import clarion
from clarion import particles as ps


def same(first, second):
    return all(np.array_equal(getattr(first, name), getattr(second, name)) for name in ("id", "position", "age"))


def test_each_system_serves_a_burst_that_is_asked_for(ctx):
    emitter = ps.PointEmitter()
    first, second = (ps.System(ctx, 100, emitters=[emitter]) for _ in range(2))
    emitter.emit(7)
    first.step(0.1)
    emitter.emit(2)
    second.step(0.1)
    assert (first.count, second.count) == (7, 9)
    later = ps.System(ctx, 100, emitters=[emitter])
    ps.World([first, second, later]).step(0.1)
    assert (first.count, second.count, later.count) == (9, 9, 0)


def test_a_burst_waits_for_its_system_but_not_through_a_reset(ctx):
    emitter = ps.PointEmitter()
    emitter.emit(5)
    system, other = (ps.System(ctx, 100, emitters=[emitter]) for _ in range(2))
    system.step(0.1)
    assert system.count == 5
    emitter.emit(3)
    system.reset()
    ps.World([system, other]).step(0.1)
    assert (system.count, other.count) == (0, 8)


def test_each_system_has_its_own_supply_in_a_hose(ctx, tmp_path):
    hose = ps.HoseEmitter(rate=100, budget=30)
    first, second = (ps.System(ctx, 100, emitters=[hose]) for _ in range(2))
    first.advance(1)
    second.advance(0.1)
    assert (first.count, second.count) == (30, 10)
    assert (first.remaining(hose), second.remaining(hose), hose.remaining) == (0, 20, 20)
    hose.refill(5)
    assert (first.remaining(hose), second.remaining(hose)) == (5, 25)
    second.save(tmp_path / "second")
    loaded = ps.System.load(ctx, tmp_path / "second")
    assert loaded.remaining(loaded.emitters[0]) == 25

    second.reset()
    assert (first.remaining(hose), second.remaining(hose)) == (5, 30)
    first.emitters.clear()  # its time off the list is no refill
    first.step(0.1)
    first.emitters.append(hose)
    first.advance(1)
    assert first.count == 35
    with pytest.raises(clarion.ArgumentError, match="one of this system's"):
        first.remaining(ps.HoseEmitter())


def pair(ctx):
    return [
        ps.System(ctx, 100, model=ps.Ballistic(max_step=step), emitters=[ps.PointEmitter(rate=90, speed=1)])
        for step in (0.05, 0.02)
    ]


def test_a_world_gives_what_its_systems_give_alone_and_resumes(ctx, tmp_path):
    world, alone = ps.World(pair(ctx)), pair(ctx)
    world.advance(0.3)
    world.save(tmp_path / "world")
    world = ps.World.load(ctx, tmp_path / "world")
    world.advance(0.3)
    for system, twin in zip(world, alone, strict=True):
        twin.advance(0.3)
        twin.advance(0.3)
        assert len(twin.read()) == 54 and same(system.read(), twin.read())
    assert world.time == pytest.approx(0.6)
    world.reset()
    assert (world.time, [system.count for system in world.systems]) == (0, [0, 0])


def test_steps_run_in_the_order_in_which_they_end(ctx):
    order = []

    class Logging(ps.Solver):
        def step(self, step):
            order.append(self.model.max_step)
            step.run()

    class Logged(ps.Model):
        solver = Logging

    ps.World([ps.System(ctx, 1, model=Logged(max_step=step)) for step in (0.3, 0.2)]).advance(0.6)
    assert order == [0.2, 0.3, 0.2, 0.3, 0.2]


def test_a_world_refuses_what_is_not_a_list_of_systems(ctx):
    first, second = pair(ctx)
    for systems, complaint in (first, "a list"), ([first, 3], "got int"), ([first, first], "twice"):
        with pytest.raises(clarion.ArgumentError, match=complaint):
            ps.World(systems)
    with pytest.raises(clarion.ArgumentError, match="one for each of 2"):
        ps.World([first, second]).step(0.1, then=[None])
    assert first.time == 0


def test_a_lone_system_steps_as_it_does_among_others_whatever_changes(ctx):
    """Alone, it takes the short way while nothing changes. In a world of two it never does."""

    def make():
        emitters = [ps.PointEmitter(rate=130, speed=1, lifetime=0.4), ps.PointEmitter(burst=5, every=0.07)]
        return ps.System(ctx, 300, emitters=emitters, forces=[ps.Gravity()])

    changes = [
        lambda system: setattr(system.emitters[0], "rate", 45),
        lambda system: setattr(system.emitters[1], "position", (1, 2, 3)),
        lambda system: system.emitters[0].emit(9),
        lambda system: system.add([(0, 0, 1)], color=(1, 0, 0), lifetime=2),
        lambda system: system.remove(system.read().id[:4]),
        lambda system: system.emitters.reverse(),
        lambda system: system.forces.__setitem__(0, ps.Gravity(acceleration=(1, 0, 0))),
        lambda system: system.reset(),
    ]
    alone, among = make(), make()
    world = ps.World([among, make()])
    for change in changes:
        for seconds in 0.01, 0.01, 0.01, 0.013, 0.1, 0.01, 0.01:  # the long one takes several steps
            alone.advance(seconds)
            world.advance(seconds)
        assert alone._run._is_steady and alone.count > 10
        assert same(alone.read(), among.read()) and np.array_equal(alone.read().color, among.read().color)
        change(alone), change(among)


def test_a_system_that_has_long_been_left_alone_still_raises_events(ctx):
    system = ps.System(ctx, 100, emitters=[ps.PointEmitter(rate=100)])
    for _ in range(4):
        system.step(0.01)
    births = system.listen("birth")
    system.step(0.05)
    assert len(births.read()) == 5


@pytest.mark.long
def test_a_visitor_sees_the_end_of_a_step_among_colliders_too(ctx):
    """There a small CPU visits in a pass of its own, so as to build only one step."""
    system, heights = ps.System(ctx, 1, colliders=[ps.PlaneCollider(bounce=1)]), ctx.zeros(1, "f4")
    source = """
        #define VISIT_PARAMETERS global float *heights
        #define VISIT_ARGUMENTS heights
        void visit(Particle p, VISIT_PARAMETERS) { heights[p.slot] = p.position.z; }"""
    system.add([(0, 0, 0.35)], (0, 0, -1))
    for expected in 0.25, 0.15, 0.05, 0.05, 0.15:
        system.step(0.1, then=ps.Visitor(source, arguments={"heights": heights}))
        assert heights.read()[0] == pytest.approx(expected, abs=1e-4)
