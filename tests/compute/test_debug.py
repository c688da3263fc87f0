"""Checked mode. It lasts for a whole process, so each method's cases run in one child, which is this file."""

import json
import re
import sys
import warnings
from pathlib import Path

import numpy as np
import pyopencl as cl
import pytest

import clarion
from clarion.compute._queues import draining

SOURCE = f"""
#include <clarion/random.h>
kernel void add(global const float *a, global const float *b, global float *c) {{
    int i = get_global_id(0);
    c[i] = a[i] + b[i];  // add
}}
kernel void scatter(global const int *places, global uchar *out) {{
    out[places[get_global_id(0)]] = {2 * 3};  // scatter
}}
kernel void multiply_add(global const float *a, global float *c) {{
    c[get_global_id(0)] += a[0] * a[get_global_id(0)];
}}
kernel void total(global float *sum) {{
    sum[0] += 1;  // total
}}
kernel void reverse(global float *x, local float *tile, int count) {{
    int i = get_local_id(0);
    if (i >= count) return;
    tile[i] = x[i];  // store
    if (count < 8) barrier(CLK_LOCAL_MEM_FENCE);  // barrier
    x[i] = tile[count - 1 - i];  // load
}}
kernel void accented(global int *x) {{ /* {"é" * 9} */ int few[2], i = x[0]; few[i] = x[0]; }}
kernel void greet(int n) {{ if (get_global_id(0) == 0) printf("n is %d\\n", n); }}
"""
FLOAT_SUM = """
kernel void add_floats(global float *sum, int racers_from) {
    float seen = *sum, old;
    do old = seen;
    while ((seen = as_float(atomic_cmpxchg((global int *)sum, as_int(old), as_int(old + 1)))) != old);
    if (get_global_id(0) >= racers_from) sum[1] = get_global_id(0);
}
"""
HEADER = """#pragma once
#ifdef NEVER
#include "missing.h"
#endif /* a comment
that goes on */
void put(global float *row, int x) {
    row[x] = 1;
}
"""
FILE = '#include "put.h"\n\nkernel void ends(global float *line) {\n    put(line, -1);\n    line[9] = 2;\n}\n'


def line_of(mark):
    (number,) = (n for n, text in enumerate(Path(__file__).read_text().split("\n"), 1) if text.endswith(mark))
    return f"test_debug.py:{number}\n"


