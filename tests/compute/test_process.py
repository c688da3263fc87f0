"""Imports, exits, signals and forks, each in an interpreter of its own."""

import importlib.metadata
import os
import pickle
import sys

import pytest

import clarion

SPIN = """
import clarion
ctx = clarion.Context()
spin = ctx.program('''kernel void spin(ulong n, global uint *out) {
    uint x = 1;
    for (ulong i = 0; i < n; i++) x = (x ^ x >> 7) * 1664525u + 1;
    *out = x;
}''').spin[1]
out = ctx.zeros(1, "u4")
"""
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")


def test_import_loads_nothing_heavy(python):
    loaded = python("-c", "import clarion, sys; print(*sys.modules)").stdout.split()
    assert "clarion" in loaded
    assert not {"pyopencl", "numpy", "trimesh", "av", "typer", "rich", "msgspec", "PIL"} & set(loaded)


@pytest.mark.parametrize("ending", ["", "del ctx, spin, out"])
def test_exit_with_work_pending_is_clean(python, ending):
    result = python("-c", f"{SPIN}spin(20_000_000, out); out.read_async(); out.write_async([1]); {ending}")
    assert (result.returncode, result.stderr) == (0, "")


@posix_only
@pytest.mark.parametrize("wait", ["event.wait()", "ctx.finish()", "out.read()"])
def test_ctrl_c_interrupts_a_wait(python, wait):
    script = f"""{SPIN}
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
spin(1, out).wait()
event = spin(2_000_000_000, out)
threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
try:
    {wait}
except KeyboardInterrupt:
    print("still running:", not event.done, flush=True)
os._exit(0)
"""
    assert python("-c", script).stdout == "still running: True\n"


@posix_only
def test_a_forked_child_is_told_the_remedy(python):
    script = f"""{SPIN}
import os
spin(1, out).wait()
if os.fork() == 0:
    for call in (clarion.Context, out.read, ctx.finish, lambda: spin(1, out), lambda: ctx.zeros(1, "f4")):
        try:
            call()
        except clarion.DeviceError as error:
            print(error, flush=True)
    os._exit(0)
os.wait()
print(out.read())
"""
    output = python("-c", script).stdout
    assert output.count('get_context("spawn")') == 5
    assert output.endswith("[1664526]\n")


def test_pickling_is_refused_with_the_remedy(ctx):
    for resource in (ctx, ctx.zeros(1, "f4")):
        with pytest.raises(clarion.ArgumentError, match="in each worker"):
            pickle.dumps(resource)


@pytest.mark.skipif(
    not any(importlib.metadata.distributions(name="pocl-binary-distribution")), reason="pip has no PoCL for this system"
)
def test_pips_pocl_is_found_without_a_system_driver(python, tmp_path):
    script = "import clarion; print(clarion.Context('cpu').buffer([1, 2]).read())"
    assert python("-c", script, OCL_ICD_VENDORS=str(tmp_path)).stdout == "[1 2]\n"


@pytest.mark.parametrize(
    "ending",
    [
        "gate = ctx.user_event(); spin.after(gate)(1, out); out.read_async()",
        "gate = ctx.user_event(); spin.after(gate)(1, out); ctx.release()",
        "spin(20_000_000, out).on_done(lambda event: out.read())",
        "ctx.profile().__enter__(); spin(20_000_000, out)",
    ],
)
def test_exit_with_events_open_is_clean(python, ending):
    result = python("-c", SPIN + ending)
    assert (result.returncode, result.stderr) == (0, "")


def test_work_after_a_failed_event_is_refused_and_never_hangs(python):
    script = f"""{SPIN}
import pyopencl
gate = clarion.Event.from_pyopencl(ctx, pyopencl.UserEvent(ctx.to_pyopencl()))
launch = spin.after(gate)
gate.to_pyopencl().set_status(-1)
for call in gate.wait, lambda: launch(1, out), lambda: ctx.queue.marker(gate):
    try:
        call()
    except clarion.DeviceError:
        print(gate.status)
"""
    assert python("-c", script).stdout == "failed\n" * 3


def test_spawned_workers_make_their_own_contexts(python, tmp_path):
    (tmp_path / "pool.py").write_text("""
import multiprocessing, clarion
def double(n):
    return int(clarion.Context().buffer([n, n]).read().sum())
if __name__ == "__main__":
    double(0)
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        print(pool.map(double, [1, 2, 3]))
""")
    assert python(tmp_path / "pool.py").stdout == "[2, 4, 6]\n"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the memory in use from /proc")
@pytest.mark.parametrize("manager", ["contextlib.nullcontext()", "ctx.profile(trace_limit=1000)"])
def test_100_000_launches_take_flat_memory_and_one_kernel(python, manager):
    script = f"""
import clarion, contextlib, mmap, pyopencl
ctx = clarion.Context()
program, count = ctx.program("kernel void add(int n, global int *a) {{ *a += n; }}"), ctx.zeros(1, "i4")
pyopencl.Kernel = None  # making another would now fail
used = []
with {manager}:
    for _ in range(200):
        for i in range(500):
            program.add[1](i % 2, count)
        ctx.finish()
        with open("/proc/self/statm") as pages:
            used.append(int(pages.read().split()[1]) * mmap.PAGESIZE)
print(count.read()[0], used[-1] - used[20])
"""
    total, growth = map(int, python("-c", script).stdout.split())
    assert total == 50_000
    assert growth < 2_000_000  # 22 bytes a launch


@posix_only
def test_ctrl_c_leaves_a_with_block_without_waiting_for_the_work(python, ctx):
    if "NVIDIA" in ctx.device.vendor:
        pytest.skip("on NVIDIA the block is left only once the kernel has ended")
    script = f"""{SPIN}
import os, signal, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
spin(1, out).wait()
try:
    with ctx, ctx.profile():
        event = spin(2_000_000_000, out)
        out.read_async()
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        ctx.finish()
except KeyboardInterrupt:
    print("still running:", not event.done, flush=True)
os._exit(0)
"""
    assert python("-c", script).stdout == "still running: True\n"
