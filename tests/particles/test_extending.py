"""Users' own visitors, forces and models, and the mistakes that they may make in them."""

import os

import numpy as np
import pytest

import clarion
from clarion import particles as ps
from clarion.records import setting

VISITOR = """
#include "amount.h"
#define VISIT_PARAMETERS global uint *x, uint age, uint params, uint system, uint size
#define VISIT_ARGUMENTS x, age, params, system, size
void visit(Particle p, VISIT_PARAMETERS) { atomic_add(x, FACTOR * AMOUNT * (age + params + system + size)); }
"""


def rewrite(path, text):
    """A file system's clock may be too coarse to tell two quick saves apart."""
    before = path.stat().st_mtime_ns
    path.write_text(text)
    os.utime(path, ns=(before, before + 10**9))


def test_a_visitor_may_use_the_engines_names_and_is_rebuilt_when_its_files_are_saved(ctx, tmp_path):
    source, header, total = tmp_path / "count.cl", tmp_path / "amount.h", ctx.zeros(1, "u4")
    source.write_text(VISITOR.replace("FACTOR", "1"))
    header.write_text("#define AMOUNT 1")
    system = ps.System(ctx, 3)
    system.add(np.zeros((3, 3)))
    visitor = ps.Visitor(source, arguments={"x": total, "age": 1, "params": 0, "system": 0, "size": 0})

    def counted():
        total.fill(0)
        system.visit(visitor)
        return int(total.read()[0])

    assert counted() == 3
    rewrite(source, VISITOR.replace("FACTOR", "2"))
    assert counted() == 6
    rewrite(header, "#define AMOUNT 5")
    assert counted() == 30
    rewrite(header, "#define AMOUNT )")
    with pytest.raises(clarion.BuildError, match=r"count\.cl:5"):
        counted()
    rewrite(header, "#define AMOUNT 5")
    header.rename(tmp_path / "being saved")
    assert counted() == 30


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("module") / "own.cl"
    path.write_text("""
        float3 drift(constant Own *self, const System *system, float3 position, float time) {
            return vload3(0, self->wind) * self->gusts;
        }
        void measure(constant Own *self, const System *system, uint slot, Particle *p) { p->height = p->position.z; }
        """)
    return path


def test_a_flow_with_uniforms_a_derived_attribute_and_state_of_its_own(ctx, source, tmp_path):
    class Gusts(ps.Solver):
        steps = 0

        def uniforms(self):
            return {"gusts": self.steps + 1}

        def longest_step(self):
            return 0.25

        def step(self, step):
            step.run()
            self.steps += 1

        def state(self):
            return {"time": self.steps}  # the run has a key of this name too

        def restore(self, state):
            self.steps = state["time"]

    class Windy(ps.Model, kind="test-windy"):
        speed: float = setting(default=2.0)
        takes_forces, solver = False, Gusts
        attributes = ps.Attribute("height", clarion.float32, stored=False), ps.Attribute("count", clarion.short3)
        module = ps.KernelModule(
            source,
            "Own",
            parameters={"wind": clarion.float32[3]},
            uniforms={"gusts": clarion.int32},
            hooks={"velocity": "drift", "describe": "measure"},
        )

        @property
        def wind(self):
            return 0, 0, self.speed

    try:
        system = ps.System(ctx, 2, model=Windy())
        system.add(np.zeros((3, 3)), attributes={"count": [(1, 2, 3), (-4, 5, 6), (7, 8, 9)]})
        system.advance(0.5)
        system.save(tmp_path / "windy")
        system = ps.System.load(ctx, tmp_path / "windy")
    finally:
        Windy.kind = None  # so that other tests do not find it among the models
    system.advance(0.5)
    state = system.read()
    np.testing.assert_allclose(state.attributes["height"], 2.0 * 0.25 * (1 + 2 + 3 + 4), rtol=1e-6)
    assert state.attributes["count"].tolist() == [[1, 2, 3], [-4, 5, 6]]
    assert str(source) in system.source and "drift(&system->params->model" in system.source
    with pytest.raises(clarion.FileError, match=r"'test-windy'.*import it first"):
        ps.System.load(ctx, tmp_path / "windy")
    for attributes, complaint in [
        ({"cont": 1}, "did you mean 'count'"),
        ({"height": 1}, "not a stored attribute"),
        ({"count": (1, 2, 2.5)}, "not a finite int16"),
        ({"count": (1, 2, 40000)}, "not a finite int16"),
        ({"count": (1, 2)}, r"has shape \(2,\)"),
    ]:
        with pytest.raises(clarion.ArgumentError, match=complaint):
            system.add((0, 0, 0), attributes=attributes)


