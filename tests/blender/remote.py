"""Runs inside the Blender application, and evaluates what test_application.py puts in a folder."""

import json
import sys
import traceback
from pathlib import Path

import bpy

FOLDER = Path(sys.argv[-1])
NAMES = {"bpy": bpy}


def area(kind):
    """What `temp_override` needs to act in an editor."""
    window = bpy.context.window_manager.windows[0]
    found = next(each for each in window.screen.areas if each.type == kind)
    return {"window": window, "area": found, "region": next(each for each in found.regions if each.type == "WINDOW")}


def serve():
    request, draft = FOLDER / "request", FOLDER / "draft"
    if request.exists():
        code = request.read_text()
        request.unlink()
        try:
            with bpy.context.temp_override(**area("VIEW_3D")):
                exec(code, NAMES)
            draft.write_text(json.dumps({"result": NAMES.pop("result", None)}))
        except Exception:
            draft.write_text(json.dumps({"error": traceback.format_exc()}))
        draft.replace(FOLDER / "reply")
    return 0.05


NAMES["area"] = area
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.show_tooltips = False
bpy.app.timers.register(serve, first_interval=0.5, persistent=True)
