"""What the user leaves open or sets in vain: a look's mode, unset numbers and settings that have no effect."""

import warnings

import numpy as np
import pytest

import clarion
from clarion import particles, render
from clarion.particles._core.unused_settings import unused_setting_warnings
from clarion.render.editable import editable_settings
from clarion.render.renderers import choose_mode, leave_mode_open

TANK = {"spacing": 0.1, "bounds": ((0, 0, 0), (0.4, 0.4, 0.5))}


class Grit(particles.Ballistic):
    default_mode = "grains"


class Syrup(particles.Ballistic):
    default_mode = "surface"


class Pebbles(particles.Ballistic):
    default_mode = "opaque"


def system_of(ctx, model=particles.Ballistic, **look):
    return particles.System(ctx, 1, model=model(), appearance=particles.Appearance(**look))


def sliders(record, *systems):
    return {field.name: value for field, value, _ in editable_settings(record, systems)}


def test_a_look_without_a_mode_follows_the_models_until_it_is_given_one(ctx):
    look, modes = render.Look(exposure=2), []
    for model in Grit, particles.Ballistic, Syrup:
        choose_mode(look, [system_of(ctx, model)])
        modes.append(look.mode)
    assert modes == ["grains", "additive", "surface"]
    look.mode = "surface"
    choose_mode(look, [system_of(ctx, Grit)])
    assert look.mode == "surface"


def test_a_look_without_a_mode_draws_as_the_models_own_mode_does(ctx):
    pebble, pictures = system_of(ctx, Pebbles, size=1.0), []
    pebble.add((0, 0, 0))
    for mode in {}, {"mode": "opaque"}, {"mode": "additive"}:
        splatter = render.Splatter(ctx, (16, 16), render.Look(background="#203040", **mode))
        splatter.draw(pebble)
        pictures.append(splatter.read())
    assert np.array_equal(*pictures[:2]) and not np.array_equal(*pictures[1:])


def test_a_look_without_a_mode_suits_any_renderer(ctx):
    look = render.Look(liquid="#ff0000")
    assert render.SurfaceRenderer(ctx, (8, 8), look).look.mode == "surface"
    assert render.Splatter(ctx, (8, 8), look).look.mode == "additive"
    with pytest.raises(clarion.ArgumentError, match="'additive' is drawn by a Splatter"):
        render.SurfaceRenderer(ctx, (8, 8), render.Look(mode="additive"))


@pytest.mark.parametrize(("model", "mode"), [(particles.Flock(), "darts"), (particles.Fluid(**TANK), "surface")])
def test_the_models_of_the_first_release_stay_additive_in_ones_own_look(ctx, model, mode):
    systems = [particles.System(ctx, 1, model=model)]
    choose_mode(own := render.Look(glow=2), systems)
    choose_mode(default := leave_mode_open(render.Look()), systems)
    assert (own.mode, default.mode) == ("additive", mode)


@pytest.mark.parametrize(
    ("model", "own", "others", "message"),
    [
        (Grit, {"streak": 0.1}, {}, r"the mode is 'opaque', as 'grains' cannot draw an Appearance\.streak"),
        (Syrup, {}, {"trail": 0.1}, r"the mode is 'opaque', as 'surface' cannot draw an Appearance\.trail"),
        (Syrup, {}, {}, "the mode is 'additive', as 'surface' cannot draw other particles"),
    ],
)
def test_a_model_that_loses_its_mode_warns(ctx, model, own, others, message):
    systems = [system_of(ctx, model, **own), system_of(ctx, **others)]
    with pytest.warns(clarion.ClarionWarning, match=message):
        choose_mode(render.Look(), systems)
    with warnings.catch_warnings(action="error"):
        choose_mode(render.Look(mode="opaque"), systems)


@pytest.mark.parametrize(("name", "value"), [("sizes", [1, 0]), ("spin", 90), ("orientation", "velocity")])
def test_an_appearance_setting_with_nothing_to_act_on_warns_once_and_has_no_slider(ctx, name, value):
    system = system_of(ctx, **{name: value})
    with pytest.warns(clarion.ClarionWarning, match=rf"Appearance\.{name} has no effect") as caught:
        for _ in range(130):
            system.step(0.01)
    assert [each.filename for each in caught] == [__file__]
    assert name not in sliders(system.appearance, system)
    system.appearance.mesh = clarion.geometry.Mesh.primitive("cube")
    assert name in sliders(system.appearance, system) and not [*unused_setting_warnings(system._run)]


def test_sizes_may_multiply_the_particles_own(ctx):
    system = system_of(ctx, sizes=[1, 0])
    system.add((0, 0, 0), size=0.1)
    assert not [*unused_setting_warnings(system._run)]


@pytest.mark.long
@pytest.mark.parametrize("model", [particles.Sand, particles.Liquid])
def test_a_bounce_warns_unless_something_rebounds(ctx, model):
    floor = particles.PlaneCollider(bounce=0.9)
    system = particles.System(ctx, 10, model=model(**TANK), colliders=[floor])
    assert [*unused_setting_warnings(system._run)] == [
        f"PlaneCollider.bounce has no effect: {model.__name__} does not rebound"
    ]
    assert "bounce" not in sliders(floor, system)
    with_body = [particles.PlaneCollider(bounce=0.9), particles.SphereCollider(radius=0.1, density=500)]
    sparks = particles.System(ctx, 1, colliders=[floor])
    for each in system, particles.System(ctx, 10, model=model(**TANK), colliders=with_body):
        assert not [*unused_setting_warnings(each._run)]
    assert "bounce" in sliders(floor, system, sparks)


@pytest.mark.long
def test_a_gas_emitter_has_sliders_for_its_unset_levels(ctx):
    smoker, burner = particles.BallEmitter(), particles.BallEmitter(fuel=1, heat=0)
    gas = particles.System(ctx, 0, model=particles.Gas(**TANK), emitters=[smoker, burner])
    levels = [[sliders(emitter, gas)[name] for name in ("smoke", "heat")] for emitter in gas.emitters]
    assert levels == [[1, 100], [0, 0]]


@pytest.mark.long
@pytest.mark.parametrize(
    ("model", "name"),
    [(particles.Sand, "stiffness"), (particles.Jelly, "stiffness"), (particles.Jelly, "viscosity"),
     (particles.Snow, "clump_size")],
)  # fmt: skip
def test_an_unset_numbers_slider_starts_at_the_value_in_use(ctx, model, name):
    system = particles.System(ctx, 10, model=model(**TANK))
    given = model(**TANK, **{name: sliders(system.model, system)[name]})
    assert getattr(given, name) > 0
    assert given._values()["constants"] == pytest.approx(system.model._values()["constants"])
