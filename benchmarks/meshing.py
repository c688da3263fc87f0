"""The surface of a rough sea with spray, against pysplashsurf on a CPU. Each mesh must close, and hold the volume."""

import tempfile
from pathlib import Path

import numpy as np
from timing import milliseconds, peer, row, short

from clarion import particles

SPACING = 0.01


def sea(count):
    """Irregular particles in random order, and their tank. One in a hundred is spray."""
    rng, depth = np.random.default_rng(1), round((count / 24) ** (1 / 3))
    shape = np.array([6, 4, 2]) * depth
    sites = np.indices(shape, "f4").reshape(3, -1).T + 0.5
    x, y, z = sites.T / depth
    sites = sites[z < 1 + 0.4 * np.sin(2 * np.pi * x / 3 + y) + 0.15 * np.sin(7 * y) * np.cos(5 * x)]
    sites += rng.uniform(-0.3, 0.3, sites.shape)
    spray = rng.uniform((0, 0, 1.5 * depth), shape * (1, 1, 1.5), (count // 100, 3))
    return SPACING * rng.permutation(np.concatenate([sites, spray])).astype("f4"), SPACING * shape * (1, 1, 1.5)


def check(vertices, triangles, count, tolerance):
    starts = triangles.astype("i8")
    ends = np.roll(starts, 1, axis=1)
    assert np.array_equal(np.sort(starts << 32 | ends, axis=None), np.sort(ends << 32 | starts, axis=None))
    a, b, c = vertices.astype("f8")[triangles].transpose(1, 0, 2)
    assert abs(np.sum(a * np.cross(b, c)) / 6 / (count * SPACING**3) - 1) < tolerance


def sea_system(ctx, count):
    positions, corner = sea(count)
    system = particles.System(ctx, len(positions), model=particles.Fluid(spacing=SPACING, bounds=((0, 0, 0), corner)))
    system.add(positions, velocity=positions)
    return system, positions


def splashsurf_milliseconds(positions, voxel):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "particles.npz"
        np.savez(path, positions=positions, spacing=SPACING, voxel=voxel)
        time = peer("splashsurf_meshing.py", path)
        with np.load(path) as mesh:
            check(mesh["vertices"], mesh["triangles"], len(positions), 0.15)
    return time


def measure(ctx):
    on_gpu, settings = ctx.device.kind == "gpu", particles.Meshing()
    system, positions = sea_system(ctx, 4_000_000 if on_gpu else 250_000)
    mesh = system.surface()
    check(mesh.vertices, mesh.triangles, len(positions), 0.01)
    work = f"The surface of {short(len(positions))} particles, {short(len(mesh.triangles))} triangles"
    whole = milliseconds(ctx, system.surface, repeats=2, rounds=5)
    if on_gpu:
        on_device = milliseconds(ctx, lambda: system._surfacer.build(system._run, settings), repeats=5, rounds=5)
        yield row(f"{work}, on the device", on_device, within=8)
        yield row(f"{work}, and reading it back", whole)
    else:
        yield row(
            work, whole, splashsurf_milliseconds(positions, SPACING / settings.resolution), "pysplashsurf", speed_up=2
        )
