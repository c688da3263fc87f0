"""Prints pysplashsurf's milliseconds to mesh particles: python splashsurf_meshing.py PARTICLES.npz

It makes the bare mesh, with no smoothing, normals or attributes. That is written back into the file, for the caller to
check.
"""

import sys
import time

import numpy as np
import pysplashsurf

scene = dict(np.load(sys.argv[1]))
radius = float(scene["spacing"]) / 2
times = []
for _ in range(6):
    start = time.perf_counter()
    mesh = pysplashsurf.reconstruct_surface(
        scene["positions"], particle_radius=radius, smoothing_length=2.0, cube_size=float(scene["voxel"]) / radius
    ).mesh
    times.append(time.perf_counter() - start)
np.savez(sys.argv[1], vertices=mesh.vertices, triangles=mesh.triangles)
print(np.median(times[1:]) * 1e3)
