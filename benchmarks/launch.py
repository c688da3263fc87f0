"""What a checked launch, a wait and `import clarion` cost, beside PyOpenCL and NumPy."""

import statistics
import subprocess
import sys
import time
from functools import partial
from operator import setitem

import numpy as np
import pyopencl as cl
from timing import row

import clarion

ITEMS = 64
LAUNCHES = 1000
ROUNDS = 11
FACTORS = [float(i % 7) for i in range(LAUNCHES)]  # a scalar changes at each launch, as a time step would
USUAL, TYPED = "PyOpenCL as usually called", "PyOpenCL with scalar types set"
NAMES = [f"p{i}" for i in range(24)]
SOURCE = f"""
kernel void add(float a, global const float *x, global const float *y, global float *z, int m) {{
    int i = get_global_id(0);
    if (i < m) z[i] += a * x[i] + y[i];
}}
typedef struct {{ float a; float3 shift; int extra; }} Step;
kernel void add_struct(Step s, global const float *x, global const float *y, global float *z, int m) {{
    int i = get_global_id(0);
    if (i < m) z[i] += s.a * x[i] + y[i] + s.shift.y - s.extra;
}}
kernel void wide({", ".join(f"float {name}" for name in NAMES)}, global float *z) {{
    z[get_global_id(0)] += {" + ".join(NAMES)};
}}"""


@clarion.struct
class Step:
    a: clarion.float32 = 0
    shift: clarion.float3 = (1, 2, 3)
    extra: clarion.int32 = 2


def new_record():
    return np.asarray(Step())[()]


class Ours:
    def __init__(self, ctx):
        self.finish = ctx.finish
        self.program = ctx.program(SOURCE)
        self.x, self.y = (ctx.buffer(np.ones(ITEMS, "f4")) for _ in range(2))
        self.z = ctx.zeros(ITEMS, "f4")

    def steady(self):
        program, x, y, z = self.program, self.x, self.y, self.z
        for a in FACTORS:
            program.add[ITEMS](a, x, y, z, ITEMS)

    def swapping(self):
        program, x, y, z = self.program, self.x, self.y, self.z
        for a in FACTORS:
            x, y = y, x
            program.add[ITEMS](a, x, y, z, ITEMS)

    def waiting(self):
        program, x, y, z = self.program, self.x, self.y, self.z
        for a in FACTORS:
            program.add[ITEMS](a, x, y, z, ITEMS).wait()

    def struct(self, step, edit):
        """One object serves every launch, and is edited before each, so a stale copy would give a wrong sum."""
        program, x, y, z = self.program, self.x, self.y, self.z
        for a in FACTORS:
            edit(step, "a", a)
            program.add_struct[ITEMS](step, x, y, z, ITEMS)

    def wide(self):
        program, arguments = self.program, dict.fromkeys(NAMES, 1.0) | {"z": self.z}
        for a in FACTORS:
            arguments["p0"] = a
            program.wide[ITEMS](**arguments)

    def take_result(self):
        result = self.z.read()
        self.z.fill(0).wait()
        return result


