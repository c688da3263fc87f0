"""Pair rules, against brute force in double precision."""

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.errors import ArgumentError, BuildError
from clarion.particles._rules.pairs import hashed_grid, pair_pass
from clarion.particles._storage.tiling import Tiling
from clarion.particles.shard import Shard

long = pytest.mark.long
ATTRIBUTES = {"mass": clarion.float32, "count": clarion.int32, "sums": clarion.float4, "history": clarion.uint32}
BOX = ((-2, -2, -2), (2, 2, 2))
TINY = 1e-30  # a step that moves nothing


def probe(radius, **settings):
    """Counts and sums the partners, and hashes the order in which they come."""
    return ps.PairRule(
        "n++; sum += (float4)(offset, distance) * other.mass; p.history = p.history * 31 + other.slot;",
        radius,
        before="int n = 0; float4 sum = 0;",
        after="p.count = n; p.sums = sum;",
        **settings,
    )


def probed(ctx, position, rule, **parts):
    system = ps.System(ctx, len(position) + 5, attributes=ATTRIBUTES, rules=[rule], **parts)
    system.add(position, attributes={"mass": np.random.default_rng(1).uniform(1, 2, len(position))})
    return system


def check_step(system):
    """Steps a system that has a `probe`, and returns the mean number of partners."""
    rule, start = system.rules[0], system.read()
    system.step(TINY)
    end, period, radius = system.read(), np.array(rule.period), rule.radius or np.inf
    position, found = start.position.astype("f8"), end.attributes
    offset = position - position[:, None]
    offset -= period * np.round(offset / np.where(period, period, 1))
    distance = np.linalg.norm(offset, axis=2)
    near = (distance < radius) & ~np.eye(len(position), dtype=bool)
    # Rounding may put a partner on either side of the radius, or in either of two images.
    doubtful = (np.abs(distance / radius - 1) < 2e-5) | (
        near & (np.abs(2 * np.abs(offset) - period) < 1e-5 * period).any(2)
    )
    sure = ~doubtful.any(axis=1)
    assert sure.mean() > 0.9
    terms = np.dstack([offset, distance]) * (near * start.attributes["mass"])[..., None]
    np.testing.assert_array_equal(found["count"][sure], near.sum(axis=1)[sure])
    errors = np.abs(found["sums"] - terms.sum(axis=1)).max(axis=1)
    assert (errors <= 1e-5 * (terms[..., 3].sum(axis=1) + near.sum(axis=1)))[sure].all()
    return near.sum(axis=1).mean()


@pytest.fixture(params=["native", pytest.param("as on a GPU", marks=long)])
def method(request, monkeypatch):
    if request.param != "native":
        monkeypatch.setattr(Tiling, "choose", lambda *_, light: Tiling(1, 64, 64))


def clouds():
    random = np.random.default_rng(0)
    cube = random.uniform(-2.5, 2.5, (600, 3))
    yield "cube", cube, 20
    yield "crowd", cube / 8, 590  # more neighbours than a CPU lists at once
    for axis in range(3):
        yield f"sheet {axis}", cube * 3 * (np.arange(3) != axis), 5
    yield "long line", cube * (800, 0.1, 0.1) + np.roll(cube, 1, axis=0) / 9, 0.1
    yield "scattered pairs", np.repeat(cube[:300] * 400, 2, axis=0) + cube / 20, 0.9
    yield "one place", np.zeros((300, 3)), 298
    for far in 3e4, -4e6, 2e7, 1e9, -1e12, 1e18:
        for axis in range(3):
            yield f"{far} along {axis}", cube[:300] + far * (np.arange(3) == axis), 5


def test_neighbours_are_found_anywhere(ctx, method):
    for name, position, fewest in clouds():
        assert check_step(probed(ctx, position, probe(1.1))) > fewest, name


def test_rows_that_cross_the_end_of_the_table_are_whole(ctx):
    """The bucket of the origin's cell is the first, so the cell before it has the last."""
    position = np.random.default_rng(0).uniform((-1, 0, 0), (1, 0.5, 0.5), (50, 3))
    assert check_step(probed(ctx, position, probe(1.1))) > 25


