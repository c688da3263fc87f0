"""What `clarion debug` needs to start a checked process, and to learn what became of it."""

from pathlib import Path

from clarion.compute._debug.journal import Journal, is_supervised, read_journals
from clarion.compute._debug.mode import JOURNAL_VARIABLE, VARIABLE, available

__all__ = ["Journal", "available", "environment", "is_supervised", "read_journals"]


def environment(method: str, folder: Path) -> dict[str, str]:
    """The variables that make a process check its launches, and keep its journal in `folder`."""
    return {VARIABLE: method, JOURNAL_VARIABLE: str(folder)}
