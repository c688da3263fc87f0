"""Events, against the formulas of free flight."""

import copy
import weakref

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.particles.shard import Shard

DT, G = 1 / 60, np.array([0, 0, -9.81])
TANK = (-9, -9, -9), (9, 9, 9)


def shells(ctx, count=30, **parts):
    """Returns a system of thrown particles that die at different times, and a function for their flight."""
    rng = np.random.default_rng(0)
    start, velocity = rng.uniform(1, 2, (2, count, 3))
    lifetime = rng.uniform(0.05, 0.4, count)
    system = ps.System(ctx, count, forces=[ps.Gravity()], attributes={"tag": "int", "wide": "uchar3"}, **parts)

    def launch():
        attributes = {"tag": np.arange(count), "wide": (7, 8, 9)}
        system.add(start, velocity, lifetime=lifetime, color=(1, 0.2, 0, 1), attributes=attributes)

    def flight(rows, time):
        time = time[:, None]
        return start[rows] + velocity[rows] * time + G * time**2 / 2, velocity[rows] + G * time

    return system, launch, flight, lifetime


@pytest.mark.parametrize("steps", ["equal", "shorter", "longer", "target first", "source far ahead"])
def test_sparks_are_born_at_each_deaths_own_time_and_place(ctx, steps):
    rockets, launch, flight, lifetime = shells(ctx)
    emitter = ps.EventEmitter(rockets, count=5, inherit=0.5, inherit_color=True, inherit_attributes=["wide", "tag"])
    model = ps.Ballistic(max_step={"shorter": DT / 3, "longer": 3.5 * DT}.get(steps, DT))
    attributes = {"wide": "uchar3", "tag": "int"}
    sparks = ps.System(ctx, 200, model=model, emitters=[emitter], forces=[ps.Gravity()], attributes=attributes)
    launch()
    if steps == "target first":
        for _ in range(30):
            sparks.step(DT)
            rockets.step(DT)
    elif steps == "source far ahead":
        rockets.advance(0.5)
        sparks.advance(0.5)
    else:
        ps.World([sparks, rockets]).advance(0.5)

    state = sparks.read()
    rows = state.attributes["tag"]
    assert np.bincount(rows).tolist() == [5] * 30 and (state.attributes["wide"] == (7, 8, 9)).all()
    np.testing.assert_allclose(state.color, [(1, 0.2, 0, 1)] * 150, atol=1e-6)
    age = 0.5 - lifetime[rows]
    place, velocity = flight(rows, lifetime[rows])
    np.testing.assert_allclose(state.age, age, atol=1e-5)
    np.testing.assert_allclose(state.position, place + (velocity / 2 + G * age[:, None] / 2) * age[:, None], atol=1e-4)