@pytest.mark.parametrize("radius", [1, pytest.param(None, marks=long)])
def test_a_periodic_box_joins_its_faces_and_takes_particles_back(ctx, method, radius):
    position = np.random.default_rng(0).uniform(-9, 9, (400, 3)) * (1, 1, 0.2)
    for period, center in ((5, 4, 3.3), (0, 0, 0)), ((2, 2, 2), (1, -7, 3)), ((6, 0, 0), (9, 9, 9)), ((0, 2.1, 0),) * 2:
        system = probed(ctx, position, probe(radius, period=period, center=center))
        assert check_step(system) > 3
        wraps, sides = np.array(period) > 0, np.where(period, period, 1)
        wrapped = np.where(wraps, (position - center + sides / 2) % sides - sides / 2 + center, position)
        np.testing.assert_allclose(system.read().position, wrapped, atol=1e-5)


def test_all_pairs_are_met_once_however_the_launches_are_cut(ctx, method, monkeypatch):
    position = np.random.default_rng(0).normal(size=(1100, 3))
    whole, cut = (probed(ctx, position, probe(None)) for _ in range(2))
    for system in whole, cut:
        system.remove(system.read().id[5:400:3])
    assert check_step(whole) == 1100 - 132 - 1
    monkeypatch.setattr(pair_pass, "_PAIRS_IN_A_LAUNCH", 1)
    monkeypatch.setattr(ctx.device, "compute_units", 2)
    with ctx.profile() as profile:
        cut.step(TINY)
    assert profile["apply_pairs_rule0_"].calls > 2
    for name, values in whole.read().attributes.items():
        np.testing.assert_array_equal(cut.read().attributes[name], values)


def test_a_new_radius_compiles_nothing(ctx):
    system = probed(ctx, np.random.default_rng(0).normal(size=(300, 3)), probe(0.3))
    few, source = check_step(system), system.source
    system.rules[0].radius = 0.9
    assert check_step(system) > 10 * few and system.source is source


MODELS = {
    "pool": lambda: ps.Ballistic(),
    "flow": lambda: ps.Lorenz(),
    "flock": lambda: ps.Flock(bounds=BOX, radius=0.3),
    "fluid": lambda: ps.Fluid(bounds=BOX, spacing=0.2),
}


@pytest.mark.parametrize("model", ["pool", *(pytest.param(name, marks=long) for name in ("flow", "flock", "fluid"))])
def test_every_model_repeats_bit_for_bit_across_a_checkpoint(ctx, model, tmp_path):
    def new():
        emitters = [ps.BallEmitter(radius=1, pool=150, lifetime=0.05)]
        emitters += [ps.BallEmitter(radius=1, rate=3000, lifetime=0.04)] * (model != "pool")
        system = ps.System(
            ctx, 300, model=MODELS[model](), emitters=emitters, attributes=ATTRIBUTES, rules=[probe(0.5)]
        )
        system.advance(0.07)
        return system

    first, second = new(), new()
    second.save(tmp_path / "saved")
    second = ps.System.load(ctx, tmp_path / "saved")
    for system in first, second:
        system.advance(0.02)
    assert len(np.unique(first.read().attributes["history"])) > 100
    np.testing.assert_array_equal(first.read().attributes["history"], second.read().attributes["history"])
    first.write(first.read().id, attributes={"mass": 1.5})
    for emitter in first.emitters:
        emitter.enabled = False
    assert check_step(first) > 8


def test_a_push_is_equal_and_opposite_and_leaves_coincident_particles_finite(ctx):
    rule = ps.PairRule("p.velocity -= dt * push * offset / distance;", radius=0.1, parameters={"push": 5.0})
    system = ps.System(ctx, 4, rules=[rule])
    system.step(0.1)  # with no particles
    system.add([(0, 0, 0), (0, 0, 0), (0.05, 0, 0), (7, 7, 7)])
    system.step(0.1)
    np.testing.assert_allclose(system.read().velocity[:, 0], [-0.5, -0.5, 1, 0], rtol=1e-6)
    assert system.lost == 0


