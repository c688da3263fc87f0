"""Code that gives a vector for a particle: a custom force, or a flow."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, ClassVar

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import Instance
from clarion.particles._user_code.record import HasSource, UserCode

if TYPE_CHECKING:
    from clarion.particles._core.setup import Setup


class Formula(UserCode, HasSource):
    """A subclass names a hook that takes a batch. The user's function is called for each lane of it."""

    _hook: ClassVar[str]
    _hook_inputs: ClassVar[str]  # its parameters after `system`
    _lanes: ClassVar[str]  # the batch's first slot, and its positions, velocities, ages and times, in braces
    _given: ClassVar[str]  # the statements that declare `_inputs`
    _use: ClassVar[str]  # the statement that consumes `each`, the Vec of the lanes' results

    def _instances(self, field: str) -> list[Instance]:
        source = self._source()
        function, hook = f"formula_{source.suffix}", f"{self._hook}_{source.suffix}"
        head = f"float3 {function}({source.signature('Context_ *context_, const Particle_ particle_')})"
        # A free slot must not index a buffer. Other code is quicker without the test.
        skips = "!slot_is_taken(system, slot)" if "[" in source.code else "false"
        text = f"""INLINE {head};
INLINE void {hook}({source.signature(f"const System *system, {self._hook_inputs}, int number")}) {{
    Vec each = vec_zero();
    struct {{ uint first; Vec position, velocity; lane age, time; }} lanes = {self._lanes};
    EACH_LANE(k) {{
        uint slot = lanes.first + k;
#ifndef FORCES_ACT_ON_CELLS
        if ({skips}) continue;
#endif
        RuleParticle particle = load_particle(
            system, slot, slot, vec_get(&lanes.position, k), vec_get(&lanes.velocity, k), FLOAT_OF(lanes.age, k));
        uint stream = FORCE_STREAM + 256 * number;
        RuleContext context = rule_context(system, &particle, stream, 0, FLOAT_OF(lanes.time, k));
        vec_set(&each, k, {function}({source.arguments("&context, particle")}));
    }}
    {self._use}
}}"""
        is_expression = not re.search(r"\breturn\b", source.code_of("source"))
        body = f"{source.prologue()}\n{{ {'return' * is_expression}{source.text('source')}; }}"
        functions = (
            f"static inline {head} {{ const Particle_ particle = particle_; {self._given} {{ {body} }} return 0; }}"
        )
        *library, own = source.instances(field, {self._hook: hook}, text=text, functions=functions)
        # Its place in the list gives each force random numbers of its own.
        return [*library, own._replace(number=int(re.sub(r"\D", "", field) or 0))]

    def _check(self, setup: Setup) -> None:
        super()._check(setup)
        used = re.findall(r"\bparticle\s*\.\s*(\w+)", self._source().code)
        if setup.model.has_volume:
            known = "position", "velocity", *(each.name for each in setup.model.attributes)
            if unknown := set(used) - set(known):
                raise ArgumentError(
                    f"{type(self).__name__}: a gas's forces act on its cells, which have no {min(unknown)}; "
                    f"they have {', '.join(known)}"
                )
        if not setup.model._storage.by_slot:  # its arrays are being sorted while the forces act
            for each in setup.attributes:
                if each.name in used and not each.stored:
                    raise ArgumentError(f"{type(self).__name__}: a force cannot read {each.name}, but a Rule can")
