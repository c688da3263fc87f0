"""An emitter's region, mask, delay and random colours."""

import numpy as np
import pytest
from PIL import Image

import clarion
from clarion import particles as ps
from clarion.geometry import Mesh

CORNERS, FACES = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], "f4"), [(0, 1, 2), (0, 2, 3)]
SQUARE = Mesh(CORNERS, FACES, uv=CORNERS[:, :2])
TANK = (-1, -1, -1), (1, 1, 1)
DT = 1 / 60


def system_of(ctx, *emitters, capacity=20_000, gravity=(0, 0, 0), **parts):
    """An idle emitter with every option makes all these systems share one program."""
    idle = ps.MeshEmitter(SQUARE, mask=[1, 1, 1, 1], within=ps.Region(), delay=1, colors=["#000000", "#ffffff"])
    return ps.System(ctx, capacity, emitters=[*emitters, idle], forces=[ps.Gravity(gravity)], **parts)


def births(ctx, emitter):
    system = system_of(ctx, emitter)
    system.step(DT)
    return system.read()


def assert_follows(values, density, edges):
    """Each bin's count is within 4.5 deviations of what the density, integrated over it, gives."""
    fine = np.linspace(edges[0], edges[-1], 200 * (len(edges) - 1), endpoint=False)
    expected = density(fine + (fine[1] - fine[0]) / 2).reshape(-1, 200).sum(axis=1)
    expected *= len(values) / expected.sum()
    assert (np.abs(np.histogram(values, edges)[0] - expected) <= 4.5 * np.sqrt(expected)).all()


def assert_same(state, other):
    for name in "id", "position", "velocity", "color", "age":
        np.testing.assert_array_equal(getattr(state, name), getattr(other, name))


@pytest.mark.parametrize("invert", [False, True])
@pytest.mark.parametrize(
    ("region", "is_inside"),
    [
        ({"shape": "plane", "rotation": (0, 90, 0), "position": (0.2, 0, 0)}, lambda x, y, z: x < 0.2),
        ({"shape": "sphere", "scale": (1, 0.5, -1)}, lambda x, y, z: x**2 + 4 * y**2 + z**2 < 0.25),
        ({"size": (0.2, 9, 9), "rotation": (0, 0, 45)}, lambda x, y, z: abs(x + y) < 0.1 * 2**0.5),
    ],
)
def test_a_region_keeps_the_very_births_that_are_inside_it(ctx, region, is_inside, invert):
    everywhere = births(ctx, ps.BoxEmitter(burst=3000))
    kept = births(ctx, ps.BoxEmitter(burst=3000, within=ps.Region(**region, invert=invert)))
    np.testing.assert_array_equal(kept.position, everywhere.position[is_inside(*everywhere.position.T) != invert])


def test_births_thin_out_over_the_falloff(ctx):
    region = ps.Region("plane", position=(0, 0, -0.25), falloff=0.5, scale=3)
    height = births(ctx, ps.BoxEmitter(burst=20_000, within=region)).position[:, 2]
    assert len(height) == pytest.approx(10_000, abs=300)
    fade = lambda z: np.polyval([2, -3, 0, 1], np.clip(2 * z + 0.5, 0, 1))  # noqa: E731
    assert_follows(height, fade, np.linspace(-0.5, 0.5, 11))


def test_rejected_births_leave_their_slots_free(ctx):
    emitter = ps.BoxEmitter(rate=6000, within=ps.Region("plane", position=(0, 0, -0.4)))
    system = system_of(ctx, emitter, capacity=1000)
    system.advance(1)
    assert system.count == pytest.approx(600, abs=100) and system.dropped == 0
    emitter.within = None
    system.advance(0.2)
    assert system.count == 1000


