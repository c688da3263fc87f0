"""The operators, settings, defaults and choices of a released extension stay, as scripts and files rely on them."""

import runpy
from pathlib import Path

import pytest

RELEASES = Path(__file__).parents[2] / "released"
TOOL = runpy.run_path(RELEASES.parents[1] / "tools/released_names.py")


@pytest.mark.parametrize("version", sorted({"0.1.0", *(path.parent.name for path in RELEASES.glob("*/blender.txt"))}))
def test_nothing_released_has_gone(version):
    released = TOOL["from_text"]((RELEASES / version / "blender.txt").read_text("utf-8"))
    assert TOOL["broken_promises"](released, TOOL["blender_listing"]()) == []
