"""Everything that Clarion knows about particular drivers. No other module tests for a vendor or a platform by name.

The kernels' side is include/quirks.h. Longer remedies lie beside this file: library_caches.py for PoCL's cache folder,
trial_build.py for a crash in NVIDIA's compiler, and oclgrind_overloads.cl. A precaution that is taken on every driver
stays with the code that takes it, where a comment names the driver that needs it.
"""

import ctypes
import os
import re
import shutil
import sys
import tempfile
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

import pyopencl as cl

from clarion.compute._devices import library_caches

# Clang-based drivers reject a kernel named main.
PRELUDE = "#define main clarion_main"
# Some drivers fill wrongly past 32-bit sizes.
LARGEST_FILL = 1 << 30
# NVIDIA answers every call with this status once a kernel has crashed.
KERNEL_CRASHED = -9999
DUMMY_PARAMETER = "clarion_dummy"
# NVIDIA imports external memory only in whole large pages.
EXTERNAL_MEMORY_PAGE = 2 << 20
# The macros that drivers define for kernels start with one of these.
MACRO_PREFIXES = ("__", "cl_", "cles_", "CL_", "FP_", "POCL_")
# The optimiser merges accesses and loses their lines, and inlining leaves an LLVM intrinsic that Oclgrind 21.10 cannot
# run. NO_STALE_READS turns off the races that Clarion's own kernels mean to have.
OCLGRIND_OPTIONS = ("-cl-opt-disable", "-fno-inline", "-Dalways_inline=", "-DNO_STALE_READS")

_BARE_KERNEL = re.compile(r"(\b(?:__)?kernel\b[^;{}#]*?\bvoid\s+\w+\s*\()(\s*)(?:void)?(\s*)\)")
_OPAQUE_TYPEDEF = re.compile(r"typedef\s+((?:\w+[ \t]+)?(?:sampler|image[123]d\w*)_t)\s+(\w+)\s*;")
_CHATTER = re.compile(rb"^\d+ (?:warning|error)s?(?: and \d+ errors?)? generated\.\r?\n", re.MULTILINE)
_LOG_CHATTER = re.compile(
    r".*is a kernel, so overriding noinline attribute.*"  # NVIDIA says it of every kernel
    # Intel's CPU runtime reports each stage of a build.
    r"|^(?:Compilation|Linking|Device build) (?:started|done)\r?$|^Options used by backend compiler:.*|^Done\.\r?$"
    r'|^remark: .*|^Kernel "\w+" was (?:not|successfully) vectorized.*',
    re.MULTILINE,
)
_SOFTWARE_GPU = re.compile(r"llvmpipe|softpipe|SwiftShader|Microsoft Basic Render")
_GPU_MAKERS = {
    "nvidia": "nvidia|geforce",
    "amd": r"\bamd\b|\bati\b|radeon|advanced micro",
    "intel": "intel",
    "apple": "apple",
}
_stderr_lock = threading.Lock()


def source_name(reported: str) -> str:
    """A kernel's or parameter's name as it was written. PoCL prefixes those of built-ins, such as `step`."""
    return "main" if reported == "clarion_main" else reported.removeprefix("_cl_")


def with_dummy_parameters(source: str, log: str) -> str:
    """Gives a parameter to kernels that have none, if the log shows the need.

    When asked for parameter names, NVIDIA writes invalid PTX for such a kernel.
    """
    if "Parsing error near '}'" not in log:
        return source
    return _BARE_KERNEL.sub(rf"\1\2int {DUMMY_PARAMETER}\3)", source)


def with_plain_opaque_types(source: str) -> str:
    """Spells out the usual typedefs of samplers and images in parameters, for drivers that mistake them."""
    for type, name in _OPAQUE_TYPEDEF.findall(source):
        if len(re.findall(rf"typedef\b[^;]*\b{name}\s*;|\}}\s*{name}\s*;|#\s*define\s+{name}\b", source)) == 1:
            source = re.sub(rf"\b{name}(?=\s+(?:const\s+)?\w+\s*[,)])", type, source)
    return source


