"""The form for each kind of model, emitter and collider."""

from __future__ import annotations

from typing import Any

from clarion import particles
from clarion.records import Record, kinds, settings

from .forms import Form

# These settings are read from the Blender object or its role, and so get no property.
_FROM_THE_OBJECT = {"position", "rotation", "scale", "mesh", "bounds", "fill"}
_WITHOUT_A_FORM = {"within", "mask", "header", "orientation", "spin", "color_range", "size_range"}

# The engine's own defaults would show nothing, or would take more than one step for each of Blender's frames.
_MODEL_DEFAULTS: dict[str, dict[str, Any]] = {
    "ballistic": {"max_step": 0.05},
    "flow": {"source": "(float3)(-p.y, p.x, 0.2f)"},
    "fluid": {"spacing": 0.05},
}


def _names(record: type[Record], *, unlike: type[Record] | None = None) -> list[str]:
    shared = settings(unlike) if unlike else {}
    skipped = _FROM_THE_OBJECT | _WITHOUT_A_FORM | ({"colors"} if issubclass(record, particles.Emitter) else set())
    return [name for name, each in settings(record).items() if name not in skipped and shared.get(name) != each]


MODEL_RECORDS = kinds(particles.Model)
SHAPE_RECORDS = {
    kind: record for kind, record in kinds(particles.Emitter).items() if kind not in ("hose", "picture", "event")
}

MODELS = {
    kind: Form(record.__name__, record, _names(record), **_MODEL_DEFAULTS.get(kind, {}))
    for kind, record in MODEL_RECORDS.items()
}
# A shape's form holds only the settings that other emitters lack, so the common ones survive a change of shape.
SHAPES = {
    kind: Form(record.__name__, record, _names(record, unlike=particles.Emitter))
    for kind, record in SHAPE_RECORDS.items()
}
APPEARANCE = Form("Appearance", particles.Appearance, _names(particles.Appearance), size=0.02)
MEMBERS = {
    "emitter": Form("Emitter", particles.Emitter, _names(particles.Emitter), rate=10_000.0, lifetime=4.0, speed=1.0),
    "hose": Form("Hose", particles.HoseEmitter, _names(particles.HoseEmitter), radius=0.15, budget=100_000),
    "volume": Form("Volume", particles.MeshEmitter, ["start", "lifetime", "velocity", "color"]),
    "collider": Form("Collider", particles.MeshCollider, ["bounce", "friction", "kill", "inside"]),
}
FORMS = MODELS | SHAPES | MEMBERS | {"appearance": APPEARANCE}


def model_of(own: Any) -> type[particles.Model]:
    """The class of the model that an object's settings have chosen."""
    return MODEL_RECORDS[own.model]


def has_bounds(own: Any) -> bool:
    """Whether the model keeps its particles in a box, which is then the box round the object's mesh."""
    return "bounds" in settings(model_of(own))


def can_show_surface(own: Any) -> bool:
    return model_of(own).default_mode == "surface"


def surface_spacing(own: Any) -> float | None:
    """The distance between particles if they are shown as a liquid's surface, and None if they are shown as points."""
    name = model_of(own).resolution_setting
    return getattr(getattr(own, own.model), name) if name and own.use_surface and can_show_surface(own) else None
