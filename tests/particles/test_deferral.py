"""A GPU's two passes among meshes give what one pass gives, which walks the tree for every path."""

import numpy as np
import pytest

from clarion import particles as ps
from clarion.geometry import Mesh
from clarion.particles._colliders import deferral
from clarion.particles._storage.tiling import Tiling
from clarion.particles.shard import Shard

COUNT, DT = 20_000, 1 / 60
KNOT = Mesh.primitive("knot", 12)


@pytest.fixture
def passes(monkeypatch):
    """Returns a function that sets how many passes the systems that are first stepped from then on take."""
    monkeypatch.setattr(Tiling, "choose", lambda *_, light: Tiling(1, 64, 64))
    return lambda count: monkeypatch.setattr(deferral, "_LEAST_CAPACITY", 0 if count == 2 else 2**32)


def deferred(system):
    return int(system._run._deferral._count.read()[0])


def assert_same(first, second):
    for name in "id", "position", "velocity", "age":
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name), name)


def specks(count=40):
    """Small triangles that lie apart, so that no neighbour's cells hide a cell that is wrongly left empty."""
    random = np.random.default_rng(0)
    corners = random.uniform(-1, 1, (count, 1, 3)) + random.uniform(-0.03, 0.03, (count, 3, 3))
    return Mesh(corners.reshape(-1, 3), np.arange(3 * count).reshape(-1, 3))


@pytest.mark.parametrize("shape", ["round", "flat", "far from its origin"])
def test_every_path_through_a_triangle_is_stopped(ctx, passes, shape):
    passes(2)
    mesh, random = specks(), np.random.default_rng(1)
    scale, shift = (1, 1, 0) if shape == "flat" else 1, 20 if "far" in shape else 0
    collider = ps.MeshCollider(Mesh(mesh.vertices * scale + shift, mesh.triangles), kill=True)
    system = ps.System(ctx, COUNT, colliders=[collider])
    for vertices in collider.vertices, collider.vertices[:, (1, 2, 0)]:  # the second needs a new grid
        collider.vertices = vertices
        collider.teleport()
        corners = vertices.astype("f8")[mesh.triangles[random.integers(len(mesh.triangles), size=COUNT)]]
        targets = np.einsum("ij,ijk->ik", 0.01 + 0.97 * random.dirichlet([0.3] * 3, COUNT), corners)
        normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        ways = random.normal(size=(COUNT, 3)) * (random.random((COUNT, 3)) < 0.7)  # many run along the grid's axes
        ways *= 10 ** random.uniform(-2, 1, (COUNT, 1))
        sizes = np.linalg.norm(normals, axis=1) * np.linalg.norm(ways, axis=1)
        crosses = np.abs((ways * normals).sum(axis=1)) > 0.1 * sizes + 1e-3 * np.linalg.norm(normals, axis=1)
        # Rounding could take a path that only grazes its triangle past it.
        starts = targets - ways * random.choice([0.02, 0.5, 0.98], (COUNT, 1))
        assert len(system.add(starts[crosses], ways[crosses] / DT)) > COUNT / 2
        system.step(DT)
        assert system.count == 0


def test_paths_far_from_the_surface_are_not_deferred(ctx, passes):
    passes(2)
    system = ps.System(ctx, COUNT, colliders=[ps.MeshCollider(specks(), kill=True)])
    random = np.random.default_rng(1)
    system.add(random.uniform(-1, 1, (COUNT, 3)), random.normal(size=(COUNT, 3)) * 5)
    system.step(DT)
    assert 0 < COUNT - system.count <= deferred(system) < COUNT / 10


@pytest.mark.long
def test_moving_and_deforming_meshes_among_solids(ctx, passes):
    def run(count):
        passes(count)
        knot, bowl = ps.MeshCollider(KNOT, friction=0.3), ps.MeshCollider(Mesh.primitive("bowl", 8), position=(1, 0, 0))
        cloud = ps.BoxEmitter(size=2, speed=2, pool=COUNT // 2, rate=COUNT * 4, lifetime=0.1, lifetime_spread=0.05)
        colliders = [ps.PlaneCollider(position=(0, 0, -0.8)), knot, bowl]
        system = ps.System(ctx, COUNT, emitters=[cloud], forces=[ps.Gravity()], colliders=colliders)
        for step in range(12):
            if step in (2, 3, 6):
                knot.rotation, bowl.position = (0, 9 * step, 0), (1 - step / 10, 0, 0)
            if step in (5, 6, 7):
                knot.vertices = knot.vertices * (1.3, 0.9, 1) + 0.05
            if step == 9:
                knot.mesh, system.colliders = specks(), [colliders[0], bowl, knot]
            system.step(DT)
        assert count == 1 or deferred(system)
        return system.read()

    assert_same(run(1), run(2))


@pytest.mark.long
def test_rules_events_and_visitors_see_each_particle_once(ctx, passes):
    counter = """
        #define VISIT_PARAMETERS global uint *seen
        #define VISIT_ARGUMENTS seen
        void visit(Particle p, VISIT_PARAMETERS) { atomic_inc(seen + p.slot); }"""

    def run(count):
        passes(count)
        parts = {"forces": [ps.Gravity()], "colliders": [ps.MeshCollider(KNOT)]}
        cloud = ps.BoxEmitter(speed=3, pool=2000, lifetime=0.1)
        rain = ps.System(ctx, 2000, emitters=[cloud], rules=[ps.Rule(on_step="p.velocity *= 0.9f;")], **parts)
        spray = ps.EventEmitter(rain, on="collision", count=3, speed=2, lifetime=0.05)
        drops, seen = ps.System(ctx, 2000, emitters=[spray], **parts), ctx.zeros(2000, "u4")
        for _ in range(4):
            rain.step(2 * DT)
            for _ in range(2):
                drops.step(DT, then=ps.Visitor(counter, arguments={"seen": seen}))
        assert drops.count and (count == 1 or (deferred(rain) and deferred(drops)))
        return rain.read(), drops.read(), seen.read()

    one, two = run(1), run(2)
    assert_same(one[0], two[0])
    assert_same(one[1], two[1])
    np.testing.assert_array_equal(one[2], two[2])


@pytest.mark.long
def test_a_delay_is_not_counted_twice(ctx, passes):
    def run(count):
        passes(count)
        cloud = ps.BoxEmitter(speed=3, burst=2000, delay_spread=0.1)
        system = ps.System(ctx, 2000, emitters=[cloud], colliders=[ps.MeshCollider(KNOT)])
        system.advance(0.1)
        return system.read()

    assert_same(run(1), run(2))


@pytest.mark.long
def test_a_shard_holds_the_same_particles(ctx, passes):
    def run(count):
        passes(count)
        parts = {"emitters": [ps.BoxEmitter(speed=3, pool=40_000, lifetime=0.1)], "colliders": [ps.MeshCollider(KNOT)]}
        shard = Shard(ctx, 40_000, shard=1, shards=2, exchange=list, **parts)
        shard.rules = [ps.Rule(on_step="p.velocity.x += p.slot * 1e-5f;")]
        shard.advance(0.05)
        assert count == 1 or deferred(shard)
        return shard.read()

    assert_same(run(1), run(2))
