import importlib
import subprocess
import sys
import time
from os import environ

import numpy as np
import pytest
from PIL import ImageGrab

from clarion import render

IS_CHILD = "CLARION_TEST_WINDOW_PROCESS" in environ


def pytest_pyfunc_call(pyfuncitem):
    """A test that opens a window runs in a process of its own: GLX cannot share a thread with other tests' EGL."""
    if IS_CHILD or "open_window" not in pyfuncitem.fixturenames:
        return None
    variables = {"DISPLAY": pyfuncitem.funcargs["display"], "CLARION_TEST_DISPLAY": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--long", pyfuncitem.nodeid]
    variables |= {"CLARION_TEST_WINDOW_PROCESS": "1", "PYTEST_ADDOPTS": ""}
    child = subprocess.run(
        command, cwd=pyfuncitem.config.rootpath, env=environ | variables, capture_output=True, text=True
    )
    assert child.returncode == 0 and "1 passed" in child.stdout, child.stdout + child.stderr
    return True


@pytest.fixture
def open_window(display, monkeypatch, tmp_path):
    """Opens windows, and closes them after the test. The current folder is an empty one."""
    monkeypatch.setenv("DISPLAY", display)
    monkeypatch.chdir(tmp_path)
    opened = []

    def open_one(size=(320, 240), **options):
        opened.append(render.Window("under test", size, vsync=False, **options))
        return opened[-1]

    yield open_one
    for window in opened:
        window.close()


class User:
    """Works the mouse and keyboard through the X server, and looks at its screen."""

    def __init__(self, display):
        self.display, self.title = display, "under test"

    def xdotool(self, *words, check=True):
        command, variables = ["xdotool", *map(str, words)], environ | {"DISPLAY": self.display}
        return subprocess.run(command, env=variables, capture_output=True, text=True, check=check, timeout=60).stdout

    @property
    def window(self):
        return self.xdotool("search", "--sync", "--onlyvisible", "--name", f"^{self.title}$").split()[0]

    def move(self, x, y):
        self.xdotool("mousemove", "--window", self.window, round(x), round(y))

    def click(self, x, y, button=1):
        self.move(x, y)
        self.xdotool("click", button)

    def drag(self, start, end, button=1):
        self.move(*start)
        self.xdotool("mousedown", button)
        self.move(*end)
        self.xdotool("mouseup", button)

    def press(self, *keys):
        self.move(2, 100)  # with no window manager, keys go to the window under the pointer
        self.xdotool("key", *keys)

    def resize(self, width, height):
        self.xdotool("windowsize", "--sync", self.window, width, height)

    def look(self):
        box = dict(line.split("=") for line in self.xdotool("getwindowgeometry", "--shell", self.window).split())
        x, y, width, height = (int(box[key]) for key in ("X", "Y", "WIDTH", "HEIGHT"))
        return np.asarray(ImageGrab.grab((x, y, x + width, y + height), xdisplay=self.display).convert("RGB"))

    def until(self, condition, frame=lambda: time.sleep(0.05)):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline, "it never happened"
            frame()


@pytest.fixture
def imgui(need):
    """A fixture, so that the test is skipped before its own process is started."""
    need(module="imgui_bundle")
    return importlib.import_module("imgui_bundle").imgui


@pytest.fixture
def user(display, need):
    need(program="xdotool")
    return User(display)
