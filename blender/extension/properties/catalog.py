"""The form for each kind of model, emitter, force, collider and rule."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from clarion import particles
from clarion.particles import inspection
from clarion.records import Record, kinds, settings

from .forms import Form
from .system_lists import GAS_LEVELS, EventList, FeedList, RecordList

# These settings are read from the Blender object or its role, and so get no property.
_FROM_THE_OBJECT = {"position", "rotation", "scale", "mesh", "bounds", "fill"}

# The engine's own defaults would show nothing, or would take more than one step for each of Blender's frames.
_MODEL_DEFAULTS: dict[str, dict[str, Any]] = {
    "ballistic": {"max_step": 0.05},
    "flow": {"source": "(float3)(-p.y, p.x, 0.2f)"},
    "fluid": {"spacing": 0.05},
    "liquid": {"spacing": 0.05},
    "sand": {"spacing": 0.05},
    "snow": {"spacing": 0.05},
    "jelly": {"spacing": 0.05},
    "gas": {"spacing": 0.05, "max_step": 0.05},
}
OF_BODIES = "density", "center_of_mass", "velocity", "angular_velocity"  # a collider's settings as a rigid body


def _names(record: type[Record], *, unlike: type[Record] | None = None) -> list[str]:
    shared = settings(unlike) if unlike else {}
    return [
        name for name, each in settings(record).items() if name not in _FROM_THE_OBJECT and shared.get(name) != each
    ]


def _model_names(record: type[particles.Model]) -> list[str]:
    """Smoke takes its colour from its material."""
    return [name for name in _names(record) if not (record.has_volume and name == "color")]


MODEL_RECORDS = kinds(particles.Model)
SHAPE_RECORDS = {
    kind: record
    for kind, record in kinds(particles.Emitter).items()
    if kind not in ("hose", "picture", "event", "particles")
}

MODELS = {
    kind: Form(record.__name__, record, _model_names(record), **_MODEL_DEFAULTS.get(kind, {}))
    for kind, record in MODEL_RECORDS.items()
}
# A shape's form holds only the settings that other emitters lack, so the common ones survive a change of shape.
SHAPES = {
    kind: Form(record.__name__, record, _names(record, unlike=particles.Emitter))
    for kind, record in SHAPE_RECORDS.items()
}
APPEARANCE = Form("Appearance", particles.Appearance, settings(particles.Appearance), size=0.02)
MEMBERS = {
    "emitter": Form("Emitter", particles.Emitter, _names(particles.Emitter), rate=10_000.0, lifetime=4.0, speed=1.0),
    "hose": Form("Hose", particles.HoseEmitter, _names(particles.HoseEmitter), radius=0.15, budget=100_000),
    "volume": Form("Volume", particles.MeshEmitter, ["start", "lifetime", "velocity", "color"]),
    "collider": Form("Collider", particles.MeshCollider, ["bounce", "friction", "kill", "inside", *OF_BODIES]),
    "goal": Form("Goal", particles.Goal, _names(particles.Goal)),
    "force": Form("Force", particles.CustomForce, _names(particles.CustomForce), source="-p"),
}
FIELD = Form("Field", particles.Force, ["within"])  # what Clarion adds to one of Blender's force fields
MESHING = Form("Meshing", particles.Meshing, settings(particles.Meshing))
FORMS = MODELS | SHAPES | MEMBERS | {"appearance": APPEARANCE, "field": FIELD, "meshing": MESHING}


_OF_RULES = "on_birth", "on_step", "on_collision", "on_death", "header", "parameters"
_OF_PAIRS = "radius", "before", "source", "after", "header", "parameters"
_OF_EVENTS = (
    *("source", "on", "collider", "spacing", "count", "probability", "min_speed", "lifetime", "lifetime_spread"),
    *("speed", "speed_spread", "angle", "inherit", "inherit_color", "inherit_attributes", "color"),
)
_OF_FEEDS = "source", "radius", *GAS_LEVELS, "fade"
RULES = (
    RecordList("rules", "Rule", particles.Rule, _OF_RULES),
    RecordList("pair_rules", "Pair Rule", particles.PairRule, _OF_PAIRS, source="", radius=0.2),
)
EVENTS = EventList("events", "Event Emitter", particles.EventEmitter, _OF_EVENTS, count=20, speed=2.0, lifetime=1.0)
FEEDS = FeedList("feeds", "Trail", particles.ParticleEmitter, _OF_FEEDS)
DRAGS = RecordList("gas_drags", "Gas Drag", particles.GasDrag, ("source", "drag"))
LINKS = EVENTS, FEEDS, DRAGS  # the lists whose items name another system as their `source`
RECORD_LISTS = (*RULES, *LINKS)


def stored_groups(own: Any) -> Iterator[tuple[Form, Any]]:
    """Every group of settings that an object stores, with its form, whether or not it is in use."""
    yield from ((form, getattr(own, key)) for key, form in FORMS.items() if own.is_property_set(key))
    for each in RECORD_LISTS:
        yield from ((each.form, item) for item in getattr(own, each.key))


def used_groups(own: Any) -> list[tuple[Form, Any]]:
    """The stored groups of settings that the object's role uses, with their forms."""
    role = own.role
    keys = (own.model, "appearance") if role == "system" else (role, "field")
    found = [(FORMS[key], getattr(own, key)) for key in keys if key in FORMS and own.is_property_set(key)]
    for each in RECORD_LISTS if role == "system" else ():
        found += [(each.form, item) for item in each.items(own)]
    return found


def model_of(own: Any) -> type[particles.Model]:
    """The class of the model that an object's settings have chosen."""
    return MODEL_RECORDS[own.model]


def has_bounds(own: Any) -> bool:
    """Whether the model keeps its particles in a box, which is then the box round the object's mesh."""
    return "bounds" in settings(model_of(own))


def can_show_surface(own: Any) -> bool:
    return model_of(own).default_mode in ("surface", "grains") and model_of(own).resolution_setting is not None


def is_meshed(own: Any) -> bool:
    """Whether it is shown as the engine's mesh. Only a Fluid may have its surface made through a volume instead."""
    return bool(surface_spacing(own)) and (is_gridded(own) or own.surface_method == "mesh")


def is_liquid(own: Any) -> bool:
    """Whether whitewater can come from it."""
    return inspection.gives_whitewater(model_of(own))


def is_gridded(own: Any) -> bool:
    """Whether it is a Liquid, Sand, Snow or Jelly."""
    return inspection.is_gridded(model_of(own))


def is_granular(own: Any) -> bool:
    return model_of(own).default_mode == "grains"


def is_gas(own: Any) -> bool:
    return model_of(own).has_volume


def bakes_in_full(own: Any) -> bool:
    """Whether a bake keeps a gas's velocity, or the particles under a surface."""
    return bool(own.bake_velocity if is_gas(own) else own.bake_particles or not is_gridded(own))


def is_whitewater(own: Any) -> bool:
    return inspection.is_whitewater(model_of(own))


def is_body(obj: Any) -> bool:
    own = obj.clarion
    return bool(own.role == "collider" and own.collider.use_density)


def surface_spacing(own: Any) -> float | None:
    """The distance between particles if they are shown as a liquid's surface, and None if they are shown as points."""
    name = model_of(own).resolution_setting
    return getattr(getattr(own, own.model), name) if name and own.use_surface and can_show_surface(own) else None
