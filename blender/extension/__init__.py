"""Clarion's particle engine inside Blender."""

import bpy

from . import requirements

requirements.check()

from . import handlers, operators, panels, preferences, settings  # noqa: E402

_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    [*preferences.CLASSES, *settings.CLASSES, *operators.CLASSES, *panels.CLASSES]
)


def register() -> None:
    _register_classes()
    bpy.types.Object.clarion = bpy.props.PointerProperty(type=settings.ObjectSettings)
    bpy.types.VIEW3D_MT_add.append(panels.draw_add_menu)
    handlers.install()


def unregister() -> None:
    handlers.remove()
    bpy.types.VIEW3D_MT_add.remove(panels.draw_add_menu)
    del bpy.types.Object.clarion
    _unregister_classes()
