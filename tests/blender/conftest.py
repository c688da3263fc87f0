import subprocess
import sys
from os import environ
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]

# test_install.py runs the first with Blender's Python. The second needs the application, and runs only when named.
collect_ignore = ["inside", "test_application.py"]


@pytest.fixture(scope="session")
def blender_python(need):
    """A Python that has bpy and pytest, but neither Clarion nor PyOpenCL, so that the zip's wheels are what runs."""
    python = Path(environ.get("CLARION_BLENDER_PYTHON", ROOT / ".venv-blender/bin/python")).absolute()
    need(program=str(python))
    return python


@pytest.fixture(scope="session")
def extension_zip(blender_python, tmp_path_factory):
    """The zip for this machine. The first build downloads wheels."""
    folder = tmp_path_factory.mktemp("extension")
    subprocess.run([sys.executable, ROOT / "blender/build.py", "--platform", "this", "--out", folder], check=True)
    (archive,) = folder.glob("*.zip")
    return archive
