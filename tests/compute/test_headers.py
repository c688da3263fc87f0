import math
from pathlib import Path

import numpy as np
import pytest

import clarion

HEADERS = "".join(f"#include <clarion/{name}.h>\n" for name in ("random", "matrix", "quaternion"))
COUNT = 200
SHAPES = {"float": (), "float3": (3,), "float4": (4,), "mat3": (3, 3), "mat4": (4, 4)}


@pytest.fixture
def rng():
    return np.random.default_rng(4)


@pytest.fixture
def evaluate(ctx):
    """Evaluates `type: expression` pairs for each row of the arrays. Unused matrix slots hold NaN on the way in."""

    def run(*expressions, **arrays):
        declared, buffers = "", []
        for name, values in arrays.items():
            if values.ndim == 3:
                spare = 4 - values.shape[1]
                values = np.pad(values, [(0, 0), (0, spare), (0, spare)], constant_values=np.nan).reshape(-1, 16)
            element = f"float{values.shape[1]}" if values.ndim == 2 else "float"
            declared += f"{element} {name} = ((global {element} *)in{len(buffers)})[i];"
            buffers.append(ctx.buffer(values, getattr(clarion, element, "f4")))
        kinds, codes = zip(*(expression.split(": ", 1) for expression in expressions), strict=True)
        stores = "".join(
            f"*(global {'float16' if 'mat' in kind else kind} *)(out + {n * COUNT} + i) = {code};"
            for n, (kind, code) in enumerate(zip(kinds, codes, strict=True))
        )
        parameters = "".join(f", global void *in{n}" for n in range(len(buffers)))
        source = f"kernel void f(global float16 *out{parameters}) {{ int i = get_global_id(0); {declared}{stores} }}"
        out = ctx.zeros((len(kinds), COUNT), clarion.float16)
        ctx.program(HEADERS + source).f[COUNT](out, *buffers)
        results = []
        for kind, values in zip(kinds, out.read(), strict=True):
            if kind == "mat3":
                square = values.reshape(-1, 4, 4)
                assert not square[:, 3].any() and not square[:, :, 3].any()
                values = square[:, :3, :3].reshape(-1, 9)
            results.append(values[:, : math.prod(SHAPES[kind])].reshape(-1, *SHAPES[kind]))
        return results

    return run


def close(actual, expected, tolerance=2e-5):
    np.testing.assert_allclose(actual, np.broadcast_to(expected, actual.shape), rtol=tolerance, atol=tolerance)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def apply(matrices, vectors):
    return np.einsum("nij,nj->ni", matrices, vectors)


def rodrigues(axis, angle):
    k, angle = np.cross(np.eye(3), unit(axis)[:, None]), angle[:, None, None]
    return np.eye(3) + np.sin(angle) * k + (1 - np.cos(angle)) * k @ k


def as_complex(q):
    """The 2x2 complex matrices that multiply as the quaternions do."""
    x, y, z, w = q.T
    return np.moveaxis(np.array([[w + 1j * x, y + 1j * z], [-y + 1j * z, w - 1j * x]]), 2, 0)


@pytest.mark.parametrize("n", [3, 4])
def test_matrix_algebra(evaluate, rng, n):
    a, b, v = *rng.normal(size=(2, COUNT, n, n)), rng.normal(size=(COUNT, n))
    calls = "identity()", "transpose(a)", "multiply(a, b)", "inverse(a)"
    identity, transposed, product, inverse, applied, determinant = evaluate(
        *(f"mat{n}: clarion_mat{n}_{call}" for call in calls),
        f"float{n}: clarion_mat{n}_apply(a, v)",
        f"float: clarion_mat{n}_determinant(a)",
        a=a,
        b=b,
        v=v,
    )
    close(identity, np.eye(n))
    close(transposed, a.swapaxes(1, 2))
    close(product, a @ b)
    close(applied, apply(a, v))
    close(determinant, np.linalg.det(a))
    exact = np.linalg.inv(a)
    assert (abs(inverse - exact).max((1, 2)) < 2e-6 * np.linalg.cond(a) * abs(exact).max((1, 2))).all()


