"""Colours, sizes and orientations that follow attributes, rules and chance, against NumPy."""

import numpy as np
import pytest
from trimesh.transformations import quaternion_matrix

import clarion
from clarion import geometry, particles, render
from clarion.particles import inspection

COUNT = 3000
STOPS = np.array([(0, 0, 1, 1), (1, 0.5, 0, 0.5), (0.25, 1, 0, 0)])
TYPES = {
    "heat": clarion.float32,
    "kind": clarion.int32,
    "goal": clarion.float3,
    "wide": clarion.float16,
    "turn": clarion.float4,
}
MAPPED = {"color_by": "heat", "size_by": "goal", "size": 1.0}  # tests share its program
RAMP = {"colors": [(0, 0, 0), (1, 1, 1)], "size": 1.0, "sizes": [1, 2]}


def along(stops, values, ends):
    progress, places = (values - ends[0]) / (ends[1] - ends[0]), np.linspace(0, 1, len(stops))
    return np.stack(
        [np.interp(progress, places, each) for each in np.atleast_2d(np.transpose(stops))], axis=-1
    ).squeeze()


def filled(ctx, seed=0, **look):
    random = np.random.default_rng(0)
    system = particles.System(ctx, COUNT + 5, seed=seed, attributes=TYPES, appearance=particles.Appearance(**look))
    own = {name: random.normal(0, 2, (COUNT, *type.dtype.shape)).astype(type.scalar) for name, type in TYPES.items()}
    system.add(random.normal(size=(COUNT, 3)), random.normal(size=(COUNT, 3)), lifetime=2, attributes=own)
    return system


@pytest.mark.parametrize(
    ("color_by", "size_by"),
    [
        ("heat", "goal"),
        *(
            pytest.param(*pair, marks=pytest.mark.long)
            for pair in [("wide", "kind"), ("speed", "life"), ("age", "position")]
        ),
    ],
)
def test_gradients_follow_their_inputs_over_their_ranges(ctx, color_by, size_by):
    system = filled(ctx, colors=STOPS, color_by=color_by, size=0.5, sizes=[1, 0.2, 3], size_by=size_by)
    system.advance(0.5)
    for color_range, size_range in ((-2, 9), (4, 0.1)), (None, (0, 1)), ((1, 0), None):
        system.appearance.color_range, system.appearance.size_range = color_range, size_range
        state = system.read()
        inputs = state.attributes | {
            "speed": state.velocity,
            "life": state.age / 2,
            "age": state.age,
            "position": state.position,
        }
        for_color, for_size = (
            np.linalg.norm(v, axis=1) if v.ndim > 1 else v for v in map(inputs.get, (color_by, size_by))
        )
        usual = (0, 10) if color_by == "speed" else (0, 1)
        np.testing.assert_allclose(state.color, along(STOPS, for_color, color_range or usual), atol=1e-4)
        np.testing.assert_allclose(state.size, 0.5 * along([1, 0.2, 3], for_size, size_range or (0, 1)), atol=1e-4)


@pytest.mark.long
def test_random_places_are_uniform_independent_and_kept_for_one_life(ctx):
    def places(system):
        """Along the colours, along the sizes, and within the spread."""
        look = system.appearance
        look.sizes, look.size_spread = [1], 0.5
        spread = system.read().size - 0.5
        look.sizes = [1, 2]
        state = system.read()
        return np.array([state.color[:, 0], state.size / (spread + 0.5) - 1, spread])

    system, other = (filled(ctx, seed, **RAMP, color_by="random", size_by="random", size_spread=0.5) for seed in (0, 1))
    first = places(system)
    np.testing.assert_allclose(np.sort(first), np.tile(np.linspace(0, 1, COUNT), (3, 1)), atol=0.04)
    system.advance(0.1)
    np.testing.assert_array_equal(places(system), first)
    system.remove(system.read().id)
    system.add(np.zeros((COUNT, 3)))
    correlation = np.corrcoef(np.vstack([first, np.roll(first[0], 1), places(system), places(other)]))
    assert np.abs(correlation - np.eye(len(correlation))).max() < 0.07


def test_a_rules_size_replaces_the_appearances_and_is_drawn(ctx):
    rule = particles.Rule(on_step="if (p.position.x > 0) p.size = p.position.x - 1;")
    system = particles.System(ctx, 3, rules=[rule], appearance=particles.Appearance(sizes=[2, 4]))
    system.add([(-3, 0, 0), (1, 0, 0), (2, 0, 0)], lifetime=1)
    system.advance(0.25)
    assert inspection.has_sizes(system)
    unset, vanished, own = system.read().size
    assert unset == 0 and 0 < vanished < 1e-9 and own == pytest.approx(2.5)
    system.appearance.size = 0.4
    assert system.read().size == pytest.approx([1, 0, 2.5], abs=1e-6)

    splatter = render.Splatter(ctx, (96, 64), render.Look(mode="opaque", background=(0, 0, 0)))
    splatter.camera = render.Camera(position=(0, -60, 0), target=(0, 0, 0), fov=6)
    splatter.draw(system)
    lit = splatter.read()[..., 0] > 0
    areas = np.pi * (np.array([1, 2.5]) / 2 * splatter.view.focal / 60) ** 2
    assert [lit[:, :48].sum(), lit[:, 48:].sum()] == pytest.approx(areas, rel=0.06)


