"""Structs, typedefs, matrices and quaternions as arguments."""

import contextlib
import copy
import inspect

import numpy as np
import pytest
from pyglm import glm

import clarion
from clarion import ArgumentError


@clarion.struct
class Wind:
    velocity: clarion.float3
    drag: clarion.float32 = 0.25


@clarion.struct
class Weather:
    kind: "clarion.char"
    wind: Wind
    gusts: Wind[2] = (Wind((1, 1, 1)), Wind((2, 2, 2)))
    corners: clarion.float3[2] = ((1, 2, 3), (4, 5, 6))
    table: clarion.short[2, 2] = ((1, 2), (3, 4))
    days: int = 7


SOURCE = """
typedef struct { float mass; float3 position; char kind; } Body;
typedef struct { char tag; union { int whole; float part; }; } Either;
typedef float real;
typedef real weight;
typedef sampler_t Filter;
typedef image2d_t Picture;
enum Mode { OFF, ON };
kernel void shift(Body by, global Body *bodies) { bodies[get_global_id(0)].position += by.position; }
kernel void mixed(global Body *body, Body b, long3 v, global long3 *vector) { *body = b; *vector = v; }
kernel void either(Either e, global Either *out) { *out = e; }
kernel void weather(Weather w, constant Weather *table, global Weather *out) { out[0] = w; out[1] = table[1]; }
kernel void named(weight w, T t, enum Mode mode, global real *out, global T *ts) { *out = w + mode; *ts = t; }
kernel void sample(Picture picture, Filter filter, global float *out) {
    *out = read_imagef(picture, filter, (int2)(1, 0)).x;
}
kernel void matrix(float16 m, global float16 *out) { *out = m; }
kernel void quaternion(float4 q, global float4 *out) { *out = q; }
kernel __attribute__((reqd_work_group_size(2, 1, 1))) void limits(int in, local int *more, global int *out) {
    local int scratch[64];
    scratch[get_local_id(0) + in] = in;
    barrier(CLK_LOCAL_MEM_FENCE);
    *out = scratch[in + 1];
}
"""
BODY = {"mass": 1.5, "position": (1, 2, 3), "kind": -4}


@pytest.fixture(scope="module")
def program(ctx):
    return ctx.program(SOURCE, defines={"T": "short"}, types=[Weather])


def test_a_buffer_of_structs_is_read_back_by_field(ctx, program):
    host = np.zeros(8, program.dtype("Body"))
    assert ([host.dtype.fields[name][1] for name in host.dtype.names], host.itemsize) == ([0, 16, 32], 48)
    host["position"] = (1, 2, 3)
    bodies = ctx.buffer(host)
    program.shift[8]({"mass": 0, "position": (1, 0, 0), "kind": 0}, bodies)
    assert bodies.read()["position"].tolist() == [[2, 2, 3]] * 8


def test_every_form_of_a_struct_arrives(ctx, program):
    record = np.array(tuple(BODY.values()), program.dtype("Body"))
    packed = np.array(tuple(BODY.values()), [("mass", "f8"), ("position", "f4", 3), ("kind", "i4")])
    loose = {"kind": np.int64(-4), "mass": np.float32(1.5), "position": glm.vec3(1, 2, 3)}
    for value in (BODY, loose, tuple(BODY.values()), record, record[()], record[None], record.tobytes(), packed):
        body, vector = ctx.zeros(1, record.dtype), ctx.zeros(1, clarion.long3)
        program.mixed[1](body, value, (2**62 + 1, -2, 3), vector)
        assert body.read()[0] == record
        assert vector.read().tolist() == [[2**62 + 1, -2, 3]]


def test_a_struct_before_a_double3(ctx):
    if "cl_khr_fp64" not in ctx.device.extensions:
        pytest.skip("the device has no doubles")
    source = """
        typedef struct { char c; T x; } S;
        kernel void k(global T *first, S s, double3 v, global double3 *last) { *first = s.c * s.x; *last = v; }"""
    first, last = ctx.zeros(1, "f8"), ctx.zeros(1, clarion.double3)
    ctx.program(source, options=["-DT=double"]).k[1](first, {"c": 2, "x": 0.1}, (0.1, 1e300, -0.3), last)
    assert (first.read()[0], last.read().tolist()) == (0.2, [[0.1, 1e300, -0.3]])