def cases(ctx, method):
    program = ctx.program(SOURCE)

    def ramp(count):
        return ctx.buffer(np.arange(count, dtype="f4"))

    def scatter(places, out):
        program.scatter[len(places)](ctx.buffer(np.array(places, "i4")), out)

    def padded():
        program.add.covering(100)(ramp(128), ramp(128), ramp(100))  # launch

    def clean():
        whole, host, second = ramp(3072), ctx.host_array(8, "f4"), clarion.Queue(ctx)
        # Two arguments overlap, and the launch is large enough for a trial.
        program.multiply_add[2048](ctx.buffer(np.ones(2048, "f4")), whole[1024:])
        expected = np.arange(3072, dtype="f4")
        program.add[1024](whole, whole[:1024], whole[:1024]).wait()
        expected[:1024] *= 2
        expected[1024:] += 1
        program.add[0](None, None, None)
        program.add[8].check(whole, whole, ramp(1))
        wrapped = ctx.buffer(host, memory="host")
        assert (
            program.add.over(8, queue=second).after(whole.fill(5, size=8)).without_event()(whole, whole, wrapped)
            is None
        )
        expected[:8] = 5
        with ctx.profile() as profile:
            program.add[8](wrapped, wrapped, wrapped)
        assert "add" in str(profile)
        assert (wrapped.read() == 20).all() and (whole.read() == expected).all()
        program.greet[4096](7)

    def foreign():
        from pyopencl.array import zeros

        array = zeros(ctx.queue.to_pyopencl(), 7, "f4")
        program.add[8](ramp(8), ramp(8), clarion.Buffer.from_pyopencl(ctx, array))

    def rule():
        code = """
            p.size = 0.5;
            p.size += 0.25 * limits[p.slot + 1];  // rule
        """
        rule = clarion.particles.Rule(on_step=code, parameters={"limits": np.ones(5, "f4")})
        system = clarion.particles.System(ctx, 5, rules=[rule])
        system.add(np.zeros((5, 3)))
        system.step(0.1)

    def user_event():
        gate, x = ctx.user_event(), ramp(8)
        with warnings.catch_warnings(record=True) as caught:
            program.add[8].after(gate)(x, x, x)
        gate.complete()
        assert x.read()[7] == 14 and "not checked" in str(caught[0].message)

    def float_sum(racers_from):
        total = ctx.zeros(2, "f4")
        ctx.program(FLOAT_SUM).add_floats[4096](total, racers_from)
        assert total.read()[0] == 4096

    def large():
        with warnings.catch_warnings(action="error"), pytest.raises(clarion.ClarionWarning, match="minutes over the"):
            program.add[1 << 20](*(ramp(1 << 20) for _ in range(3)))

    def scalar_bounds():
        source = """
            #define max(a, b) ((a) > (b) ? (a) : (b))
            kernel void limit(global T *x, S low, S high) { x[1] = min(x[0], high), x[2] = clamp(x[0], low, high); }
            #undef max
            kernel void lift(global T *x, S low) { x[3] = max(x[0], low); }"""
        for scalar, dtype, width in ("int", "i4", 2), ("uchar", "u1", 16), ("long", "i8", 4), ("float", "f4", 8):
            values = np.linspace(0, 15, width).astype(dtype)
            x = ctx.buffer(np.tile(values, 4))
            limits = ctx.program(source, {"T": f"{scalar}{width}", "S": scalar})
            limits.limit[1](x, 3, 9)
            limits.lift[1](x, 3)
            expected = [values, values.clip(None, 9), values.clip(3, 9), values.clip(3, None)]
            assert np.array_equal(x.read().reshape(4, width), expected), scalar

    both = {
        "padded": padded,
        "slice": lambda: program.add[257](ramp(257), ramp(257), ramp(1024)[256:512]),
        "before a slice": lambda: scatter([0, -3], ctx.zeros(2048, "u1")[1024:]),
        "one byte": lambda: scatter([5], ctx.zeros(5, "u1")),
        "host": lambda: program.add[8](ramp(8), ramp(8), ctx.buffer(np.zeros(7, "f4"), memory="host")),
        "foreign": foreign,
        "million": lambda: program.add[1 << 20](ramp(9), ramp(9), ramp(9)),
        "file": lambda: ctx.program(Path("ends.cl")).ends[1](ramp(9)),
        "clean": clean,
    }
    if method == "guards":
        return both | {
            "sum": lambda: program.multiply_add[9](ctx.buffer(np.ones(8, "f4")), ramp(8)),
            "gate": user_event,
        }
    return both | {
        "read": lambda: program.add[8](ramp(8), ramp(7), ramp(8)),
        "null": lambda: program.add[8](ramp(8), None, ramp(8)),
        "race": lambda: program.total[1_000_000](ramp(1)),
        "local race": lambda: program.reverse.over(8, 8)(ramp(8), clarion.Local(32), 8),
        "barrier": lambda: program.reverse.over(8, 8)(ramp(8), clarion.Local(32), 5),
        "rule": rule,
        "float sum": lambda: float_sum(4096),
        "float sum beside a race": lambda: float_sum(4094),
        "large": large,
        "scalar bounds": scalar_bounds,
        "accented": lambda: program.accented[1](ctx.buffer([2], "i4")),
        "first twin": lambda: ctx.program("kernel void k(global int *x) { *x = 1; }").k[1](None),  # first twin
        "second twin": lambda: ctx.program("kernel void k(global int *x) { *x = 1; }").k[1](None),  # second twin
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("debug")
    (folder / "put.h").write_text(HEADER)
    (folder / "ends.cl").write_text(FILE)
    return folder


def reports_by(method, python, folder):
    done = python(__file__, method, folder)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    assert done.stdout == "n is 7\n"
    return json.loads((folder / "reports.json").read_text())


@pytest.fixture(scope="module")
def guards(python, folder):
    return reports_by("guards", python, folder)


@pytest.fixture(scope="module")
def oclgrind(python, folder, need):
    need(program="oclgrind")
    return reports_by("oclgrind", python, folder)


@pytest.fixture(params=["guards", "oclgrind"])
def reports(request):
    return request.getfixturevalue(request.param)


def test_a_clean_program_gets_its_results_and_no_report(reports):
    assert reports["clean"] is None


@pytest.mark.parametrize(
    ("case", "summary"),
    [
        ("padded", "add writes past the end of `c`, which has 100 elements: elements? 100"),
        ("slice", "add writes past the end of `c`, which has 256 elements: element 256\n"),
        ("before a slice", "scatter writes before the start of `out`, which has 1,024 elements: element -3\n"),
        ("one byte", "scatter writes past the end of `out`, which has 5 elements: element 5\n"),
        ("host", "add writes past the end of `c`, which has 7 elements: element 7\n"),
        ("foreign", "add writes past the end of `c`, which has 7 elements: element 7\n"),
        ("million", "add writes past the end of `c`, which has 9 elements: elements? 9"),
    ],
)
def test_a_stray_write_names_the_kernel_the_argument_and_the_element(reports, case, summary):
    assert re.search(f"^kernel {summary}", reports[case], re.MULTILINE), reports[case]
    assert reports[case].count("\n") < 16


def test_a_report_names_the_launching_line(reports):
    assert "128 work-items in groups of 64" in reports["padded"] and line_of("  # launch") in reports["padded"]


def test_guards_say_how_far_and_see_arithmetic_on_them(guards):
    assert "elements 100 to 127\n" in guards["padded"] and "elements 9 to 1,048,575\n" in guards["million"]
    assert "`c`, which has 8 elements: element 8" in guards["sum"]


def test_guards_do_not_wait_for_an_open_user_event(guards):
    assert guards["gate"] is None


def test_oclgrind_names_the_line_in_a_string_a_file_a_header_and_a_rule(oclgrind):
    assert line_of("  // add") in oclgrind["padded"] and line_of("  // scatter") in oclgrind["one byte"]
    assert "put.h:7\n    row[x] = 1;" in oclgrind["file"] and "ends.cl:5\n    line[9] = 2;" in oclgrind["file"]
    assert "before the start of `row` (the argument `line`)" in oclgrind["file"]
    assert "reads past the end of `limits`, which has 5 elements" in oclgrind["rule"]
    assert line_of("  // rule") in oclgrind["rule"]


def test_of_two_equal_strings_the_one_that_was_launched_is_named(oclgrind):
    for twin in "first twin", "second twin":
        assert oclgrind[twin].count(line_of(f"  # {twin}")) == 2


def test_oclgrind_finds_reads_races_and_barriers(oclgrind):
    assert oclgrind["read"].startswith("kernel add reads past the end of `b`, which has 7 elements: element 7\n")
    assert oclgrind["null"].startswith("kernel add reads outside `b`, which is None or empty\n")
    assert oclgrind["race"].startswith("kernel total has a race on `sum`") and line_of("  // total") in oclgrind["race"]
    assert oclgrind["race"].count("kernel total") == 1
    assert "race on local `tile`" in oclgrind["local race"]
    assert line_of("  // store") in oclgrind["local race"] and line_of("  // load") in oclgrind["local race"]
    assert "only 5 of 8" in oclgrind["barrier"] and line_of("  // barrier") in oclgrind["barrier"]


def test_adding_floats_by_swaps_is_no_race_and_hides_none_on_another_element(oclgrind):
    assert oclgrind["float sum"] is None
    assert "race on `sum`" in oclgrind["float sum beside a race"] and "4,095" in oclgrind["float sum beside a race"]


def test_oclgrind_limits_a_vector_by_scalars(oclgrind):
    assert oclgrind["scalar bounds"] is None


def test_a_launch_that_would_seem_to_hang_gives_a_warning(oclgrind):
    assert oclgrind["large"] is None


def test_an_array_is_named_after_text_that_is_not_ascii(oclgrind):
    assert "writes past the end of `few`, which has 2 elements" in oclgrind["accented"]


def test_oclgrinds_own_launcher_reports_the_users_lines(need, python, folder):
    need(program="oclgrind")
    code = (
        "import clarion, pathlib; ctx = clarion.Context('oclgrind');"
        f"ctx.program(pathlib.Path({str(folder / 'ends.cl')!r})).ends[1](ctx.zeros(9, 'f4')).wait()"
    )
    log = python("-c", "import os, sys; os.execvp('oclgrind', ['oclgrind', sys.executable, '-c', sys.argv[1]])", code)
    assert re.findall(r"At line (\d+) .*?(\w+\.\w+):$", log.stderr, re.MULTILINE) == [("7", "put.h"), ("5", "ends.cl")]


def test_it_is_refused_once_there_is_a_context(ctx):
    with pytest.raises(clarion.ArgumentError, match="before making a Context"):
        clarion.debug("guards")
    with pytest.raises(clarion.ArgumentError, match="oclgrind"):
        clarion.debug("valgrind")


def test_a_crashed_gpu_is_explained_and_lets_its_queue_go(ctx, monkeypatch):
    """NVIDIA's driver then refuses every call, as this event does."""

    class Refusing:
        def get_info(self, _=None):
            raise cl.LogicError(cl._cl._ErrorRecord("", -9999, "clGetEventInfo"))

        command_execution_status = property(get_info)

    queue = clarion.Queue(ctx)
    monkeypatch.setattr(cl, "enqueue_marker", lambda *_: Refusing())
    with pytest.raises(clarion.DeviceError, match=r"a kernel has crashed.*clarion debug"):
        queue.finish()
    queue.release()
    draining._leak_pending([Refusing()])
    assert "released" in repr(queue)


if __name__ == "__main__":
    import os

    method, folder = sys.argv[1:]
    os.chdir(folder)
    assert clarion.debug(method) == method == clarion.debug()
    found = {}
    for name, case in cases(clarion.Context(), method).items():
        try:
            found[name] = case()
        except clarion.KernelError as error:
            found[name] = str(error)
    Path("reports.json").write_text(json.dumps(found))
