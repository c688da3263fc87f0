"""The extension beside Blender's own particles. It needs the environment with bpy that docs/blender.md describes.

A frame is timed over three seconds in which the particles fall, bounce and slide. "Handing Blender" writes six
attributes to a mesh that Blender has just evaluated.
"""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from timing import row

ROOT = Path(__file__).parents[1]
PEERS = ROOT / "benchmarks/peers"


@contextmanager
def extension_built():
    """Gives a folder, the extension's zip in it, and a function that runs one of peers/ in Blender's Python."""
    python = Path(os.environ.get("CLARION_BLENDER_PYTHON", ROOT / ".venv-blender/bin/python"))
    if not python.exists():
        raise SystemExit(f"there is no Python with bpy at {python}; see docs/blender.md")
    with tempfile.TemporaryDirectory() as folder:
        build = [sys.executable, ROOT / "blender/build.py", "--platform", "this", "--out", folder]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
        variables = os.environ | {"BLENDER_USER_RESOURCES": folder, "CLARION_DEVICE": "cpu"}

        def run(script, *arguments):
            subprocess.run([python, PEERS / script, *arguments], env=variables, check=True, stdout=subprocess.DEVNULL)

        yield Path(folder), next(Path(folder).glob("*.zip")), run


def measure(ctx):
    with extension_built() as (folder, archive, run):
        run("in_blender.py", archive, folder / "results.json")
        for *values, target in json.loads((folder / "results.json").read_text()):
            yield row(*values, speed_up=target)
