import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tomllib
from os import environ
from pathlib import Path

import pytest

import clarion

# No test may open a window on the desktop, so only the `display` fixture knows of one.
_DESKTOP = environ.pop("DISPLAY", None)
if _DESKTOP:
    environ["CLARION_TEST_DESKTOP"] = _DESKTOP  # xdist's workers start with this environment
for _name in "WAYLAND_DISPLAY", "XDG_SESSION_TYPE":
    environ.pop(_name, None)


DRIVER_FAULTS = tomllib.loads(Path(__file__).with_name("driver_faults.toml").read_text("utf-8"))


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests that are marked long, as CI does")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--long"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("long")])
        items[:] = [item for item in items if not item.get_closest_marker("long")]


def pytest_runtest_setup(item):
    """Skips a test that a known fault of the default device's driver would fail."""
    for driver, faults in DRIVER_FAULTS.items():
        reason = faults.get(item.nodeid) or faults.get(item.nodeid.partition("[")[0])
        if reason and re.search(driver, _driver()):
            pytest.skip(f"a fault of the driver: {reason}")


@functools.cache
def _driver():
    with clarion.Context() as ctx:
        return f"{ctx.device.platform} {ctx.device.driver} {ctx.device.name}"


@pytest.fixture(scope="session")
def ctx():
    """The best device, or the one that CLARION_DEVICE names. Without OpenCL, tests fail; they do not skip."""
    return clarion.Context()


@pytest.fixture(scope="session")
def python():
    """Runs a new interpreter with these arguments and extra environment variables."""

    def run(*arguments, **variables):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(command, env=environ | variables, capture_output=True, text=True, timeout=120)

    return run


@pytest.fixture(scope="session")
def need():
    """Skips the test if a program or a Python module is missing. In CI that fails instead."""

    def check(*, program=None, module=None):
        if not (shutil.which(program) if program else importlib.util.find_spec(module)):
            (pytest.fail if environ.get("CI") else pytest.skip)(f"{program or module} is not installed")

    return check


@pytest.fixture(scope="session")
def display(need):
    """The DISPLAY of a private X server, so that no window opens on the desktop. CLARION_TEST_DISPLAY=1 uses yours."""
    if environ.get("CLARION_TEST_DISPLAY") == "1":
        yield environ["CLARION_TEST_DESKTOP"]
        return
    need(program="Xvfb")
    reader, writer = os.pipe()
    command = ["Xvfb", "-displayfd", str(writer), "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-noreset"]
    with subprocess.Popen(command, pass_fds=[writer], stderr=subprocess.DEVNULL) as server:
        os.close(writer)
        try:
            with os.fdopen(reader) as announced:
                number = announced.readline().strip()
            assert number, "Xvfb did not start"
            yield f":{number}"
        finally:
            server.terminate()
