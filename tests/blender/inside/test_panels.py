"""Headless Blender draws nothing, so the panels are drawn into a layout that checks what they ask for."""

import blf
import bpy
import pytest
from stage import marked


class Layout:
    def __init__(self):
        self.shown = []

    def prop(self, data, name, **_):
        assert name in data.bl_rna.properties
        self.shown.append(name)

    def operator(self, name, *, text="", **options):
        getattr(bpy.ops.clarion, name.removeprefix("clarion.")).get_rna_type()
        self.label(text=name, **options)
        return self

    def label(self, *, text, icon="NONE", **_):
        assert icon in bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items
        self.shown.append(text)

    def column(self, **_):
        return self

    row = box = separator = column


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
