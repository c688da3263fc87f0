"""The choice of device, and the message when it does not work."""

from typing import Any

import bpy

from ..addon import PACKAGE
from ..device import opencl
from . import messages

_AUTOMATIC = "Automatic"
_items: list[tuple[str, str, str]] = []  # held here, as Blender keeps no reference to an enum's strings


def _names(preferences: Any) -> list[str]:
    """The devices to offer. The stored one is included even while it is missing."""
    return list(dict.fromkeys(["", *opencl.device_names(), preferences.device_name]))


def _device_items(preferences: Any, _context: Any) -> list[tuple[str, str, str]]:
    items = [(name, name, "") if name else (_AUTOMATIC, _AUTOMATIC, "The best device") for name in _names(preferences)]
    if items != _items:
        _items[:] = items
    return _items


def _get_device(preferences: Any) -> int:
    return _names(preferences).index(preferences.device_name)


def _set_device(preferences: Any, index: int) -> None:
    preferences.device_name = _names(preferences)[index]


class Preferences(bpy.types.AddonPreferences):
    bl_idname = PACKAGE

    # An enum is saved as a number, which would mean another device once the list changes.
    device_name: bpy.props.StringProperty(options={"HIDDEN"})
    device: bpy.props.EnumProperty(
        name="Device",
        description="Where particles are simulated. Check Device fills this list",
        items=_device_items,
        get=_get_device,
        set=_set_device,
    )

    def draw(self, _context: Any) -> None:
        self.layout.prop(self, "device")
        works, text = opencl.status()
        if opencl.is_checked():
            messages.draw(self.layout, text, "CHECKMARK" if works else "ERROR", margins=130)
        self.layout.operator(CheckDevice.bl_idname)


class CheckDevice(bpy.types.Operator):
    """List the OpenCL devices, and try the chosen one in a separate process"""

    bl_idname = "clarion.check_device"
    bl_label = "Check Device"

    def execute(self, context: Any) -> set[str]:
        opencl.check()
        works, text = opencl.status()
        self.report({"INFO" if works else "WARNING"}, f"{text} works" if works else text)
        for window in context.window_manager.windows:
            for area in window.screen.areas:
                area.tag_redraw()
        return {"FINISHED"}


def draw_status(layout: Any) -> None:
    """Shows what is wrong with the device, if anything is."""
    works, text = opencl.status()
    if opencl.is_checked() and not works:
        messages.draw(layout, text, "ERROR").operator(CheckDevice.bl_idname)


CLASSES = (Preferences, CheckDevice)
