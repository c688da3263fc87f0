import bpy
import numpy as np
import pytest
from stage import at, keyed, marked, point_emitter, same, seen

plane = bpy.ops.mesh.primitive_plane_add
SPOTS = [(-3, 0, 1), (0, 0, 2), (3, 0, 3)]


def put_away(*objects):
    """A collection of the objects, which leave the scene."""
    collection = bpy.data.collections.new("kit")
    for obj in objects:
        obj.users_collection[0].objects.unlink(obj)
        collection.objects.link(obj)
    return collection


def instance(collection, **placement):
    bpy.ops.object.collection_instance_add(collection=collection.name, **placement)
    return bpy.context.object


def holder(spots):
    mesh = bpy.data.meshes.new("spots")
    mesh.from_pydata(spots, [], [])
    obj = bpy.data.objects.new("spots", mesh)
    bpy.context.scene.collection.objects.link(obj)
    return obj


def scatter(spots, source=None):
    """Geometry nodes that instance an object, which is an input of the modifier, or else a square of their own."""
    tree = bpy.data.node_groups.new("scatter", "GeometryNodeTree")
    for side in "INPUT", "OUTPUT":
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    chosen = tree.interface.new_socket("Object", socket_type="NodeSocketObject")
    given, spread, out = map(tree.nodes.new, ("NodeGroupInput", "GeometryNodeInstanceOnPoints", "NodeGroupOutput"))
    shape = tree.nodes.new("GeometryNodeObjectInfo" if source else "GeometryNodeMeshGrid")
    tree.links.new(given.outputs[0], spread.inputs["Points"])
    tree.links.new(shape.outputs["Geometry" if source else "Mesh"], spread.inputs["Instance"])
    tree.links.new(spread.outputs[0], out.inputs[0])
    obj = holder(spots)
    modifier = obj.modifiers.new("", "NODES")
    modifier.node_group = tree
    if source:
        shape.inputs["As Instance"].default_value = True
        tree.links.new(given.outputs[1], shape.inputs["Object"])
        if bpy.app.version < (5, 2):
            modifier[chosen.identifier] = source
        else:
            getattr(modifier.properties.inputs, chosen.identifier).value = source
    return obj


def by_collection(source):
    kit = put_away(source)
    return [instance(kit, location=spot) for spot in SPOTS]


def by_nested_collection(source):
    return [instance(put_away(*by_collection(source)))]


def by_nodes(source):
    put_away(source)
    return [scatter(SPOTS, source)]


def by_vertices(source):
    source.parent = holder(SPOTS)
    source.parent.instance_type = "VERTS"
    return [source.parent]


WAYS = [by_collection, by_nested_collection, by_nodes, by_vertices]


def landed(heights):
    """Drops a particle over each spot."""
    for x, y, _ in SPOTS:
        point_emitter((x + 0.1, y + 0.2, 4), burst=1)
    system = marked("system")
    np.testing.assert_allclose(sorted(at(system, 60)[:, 2]), heights, atol=0.01)
    assert system.clarion.problem == ""
    return system


@pytest.mark.parametrize("way", WAYS)
def test_instances_of_a_collider_collide(scene, way):
    way(marked("collider", plane, size=1, settings={"bounce": 0}))
    landed([1, 2, 3])


@pytest.mark.parametrize("way", WAYS)
def test_a_collider_collides_with_what_it_instances(scene, way):
    plane(size=1)
    for parent in way(bpy.context.object):
        parent.clarion.role, parent.clarion.collider.bounce = "collider", 0
    landed([1, 2, 3])


@pytest.mark.parametrize("way", WAYS)
def test_each_instance_of_an_emitter_emits(scene, way):
    way(point_emitter(burst=5))
    places, counts = np.unique(at(marked("system", settings={"gravity": 0}), 2), axis=0, return_counts=True)
    np.testing.assert_allclose(places, SPOTS, atol=1e-5)
    assert list(counts) == [5, 5, 5]


