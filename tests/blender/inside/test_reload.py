"""This runs in a Blender of its own, so that the other tests keep the modules that they have."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import os, sys, types
import bpy
from stage import at, marked, point_emitter, same

name = sys.argv[1]
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.preferences.addon_enable(module=name)
point_emitter(rate=240, speed=1)
system = marked("system", settings={"capacity": 100})
before, handlers = at(system, 4), len(bpy.app.handlers.frame_change_post)

def reload_scripts():
    bpy.utils.load_scripts(reload_scripts=True)

def import_anew():
    bpy.ops.preferences.addon_disable(module=name)
    for module in [each for each in sys.modules if each.startswith(name)]:
        del sys.modules[module]
    bpy.ops.preferences.addon_enable(module=name)

def upgrade():
    # An earlier Clarion had a plain module where this one has a package.
    stale = sys.modules["clarion.particles"] = types.ModuleType("clarion.particles")
    stale.__file__ = os.path.join(os.environ["BLENDER_USER_RESOURCES"], "removed.py")
    sys.modules["clarion"].particles = stale
    import_anew()

for reload in reload_scripts, import_anew, upgrade:
    assert len(at(system, 8)) > len(before)
    reload()
    assert len(bpy.app.handlers.frame_change_post) == handlers
    same(at(system, 4), before)
print("reloaded", flush=True)
os._exit(0)  # pip's Blender hangs at exit after it has reloaded its own scripts
"""


def test_a_system_simulates_alike_after_a_reload(extension, tmp_path):
    resources = shutil.copytree(os.environ["BLENDER_USER_RESOURCES"], tmp_path / "user", copy_function=os.link)
    variables = os.environ | {"BLENDER_USER_RESOURCES": str(resources)}
    command = [sys.executable, "-c", SCRIPT, extension.__name__]
    output = subprocess.check_output(command, env=variables, cwd=Path(__file__).parent, text=True, timeout=100)
    assert "reloaded" in output
