"""What a System promises whatever its model. These share one file, as they share their kernels."""

import dataclasses
import typing
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion import render
from clarion.io.cache._registry import FORMATS
from clarion.records import kinds
from clarion.render.renderers import release, renderer_for
from clarion.scene import CacheWriter

from .models import (
    BLOCK,
    CAPACITY,
    FRAME,
    MODELS,
    add_block,
    make_system,
    play,
    recorder,
    snapshot,
    started_system,
    stored_values,
)

MODES = typing.get_args(typing.get_type_hints(render.Look)["mode"])


def slots(ids):
    return (ids & np.uint64(0xFFFFFFFF)).astype(int)


def test_every_built_in_model_has_an_entry():
    built_in = {kind for kind, model in kinds(ps.Model).items() if model.__module__.startswith("clarion.")}
    assert "ballistic" in built_in and built_in - MODELS.keys() == {"whitewater"}  # it cannot run without a liquid
    assert [entry.model().kind for entry in MODELS.values()] == list(MODELS)


def test_the_seed_and_the_calls_decide_every_bit(ctx, entry, system):
    watched = make_system(ctx, entry)
    add_block(watched)
    assert snapshot(started_system(ctx, entry, seed=2))["position"] != snapshot(system)["position"]
    play(system, 10)
    for _ in range(15):
        play(watched, 1)
        watched.read()
        watched.check()
    assert snapshot(watched) == snapshot(system)
    state = system.read()
    assert len(state) > len(BLOCK) + 20 and (state.id >> np.uint64(32)).any() and not system.lost


@pytest.mark.parametrize("frames", [0, 4])
def test_a_resumed_run_equals_an_unbroken_one(ctx, entry, tmp_path, frames):
    unbroken, saved = make_system(ctx, entry), make_system(ctx, entry)
    for system in (unbroken, saved) if frames else ():
        system.remove(add_block(system)[::5])
        play(system, frames)
    saved.save(tmp_path / "run")
    resumed = ps.System.load(ctx, tmp_path / "run")
    assert type(resumed.model) is type(saved.model) and resumed.attributes == saved.attributes
    for system in unbroken, saved, resumed:
        play(system, 2)
        add_block(system)
        play(system, 2)
    assert snapshot(resumed) == snapshot(saved) == snapshot(unbroken)


def test_a_reset_system_equals_a_new_one(ctx, entry, system):
    new = make_system(ctx, entry)
    system.emitters[0].position = new.emitters[0].position
    system.reset()
    assert snapshot(system) == snapshot(new) and system.time == 0
    for each in system, new:
        add_block(each)
        play(each, 3)
    assert snapshot(system) == snapshot(new)


def test_in_a_world_it_runs_as_it_does_alone(ctx, entry, system, tmp_path):
    ps.World([started_system(ctx, MODELS["ballistic"]), started_system(ctx, entry)]).save(tmp_path / "run")
    world = ps.World.load(ctx, tmp_path / "run")
    for each in world, system:
        each.advance(FRAME)
    assert snapshot(world.systems[1]) == snapshot(system)


def test_an_id_names_one_particle_for_good(ctx, entry):
    system = make_system(ctx, entry)
    shades = np.arange(len(BLOCK))[:, None] * (1, 2, 3) / 255
    ids = system.add(BLOCK, color=shades)
    assert (system.remove(ids[:5]), system.remove(ids[:5])) == (5, 0)
    successors = system.add(BLOCK[:5], color=shades[:5])
    np.testing.assert_array_equal(successors, ids[:5] + np.uint64(2**32))
    assert system.remove(ids[:5]) == 0

    added, gone, last = np.concatenate([ids[5:], successors]), set(ids[:5]), set()
    for _ in range(6):
        play(system, 1)
        state = system.read()
        assert (state.id[1:] > state.id[:-1]).all() and len(set(slots(state.id))) == len(state) == system.count
        np.testing.assert_allclose(state.color[np.isin(state.id, added), :3], np.roll(shades, -5, 0), atol=1e-6)
        gone, last = gone | (last - set(state.id)), set(state.id)
        assert not gone & last
    assert len(gone) > 20
    by_slot, order = system.read(order="slot"), np.argsort(slots(state.id))
    np.testing.assert_array_equal(by_slot.id, state.id[order])
    np.testing.assert_array_equal(by_slot.position, state.position[order])


