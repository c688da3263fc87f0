import bmesh
import bpy
import numpy as np
import pytest
from stage import afresh, at, keyed, marked, played, point_emitter, rain, same, seen

import clarion
from clarion import geometry, particles
from clarion.records import kinds, settings


def quad(size):
    corners = np.array([(-1, -1, 0), (1, -1, 0), (-1, 1, 0), (1, 1, 0)]) * size / 2
    return geometry.Mesh(corners, [(0, 1, 3), (0, 3, 2)])


def test_an_animated_emitter_and_collider_give_the_librarys_particles(scene, extension):
    system, emitter, floor = rain()
    scene.frame_set(1)
    source = particles.MeshEmitter(quad(1), speed=-1, lifetime=1, transform=emitter.matrix_world)
    ground = particles.MeshCollider(quad(8), bounce=0.5, friction=0.25, transform=floor.matrix_world)
    reference = particles.System(
        clarion.Context(),
        2000,
        seed=7,
        model=particles.Ballistic(max_step=0.05),
        emitters=[source],
        forces=[particles.Gravity()],
        colliders=[ground],
    )
    for frame in range(1, 41):
        scene.frame_set(frame)
        source.transform, source.rate, ground.transform = (
            emitter.matrix_world,
            emitter.clarion.emitter.rate,
            floor.matrix_world,
        )
        reference.advance(1 / 24)
    state, shown = reference.read(order="slot"), seen(system)
    assert len(state) > 1000 and (state.velocity[:, 2] > 0).sum() > 100
    for name in "position", "velocity", "age":
        np.testing.assert_allclose(shown[name], getattr(state, name), atol=1e-5)
    np.testing.assert_allclose(shown["radius"], 0.01)


def test_every_setting_of_the_models_has_a_property(scene):
    own = marked("system").clarion
    for kind, record in kinds(particles.Model).items():
        elsewhere = {"bounds", *["color"] * record.has_volume}  # in the object's mesh, and in its material
        assert set(settings(record)) - elsewhere <= set(getattr(own, kind).bl_rna.properties.keys())
    assert own.lorenz.rho == 28 and own.fluid.bl_rna.properties["damping"].hard_max == 1


def test_gravity_is_the_scenes_and_speed_stretches_time(scene):
    point_emitter(burst=1)
    system = marked("system", settings={"time_scale": 0.5})
    scene.gravity = (2, 0, 0)
    np.testing.assert_allclose(at(system, 48), [(1, 0, 0)], atol=1e-4)
    np.testing.assert_allclose(seen(system)["velocity"], [(1, 0, 0)], atol=1e-4)  # a second of playback
    scene.use_gravity = False
    np.testing.assert_allclose(at(system, 48), [(0, 0, 0)])


@pytest.mark.parametrize("hidden", [False, True])
def test_a_deforming_collider_lifts_particles_even_if_hidden(scene, hidden):
    point_emitter((0.3, 0.1, 0.2), burst=10)
    floor = marked("collider", bpy.ops.mesh.primitive_plane_add, settings={"bounce": 0})
    lift = floor.modifiers.new("", "DISPLACE")
    lift.mid_level = 0
    keyed(lift, "strength", {10: 0, 40: 1})
    floor.hide_viewport = hidden
    system = marked("system")
    np.testing.assert_allclose(at(system, 45)[:, 2], 1, atol=1e-3)


def test_lorenz_and_a_custom_flow(scene):
    point_emitter((1, 0, 0), burst=1, use_lifetime=False)
    system = marked("system", settings={"model": "flow"})
    flow = system.clarion.flow
    flow.text = bpy.data.texts.new("flow.cl")
    flow.text.write("// a turn\nreturn spin * (float3)(-p.y, p.x, 0);")
    bpy.ops.clarion.resize_list(path="clarion.flow.parameters", action="ADD")
    flow.parameters[0].name, flow.parameters[0].number = "spin", 2
    np.testing.assert_allclose(at(system, 24), [(np.cos(2), np.sin(2), 0)], atol=1e-4)
    system.clarion.model, system.clarion.lorenz.rho = "lorenz", 4
    np.testing.assert_allclose(at(system, 480), [(8**0.5, 8**0.5, 3)], atol=1e-2)  # its fixed point


