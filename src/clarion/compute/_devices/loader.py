"""The ICD loader, which finds the drivers. Only the one in PyOpenCL's wheel finds a PoCL installed by pip."""

import ctypes
import functools
import os
import sys
from contextlib import suppress
from pathlib import Path

import pyopencl as cl


@functools.cache
def loader() -> ctypes.CDLL:
    """The ICD loader that PyOpenCL is linked to. The system's may know other drivers."""
    if sys.platform == "win32":
        bundled = (Path(cl.__file__).parents[1] / "pyopencl.libs").glob("opencl-*.dll")
        return ctypes.WinDLL(str(next(bundled, "OpenCL.dll")))
    # A name is also looked up in what the library links to: on macOS Apple's framework, or conda's loader.
    return ctypes.CDLL(cl._cl.__file__)


def platforms() -> list[cl.Platform]:
    found: list[cl.Platform] = []
    with suppress(cl.Error):  # how a loader says that there are none
        found += cl.get_platforms()
    if _is_displaced():
        # Any loader can call any driver's objects. RTLD_DEEPBIND would crash a host with its own malloc.
        handles, count = (ctypes.c_void_p * 64)(), ctypes.c_uint32()
        loader().clGetPlatformIDs(len(handles), handles, ctypes.byref(count))
        own = [cl.Platform.from_int_ptr(handle) for handle in handles[: count.value] if handle]
        found += [platform for platform in own if platform not in found]
    return found


def _is_displaced() -> bool:
    """Whether the host has loaded the system's loader globally, as Debian's Blender does, so that PyOpenCL calls it.

    A tool that stands in for all the drivers, such as Oclgrind, does not count.
    """
    if sys.platform != "linux":
        return False
    try:
        first, system = ctypes.CDLL(None), ctypes.CDLL("libOpenCL.so.1", os.RTLD_NOLOAD)
        return len({ctypes.cast(each.clGetPlatformIDs, ctypes.c_void_p).value for each in (first, system)}) == 1
    except (OSError, AttributeError):
        return False
