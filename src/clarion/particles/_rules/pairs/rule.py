"""The record of a pair rule, and the code that is written round its statements."""

from __future__ import annotations

import dataclasses
from collections.abc import Hashable, Set
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, ClassVar, cast

from msgspec import Meta

from clarion.errors import ArgumentError
from clarion.particles._codegen.module import EngineModule, Instance
from clarion.particles._codegen.source import include
from clarion.particles._rules.pairs.pair_pass import PairPass
from clarion.particles._rules.pairs.snapshot import QUAD_BYTES, Snapshot
from clarion.particles._rules.rule import RULES, AnyRule, needs_of
from clarion.particles._user_code.record import Code
from clarion.particles._user_code.source import Source
from clarion.records import Record, Vector, setting

if TYPE_CHECKING:
    from clarion.particles._core.run import Run
    from clarion.particles._core.setup import Setup

_SEARCH = EngineModule(Path(__file__).with_name("search.cl"))
_KERNELS = Path(__file__).with_name("kernels.cl")
_TILE_BYTES, _LONGEST_TILE = 16_384, 512
_WITHIN_RADIUS, _ALL_PAIRS = ("PAIRS_LISTED", "PAIRS_IN_RUNS"), ("PAIRS_DIRECT", "PAIRS_TILED")  # on a CPU and a GPU
# Left to itself, NVIDIA's compiler saves registers by finishing each pair before it starts the next.
_ALL_PAIRS_REGISTERS = 80
_SETTINGS = "before", "source", "after"
_INPUTS = "const System_ *system_, Particle_ *p_, Context_ *context_, PairSearch_ *search_"


class _Pairs(Record):
    """These two come before `parameters` among the positional arguments."""

    source: Code = setting(
        doc="OpenCL C that runs for each `other` particle, with its `offset` and `distance`. A Path is a file.",
        kw_only=False,
        live=False,
    )
    radius: Annotated[float, Meta(ge=1e-6, le=1e18)] | None = setting(
        default=None, doc="How far a particle sees, in metres. Without one, it sees all.", kw_only=False, span=(0.01, 5)
    )