def test_a_subclass_of_a_built_in_force_acts_as_it_does(ctx, tmp_path):
    class Lunar(ps.Gravity):
        pass

    system = ps.System(ctx, 1, forces=[Lunar((0, 0, -1.6))])
    system.add((0, 0, 0))
    system.advance(1)
    assert system.read().position[0, 2] == pytest.approx(-0.8, abs=1e-5)
    with pytest.raises(clarion.ArgumentError, match=r"class Lunar\(\.\.\., kind="):
        system.save(tmp_path / "moon")


class Idle(ps.Solver):
    def step(self, step):
        pass


class Eager(ps.Solver):
    def step(self, step):
        step.run()
        step.run()


@pytest.mark.parametrize(
    ("family", "members", "complaint"),
    [
        (ps.Force, {}, "needs a `module`"),
        (ps.Force, {"module": "spring.cl"}, "expected a particles.KernelModule"),
        (ps.Emitter, {}, "has no shape"),
        (ps.Collider, {}, "has no shape"),
        (ps.Model, {"takes_forces": False}, "needs a 'velocity' hook"),
        (ps.Model, {"solver": object}, "a subclass of particles.Solver"),
        (ps.Model, {"solver": Idle}, r"must call step\.run"),
        (ps.Model, {"solver": Eager}, "already called"),
        (ps.Model, {"attributes": ps.Attribute("mass", clarion.float32)}, "a tuple of"),
        (ps.Model, {"attributes": [ps.Attribute("vx", clarion.float32)]}, "'vx' is taken"),
        (ps.Model, {"attributes": [ps.Attribute("color", clarion.float4)]}, "'color' is taken"),
        (ps.Model, {"attributes": [ps.Attribute("heat", clarion.float32, stored=False)]}, "a 'describe' hook"),
    ],
)
def test_a_class_that_cannot_work_says_why(ctx, family, members, complaint):
    record = type("Own", (family,), members)()
    parts = {"model": record} if family is ps.Model else {family.__name__.lower() + "s": [record]}
    with pytest.raises(clarion.ArgumentError, match=complaint):
        ps.System(ctx, 1, **parts).step(0.1)


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"parameters": {"k": clarion.float32}}, "give a name to the `struct`"),
        ({"struct": "S", "parameters": {"k": clarion.float3}}, r"such as clarion.float32\[3\]"),
        ({"struct": "S", "parameters": {"k; int j": clarion.float32}}, "not a C identifier"),
        ({"hooks": {"accelerate": "f"}}, "did you mean 'acceleration'"),
        ({"buffers": {"b": "float"}}, "needs a type"),
    ],
)
def test_a_wrong_module_is_refused(source, arguments, complaint):
    with pytest.raises(clarion.ArgumentError, match=complaint):
        ps.KernelModule(source, **arguments)


@pytest.mark.parametrize(
    ("members", "complaint"),
    [({}, "there is no value"), ({"k": 2.5}, "declares uint, got 2.5"), ({"k": -1}, "got -1"), ({"k": (1,)}, "got")],
)
def test_a_parameter_must_fit_its_declaration(ctx, source, members, complaint):
    module = ps.KernelModule(source, "S", parameters={"k": clarion.uint32}, hooks={"acceleration": "f"})
    with pytest.raises(clarion.ArgumentError, match=complaint):
        ps.System(ctx, 1, forces=[type("Own", (ps.Force,), {"module": module, **members})()])


def test_a_visitors_functions_types_and_macros_may_have_the_engines_names(ctx):
    source = """
    #define speed 2
    #define motion 3
    typedef struct { uint count; } Tile;
    typedef uint System;
    System describe(System x) { return x * speed; }
    static uint integrate(uint x) { return x * motion; }
    constant uint spawn = 5;
    #define VISIT_PARAMETERS global Tile *tile
    #define VISIT_ARGUMENTS tile
    void visit(Particle p, VISIT_PARAMETERS) { atomic_add(&tile->count, integrate(describe(spawn))); }
    """
    total = ctx.buffer(np.zeros(1, [("count", "u4")]))
    system = ps.System(ctx, 1, forces=[ps.CustomForce("(float3)(0, 0, 1)")])
    system.add((0, 0, 0))
    system.step(0.1, then=ps.Visitor(source, arguments={"tile": total}))
    assert total.read()["count"][0] == 30


def test_a_define_that_changes_only_its_type_builds_another_program(ctx):
    source = """
    #define VISIT_PARAMETERS global float *out
    #define VISIT_ARGUMENTS out
    void visit(Particle p, VISIT_PARAMETERS) { *out = NUMBER / 2; }
    """
    out, system = ctx.zeros(1, "f4"), ps.System(ctx, 1)
    system.add((0, 0, 0))
    for number, half in (1, 0), (1.0, 0.5):
        system.visit(ps.Visitor(source, {"NUMBER": number}, {"out": out}))
        assert out.read()[0] == half


