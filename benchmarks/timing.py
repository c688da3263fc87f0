"""What the benchmarks share: a stopwatch, the copy limit, gauges of memory, and peers in processes of their own."""

import mmap
import statistics
import subprocess
import sys
import time
from pathlib import Path

from clarion.compute._memory import allocation


def milliseconds(ctx, work, repeats=20, rounds=7):
    """The median time of one call, with the device's queue drained. The first round is a warm-up."""
    times = []
    for _ in range(rounds + 1):
        ctx.finish()
        start = time.perf_counter()
        for _ in range(repeats):
            work()
        ctx.finish()
        times.append((time.perf_counter() - start) / repeats * 1e3)
    return statistics.median(times[1:])


def copy_share(ctx, nbytes, time):
    """A column for work that must read and write `nbytes` in `time`: the time of a plain copy of them, over that."""
    source, target = (ctx.zeros(nbytes // 16 * 4, "f4") for _ in range(2))
    source.fill(1.5)
    kernel = ctx.program("""
        kernel void copy(global const float4 *source, global float4 *target) {
            target[get_global_id(0)] = source[get_global_id(0)];
        }""").copy[nbytes // 16]
    copies = lambda: source.copy_to(target), lambda: kernel(source, target)
    quickest = min(milliseconds(ctx, copy, repeats=max(2, min(20, 10**10 // nbytes)), rounds=3) for copy in copies)
    return {"Share of copy bandwidth": f"{quickest / time:.0%} of {2 * source.nbytes / quickest / 1e6:,.0f} GB/s"}


def device_bytes(ctx):
    """Clarion's own count of what its buffers and images hold."""
    return allocation._bytes_in_use[ctx.device]


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def peer(script, *arguments, env=None):
    """Milliseconds a step, from a script in peers/ that checks its own result."""
    command = [sys.executable, Path(__file__).parent / "peers" / script, *map(str, arguments)]
    return float(subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout.split()[-1])


def short(count):
    """A count for a label: 20M, but 64,000."""
    return f"{round(count / 1e6, 1):,g}M" if count >= 999_500 else f"{count:,}"


def row(work, clarion, peer=None, peer_name="", unit="ms", *, columns=None, within=None, speed_up=None, charted=True):
    """One line of a table. `columns` is more text, by heading. `within` and `speed_up` are its targets."""
    figures = {"clarion": float(clarion), "peer": None if peer is None else float(peer)}
    made = {"work": work, **figures, "peer_name": peer_name, "unit": unit, "charted": charted}
    return made | {
        key: value for key, value in [("columns", columns), ("within", within), ("speed_up", speed_up)] if value
    }