def with_oclgrind_overloads(source: str) -> str:
    """Appends Clarion's own versions of the built-in functions that Oclgrind gets wrong, if the source calls any."""
    if not re.search(r"\b(?:min|max|clamp)\b", source):
        return source
    return f"{source}\n{Path(__file__).with_name('oclgrind_overloads.cl').read_text('utf-8')}"


def mistakes_opaque_typedefs(device: cl.Device) -> bool:
    """PoCL recognises samplers and images by their type's name.

    Behind a typedef, a sampler crashes it and an image reads as garbage.
    """
    return bool(device.platform.name == "Portable Computing Language")


def _is_pocl_cpu(device: cl.Device) -> bool:
    return device.platform.name == "Portable Computing Language" and bool(device.type & cl.device_type.CPU)


def is_oclgrind(platform: cl.Platform) -> bool:
    return bool(platform.name == "Oclgrind")


def hardware_identity(device: cl.Device) -> str:
    """A key that is the same for one device listed by two platforms.

    Each version of PoCL has its own name for the processor.
    """
    return "PoCL" if _is_pocl_cpu(device) else device.name


def why_unusable(device: cl.Device) -> str | None:
    if not (device.available and device.compiler_available):
        return "its driver reports that it is unavailable or has no compiler"
    # PoCL links each kernel as it first runs, and aborts the process if it cannot.
    if _is_pocl_cpu(device) and sys.platform == "linux" and not shutil.which("ld"):
        return "PoCL needs the linker `ld` on PATH: install binutils (apt install binutils, or dnf install binutils)"
    return None


def why_no_devices(platform: cl.Platform) -> str | None:
    """The remedy, for a driver that is installed but offers no device."""
    if platform.name == "rusticl":
        return (
            "Mesa's Rusticl offers a GPU only if RUSTICL_ENABLE names its driver: set RUSTICL_ENABLE=iris for Intel, "
            "radeonsi for AMD, nouveau for NVIDIA or panfrost for Arm Mali"
        )
    return why_cannot_build(platform)


def why_cannot_build(platform: cl.Platform) -> str | None:
    """The remedy, if a build is unsafe now. Ask before each one: PoCL aborts the process if its disk fills up."""
    return library_caches.why_pocl_cannot_build() if platform.name == "Portable Computing Language" else None


def emulates_a_gpu(device: cl.Device) -> bool:
    """Whether it is a graphics driver that runs on the CPU.

    Such a driver is far slower than one made for CPUs, and llvmpipe cannot compile kernels that are tiled for a CPU in
    reasonable time.
    """
    return bool(_SOFTWARE_GPU.search(device.name))


def profiling_tick(device: cl.Device) -> tuple[int, int]:
    """Apple's driver gives the system clock's ticks, which on Apple silicon are 125/3 ns, as if they were 1 ns."""
    if device.platform.name != "Apple":
        return 1, 1
    timebase = (ctypes.c_uint32 * 2)(1, 1)
    ctypes.CDLL("/usr/lib/libSystem.B.dylib").mach_timebase_info(timebase)
    return timebase[0], timebase[1]


def races_in_its_cache(device: cl.Device) -> bool:
    """PoCL reads files that another process may be rewriting. A build then fails, or gives a binary that aborts."""
    return _is_pocl_cpu(device) and sys.platform != "win32"


def lost_a_race(log: str) -> bool:
    """Whether a build failed with no message from the compiler, as PoCL 5's may while another process builds it too."""
    return re.fullmatch(r"Device .* failed to build the program", log) is not None


def compiles_again_for_binary(device: cl.Device) -> bool:
    """PoCL has a cache of its own, and compiles every kernel a second time when it is asked for a binary."""
    return _is_pocl_cpu(device)


def why_compiler_is_broken(log: str) -> str | None:
    """The remedy, if a build log shows that no source at all would compile."""
    if "unknown target CPU" in log:
        return "this PoCL is older than the processor: install a newer one (apt install pocl-opencl-icd)"
    return None


