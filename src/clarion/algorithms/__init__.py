"""Sort, scan, reduce and compact, on buffers. Each queues its work on the context's queue and does not wait.

A buffer of any shape is taken as one list of its elements, in the order of memory.

Keys and values, or elements and flags, must be equally many if either has several to a row. A buffer may be empty.

The kernels have one form for CPUs and one for GPUs, and no work-group waits for another. On NVIDIA's GPUs the sort uses
inline PTX.
"""

from clarion.algorithms._sort import sort
from clarion.algorithms._sums import compact, reduce, scan

__all__ = ["compact", "reduce", "scan", "sort"]
