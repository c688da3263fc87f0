"""A struct's value is taken, or refused, alike by a kernel, `fill`, `write` and `ctx.buffer`."""

import dataclasses
from collections import namedtuple

import numpy as np
import pytest
from pyglm import glm

import clarion
from clarion import ArgumentError

SOURCE = """
typedef struct { short low, high; } Range;
typedef struct { float mass; int count; float3 at; float4 turn; Range range; } Body;
typedef struct { float3 corners[2]; union { int whole; float part; }; } Odd;
kernel void store(Body body, global Body *out) { *out = body; }
"""
VALUES = {"mass": 1.5, "count": 7, "at": (1, 2, 3), "turn": (4, 5, 6, 8), "range": (-1, 9)}
PACKED = np.dtype([("count", ">i8"), ("mass", "f8"), ("at", "i1", 3), ("turn", "f4", 4), ("range", "i2, i2")])


@clarion.struct
class Range:
    low: clarion.short
    high: clarion.short


@clarion.struct
class Body:
    mass: float
    count: int
    at: clarion.float3
    turn: clarion.float4
    range: Range


def packed(**changes):
    return np.array(tuple((VALUES | changes)[name] for name in PACKED.names), PACKED)


@pytest.fixture(scope="module")
def program(ctx):
    return ctx.program(SOURCE)


@pytest.fixture(params=["C", "class", "NumPy"])
def type(request, program):
    found = program.dtype("Body")
    by_hand = {name: found.fields[name] for name in found.names} | {"range": ([("low", "i2"), ("high", "i2")], 48)}
    formats, offsets = zip(*by_hand.values(), strict=True)
    plain = np.dtype({"names": found.names, "formats": formats, "offsets": offsets, "itemsize": 64})
    return {"C": found, "class": Body, "NumPy": plain}[request.param]


def ways(ctx, program, type):
    """Each stores a value, and gives the buffer."""

    def through(store):
        def run(value):
            store(buffer := ctx.zeros(1, type), value)
            return buffer

        return run

    return [
        through(lambda buffer, value: program.store[1](value, buffer)),
        through(lambda buffer, value: buffer.fill(value)),
        through(lambda buffer, value: buffer.write(value)),
        through(lambda buffer, value: buffer.write([value])),
        lambda value: ctx.buffer(value, type),
        lambda value: ctx.buffer([value, value], type),
        lambda value: ctx.buffer((value, value), type),
    ]


def test_every_form_is_taken_everywhere(ctx, program, type):
    forms = [
        VALUES,
        VALUES | {"range": {"high": 9, "low": -1}, "at": glm.vec3(1, 2, 3), "turn": glm.quat(8, 4, 5, 6)},
        tuple(VALUES.values()),
        list(VALUES.values()),
        namedtuple("Reversed", list(VALUES)[::-1])(**VALUES),
        dataclasses.make_dataclass("Data", VALUES)(**VALUES),
        Body(**VALUES),
        np.asarray(Body(**VALUES)).tobytes(),
        packed()[()],
        packed().reshape(1),
    ]
    for value in forms:
        for store in ways(ctx, program, type):
            record = store(value).read().ravel()[-1]
            np.testing.assert_equal([record[name].tolist() for name in VALUES], list(VALUES.values()))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (tuple((VALUES | {"count": 2.7}).values()), "count`: expected a whole number"),
        (VALUES | {"count": 2**31}, "count`: expected a whole number"),
        (VALUES | {"mass": 1e39}, "mass`: expected a number within"),
        (VALUES | {"at": 1}, "at`: expected"),
        (VALUES | {"range": (0, 40_000)}, r"range\.high`: expected a whole number"),
        (VALUES | {"colour": 1}, "no field 'colour'"),
        ({"mass": 1}, "no value for the field `int count`"),
        (packed(count=2**40).reshape(1), "count`: (expected a whole number|.* does not fit)"),
        (np.zeros(1, "f4, i4"), "layout is not that of"),
        (b"short", "takes 64 bytes"),
    ],
)
def test_every_fault_is_refused_everywhere(ctx, program, type, value, message):
    for store in ways(ctx, program, type):
        with pytest.raises(ArgumentError, match=message):
            store(value)


def test_rows_and_blocks_of_structs(ctx):
    grid = ctx.buffer([[(1, 2), (3, 4), (5, 6)], [{"low": 7, "high": 8}, Range(9, 10), [11, 12]]], Range)
    grid.write([[(0, 0)], [(-1, -2)]], offset=(0, 1))
    assert grid.read().tolist() == [[(1, 2), (0, 0), (5, 6)], [(7, 8), (-1, -2), (11, 12)]]
    assert ctx.buffer([], Range).shape == (0,)
    with pytest.raises(ArgumentError, match=r"element `\[1\]\[0\].low`"):
        grid.write([[(1, 2)], [(0.5, 2)]])
    with pytest.raises(ArgumentError, match="not all of one length"):
        ctx.buffer([[(1, 2)], [(1, 2), (3, 4)]], Range)


def test_arrays_of_float3_and_unions_as_a_kernel_takes_them(ctx, program):
    odd = ctx.buffer(np.zeros(2, program.dtype("Odd")))
    odd.fill({"corners": [(1, 2, 3), (4, 5, 6)], "part": 1.0})
    assert odd.read()["corners"][1, :, :3].tolist() == [[1, 2, 3], [4, 5, 6]]
    assert odd.read()["whole"].tolist() == [0x3F800000] * 2
    with pytest.raises(ArgumentError, match="share a union"):
        odd.write({"corners": np.zeros((2, 3)), "part": 1.0, "whole": 1})


def test_a_number_fills_every_field_that_can_hold_it(ctx):
    buffer = ctx.zeros(3, "f4, i1, 2u2")
    buffer.fill(3)
    np.testing.assert_equal(buffer.read()[2].tolist(), (3, 3, [3, 3]))
    for number in 2.7, 300:
        with pytest.raises(ArgumentError, match="field `f1`"):
            buffer.fill(number)


def test_records_with_numpys_other_types(ctx):
    buffer = ctx.zeros(1, "?, c8, S2")
    buffer.fill((True, 1 + 2j, b"ab"))
    assert buffer.read().tolist() == [(True, 1 + 2j, b"ab")]
    for value in (2, 0, b"ab"), (True, "1", b"ab"), (True, 0, b"abc"):
        with pytest.raises(ArgumentError, match="field `f"):
            buffer.fill(value)


def test_quaternions_and_matrices_arrive_as_at_a_kernel(ctx):
    turn, filled, matrices = glm.quat(4, 1, 2, 3), ctx.zeros(1, clarion.float4), ctx.zeros(1, clarion.float16)
    filled.fill(turn)
    for buffer in filled, ctx.buffer(turn, clarion.float4), ctx.buffer([turn], clarion.float4):
        assert buffer.read().tolist() == [[1, 2, 3, 4]]
    matrices.fill(glm.translate(glm.vec3(5, 6, 7)))
    assert matrices.read()[0, 3::4].tolist() == [5, 6, 7, 1]
