"""Float64 answers from every triangle, by other methods than the kernels use."""

import numpy as np


def corners_of(mesh):
    return mesh.vertices.astype("f8")[mesh.triangles]


def ray_times(corners, origins, directions, margin=0.0):
    """Möller and Trumbore's t, (rays, triangles), or infinity. A margin grows each triangle by that share."""
    a, ab, ac = corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
    offset, direction = np.asarray(origins, "f8")[:, None] - a, np.asarray(directions, "f8")[:, None]
    p, q = np.cross(direction, ac), np.cross(offset, ab)
    with np.errstate(all="ignore"):
        u, v, t = np.array([(offset * p).sum(2), (direction * q).sum(2), (ac * q).sum(2)]) / (ab * p).sum(2)
        met = (u >= -margin) & (v >= -margin) & (u + v <= 1 + margin) & (t >= 0) & np.cross(ab, ac).any(axis=1)
    return np.where(met, t, np.inf)


def distances(corners, points):
    """From each point to each triangle."""
    offsets = np.asarray(points, "f8")[:, None, None] - corners
    edges = np.roll(corners, -1, axis=1) - corners
    share = np.clip((offsets * edges).sum(3) / np.maximum((edges**2).sum(2), 1e-300), 0, 1)
    to_edges = np.linalg.norm(offsets - share[..., None] * edges, axis=3).min(axis=2)
    normal = np.cross(edges[:, 0], edges[:, 1])
    above = ((np.cross(edges, offsets) * normal[:, None]).sum(3) > 0).all(axis=2)
    height = np.abs((offsets[:, :, 0] * normal).sum(2)) / np.maximum(np.linalg.norm(normal, axis=1), 1e-300)
    return np.where(above, height, to_edges)


def winding_numbers(corners, points):
    """From solid angles, so the mesh must be wound consistently."""
    a, b, c = np.moveaxis(corners - np.asarray(points, "f8")[:, None, None], 2, 0)
    la, lb, lc = (np.linalg.norm(each, axis=2) for each in (a, b, c))
    below = la * lb * lc + (a * b).sum(2) * lc + (b * c).sum(2) * la + (c * a).sum(2) * lb
    return np.arctan2((a * np.cross(b, c)).sum(2), below).sum(axis=1) / (2 * np.pi)


def check_queries(bvh, mesh, count=200):
    """Rays at the surface and points about it."""
    rng, corners = np.random.default_rng(5), corners_of(mesh)
    low, high = mesh.bounds.astype("f8")
    size = (high - low).max()
    origins = rng.uniform(low - size / 2, high + size / 2, (count, 3)).astype("f4")
    targets = (corners[rng.integers(len(corners), size=count)] * rng.dirichlet((1, 1, 1), count)[..., None]).sum(1)
    targets[::4] = rng.uniform(low - size, high + size, targets[::4].shape)
    directions = (targets - origins).astype("f4")
    tolerance = 2e-5 * size + 2e-7 * np.abs(mesh.bounds).max()

    t, triangle, uv = bvh.rays(origins, directions)
    assert (t >= ray_times(corners, origins, directions, 1e-3).min(axis=1) - 1e-4).all()
    assert (t <= ray_times(corners, origins, directions, -1e-3).min(axis=1) + 1e-4).all()
    hit = triangle >= 0
    assert hit.sum() > count / 4 and (np.isfinite(t) == hit).all()
    weights = np.c_[1 - uv.astype("f8").sum(axis=1), uv]
    on_triangle = (corners[triangle] * weights[..., None]).sum(axis=1)[hit]
    assert np.abs(on_triangle - origins[hit] - t[hit, None] * directions[hit].astype("f8")).max() < tolerance

    distance, triangle, point = bvh.closest(origins)
    expected = distances(corners, origins)
    for found in distance, expected[np.arange(count), triangle], np.linalg.norm(point - origins, axis=1):
        assert np.abs(found - expected.min(axis=1)).max() < tolerance
    assert distances(corners, point)[np.arange(count), triangle].max() < tolerance
