"""A pool's contract, on two contexts of the test device; then real devices, exits and signals, in new interpreters."""

import asyncio
import os
import threading
import time
from concurrent.futures import Executor, as_completed, wait

import numpy as np
import pyopencl as cl
import pytest

import clarion

SOURCE = """kernel void spin(ulong n, global uint *out) {
    uint x = 1;
    for (ulong i = 0; i < n; i++) x = (x ^ x >> 7) * 1664525u + 1;
    *out = x;
}"""
PRELUDE = f"""
import clarion, os, signal, threading, time
def set_up(ctx):
    return ctx.program('''{SOURCE}''').spin[1], ctx.zeros(1, "u4")
def spin(n):
    launch, out = pool.state
    launch(n, out)
    return out
"""
LONG = 30  # seconds; only a failing test waits for so long


@pytest.fixture
def pool(ctx):
    with clarion.Pool([ctx.device] * 2, setup=lambda context: context.zeros(1, "i4")) as pool:
        yield pool


def occupy(pool, count):
    """Holds so many devices until the event that it gives is set."""
    started, release = threading.Barrier(count + 1), threading.Event()
    futures = [pool.submit(lambda: (started.wait(LONG), release.wait(LONG))[1]) for _ in range(count)]
    started.wait(LONG)
    return futures, release


def test_it_is_an_executor(pool):
    async def from_asyncio():
        return await asyncio.get_running_loop().run_in_executor(pool, pow, 2, 5)

    assert isinstance(pool, Executor)
    assert pool.submit(dict, fn=1, self=2).result() == {"fn": 1, "self": 2}
    assert list(pool.map(pow, range(50), [2] * 50)) == [n * n for n in range(50)]
    assert sorted(each.result() for each in as_completed(pool.submit(abs, -n) for n in range(9))) == list(range(9))
    assert asyncio.run(from_asyncio()) == 32


def test_each_device_has_its_own_context_and_state_made_once(ctx):
    made, together = [], threading.Barrier(2)

    def set_up(context):
        made.append(context)
        return context.zeros(1, "i4")

    def count(_):
        together.wait(LONG)
        assert pool.state.context is pool.context
        pool.state.write_async(pool.state.read() + 1)

    with clarion.Pool([ctx.device] * 2, setup=set_up) as pool:
        list(pool.map(count, range(10)))
    assert len(made) == 2 and {state.context for state in pool.states} == set(made)
    assert [state.read()[0] for state in pool.states] == [5, 5]


def test_a_task_lasts_as_long_as_its_device_work_and_a_free_device_takes_the_rest(pool):
    gates, queued = [], threading.Event()

    def held_back():
        gates.append(pool.context.user_event())
        gates.append(clarion.Queue(pool.context))
        pool.state.fill(7, queue=gates[1], after=gates[0])
        queued.set()
        return pool.state

    slow = pool.submit(held_back)
    assert queued.wait(LONG)
    others = set(pool.map(lambda _: pool.state, range(20), timeout=LONG))
    was_running = slow.running()
    gates[0].complete()
    assert was_running and len(others) == 1 and slow.result() not in others
    assert slow.result().read()[0] == 7


def test_a_failing_task_fails_alone(pool):
    def fail(error):
        gate = pool.context.user_event()
        pool.state.fill(1, after=gate)
        raise error

    errors = [KeyError("mine"), SystemExit(1), KeyboardInterrupt()]
    assert [pool.submit(fail, error).exception(LONG) for error in errors] == errors
    futures, release = occupy(pool, 2)
    release.set()
    assert all(future.result() for future in futures)


def test_a_lost_device_takes_no_more_tasks(pool):
    assert "no longer works" in pool.submit(lambda: pool.context.release()).exception().__notes__[0]
    assert len(set(pool.map(lambda _: pool.context, range(20)))) == 1
    _, release = occupy(pool, 1)
    last, stranded = pool.submit(lambda: pool.context.release()), pool.submit(int)
    release.set()
    assert isinstance(last.exception(LONG), clarion.Error)
    for call in stranded.result, lambda: pool.submit(int):
        with pytest.raises(clarion.DeviceError, match="all the pool's devices have failed"):
            call()


