"""The OpenCL context that all systems share. Blender loads no driver until a probe process has tried it."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy

import clarion

from ..addon import PACKAGE
from . import probe

TIMEOUT = 60  # seconds; a healthy driver takes a few
# With a cached binary, the probe would not test the driver's compiler.
_NO_CACHES = {"CLARION_CACHE": "off", "POCL_KERNEL_CACHE": "0"}


@dataclass(frozen=True)
class _Outcome:
    device: str
    problem: str


_outcomes: dict[str, _Outcome] = {}  # by the preference that was probed
_contexts: dict[str, clarion.Context] = {}  # at most one, by the preference that it was made for
_device_names: list[str] = []


def context() -> clarion.Context:
    """The context on the preferred device, or a DeviceError if that does not work.

    A change of the preference gives a new context.
    """
    choice = preferred_device()
    if choice not in _outcomes:
        check()
    if problem := _outcomes[choice].problem:
        raise clarion.DeviceError(problem)
    if choice not in _contexts:
        _contexts.clear()  # The old context is not released, as systems use it until they see the new one.
        try:
            _contexts[choice] = probe.open_context(choice)
        except clarion.Error as error:
            _outcomes[choice] = _Outcome(choice, f"{error}. If its driver is new, restart Blender")
            raise clarion.DeviceError(_outcomes[choice].problem) from error
    return _contexts[choice]


def status() -> tuple[bool, str]:
    """Whether the device works, with its name or the problem. This never runs the probe, so a panel may call it."""
    outcome = _outcomes.get(preferred_device())
    if outcome is None:
        return False, "not checked yet"
    return not outcome.problem, outcome.problem or outcome.device


def is_checked() -> bool:
    return preferred_device() in _outcomes


def device_names() -> list[str]:
    """The devices that the last probe found."""
    return list(_device_names)


def preferred_device() -> str:
    """The name in the preferences, or "" for the best device."""
    addon = bpy.context.preferences.addons.get(PACKAGE)
    return str(addon.preferences.device_name) if addon and addon.preferences else ""


def check() -> None:
    """Probes the preferred device, even if that has been done before. `status` gives the outcome."""
    choice = preferred_device()
    facts, ending = _run_probe(choice)
    _device_names[:] = facts.get("devices", [])
    device = facts.get("device", choice)
    if "problem" in facts:
        problem = facts["problem"]
        if problem and "device" in facts:
            problem = f"{device}: {problem}"
    elif "devices" in facts:
        stage = "building and running a small kernel" if "device" in facts else "opening it"
        problem = (
            f"The OpenCL driver of {device or 'the default device'} {ending} while {stage}. "
            "Update the driver, or choose another device in Clarion's preferences"
        )
    else:
        problem = f"An OpenCL driver {ending} while the devices were listed. Update or remove that driver"
    _outcomes[choice] = _Outcome(device, problem[:1].upper() + problem[1:] if "device" not in facts else problem)


def _run_probe(choice: str) -> tuple[dict[str, Any], str]:
    """Returns what the probe reported, and how it ended ("crashed" or "hung") in case the report is incomplete."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        report = Path(folder, "report")
        report.touch()
        # Only Blender knows where it unpacked the wheels.
        request = json.dumps({"path": list(map(str, sys.path)), "device": choice, "report": str(report)})
        try:
            subprocess.run(
                [sys.executable, "-I", probe.__file__],
                input=request.encode(),
                env=os.environ | _NO_CACHES,
                timeout=TIMEOUT,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            ending = "crashed"
        except subprocess.TimeoutExpired:
            ending = f"hung for {TIMEOUT} seconds"
        except OSError as error:
            return {"problem": f"Blender's Python could not be started to check the device: {error}"}, ""
        facts: dict[str, Any] = {}
        for line in report.read_text("utf-8").splitlines():
            with suppress(ValueError):  # A crash may cut the last line short.
                facts |= json.loads(line)
        return facts, ending
