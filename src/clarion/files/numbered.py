"""Names a screenshot or a recording, which must never overwrite an earlier one."""

import itertools
from pathlib import Path

__all__ = ["next_numbered"]


def next_numbered(stem: str, suffix: str) -> Path:
    """`STEM-001` with the suffix, in the current folder, or the next number that is free."""
    return next(path for number in itertools.count(1) if not (path := Path(f"{stem}-{number:03}{suffix}")).exists())
