"""Laptops, macOS, Windows and Slurm, as fakes of their drivers and libraries."""

import ctypes
import os
import subprocess
import sys
import warnings
from contextlib import nullcontext
from types import SimpleNamespace

import moderngl
import numpy as np
import pytest

import clarion
from clarion import gl
from clarion.compute import Kernel
from clarion.compute._devices import quirks
from clarion.distributed import mpi
from clarion.gl import _choice, current
from clarion.render._sprites import headless
from clarion.scene import Player, Scene


def gpu(name, vendor, units, discrete):
    return SimpleNamespace(
        name=name, vendor=vendor, kind="gpu", compute_units=units, is_discrete=discrete, extensions=()
    )


IRIS, RADEON = gpu("Intel(R) Iris(R) Xe", "Intel", 96, False), gpu("Radeon RX 7600M", "AMD", 14, True)
RTX, SMALL_RTX = (
    gpu("NVIDIA RTX 4090", "NVIDIA Corporation", 128, True),
    gpu("NVIDIA T400", "NVIDIA Corporation", 6, True),
)


@pytest.mark.parametrize(
    ("platform", "listed", "drawing", "remedy"),
    [
        ("linux", [RTX, IRIS], IRIS, "Iris.* faster NVIDIA RTX 4090.*__NV_PRIME_RENDER_OFFLOAD=1.*CLARION_DEVICE=0"),
        ("linux", [RADEON, IRIS], IRIS, "DRI_PRIME=1"),
        ("linux", [RTX, SMALL_RTX], SMALL_RTX, "T400.* faster NVIDIA RTX 4090"),
        ("win32", [RTX, IRIS], IRIS, "High performance"),
        ("darwin", [RADEON, IRIS], IRIS, "graphics switching"),
        ("linux", [RTX, IRIS], RTX, None),
        ("linux", [RTX, RADEON], RADEON, None),  # makers' units do not compare
        ("linux", [IRIS], IRIS, None),
    ],
)
def test_a_better_device_that_is_passed_over_is_named(monkeypatch, platform, listed, drawing, remedy):
    api = SimpleNamespace(vendor=drawing.vendor, renderer=drawing.name, device_uuid=lambda: None)
    monkeypatch.delenv("CLARION_DEVICE", raising=False)
    monkeypatch.setattr(_choice, "current_context", lambda: None)
    monkeypatch.setattr(_choice, "Api", lambda native: api)
    monkeypatch.setattr(_choice, "devices", lambda: listed)
    monkeypatch.setattr(_choice, "choose", lambda device: device)
    monkeypatch.setattr(_choice, "_open", lambda device, *rest: device)
    monkeypatch.setattr("clarion.gl._matching.sys", SimpleNamespace(platform=platform, executable="python.exe"))
    with warnings.catch_warnings(action="error"):
        assert gl.context(drawing) is drawing
        with pytest.warns(clarion.ClarionWarning, match=remedy) if remedy else nullcontext():
            assert gl.context() is drawing


def test_apples_ticks_become_nanoseconds(ctx, monkeypatch):
    def mach_timebase_info(timebase):
        timebase[:] = 125, 3

    with monkeypatch.context() as apple:
        apple.setattr(ctypes, "CDLL", lambda name: SimpleNamespace(mach_timebase_info=mach_timebase_info))
        ticks = [quirks.profiling_tick(SimpleNamespace(platform=SimpleNamespace(name=n))) for n in ("Apple", "Other")]
    assert ticks == [(125, 3), (1, 1)]
    monkeypatch.setattr(ctx.device, "_tick", (5, 3))  # NVIDIA counts from 1970, and 125/3 of that overflows
    launch, out = ctx.program("kernel void put(global int *out) { *out = 42; }").put[1], ctx.zeros(1, "i4")
    with ctx.profile() as profile:
        event = launch(out)
    seconds, raw = event.duration, event.to_pyopencl().profile
    assert seconds == profile["put"].total == pytest.approx((raw.end - raw.start) * 5 / 3e9, abs=1e-9)
    assert event.times.queued == raw.queued * 5 // 3


