import gc
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clarion

pytestmark = pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.2.5", reason="NumPy's DLPack is too old")


class Foreign:
    """Another library's array, which is known only by the protocol."""

    def __init__(self, array, device=(1, 0)):
        self.array, self.device = array, device

    def __dlpack__(self, **options):
        if (options.get("dl_device") or self.device) != (1, 0):
            raise BufferError("not on the host")
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device


@pytest.fixture
def cpu(ctx):
    if not ctx.has_zero_copy:
        pytest.skip("the device does not work in the host's memory")
    return ctx


@pytest.fixture
def gpu(ctx, monkeypatch):
    monkeypatch.setattr(ctx.device, "kind", "gpu")
    return ctx


@pytest.mark.parametrize("type", ["?", "i1", "u8", "f2", "f4", "c16", clarion.float3, clarion.uchar4])
def test_round_trip(ctx, type):
    for shape in 5, (2, 3), 0:
        host = np.zeros(shape, type)
        host[...] = np.random.default_rng(0).integers(0, 99, host.shape)
        buffer = ctx.buffer(host, type)
        assert_array_equal(np.from_dlpack(buffer, device="cpu"), host, strict=True)
        for source in host, Foreign(host), Foreign(host, (2, 0)), buffer:
            assert_array_equal(ctx.from_dlpack(source).read(), host, strict=True)


@pytest.mark.parametrize("memory", ["device", "pinned", "host"])
def test_a_cpu_lends_its_memory(cpu, memory):
    buffer = cpu.zeros(2048, "i4", memory=memory)
    array, copied = np.from_dlpack(buffer[1024:], copy=False), np.from_dlpack(buffer, copy=True)
    array[0] = 5
    buffer.fill(7, offset=1025).wait()
    assert (buffer[1024], array[1], copied.any()) == (5, 7, False)


def test_an_array_outlives_its_buffer_and_context(ctx):
    with clarion.Context(ctx.device) as own:
        buffer = own.empty(1 << 23, "i4")  # so large that freeing it would unmap it
        buffer.fill(7)
        array = np.from_dlpack(buffer, device="cpu")
    del own, buffer
    gc.collect()
    assert (array[::1000] == 7).all()


def test_the_work_of_every_queue_is_awaited(ctx):
    buffer = ctx.zeros(1 << 23, "i4")
    with clarion.Queue(ctx) as queue:
        ctx.finish()
        for value in range(10):
            buffer.fill(value, queue=queue)
        assert np.from_dlpack(buffer, device="cpu")[-1] == 9


def test_a_cpu_works_in_anothers_memory_and_keeps_it_until_done(cpu):
    host = np.zeros(65, "i4")[1:].reshape(8, 8)
    buffer, copied = cpu.from_dlpack(Foreign(host), copy=False), cpu.from_dlpack(host, copy=True)
    buffer.fill(3).wait()
    assert (host == 3).all() and not copied.read().any()
    assert np.shares_memory(np.from_dlpack(buffer), host)
    watched, gate = weakref.ref(host.base), cpu.user_event()
    buffer.fill(4, after=gate)
    del host, buffer
    gc.collect()
    is_kept = watched() is not None
    gate.complete()
    cpu.finish()
    cpu.empty(1, "u1")  # an allocation drops what finished work no longer needs
    assert is_kept and watched() is None


def test_a_misaligned_array_is_not_taken_as_vectors(cpu):
    buffer = cpu.from_dlpack(cpu.host_array(9, "f4")[1:])
    program = cpu.program("kernel void clear(global float4 *x) { *x = 0; }")
    for call in (
        lambda: buffer.view(clarion.float4),
        lambda: program.clear[1](buffer),
        lambda: program.clear[1](buffer.to_pyopencl()),
    ):
        with pytest.raises(clarion.ArgumentError, match="aligned to 16 bytes"):
            call()
    with pytest.raises(clarion.ArgumentError, match=r"adopt it with ctx\.from_dlpack"):
        program.clear[1](Foreign(np.zeros(4, "f4")))


def test_what_cannot_be_shared_is_copied_or_refused(ctx):
    host = np.arange(6).reshape(2, 3)
    frozen = np.frombuffer(host.tobytes(), host.dtype)
    for source, expected in (Foreign(host.T), host.T), (Foreign(frozen), frozen), (Foreign(host, (2, 0)), host):
        assert_array_equal(ctx.from_dlpack(source), expected)
        with pytest.raises(BufferError, match="copy=False"):
            ctx.from_dlpack(source, copy=False)


def test_a_gpu_copies_only_when_asked(gpu):
    host = np.arange(4)
    buffer = gpu.from_dlpack(host)
    host[0] = 9
    assert buffer.__dlpack_device__() == (4, 0)
    for copy in None, True:
        assert np.from_dlpack(buffer, device="cpu", copy=copy).tolist() == [0, 1, 2, 3]
    for call, message in [
        (lambda: np.from_dlpack(buffer), 'device="cpu"'),
        (lambda: np.from_dlpack(buffer, device="cpu", copy=False), "copy=False"),
        (lambda: gpu.from_dlpack(host, copy=False), "copy=False"),
    ]:
        with pytest.raises(BufferError, match=message):
            call()
    gpu.from_dlpack(buffer, copy=False).fill(1)
    assert buffer[0] == 1


def test_bad_use_is_named(ctx):
    buffer = ctx.zeros(4, "f4")
    for call, message in [
        (lambda: np.from_dlpack(ctx.zeros(1, "i4,f4"), device="cpu"), "no type for a struct"),
        (lambda: buffer.__dlpack__(stream=1), "stream"),
        (lambda: buffer.__dlpack__(dl_device=(2, 0)), "only to the host"),
        (lambda: ctx.from_dlpack([1, 2]), "__dlpack__"),
        (lambda: ctx.from_dlpack(buffer, copy="no"), "True or False"),
        (lambda: ctx.from_dlpack(Foreign(np.zeros(1, "i4,f4"))), "cannot take a Foreign"),
    ]:
        with pytest.raises(clarion.Error, match=message):
            call()
    with buffer.map(), pytest.raises(clarion.ArgumentError, match="mapped"):
        np.from_dlpack(buffer, device="cpu")
