"""Setup steps that are done once, and the installer of Python packages."""

import fcntl
import hashlib
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


class Failure(Exception):
    """A platform could not be set up, or gave a wrong result."""


def program(name: str) -> str:
    """The path of a program in this Python's environment or on PATH."""
    found = shutil.which(name, path=Path(sys.executable).parent) or shutil.which(name)
    if not found:
        raise Failure(f"{name} is not installed")
    return found


def call(*words: str | Path) -> None:
    """Runs a setup command. Its output goes to stderr, so that stdout holds only that of the user's command."""
    if status := subprocess.run(words, stdin=subprocess.DEVNULL, stdout=sys.stderr).returncode:
        raise Failure(f"status {status} from: {shlex.join(map(str, words))}")


@contextmanager
def once(stamp: Path, *recipe: object) -> Iterator[bool]:
    """Yields whether a step is still to do: it never finished, or its recipe has changed. Other processes wait."""
    digest = hashlib.sha256(repr(recipe).encode()).hexdigest()
    stamp.parent.mkdir(parents=True, exist_ok=True)
    with stamp.open("a+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        needed = stamp.read_text() != digest
        if needed:
            file.truncate(0)
        yield needed
        if needed:
            file.write(digest)


def install_wheels(stamp: Path, *arguments: str | Path) -> None:
    with once(stamp, *arguments) as needed:
        if needed:
            call(program("uv"), "pip", "install", "-q", "--python", sys.executable, *arguments)


def install_clarion(stamp: Path, *target: str | Path) -> None:
    """Installs this checkout, editable, with pytest and the locked dependencies. `target` is uv's options for where."""
    lock = ROOT / "requirements.lock"
    with once(stamp, target, lock.read_bytes(), (ROOT / "pyproject.toml").read_bytes()) as needed:
        if needed:
            wanted = "-e", f"{ROOT}[blender]", "pytest", "pytest-timeout", "pytest-xdist", "pyglm"
            call(program("uv"), "pip", "install", "-q", *target, "-c", lock, *wanted)


def install_conda(prefix: Path, *arguments: str) -> None:
    with once(prefix.with_suffix(".done"), *arguments) as needed:
        if needed:
            channel = "--override-channels", "-c", "conda-forge"
            call(program("micromamba"), "create", "-q", "-y", "-p", prefix, *channel, *arguments)