def test_an_edited_struct_is_seen(ctx, program):
    for value in (dict(BODY), np.zeros(1, program.dtype("Body"))[0]):
        bodies = ctx.zeros(1, program.dtype("Body"))
        shift = program.shift[1].bind(value, bodies)
        for x in (1, 10):
            value["position"] = (x, 0, 0)
            shift()
        assert bodies.read()["position"].tolist() == [[11, 0, 0]]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (BODY | {"kind": 128}, "field `kind`: expected a whole number from -128 to 127"),
        (BODY | {"kind": 0.5}, "field `kind`"),
        (BODY | {"mass": np.complex64(1)}, "field `mass`"),
        (BODY | {"position": (1, 2)}, "field `position`: expected 3 numbers"),
        (BODY | {"speed": 1}, "no field 'speed'"),
        ({"mass": 1, "kind": 1}, "no value for the field `float3 position`"),
        (bytes(47), "48 bytes, not 47"),
        (np.zeros(12, "f4"), "expected a dict"),
        (Wind((1, 2, 3)), "field `mass` is missing"),
    ],
)
def test_a_wrong_struct_is_refused(program, value, message):
    with pytest.raises(ArgumentError, match=f"kernel shift, parameter `Body by`: .*{message}"):
        program.shift[1](value, None)


def body_dtype(names=("mass", "position", "kind"), kind="i1", offsets=(0, 16, 32), itemsize=48):
    return np.dtype({"names": names, "formats": ["f4", ("f4", 3), kind], "offsets": offsets, "itemsize": itemsize})


@pytest.mark.parametrize(
    ("dtype", "message"),
    [
        (body_dtype(offsets=(0, 4, 16)), "field `position` is at byte 4, but the device has it at byte 16"),
        (body_dtype(kind="i4"), "field `kind` is int32, but the device has `char kind`"),
        (body_dtype(names=("weight", "position", "kind")), "field `mass` is missing"),
        (body_dtype(itemsize=36), "36 bytes, but 48"),
        ("f4", "expected a Buffer of Body"),
    ],
)
def test_a_buffer_of_another_layout_is_refused(ctx, program, dtype, message):
    with pytest.raises(ArgumentError, match=rf'{message}.*program\.dtype\("Body"\)'):
        program.shift[1](BODY, ctx.zeros(12, dtype))


def test_complex_numbers_suit_pairs_of_floats(ctx):
    add = ctx.program("""
        typedef struct { float real, imag; } Complex;
        kernel void add(Complex a, global Complex *b, global float2 *sum) {
            *sum = (float2)(a.real + b->real, a.imag + b->imag);
        }""").add[1]
    b, total = ctx.buffer(np.array([3 + 5j], "c8")), ctx.zeros(1, "c8")
    add(np.complex64(1 + 2j), b, total)
    assert total.read()[0] == 4 + 7j
    for wrong in [(b, ctx.zeros(1, "c16")), (ctx.zeros(1, "c16"), total)]:
        with pytest.raises(ArgumentError, match="complex128"):
            add((0, 0), *wrong)


def test_a_union_takes_one_member(ctx, program):
    out = ctx.zeros(1, program.dtype("Either"))
    program.either[1]({"tag": 1, "part": 1.0}, out)
    assert out.read()["whole"] == 0x3F800000
    with pytest.raises(ArgumentError, match="`whole` and `part` share a union"):
        program.either[1]({"tag": 1, "whole": 1, "part": 1}, out)


def test_python_structs_go_to_the_device_and_back(ctx, program):
    assert program.dtype("Weather") == np.dtype(Weather)
    today, out = Weather(3, {"velocity": (1, 2, 3), "drag": 1}), ctx.zeros(2, Weather)
    table = ctx.buffer([today, Weather(4, Wind((7, 8, 9)))])
    for speed in (5, 6):
        today.wind.velocity[0] = today.corners[1, 2] = today.days = speed
        program.weather[1](today, table, out)
        first, second = out.read()
        assert first["wind"]["velocity"].tolist() == [speed, 2, 3]
        assert (first["corners"][1, 2], first["days"]) == (speed, speed)
    assert (second["kind"], second["wind"]["drag"], second["table"].tolist()) == (4, 0.25, [[1, 2], [3, 4]])
    assert second["gusts"]["velocity"][1].tolist() == [2, 2, 2]


def test_python_structs_behave_as_values():
    wind = Wind((1, 2, 3))
    assert repr(wind) == "Wind(velocity=[1.0, 2.0, 3.0], drag=0.25)"
    for twin in (copy.copy(wind), copy.deepcopy(wind)):
        assert twin == wind
        twin.drag = 1
        assert twin != wind


