"""Layouts that are read from OpenCL C, against the device's."""

import numpy as np
import pytest

from clarion import ArgumentError
from clarion.types import clang

SCALARS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float"]


def random_structs(rng, count):
    """Source, and for each struct the paths to its numbers, as tuples of names and indices with the lane last."""
    source, paths = "typedef enum { LOW, HIGH = 100 } Level;\n", {}
    for index in range(count):
        members, leaves = [], []
        for number in range(rng.integers(1, 6)):
            name, roll = f"m{number}", rng.random()
            small = [each for each in paths if len(paths[each]) < 12]
            if roll < 0.25 and small:
                type = rng.choice(small)
                inner = paths[type]
            elif roll < 0.35:
                type, inner = "Level", [()]
            elif roll < 0.65:
                lanes = int(rng.choice([2, 3, 4, 8]))
                type, inner = f"{rng.choice(SCALARS)}{lanes}", [(f"s{lanes - 1}",)]
            else:
                type, inner = rng.choice(SCALARS), [()]
            shape = [int(each) for each in rng.integers(1, 4, rng.choice(3, p=[0.7, 0.2, 0.1]))]
            aligned = f" __attribute__((aligned({rng.choice([8, 32])})))" if rng.random() < 0.1 else ""
            member = f"{type} {name}{''.join(f'[{each}]' for each in shape)}{aligned};"
            members.append(f"union {{ {member} short pad{number}[5]; }};" if rng.random() < 0.1 else member)
            leaves += [(name, *(each - 1 for each in shape), *path) for path in inner]
        is_union = rng.random() < 0.15
        attribute = rng.choice(["", "__attribute__((packed))", "__attribute__((aligned(64)))"], p=[0.65, 0.25, 0.1])
        source += f"typedef {'union' if is_union else 'struct'} {attribute} {{ {' '.join(members)} }} S{index};\n"
        paths[f"S{index}"] = leaves[-1:] if is_union else leaves
    return source, paths


@pytest.mark.parametrize("seed", range(3))
def test_numbers_written_by_the_device_are_found_by_field(ctx, seed):
    source, paths = random_structs(np.random.default_rng(seed), 20)
    body = ""
    for index, (name, leaves) in enumerate(paths.items()):
        body += f"sizes[{index}] = sizeof({name});\n"
        for number, path in enumerate(leaves):
            steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
            body += f"out{name}[1]{steps} = {number + 1};\n"
    parameters = ", ".join(f"global {name} *out{name}" for name in paths)
    program = ctx.program(f"{source} kernel void fill(global int *sizes, {parameters}) {{ {body} }}")
    sizes, buffers = ctx.zeros(len(paths), "i4"), [ctx.zeros(2, program.dtype(name)) for name in paths]
    program.fill[1](sizes, *buffers)
    assert sizes.read().tolist() == [program.dtype(name).itemsize for name in paths]
    for buffer, leaves in zip(buffers, paths.values(), strict=True):
        records = buffer.read()
        for number, path in enumerate(leaves):
            value = records[1]
            for step in path:
                value = value[int(step[1:]) if isinstance(step, str) and step[0] == "s" else step]
            assert value == number + 1, path


def offsets(dtype):
    return [dtype.fields[name][1] for name in dtype.names], dtype.itemsize


@pytest.fixture(scope="module")
def program(ctx):
    return ctx.program("""
        #define VECTOR(type, n) type##n
        typedef struct { uint a[3]; float b; uint c[2]; } Plain;
        struct Outer { char c; struct Inner { short s; VECTOR(float, 3) v; } inner; float3 corners[2]; };
        typedef struct __attribute__((packed)) { char c; int i; } Packed;
        typedef struct { char c; union { int i; struct { short low, high; }; }; enum { A, B } e; } Mixed;
        typedef struct { int step, length, main, late; } Names;
        #define late 7
        typedef float Row[4];
        typedef struct Node { int n; global struct Node *next; } Node;
        struct Opaque;
        constant float turn = 2 * M_PI_F;
        kernel void walk(global Node *nodes, global struct Opaque *other) { nodes->n = 1; }""")


