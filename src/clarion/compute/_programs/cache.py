"""Compiled programs on disk. Any fault here, such as a damaged entry or a read-only home, only costs a build."""

from __future__ import annotations

import dataclasses
import hashlib
import io
import json
import os
import sys
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import platformdirs

from clarion.compute._devices.device import Device
from clarion.files.atomic import atomic_write

_LAYOUT = 1  # the version of an entry's format, including its memo
_MOST_BYTES = 512 << 20


@dataclasses.dataclass
class Entry:
    """A program as it is stored: a zip file, whose checksums keep a damaged binary from the driver."""

    targets: list[str]
    text: str
    flags: list[str]
    log: str
    memo: dict[str, Any]
    binaries: list[bytes]  # one for each target, or none if they are left to the driver's own cache

    def to_bytes(self) -> bytes:
        fields = {name: value for name, value in vars(self).items() if name != "binaries"}
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w") as archive:
            archive.writestr(f"program-{_LAYOUT}.json", json.dumps(fields))
            for index, binary in enumerate(self.binaries):
                archive.writestr(f"{index}.bin", binary)
        return data.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Entry | None:
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                fields = json.loads(archive.read(f"program-{_LAYOUT}.json"))
                count = len(fields["targets"]) if len(archive.namelist()) > 1 else 0
                return cls(**fields, binaries=[archive.read(f"{index}.bin") for index in range(count)])
        except Exception:  # zipfile raises many kinds for damage
            return None


def targets(devices: Sequence[Device]) -> list[str]:
    """All that a binary depends on besides its source and options."""
    return [f"{d.name}, {d.version}, driver {d.driver}, {d._raw.platform.version}" for d in devices]


def path_for(targets: list[str], text: str, flags: list[str], suffix: str = ".program") -> Path | None:
    """The entry's file, or None if the cache is off.

    The text has every header pasted in, so an edit to any of them changes the key.
    """
    folder = os.environ.get("CLARION_CACHE") or platformdirs.user_cache_dir("clarion", appauthor=False)
    key = hashlib.sha256(json.dumps([_LAYOUT, targets, flags, text]).encode()).hexdigest()
    return None if folder == "off" else Path(folder, key + suffix)


def load(path: Path) -> Entry | None:
    try:
        data = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # eviction goes by last use
    return Entry.from_bytes(data)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Holds a lock on an entry that is yet to be made, against other processes and threads. Windows has no lock."""
    if sys.platform == "win32":
        yield
        return
    import fcntl

    lock = path.with_suffix(".lock")
    with ExitStack() as held:
        with suppress(OSError):
            if not path.exists() and is_writable(path):
                fcntl.flock(held.enter_context(lock.open("w")), fcntl.LOCK_EX)
                held.callback(lock.unlink, missing_ok=True)  # by then, whoever comes later finds the entry
        yield


def is_writable(path: Path) -> bool:
    with suppress(OSError):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
    return path.parent.is_dir() and os.access(path.parent, os.W_OK)


def store(path: Path, entry: Entry) -> None:
    """Write an entry atomically, so that other processes see the old one or the new one, never a part."""
    with suppress(OSError):
        with atomic_write(path) as temporary:
            temporary.write_bytes(entry.to_bytes())
        _evict(path.parent)


def _evict(folder: Path) -> None:
    entries = [(path.stat(), path) for path in folder.glob("*.program")]
    total = 0
    for status, path in sorted(entries, key=lambda each: -each[0].st_mtime):
        total += status.st_size
        if total > _MOST_BYTES:
            path.unlink(missing_ok=True)