def test_timeouts_cancellation_and_shutdown(pool):
    running, release = occupy(pool, 2)
    ran = []
    with pytest.raises(TimeoutError):
        next(pool.map(ran.append, [1, 2], timeout=0.01))
    first, second = pool.submit(ran.append, 3), pool.submit(ran.append, 4)
    assert first.cancel() and not running[0].cancel()
    pool.shutdown(wait=False, cancel_futures=True)
    assert second.cancelled() and not wait([first, second], timeout=0).not_done
    with pytest.raises(RuntimeError, match="shut down") as refusal:
        pool.submit(int)
    release.set()
    pool.shutdown()
    assert isinstance(refusal.value, clarion.Error) and all(each.result(0) for each in running) and not ran


def test_a_dropped_pool_runs_its_tasks_and_ends_its_threads(ctx):
    pool = clarion.Pool([ctx.device])
    futures = [pool.submit(time.sleep, 0.01), pool.submit(threading.current_thread)]
    del pool
    thread = futures[1].result(LONG)
    thread.join(LONG)
    assert not thread.is_alive()


def test_a_failing_setup_is_raised_at_once_with_its_device(ctx):
    turns, release = iter([False, True]), threading.Event()

    def set_up(context):
        return context.buffer(np.ones(2), clarion.float4) if next(turns) else release.wait()

    try:
        with pytest.raises(clarion.ArgumentError, match="float4") as failure:
            clarion.Pool([ctx.device] * 2, setup=set_up)
    finally:
        release.set()
    assert ctx.device.name in failure.value.__notes__[0]


def test_misuse_is_named(pool):
    for call, cause in [
        (lambda: clarion.Pool("gpu"), "a list of devices"),
        (lambda: clarion.Pool([]), "at least one device"),
        (lambda: clarion.Pool(setup=3), "setup is a function"),
        (lambda: pool.submit(3), "a task is a function"),
        (lambda: pool.context, "inside a task"),
        (lambda: pool.submit(pool.shutdown).result(LONG), "its own pool"),
    ]:
        with pytest.raises(clarion.ArgumentError, match=cause):
            call()


def test_work_that_fails_after_its_task_has_returned_fails_that_future(monkeypatch):
    gates, waiting, wait_for = [], threading.Event(), clarion.Queue._wait

    def doomed():
        gates.append(cl.UserEvent(pool.context.to_pyopencl()))
        monkeypatch.setattr(clarion.Queue, "_wait", lambda *arguments: (waiting.set(), wait_for(*arguments)))
        return pool.state.fill(1, after=clarion.Event.from_pyopencl(pool.context, gates[0]))

    with clarion.Pool(["cpu"], setup=lambda context: context.zeros(1, "i4")) as pool:
        future = pool.submit(doomed)
        assert waiting.wait(LONG)
        gates[0].set_status(-1)
        assert isinstance(future.exception(LONG), clarion.DeviceError)
        assert pool.submit(lambda: pool.state.read()[0]).result(LONG) == 0


def test_every_real_device_works_once_and_exit_waits_for_pending_tasks(python):
    script = f"""{PRELUDE}
pool = clarion.Pool(setup=set_up)
together = threading.Barrier(len(pool.devices))
def task(n):
    together.wait({LONG})
    return pool.context.device, int(spin(1).read()[0])
devices, results = zip(*pool.map(task, pool.devices))
print(sum("Portable" in each.platform for each in devices), set(devices) == set(clarion.devices()), set(results))
for n in range(6):
    pool.submit(spin, 2_000_000).add_done_callback(lambda future: os.write(1, b"!" * (not future.exception())))
"""
    result = python("-uc", script, POCL_DEVICES="pthread pthread")
    if "this PoCL is older than the processor" in result.stderr:
        pytest.skip("one of the devices is a PoCL that cannot compile for this processor")
    of_pocl = 2 * any("Portable" in each.platform for each in clarion.devices())
    assert (result.returncode, result.stderr, result.stdout) == (0, "", f"{of_pocl} True {{1664526}}\n!!!!!!")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
@pytest.mark.parametrize("waiting", ["pass", "futures[0].result()"])
def test_ctrl_c_cancels_what_waits_and_ends_the_program(python, waiting):
    script = f"""{PRELUDE}
signal.signal(signal.SIGINT, signal.default_int_handler)
def endless():
    spin(1).read()
    threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
    while True:
        spin(1000).read()
try:
    with clarion.Pool([None], setup=set_up) as pool:
        futures = [pool.submit(endless) for _ in range(3)]
        {waiting}
finally:
    print([future.cancelled() for future in futures])
"""
    result = python("-c", script)
    assert (result.returncode, result.stdout) == (-2, "[False, True, True]\n")
    assert result.stderr.endswith("KeyboardInterrupt\n")