class Peer:
    """The same work in PyOpenCL, in a context of its own on the same device."""

    def __init__(self, device):
        context = cl.Context([device._raw])
        self.queue = cl.CommandQueue(context)
        self.finish = self.queue.finish
        self.program = cl.Program(context, SOURCE).build()
        self.add, self.add_typed, self.wide_typed = (cl.Kernel(self.program, name) for name in ("add", "add", "wide"))
        self.add_typed.set_scalar_arg_dtypes([np.float32, None, None, None, np.int32])
        self.wide_typed.set_scalar_arg_dtypes([np.float32] * len(NAMES) + [None])
        self.struct_usual, self.struct_typed = (cl.Kernel(self.program, "add_struct") for _ in range(2))
        self.struct_typed.set_scalar_arg_dtypes([Step.dtype, None, None, None, np.int32])
        flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
        self.x, self.y, self.z = (cl.Buffer(context, flags, hostbuf=np.full(ITEMS, v, "f4")) for v in (1, 1, 0))

    def usual(self):
        """NumPy scalars, with the kernel fetched once: `program.add(...)` would also create one at each call."""
        add, queue, x, y, z = self.add, self.queue, self.x, self.y, self.z
        for a in FACTORS:
            add(queue, (ITEMS,), None, np.float32(a), x, y, z, np.int32(ITEMS))

    def steady(self):
        add, queue, x, y, z = self.add_typed, self.queue, self.x, self.y, self.z
        for a in FACTORS:
            add(queue, (ITEMS,), None, a, x, y, z, ITEMS)

    def swapping(self):
        add, queue, x, y, z = self.add_typed, self.queue, self.x, self.y, self.z
        for a in FACTORS:
            x, y = y, x
            add(queue, (ITEMS,), None, a, x, y, z, ITEMS)

    def waiting(self):
        add, queue, x, y, z = self.add_typed, self.queue, self.x, self.y, self.z
        for a in FACTORS:
            add(queue, (ITEMS,), None, a, x, y, z, ITEMS).wait()

    def struct(self, add, count):
        step, queue, x, y, z = new_record(), self.queue, self.x, self.y, self.z
        for a in FACTORS:
            setitem(step, "a", a)
            add(queue, (ITEMS,), None, step, x, y, z, count(ITEMS))

    def wide(self):
        wide, queue, rest = self.wide_typed, self.queue, [*[1.0] * (len(NAMES) - 1), self.z]
        for a in FACTORS:
            wide(queue, (ITEMS,), None, a, *rest)

    def take_result(self):
        result = np.empty(ITEMS, "f4")
        cl.enqueue_copy(self.queue, result, self.z)
        cl.enqueue_copy(self.queue, self.z, np.zeros(ITEMS, "f4"))
        return result


def microseconds_per_launch(side, loop, expected):
    start = time.perf_counter()
    loop()
    side.finish()
    seconds = time.perf_counter() - start
    np.testing.assert_array_equal(side.take_result(), expected)
    return seconds / LAUNCHES * 1e6


def import_milliseconds(module):
    code = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
    return float(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout) * 1e3


def medians(ours, peer, rounds):
    """The two take turns, so that both meet the same noise. The first round is a warm-up."""
    pairs = [(ours(), peer()) for _ in range(rounds + 1)][1:]
    return statistics.median(a for a, _ in pairs), statistics.median(b for _, b in pairs)


def measure(ctx):
    ours, peer = Ours(ctx), Peer(ctx.device)

    def compare(work, our_loop, peer_loop, peer_name=TYPED, target=None, constant=1):
        expected = sum(FACTORS) + constant * LAUNCHES
        times = medians(
            lambda: microseconds_per_launch(ours, our_loop, expected),
            lambda: microseconds_per_launch(peer, peer_loop, expected),
            ROUNDS,
        )
        return row(work, *times, peer_name, "µs", speed_up=target, charted=our_loop == ours.steady)

    with_record = partial(ours.struct, new_record(), setitem)
    with_dict = partial(ours.struct, {"a": 0, "shift": (1, 2, 3), "extra": 2}, setitem)
    with_instance = partial(ours.struct, Step(), setattr)
    struct_usual = partial(peer.struct, peer.struct_usual, np.int32)
    struct_typed = partial(peer.struct, peer.struct_typed, int)
    yield compare("A checked five-argument launch", ours.steady, peer.usual, USUAL, 3)
    yield compare("A checked five-argument launch", ours.steady, peer.steady, TYPED, 1 / 1.3)
    yield compare("A launch that swaps two buffers", ours.swapping, peer.swapping)
    yield compare("A launch and its wait", ours.waiting, peer.waiting)
    yield compare("A launch with an edited struct", with_record, struct_usual, USUAL, 3)
    yield compare("A launch with an edited struct", with_record, struct_typed, TYPED, 1 / 1.3)
    yield compare("A launch with a struct from a dict", with_dict, struct_typed)
    yield compare("A launch with a `clarion.struct`", with_instance, struct_typed)
    yield compare("A launch with 25 keyword arguments", ours.wide, peer.wide, constant=len(NAMES) - 1)
    imports = medians(lambda: import_milliseconds("clarion"), lambda: import_milliseconds("numpy"), 3)
    yield row("`import clarion`", *imports, "`import numpy`", speed_up=1 / 1.5, charted=False)
