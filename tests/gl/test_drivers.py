"""Choosing a device and a route, and the systems that only fakes can stand in for here."""

import ctypes
import json
from types import SimpleNamespace

import pytest

import clarion
from clarion import gl
from clarion.compute import interop
from clarion.compute._devices import quirks
from clarion.gl import _choice, _matching, _window_system
from clarion.gl._routes import copy, khr

HANDLE, DISPLAY = 0xFFFF_8000_DEAD_BEE0, 0x8000_0000_0000_0010


def fake_library(**results):
    """Real C function pointers, so that a handle meets the same conversions as from a driver."""
    library = SimpleNamespace(kept=[], asked=[])
    for name, result in results.items():
        takes = [] if "Current" in name else [ctypes.c_void_p]
        callback = ctypes.CFUNCTYPE(ctypes.c_uint64, *takes)(lambda *args, r=result: library.asked.extend(args) or r)
        library.kept.append(callback)
        setattr(library, name, ctypes.cast(callback, ctypes.CFUNCTYPE(ctypes.c_int)))
    return library


@pytest.mark.parametrize(
    ("platform", "functions", "expected"),
    [
        ("win32", {"wglGetCurrentContext": HANDLE, "wglGetCurrentDC": DISPLAY, "wglGetProcAddress": 2**64 - 1},
         [0x2008, HANDLE, 0x200B, DISPLAY]),
        ("darwin", {"CGLGetCurrentContext": HANDLE, "CGLGetShareGroup": DISPLAY}, [0x10000000, DISPLAY]),
    ],
)  # fmt: skip
def test_native_handles_reach_the_driver_bit_for_bit(monkeypatch, platform, functions, expected):
    library = fake_library(**functions, glFinish=0)
    monkeypatch.setattr(_window_system, "_load", lambda name: library)
    (native,) = _window_system._candidates(platform)
    assert native.is_current and native.address_of("glFinish") == ctypes.cast(library.glFinish, ctypes.c_void_p).value
    assert platform != "darwin" or library.asked == [HANDLE]

    received = []

    def create(properties, count, devices, notify, data, status):
        received.extend(properties)
        status._obj.value = -1000

    monkeypatch.setattr(interop, "loader", lambda: SimpleNamespace(clCreateContext=create))
    extensions = {"cl_APPLE_gl_sharing"} if platform == "darwin" else set()
    device = SimpleNamespace(
        extensions=extensions, _raw=SimpleNamespace(int_ptr=1, platform=SimpleNamespace(int_ptr=-8))
    )
    with pytest.raises(clarion.DeviceError, match="clCreateContext failed"):
        interop.context_with(device, native.properties)
    assert received == expected + [0x1084, 2**64 - 8] * (platform == "win32") + [0]


def fake_device(name, vendor, extensions="cl_khr_gl_sharing"):
    raw = SimpleNamespace(extensions=extensions, platform=SimpleNamespace(name=vendor))
    sharing = quirks.may_share_with_gl(raw)
    return SimpleNamespace(name=name, vendor=vendor, kind="gpu", extensions=set(extensions.split()), gl_sharing=sharing)


def fake_api(vendor, renderer, uuid=None):
    return SimpleNamespace(vendor=vendor, renderer=renderer, device_uuid=lambda: uuid)


def test_apples_extension_alone_is_recognised():
    api = fake_api("Apple", "Apple M2")
    assert khr.KhrRoute.why_unavailable(fake_device("Apple M2", "Apple", "cl_APPLE_gl_sharing"), api) is None
    assert "no cl_khr_gl_sharing" in khr.KhrRoute.why_unavailable(fake_device("Apple M2", "Apple", ""), api)


