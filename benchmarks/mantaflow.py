"""A bake of a liquid and its mesh, beside Blender's own Mantaflow.

It is two seconds of a dam break in 64 x 32 x 32 cells, baked to disk with its particles and a mesh at half the cell
size. Both use a CFL number of 4 and 8 particles a cell, so Mantaflow's narrow band and reseeding are off.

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


def baked(script, cells):
    """Runs one of peers/ with each. Returns Clarion's runs, Mantaflow's run and its name."""
    if not (application := shutil.which(os.environ.get("CLARION_BLENDER_APP", "blender"))):
        raise SystemExit("there is no Blender application; name one in CLARION_BLENDER_APP")
    with extension_built() as (folder, archive, run):
        files = folder / "clarion.json", folder / "mantaflow.json"
        run(script, "--", files[0], cells, archive)
        command = [application, "-b", "--factory-startup", "--python-exit-code", "1"]
        command += ["--python-use-system-env", "-P", PEERS / script, "--", files[1], cells]
        # A distribution's Blender takes its Python's library from the first python3 on the path.
        variables = os.environ | {"PYTHONPATH": str(PEERS), "PATH": os.defpath}
        subprocess.run(command, env=variables, check=True, stdout=subprocess.DEVNULL)
        ours, peer = (json.loads(file.read_text()) for file in files)
    return ours["runs"], peer["runs"][0], f"Mantaflow in Blender {peer['version']}"


def compared(work, ours, theirs, name, target):
    columns = {"Processor time": f"{ours['cpu']:,.0f} ms against {theirs['cpu']:,.0f}"}
    return row(work, ours["ms"], theirs["ms"], name, columns=columns, speed_up=target)


def measure(ctx):
    (alike, by_default), theirs, name = baked("blender_dam_break.py", CELLS)
    count = short(alike["frames"][0]["particles"])
    for found, work, target in (
        (alike, f"Baking a frame of a liquid and its mesh, {count} particles", 5),
        (by_default, "The same with Clarion's defaults: shorter steps, a finer mesh, and no particles stored", None),
    ):
        check(found, theirs)
        yield compared(work, found, theirs, name, target)