def test_a_pool_tries_again_until_all_of_it_is_inside(ctx):
    system = system_of(ctx, ps.BoxEmitter(pool=1000, within=ps.Region("plane")))
    assert system.count == pytest.approx(500, abs=70)
    system.advance(0.5)
    assert system.count == 1000 and system.read().position[:, 2].max() <= 0


def test_a_region_sweeps_to_its_new_place_unless_it_is_teleported(ctx):
    slab = ps.Region(size=(0.02, 2, 2), position=(9, 0, 0))
    system = system_of(ctx, ps.BoxEmitter(rate=200_000, within=slab))
    slab.position = (-0.5, 0, 0)  # before the start, this only puts it in place
    system.start()
    slab.position = (0.5, 0, 0)
    system.advance(0.05)
    state = system.read()
    assert len(state) > 100
    np.testing.assert_allclose(state.position[:, 0], 0.5 - state.age / 0.05, atol=0.0101)
    slab.position = (0, 0, 0)
    slab.teleport()
    system.advance(0.05)
    later = system.read()
    assert len(later) > len(state) + 100 and np.abs(later.position[later.age < 0.05, 0]).max() <= 0.01


def test_a_region_that_is_given_back_starts_where_it_is(ctx):
    slab = ps.Region(size=(0.02, 2, 2), position=(-0.5, 0, 0))
    emitter = ps.BoxEmitter(within=slab)
    system = system_of(ctx, emitter)
    system.step(DT)
    emitter.within, slab.position = None, (0.3, 0, 0)
    system.step(DT)
    emitter.within, emitter.rate = slab, 200_000
    system.step(DT)
    assert system.count > 30 and np.abs(system.read().position[:, 0] - 0.3).max() <= 0.0101


def test_vertex_weights_give_a_linear_density_and_keep_the_count(ctx):
    x, y, _ = births(ctx, ps.MeshEmitter(SQUARE, burst=20_000, mask=[0, 3, 4, 1])).position.T
    assert len(x) == 20_000
    assert_follows(x, lambda x: 3 * x + 0.5, np.linspace(0, 1, 11))
    assert_follows(y, lambda y: y + 1.5, np.linspace(0, 1, 11))


@pytest.mark.parametrize("repeats", [1, 2])
def test_a_picture_masks_within_triangles(ctx, tmp_path, repeats):
    pixels = np.zeros((4, 8, 4), "u1")
    pixels[0, 1], pixels[2, 5], pixels[3, 0], pixels[1, 1] = 255, (255, 0, 0, 255), (255, 255, 255, 51), (9, 9, 9, 0)
    Image.fromarray(pixels).save(tmp_path / "mask.png")
    mesh = Mesh(CORNERS, FACES, uv=CORNERS[:, :2] * repeats)
    x, y, _ = births(ctx, ps.MeshEmitter(mesh, burst=20_000, mask=tmp_path / "mask.png")).position.T * repeats % 1
    counts = np.histogram2d(1 - y, x, (4, 8), ((0, 1), (0, 1)))[0]
    expected = np.zeros((4, 8))
    expected[0, 1], expected[2, 5], expected[3, 0] = np.array([1, 1 / 3, 0.2]) * 20_000 / (1 + 1 / 3 + 0.2)
    assert counts.sum() == 20_000 and counts[expected == 0].sum() < 300  # cells straddle a pixel's edges
    np.testing.assert_allclose(counts[expected > 0], expected[expected > 0], rtol=0.07)


@pytest.mark.parametrize("mask", [[0, 1, 3, 0], np.array([[0, 255], [0, 85]], "u1")])
def test_a_mask_weighs_vertices(ctx, mask):
    position = births(ctx, ps.MeshEmitter(SQUARE, burst=8000, sample="vertices", mask=mask)).position
    np.testing.assert_allclose(position.mean(axis=0), (1, 0.75, 0), atol=0.02)
    assert position[:, 0].min() == 1


