import bpy
import numpy as np
import pytest
from stage import at, marked, played, point_emitter, seen

FIELDS = [
    ("FORCE", {"strength": -3, "falloff_power": 1}),
    ("FORCE", {"strength": 2, "shape": "LINE", "use_max_distance": True, "distance_max": 50, "flow": 0.5}),
    ("FORCE", {"strength": -5, "use_gravity_falloff": True, "use_min_distance": True, "distance_min": 1}),
    ("WIND", {"strength": 3}),
    ("WIND", {"strength": 3, "falloff_type": "TUBE", "radial_falloff": 1, "z_direction": "POSITIVE"}),
    ("WIND", {"strength": 30, "falloff_type": "CONE", "radial_falloff": 0.5, "falloff_power": 0.5}),
    ("VORTEX", {"strength": 1.5}),
    ("VORTEX", {"strength": 1.5, "shape": "POINT"}),
    ("MAGNET", {"strength": 2}),
    ("MAGNET", {"strength": 2, "shape": "LINE", "falloff_power": 0.5}),
    ("MAGNET", {"strength": -1, "shape": "PLANE", "flow": 0.5}),
    ("HARMONIC", {"strength": 3, "harmonic_damping": 0.3, "flow": 5}),
    ("HARMONIC", {"strength": 6, "rest_length": 1, "shape": "PLANE", "falloff_power": 1}),
    ("DRAG", {"linear_drag": 1.5, "quadratic_drag": 0.2}),
    ("DRAG", {"linear_drag": 0.3, "quadratic_drag": 5, "falloff_power": 0.5, "flow": 5}),
    ("LENNARDJ", {"strength": 6}),
]
START, VELOCITY, RADIUS = (1.5, 0.5, 1.8), (0.6, -0.9, 0.3), 1.8


def effector(kind, **values):
    bpy.ops.object.effector_add(type=kind, location=(0.2, 0, 0), rotation=(0.3, 0.2, 0))
    for name, value in values.items():
        setattr(bpy.context.object.field, name, value)
    return bpy.context.object


def both_ends(scene, starts, steps_a_frame):
    """Where Clarion's particles and Blender's own are after a second."""
    scene.use_gravity = False
    mesh = bpy.data.meshes.new("starts")
    mesh.from_pydata(starts, [], [])
    theirs = bpy.data.objects.new("theirs", mesh)
    scene.collection.objects.link(theirs)
    own = theirs.modifiers.new("", "PARTICLE_SYSTEM").particle_system.settings
    own.count, own.frame_end, own.emit_from, own.normal_factor, own.timestep = len(starts), 1, "VERT", 0, 1 / 24
    own.object_align_factor, own.particle_size, own.subframes = VELOCITY, RADIUS, steps_a_frame - 1
    own.integrator = "EULER" if steps_a_frame == 1 else "MIDPOINT"
    emitter = point_emitter(START, burst=len(starts), velocity=VELOCITY)
    emitter.clarion.shape, emitter.clarion.ball.radius = "ball", 0.001 * (len(starts) > 1)
    system = marked("system", settings={"frame_start": 2})
    system.clarion.ballistic.max_step, system.clarion.appearance.size = 1.001 / 24 / steps_a_frame, 2 * RADIUS
    ours = played(system, 25)[25]
    assert system.clarion.problem == ""
    evaluated = theirs.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return ours, np.array([each.location for each in evaluated.particle_systems[0].particles])


@pytest.mark.parametrize(("kind", "values"), FIELDS)
def test_a_field_moves_a_particle_as_it_moves_blenders_own(scene, kind, values):
    effector(kind, **values)
    ours, expected = both_ends(scene, [START], 20)
    effect = np.linalg.norm(expected - START - VELOCITY)
    assert effect > 0.2 and np.linalg.norm(ours - expected) < 0.02 * effect


def test_noise_scatters_particles_as_much_as_blenders_own(scene):
    effector("WIND", strength=1, flow=0, noise=10)
    ours, expected = both_ends(scene, [START] * 1000, 1)
    np.testing.assert_allclose(ours.std(axis=0), expected.std(axis=0), rtol=0.15)
    np.testing.assert_allclose(ours.mean(axis=0), expected.mean(axis=0), atol=0.15)


def test_a_strong_drag_stops_a_fast_particle_and_never_throws_it_back(scene):
    scene.use_gravity = False
    effector("DRAG", linear_drag=2, quadratic_drag=2)
    point_emitter(burst=1, velocity=(300, 0, 0))
    system = marked("system")
    way = [position[0, 0] for position in played(system, 10).values()]
    assert (np.diff(way) > -1e-4).all() and abs(seen(system)["velocity"]).max() < 2


def test_every_type_of_field_either_acts_or_is_named(scene):
    scene.use_gravity = False
    point_emitter(START, burst=1, velocity=VELOCITY)
    field, system = effector("FORCE").field, marked("system")
    system.clarion.appearance.size = 2 * RADIUS
    silent = set()
    for kind in [item.identifier for item in field.bl_rna.properties["type"].enum_items][1:]:
        field.type = kind
        acts = not np.allclose(at(system, 12), np.add(START, np.divide(VELOCITY, 2)), atol=1e-4)
        assert acts != ("no effect" in system.clarion.problem), kind
        silent |= set() if acts else {kind}
    assert silent == {"BOID", "CHARGE", "FLUID_FLOW", "GUIDE", "TEXTURE"}


@pytest.mark.parametrize(
    ("values", "words"), [({"use_absorption": True}, "Absorption"), ({"shape": "POINTS"}, "origin")]
)
def test_a_setting_of_a_field_that_is_left_out_is_named(scene, values, words):
    point_emitter(burst=1)
    bpy.ops.mesh.primitive_cube_add()
    bpy.ops.object.forcefield_toggle()
    for name, value in values.items():
        setattr(bpy.context.object.field, name, value)
    system = marked("system")
    assert len(at(system, 2)) == 1 and system.clarion.problem.startswith("Cube: ") and words in system.clarion.problem
    system.clarion.fields = 0
    assert len(at(system, 2)) == 1 and system.clarion.problem == ""


def test_turbulence_scatters_only_within_its_reach(scene):
    scene.use_gravity = False
    bpy.ops.object.effector_add(type="TURBULENCE")
    field = bpy.context.object.field
    field.strength, field.size, field.use_max_distance, field.distance_max = 4, 0.5, True, 2
    point_emitter(burst=3000).clarion.shape = "ball"
    bpy.context.object.clarion.ball.radius = 3
    system = marked("system")
    within = np.linalg.norm(at(system, 1), axis=1)
    push = seen(system)["velocity"] * 24
    assert not push[within > 2.01].any()
    inner = push[within < 1.99]
    assert (inner.std(axis=0) > 1).all() and (abs(inner.mean(axis=0)) < 0.5).all()