def test_an_emitter_shares_its_births_among_what_its_nodes_instance(scene):
    emitter = scatter(SPOTS)
    emitter.location.y, emitter.scale.z, emitter.clarion.role = 5, 2, "emitter"
    emitter.clarion.emitter.rate, emitter.clarion.emitter.burst, emitter.clarion.emitter.speed = 0, 3000, 0
    position = at(marked("system", settings={"gravity": 0}), 1)
    for x, _, z in SPOTS:
        assert (abs(position - (x, 5, 2 * z)) < (0.501, 0.501, 0.001)).all(axis=1).sum() == pytest.approx(1000, abs=100)


def test_a_mirrored_instance_emits_from_its_outside(scene):
    plane()
    inner = instance(put_away(bpy.context.object))
    inner.scale.x = -1
    emitter = instance(put_away(inner))
    emitter.clarion.role = "emitter"
    system = marked("system", settings={"gravity": 0})
    at(system, 1)
    np.testing.assert_allclose(seen(system)["velocity"][:, 2], 1, atol=1e-5)


def test_a_text_counts_once_in_an_instance(scene):
    source = marked("emitter", bpy.ops.object.text_add, settings={"rate": 0, "burst": 7})
    instance(put_away(source))
    assert len(at(marked("system"), 1)) == 7


def test_more_instances_than_a_system_takes_colliders_and_one_that_moves(scene):
    kit = put_away(marked("collider", plane, size=1, settings={"bounce": 0}))
    floors = [instance(kit, location=(x, 0, 1)) for x in range(-20, 20)]
    keyed(floors[20], "location", {30: (0, 0, 1), 50: (0, 0, 1.5)})
    system = landed([1, 1, 1.5])
    keyed(floors[20], "location", {40: (0, 0, 1), 50: (0, 0, 1.5), 35: (5, 5, 1)})
    assert at(system, 60)[:, 2].min() < 0  # though the first and the last frame are as they were


def test_an_instanced_field_acts_and_an_excluded_original_does_not(scene):
    bpy.ops.object.effector_add(type="WIND")
    bpy.context.object.field.flow = 0
    kit = put_away(bpy.context.object)
    scene.collection.children.link(kit)
    bpy.context.view_layer.layer_collection.children["kit"].exclude = True
    instance(kit, rotation=(0, np.pi / 2, 0))
    point_emitter(burst=1)
    np.testing.assert_allclose(at(marked("system", settings={"gravity": 0}), 24), [(0.5, 0, 0)], atol=1e-4)


def test_a_hidden_instancer_is_named_and_one_hidden_in_renders_acts(scene, tmp_path):
    (parent,) = by_nodes(point_emitter(burst=5))
    system = marked("system")
    expected = at(system, 3)
    parent.hide_render, scene.render.engine, scene.cycles.samples = True, "CYCLES", 1
    bpy.ops.object.camera_add()
    scene.camera, scene.render.resolution_percentage, scene.cycles.use_denoising = bpy.context.object, 1, False
    bpy.ops.render.render()
    same(seen(system)["position"], expected)
    parent.hide_set(True)
    assert len(at(system, 3)) == 0 and "spots: it is hidden" in system.clarion.problem


def test_a_source_in_edit_mode_still_collides(scene):
    plane(size=1)
    source = bpy.context.object
    source.location.z = -50
    parent = scatter(SPOTS, source)
    parent.clarion.role, parent.clarion.collider.bounce = "collider", 0
    system = landed([1, 2, 3])
    expected = seen(system)["position"]
    system.select_set(False)
    bpy.context.view_layer.objects.active = source
    bpy.ops.object.mode_set(mode="EDIT")
    same(at(system, 60), expected)


def test_instances_that_do_not_matter_are_never_listed(scene, extension, monkeypatch):
    plane()
    by_nodes(bpy.context.object)
    point_emitter(burst=1)
    monkeypatch.setattr(extension.reading.instances, "collect", None)
    assert len(at(marked("system"), 2)) == 1
