"""What the bakes in Blender share. Their scripts take: ... -- RESULTS.json CELLS [EXTENSION.zip]

With a zip they use Clarion, and without one Mantaflow.
"""

import json
import sys
import time
from pathlib import Path

import bpy
import numpy as np

_results, _cells, *_archive = sys.argv[sys.argv.index("--") + 1 :]
CELLS, FRAMES = int(_cells), 48


def box(low, high):
    bpy.ops.mesh.primitive_cube_add(size=1, location=np.add(low, high) / 2)
    for vertex in bpy.context.object.data.vertices:
        vertex.co = np.array(vertex.co) * np.subtract(high, low)
    return bpy.context.object


def mantaflow_flow(obj):
    modifier = obj.modifiers.new("", "FLUID")
    modifier.fluid_type = "FLOW"
    return modifier.flow_settings


def mantaflow_domain(obj, kind):
    obj.modifiers.new("", "FLUID").fluid_type = "DOMAIN"
    own = obj.modifiers[0].domain_settings
    own.domain_type, own.cache_type, own.cache_frame_end = kind, "ALL", FRAMES
    own.cache_directory = str(Path(_results).with_name("cache"))
    return own


def compare(mantaflow, clarions, checked):
    """Each builds a scene, and returns the operator that bakes it and a function that describes its current frame."""
    if _archive:
        bpy.ops.extensions.package_install_files(filepath=_archive[0], repo="user_default", enable_on_install=True)
        _measured(clarions[0], ())  # builds the kernels
    runs = [_measured(build, checked) for build in (clarions if _archive else [mantaflow])]
    Path(_results).write_text(json.dumps({"version": bpy.app.version_string, "runs": runs}))


def _measured(build, checked):
    bpy.ops.wm.read_homefile(use_empty=True)
    bake, describe = build()
    bpy.context.view_layer.update()
    started, worked = time.perf_counter(), time.process_time()
    bake()
    found = {"ms": (time.perf_counter() - started) / FRAMES * 1e3, "cpu": (time.process_time() - worked) / FRAMES * 1e3}
    found["frames"] = []
    for frame in checked:
        bpy.context.scene.frame_set(frame)
        found["frames"].append(describe())
    return found
