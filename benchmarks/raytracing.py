"""A ray-traced frame with shadows: a million triangles that fill half of a 1080p picture, under a moving camera."""

import numpy as np
from timing import milliseconds, row, short

from clarion import geometry, render

RAYS_CHECKED = 150


def boulder(detail):
    """A wide ball with ridges deep enough to hide and shade one another."""
    ball = geometry.Mesh.primitive("sphere", detail, size=2)
    x, y, z = ball.vertices.T
    ridges = 0.08 * np.sin(11 * x + 2) * np.sin(13 * y) * np.sin(12 * z + 1) + 0.01 * np.sin(50 * x + 40 * y + 60 * z)
    return geometry.Mesh(ball.vertices * (1 + ridges[:, None]) * (1.6, 1.6, 1), ball.triangles)


class BruteForce:
    """Float64, and no tree: only a sphere around each run of 32 triangles."""

    def __init__(self, mesh):
        runs = np.resize(mesh.triangles, (-(-len(mesh.triangles) // 32), 32 * 3))
        self.corners = mesh.vertices.astype("f8")[runs]
        self.middles = self.corners.mean(axis=1)
        self.squares = (self.middles**2).sum(axis=1)
        self.reach = ((self.corners - self.middles[:, None]) ** 2).sum(axis=2).max(axis=1)

    def hit(self, origin, direction):
        """The distance and the normal, or None."""
        closest = origin - (origin @ direction) * direction
        gaps = self.squares - 2 * self.middles @ closest + closest @ closest - (self.middles @ direction) ** 2
        a, b, c = (self.corners[gaps <= self.reach] - origin).reshape(-1, 3, 3).swapaxes(0, 1)
        sides = np.stack([np.cross(p, q) @ direction for p, q in ((a, b), (b, c), (c, a))])
        normals = np.cross(b - a, c - a)
        t = (a * normals).sum(axis=1) / (normals @ direction)
        t[~((sides >= 0).all(axis=0) | (sides <= 0).all(axis=0)) | (t <= 0)] = np.inf
        if not np.isfinite(t).any():
            return None
        return t.min(), normals[t.argmin()] / np.linalg.norm(normals[t.argmin()])


def check(tracer, solids):
    """With a black sky, a pixel is red only on the sunlit mesh, and grey only on the sunlit floor."""
    tracer.light = render.Light(azimuth=-40, elevation=40, sun_color=(1, 1, 1), sky=(0, 0, 0), horizon=(0, 0, 0))
    tracer.draw(solids)
    picture, view, mesh = tracer.read(), tracer.view, BruteForce(solids[0].mesh)
    angle, eye = np.radians(40), np.array(view.position)
    sun = np.array([-np.sin(angle) * np.cos(angle), -(np.cos(angle) ** 2), np.sin(angle)])
    expected, seen = [], []
    for x, y in np.random.default_rng(1).integers(view.size, size=(RAYS_CHECKED, 2)):
        direction = np.linalg.solve(view.matrix[:, :3], (x + 0.5, y + 0.5, 1))
        direction /= np.linalg.norm(direction)
        hit = mesh.hit(eye, direction)
        t, normal = hit or ((solids[1].position[2] - eye[2]) / direction[2], np.array([0, 0, 1]))
        lit = t > 0 and normal @ sun > 0 and not mesh.hit(eye + t * direction + 1e-5 * normal, sun)
        expected.append("dark" if not lit else "mesh" if hit else "floor")
        red, green = picture[y, x, :2].astype(int)
        seen.append("dark" if red < 3 else "mesh" if red > green else "floor")
    assert set(expected) == {"dark", "mesh", "floor"}
    # Smooth normals move the edge of the unlit side a little.
    assert (np.array(expected) == seen).mean() >= 0.97, list(zip(expected, seen, strict=True))


def measure(ctx):
    on_gpu = ctx.device.kind == "gpu"
    size, mesh = ((1920, 1080), boulder(1002)) if on_gpu else ((640, 360), boulder(318))
    solids = [render.MeshSolid(mesh, color=(0.9, 0.2, 0.1)), render.Floor(position=(0, 0, -1.1))]
    camera = render.Camera(position=(0, -4.2, 1.3), target=(0, 0, -0.05), fov=33, orbit=1)
    tracer, image = render.RayTracer(ctx, size, camera=camera), ctx.empty_image(size, "rgba8")
    coverage = []
    for _ in range(4):
        tracer.draw(solids, 90, into=image)
        red, _, blue, _ = np.moveaxis(image.read().astype(int), 2, 0)
        coverage.append((red > blue + 20).mean())
    assert min(coverage) >= 0.5, coverage

    repeats = 45 if on_gpu else 1
    first = milliseconds(ctx, lambda: tracer.draw(solids, 1, into=image), repeats)
    assert tracer.samples == 1
    refining = milliseconds(ctx, lambda: tracer.draw(solids, into=image), repeats)
    assert tracer.samples > repeats
    check(tracer, solids)
    work = f"{short(len(mesh.triangles))} triangles over {np.mean(coverage):.0%} of {size[0]}x{size[1]}"
    yield row(f"Ray-traced frame with shadows, {work}", first, within=4 if on_gpu else None)
    yield row("A refining sample of it, with sky light and three bounces", refining)
