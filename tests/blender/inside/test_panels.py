"""Headless Blender draws nothing, so the panels are drawn into a layout that checks what they ask for."""

import blf
import bpy
import pytest
from stage import keyed, marked


class Layout:
    def __init__(self):
        self.shown = []

    def prop(self, data, name, *, icon="NONE", **_):
        assert name in data.bl_rna.properties
        self.label(text=name, icon=icon)

    template_ID = prop

    def operator(self, name, *, text="", **options):
        getattr(bpy.ops.clarion, name.removeprefix("clarion.")).get_rna_type()
        self.label(text=name, **options)
        return self

    def label(self, *, text, icon="NONE", **_):
        assert icon in bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items
        self.shown.append(text)

    def column(self, **_):
        return self

    row = box = split = separator = column


@pytest.fixture
def drawn(scene, extension):
    def draw(obj):
        layout = Layout()
        for panel in extension.ui.panels.CLASSES:
            if panel.poll(bpy.context):
                panel.fill(layout, obj, obj.clarion)
        return layout.shown

    return draw


def test_each_role_model_and_shape_shows_its_settings(drawn, extension):
    obj = marked("system")
    bpy.ops.clarion.resize_list(path="clarion.appearance.colors", action="ADD")
    bpy.ops.clarion.resize_list(path="clarion.flow.parameters", action="ADD")
    for model, setting in {"lorenz": "rho", "flow": "number", "fluid": "use_sound_speed", "flock": "goal"}.items():
        obj.clarion.model = model
        assert {setting, "capacity", "value", "clarion.bake"} <= set(drawn(obj))
    for role, setting in {"hose": "budget", "volume": "color", "collider": "bounce", "emitter": "sample"}.items():
        obj.clarion.role = role
        assert setting in drawn(obj) and "capacity" not in drawn(obj)
    for shape in extension.properties.catalog.SHAPES:
        obj.clarion.shape = shape
        assert drawn(obj).count("speed") == 1


def test_a_liquid_its_whitewater_and_a_body_show_their_settings(drawn):
    obj = marked("system", settings={"frame_start": 100, "model": "liquid"})
    assert {"stickiness", "smoothing", "color_by", "clarion.add_whitewater"} <= set(drawn(obj))
    obj.clarion.model = "whitewater"
    assert {"source", "amount", "size"} <= set(drawn(obj)) and not {"gravity", "use_surface"} & set(drawn(obj))
    assert obj.clarion.appearance.size == 0
    obj.clarion.model = "fluid"
    assert "surface_method" in drawn(obj) and obj.clarion.appearance.size > 0
    obj.clarion.role = "collider"
    assert drawn(obj).count("density") == 1 and "velocity" not in drawn(obj)
    obj.clarion.collider.use_density = True
    assert {"velocity", "angular_velocity", "center_of_mass"} <= set(drawn(obj))


def test_a_gas_and_its_emitters_show_their_settings(drawn):
    obj = marked("system", settings={"frame_start": 100, "model": "gas"})
    bpy.context.view_layer.update()
    shown = drawn(obj)
    assert {"closed", "burn_rate", "bake_velocity"} <= set(shown) and not {"color", "size"} & set(shown)
    assert shown.count("default_value") == 5  # the material, and its four controls
    for obj.clarion.role in "emitter", "hose":
        assert drawn(obj).count("fuel") == 1


def test_every_setting_of_the_lists_and_subpanels_can_be_reached(drawn, extension):
    catalog, obj = extension.properties.catalog, marked("system", settings={"frame_start": 100})
    own = obj.clarion
    for path in "attributes", "rules", "pair_rules", "events", "feeds", "gas_drags", "rules[0].parameters":
        bpy.ops.clarion.resize_list(path=f"clarion.{path}", action="ADD")
    own.pair_rules[0].show_more = own.events[0].show_more = own.feeds[0].show_more = True
    own.appearance.color_by, own.appearance.size_by, own.appearance.mesh = "attribute", "speed", obj
    shown = set(drawn(obj))
    assert {"color_attribute", *catalog.APPEARANCE.names} - shown == {"colors", "sizes"}  # those show as their items
    own.model, own.capacity = "gas", 10
    for own.events[0].on, own.rules[0].parameters[0].type in ("path", "image"), ("collision", "mesh"):
        shown |= set(drawn(obj))
    assert {name for each in catalog.RECORD_LISTS for name in each.form.names} - shown == {
        "colors",
        "parameters",
        "within",
    }
    assert {"object", "image", "mesh"} <= shown
    for role, setting in {"emitter": "mask_group", "hose": "delay", "goal": "strength", "force": "header"}.items():
        own.role = role
        assert drawn(obj).count(setting) == 1 and drawn(obj).count("object") == 1
    bpy.ops.object.effector_add(type="WIND")
    assert "object" in drawn(bpy.context.object)


def test_keyframes_and_drivers_stay_with_their_items_as_a_list_is_edited(scene):
    own = marked("system", settings={"frame_start": 100}).clarion

    def edit(path, action, index=-1):
        bpy.ops.clarion.resize_list(path=f"clarion.{path}", action=action, index=index)

    for path in "rules", "rules", *["rules[0].parameters"] * 3, "rules[1].parameters":
        edit(path, "ADD")
    for number, item in enumerate(own.rules[0].parameters):
        keyed(item, "number", {1: 0, 5: 10 + number})
    own.rules[1].parameters[0].driver_add("number").driver.expression = "frame"
    edit("rules[0].parameters", "REMOVE", 0)
    edit("rules", "DOWN", 0)
    for frame in 1, 5:
        scene.frame_set(frame)
    found = [(rule.name, {each.name: each.number for each in rule.parameters}) for rule in own.rules]
    assert found == [("Rule2", {"amount": 5}), ("Rule", {"amount2": 11, "amount3": 12})]


def test_a_typed_line_moves_to_a_text(scene):
    own = marked("force", bpy.ops.object.empty_add, name="Swirl", settings={"source": "-2 * p"}).clarion
    for _ in range(2):
        bpy.ops.clarion.edit_code(path="clarion.force", line="source", text="text")
    assert [(each.name, each.as_string()) for each in bpy.data.texts] == [("Swirl source.cl", "-2 * p")]
    assert own.force.text == bpy.data.texts[0]


def test_a_fault_and_a_warning_show_in_the_panel(drawn, scene):
    bpy.ops.object.effector_add(type="BOID")
    system = marked("system", bpy.ops.mesh.primitive_plane_add, settings={"model": "fluid"})
    scene.frame_set(2)
    assert "it must not be flat" in " ".join(drawn(system))
    system.clarion.model = "ballistic"
    scene.frame_set(3)
    assert "a Boid field has no effect" in " ".join(drawn(system))


def test_a_message_is_wrapped_whole_even_with_a_long_path(extension):
    layout, text = Layout(), f"WWW MMM WWW MMM WWW MMM WWW is missing from /home/{'folder/' * 12}bake, it seems"
    extension.ui.messages.draw(layout, text)
    assert "".join(layout.shown).replace(" ", "") == text.replace(" ", "")
    widths = [blf.dimensions(0, line)[0] for line in layout.shown]
    assert len(widths) > 3 and 200 < max(widths) <= 224  # of the 300 pixels that the editor usually has
