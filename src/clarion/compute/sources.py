"""Reading OpenCL C files as `Context.program` does, for packages that generate source or watch it for edits."""

from clarion.compute._programs.source import read_source, source_files

__all__ = ["read_source", "source_files"]
