"""OpenCL's scalar and vector types, and structs declared in Python.

A number from 2 to 16 counts lanes, as in OpenCL C: `int8` is eight ints and `float16` is sixteen floats.
"""

from typing import Any as _Any

from clarion.types.datatype import BY_NAME as _BY_NAME
from clarion.types.datatype import DataType
from clarion.types.structs import struct

__all__ = [  # noqa: RUF022
    "DataType", "char", "uchar", "short", "ushort", "int32", "uint32", "int64", "uint64", "half", "float32", "float64",
    "char2", "char3", "char4", "char8", "char16", "uchar2", "uchar3", "uchar4", "uchar8", "uchar16",
    "short2", "short3", "short4", "short8", "short16", "ushort2", "ushort3", "ushort4", "ushort8", "ushort16",
    "int2", "int3", "int4", "int8", "int16", "uint2", "uint3", "uint4", "uint8", "uint16",
    "long2", "long3", "long4", "long8", "long16", "ulong2", "ulong3", "ulong4", "ulong8", "ulong16",
    "float2", "float3", "float4", "float8", "float16", "double2", "double3", "double4", "double8", "double16",
    "struct",
]  # fmt: skip

# Each is a DataType. Type checkers allow a variable in an annotation, as in a struct's fields, only if it is Any.
char: _Any = _BY_NAME["char"]
uchar: _Any = _BY_NAME["uchar"]
short: _Any = _BY_NAME["short"]
ushort: _Any = _BY_NAME["ushort"]
int32: _Any = _BY_NAME["int"]
uint32: _Any = _BY_NAME["uint"]
int64: _Any = _BY_NAME["long"]
uint64: _Any = _BY_NAME["ulong"]
half: _Any = _BY_NAME["half"]
float32: _Any = _BY_NAME["float"]
float64: _Any = _BY_NAME["double"]

char2: _Any = _BY_NAME["char2"]
char3: _Any = _BY_NAME["char3"]
char4: _Any = _BY_NAME["char4"]
char8: _Any = _BY_NAME["char8"]
char16: _Any = _BY_NAME["char16"]

uchar2: _Any = _BY_NAME["uchar2"]
uchar3: _Any = _BY_NAME["uchar3"]
uchar4: _Any = _BY_NAME["uchar4"]
uchar8: _Any = _BY_NAME["uchar8"]
uchar16: _Any = _BY_NAME["uchar16"]

short2: _Any = _BY_NAME["short2"]
short3: _Any = _BY_NAME["short3"]
short4: _Any = _BY_NAME["short4"]
short8: _Any = _BY_NAME["short8"]
short16: _Any = _BY_NAME["short16"]

ushort2: _Any = _BY_NAME["ushort2"]
ushort3: _Any = _BY_NAME["ushort3"]
ushort4: _Any = _BY_NAME["ushort4"]
ushort8: _Any = _BY_NAME["ushort8"]
ushort16: _Any = _BY_NAME["ushort16"]

int2: _Any = _BY_NAME["int2"]
int3: _Any = _BY_NAME["int3"]
int4: _Any = _BY_NAME["int4"]
int8: _Any = _BY_NAME["int8"]
int16: _Any = _BY_NAME["int16"]

uint2: _Any = _BY_NAME["uint2"]
uint3: _Any = _BY_NAME["uint3"]
uint4: _Any = _BY_NAME["uint4"]
uint8: _Any = _BY_NAME["uint8"]
uint16: _Any = _BY_NAME["uint16"]

long2: _Any = _BY_NAME["long2"]
long3: _Any = _BY_NAME["long3"]
long4: _Any = _BY_NAME["long4"]
long8: _Any = _BY_NAME["long8"]
long16: _Any = _BY_NAME["long16"]

ulong2: _Any = _BY_NAME["ulong2"]
ulong3: _Any = _BY_NAME["ulong3"]
ulong4: _Any = _BY_NAME["ulong4"]
ulong8: _Any = _BY_NAME["ulong8"]
ulong16: _Any = _BY_NAME["ulong16"]

float2: _Any = _BY_NAME["float2"]
float3: _Any = _BY_NAME["float3"]
float4: _Any = _BY_NAME["float4"]
float8: _Any = _BY_NAME["float8"]
float16: _Any = _BY_NAME["float16"]

double2: _Any = _BY_NAME["double2"]
double3: _Any = _BY_NAME["double3"]
double4: _Any = _BY_NAME["double4"]
double8: _Any = _BY_NAME["double8"]
double16: _Any = _BY_NAME["double16"]