def test_a_mask_may_change_while_the_mesh_deforms(ctx):
    emitter = ps.MeshEmitter(SQUARE, rate=60_000, mask=[0, 0, 0, 0])
    system = system_of(ctx, emitter)
    system.step(DT)
    assert system.count == 0
    for corner, mask in enumerate([[[1.0, 0], [0, 0]], [[0, 0], [0, 1.0]]]):
        emitter.mask, emitter.vertices = mask, np.add(emitter.vertices, (0, 0, 1))
        system.step(DT)
        x, y, z = system.read().position[1000 * corner :].T
        assert len(x) == 1000 and z.mean() == pytest.approx(corner + 0.5, abs=0.01)
        assert np.abs(np.array([x, 1 - y]) - 0.25 - 0.5 * corner).max() <= 0.25 + 1 / 256


def test_a_mask_that_does_not_fit_is_refused(ctx):
    with pytest.raises(clarion.ArgumentError, match="each of 4 vertices, got 3"):
        ps.MeshEmitter(SQUARE, mask=[1, 1, 1])
    with pytest.raises(clarion.ArgumentError, match="needs a mesh with uv"):
        ps.MeshEmitter(Mesh(CORNERS, FACES), mask=np.ones((2, 2)))
    for mask in [1, -1, 1, 1], [1, np.nan, 1, 1], 3:
        with pytest.raises(clarion.ArgumentError, match=r"MeshEmitter\.mask: expected a picture, or a finite weight"):
            ps.MeshEmitter(SQUARE, mask=mask)
    emitter = ps.MeshEmitter(SQUARE, rate=600, mask=[1, 1, 1, 1])
    system = system_of(ctx, emitter)
    emitter.mesh = Mesh(CORNERS[:3], FACES[:1])
    with pytest.raises(clarion.ArgumentError, match="each of 3 vertices, got 4"):
        system.step(DT)
    emitter.mask = [1, 0, 0]
    system.step(DT)
    assert system.count == 10 and system.time == DT


def test_a_delayed_particle_waits_and_then_leaves_at_the_exact_time(ctx):
    emitter = ps.BoxEmitter(burst=2000, start=0.01, velocity=(0, 3, 0), lifetime=0.5, position=(7, 0, 0), scale=2)
    emitter.delay, emitter.delay_gradient = 0.2, (-0.4, 0, 0)
    system = system_of(ctx, emitter, gravity=(0, 0, -10))
    system.advance(0.1)
    held = system.read()
    assert len(held) == 2000 and not held.age.any() and not held.velocity.any()
    system.emitters.remove(emitter)  # its particles stay held all the same
    system.advance(0.8)
    state = system.read()
    flight = np.maximum(0.9 - 0.01 - 0.2 - 0.4 * (8 - held.position[:, 0]), 0)
    start, flight = held.position[flight < 0.5], flight[flight < 0.5, None]
    assert 100 < (flight == 0).sum() < len(flight) < 1900
    np.testing.assert_allclose(state.age, flight[:, 0], atol=1e-5)
    np.testing.assert_allclose(state.position, start + flight * (0, 3, 0) + flight**2 * (0, 0, -5), atol=1e-4)
    np.testing.assert_allclose(state.velocity, (flight > 0) * (0, 3, 0) + flight * (0, 0, -10), atol=1e-4)


def delays_of(ctx, emitter):
    system = system_of(ctx, emitter)
    system.step(4)
    state = system.read()
    return state.position, 4 - state.age


@pytest.mark.parametrize("shape", [ps.BallEmitter(), ps.DiscEmitter(), ps.MeshEmitter(Mesh(CORNERS[1:], FACES[:1]))])
def test_a_gradient_starts_at_the_shapes_own_end(ctx, shape):
    shape.burst, shape.delay_gradient, shape.rotation = 20_000, (1, 1, 0.5), (0, 20, 10)
    position, delay = delays_of(ctx, shape)
    assert 0 < delay.min() < 0.05 and np.ptp(delay - position @ (1, 1, 0.5)) < 1e-5