@pytest.mark.parametrize("name", ["lorenz", "dam-break", "raytracing"])
def test_scenes_are_drawn_within_the_groups_of_apples_cpu(ctx, monkeypatch, name):
    def picture():
        options = {"samples": 1} if name == "raytracing" else {"particles": 500}
        return next(Player(ctx, Scene(name), size=(45, 27), **options).frames(1))

    def limited(kernel, *arguments):
        make(kernel, *arguments)
        kernel.max_group = min(kernel.max_group, 1 if kernel.local_memory else 128)  # those with barriers take one

    if ctx.device.kind != "cpu":
        pytest.skip("a GPU's tilings need large groups")
    usual, make = picture(), Kernel.__init__
    monkeypatch.setattr(ctx.device, "max_group_shape", (1024, 1, 1))
    monkeypatch.setattr(Kernel, "__init__", limited)
    assert len(np.unique(usual)) > 20
    np.testing.assert_allclose(picture(), usual, atol=1)


@pytest.mark.parametrize("platform", ["darwin", "win32"])
@pytest.mark.parametrize("before", [None, 2**40 + 1])
def test_the_headless_context_does_not_stay_current(monkeypatch, platform, before):
    state = SimpleNamespace(current=before)

    class Context:
        """As glcontext's for these systems: it is current once made, and `with` goes back to what was current."""

        def __init__(self, **settings):
            state.current = 7

        def __enter__(self):
            self.last, state.current = state.current, 7

        def __exit__(self, *details):
            state.current = self.last

    def make_current(*handles):
        assert [handle.value for handle in handles[:-1]] == [99] * (platform == "win32")
        state.current = handles[-1].value

    names = {
        "darwin": ("CGLGetCurrentContext", "CGLSetCurrentContext"),
        "win32": ("wglGetCurrentContext", "wglMakeCurrent"),
    }
    calls = dict(zip(names[platform], (lambda: state.current, make_current), strict=True))
    monkeypatch.setattr(current, "_load", lambda name: SimpleNamespace(**calls, wglGetCurrentDC=lambda: 99))
    monkeypatch.setattr(current, "sys", SimpleNamespace(platform=platform))
    monkeypatch.setattr(moderngl, "create_context", Context)
    assert isinstance(headless.headless_context.__wrapped__(), Context)
    assert state.current == before


def test_advice_suits_macos(monkeypatch):
    def refuse(**settings):
        raise RuntimeError("cannot choose pixel format")

    for module in quirks, headless:
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(moderngl, "create_context", refuse)
    assert "conda-forge's pyopencl and pocl" in quirks.install_advice()
    with pytest.raises(clarion.DeviceError, match=r"pixel format\. If a window"):
        headless.headless_context.__wrapped__()


@pytest.mark.skipif(sys.platform != "linux", reason="Slurm's tasks are looked up in /proc")
@pytest.mark.parametrize(
    ("task", "more", "expected"),
    [
        ("shell", {}, (0, 1)),
        ("hidden", {}, (0, 1)),
        ("shell", {"PMI_SIZE": "4", "PMI_RANK": "0"}, (0, 1)),  # srun --mpi=pmi2 --pty bash
        ("shell", {"PMI_SIZE": "2", "PMI_RANK": "1", "MPI_LOCALNRANKS": "2"}, (1, 2)),  # MPICH's mpiexec in the shell
        ("shell", {"OMPI_COMM_WORLD_SIZE": "2", "OMPI_COMM_WORLD_RANK": "1"}, (1, 2)),
        ("clarion", {}, (0, 4)),  # a further srun in the shell
        ("script", {}, (0, 4)),
        ("script", {"SLURM_PROCID": "3"}, (3, 4)),
    ],
)
def test_the_shell_of_srun_is_not_a_job(monkeypatch, task, more, expected):
    keyboard, terminal = os.openpty()
    with subprocess.Popen(["sleep", "60"], stdin=terminal if task == "shell" else subprocess.DEVNULL) as process:
        try:
            pid = {"clarion": os.getpid(), "hidden": 0}.get(task, process.pid)
            step = {
                "SLURM_STEP_NUM_TASKS": "4",
                "SLURM_PROCID": "0",
                "SLURM_PTY_PORT": "40405",
                "SLURM_TASK_PID": str(pid),
            }
            monkeypatch.setattr(mpi, "os", SimpleNamespace(environ=step | more, getpid=os.getpid))
            assert mpi.launched() == expected
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)
