"""Clarion's particle engine inside Blender.

Each folder imports only those before it: properties, device, display, reading, simulating, output, ui.

`handlers.py` connects them to Blender's events.
"""

import bpy

from . import requirements

requirements.check()
requirements.unload_replaced_clarion()

from . import handlers  # noqa: E402
from .ui import adding, object_settings, operators, panels, preferences  # noqa: E402

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    [*preferences.CLASSES, *object_settings.CLASSES, *operators.CLASSES, *adding.CLASSES, *panels.CLASSES]
)


def register() -> None:
    _register_classes()
    bpy.types.Object.clarion = bpy.props.PointerProperty(type=object_settings.ObjectSettings)
    bpy.types.VIEW3D_MT_add.append(panels.draw_add_menu)
    bpy.types.VIEW3D_MT_object_quick_effects.append(panels.draw_quick_menu)
    handlers.install()


def unregister() -> None:
    handlers.remove()
    bpy.types.VIEW3D_MT_object_quick_effects.remove(panels.draw_quick_menu)
    bpy.types.VIEW3D_MT_add.remove(panels.draw_add_menu)
    del bpy.types.Object.clarion
    _unregister_classes()