def may_share_with_gl(device: cl.Device) -> bool:
    """NVIDIA shares without listing the extension.

    Others are never tried, as PoCL accepts GL's properties and then ends the process.
    """
    listed = {"cl_khr_gl_sharing", "cl_APPLE_gl_sharing"} & set(device.extensions.split())
    return bool(listed) or device.platform.name == "NVIDIA CUDA"


def uses_share_groups(extensions: Collection[str]) -> bool:
    """Apple shares with OpenGL through a share group, which spans all its devices and replaces the platform."""
    return "cl_APPLE_gl_sharing" in extensions


def gpu_makers(description: str) -> set[str]:
    """The makers that a device's or a renderer's description names. OpenCL and OpenGL spell them differently."""
    return {maker for maker, spellings in _GPU_MAKERS.items() if re.search(spellings, description.lower())}


def has_comparable_uuids(renderer: str) -> bool:
    """Only NVIDIA's OpenCL and OpenGL always give one GPU the same UUID, so only there does a mismatch count."""
    return "nvidia" in renderer.lower()


def offload_advice(vendor: str) -> str:
    """How to make OpenGL on Linux draw with this vendor's discrete GPU."""
    if "nvidia" in vendor.lower():
        return "set __NV_PRIME_RENDER_OFFLOAD=1 and __GLX_VENDOR_LIBRARY_NAME=nvidia"
    return "set DRI_PRIME=1"


def takes_inline_ptx(extensions: Collection[str]) -> bool:
    """Only NVIDIA's compiler takes PTX in `asm`. It has no extension for that, so another of its own stands in."""
    return "cl_nv_pragma_unroll" in extensions


def crashes_on_typos(device: cl.Device) -> bool:
    """NVIDIA's compiler crashes on an unknown name in `(float4)(name)`. See trial_build.py."""
    return device.platform.name == "NVIDIA CUDA"


def mistakes_buffer_offsets(device: cl.Device) -> bool:
    """Copying an image to a buffer, Rusticl takes the offset for pixels, not bytes, and writes past the buffer."""
    return bool(device.platform.name == "rusticl")


def copies_1d_arrays(device: cl.Device) -> bool:
    """Between a 1D image array and a buffer, NVIDIA copies only the first layer."""
    return device.platform.name != "NVIDIA CUDA"


def register_limit(device: cl.Device, registers: int) -> tuple[str, ...]:
    """The options that cap a work-item's registers. Only NVIDIA has one, and it avoids spills at any cost."""
    return (f"-cl-nv-maxrregcount={registers}",) if device.platform.name == "NVIDIA CUDA" else ()


def without_chatter(log: str) -> str:
    return _LOG_CHATTER.sub("", log)


def install_advice() -> str:
    if sys.platform == "darwin":
        return (
            "macOS includes OpenCL, but a virtual machine may have no device. PyOpenCL from pip sees only Apple's "
            "driver, so for PoCL, install Clarion in a conda environment that has conda-forge's pyopencl and pocl"
        )
    if sys.platform == "win32":
        return "install your GPU's driver, or Intel's CPU Runtime for OpenCL"
    return (
        "install your GPU's OpenCL driver, or PoCL for the CPU "
        "(apt install pocl-opencl-icd, dnf install pocl, or on x86-64 pip install pocl-binary-distribution)"
    )


@contextmanager
def quiet_compiler() -> Iterator[None]:
    """Drop the "1 warning generated." that Clang writes to descriptor 2, and pass on anything else written there."""
    with ExitStack() as capture:
        if sys.__stderr__ is not None:
            with suppress(OSError):  # there may be no folder that can be written
                capture.enter_context(captured_stderr())
        yield


@contextmanager
def captured_stderr() -> Iterator[IO[bytes]]:
    """Sends descriptor 2 to a file. What is in the file at the end is passed on, but for Clang's chatter."""
    with tempfile.TemporaryFile() as captured, _stderr_lock, os.fdopen(os.dup(2), "wb") as stderr:
        try:
            os.dup2(captured.fileno(), 2)
            yield captured
        finally:
            os.dup2(stderr.fileno(), 2)
            captured.seek(0)
            stderr.write(_CHATTER.sub(b"", captured.read()))
