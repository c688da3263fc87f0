"""What a release has named stays: in Python, on the command line and in scene files."""

import runpy
from pathlib import Path

import pytest

import clarion
from clarion import particles
from clarion.cli._app import app
from clarion.scene._file import schema

HERE = Path(__file__).parent
TOOL = runpy.run_path(HERE.parents[1] / "tools/released_names.py")


def broken_since(version):
    released = TOOL["from_text"]((HERE / version / "names.txt").read_text("utf-8"))
    return TOOL["broken_promises"](released, TOOL["listing"]())


@pytest.mark.parametrize("version", sorted({"0.1.0", *(path.parent.name for path in HERE.glob("*/names.txt"))}))
def test_nothing_released_has_gone(version):
    assert broken_since(version) == []


def test_a_loss_of_each_kind_is_noticed(monkeypatch):
    def run(scene: str) -> None: ...

    monkeypatch.setattr(particles, "__all__", [name for name in particles.__all__ if name != "Wind"])
    monkeypatch.delattr(particles.System, "save")
    monkeypatch.setattr(clarion.Buffer, "write", lambda self, offset, array: None)
    monkeypatch.setattr(app, "registered_commands", [each for each in app.registered_commands if not is_info(each)])
    monkeypatch.setattr(app.registered_commands[0], "callback", run)
    monkeypatch.setattr(schema, "SYSTEM_LISTS", dict(schema.SYSTEM_LISTS))  # a copy, so that its order is kept
    del schema.SYSTEM_LISTS["colliders"]
    assert set(broken_since("0.1.0")) >= {
        "clarion.particles.Wind is gone",
        "clarion.particles.System.save is gone",
        "clarion.Buffer.write: array has moved",
        "clarion.Buffer.write: queue is gone",
        "command info is gone",
        "command run: -o is gone",
        "scene system: colliders is gone",
        "scene colliders plane is gone",
    }


def is_info(command):
    return command.callback.__name__ == "info"


@pytest.mark.parametrize(
    ("released", "current", "faults"),
    [
        ("a b=", "a= b= c= * d=", []),
        ("* a= b=", "b= a=", []),
        ("a /", "renamed", []),
        ("a b=", "a b", ["b is now required"]),
        ("a b=", "a c= b=", ["b has moved"]),
        ("a b=", "a * b=", ["b has moved"]),
        ("a", "a /", ["a is gone", "argument 1 is new and required"]),
        ("a", "a * b", ["b is new and required"]),
        ("a *rest **more", "a *others", ["** is gone"]),
    ],
)
def test_which_changes_break_a_call(released, current, faults):
    assert list(TOOL["broken_arguments"](released.split(), current.split())) == faults