@pytest.mark.parametrize("why", ["no capacity", "no births", "all removed", "all dead"])
def test_an_empty_system(ctx, entry, tmp_path, why):
    system = make_system(ctx, entry, 0 if why == "no capacity" else CAPACITY)
    if why == "no capacity":
        assert len(add_block(system)) == 0
    else:
        system.emitters[0].pool = system.emitters[0].rate = 0
        assert len(system.add(np.empty((0, 3)))) == 0
    if why == "all removed":
        assert system.remove(add_block(system)) == len(BLOCK)
    if why == "all dead":
        system.add(BLOCK, lifetime=0.05)
    visitor = recorder(system)
    system.advance(0.1, then=visitor)
    system.save(tmp_path / "run")
    for each in system, ps.System.load(ctx, tmp_path / "run"):
        each.advance(0.11)
        state = each.read()
        assert (each.count, each.time) == (0, pytest.approx(0.21))
        assert each.dropped == (len(BLOCK) + int(0.21 * 310) if why == "no capacity" else 0)
        assert (state.id.shape, state.position.shape, state.color.shape) == ((0,), (0, 3), (0, 4))
        shapes = {name: column.shape for name, column in state.attributes.items()}
        assert shapes == {attribute.name: (0, *attribute.shape) for attribute in each.attributes}
    assert not visitor.arguments["seen_position"].read().any()


def test_a_reading_has_the_declared_attributes_and_a_visitor_sees_the_same(entry, system):
    visitor = recorder(system)
    system.advance(FRAME, then=visitor)
    state = system.read()
    assert tuple(each.name for each in system.attributes) == tuple(state.attributes) == entry.attributes
    for each in system.attributes:
        column = state.attributes[each.name]
        assert (column.dtype, column.shape) == (each.dtype, (len(state), *each.shape)) and column.any()
    for name, column in ({"position": state.position} | state.attributes).items():
        seen = visitor.arguments[f"seen_{name}"].read()
        np.testing.assert_allclose(seen[slots(state.id)], column, rtol=1e-5, atol=1e-6)
        assert not np.delete(seen, slots(state.id), axis=0).any()


def test_add_sets_attributes_and_other_births_have_zeros_in_the_same_slots(ctx, entry):
    system = make_system(ctx, entry)
    ids, given = add_block(system), stored_values(system, len(BLOCK))
    state = system.read()
    added = np.isin(state.id, ids)
    np.testing.assert_array_equal(state.position[added], BLOCK.astype("f4"))
    for name, values in given.items():
        np.testing.assert_array_equal(state.attributes[name][added], values)

    system.remove(ids[:10])
    system.add(BLOCK[:5])
    play(system, 1)  # in which the emitter takes the other five
    state = system.read()
    assert set(slots(ids)) <= set(slots(state.id))
    for name in given:
        has_value = state.attributes[name].reshape(len(state), -1).any(axis=1)
        np.testing.assert_array_equal(state.id[has_value], ids[10:])


def refuse_and_go_on(ctx, entry, mistakes, *, started):
    """Makes each mistake on one of two systems. A mistake is a call, and a pattern for its error."""
    pair = [(started_system if started else make_system)(ctx, entry) for _ in range(2)]
    for call, message in mistakes:
        with pytest.raises(clarion.Error, match=message):
            call(pair[0])
    for system in pair:
        system.emitters[0].position = (-0.2, 0, 0.1)  # which moves the pool too, if it has not been filled
        play(system, 2)
    assert snapshot(pair[0]) == snapshot(pair[1])


@pytest.mark.parametrize("started", [False, True], ids=["new", "started"])
@pytest.mark.parametrize("method", ["step", "advance", "World.advance"])
def test_a_refused_visitor_changes_nothing(ctx, entry, tmp_path, method, started):
    first = started_system(ctx, MODELS["ballistic"])  # which a world would step before the other
    before = snapshot(first)

    def with_visitor(**changes):
        def call(system):
            visitor = dataclasses.replace(good, **changes)
            if method == "World.advance":
                ps.World([first, system]).advance(FRAME, then=[None, visitor])
            else:
                getattr(system, method)(0.001 if method == "step" else FRAME, then=visitor)

        return call

    good = recorder(make_system(ctx, entry))
    mistakes = [
        (with_visitor(arguments=good.arguments | {"seen_position": 1.0}), "seen_position"),
        (with_visitor(arguments=good.arguments | {"seen_position": ctx.zeros(CAPACITY, "i4")}), "seen_position"),
        (with_visitor(arguments=good.arguments | {"spare": 1}), "spare"),
        (with_visitor(arguments={}), "seen_position"),
        (with_visitor(source=tmp_path / "absent.cl"), "absent.cl"),
        (with_visitor(source='#include "absent.h"\n' + good.source), "absent.h"),
    ]
    if started and method == "advance":  # an error from the compiler is slow, as it is never cached
        mistakes.append((with_visitor(source=good.source.replace("p.position", "p.place")), "place"))
    refuse_and_go_on(ctx, entry, mistakes, started=started)
    assert snapshot(first) == before


