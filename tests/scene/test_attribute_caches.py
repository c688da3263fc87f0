"""A system's own attributes go from a `points` file, through a rule, to every cache format."""

import meshio
import numpy as np
import pytest
from pxr import Usd, UsdGeom

from clarion.scene import CacheWriter, Player, PointCloud, Scene

CLOUD = """ply
format ascii 1.0
element vertex 2
""" + "".join(
    f"property {kind} {name}\n"
    for kind, names in [("float", "x y z uv_0 uv_1"), ("int", "kind"), ("uint", "bits_0 bits_1 bits_2 bits_3")]
    for name in names.split()
)
CLOUD += "end_header\n0 0 0 0.25 0.5 -16777217 1 2 3 4294967295\n1 0 0 0.75 1 7 5 6 7 8\n"
SCENE = """
capacity = 2
points = "cloud.ply"
attributes = { uv = "float2", kind = "int", bits = "uint4", turn = "float4", cell = "short2" }
rules = [{ on_birth = "p.turn = p.uv.xyyx; p.cell = (short2)(-3, p.bits.x); p.size = p.uv.x;" }]
"""
EXPECTED = {
    "uv": [[0.25, 0.5], [0.75, 1]],
    "kind": [-16777217, 7],
    "bits": [[1, 2, 3, 2**32 - 1], [5, 6, 7, 8]],
    "turn": [[0.25, 0.5, 0.5, 0.25], [0.75, 1, 1, 0.75]],
    "cell": [[-3, 1], [-3, 5]],
}


@pytest.mark.filterwarnings("ignore:.*has its own OpenCL C")
def test_every_format_holds_them_exactly(ctx, write, tmp_path):
    (tmp_path / "cloud.ply").write_text(CLOUD)
    player = Player(ctx, Scene(write(SCENE)), draw=False)
    player.step(0)
    for name in "c.usdc", "%d.vtu", "c.ply":
        with CacheWriter(tmp_path / name) as cache:
            cache.write(player.world)

    stage = Usd.Stage.Open(str(tmp_path / "c.usdc"))
    primvars = UsdGeom.PrimvarsAPI(stage.GetPrimAtPath("/Particles/system0"))
    usd = {name: primvars.GetPrimvar(name).Get(0) for name in EXPECTED}
    vtk = meshio.read(tmp_path / "0.vtu").point_data
    ply = PointCloud.load(tmp_path / "c.ply", attributes=player.systems[0].attributes).attributes
    for found in usd, vtk, ply:
        assert {name: np.reshape(found[name], np.shape(rows)).tolist() for name, rows in EXPECTED.items()} == EXPECTED
    assert vtk["size"].tolist() == [0.25, 0.75]  # a rule's sizes are kept in place of the default
