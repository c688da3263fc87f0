import tracemalloc

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.geometry import Mesh
from clarion.particles._emitters import filling

CUBE, TORUS = Mesh.primitive("cube"), Mesh.primitive("torus", 12)
SHEAR = np.array([(1, 0.6, 0, 0), (0, 1, -0.4, 0), (0, 0, 1, 0), (0, 0, 0, 1)])


def sites(ctx, emitter, colliders=(), most=10**6, spacing=0.05, bounds=((-2,) * 3, (2,) * 3)):
    room = filling.Room(ctx, ps.Fluid(spacing=spacing, bounds=bounds), colliders)
    return filling.Lattice(emitter, room).take(most)


def lattice(*counts, spacing=0.05):
    return (np.indices(counts).reshape(3, -1).T - (np.array(counts) - 1) / 2) * spacing


def baked(mesh, scale):
    return mesh.with_vertices(mesh.vertices * scale)


@pytest.mark.parametrize("scale", [(0.5, 1.2, 2), (-0.5, 1.2, 2), (0.7, -1, -0.4)])
def test_scale_equals_scaled_vertices(ctx, scale):
    place, lopsided = {"position": (0.11, 0, 0.03), "rotation": (10, 20, 30)}, TORUS.with_vertices(TORUS.vertices + 0.2)
    shapes = [(lopsided, ps.MeshEmitter(lopsided, scale=scale, **place)), (CUBE, ps.BoxEmitter(scale=scale, **place))]
    for mesh, emitter in shapes:
        expected, _ = sites(ctx, ps.MeshEmitter(baked(mesh, scale), **place))
        assert len(expected) > 200
        np.testing.assert_allclose(sites(ctx, emitter)[0], expected, atol=1e-6)
    for inside in False, True:
        solids = ps.BoxCollider(scale=scale), ps.MeshCollider(CUBE, scale=scale), ps.MeshCollider(baked(CUBE, scale))
        for solid in solids:
            solid.position, solid.rotation, solid.inside = place["position"], place["rotation"], inside
        box, scaled, expected = (sites(ctx, ps.BoxEmitter(size=1.2), [solid])[0] for solid in solids)
        assert 300 < len(expected) < 24**3 - 300
        np.testing.assert_array_equal(box, expected)
        np.testing.assert_array_equal(scaled, expected)


@pytest.mark.parametrize("inside", [False, True])
@pytest.mark.parametrize("kind", ["sphere", "box", "plane"])
def test_the_clearance_is_in_metres_under_stretch_and_shear(ctx, kind, inside):
    matrix = SHEAR @ np.diag([1.5, -0.3, 0.8, 1])
    solid, mesh = {
        "sphere": (ps.SphereCollider(inside=inside), Mesh.primitive("sphere", 128)),
        "box": (ps.BoxCollider(inside=inside), CUBE),
        "plane": (ps.PlaneCollider(normal=(0, 1, 0)), CUBE.with_vertices(CUBE.vertices * 40 - (0, 20, 0))),
    }[kind]
    solid.transform = matrix
    twin = ps.MeshCollider(mesh.with_vertices(mesh.vertices @ matrix[:3, :3].T), inside=inside and kind != "plane")
    points = np.random.default_rng(0).uniform(-1, 1, (4000, 3)) * (1.1, 0.5, 0.6)

    def free(collider, clearance):
        return filling.Room(ctx, ps.Fluid(spacing=clearance / 0.3, bounds=((-2,) * 3, (2,) * 3)), [collider]).holds(
            points
        )

    surely, found, at_most = free(twin, 0.061), free(solid, 0.06), free(twin, 0.059)
    assert 50 < surely.sum() < free(twin, 0.001).sum() - 100
    assert (surely <= found).all() and (found <= at_most).all()


