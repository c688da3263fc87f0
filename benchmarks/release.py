"""The last release as a peer: its source is taken from git, and run with the packages that are installed now."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

COMMIT = "17885c9"
NAME = f"Clarion at {COMMIT}"


@contextmanager
def environment():
    """Yields the environment of a process in which `import clarion` gives the release."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.zip")
        subprocess.run(
            ["git", "archive", "--output", archive, COMMIT, "src"], cwd=Path(__file__).parents[1], check=True
        )
        shutil.unpack_archive(archive, folder)
        yield os.environ | {"PYTHONPATH": str(Path(folder, "src"))}
