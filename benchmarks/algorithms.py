"""Sort and scan, beside PyOpenCL's RadixSort, and torch on a GPU or NumPy on a CPU.

Every sort starts from the same random keys. Clarion's works in place, so its time includes copying them back first.
"""

import numpy as np
import pyopencl.algorithm
from timing import copy_share, milliseconds, row

from clarion import algorithms


class Cuda:
    """What `milliseconds` needs of a context."""

    def __init__(self):
        import torch

        self.finish, self.array = torch.cuda.synchronize, lambda host: torch.from_numpy(host).cuda()


def compare_sorts(ctx, power, cuda):
    timing = {} if cuda else {"repeats": 1, "rounds": 3}
    host = np.random.default_rng(1).integers(-(2**31), 2**31, 2**power, "i4")
    unsorted, keys, values = ctx.buffer(host), ctx.buffer(host), ctx.buffer(np.arange(len(host), dtype="u4"))
    algorithms.sort(keys, values)
    order = values.read()
    assert (keys.read() == host[order]).all()

    def sort():
        unsorted.copy_to(keys)
        algorithms.sort(keys, values)

    work, ours = f"Sort 2^{power} 32-bit keys with values", milliseconds(ctx, sort, **timing)
    if cuda:
        share = copy_share(ctx, 4 * (keys.nbytes + values.nbytes), ours)  # four passes, each of eight bits
        tensor = cuda.array(host)
        assert (tensor.sort(stable=True).indices.cpu().numpy() == order).all()
        yield row(
            work,
            ours,
            milliseconds(cuda, lambda: tensor.sort(stable=True)),
            "`torch.sort`",
            columns=share,
            speed_up=1,
        )
    else:
        assert (host.argsort(kind="stable") == order).all()
        yield row(
            work, ours, milliseconds(ctx, lambda: host.argsort(kind="stable"), **timing), "NumPy's stable `argsort`"
        )

    radix = pyopencl.algorithm.RadixSort(
        ctx.to_pyopencl(), "int *keys, unsigned *values", "keys[i] ^ 0x80000000u", ["keys", "values"]
    )
    values.write(np.arange(len(host), dtype="u4"))
    arrays = unsorted.to_pyopencl(), values.to_pyopencl()
    assert (radix(*arrays)[0][1].get() == order).all()
    yield row(
        work,
        ours,
        milliseconds(ctx, lambda: radix(*arrays), 1, 3 if cuda else 1),
        "PyOpenCL's `RadixSort`",
        speed_up=cuda and 15,
    )


def compare_scans(ctx, power, cuda):
    host = np.random.default_rng(1).integers(0, 100, 2**power, "i4")
    x, out, sums = ctx.buffer(host), ctx.empty(len(host), "i4"), host.cumsum(dtype="i4")
    work = f"Scan 2^{power} 32-bit integers"
    ours = milliseconds(ctx, lambda: algorithms.scan(x, out, inclusive=True))
    assert (out.read() == sums).all()
    share = copy_share(ctx, x.nbytes, ours)
    if cuda:
        tensor = cuda.array(host)
        assert (tensor.cumsum(0, dtype=tensor.dtype).cpu().numpy() == sums).all()
        yield row(
            work,
            ours,
            milliseconds(cuda, lambda: tensor.cumsum(0, dtype=tensor.dtype)),
            "`torch.cumsum`",
            columns=share,
            speed_up=1 / 1.6,
        )
    else:
        yield row(
            work, ours, milliseconds(ctx, lambda: host.cumsum(dtype="i4", out=sums)), "NumPy's `cumsum`", columns=share
        )


def measure(ctx):
    cuda = Cuda() if ctx.device.kind == "gpu" else None
    yield from compare_sorts(ctx, 24 if cuda else 22, cuda)
    yield from compare_scans(ctx, 24 if cuda else 22, cuda)
