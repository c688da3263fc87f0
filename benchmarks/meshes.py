"""Tumbling debris and leaves, stepped and drawn as meshes at 1080p."""

import numpy as np
from timing import milliseconds, row, short

from clarion import geometry, particles, render

DT, SIZE, DISTANCE = 1 / 60, (1920, 1080), 36


def leaf():
    """Four triangles, folded along the midrib, and cut out by a texture."""
    along, across = np.mgrid[1:-1:64j, -1:1:64j]
    pixels = np.full((64, 64, 4), 230, "u1")
    pixels[..., 3] = 255 * (np.abs(across) < 0.7 * (1 - along**2))
    vertices = np.array([(x, y, 0.3 * abs(x)) for x in (-1, 0, 1) for y in (-1, 1)])
    triangles = [(0, 2, 3), (0, 3, 1), (2, 4, 5), (2, 5, 3)]
    return geometry.Mesh(vertices, triangles, uv=vertices[:, :2] / 2 + 0.5, textures=[geometry.Texture(pixels)])


def frame_row(ctx, count, name, mesh, pixels, picture=None):
    """`pixels` is the size of a mesh in the middle of the cloud."""
    splatter = render.Splatter(ctx, SIZE, camera=render.Camera(position=(0, -DISTANCE, 0), target=(0, 0, 0)))
    focal = SIZE[1] / 2 / np.tan(np.radians(splatter.camera.fov) / 2)
    look = particles.Appearance(
        mesh=mesh, size=pixels * DISTANCE / focal, spin=180, colors=["#d04018", "#f0b020"], color_by="random"
    )
    cloud = particles.BoxEmitter(size=(30, 14, 16), pool=count, lifetime=4, speed=0.2)
    system = particles.System(ctx, count, emitters=[cloud], forces=[particles.Drag(0.1)], appearance=look)
    time = milliseconds(ctx, lambda: splatter.draw(system, DT), repeats=10 if ctx.device.kind == "gpu" else 2, rounds=5)
    assert system.count == count and (splatter.read()[..., 0] > 60).mean() > 0.1
    if picture:
        splatter.save(picture)
    work = f"Step and 1080p picture, {short(count)} {name} of {len(mesh.triangles)} triangles and {pixels} pixels"
    return row(work, time)


def measure(ctx):
    cube, many = geometry.Mesh.primitive("cube"), 1_000_000 if ctx.device.kind == "gpu" else 50_000
    yield frame_row(ctx, many, "cubes", cube, 4)
    yield frame_row(ctx, many, "textured leaves", leaf(), 8)
    yield frame_row(ctx, many // 100, "textured leaves", leaf(), 60)
