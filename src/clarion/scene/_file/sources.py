"""Finds the systems that a scene's emitters, forces and models name as their `source`."""

from collections.abc import Sequence

from clarion.particles.inspection import Linked
from clarion.records import suggestion
from clarion.scene._file.entry import Place
from clarion.scene._file.system_plan import SystemPlan


def find_sources(plans: Sequence[SystemPlan]) -> dict[Place, int]:
    """For each linked record's place, the index of its source."""
    named: dict[str, int] = {}
    for index, plan in enumerate(plans):
        if (name := plan.population.record.name) is not None and named.setdefault(name, index) != index:
            raise (plan.population.place / "name").error(f"systems[{named[name]}] is called {name!r} already")
    sources = {}
    for index, plan in enumerate(plans):
        for entry in plan.entries():
            if isinstance(entry.record, Linked):
                if isinstance(source := entry.record.source, str) and source not in named:
                    advice = suggestion(source, named) if named else "give one a `name`"
                    raise (entry.place / "source").error(f"no system is called {source!r}; {advice}")
                sources[entry.place] = named[source] if isinstance(source, str) else index
    return sources
