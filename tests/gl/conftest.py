"""Every test here runs on each route that the machine has, under EGL and under GLX."""

import ctypes
import os

import pytest

from clarion import gl

# What must work, so that a broken route fails and does not just go missing. A GPU host lists its own here.
REQUIRED = os.environ.get(
    "CLARION_TEST_ROUTES", "egl:mapped egl:copy glx:mapped glx:copy" if os.environ.get("CI") else ""
)


def unavailable(name, error):
    needed = any(each.startswith(name) for each in REQUIRED.split())
    (pytest.fail if needed else pytest.skip)(f"{name}: {error}")


@pytest.fixture(scope="module", params=["egl", "glx"])
def opengl(request):
    """A current ModernGL context, with the window system's name in `extra`."""
    import glfw
    import moderngl

    with pytest.MonkeyPatch.context() as patch:
        window = None
        try:
            if request.param == "glx":
                patch.setenv("DISPLAY", request.getfixturevalue("display"))
                glfw.init()
                glfw.window_hint(glfw.VISIBLE, False)
                window = glfw.create_window(64, 64, "test", None, None)
                glfw.make_context_current(window)
                moderngl.init_context()
                context = moderngl.get_context()
            else:
                context = moderngl.create_context(standalone=True, backend="egl")
        except Exception as error:
            unavailable(request.param, error)
        context.extra = request.param
        yield context
        if window:
            glfw.terminate()
        else:
            context.__exit__(None, None, None)
            context.release()


@pytest.fixture(scope="module", params=["khr", "external", "mapped", "copy"])
def shared_ctx(request, opengl):
    try:
        return gl.context(route=request.param)
    except gl.SharingError as error:
        unavailable(f"{opengl.extra}:{request.param}", error)


@pytest.fixture
def raw_gl():
    return ctypes.CDLL("libOpenGL.so.0")


@pytest.fixture
def gl_read(opengl):
    """A buffer's bytes as OpenGL sees them; through a copy, as a shared buffer cannot always be mapped."""

    def read(shared):
        copy = opengl.buffer(reserve=shared.nbytes)
        opengl.copy_buffer(copy, opengl.external_buffer(shared.glo, shared.nbytes))
        data = copy.read()
        copy.release()
        return data

    return read
