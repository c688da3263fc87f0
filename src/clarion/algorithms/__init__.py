"""Sort, scan, reduce and compact, on buffers. Each queues its work on the context's queue and does not wait.

A buffer of any shape is taken as one list of its elements, in the order of memory.
"""

from clarion.algorithms._sort import sort
from clarion.algorithms._sums import compact, reduce, scan

__all__ = ["compact", "reduce", "scan", "sort"]