def test_known_layouts(program):
    assert offsets(program.dtype("Plain")) == ([0, 12, 16], 24)
    assert offsets(program.dtype("Outer")) == ([0, 16, 48], 80)
    assert program.dtype("struct Inner") == program.dtype("Outer")["inner"]
    assert program.dtype("Outer")["corners"].shape == (2, 4)
    assert offsets(program.dtype("Packed")) == ([0, 1], 5)
    assert offsets(program.dtype("Mixed")) == ([0, 4, 4, 6, 8], 12)
    assert program.dtype("Names").names == ("step", "length", "main", "late")
    assert program.dtype("Row") == np.dtype(("f4", (4,)))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("Opaque", "no complete type named 'Opaque'.*Plain"),
        (None, "as a str"),
    ],
)
def test_types_without_a_layout_are_refused(program, name, message):
    with pytest.raises(ArgumentError, match=message):
        program.dtype(name)


def test_a_pointer_to_a_struct_takes_bytes_and_one_to_an_incomplete_type_anything(ctx, program):
    nodes = ctx.zeros(16, "u1")
    program.walk[1](nodes, ctx.zeros(1, "f4"))
    assert nodes.read().view("i4")[0] == 1
    with pytest.raises(ArgumentError, match="field `next`"):
        program.walk[1](ctx.zeros(1, "i4, u8"), None)


def test_headers_options_and_the_drivers_macros_choose_the_types(ctx, tmp_path):
    (tmp_path / "shared.h").write_text("""
        #if __OPENCL_VERSION__ >= 120 && !defined(cl_no_such_extension)
        typedef struct { REAL values[COUNT]; INDEX index; } Sample;
        #else
        typedef struct { char host; } Sample;
        #endif
        #ifdef __SPIR__ // libclang defines it, and so do some drivers
        typedef struct { char spir; } Target;
        #else
        typedef struct { int other; } Target;
        #endif""")
    (tmp_path / "main.cl").write_text(
        '#include "shared.h"\nkernel void size(global int *out) { out[0] = sizeof(Sample); out[1] = sizeof(Target); }'
    )
    program = ctx.program(tmp_path / "main.cl", {"REAL": "float"}, options=["-D COUNT=3", "-DINDEX=ushort"])
    out = ctx.zeros(2, "i4")
    program.size[1](out)
    assert program.dtype("Sample") == np.dtype([("values", "f4", 3), ("index", "u2")], align=True)
    assert out.read().tolist() == [16, program.dtype("Target").itemsize]


def test_the_device_overrules_the_front_end(ctx, monkeypatch):
    misread = """
        typedef struct __attribute__((packed)) { char c; int i; } Moved;
        typedef struct { int x; } Changed;
        typedef int Unknown;"""
    read = clang.read_types
    monkeypatch.setattr(clang, "read_types", lambda source, *rest: read(misread, *rest))
    source = """
        typedef struct { char c; int i; } Moved;
        typedef struct { float x; } Changed;
        kernel void get(Changed changed, global float *out) { *out = changed.x; }"""
    program, out = ctx.program(source, cache=False), ctx.zeros(1, "f4")
    assert offsets(program.dtype("Moved")) == ([0, 4], 8)
    with pytest.raises(ArgumentError, match="layout is unknown"):
        program.get[1]({"x": 1}, out)
    for value in (np.float32(2), np.float32(3).tobytes()):
        program.get[1](value, out)
        assert out.read().tobytes() == bytes(memoryview(value))


def test_libclang_is_loaded_only_for_a_type_that_is_new(python, tmp_path):
    script = """if True:
        import sys, clarion
        ctx = clarion.Context()
        program = ctx.program("typedef struct { int a; } S; kernel void k(constant S *s, global int *n) { *n = s->a; }")
        program.k[1](ctx.zeros(4, "u1"), ctx.zeros(1, "i4"))
        before = "clang" in sys.modules
        print(before, program.dtype("S").names, "clang" in sys.modules)"""
    runs = [python("-c", script, CLARION_CACHE=str(tmp_path)) for _ in range(2)]
    assert [run.stdout.strip() or run.stderr for run in runs] == ["False ('a',) True", "False ('a',) False"]