def test_a_size_that_an_attribute_takes_to_nothing_is_not_left_to_the_renderer(ctx):
    sizes = filled(ctx, size=0.5, sizes=[0, 1], color_by="heat", size_by="goal", size_range=(3, 4)).read().size
    assert 0 < sizes.min() < 1e-9 and sizes.max() == 0.5


@pytest.mark.long
def test_a_fluid_is_coloured_by_its_density_and_dyes_its_surface(ctx):
    fluid = particles.Fluid(spacing=0.05, bounds=((-0.5, -0.15, 0), (0.5, 0.15, 0.5)))
    look = particles.Appearance(colors=STOPS, color_by="density", color_range=(500, 1100))
    block = particles.BoxEmitter(size=(1, 0.3, 0.3), position=(0, 0, 0.15), fill=True)
    dye = particles.Rule(on_birth="p.side = p.position.x > 0;")
    system = particles.System(
        ctx, 900, model=fluid, emitters=[block], appearance=look, attributes={"side": clarion.float32}, rules=[dye]
    )
    system.advance(0.02)
    state = system.read()
    assert np.ptp(state.color[:, 1]) > 0.05
    np.testing.assert_allclose(state.color, along(STOPS, state.density, look.color_range), atol=1e-4)

    renderer = render.SurfaceRenderer(ctx, (96, 64), camera=render.Camera(position=(0, -2, 0.15), target=(0, 0, 0.15)))

    def sides():
        renderer.draw(system)
        return renderer.read()[32, [28, 68], :3].astype(int)

    system.appearance = particles.Appearance()
    plain = sides()
    system.appearance = particles.Appearance(colors=["#ff2020", renderer.look.liquid], color_by="side")
    red, same = sides()
    assert red[0] > 2 * red[2] and plain[0, 0] < plain[0, 2] and np.abs(same - plain[1]).max() <= 3


@pytest.mark.long
def test_a_liquid_with_no_spacing_takes_each_particles_size(ctx):
    system = particles.System(ctx, 2, rules=[particles.Rule(on_birth="p.size = p.position.x > 0 ? 1 : 0.5f;")])
    system.add([(-2, 0, 0), (2, 0, 0)])
    system.advance(0.01)
    renderer = render.SurfaceRenderer(
        ctx, (192, 128), camera=render.Camera(position=(0, -60, 0), target=(0, 0, 0), fov=5)
    )
    renderer.keep_layers()
    renderer.draw(system)
    wet = np.isfinite(renderer._film.depth.read())
    assert wet[:, 96:].sum() / wet[:, :96].sum() == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize(
    ("setting", "value", "message"),
    [
        ("color_by", "haet", "color_by: the system has no attribute 'haet'; did you mean 'heat'"),
        ("size_by", "density", "size_by: the system has no attribute 'density'"),
        ("orientation", "heat", "orientation: heat is a float; expected a float3 direction or a float4 quaternion"),
        ("size", 0, "size_by: it needs a `size` to vary, or a rule that sets p.size"),
        ("orientation", "speed", "orientation: the system has no attribute 'speed'"),
    ],
)
def test_a_wrong_attribute_is_named_before_anything_moves(ctx, setting, value, message):
    with pytest.raises(clarion.ArgumentError, match=message):
        filled(ctx, **MAPPED | {setting: value})
    system = filled(ctx, **MAPPED)
    setattr(system.appearance, setting, value)
    for call in system.read, lambda: system.advance(0.1):
        with pytest.raises(clarion.ArgumentError, match=message):
            call()
    assert system.time == 0


@pytest.mark.parametrize(
    ("setting", "value"),
    [
        ("color_by", "p.x); //"),
        ("size_by", 3),
        ("mesh", "leaf.obj"),
        ("mesh", geometry.Mesh(np.zeros((3, 3)), [(0, 1, 2)])),
    ],
)
def test_a_wrong_setting_is_refused_when_it_is_set(setting, value):
    with pytest.raises(clarion.ArgumentError, match=f"Appearance.{setting}: expected"):
        particles.Appearance(**{setting: value})


