"""OpenCL's scalar and vector types, and structs declared in Python.

A number from 2 to 16 counts lanes, as in OpenCL C: `int8` is eight ints and `float16` is sixteen floats.
"""

from clarion.types._datatype import BY_NAME as _BY_NAME
from clarion.types._datatype import DataType
from clarion.types._datatype import vectors_of as _vectors_of
from clarion.types._structs import struct

__all__ = [  # noqa: RUF022
    "DataType", "char", "uchar", "short", "ushort", "int32", "uint32", "int64", "uint64", "half", "float32", "float64",
    "char2", "char3", "char4", "char8", "char16", "uchar2", "uchar3", "uchar4", "uchar8", "uchar16",
    "short2", "short3", "short4", "short8", "short16", "ushort2", "ushort3", "ushort4", "ushort8", "ushort16",
    "int2", "int3", "int4", "int8", "int16", "uint2", "uint3", "uint4", "uint8", "uint16",
    "long2", "long3", "long4", "long8", "long16", "ulong2", "ulong3", "ulong4", "ulong8", "ulong16",
    "float2", "float3", "float4", "float8", "float16", "double2", "double3", "double4", "double8", "double16",
    "struct",
]  # fmt: skip

char = _BY_NAME["char"]
uchar = _BY_NAME["uchar"]
short = _BY_NAME["short"]
ushort = _BY_NAME["ushort"]
int32 = _BY_NAME["int"]
uint32 = _BY_NAME["uint"]
int64 = _BY_NAME["long"]
uint64 = _BY_NAME["ulong"]
half = _BY_NAME["half"]
float32 = _BY_NAME["float"]
float64 = _BY_NAME["double"]

char2, char3, char4, char8, char16 = _vectors_of("char")
uchar2, uchar3, uchar4, uchar8, uchar16 = _vectors_of("uchar")
short2, short3, short4, short8, short16 = _vectors_of("short")
ushort2, ushort3, ushort4, ushort8, ushort16 = _vectors_of("ushort")
int2, int3, int4, int8, int16 = _vectors_of("int")
uint2, uint3, uint4, uint8, uint16 = _vectors_of("uint")
long2, long3, long4, long8, long16 = _vectors_of("long")
ulong2, ulong3, ulong4, ulong8, ulong16 = _vectors_of("ulong")
float2, float3, float4, float8, float16 = _vectors_of("float")
double2, double3, double4, double8, double16 = _vectors_of("double")