def test_points_are_scaled_turned_moved_and_projected(evaluate, rng):
    r, (at, scale, p) = rng.normal(size=(COUNT, 3, 3)), rng.normal(size=(3, COUNT, 3))
    m = rng.uniform(1, 2, (COUNT, 4, 4))
    placed, projected = evaluate(
        "float3: clarion_mat4_apply_point(clarion_mat4_compose(at, r, scale), p)",
        "float3: clarion_mat4_apply_point(m, fabs(p))",
        r=r,
        at=at,
        scale=scale,
        p=p,
        m=m,
    )
    close(placed, apply(r, scale * p) + at)
    moved = apply(m, np.c_[abs(p), np.ones(COUNT)])
    close(projected, moved[:, :3] / moved[:, 3:])


def test_quaternion_algebra(evaluate, rng):
    a, b = rng.normal(size=(2, COUNT, 4))
    calls = "identity()", "multiply(a, b)", "conjugate(a)", "inverse(a)"
    results = evaluate(*(f"float4: clarion_quat_{call}" for call in calls), a=a, b=b)
    a, b = as_complex(a), as_complex(b)
    for result, expected in zip(results, [np.eye(2), a @ b, a.conj().swapaxes(1, 2), np.linalg.inv(a)], strict=True):
        close(as_complex(result), expected)


def test_rotations(evaluate, rng):
    (axis, v), angle = rng.normal(size=(2, COUNT, 3)), rng.uniform(-7, 7, COUNT)
    axis[:3], angle[:20], angle[20] = np.eye(3), np.pi, 0  # half turns have no real part to divide by
    m, q = rodrigues(axis, angle), "clarion_quat_from_axis_angle(axis, angle)"
    made, turned, matrix, recovered = evaluate(
        f"float4: {q}",
        f"float3: clarion_quat_rotate({q}, v)",
        f"mat3: clarion_quat_to_mat3({q})",
        "float4: clarion_quat_from_mat3(m)",
        axis=axis,
        angle=angle,
        v=v,
        m=m,
    )
    close(turned, apply(m, v))
    close(matrix, m)
    close(recovered * np.sign((made * recovered).sum(1, keepdims=True)), made)


def test_slerp_turns_steadily_the_short_way(evaluate, rng):
    a, aside = unit(rng.normal(size=(COUNT, 4))), rng.normal(size=(COUNT, 4))
    aside = unit(aside - a * (a * aside).sum(1, keepdims=True))
    arc, t = np.r_[0, np.geomspace(1e-7, 1.55, COUNT - 1)][:, None], rng.random(COUNT)
    b = (a * np.cos(arc) + aside * np.sin(arc)) * rng.choice([-1, 1], (COUNT, 1))
    (between,) = evaluate("float4: clarion_quat_slerp(a, b, t)", a=a, b=b, t=t)
    close(between, a * np.cos(arc * t[:, None]) + aside * np.sin(arc * t[:, None]))


@pytest.fixture
def draw(ctx):
    """Values by seed, stream and turn, from neighbouring seeds and streams."""

    def run(call, shape=(32, 256, 64), dtype="f4"):
        source = """kernel void draw(global T *out, int turns) {
            size_t seed = get_global_id(1), stream = get_global_id(0);
            ClarionRandom r = clarion_random(seed, stream);
            for (int i = 0; i < turns; i++) out[(seed * get_global_size(0) + stream) * turns + i] = CALL;
        }"""
        out = ctx.empty(shape, dtype)
        element = {"f4": "float", "u4": "uint"}.get(dtype, "float2")
        program = ctx.program(HEADERS + source, {"T": element, "CALL": f"clarion_random_{call}"})
        program.draw[shape[1], shape[0]](out, shape[2])
        return out.read()

    return run


