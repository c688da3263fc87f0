"""The kernel modules for an appearance that follows more than life and speed."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from clarion.particles._codegen.module import EngineModule
from clarion.particles._storage.attributes import Attribute

_SOURCE = Path(__file__).with_name("appearance_inputs.cl")
_STATEMENTS = {
    "life": "value = native_divide(batch->age, batch->lifetime);",
    "speed": "value = vec_length(batch->velocity);",
    "random": "value = lifelong_random(system, batch, {gradient}_STREAM);",
}

SIZE_SPREAD = EngineModule(_SOURCE, hooks={"adjust_size": "spread_size"})


@lru_cache(64)
def gradient_input(gradient: str, source: str | Attribute) -> EngineModule:
    """Returns the module that moves particles along the "color" or the "size" gradient."""
    if isinstance(source, str):
        statement = _STATEMENTS[source].format(gradient=gradient.upper())
    else:
        statement = f"FROM_EACH_PARTICLE(value, {_magnitude(source)});"
    function = f"find_{gradient}_progress"
    text = (
        f"INLINE void {function}(const System *system, const Batch *batch, lane *color, lane *size) {{\n"
        f"    lane value = 0.0f;\n"
        f"    {statement}\n"
        f"    *{gradient} = progress_in(system->params->appearance.{gradient}_range, value);\n"
        "}"
    )
    return EngineModule(_SOURCE, text=text, hooks={"find_progress": function})


def _magnitude(attribute: Attribute) -> str:
    """A scalar keeps its sign. OpenCL's `length` takes at most four numbers, so it measures wider vectors in parts."""
    value, lanes = f"particle.{attribute.field}", attribute.type.lanes
    if lanes == 1:
        return f"(float){value}"
    floats = f"convert_float{lanes}({value})"
    parts = {8: ("lo", "hi"), 16: ("s0123", "s4567", "s89ab", "scdef")}.get(lanes)
    if parts is None:
        return f"length({floats})"
    return f"length((float{len(parts)})({', '.join(f'length({floats}.{part})' for part in parts)}))"
