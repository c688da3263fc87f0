import gc
import weakref

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.particles._output import reading

FIELDS = "id", "position", "velocity", "color", "age", "size"
BY_SLOT = """
    #define VISIT_PARAMETERS global ulong *seen_ids, global float *seen
    #define VISIT_ARGUMENTS seen_ids, seen
    void visit(Particle p, VISIT_PARAMETERS) {
        seen_ids[p.slot] = p.id;
        vstore16((float16)(p.position, p.velocity, p.color, p.age, p.size, 1, 0, 0, 0), p.slot, seen);
    }"""


def stream(ctx, **settings):
    emitter = ps.BallEmitter(rate=40_000, lifetime=0.2, speed=1, **settings)
    look = ps.Appearance(colors=["#ff0000", "#0080ff00"], sizes=[1, 3])
    return ps.System(ctx, 9001, emitters=[emitter, ps.PointEmitter(pool=77, lifetime=0.05)], appearance=look)


SYSTEMS = {
    "runs of holes": stream,
    "scattered holes": lambda ctx: stream(ctx, lifetime_spread=0.8),
    "clocked": lambda ctx: ps.System(ctx, 5000, model=ps.Lorenz(), emitters=[ps.BallEmitter(pool=4999, lifetime=0.3)]),
    "flock": lambda ctx: ps.System(
        ctx, 5000, model=ps.Flock(), emitters=[ps.BallEmitter(radius=20, rate=22_000, lifetime=0.2)]
    ),
}


@pytest.mark.parametrize("chunk", [2**24, 4096])
@pytest.mark.parametrize("name", SYSTEMS)
def test_a_reading_is_what_a_visitor_sees(ctx, tiling, monkeypatch, name, chunk):
    monkeypatch.setattr(reading, "_CHUNK", chunk)
    system = SYSTEMS[name](ctx)
    system.advance(0.75)
    ids, seen = ctx.zeros(system.capacity, "u8"), ctx.zeros((system.capacity, 16), "f4")
    system.visit(ps.Visitor(BY_SLOT, arguments={"seen_ids": ids, "seen": seen}))
    live = seen.read()[:, 12] == 1
    ids, seen = ids.read()[live], seen.read()[live]
    assert len(ids) == system.count < system.capacity and (ids[1:] < ids[:-1]).any()
    for order, rows in ("slot", slice(None)), ("id", np.argsort(ids)):
        state = system.read(order=order)
        np.testing.assert_array_equal(state.id, ids[rows])
        values = np.column_stack([getattr(state, field) for field in FIELDS[1:]])
        np.testing.assert_allclose(values, seen[rows, :12], rtol=1e-5, atol=1e-5)


def test_whatever_is_held_of_a_reading_stays_as_it_was(ctx):
    system = stream(ctx)
    system.advance(0.3)
    state = system.read()
    held = [state.position[5:, 1], state.id.view("u4"), memoryview(state.age), state.color]
    copies = [np.array(each) for each in held]
    del state
    for _ in range(3):
        system.advance(0.05)
        system.read().size[:] = 0
    del system
    gc.collect()
    for each, copy in zip(held, copies, strict=True):
        np.testing.assert_array_equal(each, copy)


def test_a_dropped_reading_gives_its_memory_to_the_next(ctx):
    system = stream(ctx)
    system.advance(0.3)
    address = system.read().position.ctypes.data
    system.step(0.01)
    kept = system.read().position
    assert kept.ctypes.data == address != system.read().position.ctypes.data


def test_systems_share_programs_which_go_with_their_context(ctx):
    own = clarion.Context(ctx.device)
    stream(own).read()
    gc.collect()
    programs = own.live_objects()["Program"]
    second = stream(own)
    state = second.read()
    assert own.live_objects()["Program"] == programs
    gone = weakref.ref(own)
    del own, second
    gc.collect()
    assert gone() is None and len(state.id) == 77


def test_a_new_system_sees_an_edited_file(ctx, tmp_path):
    path = tmp_path / "flow.cl"
    for speed in 1, 2:
        path.write_text(f"(float3)({speed}, 0, 0)")
        system = ps.System(ctx, 1, model=ps.Flow(path), emitters=[ps.PointEmitter(pool=1)])
        assert system.read().velocity[0, 0] == speed
