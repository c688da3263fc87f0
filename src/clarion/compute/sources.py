"""Reading OpenCL C files as `Context.program` does, for packages that generate source or watch it for edits."""

from clarion.compute._launch.kernel import Kernel
from clarion.compute._programs.source import read_source, source_files

__all__ = ["kernel_source", "read_source", "source_files"]


def kernel_source(kernel: Kernel) -> str:
    """The text of its program, with comments and headers."""
    return kernel._source
