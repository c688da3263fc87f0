"""Finds the systems that a scene's emitters, forces and models name as their `source`."""

from collections.abc import Sequence
from unicodedata import normalize

from clarion.particles.inspection import Linked
from clarion.records import suggestion
from clarion.scene._file.entry import Place
from clarion.scene._file.system_plan import SystemPlan


def find_sources(plans: Sequence[SystemPlan]) -> dict[Place, int]:
    """For each linked record's place, the index of its source."""
    for index, plan in enumerate(plans):
        name, place = plan.population.record.name, plan.population.place / "name"
        if name is not None and (first := find_system(name, plans, place)) != index:
            raise place.error(f"systems[{first}] is called {name!r} already")
    sources = {}
    for index, plan in enumerate(plans):
        for entry in plan.entries():
            if isinstance(entry.record, Linked):
                source, place = entry.record.source, entry.place / "source"
                sources[entry.place] = find_system(source, plans, place) if isinstance(source, str) else index
    return sources


def find_system(name: str, plans: Sequence[SystemPlan], place: Place) -> int:
    """The index of the first system of this name. An accent matches however Unicode spells it."""
    names = [normalize("NFC", plan.population.record.name or "") for plan in plans]
    if not name or (wanted := normalize("NFC", name)) not in names:
        advice = suggestion(name, filter(None, names)) if any(names) else "give one a `name`"
        raise place.error(f"no system is called {name!r}; {advice}")
    return names.index(wanted)
