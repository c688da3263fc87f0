"""`Object.clarion`: an object's role, and the settings of each role."""

from __future__ import annotations

from typing import Any

import bpy
from bpy import props

from ..display import point_mesh
from ..properties import declaring
from ..properties.catalog import (
    FORMS,
    MODEL_RECORDS,
    RECORD_LISTS,
    SHAPE_RECORDS,
    is_gas,
    is_granular,
    is_gridded,
    is_whitewater,
)
from ..properties.declaring import menu, prop
from ..properties.system_lists import ATTRIBUTE
from ..simulating import timeline

# The Model menu's labels, in its order. Any other model follows under its own name.
_MODEL_LABELS = {
    "ballistic": "Gravity",
    "lorenz": "Lorenz",
    "flow": "Custom Flow",
    "liquid": "Liquid",
    "whitewater": "Whitewater",
    "gas": "Gas",
    "sand": "Sand",
    "snow": "Snow",
    "jelly": "Jelly",
    "fluid": "Fluid",
    "flock": "Flock",
}
_SURFACE_METHODS = {
    "mesh": "Made on the device, with the particles' colours and motion blur",
    "volume": "Made by geometry nodes, as in Clarion 0.1",
}
_ROLES = {
    "none": "Takes no part",
    "system": "Simulates particles, and shows them in place of its mesh",
    "emitter": "Particles are born here",
    "hose": "A jet along the object's Z axis",
    "volume": "Its closed mesh starts full of liquid, sand, snow or jelly",
    "collider": "Particles cannot cross its mesh",
    "goal": "Particles gather on its mesh, or form an image",
    "force": "A force that you write in OpenCL C",
}
_ROLE_LABELS = {"system": "Particle System", "volume": "Fluid Volume", "force": "Custom Force"}


def _role_changed(self: Any, context: Any) -> None:
    obj = self.id_data
    if self.role == "system" and obj.type == "MESH":
        context.scene.render.use_lock_interface = True  # points are written while a render is running
    else:
        point_mesh.remove(obj)
    if self.role == "emitter" and obj.type == "EMPTY" and not obj.instance_collection and self.shape == "mesh":
        self.shape = "point"
    if self.role in ("emitter", "goal") and not self.is_property_set("use_material"):
        self.use_material = True  # not its default, so that the emitters in older files keep their colours
    declaring.tag(self)


def _model_changed(self: Any, _context: Any) -> None:
    """Gives the model its own defaults, for the settings that the user has not set."""
    if is_granular(self):
        if self.chose_surface:
            self.property_unset("use_surface")
    elif is_gridded(self) and not self.is_property_set("use_surface"):
        self.use_surface = True
        self.chose_surface = True
    chooses_size = is_whitewater(self) or is_granular(self)
    if chooses_size and not self.appearance.is_property_set("size"):
        self.appearance.size, self.was_whitewater = 0, True
    elif not chooses_size and self.was_whitewater:
        self.was_whitewater = False
        if self.appearance.size == 0:
            self.appearance.property_unset("size")
    if is_gas(self) and not self.is_property_set("capacity"):
        self.capacity = 0  # or every emitter would fill the smoke with points
    elif not is_gas(self) and self.capacity == 0:
        self.property_unset("capacity")
    declaring.tag(self)


def _surface_switched(self: Any, _context: Any) -> None:
    """The mesh is not the method's default, so that a surface that is already on in an older file keeps its look."""
    if self.use_surface and not self.is_property_set("surface_method"):
        self.surface_method = "mesh"
    self.chose_surface = False
    declaring.tag(self)


def _problem(self: Any) -> str:
    return "\n".join(filter(None, [timeline.status(self.id_data).problem, *timeline.warnings(self.id_data)]))


def _docs(records: dict[str, Any]) -> dict[str, str]:
    """The first line of each docstring, which is all that suits a tooltip."""
    return {kind: record.__doc__.splitlines()[0] for kind, record in records.items()}


ObjectSettings = declaring.property_group(
    "Object",
    {
        "role": menu("Role", _ROLES, "none", _ROLE_LABELS, update=_role_changed),
        "model": menu("Model", _MODEL_LABELS | _docs(MODEL_RECORDS), "ballistic", _MODEL_LABELS, update=_model_changed),
        "shape": menu("Shape", _docs(SHAPE_RECORDS), "mesh"),
        "capacity": prop(
            props.IntProperty, "Capacity", "The most particles alive at once", live=False, default=100_000, min=0
        ),
        "seed": prop(props.IntProperty, "Seed", "The same seed gives the same particles", live=False, min=0),
        "frame_start": prop(props.IntProperty, "Start Frame", "The first frame with particles", live=False, default=1),
        "frame_end": prop(props.IntProperty, "End Frame", "The last frame to bake or export", live=False, default=250),
        "time_scale": prop(
            props.FloatProperty, "Speed", "Simulated seconds in a second of playback", default=1, min=0, max=1000
        ),
        "gravity": prop(props.FloatProperty, "Gravity", "Multiplies the scene's gravity", default=1),
        "fields": prop(props.FloatProperty, "Force Fields", "Multiplies the effect of force fields", default=1),
        "collection": prop(
            props.PointerProperty,
            "Limit To",
            "Only the emitters, colliders and forces in this collection take part",
            live=False,
            type=bpy.types.Collection,
        ),
        "use_emitters": prop(
            props.BoolProperty,
            "Emitter Objects",
            "The scene's emitters, hoses and volumes give birth here. Turn it off to have births only from events",
            live=False,
            default=True,
        ),
        "attributes": props.CollectionProperty(type=ATTRIBUTE, name="Attributes"),
        "use_surface": prop(
            props.BoolProperty,
            "Surface",
            "Show its surface, not its particles",
            live=False,
            update=_surface_switched,
        ),
        "surface_method": menu("Method", _SURFACE_METHODS, "volume"),
        "bake_particles": props.BoolProperty(
            name="Particles",
            description="Bake the particles under the surface too, so that Surface can be turned off afterwards",
            options=set(),
        ),
        "bake_velocity": props.BoolProperty(
            name="Velocity",
            description="Bake the gas's velocity too, for motion blur. It doubles the files' size",
            default=True,
            options=set(),
        ),
        "grains": prop(
            props.IntProperty,
            "Grains",
            "Shows each particle as this many finer grains. 0 gives up to 27, and fewer for a large Capacity",
            live=False,
            min=0,
            soft_max=64,
            max=1000,
        ),
        # Whether the model, and not the user, set the size to 0 (for grains too) and turned the surface on.
        "was_whitewater": props.BoolProperty(options={"HIDDEN"}),
        "chose_surface": props.BoolProperty(options={"HIDDEN"}),
        "carrier": props.PointerProperty(type=bpy.types.Object, options={"HIDDEN"}),  # see display/bodies.py
        "use_material": prop(
            props.BoolProperty, "Material Color", "Particles take its material's colour where they are born", live=False
        ),
        "problem": props.StringProperty(
            name="Problem", description="Why it shows no particles, or what it leaves out", get=_problem
        ),
        # Both are kept, so that the bake is found whether the .blend moves with it or without it.
        "bake_folder": props.StringProperty(options={"HIDDEN"}),
        "bake_beside": props.StringProperty(options={"HIDDEN"}),
    }
    | {key: props.PointerProperty(type=form.group) for key, form in FORMS.items()}
    | {each.key: props.CollectionProperty(type=each.form.group, name=f"{each.label}s") for each in RECORD_LISTS},
)

CLASSES = declaring.CLASSES
