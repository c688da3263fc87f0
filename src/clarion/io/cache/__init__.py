"""Writes particles to point caches. A new format is a module with a `Format`, and an entry in `_registry.FORMATS`."""

from clarion.io.cache._registry import EXAMPLES, SUFFIXES, format_for
from clarion.io.cache._shard_writer import ShardCacheWriter
from clarion.io.cache._writer import CacheWriter

__all__ = ["EXAMPLES", "SUFFIXES", "CacheWriter", "ShardCacheWriter", "format_for"]