@pytest.mark.parametrize(("emitter", "volume"), [(ps.BoxEmitter(), 1), (ps.BallEmitter(), np.pi / 6)])
def test_a_sheared_shape_is_filled_at_rest_density(ctx, emitter, volume):
    emitter.transform = SHEAR
    found, left_out = sites(ctx, emitter)
    assert (len(found) * 0.05**3, left_out) == (pytest.approx(volume, rel=0.02), 0)
    gaps = np.sort(np.linalg.norm(found - found[np.linalg.norm(found, axis=1).argmin()], axis=1))
    np.testing.assert_allclose(gaps[1:8], [0.05] * 6 + [0.05 * 2**0.5], rtol=1e-5)


@pytest.mark.parametrize("most", [10**6, 700])
def test_skipping_blocks_loses_no_site_and_keeps_their_order(ctx, most):
    every = lattice(60, 60, 60)
    every = every[np.linalg.norm(every, axis=1) <= 1.5]
    free = (np.linalg.norm(every, axis=1) >= 1.215) & (every[:, 2] <= 0.4) & (every[:, 0] >= -1)
    bounds = (-1, -2, -2), (2, 2, 0.4)
    found, left_out = sites(ctx, ps.BallEmitter(radius=1.5), [ps.SphereCollider(radius=1.2)], most, bounds=bounds)
    np.testing.assert_allclose(found, every[free][:most], atol=1e-6)
    assert len(found) + left_out == len(every)


@pytest.mark.parametrize(
    ("emitter", "colliders", "volume", "error"),
    [
        (ps.BoxEmitter(), [], 1, 0),
        (ps.BallEmitter(), [], np.pi / 6, 0.02),
        (ps.MeshEmitter(CUBE), [], 1, 0.02),
        (ps.BoxEmitter(), [ps.BoxCollider(size=0.02, position=(0.4, 0.4, 0.4), inside=True)], 1, 0),
        (ps.BoxEmitter(size=100, position=(50.498, 0, 0)), [], 100**3, 0),
    ],
)
def test_a_huge_fill_costs_only_what_is_kept(ctx, monkeypatch, emitter, colliders, volume, error):
    tested, holds = [], filling.Room.holds
    monkeypatch.setattr(filling.Room, "holds", lambda *given: tested.append(len(given[1])) or holds(*given))
    sites(ctx, ps.MeshEmitter(CUBE, scale=0.1))  # builds the programs
    tracemalloc.start()
    try:
        found, left_out = sites(ctx, emitter, colliders, 1000, spacing=0.002, bounds=((-0.5,) * 3, (0.5,) * 3))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(found) == 1000 and 1000 + left_out == pytest.approx(round(volume * 500**3), rel=error, abs=0)
    assert peak < 40e6 and sum(tested) < 500**3 / 200


def test_a_system_keeps_what_fits_and_counts_the_rest(ctx):
    fluid = ps.Fluid(spacing=0.002, bounds=((-0.5,) * 3, (0.5,) * 3))
    system = ps.System(ctx, 1000, model=fluid, emitters=[ps.BoxEmitter(fill=True)], forces=[ps.Gravity()])
    assert (system.count, system.dropped) == (1000, 500**3 - 1000)
    with pytest.raises(clarion.ArgumentError, match="the limit is 134,217,728"):
        sites(ctx, ps.BoxEmitter(), spacing=0.001)


def filled(ctx, **settings):
    fluid = ps.Fluid(spacing=0.05, bounds=((-0.5,) * 3, (0.5,) * 3))
    box = ps.BoxEmitter(size=0.5, fill=True, **settings)
    return ps.System(ctx, 1000, model=fluid, emitters=[box], forces=[ps.Gravity((0, 0, 0))])


def test_a_fills_lifetimes_are_spread(ctx):
    system = filled(ctx, lifetime=0.4, lifetime_spread=0.5)
    system.advance(0.3)
    assert system.count == pytest.approx(750, abs=50)


@pytest.mark.parametrize("name", ["speed", "speed_spread", "angle", "inherit", "every"])
def test_a_fill_names_the_settings_that_it_does_not_use(ctx, name):
    with pytest.warns(clarion.ClarionWarning, match=f"a fill does not use {name};"):
        filled(ctx, **{name: 0.5}).read()