def test_orientations_point_roll_and_tumble(ctx):
    system = filled(ctx, **MAPPED)
    system.advance(0.5)
    state = system.read()

    def matrices(orientation, spin=0):
        system.appearance.orientation, system.appearance.spin = orientation, spin
        return np.array([quaternion_matrix(np.roll(q, 1))[:3, :3] for q in inspection.orientations(system, state)])

    pointing = matrices("velocity")
    np.testing.assert_allclose(
        pointing[..., 2], state.velocity / np.linalg.norm(state.velocity, axis=1)[:, None], atol=1e-5
    )
    assert np.abs(pointing[:, 2, 0]).max() < 1e-5 and (pointing[:, 2, 1] >= 0).all()  # X is level, and Y is upward
    np.testing.assert_allclose(matrices("velocity", 180)[..., 0], pointing[..., 1], atol=1e-5)
    given = [quaternion_matrix(np.roll(q, 1))[:3, :3] for q in state.attributes["turn"]]
    np.testing.assert_allclose(matrices("turn"), given, atol=1e-5)

    # Each entry of a uniformly random rotation is uniform from -1 to 1, and a turn by 60 degrees has a trace of 2.
    resting = matrices("random")
    assert np.abs(np.sort(resting, axis=0) - np.linspace(-1, 1, COUNT)[:, None, None]).max() < 0.08
    turns = resting.transpose(0, 2, 1) @ matrices("random", 120)
    np.testing.assert_allclose(np.trace(turns, axis1=1, axis2=2), 2, atol=1e-4)
    np.testing.assert_allclose(turns.mean(axis=0), np.eye(3) * 2 / 3, atol=0.04)


def test_a_checkpoint_keeps_the_appearance(ctx, tmp_path):
    cube = geometry.Mesh.primitive("cube")
    system = filled(
        ctx, colors=STOPS, color_by="heat", color_range=(-1, 2), sizes=[1, 2], size_by="goal", mesh=cube, size=1, spin=9
    )
    system.save(tmp_path / "saved.ckpt")
    loaded = particles.System.load(ctx, tmp_path / "saved.ckpt")
    before, after = system.read(), loaded.read()
    assert (before.color == after.color).all() and (before.size == after.size).all()
    assert (inspection.orientations(system, before) == inspection.orientations(loaded, after)).all()
    saved = system._state()
    assert loaded._difference(saved) is None
    loaded.appearance.mesh = None
    assert loaded._difference(saved) == "appearance.mesh"
    assert system._difference(loaded._state()) == "appearance.mesh"


@pytest.mark.long
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_sample_finds_the_few_particles_of_a_system_that_events_feed(ctx, is_sorted):
    model = particles.Flock(bounds=((-1, -1, -1), (1, 1, 1)), radius=0.1) if is_sorted else None
    system = particles.System(
        ctx, 40_000, model=model, emitters=[particles.EventEmitter(None, on="birth", probability=0)]
    )
    system.advance(0.01)
    assert not system.sample(64).result().any()
    ids = system.add(np.random.default_rng(0).uniform(-1, 1, (30_000, 3)))
    system.remove(np.delete(ids, np.r_[3:9, 4090:4100, 29_000:29_024]))
    system.advance(0.01)
    live = system.read(order="slot").position
    rows = system.sample(64).result()
    np.testing.assert_array_equal(rows[:40], np.c_[live, np.ones(40)])
    assert not rows[40:].any()
    np.testing.assert_array_equal(system.sample(10).result()[:, :3], live[::4])


@pytest.mark.parametrize("is_event_fed", [False, pytest.param(True, marks=pytest.mark.long)])
def test_the_automatic_framing_shows_the_whole_of_large_particles(ctx, is_event_fed):
    emitters = [particles.EventEmitter(None, on="birth", probability=0)] * is_event_fed
    rule = particles.Rule(on_step="if (p.position.x > 0) p.size = p.position.x - 1;")
    system = particles.System(ctx, 3, rules=[rule], emitters=emitters)
    system.add([(5, 0, 0), (6, 0, 0)])
    system.advance(0.01)
    splatter = render.Splatter(ctx, (96, 64), render.Look(mode="opaque", background=(0, 0, 0)))
    splatter.draw(system)
    lit = splatter.read()[..., 0] > 0
    assert lit.mean() > 0.08 and lit[1:-1, 1:-1].sum() == lit.sum()


def test_add_gives_particles_their_own_sizes(ctx):
    system = particles.System(ctx, 4, appearance=particles.Appearance(size=1, sizes=[1, 3]))
    system.add((0, 0, 0), lifetime=2)
    ids = system.add(np.zeros((4, 3)), lifetime=2, size=[0.1, 0.2, 0.3, 0.4])  # the last finds no room
    system.remove(ids[:1])
    system.add((0, 0, 0), lifetime=2)  # in the slot of one that had a size
    system.step(1)
    assert system.read(order="slot").size == pytest.approx([2, 2, 0.4, 0.6])
    with pytest.raises(clarion.ArgumentError, match="add: no size may be below 0"):
        system.add((0, 0, 0), size=-1)


@pytest.mark.parametrize("size_by", ["life", "speed", "random"])
def test_a_size_that_has_shrunk_to_nothing_is_not_left_to_the_renderer(ctx, size_by):
    system = particles.System(ctx, 40, appearance=particles.Appearance(size=1, sizes=[0, 0, 1], size_by=size_by))
    system.add(np.zeros((40, 3)), lifetime=2)
    assert 0 < system.read().size.min() < 1e-9
