"""A bake of a liquid and its mesh, beside Blender's own Mantaflow.

It needs what blender.py does, and the Blender application too, since Mantaflow does not work in pip's bpy.
CLARION_BLENDER_APP names that, unless it is `blender`.
"""

import json
import math
import os
import shutil
import subprocess

from timing import row, short

from blender import PEERS, extension_built

CELLS = "64"  # along the tank


def check(ours, theirs):
    """Both have the same particles, and their waves agree. Mantaflow's mesh swells, so its volume has a wide limit."""
    for own, other in zip(ours["frames"], theirs["frames"], strict=True):
        assert abs(own["particles"] / other["particles"] - 1) < 0.02, "the counts differ"
        assert abs(own["volume"] - 1) < 0.03 and abs(other["volume"] - 1) < 0.5, "a mesh has the wrong volume"
        assert math.dist(own["centre"], other["centre"]) < 0.25, "the waves differ"


def measure(ctx):
    if not (application := shutil.which(os.environ.get("CLARION_BLENDER_APP", "blender"))):
        raise SystemExit("there is no Blender application; name one in CLARION_BLENDER_APP")
    with extension_built() as (folder, archive, run):
        files = folder / "clarion.json", folder / "mantaflow.json"
        run("blender_dam_break.py", "--", files[0], CELLS, archive)
        command = [application, "-b", "--factory-startup", "--python-exit-code", "1"]
        command += ["-P", PEERS / "blender_dam_break.py", "--", files[1], CELLS]
        # A distribution's Blender takes its Python's library from the first python3 on the path.
        variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"} | {"PATH": os.defpath}
        subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
        ours, peer = (json.loads(file.read_text()) for file in files)
    (alike, by_default), (theirs,) = ours["runs"], peer["runs"]
    name, count = f"Mantaflow in Blender {peer['version']}", short(alike["frames"][0]["particles"])
    for found, work, target in (
        (alike, f"Baking a frame of a liquid and its mesh, {count} particles", 5),
        (by_default, "The same with Clarion's defaults: shorter steps, a finer mesh, and no particles stored", None),
    ):
        check(found, theirs)
        columns = {"Processor time": f"{found['cpu']:,.0f} ms against {theirs['cpu']:,.0f}"}
        yield row(work, found["ms"], theirs["ms"], name, columns=columns, speed_up=target)
