"""OpenCL for real-time work. Names load on first use, so importing this starts no driver."""

# ruff: noqa: F405

import importlib
from typing import TYPE_CHECKING

from clarion.errors import ArgumentError, BuildError, DeviceError, Error, FileError, SceneError, SimulationError

__all__ = [  # noqa: RUF022
    "ArgumentError", "BuildError", "DeviceError", "Error", "FileError", "SceneError", "SimulationError",
    "Buffer", "Context", "Device", "Event", "Image", "ImageFormat", "Kernel", "KernelParameter", "Launch", "Local",
    "LocalPerItem", "Program", "Queue", "ReadEvent", "Sampler", "devices",
    "EventTimes", "Profile", "ProfileRow", "UserEvent", "live_objects",
    "MemoryMap",
    "DataType", "char", "uchar", "short", "ushort", "int32", "uint32", "int64", "uint64", "half", "float32", "float64",
    "char2", "char3", "char4", "char8", "char16", "uchar2", "uchar3", "uchar4", "uchar8", "uchar16",
    "short2", "short3", "short4", "short8", "short16", "ushort2", "ushort3", "ushort4", "ushort8", "ushort16",
    "int2", "int3", "int4", "int8", "int16", "uint2", "uint3", "uint4", "uint8", "uint16",
    "long2", "long3", "long4", "long8", "long16", "ulong2", "ulong3", "ulong4", "ulong8", "ulong16",
    "float2", "float3", "float4", "float8", "float16", "double2", "double3", "double4", "double8", "double16",
    "struct",
]  # fmt: skip

_PACKAGES = ("algorithms", "compute", "geometry", "gl", "particles", "render", "scene", "types")

if TYPE_CHECKING:
    from clarion import algorithms as algorithms
    from clarion import geometry as geometry
    from clarion import gl as gl
    from clarion import particles as particles
    from clarion import render as render
    from clarion import scene as scene
    from clarion.compute import *  # noqa: F403
    from clarion.types import *  # noqa: F403

    __version__: str
else:

    def __getattr__(name: str) -> object:
        if name in _PACKAGES:
            value = importlib.import_module(f"clarion.{name}")
        elif name in __all__:
            types = importlib.import_module("clarion.types")
            value = getattr(types if name in types.__all__ else importlib.import_module("clarion.compute"), name)
        elif name == "__version__":
            value = importlib.import_module("importlib.metadata").version("clarion")
        else:
            raise AttributeError(f"module 'clarion' has no attribute {name!r}")
        globals()[name] = value
        return value


def __dir__() -> list[str]:
    return [*__all__, *_PACKAGES]
