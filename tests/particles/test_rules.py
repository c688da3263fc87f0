"""Attributes, `write`, and rules at each moment of a particle's life."""

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.particles.shard import Shard

DT = 1 / 60
TANK = (-2, -2, -2), (2, 2, 2)
MODELS = {
    "ballistic": ps.Ballistic,
    "flow": lambda: ps.Flow("(float3)(1, 0, 0)"),
    "fluid": lambda: ps.Fluid(spacing=0.05, bounds=TANK),
    "liquid": lambda: ps.Liquid(spacing=0.1, bounds=TANK),
    "flock": lambda: ps.Flock(bounds=TANK),
}
EVERY_MODEL = [pytest.param(name, marks=[] if name == "ballistic" else pytest.mark.long) for name in MODELS]


def cloud(count, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 3)).astype("f4")


def cooling(ctx, limits, **parts):
    rule = ps.Rule(
        on_birth="p.heat = 1 + random();",
        on_step="p.heat *= exp(-cooling * dt); if (p.heat < limits[p.slot]) kill();",
        parameters={"cooling": 2.0, "limits": limits},
    )
    return ps.System(ctx, 100, attributes={"goal": clarion.float3, "heat": clarion.float32}, rules=[rule], **parts)


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_a_rule_cools_particles_and_kills_each_at_its_own_limit(ctx, model):
    limits = np.linspace(0.1, 1, 100, dtype="f4")
    system = cooling(ctx, ctx.buffer(limits), model=MODELS[model]())
    ids = system.add(cloud(100), attributes={"goal": cloud(100, 1)})
    born = system.read().attributes["heat"]
    assert 1 <= born.min() < 1.1 and 1.9 < born.max() < 2

    assert system.write(ids[::2], attributes={"heat": 3}) == 50
    born[::2] = 3
    system.advance(0.5)
    state, kept = system.read(), born * np.exp(-1) >= limits
    assert 20 < kept.sum() < 90 and system.count == kept.sum()
    np.testing.assert_array_equal(state.id, ids[kept])
    np.testing.assert_allclose(state.attributes["heat"], born[kept] * np.exp(-1), rtol=1e-5)
    np.testing.assert_array_equal(state.attributes["goal"], cloud(100, 1)[kept])

    again = system.add(cloud(100, 2))  # the freed slots are used again, with nothing left in them
    assert len(again) == 100 - kept.sum() and not system.read().attributes["goal"][kept.sum() :].any()


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_write_sets_only_the_living(ctx, model):
    system = ps.System(ctx, 50, model=MODELS[model](), attributes={"tag": "short2"})
    ids = system.add(cloud(20))
    system.advance(DT)
    system.remove(ids[:1])
    before = system.read()
    chosen, places = ids[[5, 0, 9]], cloud(3, 3)
    given = {"color": "#ff0000", "size": [1, 2, 3], "lifetime": 0.1, "attributes": {"tag": [(1, 2), (3, 4), (5, 6)]}}
    if model != "flow":
        given["velocity"] = (0, 0, 0.5)
    assert system.write([*chosen], places, **given) == 2
    assert system.write([2**40 + 7, 49, 10**6], (9, 9, 9)) == 0

    after, rows = system.read(), [4, 8]
    np.testing.assert_array_equal(after.position[rows], places[[0, 2]])
    np.testing.assert_array_equal(np.delete(after.position, rows, 0), np.delete(before.position, rows, 0))
    assert after.attributes["tag"][rows].tolist() == [[1, 2], [5, 6]] and after.attributes["tag"].sum() == 14
    assert after.size[rows].tolist() == [1, 3] and after.size.sum() == 4
    assert after.color[rows].tolist() == [[1, 0, 0, 1]] * 2 and (np.delete(after.color, rows, 0) == 1).all()
    assert model == "flow" or after.velocity[rows].tolist() == [[0, 0, 0.5]] * 2
    system.advance(0.1)
    assert system.count == 17


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.write([0, 0], (0, 0, 0)), "listed twice"),
        (lambda s: s.write([0], cloud(2)), r"write: position has shape \(2, 3\)"),
        (lambda s: s.write([0], velocity=(np.nan, 0, 0)), "not finite"),
        (lambda s: s.write([0], size=-1), "below 0"),
        (lambda s: s.write([0], attributes={"haet": 1}), "did you mean 'heat'"),
        (lambda s: s.write([0.5]), "expected ids"),
        (lambda s: ps.System(s.context, 1, attributes=["heat"]), "expected a dict"),
        (lambda s: ps.System(s.context, 1, attributes={"age": "float"}), "'age' is taken"),
        (lambda s: ps.System(s.context, 1, attributes={"local": "float"}), "keyword"),
        (lambda s: ps.System(s.context, 1, attributes={"a b": "float"}), "not a C identifier"),
        (lambda s: ps.System(s.context, 1, attributes={"a": "flaot"}), "scalar or vector type"),
        (lambda s: ps.System(s.context, 1, attributes={f"a{k}": "int" for k in range(33)}), "up to 32"),
        (lambda s: ps.System(s.context, 1, rules=["p.x = 1;"]), "Rule or PairRule"),
        (lambda s: ps.Rule(parameters={"dt": 1}), "other than p, dt"),
        (lambda s: cooling(s.context, np.ones(99)), "a row for each of the system's 100, but it has 99"),
    ],
)
def test_bad_input_is_refused(ctx, call, message):
    with pytest.raises(clarion.ArgumentError, match=message):
        call(cooling(ctx, np.ones(100)))


