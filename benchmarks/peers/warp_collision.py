"""Prints Warp's milliseconds for a step of rain on a mesh: python warp_collision.py SCENE.npz

The file has the mesh and the particles. The final positions are written back into it, for the caller to check.
"""

import sys
import time

import numpy as np
import warp as wp


@wp.kernel
def step(mesh: wp.uint64, positions: wp.array(dtype=wp.vec3), velocities: wp.array(dtype=wp.vec3), dt: float):
    i = wp.tid()
    p = positions[i]
    v = velocities[i] + wp.vec3(0.0, 0.0, -9.81) * dt
    left = float(dt)
    for _ in range(4):
        speed = wp.length(v)
        if speed * left < 1.0e-7:
            break
        hit = wp.mesh_query_ray(mesh, p, v / speed, speed * left)
        if not hit.result:
            p += v * left
            break
        normal = hit.normal * wp.sign(-wp.dot(hit.normal, v))
        p += v * (hit.t / speed) + normal * 1.0e-5
        v -= normal * (1.4 * wp.dot(v, normal))
        left -= hit.t / speed
    positions[i] = p
    velocities[i] = v


scene = dict(np.load(sys.argv[1]))
wp.config.quiet = True
with wp.ScopedDevice("cpu"):
    mesh = wp.Mesh(wp.array(scene["vertices"], dtype=wp.vec3), wp.array(scene["triangles"].ravel(), dtype=int))
    times = []
    for _ in range(4):
        arrays = [wp.array(scene[name], dtype=wp.vec3) for name in ("positions", "velocities")]
        start = time.perf_counter()
        for _ in range(scene["steps"]):
            wp.launch(step, len(arrays[0]), [mesh.id, *arrays, 1 / 60])
        times.append((time.perf_counter() - start) / scene["steps"])
    np.savez(sys.argv[1], positions=arrays[0].numpy())
print(np.median(times[1:]) * 1e3)
