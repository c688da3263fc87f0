"""The extension beside Blender's own particles. It needs the environment with bpy that docs/blender.md describes."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import row

ROOT = Path(__file__).parents[1]


def measure(ctx):
    python = Path(os.environ.get("CLARION_BLENDER_PYTHON", ROOT / ".venv-blender/bin/python"))
    if not python.exists():
        raise SystemExit(f"there is no Python with bpy at {python}; see docs/blender.md")
    with tempfile.TemporaryDirectory() as folder:
        build = [sys.executable, ROOT / "blender/build.py", "--platform", "this", "--out", folder]
        subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
        results = Path(folder, "results.json")
        subprocess.run(
            [python, Path(__file__).parent / "peers/in_blender.py", *Path(folder).glob("*.zip"), results],
            env=os.environ | {"BLENDER_USER_RESOURCES": folder, "CLARION_DEVICE": "cpu"},
            check=True,
            stdout=subprocess.DEVNULL,
        )
        for *values, target in json.loads(results.read_text()):
            yield row(*values, speed_up=target)
