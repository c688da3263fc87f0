import json
from itertools import pairwise

import numpy as np
import pyopencl as cl
import pytest

import clarion
from clarion.compute._profiling import trace


@pytest.fixture(scope="module")
def program(ctx):
    return ctx.program("""
        kernel void digit(int n, global int *a) { *a = *a * 10 + n; }
        kernel void spin(global int *a) {
            uint x = *a;
            for (int i = 0; i < 1000000; i++) x = (x ^ x >> 7) * 5 + 1;
            *a = x;
        }
    """)


def spans(path):
    return [event for event in json.loads(path.read_text())["traceEvents"] if event["ph"] == "X"]


def test_the_table_and_the_trace_agree_with_the_events(ctx, program, tmp_path):
    a, b, earlier = ctx.zeros(1, "i4"), ctx.zeros(1000, "i4"), clarion.Queue(ctx)
    program.spin[1](a).wait()
    with ctx.profile() as profile:
        events = []
        for queue in ctx.queue, earlier, clarion.Queue(ctx):
            events.append(program.spin.over(1, queue=queue).after(*events)(a))
        program.digit[1](1, b)
        b.write(np.ones(1000, "i4"))
        b.read()
    program.digit[1](1, b)
    durations, row = [event.duration for event in events], profile.rows[0]
    assert (row.name, row.calls, row.shortest, row.longest) == ("spin", 3, min(durations), max(durations))
    assert (row.total, row.mean) == pytest.approx((sum(durations), np.mean(durations)))
    assert profile["digit"].calls == 1
    assert [row.nbytes for row in profile.rows if row.kind == "transfer"] == [4000, 4000]
    assert str(profile).splitlines()[1].split()[:3] == ["spin", "3", f"{sum(durations) * 1e3:,.3f}"]
    profile.save(tmp_path / "trace.json")
    spins = [span for span in spans(tmp_path / "trace.json") if span["name"] == "spin"]
    assert [span["dur"] / 1e6 for span in spins] == pytest.approx(durations)
    assert len({span["tid"] for span in spins}) == 3


def test_order_is_kept_into_and_out_of_nested_profiles(ctx, program):
    number, gate = ctx.zeros(1, "i4"), ctx.user_event()
    program.digit[1].after(gate)(1, number)
    with ctx.profile() as outer:
        program.digit[1](2, number)
        with ctx.profile() as inner:
            program.digit[1](3, number)
        program.digit[1](4, number)
    program.digit[1](5, number)
    gate.complete()
    assert number.read() == [12345]
    assert (outer["digit"].calls, inner["digit"].calls) == (3, 1)


def test_a_queue_shared_with_pyopencl_stays_the_same_queue(ctx):
    own = clarion.Context(ctx.device)
    shared = own.queue.to_pyopencl()
    with own.profile():
        assert own.queue._raw == shared
    assert own.queue._raw == shared
    adopted = clarion.Context.from_pyopencl(cl.CommandQueue(own.to_pyopencl()))
    with pytest.raises(clarion.ArgumentError, match="PROFILING_ENABLE"), adopted.profile():
        pass
    assert adopted.buffer([1]).read() == [1]


def test_the_trace_is_capped_but_the_table_is_not(ctx, program, tmp_path):
    number = ctx.zeros(1, "i4")
    with ctx.profile(trace_limit=5) as profile:
        for _ in range(20):
            program.digit[1](0, number)
    profile.save(tmp_path / "trace.json")
    assert (profile["digit"].calls, len(spans(tmp_path / "trace.json"))) == (20, 5)
    profile.save(tmp_path / "new/folders/trace.json")
    assert len(spans(tmp_path / "new/folders/trace.json")) == 5
    with pytest.raises(clarion.FileError, match=r"cannot write.*trace\.json is not a folder"):
        profile.save(tmp_path / "trace.json" / "trace.json")
    with pytest.raises(clarion.ArgumentError, match="digit"):
        profile["spin"]


def test_overlapping_commands_get_tracks_of_their_own(ctx, tmp_path):
    starts = np.random.default_rng(1).integers(0, 1000, 50).tolist()
    commands = [trace.Span(start * 1000, (start + 90) * 1000, 0, 0, 0) for start in starts]
    trace.write(tmp_path / "t.json", commands, [("k", "kernel")], {0: trace.Track(ctx.device, True)}, 0)
    written = sorted((span["tid"], span["ts"], span["dur"]) for span in spans(tmp_path / "t.json"))
    assert len(written) == 50
    assert all(a[0] != b[0] or a[1] + a[2] <= b[1] for a, b in pairwise(written))
