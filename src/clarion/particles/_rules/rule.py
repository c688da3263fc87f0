"""The records of rules."""

from __future__ import annotations

import re
from collections.abc import Set
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Protocol

from clarion.particles._codegen.module import EngineModule, Instance
from clarion.particles._user_code.particle import PARTICLE
from clarion.particles._user_code.record import Code, UserCode
from clarion.particles._user_code.source import Source
from clarion.records import setting

if TYPE_CHECKING:
    from clarion.particles._core.run import Run
    from clarion.particles._core.setup import Setup
    from clarion.particles._core.solver import Step

RULES = EngineModule(
    Path(__file__).with_name("rules.cl"),
    hooks={
        "after_birth": "apply_birth_rules",
        "before_respawn": "end_life_before_respawn",
        "finish_batch": "finish_lanes",
        "finish_entry": "finish_sorted_particle",
    },
    requires=(PARTICLE,),
)

# Each setting's hook in rules.cl.
_HOOKS = {"on_birth": "on_newborn", "on_step": "on_step", "on_collision": "on_collision", "on_death": "on_death"}


class Pass(Protocol):
    """The work of a rule that is not fused into the step."""

    @property
    def nbytes(self) -> int: ...

    def check(self) -> None:
        """Raises if it cannot run with the present settings."""

    def apply(self, step: Step) -> None:
        """Queues the pass. The step's parameters are already on the device."""


class AnyRule(UserCode):
    """The base class of `Rule` and `PairRule`."""

    _is_rule: ClassVar[bool] = True

    def _instances_for(self, field: str, setup: Setup) -> list[Instance]:
        """As `_instances`, for a rule whose text depends on the system's attributes."""
        return self._instances(field)

    def _new_pass(self, run: Run) -> Pass | None:
        return None

    def _raised_events(self) -> set[str]:
        return set(re.findall(r"\braise_event\s*\(\s*([A-Za-z]\w*)\s*\)", self._source().code))


def needs_of(source: Source, *each_step: str, once: tuple[str, ...] = ()) -> set[str]:
    """Returns what must be stored for these settings' code. It may be more than that code turns out to set."""
    members = source.members(*each_step, *once)
    needs = members & {"color", "lifetime"} | ({"own_size"} if "size" in members else set())
    if "color" in source.members(*each_step):
        needs.add("color_residual")
    if "lifetime" in needs or re.search(r"\bkill\b", source.code):
        needs.add("kills")
    return needs


class Rule(AnyRule, kind="particle"):
    """Your own statements for a particle `p`. They may set it, `kill()` it, and `raise_event(name)`.

    **When they run.** If `on_birth` calls `kill()`, the particle is never born, though `System.add` still gives it an
    id. `on_step` runs only for a particle that survives the step. `on_collision` runs even if it only rests on a
    collider, and by then `p` has bounced and moved on. In `on_death`, `p` is at the place of its death. `return` leaves
    a rule early, and `kill()` takes effect once the rules of that moment have run.

    **What they see.** `dt` is the time for which this particle has just moved, and is 0 at birth and at death.
    `p.color` is RGBA from 0 to 1, and `p.size` is a diameter in metres. The appearance's gradients multiply both. A
    fluid's `p.density` and `p.pressure` are read-only. With `Lorenz` or `Flow`, so is `p.velocity`, which is 0 at
    birth.

    `contact` is the step's hardest one. Besides `position`, `normal` and `speed`, it has the `velocity` after the
    bounce and the index of the `collider`. Pressure stops particles short of a wall, so a contact counts within 0.9
    spacings in a `Fluid`, and within two in a `Liquid`. The tank's own sides are not colliders.

    **The code.** A number such as `0.5` is a `float`. A bare `(x, y, z)` is refused, as C would read it as `z`. Your
    names are kept apart from the engine's and from other rules', and your own `noise` replaces the built-in one.
    Functions in `header` may take a `Particle *`, a `Contact`, a `Picture` or a `Mesh`. They cannot see the parameters,
    or call `random`, `kill` or `raise_event`. To load a file that you have edited, assign its path again. A checkpoint
    holds a file's text, but only the paths of the files that it includes.

    `random` repeats with the system's seed. The features of `noise` are about one unit wide. `curl_noise` has no
    divergence, and is about 1 long. `closest_point` returns a `ClosestPoint`. `sample` clamps its coordinates, and v is
    0 at a picture's top.

    **Parameters.**

    - In an array, rows of 2, 3 or 4 numbers are vectors, and longer ones are read as `name[i][j]`. Lists hold floats,
      and NumPy arrays keep their integers. For a `Buffer` with rows of 3, use `clarion.float3`.
    - `name[p.slot]` is refused if the array is shorter than the system's capacity. No other index is checked.
    - An array of rows, columns and channels is a picture, and one with a fourth axis in front is a volume. Bytes are
      read as 0 to 1. Give a height map one channel, as in `heights[..., None]`.
    - A 2D or 3D `Image` is copied on the device in each `step` or `advance`, at 16 bytes a pixel.

    **Cost.** A rule reads and writes only the attributes that it uses. Naming `p.color`, `p.size` or `p.lifetime` makes
    the system store that value. A CPU runs rules on one particle at a time, but built-in forces on 8 or 16.
    """

    on_birth: Code = setting(default="", doc="OpenCL C that runs once, at birth. A Path is a file.", live=False)
    on_step: Code = setting(default="", doc="Runs at the end of each step, which took `dt` seconds.", live=False)
    on_collision: Code = setting(default="", doc="Runs after a step with a `contact` in it.", live=False)
    on_death: Code = setting(default="", doc="Runs once, at death.", live=False)

    _inputs: ClassVar[tuple[str, ...]] = "p", "dt", "t", "contact"

    def _instances(self, field: str) -> list[Instance]:
        source = self._source()
        hooks, prototypes, functions = {}, [], []
        for name in filter(source.has, _HOOKS):
            collides = name == "on_collision"
            inputs = "const System_ *system_, Particle_ *p_, Context_ *context_" + ", Contact_ contact_" * collides
            hooks[_HOOKS[name]] = function = f"{name}_{source.suffix}"
            head = f"void {function}({source.signature(inputs)})"
            prototypes.append(f"INLINE {head};")
            functions += [
                f"static inline {head} {{",
                "Particle_ p = *p_; const float dt = context_->dt, t = context_->time;",
                *["const Contact_ contact = contact_;"] * collides,
                source.prologue(),
                "#define return goto done_",
                f"{{{source.text(name)};}} done_: take_changes_(p_, &p); }}",
                "#undef return",
            ]
        own = source.instances(field, hooks, text="\n".join(prototypes), functions="\n".join(functions))
        return [Instance(RULES), *own]

    def _needs(self) -> Set[str]:
        source = self._source()
        needs = needs_of(source, "on_step", "on_collision", once=("on_birth", "on_death"))
        hooks = {"on_birth": "births", "on_collision": "impacts", "on_death": "deaths"}
        return needs | {need for name, need in hooks.items() if source.has(name)}