def test_a_solver_may_give_numpy_scalars_and_a_wrong_value_stops_the_step_before_it_starts(ctx, source, tmp_path):
    class Numpy(ps.Solver):
        def uniforms(self):
            return given

        def state(self):
            return saved

    class Windy(ps.Model, kind="test-numpy"):
        takes_forces, solver = False, Numpy
        attributes = (ps.Attribute("height", clarion.float32, stored=False),)
        uniforms = {"wind": clarion.float32[3], "gusts": clarion.int32}  # noqa: RUF012
        module = ps.KernelModule(source, "Own", uniforms=uniforms, hooks={"velocity": "drift", "describe": "measure"})

    given, saved = {"wind": np.float16([0, 0, 2]), "gusts": np.True_}, {"steps": np.int64(1), "mean": np.float32(2)}
    try:
        system = ps.System(ctx, 1, model=Windy())
        system.add((0, 0, 0))
        system.step(0.5)
        assert system.read().position[0, 2] == pytest.approx(1)
        system.save(tmp_path / "numpy")
        saved["seen"] = {1, 2}
        with pytest.raises(clarion.ArgumentError, match="cannot hold a set"):
            system.save(tmp_path / "numpy")
    finally:
        Windy.kind = None
    given["wind"] = 0, 0, 1e39
    with pytest.raises(clarion.ArgumentError, match=r"Numpy\.uniforms\.wind"):
        system.step(0.5)
    assert system.time == 0.5


def test_a_fluid_takes_stored_attributes_and_a_force_with_a_module(ctx, tmp_path):
    (tmp_path / "lift.cl").write_text("""
        float3 lift(const System *system, uint slot, float3 position, float3 velocity, float age, float time) {
            return (float3)(0, 0, system->dye[slot]);
        }""")

    class Lift(ps.Force):
        module = ps.KernelModule(tmp_path / "lift.cl", hooks={"acceleration": "lift"})

    class Dyed(ps.Fluid):
        attributes = *ps.Fluid.attributes, ps.Attribute("dye", clarion.float32)

    class Replaced(ps.Fluid):
        module, attributes = Lift.module, ()

    tank = {"spacing": 0.05, "bounds": ((-1,) * 3, (1,) * 3)}
    system = ps.System(ctx, 4, model=Dyed(**tank), forces=[Lift()])
    system.add([(0.5, 0, 0), (9, 0, 0), (-0.5, 0, 0)], attributes={"dye": [1, 2, 3]})  # the second is outside
    system.advance(0.1)
    state = system.read()
    assert state.attributes["dye"].tolist() == [1, 3]
    np.testing.assert_allclose(state.velocity[:, 2], [0.1, 0.3], rtol=1e-3)
    with pytest.raises(clarion.ArgumentError, match=r"Replaced\.module: .* a Force"):
        ps.System(ctx, 4, model=Replaced(**tank))


def test_a_subclass_of_appearance_is_saved(ctx, tmp_path):
    class Large(ps.Appearance):
        size: float = setting(default=2.0)

    ps.System(ctx, 1, appearance=Large()).save(tmp_path / "large")
    assert ps.System.load(ctx, tmp_path / "large").appearance.size == 2


def test_users_macros_do_not_change_the_tiles(ctx, tmp_path):
    macros = "".join(f"#undef {name}\n#define {name} 2\n" for name in ("TILE", "LANES", "SERIAL_TILES"))
    (tmp_path / "push.cl").write_text(f"""{macros}
        float3 push(const System *system, uint slot, float3 position, float3 velocity, float age, float time) {{
            return (float3)(0, 0, TILE);
        }}""")
    source = f"""{macros}
    #define VISIT_PARAMETERS global uint *total
    #define VISIT_ARGUMENTS total
    void visit(Particle p, VISIT_PARAMETERS) {{ atomic_add(total, TILE); }}
    """

    class Push(ps.Force):
        module = ps.KernelModule(tmp_path / "push.cl", hooks={"acceleration": "push"})

    total, system = ctx.zeros(1, "u4"), ps.System(ctx, 5000, forces=[Push()])
    system.add(np.zeros((5000, 3)))
    system.step(1, then=ps.Visitor(source, arguments={"total": total}))
    assert total.read()[0] == 2 * 5000
    assert (system.read().velocity[:, 2] == 2).all()
    with pytest.raises(clarion.ArgumentError, match="TILE is one of the engine's"):
        system.visit(ps.Visitor(source, {"TILE": 256}, {"total": total}))
