"""Reads VDB files with the OpenVDB that Blender bundles, and pickles what it finds as plain values."""

import pickle
import sys
from pathlib import Path

import bpy
import numpy as np

bpy.utils.expose_bundled_modules()
import openvdb  # noqa: E402

MARGIN = 2


def described(grid):
    low, high = grid.evalActiveVoxelBoundingBox()
    shape = [0, 0, 0] if grid.empty() else [index + 1 for index in high]
    values = np.empty([side + 2 * MARGIN for side in shape] + [3] * (grid.valueTypeName == "vec3s"), "f4")
    grid.copyToArray(values, ijk=(-MARGIN,) * 3)
    return {
        "values": (values.tobytes(), values.shape),
        "active": grid.activeVoxelCount(),
        "leaves": grid.leafCount(),
        "bounds": (low, high),
        "centres": [grid.transform.indexToWorld(index) for index in ((0, 0, 0), (1, 2, 3))],
        "metadata": grid.metadata,
    }


def read(path):
    # One grid at a time, as Blender does, which follows the file's offsets.
    names = [grid.name for grid in openvdb.readAllGridMetadata(str(path))]
    return {name: described(openvdb.read(str(path), name)) for name in names}


folder = Path(sys.argv[1])
(folder / "read.pickle").write_bytes(pickle.dumps({path.stem: read(path) for path in folder.glob("*.vdb")}))