def test_a_force_written_as_a_rule_matches_its_formula_and_keeps_the_pool_clock(ctx, tiling):
    def pool(**parts):
        return ps.System(ctx, 300, emitters=[ps.BallEmitter(pool=300, speed=1, lifetime=0.4)], **parts)

    rule = ps.Rule(on_step="p.position += 0.5 * g * dt * dt; p.velocity += g * dt;", parameters={"g": (0, 0, -9.81)})
    ruled, built_in = pool(rules=[rule]), pool(forces=[ps.Gravity()])
    for system in ruled, built_in:
        system.advance(1)
    np.testing.assert_array_equal(ruled.read().id, built_in.read().id)
    np.testing.assert_allclose(ruled.read().position, built_in.read().position, atol=1e-5)
    assert ruled.nbytes == built_in.nbytes


def test_birth_rules_set_a_newborn_before_it_moves_and_may_refuse_it(ctx, tiling):
    rule = ps.Rule(
        on_birth="""
            if (p.position.x < 0) { kill(); return; }
            p.born = t, p.start = p.position, p.velocity = (float3)(0, 0, 2), p.lifetime = 0.5, p.size = 0.25;
            p.color = (float4)(0, 1, 0, 1);"""
    )
    attributes = {"born": "float", "start": "float3"}
    system = ps.System(ctx, 700, emitters=[ps.BoxEmitter(rate=2000)], attributes=attributes, rules=[rule])
    system.advance(2)
    state = system.read()
    assert 430 < len(state) < 570 and not system.dropped and 0.49 < state.age.max() < 0.5
    assert state.position[:, 0].min() >= 0 and (state.size == 0.25).all() and (state.color == (0, 1, 0, 1)).all()
    np.testing.assert_allclose(state.attributes["born"], 2 - state.age, atol=1e-5)
    np.testing.assert_allclose(state.position - state.attributes["start"], np.outer(state.age, (0, 0, 2)), atol=1e-5)


def test_a_slow_fade_is_not_lost_to_rounding_and_rules_may_come_and_go(ctx):
    system = ps.System(ctx, 10, appearance=ps.Appearance(size=0.5))
    system.add(cloud(3), color=(1, 0.6, 0, 1))
    system.advance(0.1)
    system.rules.append(ps.Rule(on_step="p.color.w -= rate * dt; p.size += dt", parameters={"rate": 0.05}))
    system.advance(1)
    source = system.source
    system.rules[0].parameters["rate"] = 0.15
    system.advance(1)
    assert system.source is source
    system.rules.clear()
    system.advance(1)
    np.testing.assert_allclose(system.read().color, [(1, 0.6, 0, 0.8)] * 3, atol=0.6 / 255)
    np.testing.assert_allclose(system.read().size, 2.5, rtol=1e-5)


@pytest.mark.long
@pytest.mark.parametrize("shape", ["plane", pytest.param("mesh", marks=pytest.mark.long)])
def test_a_collision_rule_gets_the_contact_of_a_free_fall(ctx, tiling, shape):
    square = clarion.geometry.Mesh([(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)], [(0, 1, 2), (0, 2, 3)])
    floor = ps.PlaneCollider(bounce=0.5) if shape == "plane" else ps.MeshCollider(square, bounce=0.5)
    rule = ps.Rule(
        on_collision="""
            if (!p.hits++) p.place = contact.position, p.normal = contact.normal,
                           p.facts = (float3)(contact.speed, t, contact.collider);"""
    )
    attributes = {"hits": "int", "place": "float3", "normal": "float3", "facts": "float3"}
    colliders = [ps.SphereCollider(position=(50, 0, 0)), floor]
    system = ps.System(ctx, 40, forces=[ps.Gravity()], colliders=colliders, attributes=attributes, rules=[rule])
    start = cloud(40) + np.float32((0, 0, 2))
    system.add(start, (1, 0, 0))
    system.advance(0.8)
    found, landing = system.read().attributes, np.sqrt(2 * start[:, 2] / 9.81)
    assert (found["hits"] == 1).all()
    np.testing.assert_allclose(found["facts"], np.column_stack([9.81 * landing, landing, np.ones(40)]), rtol=1e-3)
    np.testing.assert_allclose(found["place"], start * (1, 1, 0) + np.outer(landing, (1, 0, 0)), atol=1e-3)
    assert (found["place"][:, 2] > 0).all()
    np.testing.assert_allclose(found["normal"], [(0, 0, 1)] * 40, atol=1e-5)


