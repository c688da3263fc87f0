"""The hook through which other code runs on each particle."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any


@dataclasses.dataclass(eq=False)
class Visitor:
    """OpenCL C that is called for each live particle, by `System.visit` or as the last part of a step.

    The source defines `VISIT_PARAMETERS` (a parameter list), `VISIT_ARGUMENTS` (their names) and
    `void visit(Particle p, VISIT_PARAMETERS)`. `arguments` gives their values by name, and may change between calls.
    A `Path` is built again whenever its file, or one that it includes, is saved.

    Particles come in no fixed order. A `Particle` has `slot`, `id`, `position`, `velocity`, `color`, `size`, `age` and
    each attribute. A parameter may have any name that does not end in an underscore. Functions and types share a
    program with the engine's helpers, so rename one if the build reports a second definition. `defines` may not set
    `TILE`, `LANES` or `SERIAL_TILES`.
    """

    source: str | Path
    defines: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    arguments: dict[str, Any] = dataclasses.field(default_factory=dict)


class EngineVisitor(Visitor):
    """A visitor whose source Clarion generated, so that its program can be shared between systems."""