def test_misused_python_structs_are_refused(ctx):
    wind = Wind((1, 2, 3))

    def declare(name="S", **fields):
        return clarion.struct(type(name, (), {"__annotations__": fields}))

    for call, message in [
        (lambda: Wind(), "no value for the field `velocity`"),
        (lambda: Wind(1, 2, 3), "2 fields, but got 3"),
        (lambda: setattr(wind, "darg", 1), "no field 'darg'"),
        (lambda: setattr(wind, "drag", "x"), "field `drag`: expected a number"),
        (lambda: Weather(0, wind, gusts=[wind, {"velocity": 1, "drag": 1}]), r"field `gusts\[1\].velocity`"),
        (lambda: declare(on=bool), "field `on`"),
        (lambda: declare(), "has no fields"),
        (lambda: ctx.program("", types=[dict]), "@clarion.struct"),
        (lambda: ctx.program("", types=[Wind, declare("Wind", a=int)]), "two different structs named Wind"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()


def test_typedefs_and_macros_are_checked_like_the_type_behind_them(ctx, program):
    out, shorts, named = ctx.zeros(1, "f4"), ctx.zeros(1, "i2"), program.named[1]
    named(np.float64(0.5), -3, 1, out, shorts)
    assert (out.read()[0], shorts.read()[0]) == (1.5, -3)
    for arguments, message in [
        (("1", 0, 0, out, shorts), "`weight w`: expected a number"),
        ((0, 2**15, 0, out, shorts), "to 32767"),
        ((0, 0, 0.5, out, shorts), "`enum Mode mode`: expected a whole number"),
        ((0, 0, 0, ctx.zeros(1, "f8"), shorts), r"`global real \*out`.*float32.*float64"),
        ((0, 0, 0, ctx.zeros(4, "u1"), shorts), r"`global real \*out`.*float32.*uint8"),
        ((0, 0, 0, out, out), "int16.*float32"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            named(*arguments)


def test_typedefs_of_images_and_samplers(ctx, program):
    picture, out = ctx.image(np.array([[[1] * 4, [2] * 4]], "f4")), ctx.zeros(1, "f4")
    program.sample[1](picture, ctx.sampler(filter="nearest"), out)
    assert out.read()[0] == 2
    with pytest.raises(ArgumentError, match="expected a Sampler"):
        program.sample[1](picture, np.int64(1), out)
    with pytest.raises(ArgumentError, match='kind "2d"'):
        program.sample[1](ctx.image(np.zeros((2, 2, 2, 4), "f4"), kind="3d"), ctx.sampler(), out)


def test_a_sampler_behind_two_typedefs_never_crashes(ctx):
    kernel = ctx.program("typedef sampler_t A; typedef A B; kernel void k(B b) {}").k
    refused = pytest.raises(ArgumentError, match="declare the parameter as sampler_t")
    with refused if ctx.device.platform == "Portable Computing Language" else contextlib.nullcontext():
        kernel[1](ctx.sampler()).wait()


def test_matrices_go_row_by_row(ctx, program):
    out, rows = ctx.zeros(1, clarion.float16), np.arange(1, 17).reshape(4, 4)
    small = [1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 0, 0, 0, 0]
    for value, expected in [
        (rows, rows.ravel().tolist()),
        (np.asfortranarray(rows), rows.ravel().tolist()),
        (rows[:3, :3], small),
        (glm.mat3(glm.vec3(1, 5, 9), glm.vec3(2, 6, 10), glm.vec3(3, 7, 11)), small),
        (glm.translate(glm.vec3(7, 8, 9)), [1, 0, 0, 7, 0, 1, 0, 8, 0, 0, 1, 9, 0, 0, 0, 1]),
    ]:
        program.matrix[1](value, out)
        assert out.read()[0].tolist() == expected
    for wrong in (rows[:3], rows.reshape(2, 8), glm.mat2(), 1):
        with pytest.raises(ArgumentError, match="3x3 or 4x4 matrix"):
            program.matrix[1](wrong, out)


@pytest.mark.parametrize("value", [glm.quat(4, 1, 2, 3), glm.dquat(4, 1, 2, 3), glm.vec4(1, 2, 3, 4), np.arange(1, 5)])
def test_quaternions_end_with_w(ctx, program, value):
    out = ctx.zeros(1, clarion.float4)
    program.quaternion[1](value, out)
    assert out.read().tolist() == [[1, 2, 3, 4]]


def test_signatures_and_limits(ctx, program):
    kernel, out = program.limits, ctx.zeros(1, "i4")
    parameters = inspect.signature(kernel).parameters
    assert list(parameters) == ["in_", "more", "out"]
    assert (parameters["in_"].annotation, parameters["out"].annotation) == (clarion.int32, clarion.Buffer)
    launch = kernel[2].bind(in_=5)
    assert list(inspect.signature(launch).parameters) == ["more", "out", "in_"]
    launch(clarion.Local(4), out)
    assert out.read()[0] == 5
    assert kernel.required_group == (2, 1, 1) and program.shift.required_group is None
    assert 256 <= kernel.local_memory < 512
    assert 1 <= kernel.group_multiple <= ctx.device.max_group
    assert [each.type.itemsize for each in program.shift.parameters] == [48, 48]
