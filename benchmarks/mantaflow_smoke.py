"""A bake of smoke, beside Blender's own Mantaflow. It needs what mantaflow.py does.

It is two seconds of a plume from a mesh, in 48 x 48 x 72 cells with open sides. Each takes one step a frame, with the
same lift and a sharp advection (MacCormack's in Mantaflow, cubic in Clarion), and bakes OpenVDB files.
"""

from mantaflow import baked, compared
from timing import short

CELLS = "72"  # up the domain


def check(ours, theirs):
    """Both have the same grid, and their plumes hold as much smoke and rise as far."""
    for own, other in zip(ours["frames"], theirs["frames"], strict=True):
        assert own["cells"] == other["cells"], "the grids differ"
        assert abs(own["smoke"] / other["smoke"] - 1) < 0.15, f"the amounts of smoke differ: {own}, {other}"
        assert abs(own["height"] / other["height"] - 1) < 0.15, f"the plumes' heights differ: {own}, {other}"


def measure(ctx):
    (ours,), theirs, name = baked("blender_plume.py", CELLS)
    check(ours, theirs)
    yield compared(f"Baking a frame of smoke, {short(ours['frames'][0]['cells'])} cells", ours, theirs, name, 5)
