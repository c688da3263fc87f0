"""Settings that have no effect on a system as it is now. They get no slider, and a warning if they are set."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from clarion.particles._colliders.colliders import Collider, is_body
from clarion.particles._emitters.emitters import LIVE_SYSTEMS
from clarion.particles._output.appearance import Appearance
from clarion.records import Record, settings

if TYPE_CHECKING:
    from clarion.particles._core.run import Run
    from clarion.particles._core.system import System


def unused_settings(record: Record, systems: Iterable[System]) -> set[str]:
    """Returns the names of the record's settings that none of the systems that list it can use."""
    runs = [system._run for system in systems if hasattr(system, "_run")]  # one whose reset failed has none
    unused = [set(_reasons(record, run)) for run in runs if record in run.setup.records]
    return set.intersection(*unused) if unused else set()


def unused_setting_warnings(run: Run) -> Iterator[str]:
    """Yields a message for each setting that the user has changed, and that no system with its record can use."""
    for record in run.setup.records:
        for name, reason in _reasons(record, run).items():
            value, field = getattr(record, name), settings(type(record))[name]
            if value and value != field.default:  # a bounce of 0 asks for what happens anyway
                systems = filter(None, (reference() for reference in LIVE_SYSTEMS.valuerefs()))
                if name in unused_settings(record, systems):
                    yield f"{type(record).__name__}.{name} has no effect: {reason}"


def _reasons(record: Record, run: Run) -> dict[str, str]:
    model, reasons = run.setup.model, dict[str, str]()
    if isinstance(record, Appearance):
        if record.mesh is None:
            reasons |= dict.fromkeys(("orientation", "spin"), "there is no `mesh` to turn")
        if not record._base_size and "own_size" not in run.storage.internal:
            reasons["sizes"] = "it multiplies `size`, which is 0; give a size in metres"
    elif isinstance(record, Collider):
        is_bare_gas = model.has_volume and not run.storage.capacity
        if is_bare_gas or (model._is_gridded and not any(map(is_body, run.setup.colliders))):
            reasons["bounce"] = f"{type(model).__name__} does not rebound"
    return reasons