def test_the_device_that_drives_gl_is_chosen_and_another_names_both(monkeypatch):
    strong, drawing = fake_device("NVIDIA GeForce RTX 4070", "NVIDIA"), fake_device("Intel(R) Iris(R) Xe", "Intel(R)")
    monkeypatch.delenv("CLARION_DEVICE", raising=False)
    monkeypatch.setattr(_choice, "passed_over_notice", lambda drawing, best: None)
    monkeypatch.setattr(_choice, "current_context", lambda: None)
    monkeypatch.setattr(_choice, "Api", lambda native: fake_api("Intel", "Mesa Intel(R) Xe Graphics"))
    monkeypatch.setattr(_choice, "devices", lambda: [strong, drawing])
    monkeypatch.setattr(_choice, "choose", lambda device: device)
    with pytest.raises(gl.SharingError, match=r"Mesa Intel\(R\) Xe Graphics, not with NVIDIA GeForce RTX 4070"):
        gl.context(strong, route="khr")
    monkeypatch.setattr(_choice, "_open", lambda device, *rest: device)
    assert gl.context() is drawing
    with pytest.warns(UserWarning, match="Mesa Intel.*GeForce.*every exchange is a copy"):
        assert gl.context(strong) is strong


def test_twin_cards_are_told_apart_by_uuid(monkeypatch):
    twins = [fake_device("NVIDIA A40", "NVIDIA") for _ in range(2)]
    monkeypatch.setattr(interop, "device_uuid", lambda device: b"a" if device is twins[0] else b"b")
    assert [_matching.match_score(each, fake_api("NVIDIA", "NVIDIA A40/PCIe", b"b")) for each in twins] == [0, 2]


def test_a_forced_route_that_is_missing_says_why(opengl):
    with pytest.raises(gl.SharingError, match=r"the khr route is not available: .* no cl_khr_gl_sharing"):
        gl.context("cpu", route="khr")
    with pytest.raises(clarion.ArgumentError, match="route must be one of khr, external, mapped, copy"):
        gl.context(route="fast")


def test_a_route_that_loses_data_fails_its_check(opengl, monkeypatch):
    monkeypatch.setattr(copy._CopyLink, "complete_to_gl", lambda self: None)
    with pytest.raises(gl.SharingError, match="did not survive a round trip"):
        gl.context(route="copy")


def test_without_a_gl_context(python):
    result = python("-c", "from clarion import gl; gl.context()")
    assert "SharingError: no OpenGL context is current" in result.stderr


LEFT_OPEN = """
import gc, glfw, clarion
from clarion import gl
def window():
    glfw.init(); glfw.window_hint(glfw.VISIBLE, False)
    glfw.make_context_current(glfw.create_window(64, 64, "", None, None))
window()
ctx = gl.context()
dropped, kept = gl.SharedBuffer(ctx, 10**6, "f4"), gl.SharedBuffer(ctx, 10, "f4")
texture = gl.SharedTexture(ctx, (8, 8))
ctx.zeros(10**7, "f4")
glfw.terminate()
window()
new = gl.SharedBuffer(gl.context(), 10, "f4")
try:
    with kept.acquire(): pass
except gl.SharingError as error:
    print(error)
del dropped; gc.collect()
with new.acquire() as b: print(b.read().sum())
glfw.terminate()
"""


def test_objects_may_outlive_their_window(python, display):
    result = python("-c", LEFT_OPEN, DISPLAY=display)
    assert (result.returncode, result.stderr) == (0, "")
    assert "is not current" in result.stdout and result.stdout.endswith("0.0\n")


def test_pyglets_objects(python, display):
    script = """
import pyglet, numpy as np
from clarion import gl
from pyglet.graphics.vertexbuffer import BufferObject
window = pyglet.window.Window(visible=False)
ctx, buffer, texture = gl.context(), BufferObject(16), pyglet.image.Texture.create(2, 1)
with gl.acquire(gl.share_buffer(ctx, buffer, "f4"), gl.share_texture(ctx, texture)) as (numbers, image):
    image.fill((1, 2, 3, 4))
print(len(numbers), list(texture.get_image_data().get_bytes("RGBA", 8)))"""
    result = python("-c", script, DISPLAY=display)
    assert result.stdout == "4 [1, 2, 3, 4, 1, 2, 3, 4]\n", result.stderr


def test_info_names_the_route_and_why(python, display):
    sharing = json.loads(python("-m", "clarion", "info", "--json", DISPLAY=display).stdout)["opengl"]
    order = ["khr", "external", "mapped", "copy"]
    assert list(sharing["passed_over"]) == order[: order.index(sharing["route"])]
    assert all(sharing["passed_over"].values()) and sharing["system"] == "GLX"
    assert f"by the {sharing['route']} route" in python("-m", "clarion", "info", DISPLAY=display).stdout