@pytest.mark.parametrize("started", [False, True], ids=["new", "started"])
def test_other_refused_calls_change_nothing(ctx, entry, tmp_path, started):
    def add(position=BLOCK, **keywords):
        return lambda system: system.add(position, **keywords)

    mistakes = [
        (add(BLOCK[:, :2]), "position has shape"),
        (add(np.vstack([BLOCK, (0, np.nan, 0)])), "position is not finite in row 27"),
        (add(velocity=BLOCK[:2]), "velocity has shape"),
        (add(lifetime=np.arange(len(BLOCK))), "lifetime"),
        (add(color=(2, 0, 0)), "color"),
        (add(attributes={"absent": 1}), "'absent' is not a stored attribute"),
        (lambda system: system.remove([-1]), "expected ids"),
        (lambda system: system.advance(-1), "seconds"),
        (lambda system: system.advance(1e9), "steps; the limit is"),
        (lambda system: system.step(0.001, then="visit"), "Visitor"),
        (lambda system: system.read(order="age"), "order"),
        (lambda system: system.save(tmp_path), tmp_path.name),
    ]
    for each in entry.model().attributes:
        for value in "text", np.nan, np.ones((2, 5)):
            mistakes.append((add(attributes={each.name: value}), each.name))
    refuse_and_go_on(ctx, entry, mistakes, started=started)


@pytest.fixture(scope="module")
def renderers(ctx):
    """One for each mode, which all the models share."""
    camera = render.Camera(position=(0, -5, 0.5), target=(0, 0, 0))
    made = {
        mode: renderer_for(ctx, (128, 96), render.Look(mode=mode, background=(0, 0, 0), glow=0), camera, None)
        for mode in MODES
    }
    yield made
    for renderer in made.values():
        release(renderer)


@pytest.mark.long
@pytest.mark.parametrize("mode", MODES)
def test_a_renderer_draws_the_particles_where_they_are(ctx, entry, system, renderers, mode):
    renderer, undrawn, empty = renderers[mode], started_system(ctx, entry), make_system(ctx, entry, 0)
    system.appearance.size = undrawn.appearance.size = 0.12
    for each in (system, undrawn, empty) if system.model.has_volume else ():  # whose smoke would be drawn too
        each.emitters[0].smoke = 0
        each.write_volume(smoke=0)
    if mode == system.model.default_mode:
        fused = FRAME
    else:  # a step with the drawing fused into it is slow to build
        fused = 0
        system.advance(FRAME)
    renderer.draw(empty, advance=fused)
    background = renderer.read().astype(int)
    renderer.draw(system, advance=fused)
    changed = abs(renderer.read() - background).max(axis=2) > 3

    undrawn.advance(FRAME)
    state, expected = system.read(), undrawn.read()
    np.testing.assert_array_equal(state.id, expected.id)
    np.testing.assert_allclose(state.position, expected.position, atol=1e-5)  # a fused kernel may round differently

    if mode == "surface" and system.model.has_volume:  # a gas's particles are no liquid
        assert not changed.any()
        return
    centres = renderer.view.project(state.position)[:, :2]
    distances = np.linalg.norm(np.argwhere(changed)[:, None, ::-1] + 0.5 - centres, axis=2)
    assert changed.any() and (distances.min(axis=0) < 2).mean() > 0.9
    if mode not in ("surface", "grains"):  # which also cast shadows
        assert distances.min(axis=1).max() < 5


def read_usd(path, attributes):
    from pxr import Usd

    stage = Usd.Stage.Open(str(path))
    prim = stage.GetPrimAtPath("/Particles/system0")
    names = {"position": "points", "id": "ids", "velocity": "velocities"}
    names |= {name: f"primvars:{name}" for name in ("age", *(each.name for each in attributes))}
    return {name: np.array(prim.GetAttribute(stored).Get(1)) for name, stored in names.items()}


def read_vtk(path, attributes):
    if path.suffix == ".pvd":
        path = path.parent / list(ElementTree.parse(path).iter("DataSet"))[1].get("file")
    mesh = meshio.read(path)
    return {"position": mesh.points} | mesh.point_data


def read_ply(path, attributes):
    mesh = meshio.read(path)
    vectors = {"velocity": ["vx", "vy", "vz"]}
    vectors |= {each.name: [f"{each.name}_{k}" for k in range(*each.shape)] for each in attributes if each.shape}
    joined = {name: np.column_stack([mesh.point_data[lane] for lane in lanes]) for name, lanes in vectors.items()}
    return {"position": mesh.points} | mesh.point_data | joined


READERS = {".usdc": read_usd, ".pvd": read_vtk, ".vtu": read_vtk, ".ply": read_ply}


@pytest.mark.parametrize("name", [each.example for each in FORMATS if not each.holds_volumes])
def test_a_cache_holds_what_a_reading_does(system, tmp_path, name, need):
    if ".usd" in name:
        need(module="pxr")
    with CacheWriter(tmp_path / name, fps=25) as cache:
        for _ in range(2):
            play(system, 1)
            cache.write(system)
    path, state = tmp_path / name.replace("%04d", "0001"), system.read()
    stored = READERS[path.suffix](path, system.attributes)
    standard = {name: getattr(state, name) for name in ("position", "id", "velocity", "age")}
    for name, column in (standard | state.attributes).items():
        np.testing.assert_array_equal(stored[name], column, err_msg=name)
