"""What rules, custom forces and flows can read and call, and how their names and errors are kept their own."""

import copy

import numpy as np
import pytest
from PIL import Image

import clarion
from clarion import particles as ps
from clarion.geometry import Mesh


def points(count, seed=0):
    return np.random.default_rng(seed).uniform(0, 1, (count, 3)).astype("f4")


def evaluate(ctx, expressions, at, parameters=None, header=""):
    """Returns a float4 for each expression at each point, and the system."""
    body = "".join(f"p.out{k} = {each};\n" for k, each in enumerate(expressions))
    rule = ps.Rule(on_step=body, parameters=parameters or {}, header=header)
    system = ps.System(ctx, len(at), attributes={f"out{k}": "float4" for k in range(len(expressions))}, rules=[rule])
    system.add(at)
    system.step(0.01)
    return list(system.read().attributes.values()), system


def linear_sample(pixels, coordinates):
    """Interpolates between the pixels' centres, one axis at a time."""
    for coordinate in coordinates[::-1]:
        place = np.clip(coordinate * len(pixels) - 0.5, 0, len(pixels) - 1)
        below = min(int(place), len(pixels) - 2)
        pixels = pixels[below] + (pixels[below + 1] - pixels[below]) * (place - below)
    return pixels


def test_code_reads_arrays_buffers_pictures_and_volumes(ctx, tmp_path):
    rng, at = np.random.default_rng(0), points(30)
    rgba, volume = rng.integers(0, 256, (5, 7, 4), "u1"), rng.random((3, 4, 5, 4), "f4")
    Image.fromarray(rgba).save(tmp_path / "a.png")
    matrix, rows, image = rng.random((6, 6)), points(30, 1), ctx.image(rgba)
    parameters = {
        "pair": (1, 2), "matrix": matrix.tolist(), "rows": rows, "whole": np.arange(30) * 3,
        "live": ctx.buffer(rows, clarion.float3), "file": tmp_path / "a.png", "image": image, "volume": volume,
    }  # fmt: skip
    expressions = [
        "(float4)(pair, matrix[p.slot % len(matrix)][2], whole[p.slot] % 4)",
        "(float4)(rows[p.slot] + live[p.slot], len(live))",
        "sample(file, p.position.xy)",
        "sample(image, p.position.xy)",
        "pixel(image, p.slot, 1)",
        "sample_volume(volume, p.position)",
    ]
    found, system = evaluate(ctx, expressions, at, parameters)
    slots, sampled = np.arange(30), [linear_sample(rgba / 255, each[:2]) for each in at]
    expected = [
        [(1, 2, matrix[slot % 6, 2], slot * 3 % 4) for slot in slots],
        np.column_stack([2 * rows, np.full(30, 30)]),
        sampled,
        sampled,
        rgba[1, slots.clip(max=6)] / 255,
        [linear_sample(volume, each) for each in at],
    ]
    np.testing.assert_allclose(found, expected, atol=1e-5)

    system.save(tmp_path / "saved")
    (tmp_path / "a.png").unlink()
    loaded = ps.System.load(ctx, tmp_path / "saved")
    loaded.step(0.01)
    np.testing.assert_array_equal(list(loaded.read().attributes.values()), found)

    image.write(np.zeros_like(rgba))
    parameters["live"].fill(0)
    system.step(0.01)
    later = system.read().attributes
    assert not later["out3"].any() and (later["out1"][:, :3] == rows).all()


