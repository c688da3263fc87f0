"""Systems that events join."""

import bpy
import numpy as np
import pytest
from stage import activate, added, afresh, at, fireworks, keyed, marked, played, point_emitter, same, seen


def test_sparks_are_born_where_a_rocket_dies_through_jumps_and_edits(scene, steps, extension):
    rockets, sparks, launcher = fireworks()
    at(sparks, 1)
    steps.clear()
    expected = played(sparks, 30)
    assert sparks.clarion.problem == "" and len(expected[11]) == 0 and len(steps) == 29
    np.testing.assert_allclose(expected[13], [(0, 0, 5)] * 20, atol=0.05)
    assert len(expected[25]) == 40 and np.linalg.norm(expected[25] - (0, 0, 5), axis=1).max() > 0.5
    status = extension.simulating.timeline.status
    assert status(rockets).run is status(sparks).run
    for frame, cost in (17, 2), (28, 3), (14, 4):
        steps.clear()
        same(at(sparks, frame), expected[frame])
        assert len(steps) == cost
    launcher.clarion.emitter.velocity = 0, 0, 20
    np.testing.assert_allclose(at(sparks, 13), [(0, 0, 10)] * 20, atol=0.05)
    keyed(rockets.clarion, "gravity", {1: 0, 5: 1, 9: 0})  # an edit to the source, on other frames than this one
    after = at(sparks, 13)
    assert after[:, 2].max() < 9.9
    same(after, afresh(sparks, 13))


@pytest.mark.long
@pytest.mark.parametrize("how", ["eye", "monitor", "collection"])
def test_a_hidden_source_acts_and_gives_its_start_and_speed(scene, how):
    rockets, sparks, _ = fireworks()
    rockets.clarion.frame_start, rockets.clarion.time_scale = 11, 0.5
    keyed(rockets.clarion, "gravity", {11: 0, 15: 1, 19: 0})
    expected = played(sparks, 37)
    assert len(expected[33]) == 0 and len(expected[35]) == 20 and sparks.clarion.problem == ""
    scene.collection.children.link(holder := bpy.data.collections.new("holder"))
    holder.objects.link(rockets)
    scene.collection.objects.unlink(rockets)
    rockets.hide_set(how == "eye")
    rockets.hide_viewport, holder.hide_viewport = how == "monitor", how == "collection"
    scene.frame_set(1)
    activate(sparks)
    bpy.ops.clarion.update()
    same(played(sparks, 37)[37], expected[37])
    sparks.clarion.frame_start = 2
    at(sparks, 37)
    assert sparks.clarion.problem == "sparks: it is joined to rockets, so it takes that one's Start Frame."


@pytest.mark.long
def test_a_disabled_target_and_a_source_that_it_feeds_back_to(scene):
    rockets, sparks, _ = fireworks()
    added(rockets.clarion.events, source=sparks, count=1, speed=0)
    sparks.clarion.events[0].lifetime = 0.25
    keyed(sparks.clarion, "gravity", {12: 0, 15: 1, 18: 0})
    expected = played(rockets, 20)[20]
    assert len(expected) == 21 and np.median(expected[:, 2]) < 4.95
    sparks.hide_viewport = True
    same(afresh(rockets, 1)[:, :2], [(0, 0)])
    same(played(rockets, 20)[20], expected)


@pytest.mark.long
def test_joined_systems_are_baked_and_freed_together(scene, tmp_path, extension, monkeypatch):
    rockets, sparks, launcher = fireworks()
    sparks.clarion.frame_end = 15
    expected = {system: at(system, 15) for system in (rockets, sparks)}
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.clarion.bake()
    launcher.location.x = 3
    with monkeypatch.context() as patch:
        patch.setattr(extension.device.opencl, "context", None)
        for system, positions in expected.items():
            same(at(system, 15), positions)
    extension.simulating.bakes.free(sparks)
    assert at(sparks, 15)[:, 0].min() > 2 and "The bake of rockets may not match" in sparks.clarion.problem
    bpy.ops.clarion.free_bake()
    assert not rockets.clarion.bake_folder and not (tmp_path / "shot_clarion").exists()


@pytest.mark.long
def test_a_source_may_go_and_come_back(scene):
    rockets, sparks, launcher = fireworks()
    expected, alone = at(sparks, 15), at(rockets, 15)
    scene.collection.objects.unlink(rockets)
    assert len(at(sparks, 15)) == 0 and "until its Source is a particle system" in sparks.clarion.problem
    scene.collection.objects.link(rockets)
    same(at(sparks, 15), expected)
    rockets.name = "zeppelins"
    same(at(sparks, 15), expected)
    sparks.clarion.events[0].on, sparks.clarion.events[0].collider = "collision", launcher
    assert len(at(sparks, 15)) == 0 and "emitter is not a collider of zeppelins" in sparks.clarion.problem
    bpy.data.objects.remove(sparks)
    same(at(rockets, 15), alone)


@pytest.mark.long
def test_only_the_chosen_collider_gives_splashes(scene):
    scene.frame_set(0)  # Meshes are slow to compile for, so nothing is simulated until all is set.
    for x in -2, 2:
        point_emitter((x, 0, 1), burst=1)
    _, right = (marked("collider", bpy.ops.mesh.primitive_plane_add, location=(x, 0, 0)) for x in (-2, 2))
    rain = marked("system", name="rain", settings={"capacity": 64})
    settings = {"capacity": 64, "gravity": 0, "collection": bpy.data.collections.new("nothing")}
    splash = marked("system", name="splash", settings=settings)
    added(splash.clarion.events, source=rain, on="collision", collider=right, count=5, speed=0)
    np.testing.assert_allclose(at(splash, 12), [(2, 0, 0)] * 5, atol=0.01, err_msg=splash.clarion.problem)


@pytest.mark.long
def test_a_rules_own_event_gives_births_in_its_own_system(scene):
    scene.frame_set(0)
    point_emitter(burst=1)
    cells = marked("system", settings={"capacity": 64})
    added(cells.clarion.attributes, name="heat")
    code = "if (p.slot == 0 && p.heat == 0 && p.age > 0.1) { p.heat = 8; raise_event(split); }"
    added(cells.clarion.rules, on_step=code)
    added(cells.clarion.events, source=cells, count=2, on="custom", event="split", inherit_attributes="heat")
    assert len(at(cells, 2)) == 1 and len(at(cells, 12)) == 3
    assert seen(cells)["particle_heat"].tolist() == [8] * 3