def test_a_spread_is_random_and_noise_comes_in_patches(ctx):
    def roughness(position, delay):
        return np.abs(np.diff(delay[np.argsort(position[:, 0])])).mean()

    line = {"burst": 5000, "size": (10, 1e-6, 1e-6), "delay": 1}
    position, delay = delays_of(ctx, ps.BoxEmitter(**line, delay_spread=2))
    assert_follows(delay, np.ones_like, np.linspace(1, 3, 11))
    assert roughness(position, delay) == pytest.approx(2 / 3, rel=0.05)
    position, delay = delays_of(ctx, ps.BoxEmitter(**line, delay_noise=2))
    assert 1 <= delay.min() < 1.3 and 2.7 < delay.max() <= 3 and roughness(position, delay) < 0.02
    wider = delays_of(ctx, ps.BoxEmitter(**line, delay_noise=2, delay_noise_size=2))
    assert roughness(*wider) < roughness(position, delay) / 4


def test_a_delayed_pool_respawns_steadily(ctx):
    system = system_of(ctx, ps.BoxEmitter(pool=3000, lifetime=0.2, delay=0.1))
    for _ in range(5):
        age = system.read().age
        assert len(age) == 3000 and (age == 0).sum() == pytest.approx(1000, abs=3)
        assert age.mean() == pytest.approx(0.2 / 3, abs=1e-3)
        system.advance(0.08)


def test_colors_are_spread_evenly_along_the_stops(ctx):
    settings = {"burst": 10_000, "speed": 1, "speed_spread": 0.5, "color": (1, 1, 1, 0.6)}
    state = births(ctx, ps.BallEmitter(**settings, colors=["#ff0000", "#00ff00", "#0000ff"]))
    red, green, blue, alpha = state.color.T
    np.testing.assert_allclose(red + green + blue, 1, atol=1.1 / 255)
    assert not (red * blue).any() and np.allclose(alpha, 0.6)
    assert_follows(green + 2 * blue, np.ones_like, np.linspace(0, 2, 7))
    plain = births(ctx, ps.BallEmitter(**settings, colors=["#ff3300"]))
    np.testing.assert_array_equal(state.position, plain.position)
    np.testing.assert_allclose(plain.color, np.tile((1, 0.2, 0, 0.6), (10_000, 1)), atol=1e-6)


def every_option(mask):
    region = ps.Region("sphere", size=1.5, falloff=0.3)
    region.transform = [(1, 0.5, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)]
    delays = {"delay": 0.02, "delay_spread": 0.05, "delay_gradient": (0.1, 0, 0), "delay_noise": 0.05}
    colors = "#ff0000", "#00ff00"
    return ps.MeshEmitter(SQUARE, rate=90_000, speed=1, lifetime=0.1, mask=mask, within=region, colors=colors, **delays)


@pytest.mark.parametrize("by_picture", [False, True])
def test_options_survive_a_checkpoint(ctx, tmp_path, by_picture):
    Image.fromarray(np.array([[9, 200], [255, 0]], "u1")).save(tmp_path / "mask.png")
    emitter = every_option(tmp_path / "mask.png" if by_picture else [0, 1, 2, 3])
    system = system_of(ctx, emitter)
    system.advance(0.1)
    emitter.within.position = (0.5, 0, 0)  # a sweep that is still to come
    system.save(tmp_path / "saved")
    (tmp_path / "mask.png").unlink()
    loaded = ps.System.load(ctx, tmp_path / "saved")
    for each in system, loaded:
        each.advance(0.1)
    assert system.count > 1000
    assert_same(loaded.read(), system.read())


@pytest.mark.parametrize("model", [ps.Fluid(spacing=0.1, bounds=TANK), ps.Flock()])
def test_neighbour_models_refuse_a_delay(ctx, model):
    with pytest.raises(clarion.ArgumentError, match=f"BoxEmitter.delay: {type(model).__name__} cannot hold"):
        ps.System(ctx, 10, model=model, emitters=[ps.BoxEmitter(delay_spread=1)])