def test_noise_is_smooth_curl_noise_has_no_divergence_and_a_cubes_closest_point_is_found(ctx):
    at = points(2000) * 20 - 10
    header = """
        float3 axis(int k) { return (float3)(k == 0, k == 1, k == 2) * 0.004; }
        float slope(float3 p, int k) { return dot(curl_noise(p + axis(k)) - curl_noise(p - axis(k)), axis(k)) / 32e-6; }
        float4 facing(Mesh m, float3 p) { ClosestPoint near = closest_point(m, p); return (float4)(near.normal, 0); }
    """
    expressions = [
        "(float4)(noise(p.position), noise(p.position + axis(0)), "
        "noise(p.position + 5.0), length(curl_noise(p.position)))",
        "(float4)(slope(p.position, 0), slope(p.position, 1), slope(p.position, 2), 0)",
        "(float4)(closest_point(cube, p.position).position, closest_point(cube, p.position).distance)",
        "facing(cube, (float3)(0.1, 0.2, 3))",
    ]
    cube = Mesh.primitive("cube")
    (noise, slopes, closest, normal), _ = evaluate(ctx, expressions, at, {"cube": cube}, header)
    assert abs(noise[:, 0].mean()) < 0.03 and 0.2 < noise[:, 0].std() < 0.5 and abs(noise[:, 0]).max() <= 1
    assert 0 < abs(noise[:, 1] - noise[:, 0]).max() < 0.02 and abs(np.corrcoef(noise[:, 0], noise[:, 2])[0, 1]) < 0.1
    assert 0.7 < noise[:, 3].mean() < 1.3 and abs(slopes.sum(axis=1)).mean() < 0.01 * abs(slopes).mean()
    nearest = at.clip(*cube.bounds)
    outside = (nearest != at).any(axis=1)
    expected = np.column_stack([nearest, np.linalg.norm(at - nearest, axis=1)])
    np.testing.assert_allclose(closest[outside], expected[outside], atol=1e-4)
    np.testing.assert_allclose(normal[0], (0, 0, 1, 0), atol=1e-6)


def test_users_names_collide_neither_with_the_engines_nor_with_each_other(ctx, tmp_path):
    (tmp_path / "more.h").write_text("float spawn(float x) { return x + 100; }\n")
    (tmp_path / "header.cl").write_text("""
        #include "more.h"
        #define TILE 3
        typedef struct { float lane; } Vec;
        enum { BALL = 7, DEAD };
        constant float Frame = 2 * M_PI_F / M_PI_F, System = 5;
        float emit(Vec mask) { return mask.lane * Frame; }
        float noise(float x) { return x + TILE; }
        float heat(Particle *p) { return p->heat + 1; }
    """)
    first = ps.Rule(
        header=tmp_path / "header.cl",
        on_step="Vec vec = {LANES}; p.x = spawn(emit(vec)) + noise(BALL) + DEAD + System + random; p.heat = heat(&p);",
        parameters={"LANES": 10, "random": 0.5},
    )
    second = ps.Rule(
        header="float emit(float x) { return -x; }\n#define TILE 4\nfloat heat(float x) { return 2 * x; }",
        on_step="float system = emit(TILE), context = heat(p.heat); p.FRESH = system; p.params = context + noise(0);",
    )
    attributes = dict.fromkeys(("x", "heat", "FRESH", "params", "generation", "held", "length"), "float")
    force = ps.CustomForce("float particle = emit(sample); return particle;", {"sample": 1}, header=second.header)
    system = ps.System(ctx, 1, attributes=attributes, rules=[first, second], forces=[force])
    system.add((0, 0, 0))
    system.step(1)
    state = system.read()
    assert [each.item() for each in state.attributes.values()] == [120 + 10 + 8 + 5 + 0.5, 1, -4, 2, 0, 0, 0]
    assert state.velocity.tolist() == [[-1, -1, -1]]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ({"on_birth": "float a = 1;", "on_step": "float a;\n\np.velocity += oops;"}, r"Rule on_step:3.*oops"),
        ({"on_step": "\np.age = 0;"}, r"Rule on_step:2.*(const|read-only)"),
        ({"header": "\nfloat f(void) { return random(); }"}, r"Rule header:2.*not_available_in_a_header"),
        ({"on_death": "\nif (1) { // }\nkill();\n"}, r"Rule on_death:2: error: this \{ has no partner"),
        ({"on_birth": "kill(); }"}, r"Rule on_birth:1: error: this \} has no partner"),
        ({"on_step": "kill();\n/* {}"}, r"Rule on_step:2: error: this /\* has no partner"),
    ],
)
def test_a_build_error_names_the_users_own_line(ctx, code, message):
    with pytest.raises(clarion.BuildError, match=message):
        ps.System(ctx, 1, rules=[ps.Rule(**code)])


