"""Files are written under a hidden name beside their own, and renamed once they are whole."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

DRAFT_PREFIX = ".clarion-"


def draft_beside(path: Path, suffix: str = ".part", prefix: str = DRAFT_PREFIX) -> Path:
    """A name that no other writer has. Give the file's own `suffix` where a library tells the format by it."""
    return path.parent / f"{prefix}{secrets.token_hex(6)}{suffix.lower()}"


@contextmanager
def drafted(path: Path, suffix: str = ".part", prefix: str = DRAFT_PREFIX) -> Iterator[Path]:
    """A name to write to. It replaces `path` if the block ends well, and is removed if not."""
    draft = draft_beside(path, suffix, prefix)
    try:
        yield draft
        draft.replace(path)
    finally:
        with suppress(OSError):  # the failure that led here is the one to report
            draft.unlink()
