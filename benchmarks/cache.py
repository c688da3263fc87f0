"""A program's time to be ready, structs included, cold and from the cache. Each run is a new process."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import uuid

from timing import row

import clarion

SOURCE = """
#include <clarion/random.h>
typedef struct { float mass; float3 position; char kind; } Body;
kernel void shift_NAME(Body by, global Body *bodies) { bodies[get_global_id(0)].position += by.position; }
"""


def ready_in(name):
    ctx = clarion.Context()
    start = time.perf_counter()
    program = ctx.program(SOURCE.replace("NAME", name))
    dtype = program.dtype("Body")
    elapsed = time.perf_counter() - start
    bodies = ctx.zeros(8, dtype)
    program[f"shift_{name}"][8]({"mass": 0, "position": (1, 2, 3), "kind": 0}, bodies)
    assert (bodies.read()["position"] == (1, 2, 3)).all()
    return elapsed * 1e3


def measure(ctx):
    def run(name):
        return float(subprocess.check_output([sys.executable, __file__, name], env=environment))

    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"CLARION_CACHE": folder, "CLARION_DEVICE": str(clarion.devices().index(ctx.device))}
        names = [uuid.uuid4().hex for _ in range(3)]  # new to the driver's own cache too
        cold, cached = (statistics.median(map(run, names)) for _ in range(2))
    yield row("A program with a struct, from the cache", cached, cold, "its cold build", speed_up=10, charted=False)


if __name__ == "__main__":
    print(ready_in(sys.argv[1]))
