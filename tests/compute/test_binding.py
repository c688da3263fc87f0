"""PyOpenCL, its loader and the caches of the libraries under it, in unusual processes."""

import ctypes.util
import os
import re
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pyopencl as cl
import pytest
from packaging.requirements import Requirement

import clarion
from clarion.compute._devices import library_caches, quirks

SOURCES = Path(clarion.__file__).parent
# Public calls would add PyOpenCL's cache and warnings to a build, and microseconds to each launch and transfer.
PRIVATE_NAMES = {
    "_cl": cl,
    "_PYOPENCL_NO_CACHE": cl,
    "_Program": cl._cl,
    "_build": getattr(cl._cl, "_Program", None),
    "_set_arg_buf": cl.Kernel,
    **{
        f"_enqueue_{verb}_{what}": cl._cl
        for verb in ("read", "write", "copy")
        for what in ("buffer", "buffer_rect", "image")
    },
    **{f"_enqueue_{name}": cl._cl for name in ("fill_buffer", "copy_image_to_buffer", "copy_buffer_to_image")},
}
RUN = """
import clarion
ctx = clarion.Context(DEVICE)
out = ctx.zeros(1, "i4")
ctx.program("kernel void put(global int *out) { *out = 42; }").put[1](out)
print(out.read()[0])
"""
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it is about Linux's loader and PoCL")


def test_pyopencl_has_the_private_names_that_are_used():
    text = "\n".join(path.read_text("utf-8") for path in (SOURCES / "compute").rglob("*.py"))
    pattern = r"(?:\bcl|\b_cl)\.(_[A-Za-z]\w*)|\.(_enqueue_\w+|_set_arg\w*|_build(?=\())"
    used = {"".join(found) for found in re.findall(pattern, text) + re.findall(r"\._cl\.(_[A-Za-z]\w*)", text)}
    assert used == PRIVATE_NAMES.keys()
    assert [name for name, owner in PRIVATE_NAMES.items() if not hasattr(owner, name)] == []


def test_pyopencl_has_an_upper_bound():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]
    (wanted,) = (each.specifier for each in map(Requirement, project["dependencies"]) if each.name == "pyopencl")
    year, series = cl.VERSION[:2]
    assert cl.VERSION_TEXT in wanted and f"{year}.{series + 1}" not in wanted


@pytest.fixture
def pips_pocl():
    if not (Path(cl.__file__).parent / ".libs/pocl.icd").exists():
        pytest.skip("pip has no PoCL for this processor")
    return "3.0-rc2"


@on_linux
def test_pips_pocl_is_found_beside_a_global_system_loader(python, pips_pocl, tmp_path):
    if not ctypes.util.find_library("OpenCL"):
        pytest.skip("the system has no OpenCL loader")
    script = "import ctypes; ctypes.CDLL('libOpenCL.so.1', ctypes.RTLD_GLOBAL)" + RUN.replace("DEVICE", repr(pips_pocl))
    run = python("-c", script, OCL_ICD_VENDORS=str(tmp_path))
    # On the newest processors, that PoCL's own refusal to compile shows that it was found.
    assert (run.stdout, run.stderr) == ("42\n", "") or "this PoCL is older than the processor" in run.stderr


@on_linux
def test_kernels_run_when_no_cache_folder_can_be_made(python, tmp_path):
    (tmp_path / "file").touch()  # a read-only folder would not stop root
    script = f"import os; os.environ.pop('POCL_CACHE_DIR', None){RUN.replace('DEVICE', '')}"
    script += "print(os.environ.get('POCL_CACHE_DIR'))"
    run = python("-c", script, XDG_CACHE_HOME=str(tmp_path / "file"), CLARION_CACHE="", TMPDIR=str(tmp_path))
    assert run.stdout == "42\nNone\n", run.stderr


@pytest.fixture
def unstarted(monkeypatch, tmp_path):
    """PoCL's folder is tmp_path/given, and the temporary one tmp_path/temporary. Gives the names of the full ones."""
    full, usage = set(), shutil.disk_usage(tmp_path)
    for name in "given", "temporary":
        (tmp_path / name).mkdir()
    monkeypatch.setenv("POCL_CACHE_DIR", str(tmp_path / "given"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    monkeypatch.setattr(library_caches, "_is_checked", False)
    monkeypatch.setattr(library_caches, "_pocl_folder", None)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=0 if full & set(path.parts) else 2**40))
    return full


@on_linux
def test_a_full_folder_that_was_asked_for_is_replaced_with_a_warning(unstarted, tmp_path):
    unstarted.add("given")
    with pytest.warns(clarion.ClarionWarning, match="given: its disk is nearly full"), library_caches.usable_folders():
        assert Path(os.environ["POCL_CACHE_DIR"]).parent == tmp_path / "temporary"
    assert os.environ["POCL_CACHE_DIR"] == str(tmp_path / "given")
    assert library_caches.why_pocl_cannot_build() is None


@on_linux
@pytest.mark.parametrize("spare", ["full", "open to others"])
def test_with_no_replacement_the_folder_is_named(unstarted, tmp_path, monkeypatch, spare):
    unstarted.update(["given", "temporary"] if spare == "full" else ["given"])
    if spare != "full":
        library_caches._private_folder().chmod(0o777)
    pocl = SimpleNamespace(name="Portable Computing Language", get_devices=list)
    monkeypatch.setattr(cl, "get_platforms", lambda: [pocl])
    with pytest.raises(clarion.DeviceError, match=r"cache folder \S+given \(its disk is nearly full\).*POCL_CACHE_DIR"):
        clarion.Context()


def test_a_folder_that_fills_up_stops_the_build_before_the_driver_aborts(ctx, monkeypatch):
    monkeypatch.setattr(quirks, "why_cannot_build", lambda platform: "its disk is full")
    with pytest.raises(clarion.DeviceError, match=r"cannot compile for .*: its disk is full"):
        ctx.program("kernel void k(int n) {}")


def test_the_compiler_runs_with_no_temporary_folder(ctx, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert list(ctx.program("kernel void k(int n) {}", cache=False)) == ["k"]
