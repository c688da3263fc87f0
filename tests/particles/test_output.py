import numpy as np
import pytest

import clarion
from clarion import particles as ps


def test_colour_over_life_and_size_with_speed(ctx, tiling):
    stops = np.array([(1, 0, 0, 1), (0, 1, 0, 1), (0, 0, 1, 0)])
    look = ps.Appearance(colors=stops, size=0.1, sizes=[1, 3], size_by="speed", speed_range=(1, 2))
    emitter = ps.PointEmitter(rate=500, lifetime=1, speed=1.5, speed_spread=0.9, color=(1, 0.2, 1))
    system = ps.System(ctx, 1000, emitters=[emitter], appearance=look)
    system.advance(1.5)
    state = system.read()
    expected = np.stack([np.interp(state.age, [0, 0.5, 1], channel) for channel in stops.T], axis=1)
    np.testing.assert_allclose(state.color, expected * (1, 0.2, 1, 1), atol=1e-5)
    speed = np.linalg.norm(state.velocity, axis=1)
    np.testing.assert_allclose(state.size, np.interp(speed, [1, 2], [0.1, 0.3]), atol=1e-5)


def test_vertices_and_samples(ctx, tiling):
    system = ps.System(ctx, 1009)
    points = np.random.default_rng(0).random((1000, 3), "f4")
    system.add(points, color=points)
    system.remove([3])
    expected = np.zeros((1009, 4), "f4")
    expected[:1000] = np.column_stack([points, np.ones(1000)])
    expected[3] = 0
    positions, colors = (ctx.buffer(np.full((1009, 4), np.nan, "f4"), clarion.float4) for _ in range(2))
    system.write_vertices(positions, colors)
    np.testing.assert_array_equal(positions.read(), expected)
    np.testing.assert_allclose(colors.read(), expected, atol=0.002)
    for count, stride in (1000, 1), (334, 3), (21, 48):
        np.testing.assert_array_equal(system.sample(count).result(), expected[:1000:stride])
    with pytest.raises(clarion.ArgumentError, match="room for 5 of the system's 1,009"):
        system.write_vertices(ctx.zeros(5, clarion.float4), colors)


def test_a_fused_visitor_sees_the_finished_step(ctx, tiling):
    heights = ctx.zeros(10, "f4")
    source = """
        #define VISIT_PARAMETERS global float *heights
        #define VISIT_ARGUMENTS heights
        void visit(Particle p, VISIT_PARAMETERS) { heights[p.slot] += p.position.z; }"""
    system = ps.System(ctx, 10)
    system.add(np.zeros((6, 3)), [0, 0, 2])
    system.advance(0.5, then=ps.Visitor(source, arguments={"heights": heights}))
    np.testing.assert_allclose(heights.read(), [1] * 6 + [0] * 4, atol=1e-5)


def test_transform_and_its_parts_agree():
    box = ps.BoxCollider(position=(1, 2, 3), rotation=(10, 20, 30), scale=(1, 2, 3))
    copy = ps.BoxCollider(transform=box.transform)
    np.testing.assert_allclose([copy.position, copy.rotation, copy.scale], [(1, 2, 3), (10, 20, 30), (1, 2, 3)])
    np.testing.assert_allclose(ps.BoxCollider(rotation=(90, 0, 90)).transform[:3, :3], np.eye(3)[[2, 0, 1]], atol=1e-9)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda ctx: ps.PointEmitter(rat=1), "PointEmitter.rat: no such setting; did you mean 'rate'"),
        (lambda ctx: ps.PointEmitter(rate=-1), "PointEmitter.rate: expected float >= 0"),
        (lambda ctx: ps.Gravity((0, 0, np.nan)), "Gravity.acceleration: expected a finite number"),
        (lambda ctx: setattr(ps.Lorenz(), "rho", "28"), "Lorenz.rho: expected float, got '28'"),
        (lambda ctx: ps.Flow("p", {"a; b": 1}), "C identifiers"),
        (lambda ctx: ps.MeshEmitter("spot.obj"), r"MeshEmitter.mesh: expected a Mesh.*Mesh\.load"),
        (lambda ctx: ps.MeshCollider("spot.obj"), r"MeshCollider.mesh: expected a Mesh.*Mesh\.load"),
        (lambda ctx: ps.MeshEmitter(), "missing.*mesh"),
        (lambda ctx: ps.PictureEmitter("absent.png"), "cannot read absent.png"),
        (lambda ctx: ps.BoxCollider(transform=ps.BoxCollider(position=(1, 0, 0)).transform.T), "transposed"),
        (lambda ctx: ps.System(ctx, 2**40), "capacity: expected int <="),
        (lambda ctx: ps.System(ctx, 5, emitters=[ps.PointEmitter(pool=6)]), "pools need 6 slots"),
        (lambda ctx: ps.System(ctx, 5, forces=[ps.Gravity]), "forces: expected a kind of particles.Force"),
        (lambda ctx: ps.System(ctx, 5, model=ps.Lorenz(), forces=[ps.Gravity()]), "no force can act"),
        (lambda ctx: ps.System(ctx, 5).step(np.nan), "dt: expected a finite number"),
        (lambda ctx: ps.System(ctx, 5).add([[0, 0, 0], [0, np.inf, 0]]), "not finite in row 1"),
        (lambda ctx: ps.System(ctx, 5).add(np.zeros((3, 2))), r"shape \(3, 2\)"),
    ],
)
def test_mistakes_are_named(ctx, mistake, message):
    with pytest.raises(clarion.Error, match=message):
        mistake(ctx)
