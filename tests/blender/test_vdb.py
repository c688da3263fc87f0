"""Clarion's VDB files, as OpenVDB itself reads them."""

import pickle
import subprocess
from os import environ
from pathlib import Path

import numpy as np
import pytest

from clarion.io.vdb import Grid, write_grids

MARGIN = 2  # as in read_vdb.py
ORIGIN, VOXEL = (-1.0, 0.25, 3.0), 0.02


def cloud(*shape):
    """Smooth and partly empty."""
    x, y, z = np.meshgrid(*(np.linspace(0, 1, side) for side in shape), indexing="ij", sparse=True)
    return np.maximum(np.exp(3 * np.sin(9 * x + 3 * y) * np.cos(7 * z + x)) - 0.7, 0).astype("f4")


def islands(*shape):
    values = np.zeros(shape, "f4")
    values[tuple(np.random.default_rng(1).integers(shape, size=(400, 3)).T)] = np.arange(1, 401)
    values[-1, -1, -1] = 7
    return values


def runs():
    """Leaves whose exponents repeat, and then do not, for every length. They take each branch of the compression."""
    index = np.arange(512)
    leaves = [np.where(index < length, 1.5, 4.0 ** (index % 7)) for length in range(513)]
    return np.array(leaves + [leaf[::-1] for leaf in leaves], "f4").reshape(-1, 8, 8)


def examples():
    noise = np.random.default_rng(0).normal(size=(17, 9, 23, 3)).astype("f4")
    arrays = {
        "empty": np.zeros((5, 3, 9), "f4"),
        "still": np.zeros((8, 8, 8, 3), "f4"),
        "one voxel": np.full((1, 1, 1), 2, "f4"),
        "odd": cloud(37, 21, 43),
        "strided": cloud(16, 24, 40).T,
        "constant": np.ones((16, 16, 16), "f4"),
        "runs": runs(),
        "lower nodes": islands(150, 141, 133),
        **{f"upper nodes {axis}": islands(*np.roll([4200, 9, 3], axis)) for axis in range(3)},
        "noise": noise,
        "extremes": np.array([np.inf, -3e38, 1e-45, 0], "f4").reshape(1, 2, 2),
        "wind é": cloud(20, 30, 25)[..., None] * np.array([0, -1, 30], "f4"),
    }
    grids = [Grid(name, values, ORIGIN, VOXEL) for name, values in arrays.items()]
    return [*grids, Grid("warm", cloud(12, 13, 14) + 293, ORIGIN, VOXEL, background=293)]


GRIDS = examples()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vdb")
    write_grids(folder / "examples.vdb", GRIDS)
    write_grids(folder / "nothing.vdb", [])
    return folder


@pytest.fixture(scope="module")
def read(blender_python, folder):
    variables = {name: value for name, value in environ.items() if name != "PYTHONPATH"}
    script = Path(__file__).with_name("read_vdb.py")
    result = subprocess.run([blender_python, script, folder], env=variables, capture_output=True, errors="replace")
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr
    return pickle.loads((folder / "read.pickle").read_bytes())


def assert_holds(found, grid):
    """The same values, and the background all round them."""
    data, shape = found["values"]
    theirs = np.frombuffer(data, "f4").reshape(shape)
    ours = np.pad(grid.values, [(MARGIN, MARGIN)] * 3 + [(0, 0)] * (len(shape) - 3), constant_values=grid.background)
    np.testing.assert_array_equal(theirs, ours[tuple(map(slice, shape))])
    active = (grid.values != grid.background).reshape(*grid.values.shape[:3], -1).any(axis=3)
    assert found["active"] == found["metadata"]["file_voxel_count"] == active.sum()
    assert found["leaves"] == len(np.unique(np.argwhere(active) // 8, axis=0))
    assert found["bounds"] == (found["metadata"]["file_bbox_min"], found["metadata"]["file_bbox_max"])
    centres = np.add(grid.origin, grid.voxel_size * (np.array([[0, 0, 0], [1, 2, 3]]) + 0.5))
    np.testing.assert_allclose(found["centres"], centres, atol=1e-12)


@pytest.mark.parametrize("grid", GRIDS, ids=lambda grid: grid.name)
def test_openvdb_reads_a_grid_exactly(read, grid):
    assert_holds(read["examples"][grid.name], grid)


def test_a_file_may_have_no_grids(read):
    assert read["nothing"] == {}


def test_values_are_compressed_and_the_same_grids_give_the_same_bytes(tmp_path):
    values = cloud(64, 64, 64) + 1
    for name, scale in ("first", 1), ("again", 1), ("other", 2):
        write_grids(tmp_path / name, [Grid("density", values * scale, ORIGIN, VOXEL)])
    first, again, other = ((tmp_path / name).read_bytes() for name in ("first", "again", "other"))
    assert len(first) < 0.95 * values.nbytes  # Uncompressed, with its masks, it would be 1.07.
    assert first == again
    assert first[:57] != other[:57]  # The header's UUID tells a reader that a file has changed.