@pytest.mark.long
def test_a_fluids_rules_see_its_density_and_its_arrival_at_a_collider(ctx):
    rule = ps.Rule(on_step="p.seen = p.density;", on_collision="p.hardest = fmax(p.hardest, contact.speed);")
    system = ps.System(
        ctx, 100, model=ps.Fluid(spacing=0.05, bounds=TANK), forces=[ps.Gravity()], colliders=[ps.PlaneCollider()],
        attributes={"seen": "float", "hardest": "float"}, rules=[rule],
    )  # fmt: skip
    system.add([(x, y, 0.545) for x in np.linspace(-1, 1, 10) for y in np.linspace(-1, 1, 10)])
    system.advance(0.5)
    state = system.read()
    np.testing.assert_array_equal(state.attributes["seen"], state.density)
    np.testing.assert_allclose(state.attributes["hardest"], np.sqrt(2 * 9.81 * 0.5), rtol=0.05)


def test_random_numbers_are_uniform_and_independent(ctx):
    rule = ps.Rule(
        on_birth="p.draws.x = random(); p.heading = random_direction();",
        on_step="p.draws.y = p.draws.z; p.draws.z = random(); p.draws.w = random();",
    )
    system = ps.System(ctx, 20_000, attributes={"draws": "float4", "heading": "float3"}, rules=[rule])
    system.add(np.zeros((20_000, 3)))
    system.advance(2 * DT)
    draws, heading = system.read().attributes.values()
    np.testing.assert_allclose(np.sort(draws, axis=0).T, [np.linspace(0, 1, 20_000)] * 4, atol=0.015)
    np.testing.assert_allclose(np.corrcoef([*draws.T, np.roll(draws[:, 3], 1)]), np.eye(5), atol=0.03)
    np.testing.assert_allclose(heading.T @ heading / 20_000, np.eye(3) / 3, atol=0.01)


@pytest.mark.parametrize("model", EVERY_MODEL)
def test_a_rule_that_divides_by_zero_loses_its_particles_and_is_named(ctx, model):
    rule = ps.Rule(on_step="if (p.slot < 3) p.position /= 0.0f * dt;")
    system = ps.System(ctx, 10, model=MODELS[model](), rules=[rule])
    system.add(cloud(10))
    with pytest.warns(clarion.ClarionWarning, match=r"rules\[0\]"):
        system.advance(2 * DT)
        assert system.count == 7
    assert system.lost == 3 and len(system.read()) == 7


def test_a_checkpoint_holds_rules_with_their_buffers_and_repeats_bit_for_bit(ctx, tmp_path):
    system = cooling(ctx, ctx.buffer(np.linspace(0.1, 1, 100, dtype="f4")), emitters=[ps.BallEmitter(rate=90)])
    system.advance(0.7)
    system.save(tmp_path / "saved")
    loaded = ps.System.load(ctx, tmp_path / "saved")
    assert isinstance(loaded.rules[0].parameters["limits"], clarion.Buffer)
    for each in system, loaded:
        each.advance(0.7)
    one, other = system.read(), loaded.read()
    assert len(one) > 20 and one.id.tolist() == other.id.tolist()
    np.testing.assert_array_equal(one.attributes["heat"], other.attributes["heat"])


@pytest.mark.long
def test_a_shard_gives_its_particles_what_one_device_would(ctx):
    rule = ps.Rule(on_birth="p.a = random() + p.slot;", on_step="p.a += random(); p.velocity.z += p.a * dt;")
    parts = {"emitters": [ps.BallEmitter(pool=40_000, lifetime=0.1)], "attributes": {"a": "float"}, "rules": [rule]}
    whole, shard = ps.System(ctx, 40_000, **parts), Shard(ctx, 40_000, shard=1, shards=2, exchange=list, **parts)
    for each in whole, shard:
        each.advance(0.15)
    every, share = whole.read(), shard.read()
    rows = np.searchsorted(every.id, share.id)
    assert 0 < len(share) < len(every)
    np.testing.assert_array_equal(share.attributes["a"], every.attributes["a"][rows])
    np.testing.assert_array_equal(share.position, every.position[rows])
