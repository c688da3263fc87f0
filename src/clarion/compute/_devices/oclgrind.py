"""Loads Oclgrind, a simulator of an OpenCL device, into a running process. Its own launcher must start the process."""

import ctypes
import functools
import os
import shutil
import sys
from pathlib import Path

import pyopencl as cl

from clarion.compute._devices import library_caches, loader, quirks
from clarion.errors import DeviceError

# Where its driver lies, from the folder above its launcher's.
_DRIVERS = ("lib*/oclgrind/liboclgrind-rt-icd.so", "lib*/liboclgrind-rt-icd.*", "lib/oclgrind-rt-icd.dll")


@functools.cache
def platform() -> cl.Platform | None:
    """Oclgrind's platform, or None if it is not installed."""
    launcher = shutil.which("oclgrind")
    prefix = Path(launcher).resolve().parents[1] if launcher else None
    driver = next((path for pattern in _DRIVERS for path in prefix.glob(pattern)), None) if prefix else None
    if driver is None:  # it may be registered as any other driver is
        with library_caches.usable_folders():
            return next(filter(quirks.is_oclgrind, loader.platforms()), None)
    # Mesa's OpenGL loads another LLVM for the whole process, and Oclgrind crashes if it calls that in place of its own.
    has_other_llvm = sys.platform == "linux" and hasattr(ctypes.CDLL(None), "LLVMContextCreate")
    try:
        library = ctypes.CDLL(str(driver), os.RTLD_DEEPBIND if has_other_llvm else ctypes.DEFAULT_MODE)
    except OSError as error:
        raise DeviceError(f"cannot load Oclgrind: {error}") from None
    handle = ctypes.c_void_p()
    library.clIcdGetPlatformIDsKHR(1, ctypes.byref(handle), None)
    return cl.Platform.from_int_ptr(handle.value or 0)


def report_everything() -> None:
    """Sets what Oclgrind reads as each context is made."""
    # Its limit on messages is for the whole process, and a notebook goes on after a fault.
    os.environ.update(OCLGRIND_DATA_RACES="1", OCLGRIND_MAX_ERRORS=str(2**31 - 1))
    os.environ.pop("OCLGRIND_LOG", None)  # messages are read from descriptor 2