def test_a_force_reads_a_mass_and_a_buffer_and_a_flow_reads_an_attribute(ctx):
    pulls, mass = points(20), np.arange(1, 21)
    force = ps.CustomForce("pulls[particle.slot] / particle.mass", {"pulls": pulls})
    flow = ps.Flow("twice(particle.mass) * pulls[particle.slot]", {"pulls": pulls}, header="#define twice(x) 2 * x")
    pushed = ps.System(ctx, 20, attributes={"mass": "float"}, forces=[force])
    carried = ps.System(ctx, 20, attributes={"mass": "float"}, model=flow)
    for system in pushed, carried:
        system.add(np.zeros((20, 3)), attributes={"mass": mass})
        system.advance(1)
    np.testing.assert_allclose(pushed.read().position, pulls / mass[:, None] / 2, rtol=1e-4)
    np.testing.assert_allclose(carried.read().position, 2 * pulls * mass[:, None], rtol=1e-4)
    np.testing.assert_allclose(carried.read().velocity, 2 * pulls * mass[:, None], rtol=1e-4)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("text", "must be a number, a vector"),
        ([[1, 2], [3]], "equally long"),
        ([], "at least one number"),
        (np.full(9, np.nan), "not a finite"),
        (np.full(9, 2**40), "not a finite int32"),
        (np.zeros((2, 2, 9)), "1 to 4 channels"),
        (float("inf"), "finite"),
    ],
)
def test_a_bad_parameter_is_refused(value, message):
    with pytest.raises(clarion.ArgumentError, match=message):
        ps.Rule(parameters={"a": value})


def test_an_array_cannot_be_edited_behind_the_devices_back():
    rule = ps.Rule(parameters={"a": np.zeros(9)})
    with pytest.raises(ValueError, match="read-only"):
        rule.parameters["a"][0] = 1
    with pytest.raises(ValueError, match="read-only"):
        copy.deepcopy(rule).parameters["a"][0] = 1


def test_a_deep_copy_shares_a_buffer_but_not_its_dict(ctx):
    rule = ps.Rule(parameters={"a": ctx.zeros(9, "f4")})
    twin = copy.deepcopy(rule)
    assert twin.parameters["a"] is rule.parameters["a"] and twin.parameters is not rule.parameters


@pytest.mark.parametrize(
    ("code", "remedy"),
    [
        ("p.color = (1, 0, 0, 1);", r"\(float4\)"),
        ("p.position.xy = (1, t);", r"\(float2\)"),
        ("a[1, 2];", r"\[i\]\[j\]"),
    ],
)
def test_a_list_that_c_would_read_as_its_last_number_is_refused(ctx, code, remedy):
    with pytest.raises(clarion.ArgumentError, match=f"on_step:2.*write {remedy}"):
        ps.System(ctx, 1, rules=[ps.Rule(on_step="\n" + code)])


def test_opencls_own_macros_are_refused_as_names(ctx):
    with pytest.raises(clarion.ArgumentError, match="reserves 'M_E'"):
        ps.Rule(parameters={"M_E": 6e24})
    with pytest.raises(clarion.ArgumentError, match="'NAN' is a keyword"):
        ps.System(ctx, 1, attributes={"NAN": "float"})


