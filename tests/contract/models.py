"""The models that the contract is checked on. A new model joins with an entry in MODELS."""

import dataclasses
import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

import clarion
from clarion import particles as ps

_spec = importlib.util.spec_from_file_location("galaxies", Path(__file__).parents[2] / "examples/galaxies.py")
galaxies = sys.modules["galaxies"] = importlib.util.module_from_spec(_spec)
_spec.loader.exec_module(galaxies)


class TaggedSolver(ps.Solver):
    fuses_visitor = False
    steps = 0

    def longest_step(self):
        return self.model.max_step / 2

    def uniforms(self):
        return {"gain": 1 + self.steps}

    def step(self, step):
        self.steps += 1
        step.run()
        step.program.tagged_count_steps.covering(step.slots)(*step.arguments, step.slots)

    def state(self):
        return {"steps": self.steps}

    def restore(self, state):
        self.steps = state["steps"]


class Tagged(ps.Model, kind="tagged"):
    """Has vector, integer and derived attributes, and a solver with uniforms, state and a kernel after the step."""

    solver = TaggedSolver
    attributes = (
        ps.Attribute("goal", clarion.float3),
        ps.Attribute("steps", clarion.ushort),
        ps.Attribute("height", clarion.float32, stored=False),
    )
    module = ps.KernelModule(
        Path(__file__).with_name("tagged.cl"),
        "Tagged",
        uniforms={"gain": clarion.float32},
        hooks={"acceleration": "tagged_push", "describe": "tagged_describe"},
    )


@dataclasses.dataclass(frozen=True)
class Entry:
    """A model that suits particles 0.1 m apart, within a metre of the origin."""

    model: Callable[[], ps.Model]
    attributes: tuple[str, ...] = ()  # the names of its own


MODELS = {
    "ballistic": Entry(ps.Ballistic),
    "lorenz": Entry(lambda: ps.Lorenz(rho=2)),
    "flow": Entry(lambda: ps.Flow("spin * (float3)(-p.y, p.x, t)", {"spin": 2})),
    "fluid": Entry(lambda: ps.Fluid(spacing=0.1, bounds=((-1, -1, -1), (1, 1, 1))), ("density", "pressure")),
    "liquid": Entry(lambda: ps.Liquid(spacing=0.1, bounds=((-1, -1, -1), (1, 1, 1))), ("density", "pressure")),
    "gas": Entry(lambda: ps.Gas(spacing=0.1, bounds=((-1, -1, -1), (1, 1, 1)), closed="all"), ("smoke", "temperature")),
    "sand": Entry(lambda: ps.Sand(spacing=0.1, bounds=((-1, -1, -1), (1, 1, 1)), cohesion=99), ("density", "pressure")),
    "snow": Entry(lambda: ps.Snow(spacing=0.1, bounds=((-1, -1, -1), (1, 1, 1))), ("density", "pressure")),
    "jelly": Entry(lambda: ps.Jelly(spacing=0.1, bounds=((-1, -1, -1), (1, 1, 1))), ("density", "pressure")),
    "flock": Entry(lambda: ps.Flock(radius=0.3, min_speed=0.5, max_speed=2)),
    "n-body": Entry(galaxies.NBody, ("mass",)),
    "tagged": Entry(Tagged, ("goal", "steps", "height")),
}

CAPACITY = 150
BLOCK = np.indices((3, 3, 3)).reshape(3, -1).T * 0.1 + (0.2, -0.1, 0.3)
FRAME = 0.04  # which `advance` divides into several steps


def make_system(ctx, entry, capacity=CAPACITY, *, seed=1):
    """Every test takes this make-up, so that a model's programs are built once. It has a pool, births and deaths."""
    model = entry.model()
    emitter = ps.BallEmitter(
        position=(-0.3, 0, 0),
        radius=0.3,
        pool=min(capacity, 9),
        rate=310,
        speed=0.5,
        lifetime=0.11,
        lifetime_spread=0.5,
    )
    forces = [ps.Gravity()] * model.takes_forces
    return ps.System(ctx, capacity, seed=seed, model=model, emitters=[emitter], forces=forces)


def stored_values(system, count):
    """Values for each stored attribute, none of them zero and all different."""
    values = {}
    for each in system.attributes:
        if each.stored:
            numbers = 1 + np.arange(count * np.prod(each.shape, dtype=int)).reshape(count, *each.shape)
            values[each.name] = (numbers / 256 if each.dtype.kind == "f" else numbers).astype(each.dtype)
    return values


def add_block(system):
    return system.add(BLOCK, (0, 0.5, 0), color="#ff8000", attributes=stored_values(system, len(BLOCK)))


def play(system, frames):
    """Ends each frame with a move and a burst that the next step has yet to act on."""
    (emitter,) = system.emitters
    for _ in range(frames):
        system.advance(FRAME)
        emitter.position = np.add(emitter.position, (0, 0.02, 0))
        emitter.emit(2)


def started_system(ctx, entry, **keywords):
    """One that has run for long enough to have reused slots."""
    system = make_system(ctx, entry, **keywords)
    add_block(system)
    play(system, 5)
    return system


def snapshot(system):
    """All that can be read of a system, to be compared bit for bit."""
    state = system.read()
    columns = {name: getattr(state, name) for name in ("id", "position", "velocity", "color", "age", "size")}
    counts = {"time": system.time, "count": system.count, "dropped": system.dropped, "lost": system.lost}
    return counts | {name: column.tobytes() for name, column in (columns | state.attributes).items()}


def recorder(system):
    """A visitor that copies each particle's position and attributes to its slot, in a buffer named `seen_NAME`."""
    types = {"position": clarion.float3} | {each.name: each.type for each in system.attributes}
    source = f"""
        #define VISIT_PARAMETERS {", ".join(f"global {type.name} *seen_{name}" for name, type in types.items())}
        #define VISIT_ARGUMENTS {", ".join(f"seen_{name}" for name in types)}
        void visit(Particle p, VISIT_PARAMETERS) {{ {" ".join(f"seen_{name}[p.slot] = p.{name};" for name in types)} }}
    """
    buffers = {f"seen_{name}": system.context.zeros(CAPACITY, type) for name, type in types.items()}
    return ps.Visitor(source, arguments=buffers)
