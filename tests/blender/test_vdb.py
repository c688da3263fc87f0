"""Clarion's VDB files, as OpenVDB itself reads them."""

import pickle
import subprocess
from os import environ
from pathlib import Path

import numpy as np
import pytest

from clarion import particles as ps
from clarion.io.vdb import Grid, write_grids
from clarion.scene import CacheWriter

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
    return [Grid(name, values, ORIGIN, VOXEL) for name, values in arrays.items()]


GRIDS = examples()


@pytest.fixture(scope="module")
def gases(ctx):
    """A fire far from its grid's corner, a gas that holds nothing, and one that is full of smoke."""
    models = [ps.Gas(spacing=size, bounds=((-1, -1, 0), (1.1, 0.9, 2.5))) for size in (0.05, 0.2, 0.1)]
    fire = ps.System(ctx, 0, model=models[0], emitters=[ps.BallEmitter(position=(0.5, 0.3, 1), radius=0.2, fuel=1)])
    fire.advance(0.1)
    clear, full = (ps.System(ctx, 0, model=model) for model in models[1:])
    full.write_volume(smoke=2, velocity=(1, 2, 3))
    return [fire, clear, full]


@pytest.fixture(scope="module")
def folder(ctx, gases, tmp_path_factory):
    folder = tmp_path_factory.mktemp("vdb")
    with CacheWriter(folder / "frame%d.vdb", first=7) as cache:
        cache.write([ps.System(ctx, 1), *gases])
    with CacheWriter(folder / "last.vdb") as cache:
        cache.write(gases[0])
        cache.write(gases[2], time_scale=0.5)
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
    """The same values, and zeros all round them."""
    data, shape = found["values"]
    theirs = np.frombuffer(data, "f4").reshape(shape)
    ours = np.pad(grid.values, [(MARGIN, MARGIN)] * 3 + [(0, 0)] * (len(shape) - 3))
    np.testing.assert_array_equal(theirs, ours[tuple(map(slice, shape))])
    active = (grid.values != 0).reshape(*grid.values.shape[:3], -1).any(axis=3)
    assert found["active"] == found["metadata"]["file_voxel_count"] == active.sum()
    assert found["leaves"] == len(np.unique(np.argwhere(active) // 8, axis=0))
    assert found["bounds"] == (found["metadata"]["file_bbox_min"], found["metadata"]["file_bbox_max"])
    centres = np.add(grid.origin, grid.voxel_size * (np.array([[0, 0, 0], [1, 2, 3]]) + 0.5))
    np.testing.assert_allclose(found["centres"], centres, atol=1e-12)


@pytest.mark.parametrize("grid", GRIDS, ids=lambda grid: grid.name)
def test_openvdb_reads_a_grid_exactly(read, grid):
    assert_holds(read["examples"][grid.name], grid)


def placed(found, volume):
    """What OpenVDB read, at the cells of a whole volume that its transform says."""
    data, shape = found["values"]
    values = np.frombuffer(data, "f4").reshape(shape)[(slice(MARGIN, -MARGIN),) * 3]
    first, other = (np.subtract(found["centres"], volume.origin) / volume.voxel_size - 0.5).round(6)
    np.testing.assert_allclose([first, other - first], [first.round(), (1, 2, 3)], atol=1e-5)
    whole = np.zeros(volume.smoke.shape + shape[3:], "f4")
    whole[tuple(slice(int(low), int(low) + side) for low, side in zip(first, values.shape, strict=False))] = values
    return whole


def test_a_cache_holds_each_gas_in_its_place(read, gases):
    grids = read["frame7"]
    assert len(grids) == 12
    for suffix, gas in zip(("", "_2", "_3"), gases, strict=True):
        volume = gas.volume()
        np.testing.assert_array_equal(placed(grids["density" + suffix], volume), volume.smoke)
        np.testing.assert_array_equal(placed(grids["flame" + suffix], volume), volume.flame)
        warmth = np.where(volume.temperature > 293, volume.temperature, 0)
        np.testing.assert_array_equal(placed(grids["temperature" + suffix], volume), warmth)
        holds = (volume.smoke > 0) | (volume.temperature > 293)
        np.testing.assert_array_equal(placed(grids["velocity" + suffix], volume)[holds], volume.velocity[holds])
    assert 0 < grids["flame"]["active"] < grids["velocity"]["active"] < gases[0].volume().smoke.size / 8
    assert grids["velocity_2"]["active"] == 0


def test_a_name_with_no_number_holds_the_last_frame_at_the_speed_of_playback(read, gases):
    volume = gases[2].volume()
    np.testing.assert_array_equal(placed(read["last"]["velocity"], volume), volume.velocity / 2)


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
