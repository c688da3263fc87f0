import gc
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clarion
from clarion import ArgumentError

SOURCE = """
typedef float real;
typedef struct { int a; float b; } Pair;
kernel void saxpy(float a, global const float *x, global float *y) { y[get_global_id(0)] += a * x[get_global_id(0)]; }
kernel void put(int n, float f, global float *out) { out[0] = n; out[1] = f; }
kernel void count(global int *hits) {
    size_t row = get_global_id(2) * get_global_size(1) + get_global_id(1);
    atomic_inc(hits + row * get_global_size(0) + get_global_id(0));
}
kernel void step(int size, int group, int in, int self, int length, global int *out) {
    *out = size + 10 * group + 100 * in + 1000 * self + 10000 * length;
}
kernel void twice3(global float3 *p) { p[get_global_id(0)] *= 2; }
kernel void twice4(global float4 *p) { p[get_global_id(0)] *= 2; }
kernel void vector(float3 v, global float3 *out) { *out = v; }
kernel void optional(constant int *table, global void *out) { *(global int *)out = table ? table[1] : -1; }
kernel void named(real r, Pair pair, global real *out) { *out = r + pair.a + pair.b; }
kernel void reverse(local int *scratch, global int *out) {
    scratch[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = scratch[get_local_size(0) - 1 - get_local_id(0)];
}
kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fours(global int *out) { *out = get_local_size(0); }
kernel void sample(sampler_t sampler) {}
kernel void context(void) {}
"""


@pytest.fixture(scope="module")
def program(ctx):
    return ctx.program(SOURCE)


def test_bound_launches_and_wait_lists(ctx, program):
    x, y = ctx.buffer(np.arange(1000, dtype="f4")), ctx.zeros(1000, "f4")
    program.saxpy[1000](2, x, y)
    step = program["saxpy"].over(1000, group=50).bind(x=x, y=y)
    done = step(a=0.5)
    step.after(done)(a=1.5)
    step(1)
    step(7, x=ctx.zeros(1000, "f4"))
    program.saxpy[1000].bind(3)(x, y=y)
    np.testing.assert_array_equal(y.read(), 8 * np.arange(1000))
    assert done.done


@pytest.mark.parametrize(
    ("n", "f"), [(5, 0.5), (np.int64(5), np.float64(0.5)), (-(2**31), 2), (True, np.array(3)), (np.True_, np.inf)]
)
def test_scalars_arrive(ctx, program, n, f):
    out = ctx.zeros(2, "f4")
    program.put[1](n, f, out)
    assert out.read().tolist() == [n, f]


@pytest.mark.parametrize("n", [2**31, np.uint32(2**31), 1.5, np.float32(1.5), "1", None, [1], np.arange(2), 1j])
def test_a_wrong_integer_is_refused(ctx, program, n):
    with pytest.raises(ArgumentError, match=r"kernel put, parameter `int n`: expected a whole number"):
        program.put[1](n, 0, ctx.zeros(2, "f4"))


@pytest.mark.parametrize("f", [1e39, 10**400, "1", np.complex64(1)])
def test_a_wrong_float_is_refused(ctx, program, f):
    with pytest.raises(ArgumentError, match=r"`float f`: expected a number"):
        program.put[1](0, f, ctx.zeros(2, "f4"))