def test_python_reads_births_deaths_and_paths(ctx, tiling):
    system, launch, flight, lifetime = shells(ctx)
    births, deaths, path = system.listen("birth"), system.listen("death"), system.listen("path", spacing=0.01)
    launch()
    system.advance(0.5)
    assert births.read().id.tolist() == list(range(30)) and not len(births.read())

    died = deaths.read()
    assert died.id.tolist() == died.attributes["tag"].tolist() == np.argsort(lifetime).tolist()
    np.testing.assert_allclose(died.time, np.sort(lifetime), atol=1e-6)
    np.testing.assert_allclose([died.position, died.velocity], flight(died.id, died.time), atol=1e-3)

    passed = path.read()
    np.testing.assert_allclose(passed.position, flight(passed.id, passed.time)[0], atol=1e-3)
    for row in range(30):
        fine = flight(np.full(1000, row), np.linspace(0, lifetime[row], 1000))[0]
        length, own = np.linalg.norm(np.diff(fine, axis=0), axis=1).sum(), passed.position[passed.id == row]
        assert abs(len(own) - length // 0.01) <= 1
        np.testing.assert_allclose(np.linalg.norm(np.diff(own, axis=0), axis=1), 0.01, rtol=0.01)

    system.reset()
    launch()
    assert births.read().time.tolist() == [0] * 30


def test_splashes_leave_the_surface_and_resting_raises_nothing(ctx):
    colliders = [ps.SphereCollider(position=(50, 0, 0), kill=True), ps.PlaneCollider(bounce=0, friction=0)]
    rain = ps.System(ctx, 50, forces=[ps.Gravity()], colliders=colliders)
    splashes = ps.System(ctx, 2000, emitters=[ps.EventEmitter(rain, on="collision", count=20, speed=1, radius=0.1)])
    every, hard = rain.listen("collision"), rain.listen("collision", min_speed=3)
    elsewhere, deaths = rain.listen("collision", collider=0), rain.listen("death")
    heights = np.linspace(0.1, 1, 40)
    rain.add(np.outer(heights, (0, 0, 1)), (1, 0, 0))
    rain.add((48, 0, 0.2), (10, 0, 0))
    ps.World([rain, splashes]).advance(1)
    hits, killed = every.read(), deaths.read()
    np.testing.assert_allclose(hits.time[hits.collider == 1], np.sqrt(2 * heights / 9.81), rtol=2e-3)
    assert len(hits) == 41 and len(hard.read()) == 1 + (2 * 9.81 * heights > 9).sum()
    assert elsewhere.read().id.tolist() == killed.id.tolist() == [40]
    assert np.linalg.norm(killed.position - (50, 0, 0)) == pytest.approx(colliders[0].radius, abs=1e-3)
    state = splashes.read()
    assert len(state) == 41 * 20 and state.position[state.position[:, 0] < 9, 2].min() > 0


def test_a_pools_deaths_are_events_and_leave_it_full(ctx, tiling):
    rule = ps.Rule(on_birth="p.born = t;", on_death="p.lived = t - p.born; raise_event(gone);")
    system = ps.System(
        ctx, 100, emitters=[ps.PointEmitter(pool=100, speed=2, lifetime=0.25)], rules=[rule],
        attributes={"born": "float", "lived": "float"},
    )  # fmt: skip
    system.advance(0.25)
    reader = system.listen("gone")
    system.advance(0.499)
    events = reader.read()
    assert system.count == 100 and len(set(events.id.tolist())) == len(events) in (199, 200)
    np.testing.assert_allclose(np.linalg.norm(events.position, axis=1), 0.5, rtol=1e-4)
    np.testing.assert_allclose(events.attributes["lived"], 0.25, rtol=1e-4)


@pytest.mark.long
def test_a_pools_particles_collide_and_leave_a_path_in_their_last_step(ctx, tiling):
    emitter = ps.PointEmitter(position=(0, 0, 0.1), pool=50, velocity=(0, 0, -1), lifetime=0.105)
    system = ps.System(ctx, 50, emitters=[emitter], colliders=[ps.PlaneCollider(bounce=1)])
    system.advance(0.2)
    hits, path = system.listen("collision"), system.listen("path", spacing=0.0117)
    system.advance(1.05)
    assert abs(len(hits.read()) - 500) <= 5 and abs(len(path.read()) - 4000) <= 60
    deaths = system.listen("death")
    system.advance(0.2)
    np.testing.assert_allclose(deaths.read().position[:, 2], 0.005, atol=1e-4)


@pytest.mark.parametrize("alone", ["source", "target"])
def test_a_world_joins_the_clocks_of_systems_that_have_run_alone(ctx, alone):
    rockets, launch, _, lifetime = shells(ctx)
    sparks = ps.System(ctx, 200, emitters=[ps.EventEmitter(rockets)])
    if alone == "target":
        sparks.advance(3)
    launch()
    rockets.advance(0.25 * (alone == "source"))
    ps.World([rockets, sparks]).advance(0.5)
    np.testing.assert_allclose(np.sort(sparks.read().age), np.sort(rockets.time - lifetime), atol=1e-5)


def test_what_the_user_drops_is_freed_at_once(ctx):
    rockets, launch, *_ = shells(ctx)
    launch()
    plain, reader = rockets.nbytes, rockets.listen("death")
    rockets.step(DT)
    assert rockets.nbytes > plain
    del reader
    rockets.step(DT)
    assert rockets.nbytes == plain

    sparks = ps.System(ctx, 200, emitters=[ps.EventEmitter(rockets)])
    ps.World([rockets, sparks]).step(DT)
    references = weakref.ref(rockets), weakref.ref(sparks)
    del rockets, sparks, launch
    assert [each() for each in references] == [None, None]


def test_a_refused_reset_leaves_the_world_as_it_was(ctx):
    rockets, launch, *_ = shells(ctx)
    emitter = ps.EventEmitter(rockets)
    world = ps.World([rockets, ps.System(ctx, 200, emitters=[emitter])])
    launch()
    emitter.inherit_attributes = ["heat"]
    with pytest.raises(clarion.ArgumentError, match="no attribute 'heat'"):
        world.reset()
    emitter.inherit_attributes = []
    world.advance(0.5)
    assert world.systems[1].count == 30


def test_copies_of_an_emitter_listen_to_the_same_source(ctx):
    rockets, launch, *_ = shells(ctx)
    emitter = ps.EventEmitter(rockets, colors=["#ff0000", "#0000ff"])
    ps.System(ctx, 200, emitters=[emitter])  # a record that has been used holds more
    targets = [ps.System(ctx, 200, emitters=[twin(emitter)]) for twin in (copy.copy, copy.deepcopy)]
    launch()
    ps.World([rockets, *targets]).advance(0.5)
    assert [each.count for each in targets] == [30, 30]


@pytest.mark.long
def test_a_path_goes_on_after_a_long_way_and_a_checkpoint_holds_more_than_a_lowered_limit(ctx, tmp_path):
    source = ps.System(ctx, 1)
    emitter = ps.EventEmitter(source, on="path", spacing=1e-3, max_events=100)
    target, ids = ps.System(ctx, 200, emitters=[emitter]), source.add((0, 0, 0), (1e7, 0, 0))
    source.step(1)
    emitter.max_events = 10
    source.write(ids, (0, 0, 0), (1, 0, 0))
    path = source.listen("path", spacing=1e-3)
    source.step(0.0205)
    assert len(path.read()) == 20
    ps.World([source, target]).save(tmp_path / "saved")
    loaded = ps.World.load(ctx, tmp_path / "saved")
    loaded.step(DT)
    assert loaded.systems[1].count == 100


def chain(ctx, capacity, **settings):
    """Each particle splits in three."""
    rule = ps.Rule(on_step='if (random() < 8 * dt) { raise_event("split"); kill(); }')
    emitters = [ps.PointEmitter(burst=20, speed=1), ps.EventEmitter(on="split", count=3, speed=1, **settings)]
    return ps.System(ctx, capacity, emitters=emitters, rules=[rule])


def test_a_chain_that_feeds_itself_stays_within_capacity_and_accounts_for_every_event(ctx, tiling):
    system = chain(ctx, 1000, max_events=70)
    splits, born = system.listen("split"), system.listen("birth")
    system.advance(2)
    raised = splits.read()
    served = (raised.time < 2 - DT / 2).sum()
    last_dropped = max(len(raised) - served - 70, 0)
    assert 500 < system.count <= 1000 and system.dropped and system.dropped_events
    assert len(born.read()) + system.dropped == 20 + 3 * (served - system.dropped_events + last_dropped)


def test_events_repeat_bit_for_bit_and_survive_a_checkpoint(ctx, tmp_path):
    def world():
        source = chain(ctx, 1000, max_events=70)
        return ps.World(
            [ps.System(ctx, 500, emitters=[ps.EventEmitter(source, probability=0.3, lifetime=0.1)]), source]
        )

    unbroken, first_half = world(), world()
    first_half.advance(0.5)
    first_half.save(tmp_path / "saved")
    resumed = ps.World.load(ctx, tmp_path / "saved")
    for each in unbroken, unbroken, resumed:
        each.advance(0.5)
    for one, other in zip(unbroken, resumed, strict=True):
        assert one.count > 50 and (one.dropped, one.dropped_events) == (other.dropped, other.dropped_events)
        np.testing.assert_array_equal(one.read().id, other.read().id)
        np.testing.assert_array_equal(one.read().position, other.read().position)

    with pytest.raises(clarion.ArgumentError, match=r"World\.load"):
        ps.System.load(ctx, tmp_path / "saved").advance(DT)


def test_an_emitter_may_be_added_late_thinned_timed_and_switched_off(ctx):
    source = ps.System(ctx, 20_000, emitters=[ps.PointEmitter(rate=10_000)])
    source.advance(1)
    target = ps.System(ctx, 20_000)
    target.emitters.append(ps.EventEmitter(source, on="birth", probability=0.5, start=0.105, stop=0.305))
    for _ in range(30):
        source.step(DT)
        target.step(DT)
    ages = target.read().age
    assert 900 < len(ages) < 1100 and (ages.min(), ages.max()) == pytest.approx((0.195, 0.395), abs=2e-3)
    target.emitters[0].stop, target.emitters[0].enabled = np.inf, False
    ps.World([source, target]).advance(0.1)
    assert target.count == len(ages) and not target.dropped_events


def test_two_emitters_choose_their_events_independently(ctx):
    source = ps.System(ctx, 20_000, emitters=[ps.PointEmitter(rate=10_000)])
    target = ps.System(ctx, 20_000, emitters=[ps.EventEmitter(source, on="birth", probability=0.5) for _ in range(2)])
    ps.World([source, target]).advance(0.1)
    births_of_each_event = np.unique(target.read().age, return_counts=True)[1]
    np.testing.assert_allclose(np.bincount(births_of_each_event), [0, 500, 250], atol=50)


@pytest.mark.long
@pytest.mark.parametrize("model", ["fluid", "liquid", "flock", "flow"])
def test_every_model_gives_and_takes_events(ctx, model):
    def make():
        fluid, flock = ps.Fluid(spacing=0.05, bounds=TANK), ps.Flock(bounds=TANK)
        liquid = ps.Liquid(spacing=0.2, bounds=TANK)
        return {"fluid": fluid, "liquid": liquid, "flock": flock, "flow": ps.Flow("(float3)(1, 0, 0)")}[model]

    source = ps.System(ctx, 100, model=make(), emitters=[ps.BoxEmitter(size=8, burst=50, lifetime=0.095)])
    target = ps.System(ctx, 500, model=make(), emitters=[ps.EventEmitter(source, count=4, radius=0.1)])
    deaths = source.listen("death")
    ps.World([source, target]).advance(0.1)
    events, state = deaths.read(), target.read()
    assert len(events) == 50 and len(state) == 200 and not source.count
    assert np.linalg.norm(state.position[:, None] - events.position, axis=2).min(axis=1).max() < 0.3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda s: ps.EventEmitter(s, rate=5), "no such setting"),
        (lambda s: ps.EventEmitter(5), "expected a particles.System"),
        (lambda s: ps.EventEmitter(s).emit(1), "only events"),
        (lambda s: ps.EventEmitter(s, on="dead"), "did you mean 'death'"),
        (lambda s: ps.EventEmitter(s, spacing=1), 'only with on="path"'),
        (lambda s: ps.EventEmitter(s, on="collision", collider=0), "its source has 0"),
        (lambda s: ps.EventEmitter(s, inherit_attributes=["heat"]), "its source stores no attribute 'heat'"),
        (lambda s: ps.EventEmitter(s, inherit_attributes=["tag"]), "int in its source, but a float"),
        (lambda s: ps.EventEmitter("rockets"), "only a name"),
        (lambda s: ps.EventEmitter(ps.System(clarion.Context(), 1)), "another context"),
        (lambda s: Shard(s.context, 9, shard=0, shards=2, exchange=list, emitters=[ps.EventEmitter()]), "shards"),
        (lambda s: s.listen("split"), "no event 'split'"),
        (lambda s: ps.System(s.context, 1, rules=[ps.Rule(on_step="raise_event(death);")]), "raises 'death' itself"),
    ],
)
def test_bad_input_is_refused(ctx, make, message):
    with pytest.raises(clarion.ArgumentError, match=message):
        ps.System(ctx, 1, emitters=[make(shells(ctx)[0])], attributes={"tag": "float"}).step(DT)
