"""bool, size_t, atomics and pointers, behind a pointer and in a struct. NumPy's types in `defines`, and the reverse."""

import numpy as np
import pytest

import clarion
from clarion import ArgumentError

SOURCE = """
typedef bool Flag;
typedef struct Node {
    char tag; bool on[2]; global struct Node *next; Flag seen; size_t count; constant float *tables[2]; ptrdiff_t step;
} Node;
kernel void visit(global Node *nodes) {
    global Node *node = nodes + 1;
    node->on[1] = !node->on[0];
    node->seen = node->next == 0;
    node->next = nodes;
    node->count += sizeof(Node);
    node->step -= 5;
}
kernel void follow(global Node *nodes) { nodes[1].tag = nodes[1].next != 0; }
kernel void store(global bool *on, global Flag *flags, global size_t *size, global intptr_t *signed_size) {
    on[1] = flags[1] = true;
    size[1] = signed_size[1] = 3;
}
"""
NODE = {"tag": 0, "on": (False, False), "next": None, "seen": 0, "count": 1000, "tables": [None] * 2, "step": 2}
ATOMICS = {"atomic_int": "i4", "atomic_uint": "u4", "atomic_float": "f4", "atomic_flag": "i4"}


@pytest.fixture(scope="module")
def program(ctx):
    return ctx.program(SOURCE)


def test_a_struct_with_bools_and_pointers_has_the_devices_layout(ctx, program):
    dtype, word = program.dtype("Node"), ctx.device.address_bits // 8
    assert (dtype["seen"], dtype["next"], dtype["count"]) == (bool, f"V{word}", f"u{word}")
    nodes = ctx.buffer([NODE, NODE], dtype)
    program.visit[1](nodes)
    first, node = nodes.read()
    assert (node["on"].tolist(), node["seen"], node["step"]) == ([False, True], True, -3)
    assert (first["count"], node["count"]) == (1000, 1000 + dtype.itemsize)
    nodes.write([NODE | {"next": node["next"]}], offset=1)
    program.follow[1](nodes)
    assert nodes.read()["tag"].tolist() == [0, 1]
    for fault in {"seen": 2}, {"seen": 0.0}, {"next": 4096}, {"next": b"1"}, {"count": -1}:
        with pytest.raises(ArgumentError, match=f"field `{min(fault)}`"):
            nodes.fill(NODE | fault)


def test_pointers_to_bool_and_size_t_are_checked(ctx, program):
    word = ctx.device.address_bits // 8
    right = {"on": "?", "flags": "u1", "size": f"u{word}", "signed_size": f"i{word}"}
    buffers = {name: ctx.zeros(2, dtype) for name, dtype in right.items()}
    program.store[1](**buffers)
    assert [each.read().tolist() for each in buffers.values()] == [[0, 1], [0, 1], [0, 3], [0, 3]]
    assert [program.dtype(name) for name in ("bool", "Flag", "size_t")] == [bool, bool, right["size"]]
    for name in right:
        for dtype in "f4", "f8", "i2":
            with pytest.raises(ArgumentError, match=rf"\*{name}`: expected a Buffer of"):
                program.store[1](**buffers | {name: ctx.zeros(2, dtype)})


def test_pointers_to_atomics_are_checked(ctx):
    parameters = ", ".join(f"global {name} *{name[7:]}s" for name in ATOMICS)
    source = f"""
        typedef atomic_uint Counter;
        typedef struct {{ char tag; atomic_int hits; }} Tally;
        kernel void take({parameters}, volatile global Counter *counters) {{}}"""
    try:
        program = ctx.program(source, options=["-cl-std=CL3.0"])
    except clarion.BuildError:
        if ctx.device.opencl_version >= (3, 0):
            raise
        pytest.skip("the device has no OpenCL C 3.0")
    buffers = [ctx.zeros(1, dtype) for dtype in (*ATOMICS.values(), "u4")]
    take = program.take[1]
    take(*buffers)
    assert program.dtype("Tally").fields["hits"] == (np.dtype("i4"), 4)
    for index, buffer in enumerate(buffers):
        wrong = ctx.zeros(1, "i4" if buffer.dtype == "f4" else "f4")
        with pytest.raises(ArgumentError, match="expected a Buffer of"):
            take(*buffers[:index], wrong, *buffers[index + 1 :])


def test_a_program_may_declare_an_atomic_type_of_its_own(ctx):
    source = """
        typedef union { uint bits; float value; } atomic_float;
        kernel void one(global atomic_float *out) { out->value = 1; }"""
    program = ctx.program(source, options=["-cl-std=CL1.2"])
    program.one[1](out := ctx.zeros(1, program.dtype("atomic_float")))
    assert out.read()["bits"][0] == 0x3F800000


def test_numpys_types_in_defines(ctx, program):
    @clarion.struct
    class Pair:
        first: float

    names = {"?": "bool", "i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
    names |= {"i8": "long", "u8": "ulong", "f2": "half", "f4": "float", "f8": "double", "c8": "float2"}
    cases = [(spec, name) for code, name in names.items() for spec in (np.dtype(code), np.dtype(code).type)]
    cases += [(np.dtype(">u2"), "ushort"), (np.dtype("4f4"), "float4"), (clarion.float16, "float16")]
    cases += [(float, "float"), (Pair, "Pair"), (program.dtype("Node"), "Node"), ("uint8", "uint8")]
    # The compiler quotes each macro, so the device need not support the type.
    texts = " ".join(f'TEXT(T{index}) " "' for index in range(len(cases)))
    source = f"""
        #define QUOTE(text) #text
        #define TEXT(macro) QUOTE(macro)
        constant char text[] = {texts};
        kernel void spell(global char *out, global float *number) {{
            for (int i = 0; text[i]; i++) out[i] = text[i];
            *number = 1 -LOW;
        }}"""
    defines = {f"T{index}": spec for index, (spec, _) in enumerate(cases)} | {"LOW": np.float32("-inf")}
    out, number = ctx.zeros(1000, "i1"), ctx.zeros(1, "f4")
    ctx.program(source, defines).spell[1](out, number)
    assert out.read().tobytes().rstrip(b"\0").decode().split() == [name for _, name in cases]
    assert number.read()[0] == np.inf


@pytest.mark.parametrize("spec", [np.dtype("U3"), np.dtype("f4, i4"), np.dtype("5f4"), np.datetime64, dict])
def test_a_type_that_opencl_c_cannot_name_is_refused(ctx, spec):
    with pytest.raises(ArgumentError, match=r"defines\['T'\]: OpenCL C has no name for"):
        ctx.program("", {"T": spec})


def test_clarions_types_are_numpy_dtypes(ctx):
    for name in set(clarion.types.__all__) - {"DataType", "struct"}:
        type = getattr(clarion, name)
        array, buffer = np.zeros(2, type), ctx.zeros(2, type)
        assert (array.shape, array.dtype) == (buffer.shape, buffer.dtype)
        assert ctx.empty(2, np.dtype(type)).type == type
    assert np.arange(2).astype(clarion.float32).dtype == "f4"
    assert np.zeros(1, [("corners", clarion.float3[2]), ("id", clarion.uchar)]).itemsize == 33
