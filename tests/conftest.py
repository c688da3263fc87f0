import subprocess
import sys
from os import environ

import pytest

import clarion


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