@pytest.mark.long
def test_each_option_works_alone_on_a_pool_and_may_be_set_later(ctx):
    emitter = ps.BoxEmitter(pool=500, lifetime=0.1, velocity=(0, 1, 0))
    system = ps.System(ctx, 500, emitters=[emitter])
    system.advance(0.1)
    assert "birth_options" not in system.source and "holding" not in system.source
    emitter.within = ps.Region("plane")
    system.advance(0.2)
    assert 300 < system.count < 500 and system.read().position[:, 2].max() <= 0
    emitter.within, emitter.delay = None, 5
    system.advance(0.2)
    state = system.read()
    assert len(state) == 500 and not state.age.any() and np.abs(state.position).max() <= 0.5


@pytest.mark.long
def test_births_from_events_take_the_options(ctx):
    shell = ps.System(ctx, 1, emitters=[ps.PointEmitter(burst=1, lifetime=0.105)])
    options = {"delay": 0.05, "within": ps.Region("plane"), "colors": ["#ff0000", "#0000ff"]}
    sparks = ps.System(ctx, 2000, emitters=[ps.EventEmitter(shell, count=2000, radius=1, **options)])
    ps.World([shell, sparks]).advance(0.2)
    state = sparks.read()
    assert len(state) == pytest.approx(1000, abs=100) and state.position[:, 2].max() <= 0
    assert state.color[:, 0].std() == pytest.approx(12**-0.5, rel=0.1)
    np.testing.assert_allclose(state.age, 0.045, atol=1e-5)


@pytest.mark.long
def test_a_flow_holds_its_particles(ctx):
    system = ps.System(ctx, 5000, model=ps.Flow("(float3)(2, 0, 0)"), emitters=[ps.PointEmitter(pool=5000, delay=0.11)])
    system.advance(0.1)
    assert not system.read().position.any() and not system.read().velocity.any()
    system.advance(0.1)
    np.testing.assert_allclose(system.read().position[:, 0], 0.18, atol=1e-5)


@pytest.mark.long
def test_colliders_pass_a_held_particle_by(ctx):
    ball, blade = ps.SphereCollider(position=(-2, 0, 0)), ps.PlaneCollider(kill=True)
    system = system_of(ctx, ps.BoxEmitter(burst=500, delay=1), colliders=[ball, blade])
    system.step(DT)
    before = system.read()
    ball.position = (2, 0, 0)
    system.advance(0.5)
    assert len(before) == 500
    assert_same(system.read(), before)


@pytest.mark.long
def test_a_fill_and_a_hose_keep_to_their_regions_and_take_colors(ctx):
    stops, fluid = ["#ff0000", "#0000ff"], ps.Fluid(spacing=0.05, bounds=TANK)
    half = ps.Region("plane", position=(0, 0, -0.1), falloff=0.2)
    block = ps.BoxEmitter(size=0.5, fill=True, within=half, colors=stops)
    hose = ps.HoseEmitter(
        radius=0.2, position=(0, 0, 0.5), colors=stops, within=ps.Region("plane", rotation=(0, 90, 0))
    )
    system = ps.System(ctx, 2000, model=fluid, emitters=[block, hose])
    state = system.read()
    assert len(state) == 500 and state.position[:, 2].max() < 0 and system.dropped == 0
    assert state.color[:, 0].std() == pytest.approx(12**-0.5, rel=0.1)
    system.advance(0.2)
    poured = system.read().position[500:]
    assert len(poured) == pytest.approx((hose.budget - hose.remaining) / 2, rel=0.1) and poured[:, 0].max() < 0.03
    block.delay = 1
    with pytest.raises(clarion.ArgumentError, match="Fluid cannot hold"):
        system.advance(0.1)
