"""Choosing devices, contexts of several, release, leaks and PyOpenCL's handles."""

import gc
import json
import weakref

import numpy as np
import pyopencl as cl
import pytest

import clarion
from clarion.compute._programs import cache

ADD = "kernel void add(int n, global int *a) { a[get_global_id(0)] += n; }"


def test_limits_are_json_and_attributes(ctx):
    device = ctx.device
    assert json.loads(json.dumps(device.limits)) == device.limits
    assert device.image2d_max_width == device._raw.image2d_max_width
    assert device.limits["global_mem_size"] == device.memory
    assert device.available is True
    assert device.kind in device.limits["type"]
    assert "profiling_enable" in device.queue_properties
    assert "max_clock_frequency" in dir(device)
    assert not hasattr(device, "no_such_limit")


def test_several_devices_share_programs_buffers_and_events(ctx):
    device = ctx.device
    if "equally" not in device.partition_properties or device.compute_units < 2:
        with pytest.raises(clarion.Error, match=r"cannot be split|cannot take"):
            device.split([1, 1])
        return
    assert len(device.split(1)) == device.compute_units
    parts = device.split([1, 1])
    assert [(part.compute_units, part.parent) for part in parts] == [(1, device)] * 2
    with clarion.Context(parts) as both:
        assert both.devices == tuple(parts)
        add, values = both.program(ADD).add, both.zeros(4, "i4")
        second = clarion.Queue(both, parts[1])
        add.over(4, queue=second).after(add[4](1, values))(2, values).wait()
        assert values.read().tolist() == [3] * 4


@pytest.mark.parametrize("units", [0, -1, [], [1, 0], 1.5, True, "l9", 10**6])
def test_a_bad_split_is_refused(ctx, units):
    with pytest.raises(clarion.ArgumentError, match="compute units"):
        ctx.device.split(units)


def test_a_context_needs_different_devices(ctx):
    for devices in [], [ctx.device, ctx.device]:
        with pytest.raises(clarion.ArgumentError, match="different devices"):
            clarion.Context(devices)


def test_release_frees_what_was_made_and_refuses_later_use(ctx):
    with clarion.Context(ctx.device) as own:
        add, values, image = own.program(ADD).add, own.zeros(4, "i4"), own.empty_image((2, 2))
        queue, quiet = clarion.Queue(own), add[4].without_event()
        event = add[4](1, values)
        quiet(1, values)
        assert own.live_objects().items() >= {"Buffer": 1, "Image": 1, "Queue": 2}.items()
    assert event.done
    assert own.live_objects() == {}
    assert "released" in repr(own)
    uses = values.read, image.read, queue.finish, own.finish, own.sampler, own.user_event, own.profile().__enter__
    more = lambda: add[4](1, None), lambda: quiet(1, None), lambda: own.zeros(1, "i4"), lambda: own.program(ADD)
    for use in (*uses, *more, own.to_pyopencl, lambda: clarion.Queue(own)):
        with pytest.raises(clarion.ArgumentError, match="released"):
            use()
    own.release()
    assert ctx.buffer([7]).read() == [7]


def test_counts_follow_release_and_collection(ctx):
    gc.collect()
    before = clarion.live_objects()
    own = clarion.Context(ctx.device)
    kept, dropped, queue = own.zeros(1, "i4"), own.zeros(1, "i4"), clarion.Queue(own)
    assert own.live_objects() == {"Queue": 2, "Buffer": 2}
    assert clarion.live_objects()["Context"] == before["Context"] + 1
    kept.release()
    queue.release()
    del dropped
    assert own.live_objects() == {"Queue": 1}
    del own, kept, queue
    assert clarion.live_objects() == before


def _profile(own):
    with own.profile() as profile:
        own.zeros(4, "i4")
    return profile


MAKERS = {
    "buffer": lambda own: own.zeros(64, "i4"),
    "image": lambda own: own.empty_image((4, 4)),
    "sampler": lambda own: own.sampler(),
    "program": lambda own: own.program(ADD),
    "launch": lambda own: own.program(ADD).add[4].bind(1, own.zeros(4, "i4")),
    "event": lambda own: own.program(ADD).add[4](1, own.zeros(4, "i4")),
    "read": lambda own: own.zeros(4, "i4").read_async(),
    "user event": lambda own: own.user_event(),
    "queue": clarion.Queue,
    "profile": _profile,
}


@pytest.mark.filterwarnings("ignore:a user event was dropped")
@pytest.mark.parametrize("kind", MAKERS)
def test_nothing_leaks(ctx, kind):
    """Both Python's objects and the driver's: on PoCL, each of those holds a reference to its context."""
    own = clarion.Context(ctx.device)
    raw = own.to_pyopencl()
    made = [MAKERS[kind](own) for _ in range(3)]
    own.finish()
    references = weakref.ref(own), weakref.ref(own.queue)
    del made, own
    gc.collect()
    assert [reference() for reference in references] == [None, None]
    for _ in range(200):  # the driver's threads let go a moment after their work ends
        if raw.reference_count == 1:
            break
        ctx.queue.marker().wait()
        ctx.zeros(10_000, "i4").read()
    assert raw.reference_count == 1


