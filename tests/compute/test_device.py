import sys

import pyopencl as cl
import pytest

import clarion
from clarion.cli._info import info
from clarion.compute.selection import choose

POCL = "Portable Computing Language"


class Hardware:
    def __init__(self, **fields):
        vars(self).update(fields)


class Platform:
    """Stands in for a driver. Each device is a name, a type and any other fields that differ from the usual."""

    def __init__(self, name, *devices, driver="1.0"):
        self.name = name
        usual = dict.fromkeys(["global_mem_size", "max_mem_alloc_size", "local_mem_size", "max_compute_units"], 8)
        usual |= dict.fromkeys(
            ["available", "compiler_available", "max_work_group_size", "native_vector_width_float"], 1
        )
        usual |= {"vendor": name, "platform": self, "version": "OpenCL", "driver_version": driver, "extensions": ""}
        usual |= {"max_work_item_sizes": [1, 1, 1], "host_unified_memory": False}
        self.devices = [Hardware(**usual | dict(extra), name=n, type=kind) for n, kind, *extra in devices]

    def get_devices(self):
        if not self.devices:
            raise cl.Error("no devices")
        return self.devices


@pytest.fixture
def crowded(monkeypatch):
    cpu, gpu = cl.device_type.CPU, cl.device_type.GPU
    platforms = [
        Platform("Empty"),
        Platform(POCL, ("pthread", cpu), driver="3.0-rc2"),
        Platform(POCL, ("cpu-haswell", cpu), driver="5.0"),
        Platform("Intel", ("Iris", gpu, ("host_unified_memory", True), ("max_compute_units", 96))),
        Platform("NVIDIA", ("H200", gpu), ("H200", gpu)),
    ]
    monkeypatch.setattr(cl, "get_platforms", lambda: platforms)
    monkeypatch.delenv("CLARION_DEVICE", raising=False)


def test_gpus_come_first_and_duplicates_are_dropped(crowded):
    assert [device.name for device in clarion.devices()] == ["H200", "H200", "Iris", "cpu-haswell"]


@pytest.mark.parametrize(
    ("selector", "name"),
    [(None, "H200"), ("CPU", "cpu-haswell"), ("intel", "Iris"), (2, "Iris"), ("3", "cpu-haswell"), ("rc2", "pthread")],
)
def test_choice(crowded, selector, name):
    assert choose(selector).name == name


def test_the_variable_only_sets_the_default(crowded, monkeypatch):
    monkeypatch.setenv("CLARION_DEVICE", "cpu")
    assert (choose(None).kind, choose("gpu").kind) == ("cpu", "gpu")


@pytest.mark.parametrize("selector", ["radeon", 5, -1])
def test_no_match_lists_the_devices(crowded, selector):
    with pytest.raises(clarion.DeviceError, match=f"matches '{selector}'.*2: Iris"):
        clarion.Context(selector)


def test_no_driver_says_what_to_install(monkeypatch):
    def fail():
        raise cl.Error("PLATFORM_NOT_FOUND_KHR")

    monkeypatch.setattr(cl, "get_platforms", fail)
    assert clarion.devices() == []
    with pytest.raises(clarion.DeviceError, match=r"no OpenCL device was found: .*install"):
        clarion.Context()


@pytest.mark.skipif(sys.platform != "linux", reason="PoCL needs `ld` only on Linux")
def test_pocl_is_refused_without_a_linker(crowded, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert {device.kind for device in clarion.devices()} == {"gpu"}
    with pytest.raises(clarion.DeviceError, match="binutils"):
        clarion.Context("cpu")


@pytest.mark.parametrize(
    ("filters", "names"),
    [
        ({"kind": "cpu"}, ["cpu-haswell"]),
        ({"version": "2.1"}, ["Iris"]),
        ({"extensions": "cl_khr_fp16"}, ["Iris"]),
        ({"extensions": ["cl_khr_fp16", "cl_khr_fp64"]}, []),
        ({"gl_sharing": True}, ["Iris"]),
        ({"kind": "gpu", "gl_sharing": False}, ["H200", "H200"]),
        ({"where": lambda device: "rc" in device.driver}, ["pthread"]),
    ],
)
def test_filters(crowded, filters, names):
    vars(cl.get_platforms()[3].devices[0]).update(version="OpenCL 3.0 NEO", extensions="cl_khr_fp16 cl_khr_gl_sharing")
    assert [device.name for device in clarion.devices(**filters)] == names


@pytest.mark.parametrize("filters", [{"kind": "fast"}, {"version": 1.2}, {"extensions": 5}, {"where": "gpu"}])
def test_bad_filters_are_refused(filters):
    with pytest.raises(clarion.ArgumentError, match=next(iter(filters))):
        clarion.devices(**filters)


def test_choice_by_a_function(crowded):
    assert choose(lambda device: device.compute_units).name == "Iris"
    assert choose(lambda device: device.kind == "cpu").name == "cpu-haswell"
    assert choose(lambda device: 0 if device.kind == "cpu" else -1).name == "cpu-haswell"
    with pytest.raises(clarion.DeviceError, match="matches the function"):
        choose(lambda device: None)
    with pytest.raises(clarion.ArgumentError, match="gives a number"):
        choose(lambda device: device.name)


def test_one_context_cannot_span_platforms(crowded):
    with pytest.raises(clarion.ArgumentError, match=r"H200.*Iris.*a context for each"):
        clarion.Context(["nvidia", "intel"])


@pytest.mark.parametrize("kind", [cl.device_type.CPU, cl.device_type.GPU])
def test_a_software_gpu_comes_after_pocl(monkeypatch, kind):
    rusticl = Platform("rusticl", ("llvmpipe (LLVM 19.1.7, 256 bits)", kind, ("max_compute_units", 64)), driver="26.1")
    monkeypatch.setattr(cl, "get_platforms", lambda: [rusticl, Platform(POCL, ("pthread", cl.device_type.CPU))])
    monkeypatch.delenv("CLARION_DEVICE", raising=False)
    assert choose(None).name == "pthread"
    assert choose("rusticl") == clarion.devices()[1]


def test_rusticl_without_devices_says_what_to_set(crowded, monkeypatch, capsys):
    cl.get_platforms().append(Platform("rusticl"))
    with pytest.raises(clarion.DeviceError, match=r"matches 'radeon'.*RUSTICL_ENABLE=iris.*radeonsi"):
        clarion.Context("radeon")
    monkeypatch.setattr("clarion.cli._gl_probe.sharing", lambda: {"route": None, "error": "none"})
    monkeypatch.setattr("clarion.cli._report._image_formats", lambda device: {})
    monkeypatch.setattr(clarion.Device, "limits", {})
    info()
    assert "set RUSTICL_ENABLE=iris" in capsys.readouterr().out
    del cl.get_platforms()[:-1]
    with pytest.raises(clarion.DeviceError, match=r"no OpenCL device was found: .*RUSTICL_ENABLE"):
        clarion.Context()
