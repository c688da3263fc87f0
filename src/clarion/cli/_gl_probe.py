"""Finds out how OpenCL would share memory with OpenGL. It runs in its own process, as a broken GL driver may crash."""

import json
import subprocess
import sys
import warnings
from typing import Any


def sharing() -> dict[str, Any]:
    """The renderer, device, route and reasons; or `route` None with an `error`."""
    try:
        probe = subprocess.run([sys.executable, "-m", __name__], capture_output=True, text=True, timeout=60)
        return dict(json.loads(probe.stdout.splitlines()[-1]))
    except (subprocess.TimeoutExpired, ValueError, IndexError):
        return {"route": None, "error": "the OpenGL driver crashed or hung"}


def _probe() -> dict[str, Any]:
    import glfw
    import moderngl

    from clarion import gl
    from clarion.errors import ClarionWarning
    from clarion.gl.inspection import describe_sharing

    warnings.simplefilter("ignore")
    window: Any = None
    if glfw.init():
        hints = {glfw.VISIBLE: 0, glfw.CONTEXT_VERSION_MAJOR: 3, glfw.CONTEXT_VERSION_MINOR: 3}
        for hint in (hints | {glfw.OPENGL_PROFILE: glfw.OPENGL_CORE_PROFILE, glfw.OPENGL_FORWARD_COMPAT: 1}).items():
            glfw.window_hint(*hint)
        window = glfw.create_window(16, 16, "", None, None)
    if window:
        glfw.make_context_current(window)
    else:
        settings: dict[str, Any] = {"backend": "egl"} if sys.platform == "linux" else {}
        window = moderngl.create_context(standalone=True, **settings)
    with warnings.catch_warnings(record=True, action="always", category=ClarionWarning) as notices:
        ctx = gl.context()
    return describe_sharing(ctx) | {"notices": [str(each.message) for each in notices]}


if __name__ == "__main__":
    try:
        report = _probe()
    except Exception as error:  # ModernGL raises nothing narrower
        report = {"route": None, "error": str(error)}
    print(json.dumps(report), flush=True)
