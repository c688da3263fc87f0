"""What the benchmarks share: a stopwatch, the copy limit, and peers in processes of their own."""

import statistics
import subprocess
import sys
import time
from pathlib import Path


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


def copy_bandwidth(ctx, nbytes):
    """GB/s read plus written, by the quicker of the driver's copy and a kernel's."""
    source, target = (ctx.zeros(nbytes // 16 * 4, "f4") for _ in range(2))
    source.fill(1.5)
    kernel = ctx.program("""
        kernel void copy(global const float4 *source, global float4 *target) {
            target[get_global_id(0)] = source[get_global_id(0)];
        }""").copy[nbytes // 16]
    quickest = min(milliseconds(ctx, work) for work in (lambda: source.copy_to(target), lambda: kernel(source, target)))
    return 2 * source.nbytes / quickest / 1e6


def peer(script, *arguments):
    """Milliseconds a step, from a script in peers/ that checks its own result."""
    command = [sys.executable, Path(__file__).parent / "peers" / script, *map(str, arguments)]
    return float(subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout.split()[-1])


def row(work, clarion, peer=None, peer_name="", unit="ms"):
    return {"work": work, "clarion": clarion, "peer": peer, "peer_name": peer_name, "unit": unit}
