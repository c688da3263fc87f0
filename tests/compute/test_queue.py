import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import pytest

import clarion


@pytest.fixture(scope="module")
def digit(ctx):
    """Appends a digit to each element, so that the result spells the order of the launches."""
    return ctx.program(
        "kernel void digit(int n, global int *a) { int i = get_global_id(0); a[i] = a[i]*10 + n; }"
    ).digit


@pytest.fixture
def number(ctx):
    values = ctx.zeros(4, "i4")
    ctx.finish()
    return values


def test_a_user_event_holds_work_back(ctx, digit, number):
    gate = ctx.user_event()
    event = digit[4].after(gate)(1, number)
    marker = ctx.queue.marker()
    assert (gate.done, event.done, marker.done) == (False, False, False)
    assert event.status in ("queued", "submitted")
    gate.complete()
    marker.wait()
    assert (event.status, repr(event), repr(gate)) == ("complete", "<Event complete>", "<UserEvent complete>")
    with pytest.raises(clarion.ArgumentError, match="already"):
        gate.complete()


def test_a_dropped_user_event_warns_and_lets_its_work_run(ctx, digit, number):
    with pytest.warns(RuntimeWarning, match="dropped"):
        digit[4].after(ctx.user_event())(1, number)
    assert number.read()[0] == 1


def test_barriers_order_an_out_of_order_queue(ctx, digit, number):
    with clarion.Queue(ctx, out_of_order=True) as queue:
        assert "out of order" in repr(queue)
        launch, gate = digit.over(4, queue=queue), ctx.user_event()
        launch.after(gate)(1, number)
        for n in 2, 3, 4:
            queue.barrier()
            launch(n, number)
        gate.complete()
    assert number.read().tolist() == [1234] * 4


def test_a_barrier_waits_for_another_queue(ctx, digit, number):
    queue, gate = clarion.Queue(ctx), ctx.user_event()
    queue.barrier(after=[digit[4].after(gate)(1, number)])
    last = digit.over(4, queue=queue)(2, number)
    gate.complete()
    last.wait()
    assert number.read()[0] == 12


def test_an_event_outlives_its_released_queue(ctx, digit, number):
    with clarion.Queue(ctx) as queue:
        event = digit.over(4, queue=queue)(1, number)
    event.wait()
    digit[4].after(event)(2, number)
    assert number.read()[0] == 12
    with pytest.raises(clarion.ArgumentError, match="released"):
        queue.marker()


def test_dropping_a_queue_behind_a_user_event_does_not_hang(ctx, digit, number):
    gate = ctx.user_event()
    raw = digit.over(4, queue=clarion.Queue(ctx)).after(gate)(7, number).to_pyopencl()
    gate.complete()
    raw.wait()
    assert number.read()[0] == 7


def test_four_timestamps(ctx, digit, number):
    event = digit.over(4, queue=clarion.Queue(ctx, profiling=True))(1, number)
    assert 0 < event.times.queued <= event.times.submitted <= event.times.started <= event.times.ended
    assert event.duration == (event.times.ended - event.times.started) / 1e9
    with pytest.raises(clarion.DeviceError, match="profiling=True"):
        _ = digit.over(4, queue=clarion.Queue(ctx))(1, number).times


def test_callbacks_come_in_order_and_survive_a_failure(ctx, digit, number, monkeypatch):
    calls, gate = SimpleQueue(), ctx.user_event()
    monkeypatch.setattr(threading, "excepthook", lambda failure: calls.put(failure.exc_type))
    digit[4].after(gate)(1, number).on_done(lambda event: 1 / 0)
    for n in range(50):
        digit[4](0, number).on_done(lambda event, n=n: calls.put((n, event.status)))
    assert calls.empty()
    gate.complete()
    assert [calls.get(timeout=20) for _ in range(51)] == [ZeroDivisionError, *((n, "complete") for n in range(50))]


def test_a_context_tied_to_gl_leaves_callbacks_to_the_driver(ctx):
    queue, calls = clarion.Queue(ctx), SimpleQueue()
    queue._tied_to_gl = True
    queue.marker().on_done(lambda event: calls.put(threading.current_thread().name))
    assert calls.get(timeout=20) != "clarion-callbacks"


def test_launches_without_events(ctx, digit, number):
    gate = ctx.user_event()
    assert digit.over(2, group=1, offset=2).after(gate).without_event()(1, number) is None
    quiet = digit[4].bind(a=number).without_event()
    quiet(n=2)
    assert digit[0].without_event()(9, number) is None
    assert not ctx.queue.marker().done
    gate.complete()
    with ctx.profile() as profile:
        assert quiet(n=3) is None
    quiet(n=4)
    assert number.read().tolist() == [234, 234, 1234, 1234]
    assert profile["digit"].calls == 1
    with pytest.raises(clarion.ArgumentError, match="digit"):
        quiet(n=0.5)


def test_threads_with_queues_of_their_own_share_a_kernel(ctx, digit):
    def work(n):
        values = ctx.zeros(4, "i4")
        with clarion.Queue(ctx) as queue:
            queue.barrier(ctx.queue.marker())
            for _ in range(5):
                digit.over(4, queue=queue)(n, values)
            ctx.finish()
        return values.read()[0]

    digits = [1 + n % 9 for n in range(60)]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, digits)) == [11111 * n for n in digits]


def test_bad_input(ctx):
    stranger = clarion.Context(ctx.device).queue.marker()
    for call, words in [
        (lambda: clarion.Queue(5), "Context"),
        (lambda: clarion.Queue(ctx, "gpu"), "one of its context's"),
        (lambda: clarion.Queue(ctx, profiling="no"), "True or False"),
        (lambda: ctx.queue.marker(stranger), "own context"),
        (lambda: ctx.queue.barrier([5]), "Events"),
        (lambda: ctx.queue.marker(stranger.to_pyopencl()), "from_pyopencl"),
        (lambda: stranger.on_done(5), "function"),
        (ctx.queue.release, "release the context"),
    ]:
        with pytest.raises(clarion.ArgumentError, match=words):
            call()