def test_statements_may_leave_kill_and_raise_and_see_only_the_state_before(ctx, method):
    """Eight particles in a row. Each has its own way through the rule."""
    rule = ps.PairRule(
        header="float heat_of(Particle q) { return q.heat; }",
        before="if (p.slot == 0) return; float total = 0, grid = weights[p.slot]; p.heat = -1;",
        source="""
            if (p.slot == 1 && other.slot % 2) continue;
            if (p.slot == 2 && other.slot < 5) return;
            if (p.slot == 3 && total >= 3) break;
            if (p.slot == 4 && distance < 1.5) kill();
            total += heat_of(other);
        """,
        after="""
            p.heat = total * grid;
            if (p.slot == 5) raise_event(met);
            if (p.slot == 6) return;
            p.noted = (float2)(t, random());
        """,
        parameters={"weights": np.array([1, 1, 1, 1, 1, 1, 1, 0.5])},
    )
    system = ps.System(ctx, 8, attributes={"heat": clarion.float32, "noted": clarion.float2}, rules=[rule])
    met, deaths = system.listen("met"), system.listen("death")
    system.step(0.25)
    system.add(np.arange(8)[:, None] * (1, 0, 0), attributes={"heat": 2.0 ** np.arange(8)})
    system.step(0.5)
    found = system.read().attributes
    assert found["heat"].tolist() == [1, 1 + 4 + 16 + 64, 32 + 64 + 128, 3, 255 - 32, 255 - 64, 127 / 2]
    assert found["noted"][:, 0].tolist() == [0, 0.25, 0.25, 0.25, 0.25, 0, 0.25]
    assert len(np.unique(found["noted"][:, 1])) == 6
    assert met.read().position.tolist() == [[5, 0, 0]] and deaths.read().position.tolist() == [[4, 0, 0]]
    assert len(system.add((0, 0, 0))) == 1  # the slot is free again


@long
@pytest.mark.parametrize("model", ["pool", "flock"])
def test_every_field_of_other_is_copied_and_a_later_rule_sees_the_changes(ctx, model):
    kinds = {"a": "uchar", "b": "short3", "c": "long", "d": "float3", "e": "int8"}
    fields = "position", "velocity", "color", "size", "lifetime", *kinds
    swap = "".join(f"p.{name} = other.{name};" for name in fields) + "p.seen = (float2)(other.age, other.id);"
    again = "p.a += other.a; if (other.a == 9) kill();"
    rules = [ps.Rule(on_birth="p.size = 1 + p.slot;"), ps.PairRule(swap, 1), ps.PairRule(again, 1)]
    system = ps.System(ctx, 4, model=MODELS[model](), attributes=kinds | {"seen": "float2"}, rules=rules)
    random = np.random.default_rng(0)
    values = {each.name: random.integers(1, 9, (4, *each.shape)) for each in system.attributes}
    values["a"] = [3, 4, 5, 9]
    position, velocity = [(0, 0, 0), (0.5, 0, 0), (0, 1.5, 0), (0, 1.5, 0.5)], 3 * np.eye(3)[[0, 1, 2, 0]]
    system.add(position, velocity, color=np.eye(4), attributes=values)
    start = system.read()
    system.step(TINY)
    end, partners = system.read(), [1, 0, 3]
    for name in "position", "velocity", "color", "size":
        np.testing.assert_allclose(getattr(end, name), getattr(start, name)[partners], atol=1e-6)
    for name in "bcde":
        np.testing.assert_array_equal(end.attributes[name], values[name][partners])
    assert end.attributes["a"].tolist() == [7, 7, 14] and end.attributes["seen"][:, 1].tolist() == partners


@long
def test_a_flow_shows_its_velocity_and_a_fluid_its_density(ctx):
    for model, field in (ps.Flow("p * (2 + particle.slot)"), "velocity.y"), (MODELS["fluid"](), "density"):
        system = ps.System(ctx, 2, model=model, attributes={"seen": "float"})
        system.add([(1, 1, 1), (1.1, 1, 1)])
        system.step(1e-4)
        start = system.read()
        system.rules.append(ps.PairRule(f"p.seen = other.{field};"))
        system.step(1e-4)
        expected = start.density if field == "density" else start.velocity[:, 1]
        np.testing.assert_allclose(system.read().attributes["seen"], expected[::-1], rtol=1e-5)


