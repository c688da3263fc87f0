"""Rain on a closed mesh: a bumpy ball, made by formula so that its inside is known without a tree."""

import tempfile
import time
from pathlib import Path

import numpy as np
from timing import milliseconds, peer, row, short

from clarion import particles
from clarion.geometry import BVH, Mesh

DT = 1 / 60


def ball(rings):
    """About 4 rings² triangles."""
    down, around = np.meshgrid(np.linspace(0, np.pi, rings + 1), np.arange(2 * rings) * np.pi / rings, indexing="ij")
    across = np.sin(down) * (down < np.pi)
    points = np.stack([across * np.cos(around), across * np.sin(around), np.cos(down)], axis=-1).reshape(-1, 3)
    a = np.arange(len(points)).reshape(rings + 1, -1)
    b = np.roll(a, -1, axis=1)
    faces = np.concatenate([np.stack([a[:-1], a[1:], b[1:]], -1), np.stack([a[:-1], b[1:], b[:-1]], -1)])
    return Mesh(points * (1 + 0.05 * np.sin(7 * points).prod(axis=1, keepdims=True)), faces.reshape(-1, 3))


def raining(ctx, mesh, count):
    cloud = particles.BoxEmitter(
        size=(1.6, 1.6, 0.2), position=(0, 0, 1.5), velocity=(0, 0, -1), lifetime=0.6, pool=count
    )
    collider = particles.MeshCollider(mesh, bounce=0.4)
    return particles.System(ctx, count, emitters=[cloud], forces=[particles.Gravity()], colliders=[collider])


def summed(system, condition):
    """Over all particles, on the device: `condition` sees the Particle p, and may keep a float4 for it."""
    source = f"""
        #define VISIT_PARAMETERS global uint *total, global float4 *kept
        #define VISIT_ARGUMENTS total, kept
        void visit(Particle p, VISIT_PARAMETERS) {{
            if ({condition}) atomic_inc(total);
            kept[p.slot] = (float4)(p.velocity, p.age);
        }}"""
    total, kept = system.context.zeros(1, "u4"), system.context.zeros((system.capacity, 4), "f4")
    visitor = particles.Visitor(source, arguments={"total": total, "kept": kept})
    system.visit(visitor)
    total.fill(0)
    system.step(DT, then=visitor)
    return int(total.read()[0])


def on_gpu(ctx):
    mesh, count = ball(500), 20_000_000
    system = raining(ctx, mesh, count)
    for _ in range(939):  # with those that are timed and the one that is counted, 1,000
        system.step(DT)
    step = milliseconds(ctx, lambda: system.step(DT), repeats=10, rounds=5)
    turned = f"p.age > kept[p.slot].w && distance(p.velocity, kept[p.slot].xyz - (float3)(0, 0, {9.81 * DT}f)) > 1e-3f"
    colliding = summed(system, turned) / count
    positions = ctx.empty((count, 4), "f4")
    system.write_vertices(positions)
    points = positions.read()[:, :3]
    near = points[np.einsum("ij,ij->i", points, points) < 1.06**2]
    inside = int(np.count_nonzero(BVH(ctx, mesh).contains(near)))
    work = f"Collision step, {short(count)} particles on {short(len(mesh.triangles))} triangles"
    yield row(f"{work}; {colliding:.1%} collide in each, and {inside} are inside after 1,000", step, within=3.3)
    assert colliding >= 0.02 and not inside


def on_cpu(ctx):
    mesh, count, steps = ball(16), 100_000, 10
    steady = raining(ctx, mesh, count)
    steady.advance(2)
    start, times = steady.read(), []
    system = particles.System(ctx, count, forces=steady.forces, colliders=steady.colliders)
    for _ in range(8):
        system.reset()
        system.add(start.position, start.velocity)
        began = time.perf_counter()
        system.advance(steps * DT)
        ctx.finish()
        times.append((time.perf_counter() - began) / steps * 1e3)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scene.npz")
        arrays = {"vertices": mesh.vertices, "triangles": mesh.triangles.astype("i4"), "steps": steps}
        np.savez(path, positions=start.position, velocities=start.velocity, **arrays)
        theirs = peer("warp_collision.py", path)
        apart = np.linalg.norm(np.load(path)["positions"] - system.read().position, axis=1)
    assert np.quantile(apart, 0.95) < 0.05, "the two disagree by more than their integrators do"
    work = f"Collision step, {count:,} particles on {len(mesh.triangles):,} triangles"
    yield row(work, np.median(times[1:]), theirs, "Warp", speed_up=2)


def measure(ctx):
    return on_gpu(ctx) if ctx.device.kind == "gpu" else on_cpu(ctx)