def test_a_fluid_fills_its_volume_takes_a_hose_and_stays_in_its_box(scene):
    marked("volume", location=(4.75, 0, 0.25), size=0.5)
    marked("hose", bpy.ops.object.empty_add, location=(5.2, 0, 0.8), rotation=(np.pi, 0, 0), settings={"budget": 40})
    system = marked("system", location=(5, 0, 0.5), size=1, settings={"model": "fluid", "capacity": 1000})
    system.clarion.fluid.spacing = 0.0625
    assert 512 <= len(at(system, 1)) < 552
    water = at(system, 60)
    assert len(water) == 552 and (abs(water - (5, 0, 0.5)) <= 0.5001).all()
    assert np.ptp(water[:, 0]) > 0.8 and np.median(water[:, 2]) < 0.15
    assert len(at(system, 1)) < 552 == len(at(system, 30))  # Going back refills the hose.


def test_a_flock_keeps_its_speeds_and_its_box(scene):
    marked("emitter", settings={"rate": 0, "burst": 200})
    system = marked("system", size=10, settings={"model": "flock", "gravity": 0, "capacity": 200})
    assert (abs(at(system, 48)) <= 5.001).all()
    speeds = np.linalg.norm(seen(system)["velocity"], axis=1)
    assert len(speeds) == 200 and speeds.min() > 1.9 and speeds.max() < 4.1


def test_systems_share_a_context_and_take_their_own_collections(scene, extension):
    systems = []
    for count in 3, 5:
        group = bpy.data.collections.new("group")
        group.objects.link(point_emitter(burst=count))
        systems.append(marked("system", settings={"collection": group}))
    assert [len(at(system, 9)) for system in systems] == [3, 5]
    assert len({id(extension.simulating.timeline.status(system).run.context) for system in systems}) == 1


def test_painted_vertices_colour_the_particles(scene):
    emitter = marked("emitter", settings={"color": (1, 1, 0.5, 1)})
    paint = emitter.data.color_attributes.new("paint", "FLOAT_COLOR", "CORNER")
    paint.data.foreach_set("color", [0.2, 0.6, 0.8, 1] * len(paint.data))
    emitter.data.attributes.default_color_name = "paint"
    system = marked("system")
    at(system, 2)
    np.testing.assert_allclose(seen(system)["particle_color"].mean(axis=0), (0.2, 0.6, 0.4, 1), atol=0.005)


def test_an_emitter_with_no_size_or_no_faces_is_no_fault(scene, extension):
    emitter, system = marked("emitter"), marked("system")
    keyed(emitter, "scale", {1: (0, 0, 0), 5: (1, 1, 1)})
    assert len(at(system, 6)) == 2500
    bmesh.new().to_mesh(emitter.data)
    emitter.data.update()
    assert len(at(system, 6)) == 0 and not extension.simulating.timeline.status(system).problem


def test_a_fault_is_a_message_until_it_is_mended(scene, extension):
    point_emitter(burst=2)
    system = marked("system", settings={"model": "flow"})
    system.clarion.flow.source = "p * typo"
    assert len(at(system, 3)) == 0 and "typo" in extension.simulating.timeline.status(system).problem
    system.clarion.flow.property_unset("source")
    system.update_tag(refresh={"OBJECT"})
    assert len(at(system, 3)) == 2 and not extension.simulating.timeline.status(system).problem


def test_the_add_menu_gives_a_fountain_and_no_role_gives_the_mesh_back(scene):
    bpy.ops.clarion.add_system()
    system = bpy.context.object
    assert at(system, 12)[:, 2].max() > 1.5
    system.clarion.role = "none"
    assert len(at(system, 13)) == 0 and not system.modifiers and len(system.data.polygons) == 6


def test_hiding_changes_nothing(scene):
    system, emitter, floor = rain()
    expected = at(system, 20)
    emitter.hide_viewport = True
    floor.hide_set(True)
    bpy.ops.clarion.update()
    same(seen(system)["position"], expected)


def test_a_disabled_object_follows_the_keyframes_of_its_settings(scene, capfd):
    emitter, system = point_emitter(), marked("system", settings={"gravity": 0})
    bpy.ops.object.effector_add(type="WIND")
    wind = bpy.context.object
    keyed(emitter.clarion.emitter, "rate", {1: 240, 4: 0})
    keyed(wind.field, "strength", {1: 0, 6: 5})
    expected = played(system, 9)[9]
    emitter.hide_viewport = wind.hide_viewport = True
    afresh(system, 1)
    same(played(system, 9)[9], expected)
    bpy.data.objects.remove(wind)
    assert not at(system, 9).any() and "driver" not in "".join(capfd.readouterr()).lower()