def test_a_header_may_name_anything_after_a_member_and_each_force_has_its_own_random_numbers(ctx):
    header = """
        typedef struct { float size; } Box;
        constant float size = 2, killed = 3;
        float time(Box box) { return box.size + size + killed; }
    """
    rules = [
        ps.Rule({"w": [1, 2, 3], "event_t": 1}, header=header, on_birth="p.Mesh = time((Box){len(w)}) + event_t;"),
        ps.Rule(header=header, on_step="float a; p.size = (a = size, a); if (p.age < 0) raise_event('size'), kill();"),
    ]  # fmt: skip
    forces = [ps.CustomForce("axis * random()", {"axis": axis}) for axis in ((1, 0, 0), (0, 1, 0))]
    system = ps.System(ctx, 500, attributes={"Mesh": "float", "big": "ulong"}, rules=rules, forces=forces)
    system.add(points(500), attributes={"big": [1, 2**63 + 1] * 250})
    system.step(1)
    state = system.read()
    assert (state.attributes["Mesh"] == 9).all() and (state.size == 2).all()
    assert state.attributes["big"][1].item() == 2**63 + 1
    assert abs(np.corrcoef(state.velocity.T[:2])[0, 1]) < 0.15


@pytest.mark.long
@pytest.mark.parametrize("model", [ps.Ballistic, ps.Flock])
def test_every_program_of_a_system_builds_with_each_kind_of_force(ctx, model):
    emitter = ps.PointEmitter(pool=1, inherit=1)
    forces = [
        ps.CustomForce("(float3)(0, 0, particle.lift)"),
        ps.Drag(0, within=ps.Region()),
        ps.Goal(Mesh.primitive("cube"), strength=0),
    ]
    rules = [ps.Rule(on_birth="p.lift = p.slot;")]
    system = ps.System(
        ctx, 3, model=model(), emitters=[emitter], forces=forces, rules=rules, attributes={"lift": "float"}
    )
    system.add([(1, 0, 0), (-1, 0, 0)], (0, 1, 0))
    emitter.position = 0.01, 0, 0
    system.step(0.01)
    added = system.read().velocity[1:]
    np.testing.assert_allclose(added[:, 2] / added[:, 1], (0.01, 0.02), rtol=0.05)
    assert system.read().velocity[0, 0] > 0.5


@pytest.mark.long
def test_a_file_is_loaded_again_when_assigned_and_its_includes_survive_a_checkpoint(ctx, tmp_path):
    folder = tmp_path / "é 1.0"
    folder.mkdir()
    (folder / "more.h").write_text("#define SPEED 3\n")
    (path := folder / "step.cl").write_bytes(b'\xef\xbb\xbf#include "more.h"\r\np.velocity = SPEED;\r\n')
    system = ps.System(ctx, 1, rules=[ps.Rule(on_step=path)])

    def speed(system):
        system.add((0, 0, 0))
        system.step(0.1)
        return system.read().velocity[0, 0]

    assert speed(system) == 3
    path.write_text('#include "more.h"\np.velocity = 2 * SPEED;')
    assert speed(system) == 3
    system.rules[0].on_step = path
    assert speed(system) == 6
    path.write_text('#include "more.h"\np.velocity = 3 * SPEED;')
    system.reset()
    system.save(tmp_path / "saved")
    assert speed(system) == speed(ps.System.load(ctx, tmp_path / "saved"))


@pytest.mark.long
@pytest.mark.parametrize("is_flow", [False, True])
def test_a_released_or_short_buffer_is_refused_before_the_step_begins(ctx, is_flow):
    code = (ps.Flow if is_flow else ps.CustomForce)("(float3)b[particle.slot]", {"b": ctx.zeros(9, "f4")})
    system = ps.System(ctx, 9, **({"model": code} if is_flow else {"forces": [code]}))
    system.add((0, 0, 0))
    code.parameters["b"].release()
    with pytest.raises(clarion.ArgumentError, match="b: the buffer has been released"):
        system.step(0.1)
    code.parameters["b"] = ctx.zeros(5, "f4")
    with pytest.raises(clarion.ArgumentError, match="indexed by slot"):
        system.step(0.1)
    assert system.time == 0