@long
def test_a_file_that_gains_a_field_gets_room_for_it(ctx, tmp_path):
    (path := tmp_path / "rule.cl").write_text("p.velocity.x = distance;")
    system = ps.System(ctx, 2000, rules=[ps.PairRule(path, 1)])
    system.add([(0, 0, 0), (0.5, 0, 0)], [(0, 1, 0), (0, 2, 0)])
    system.step(TINY)
    before = system.nbytes
    path.write_text("p.velocity = other.velocity;")
    system.forces.append(ps.Drag(0))  # so that a new program is built
    system.step(TINY)
    assert system.read().velocity.tolist() == [[0.5, 2, 0], [0.5, 1, 0]]
    assert system.nbytes - before == pytest.approx(2000 * 2 * 16, rel=0.02)


@long
def test_a_held_particle_is_seen_but_runs_no_rule_and_names_are_the_users_own(ctx):
    rule = ps.PairRule(
        "p.keys += next_run(other.table) + LIST_LENGTH;",
        1,
        before="float LIST_LENGTH = plane, dot = 0, min = 0;",
        header="#define begin 2\nfloat next_run(float x) { return begin * x; }",
        parameters={"plane": 10},
    )
    held = ps.PointEmitter(burst=2, delay=1, speed=0)
    system = ps.System(ctx, 3, emitters=[held], attributes={"keys": "float", "table": "float"}, rules=[rule])
    system.step(0.1)
    system.write(system.read().id, attributes={"table": [1, 2]})
    system.add((0, 0, 0))
    system.step(0.1)
    assert system.read().attributes["keys"].tolist() == [0, 0, 26]


def test_the_cells_round_a_particle_never_share_a_bucket():
    """A neighbour would otherwise be met twice."""
    x, y, z = np.ogrid[-5:6, -1:2, -1:2]
    for table in {hashed_grid.table_for(2**power) for power in range(32)}:
        assert len(np.unique((x + y * table.y_stride + z * table.z_stride) % table.buckets)) == 11 * 9


@pytest.mark.parametrize("sides", [(40, 40, 40), (250, 250, 1), (250, 1, 250), (1, 250, 250), (1, 1, 60_000)])
def test_few_cells_of_a_block_a_sheet_or_a_line_share_a_bucket(sides):
    table = hashed_grid.table_for(400_000)
    x, y, z = np.ogrid[: 4 * sides[0], : sides[1], : sides[2]]
    counts = np.bincount(((x + y * table.y_stride + z * table.z_stride) % table.buckets).ravel())
    assert np.average(counts, weights=counts) < 2


def test_mistakes_are_named(ctx):
    with pytest.raises(ArgumentError, match="at least twice the radius of 2"):
        ps.PairRule("", 2, period=(3, 0, 0))
    with pytest.raises(ArgumentError, match="period: expected sides of 0 or more"):
        ps.PairRule("", period=(0, -1, 0))
    with pytest.raises(ArgumentError, match=r"PairRule\.radius"):
        ps.PairRule("", 0)
    with pytest.raises(ArgumentError, match=r"other than .*distance"):
        ps.PairRule("", parameters={"distance": 1})
    with pytest.raises(ArgumentError, match="listed twice"):
        ps.System(ctx, 1, rules=[ps.PairRule("")] * 2)
    with pytest.raises(ArgumentError, match="cannot be shared"):
        Shard(ctx, 10, shard=0, shards=2, exchange=lambda value: [value] * 2, rules=[ps.PairRule("")])
    with pytest.raises(BuildError, match=r"(?s)PairRule source:2.*const.*PairRule after:1.*offset"):
        ps.System(ctx, 1, rules=[ps.PairRule("\nother.position = 0;", after="p.position = offset;")])
    system = probed(ctx, np.eye(3), probe(1, period=(2, 2, 2)))
    system.rules[0].radius = 1.5
    with pytest.raises(ArgumentError, match="at least twice"):
        system.step(0.1)
    assert system.time == 0