@pytest.mark.parametrize("how", ["drop", "release"])
def test_arguments_outlive_their_names_while_work_uses_them(ctx, how):
    copy = ctx.program("kernel void copy(global int *a, global int *b) { b[get_global_id(0)] = a[get_global_id(0)]; }")
    expected = np.arange(1 << 18, dtype="i4")
    source, out, gate = ctx.buffer(expected), ctx.empty(len(expected), "i4"), ctx.user_event()
    copy.copy[len(out)].after(gate)(source, out)
    if how == "release":
        source.release()
    del source, copy
    gc.collect()
    litter = [np.full(len(out), -1, "i4") for _ in range(8)]
    gate.complete()
    np.testing.assert_array_equal(out.read(), expected)
    del litter


def test_pyopencl_handles_go_in_and_out(ctx):
    raw = cl.Context([ctx.device._raw])
    theirs = cl.CommandQueue(raw)
    with clarion.Context.from_pyopencl(theirs) as own:
        assert (own.to_pyopencl(), own.queue.to_pyopencl(), own.devices) == (raw, theirs, (ctx.device,))
        values, gate = own.zeros(4, "i4"), cl.UserEvent(raw)
        event = own.program(ADD).add[4].after(clarion.Event.from_pyopencl(own, gate))(5, values)
        other = cl.CommandQueue(raw)
        marker = cl.enqueue_marker(other, [event.to_pyopencl()])
        assert not event.done
        gate.set_status(0)
        marker.wait()
        assert event.done
        assert values.read().tolist() == [5] * 4
        assert clarion.Queue.from_pyopencl(own, other).to_pyopencl() == other
    cl.enqueue_marker(theirs).wait()
    assert clarion.Context.from_pyopencl(raw).buffer([3]).read() == [3]
    for adopt, handle in (clarion.Queue.from_pyopencl, theirs), (clarion.Event.from_pyopencl, marker):
        with pytest.raises(clarion.ArgumentError, match="another context"):
            adopt(ctx, handle)
        with pytest.raises(clarion.ArgumentError, match="pyopencl"):
            adopt(ctx, 5)


def test_cached_makes_once_for_each_context_and_arguments():
    def make(ctx, count):
        return ctx.zeros(count, "i4")

    with clarion.Context() as first, clarion.Context() as second:
        made = first.cached(make, 3)
        assert first.cached(make, 3) is made
        assert (len(made), len(first.cached(make, 4))) == (3, 4)
        assert second.cached(make, 3).context is second
        with pytest.raises(clarion.ArgumentError, match="hashable"):
            first.cached(make, [3])
    with pytest.raises(clarion.ArgumentError, match="released"):
        first.cached(make, 3)


def test_raw_bytes_are_written_at_the_start(ctx):
    buffer = ctx.buffer(np.full(3, 7, "i4"))
    buffer.write_bytes_async(np.array([1, 2], "i4").tobytes())
    buffer.write_bytes_async(b"").wait()
    assert buffer.read().tolist() == [1, 2, 7]
    for data, cause in [(bytes(13), "13 bytes to a buffer of 12"), (bytearray(4), "takes bytes")]:
        with pytest.raises(clarion.ArgumentError, match=cause):
            buffer.write_bytes_async(data)


def test_a_host_array_backs_a_buffer(ctx):
    array = ctx.host_array(5, clarion.int4)
    assert (array.shape, array.ctypes.data % 4096) == ((5, 4), 0)
    array[:] = 1
    buffer = ctx.buffer(array, memory="host")
    ctx.program(ADD).add[20](2, buffer).wait()
    assert ctx.has_zero_copy or ctx.device.platform != "Portable Computing Language"
    assert ((array if ctx.has_zero_copy else buffer.read()) == 3).all()


def test_build_hints(ctx, tmp_path, monkeypatch):
    monkeypatch.setenv("CLARION_CACHE", str(tmp_path))
    values = ctx.zeros(1, "i4")
    ctx.program(ADD, cache="auto", max_registers=32).add[1](5, values)
    assert values.read() == 5
    is_pocl = ctx.device.platform == "Portable Computing Language"
    assert [len(cache.load(path).binaries) for path in tmp_path.glob("*.program")] == [0 if is_pocl else 1]
    for keywords in [{"cache": "always"}, {"max_registers": 0}]:
        with pytest.raises(clarion.ArgumentError, match=next(iter(keywords))):
            ctx.program(ADD, **keywords)