class PairRule(AnyRule, _Pairs, kind="pair"):
    """Your own statements for a particle `p` and each `other` one near it, at the start of each step. They set `p`.

    The code also sees `radius`, which is `INFINITY` if it is not set, the step's length `dt`, and the time `t` at its
    start. `distance` is never below 1e-9, so `offset / distance` is 0 for two particles in one place. Partners come in
    a fixed order, so runs repeat. Rules run in the order listed, and each sees what the one before it did.

    In `source`, `continue` or `return` goes on to the next partner, and `break` goes to `after`. A `return` in `before`
    skips the rest of the rule for that particle. `kill()` and `raise_event` act once, when the rule ends, so partners
    still see a killed particle. They also see a delayed one, which runs no rule itself.

    With a `period`, a particle that has left the box round `center` is put back at the start of the next step.

    With a radius the rule is one launch, and its time does not depend on how far apart the particles are. Without one,
    it is cut into short launches, so that a desktop does not reset its GPU. It keeps two copies of each position, and
    of the fields of `other` that the code names. Sorting takes about 25 more bytes a particle, or 40 on a CPU. PoCL
    runs one pair at a time, so a model of your own can be faster for all pairs on a CPU.
    """

    before: Code = setting(default="", doc="Runs first, once. It may declare sums for `source`.", live=False)
    after: Code = setting(default="", doc="Runs last, once, and sees what `before` declared.", live=False)
    period: Vector = setting(
        default=(0.0, 0.0, 0.0),
        doc="The sides of a box whose opposite faces are joined, in metres. An axis with 0 is open.",
        span=(0, 100),
    )
    center: Vector = setting(default=(0.0, 0.0, 0.0), doc="The middle of the box that `period` gives.", span=(-50, 50))

    _inputs: ClassVar[tuple[str, ...]] = "p", "dt", "t", "other", "offset", "distance", "radius"

    def __post_init__(self) -> None:
        super().__post_init__()
        self._check_period()

    def _check_period(self) -> None:
        for side in self.period:
            if side < 0:
                raise ArgumentError(f"PairRule.period: expected sides of 0 or more, got {self.period}")
            if 0 < side < 2 * (self.radius or 0):
                raise ArgumentError(
                    f"PairRule.period: a side must be 0, or at least twice the radius of {self.radius:g}, got {side:g}"
                )

    def _check(self, setup: Setup) -> None:
        super()._check(setup)
        if setup.rules.count(self) > 1:
            raise ArgumentError("rules: the same PairRule is listed twice")

    def _program_key(self) -> Hashable:
        return super()._program_key(), self.radius is None, any(self.period)

    def _needs(self) -> Set[str]:
        # A pool's clock is already at the step's end when the pass runs, so ages must be stored, as "kills" has them.
        return needs_of(self._source(), *_SETTINGS) | {"kills"}

    def _new_pass(self, run: Run) -> PairPass:
        return PairPass(self, run.storage)

    def _instances_for(self, field: str, setup: Setup) -> list[Instance]:
        source = self._source()
        source.suffix += f"_{field}"  # equal code may have another loop round it in another rule
        snapshot = Snapshot.of(source, setup.attributes)
        head = f"void pairs_{source.suffix}({source.signature(_INPUTS)})"
        macros = {
            "PAIR(name)": f"name##_{field}_",
            "PAIR_STAGE": f"stage_pairs_{field}_{snapshot.quads}",
            "PAIR_METHOD": "(SERIAL_TILES ? {} : {})".format(*(_WITHIN_RADIUS if self.radius else _ALL_PAIRS)),
            "PAIR_IS_PERIODIC": int(any(self.period)),
            "PAIR_QUADS": snapshot.quads,
            "PAIR_TILE_SIZE": min(_TILE_BYTES // (QUAD_BYTES * snapshot.quads), _LONGEST_TILE),
            "PAIR_NUMBER": field.removeprefix("rule"),
            "PAIR_COPIES_VELOCITY": int("velocity" in snapshot.fields),
        }
        parameters = [f"&system->params->{field}"] * bool(source.struct)
        buffers = [f"system->{field}_{name}" for name in source._buffers]
        text = [
            *(f"#define {name} {value}" for name, value in macros.items()),
            *snapshot.declarations(),
            f"INLINE {head};",
            "INLINE void PAIR(run)(const System *system, RuleParticle *p, RuleContext *context, PairSearch_ *search) {",
            f"    pairs_{source.suffix}({', '.join([*parameters, 'system, p, context, search', *buffers])});",
            "}",
            include(_KERNELS),
        ]
        function = self._function(head, source, field)
        *library, code = source.instances(field, {}, text="\n".join(text), functions=function)
        registers = None if self.radius else _ALL_PAIRS_REGISTERS
        module = dataclasses.replace(cast(EngineModule, code.module), registers=registers)
        return [Instance(RULES), *library, Instance(_SEARCH), Instance(module, field)]

    def _function(self, head: str, source: Source, field: str) -> str:
        """Writes the user's statements into their loop. No `return` leaves the function, as it may hold barriers."""
        loop = "FOR_EACH_RUN_" if self.radius else "FOR_EACH_SIDE_OF_A_TILE_"
        return "\n".join([
            f"static inline __attribute__((__always_inline__)) {head} {{",
            "Particle_ p = *p_; const float dt = context_->dt, t = context_->time, radius = search_->radius_;",
            source.prologue(),
            "bool began_ = false;",
            "#define return goto pairs_",
            f"{{ if (!search_->goes_on_) return; {source.text('before')}; began_ = true;",
            "#undef return",
            "#define return goto next_",
            f"pairs_: search_->goes_on_ = began_; {loop}(range_, search_)",
            "UNROLLED_ " * (not self.radius) + "for (int j_ = range_.s0; j_ < (int)range_.s1; j_++) {",
            "float3 offset_; float distance_;",
            "if (!measure_pair_(search_, j_, &offset_, &distance_)) continue;",
            f"const Particle_ other = partner_{field}_(search_, j_);",
            "const float3 offset = offset_; const float distance = distance_;",
            "bool breaks_ = true;",
            f"do {{ {{{source.text('source')};}} next_:; }} while ((breaks_ = false));",
            "if (breaks_) { search_->goes_on_ = false; break; } }",
            "#undef return",
            "#define return goto done_",
            f"if (began_) {{{source.text('after')};}} }}",
            "#undef return",
            "done_: take_changes_(p_, &p); }",
        ])  # fmt: skip