def test_arguments_must_match_the_signature(ctx, program):
    out, put = ctx.zeros(2, "f4"), program.put[1]
    for call, message in [
        (lambda: put(1, 2), r"kernel put: no argument for `global float \*out`"),
        (lambda: put(1, 2, out, 4), "takes 3 arguments, but got 4"),
        (lambda: put(1, 2, output=out), "no parameter named output"),
        (lambda: put(1, 2, out, group=1), r"kernel\.over"),
        (lambda: put(1, 2, out, n=1), "both by position and by name"),
        (lambda: put.bind(m=1), "no parameter named m"),
        (lambda: put.bind(n=0.5), "`int n`"),
        (lambda: put.after(None), "takes Events"),
        (lambda: program.put(1, 2, out), r"put\[size\]"),
        (lambda: program.pot, "no kernel is named 'pot'.*put"),
        (lambda: program.sample[1](np.int64(1)), "expected a Sampler"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()


def test_names_never_collide(ctx, program):
    out = ctx.zeros(1, "i4")
    program.step[1](size=1, group=2, self=4, length=5, out=out, **{"in": 3})
    assert out.read()[0] == 54321
    program["context"][1]().wait()
    assert program.context is ctx
    assert "context" in program and not hasattr(program, "absent")


def test_a_wrong_pointer_shows_both_types_and_the_remedy(ctx, program):
    for value, message in [
        (ctx.zeros(2, "f8"), r"float32.*float64.*ctx\.buffer\(array, np\.float32\)"),
        (ctx.zeros(2, "i8"), r"float32.*int64"),
        (np.zeros(2, "f4"), r"Buffer of float.*NumPy array of float32.*ctx\.buffer"),
        (ctx.zeros(2, clarion.float3), "rows of 16 bytes"),
        (1234, "got 1234"),
        (clarion.Context(ctx.device).zeros(2, "f4"), "another context"),
    ]:
        for _ in range(2):  # a refused argument is not remembered as checked
            with pytest.raises(ArgumentError, match=rf"`global float \*out`.*{message}"):
                program.put[1](0, 0, value)


def test_vector_pointers_take_only_matching_layouts(ctx, program):
    rows = np.arange(12, dtype="f4").reshape(4, 3)
    points = ctx.buffer(rows, clarion.float3)
    program.twice3[4](points)
    np.testing.assert_array_equal(points.read(), 2 * rows)
    with pytest.raises(ArgumentError, match=r"16 bytes.*12 bytes.*clarion\.float3"):
        program.twice3[4](ctx.buffer(rows))
    for kernel, wrong in [(program.twice3, rows.ravel()), (program.twice4, rows), (program.twice4, rows.ravel()[:7])]:
        with pytest.raises(ArgumentError, match="16 bytes"):
            kernel[1](ctx.buffer(wrong))
    for right in (rows.ravel(), rows.reshape(3, 4)):
        buffer = ctx.buffer(right)
        program.twice4[3](buffer)
        np.testing.assert_array_equal(buffer.read(), 2 * right)


def test_a_changed_array_is_not_taken_for_the_last_argument(ctx, program):
    vector, out, number, pair = [1, 2, 3], ctx.zeros(1, clarion.float3), np.array(1), ctx.zeros(2, "f4")
    for value in (4, 5):
        vector[0] = number[...] = value
        program.vector[1](vector, out)
        program.put[1](number, number, pair)
        assert out.read().tolist() == [[value, 2, 3]]
        assert pair.read().tolist() == [value, value]
    for wrong in (1, (1, 2), (1, 2, 3, 4), "abc", b"abc", {1, 2, 3}):
        with pytest.raises(ArgumentError, match="3 numbers"):
            program.vector[1](wrong, out)


def test_constant_void_and_null_pointers(ctx, program):
    out, table = ctx.zeros(1, "i4"), ctx.buffer([7, 8], "i4")
    for argument, expected in [(None, -1), (table, 8), (None, -1)]:
        program.optional[1](argument, out)
        assert out.read()[0] == expected


def test_named_types_take_numpy_scalars_and_bytes(ctx, program):
    out, pair = ctx.zeros(1, "f4"), np.array((2, 0.25), "i4,f4")
    for argument in (pair[()], pair.tobytes()):
        out.fill(0)
        program.named[1](np.float32(1), argument, out)
        assert out.read()[0] == 3.25
    program.named[1](np.float32(2).tobytes(), pair, out)
    assert out.read()[0] == 4.25


@pytest.mark.parametrize("size", [1009, np.int64(3), (7, 5), [3, 2, 5], 0, (4, 0)])
def test_each_item_runs_once(ctx, program, size):
    hits = ctx.zeros(1100, "i4")
    program.count[size](hits).wait()
    np.testing.assert_array_equal(hits.read(), np.arange(1100) < np.prod(size))


def test_offset_and_a_second_queue(ctx, program):
    hits, queue = ctx.empty(8, "i4"), clarion.Queue(ctx)
    program.count.over(3, offset=4, queue=queue).after(hits.fill(0))(hits)
    ctx.finish()
    assert hits.read().tolist() == [0, 0, 0, 0, 1, 1, 1, 0]


def test_wrong_ranges_are_refused(ctx, program):
    limit = program.count.max_group
    for options, message in [
        ({"size": -1}, "at least 0"),
        ({"size": 1.0}, "whole number"),
        ({"size": 2**64}, "below"),
        ({"size": (1, 1, 1, 1)}, "1 to 3"),
        ({"size": 1009, "group": 8}, "1009 is not a multiple of group 8.*1016"),
        ({"size": limit + 1, "group": limit + 1}, f"{limit + 1} items.*{limit}"),
        ({"size": 4, "group": 0}, "at least 1"),
        ({"size": (4, 4), "group": 2}, "dimensions"),
        ({"size": 4, "offset": (0, 0)}, "dimensions"),
        ({"size": 4, "queue": clarion.Context(ctx.device).queue}, "own context"),
    ]:
        with pytest.raises(ArgumentError, match=f"kernel count: .*{message}"):
            program.count.over(**options)


def test_a_repeated_size_is_not_taken_for_the_same_range(ctx, program):
    out, scratch = ctx.zeros(4, "i4"), clarion.LocalPerItem(4)
    for group, expected in [(2, [1, 0, 3, 2]), (4, [3, 2, 1, 0])]:
        program.reverse.over(4, group=group)(scratch, out)
        assert out.read().tolist() == expected
    with pytest.raises(ArgumentError, match="group="):
        program.reverse[4](scratch, out)
    with pytest.raises(ArgumentError, match="whole number"):
        program.reverse[4.0]


def test_a_required_group_is_the_default(ctx, program):
    out = ctx.zeros(1, "i4")
    program.fours[8](out)
    assert out.read()[0] == 4
    with pytest.raises(ArgumentError, match="requires"):
        program.fours.over(8, group=2)


def test_local_memory(ctx, program):
    out, limit = ctx.zeros(8, "i4"), ctx.device.local_memory
    launch = program.reverse.over(8, group=4)
    with pytest.raises(ArgumentError, match=rf"needs [\d,]+ bytes of local memory, but the device has {limit:,}"):
        launch(clarion.Local(limit + 1), out)
    for scratch in (clarion.Local(64), clarion.LocalPerItem(4)):
        out.fill(0)
        launch(scratch, out)
        assert out.read().tolist() == [3, 2, 1, 0, 7, 6, 5, 4]
    with pytest.raises(ArgumentError, match="group="):
        program.reverse[8](clarion.LocalPerItem(4), out)
    with pytest.raises(ArgumentError, match=r"clarion\.Local"):
        launch(16, out)


def test_a_kernel_neither_keeps_nor_confuses_old_buffers(ctx, program):
    for n in range(50):
        out = ctx.zeros(2, "f4")
        program.put[1](n, 0, out)
        assert out.read()[0] == n
        reference = weakref.ref(out)
        del out
        assert reference() is None


def test_after_takes_lists_of_events(ctx, program):
    out, gates = ctx.zeros(2, "f4"), [ctx.user_event() for _ in range(3)]
    done = program.put[1].after([], gates[0], gates[1:])(1, 2, out)
    for gate in gates:
        ctx.flush()
        assert not done.done
        gate.complete()
    assert out.read().tolist() == [1, 2]
    with pytest.raises(ArgumentError, match="kernel put: after takes Events"):
        program.put[1].after([done, 3])


def test_a_raw_pyopencl_buffer_is_refused_with_a_remedy(ctx, program):
    with pytest.raises(ArgumentError, match=r"adopt it with clarion\.Buffer\.from_pyopencl"):
        program.put[1](1, 2, ctx.zeros(2, "f4").to_pyopencl().data)


def test_use_after_release(ctx, program):
    out = ctx.zeros(2, "f4")
    bound = program.put[1].bind(1, 2, out)
    bound()
    out.release()
    with pytest.raises(ArgumentError, match=r"\*out`: the buffer has been released"):
        bound()


def test_threads_share_a_kernel(ctx, program):
    x = ctx.buffer(np.ones(4, "f4"))

    def work(a):
        y = ctx.zeros(4, "f4")
        for _ in range(2000):
            program.saxpy[4](a, x, y)
        return y.read()[0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [0, 2000, 4000, 6000]


def test_many_launches_hold_no_memory(ctx, program):
    hits = ctx.zeros(1, "i4")
    program.count[1](hits)
    tracemalloc.start()
    for _ in range(100):
        for _ in range(1000):
            program.count[1](hits)
        ctx.finish()
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 100_000
    assert hits.read()[0] == 100_001
    assert program.count is program["count"]


def test_a_remembered_range_lets_no_bad_one_through(ctx):
    kernel = ctx.program("kernel void nothing(int n) {}").nothing
    assert kernel.over((8, 4), (2, 2)) is kernel.over((8, 4), (2, 2))
    for size, group in [((8.0, 4), (2, 2)), ((8, 4), (2, 2.0)), ((8, 4), (3, 2))]:
        with pytest.raises(clarion.ArgumentError):
            kernel.over(size, group)


SHAPES = """
kernel void shape(global int *out) {
    for (int i = 0; i < 3; i++) out[i] = get_global_size(i), out[3 + i] = get_local_size(i);
}"""


@pytest.mark.parametrize(
    ("size", "group", "most", "expected"),
    [
        (100, None, 64, [128, 1, 1, 64, 1, 1]),
        (100, 256, 16, [112, 1, 1, 16, 1, 1]),
        ((33, 5), None, 64, [64, 6, 1, 32, 2, 1]),
        ((33, 5), (8, 8), 1, [33, 5, 1, 1, 1, 1]),
        ((3, 3, 3), (2, 4, 4), 16, [4, 4, 4, 2, 4, 2]),
    ],
)
def test_covering_rounds_up_to_groups_that_are_allowed(ctx, size, group, most, expected):
    kernel, out = ctx.program(SHAPES).shape, ctx.zeros(6, "i4")
    if ctx.device.max_group_shape[1] < 4:
        pytest.skip("this device has only groups of one row")
    kernel.max_group = most
    kernel.covering(size, group)(out)
    assert out.read().tolist() == expected


def test_covering_takes_a_required_group_and_refuses_bad_ranges(ctx, program):
    out = ctx.zeros(1, "i4")
    program.fours.covering(0)(out)
    assert out.read() == 0
    program.fours.covering(5)(out)
    assert out.read() == 4
    for size, group, cause in [(-1, None, "size"), (4, 0, "group"), ((4, 4), 2, "differ"), ((1,) * 4, None, "1 to 3")]:
        with pytest.raises(ArgumentError, match=f"kernel count: .*{cause}"):
            program.count.covering(size, group)


def test_covering_runs_on_the_queue_that_it_is_given_and_then_on_the_default_again(ctx, program):
    out, gate = ctx.zeros(1, "i4"), ctx.user_event()
    with clarion.Queue(ctx) as queue:
        queue.barrier(gate)
        held = program.fours.covering(5, queue=queue)(out)
        program.fours.covering(5)(ctx.zeros(1, "i4")).wait()
        assert not held.done
        gate.complete()
    assert out.read() == 4


def test_check_raises_as_a_call_does_and_queues_nothing(ctx, program):
    out = ctx.zeros(2, "f4")
    launch = program.put[1].bind(out=out)
    launch.check(1, f=2)
    assert out.read().tolist() == [0, 0]
    for args in [(1.5, 2), (1,), (1, 2, 3)]:
        with pytest.raises(ArgumentError) as called:
            launch(*args)
        with pytest.raises(ArgumentError) as checked:
            launch.check(*args)
        assert str(checked.value) == str(called.value)
    with pytest.raises(ArgumentError, match="local memory"):
        program.reverse[1].check(clarion.Local(ctx.device.local_memory + 4), ctx.zeros(1, "i4"))
    launch(3, 4)
    assert out.read().tolist() == [3, 4]


def test_a_repeated_vector_is_still_read_if_it_could_have_changed(ctx):
    put = ctx.program("kernel void put(global float2 *out, float2 v) { *out = v; }").put[1]
    out, fixed, number = ctx.zeros((1, 2), "f4"), (1.0, 2.0), np.array(3.0)
    changing = (number, 4.0)
    for vector in fixed, fixed, fixed, changing, fixed, changing, changing, changing, changing:
        put(out, vector)
        assert out.read().tolist() == [list(map(float, vector))]
    number[()] = 5
    put(out, changing)
    assert out.read().tolist() == [[5, 4]]