def assert_even(bins, count):
    """Pearson's chi-squared is within 4.5 deviations of its mean, on either side."""
    seen = np.bincount(bins.astype(int).ravel(), minlength=count)
    assert len(seen) == count
    assert abs(((seen - seen.mean()) ** 2).sum() / seen.mean() - (count - 1)) < 4.5 * math.sqrt(2 * (count - 1))


def test_the_generator_is_pcg32_and_resumes_from_a_buffer(ctx):
    program = ctx.program("""#include <clarion/random.h>
        kernel void next(global void *saved, global uint *out) {
            ClarionRandom r = *(global ClarionRandom *)saved;
            *out = clarion_random_bits(&r);
            *(global ClarionRandom *)saved = r;
        }""")
    # The state that the reference implementation's demo starts from, with seed 42 and sequence 54.
    saved, out = ctx.buffer(np.array([((109 + 42) * 6364136223846793005 + 109) % 2**64, 109], "u8")), ctx.empty(1, "u4")
    for published in 0xA15C02B7, 0x7B47F409, 0xBA1D3330, 0x83D2F293:
        program.next[1](saved, out)
        assert out.read()[0] == published


def test_uniform_values_are_even_and_independent_along_seeds_streams_and_turns(draw):
    values = draw("uniform(&r)")
    assert values.min() >= 0 and values.max() < 1
    assert_even(values * 1024, 1024)
    assert_even(values[..., 0] * 64, 64)
    for axis in range(3):
        cells = np.moveaxis(values * 32, axis, 0).astype(int)
        assert_even(cells[::2] * 32 + cells[1::2], 1024)


def test_bounded_values_have_no_bias(draw):
    # At this bound, a remainder doubles the odds of the first third, and a plain product those of every third value.
    values = draw("below(&r, 3u << 30)", dtype="u4")
    assert_even(values >> 24, 192)
    assert_even(values % 48, 48)
    assert_even(draw("below(&r, 37)", dtype="u4"), 37)
    assert not draw("below(&r, i % 2)", dtype="u4").any()


def test_gaussian_values_are_normal_and_independent(draw):
    def share_below(values):
        return (1 + np.vectorize(math.erf)(values.astype("f8") / math.sqrt(2))) / 2

    single = draw("gaussian(&r)")
    assert_even(share_below(single) * 256, 256)
    expected = single.size * math.erfc(3.5 / math.sqrt(2))
    assert abs((abs(single) > 3.5).sum() - expected) < 4 * math.sqrt(expected)
    cells = (share_below(draw("gaussian2(&r)", (8, 256, 64), clarion.float2)) * 16).astype(int)
    assert_even(cells[..., 0] * 16 + cells[..., 1], 256)


@pytest.mark.parametrize("lanes", [1, 8])
def test_the_particle_engine_shares_the_hash_and_no_other_name(ctx, lanes):
    program = ctx.program(
        f"""#include "simd.cl"\n#include "random.cl"\n{HEADERS}
        kernel void hash(global uint *x) {{ x[get_global_id(0)] = clarion_hash(x[get_global_id(0)]); }}""",
        {"LANES": lanes},
        [Path(clarion.__file__).parent / "particles/_core"],
    )
    x = np.arange(COUNT, dtype="u4") * np.uint32(21_000_001)
    hashed = ctx.buffer(x)
    program.hash[COUNT](hashed)
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B), (16, 1):
        x = (x ^ x >> shift) * np.uint32(factor)
    np.testing.assert_array_equal(hashed.read(), x)


def test_the_quirks_header_keeps_native_functions_precise(ctx):
    program = ctx.program("""
        #include <clarion/quirks.h>
        kernel void roots(global float *x) {
            CLARION_PREFETCH_FOR_WRITE(x + get_global_id(0));
            x[get_global_id(0)] = native_rsqrt(x[get_global_id(0)]);
        }""")
    values = np.linspace(0.5, 100, 256, dtype="f4")
    buffer = ctx.buffer(values)
    program.roots[256](buffer)
    np.testing.assert_allclose(buffer.read(), values**-0.5, rtol=1e-5)
