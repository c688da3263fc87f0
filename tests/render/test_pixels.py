from pathlib import Path

import numpy as np
import pytest

from clarion import ArgumentError, BuildError, FileError, render
from clarion.render._camera.camera import aim
from clarion.render._camera.extent import Extent
from clarion.render._pixel_kernel import source_watch
from clarion.render._pixel_kernel.slider_comments import read_sliders

EXAMPLES = Path(__file__).parents[2] / "examples"
XY = "(int2)(get_global_id(0), get_global_id(1))"


def painting(color, parameters="", name="paint"):
    return (
        f"kernel void {name}(write_only image2d_t out{parameters}) {{ write_imagef(out, {XY}, (float4)({color})); }}\n"
    )


@pytest.fixture
def load(ctx, tmp_path):
    def load(source):
        (tmp_path / "my-art.cl").write_text(source)
        return render.PixelKernel(ctx, tmp_path / "my-art.cl")

    return load


def drawn(kernel, size=(5, 3), format="rgba32f", **inputs):
    target = kernel.context.empty_image(size, format)
    kernel.draw(target, **inputs)
    return target.read()


@pytest.mark.parametrize(
    ("parameters", "color", "expected"),
    [
        (", int2 size, float time, uint frame", "size.x, size.y, time, frame", [5, 3, 1.5, 7]),
        (", float2 size, float2 mouse", "size, mouse", [5, 3, 2.5, -4]),
        (", float4 mouse", "mouse", [2.5, -4, 1, 0]),
        (", uint2 mouse, int width, float height", "mouse.x, mouse.y, width, height", [2, 0, 5, 3]),
    ],
)
def test_inputs_arrive_by_name_as_the_declared_type(load, parameters, color, expected):
    kernel = load(painting(color, parameters))
    assert (drawn(kernel, time=1.5, frame=7, mouse=(2.5, -4, True)) == expected).all()
    assert not kernel.wants_camera


@pytest.mark.parametrize(("type", "unit"), [("uchar4", "1"), ("float4", "255.0f")])
def test_a_buffer_of_pixels_reaches_the_image_at_any_size(load, type, unit):
    kernel = load(f"""kernel void paint(int2 size, global {type} *pixels) {{
        int2 p = {XY};
        pixels[p.y * size.x + p.x] = convert_{type}((float4)(p.x, p.y, 200, 255) / {unit});
    }}""")
    for width, height in (5, 3), (3, 5):
        expected = [[[x, y, 200, 255] for x in range(width)] for y in range(height)]
        assert drawn(kernel, (width, height), "rgba8").tolist() == expected


@pytest.mark.parametrize(
    ("parameters", "vectors"),
    [
        ("float16 camera", ["camera.s012", "camera.s456", "camera.s89a", "camera.scde", "camera.s3"]),
        (
            "float3 camera_position, float3 camera_forward, float4 camera_right, float3 camera_up, float camera_focal",
            ["camera_position", "camera_forward", "camera_right.xyz", "camera_up", "camera_focal"],
        ),
    ],
)
def test_the_camera_is_a_right_handed_frame_with_z_up(load, parameters, vectors):
    table = ", ".join(f"(float3)({each})" for each in vectors)
    kernel = load(f"""kernel void paint(write_only image2d_t out, {parameters}) {{
        float3 table[] = {{{table}}};
        write_imagef(out, {XY}, (float4)(table[get_global_id(0)], 0));
    }}""")
    position, target = np.array([3.0, -4, 2]), np.array([1, 0, 0.5])
    forward = (target - position) / np.linalg.norm(target - position)
    right = np.cross(forward, (0, 0, 1)) / np.hypot(*forward[:2])
    found = drawn(kernel, (5, 8), camera=render.Camera(position=(3, -4, 2), target=(1, 0, 0.5), fov=90))
    np.testing.assert_allclose(
        found[0, :, :3], [position, forward, right, np.cross(right, forward), [4] * 3], atol=1e-6
    )
    assert kernel.wants_camera
    view = aim(render.Camera(position=(3, -4, 2), target=(1, 0, 0.5), fov=90), (64, 48), 0, Extent.ball())
    np.testing.assert_allclose(drawn(kernel, (5, 8), camera=view), found, atol=1e-6)


@pytest.mark.parametrize(
    "source",
    [
        painting(0, name="my_art") + painting(1, name="main"),
        painting(0) + painting(1, name="my_art"),
        "kernel void other(global int *p) {}" + painting(1),
    ],
)
def test_the_kernel_is_found_among_others(load, source):
    assert (drawn(load(source)) == 1).all()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "no kernel"),
        ("\nkernel void paint() { oops; }", r"my-art\.cl:2: error"),
        (painting(0, name="a") + painting(0, name="b"), "name the one to run `main`"),
        (painting(0, ", float8 speed"), "`float8 speed`.*On offer are float time, int frame.*float16 camera"),
        (painting(0, ", int time"), "declare it as `float time`"),
        (painting(0, ", int size"), "declare it as `int2 size`"),
        (painting(0, ", global float *time"), "declare it as `float time`"),
        ("kernel void paint(read_only image2d_t out) {}", "needs one parameter to paint.*has 0"),
        ("__attribute__((reqd_work_group_size(2, 2, 1))) " + painting(0), "any size"),
    ],
)
def test_a_file_that_cannot_paint_says_why(load, source, message):
    with pytest.raises(BuildError, match=message):
        load(source)


def test_bad_arguments(ctx, load, tmp_path):
    kernel, target = load(painting(1)), ctx.empty_image((2, 2))
    for call, message in [
        (lambda: kernel.draw(ctx.zeros(16, "u1")), "2d Image"),
        (lambda: kernel.draw(ctx.empty_image((2, 2), "rgba8ui")), "such as rgba8"),
        (lambda: kernel.draw(target, time=float("nan")), "time must be"),
        (lambda: kernel.draw(target, frame=0.5), "frame must be"),
        (lambda: kernel.draw(target, mouse=(1, 2)), "mouse must be"),
        (lambda: kernel.draw(target, camera="front"), "camera must be"),
        (lambda: kernel.draw(target, camera=render.Camera(shutter=180)), "cannot have a shutter"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()
    with pytest.raises(FileError, match=r"absent\.cl"):
        render.PixelKernel(ctx, tmp_path / "absent.cl")


def test_a_save_rebuilds_and_a_bad_one_keeps_the_last_kernel(load):
    kernel = load(painting(1))
    assert not kernel.refresh()
    for source, complaint in (
        (painting("oops"), "oops"),
        (painting(3, ", float16 camera, global int *speed"), "On offer"),
    ):
        kernel.path.write_text(source)
        assert not kernel.refresh()
        assert complaint in kernel.error
        assert (drawn(kernel) == 1).all()
        assert not kernel.wants_camera
    kernel.path.write_text(painting(2, ", float16 camera"))
    assert [kernel.refresh(), kernel.refresh(), kernel.error, kernel.wants_camera] == [True, False, None, True]
    assert (drawn(kernel) == 2).all()


def test_extra_parameters_are_sliders_that_outlast_a_save(load, tmp_path):
    (tmp_path / "more.h").write_text("// slider tint = #ff8000\n/* // slider tint = 1 */\n")
    parameters = ", float gain, uchar count, int flag, float4 tint, float2 at, float plain, float3 color"
    comments = """#include "more.h"
        // slider gain = 1.5f from 0 to 4
        // slider count = 3 from 1 to 9  // a remark
        /* slider flag = true */
        // slider at = (-1, 2e0)
        // slider values are described above
    """
    code = painting("gain * count, flag + tint.y + tint.w, at.x * at.y, plain + color.z", parameters)
    kernel = load(comments + code)
    assert [(each.name, each.kind, each.low, each.high) for each in kernel.sliders.values()] == [
        ("gain", "float", 0, 4), ("count", "int", 1, 9), ("flag", "switch", None, None), ("tint", "color", None, None),
        ("at", "float", None, None), ("plain", "float", 0, 1), ("color", "color", None, None),
    ]  # fmt: skip
    np.testing.assert_allclose(drawn(kernel)[0, 0], [4.5, 2 + 128 / 255, -2, 1.5])
    for name, value in {"gain": 3, "count": 8, "flag": False, "tint": "#00000000", "at": (2, 2)}.items():
        kernel.sliders[name].value = value
    assert drawn(kernel)[0, 0].tolist() == [24, 0, 4, 1.5]

    kernel.path.write_text(comments.replace("to 9", "to 5").replace("(-1, 2e0)", "3") + code)
    assert kernel.refresh()  # The count is cut to its new limit, and a new default takes over.
    assert drawn(kernel)[0, 0].tolist() == [15, 0, 9, 1.5]

    for right, wrong, message in [
        ("slider gain", "slider gian", r"my-art.cl:2: .*no parameter gian.*did you mean 'gain'"),
        ("slider gain =", "slider =", "name the parameter"),
        ("slider gain =", "slider", "name the parameter"),
        ("gain = ", "gain ", "write `// slider gain = DEFAULT from LOW to HIGH`"),
        ("from 0 to 4", "from 2 to 4", "not between"),
        ("to 9", "to 256", "'256' is not a value for `uchar count`"),
        ("= 3", "= 2.5", "'2.5' is not a value"),
        ("= true", "= #ffffff", "a colour is a float3"),
        ("(-1, 2e0)", "false", "a switch is a scalar"),
        ("(-1, 2e0)", "1, 2, 3", "cannot be set to 3 numbers"),
        ("values are", "flag = false", "described twice"),
    ]:
        with pytest.raises(BuildError, match=message):
            read_sliders({"my-art.cl": comments.replace(right, wrong)}, kernel._slider_types, ())
    kernel.path.write_text(comments.replace("gain", "gian") + code)
    assert not kernel.refresh() and "gian" in kernel.error
    assert drawn(kernel)[0, 0].tolist() == [15, 0, 9, 1.5]


def test_headers_are_watched_even_before_they_exist(load, tmp_path):
    (tmp_path / "outer.h").write_text("#define SHADE 1\n")
    kernel = load('#include "outer.h"\n' + painting("SHADE"))
    (tmp_path / "outer.h").write_text('#include "inner.h"\n')
    assert not kernel.refresh()
    assert "inner.h" in kernel.error
    for shade in 2, 3:
        (tmp_path / "inner.h").write_text(f"#define SHADE {shade}\n")
        assert kernel.refresh()
        assert (drawn(kernel) == shade).all()


@pytest.mark.parametrize(
    ("blank", "complaint"), [(Path.unlink, "cannot read"), (lambda p: p.write_text(""), "no kernel")]
)
def test_a_file_may_be_briefly_empty_or_gone(load, monkeypatch, blank, complaint):
    clock = [0.0]
    monkeypatch.setattr(source_watch, "monotonic", lambda: clock[0])
    kernel = load(painting(1))
    blank(kernel.path)
    assert (kernel.refresh(), kernel.error) == (False, None)
    draft = kernel.path.with_suffix(".tmp")
    draft.write_text(painting(2))
    draft.replace(kernel.path)
    clock[0] += 5
    assert kernel.refresh()

    blank(kernel.path)
    assert (kernel.refresh(), kernel.error) == (False, None)
    clock[0] += 5
    assert not kernel.refresh()
    assert complaint in kernel.error
    assert (drawn(kernel) == 2).all()


def test_the_julia_set_has_its_symmetry_and_follows_the_mouse(ctx):
    kernel = render.PixelKernel(ctx, EXAMPLES / "julia.cl")
    still, moved = (drawn(kernel, (96, 54), "rgba8", mouse=(x, x, False)).astype(int) for x in (0, 30))
    assert np.abs(still - still[::-1, ::-1]).mean() < 0.5  # z and -z have one orbit
    assert np.abs(still - moved).mean() > 5


def test_the_gyroid_is_where_the_camera_looks(ctx):
    kernel = render.PixelKernel(ctx, EXAMPLES / "gyroid.cl")
    toward, away = (
        drawn(kernel, (96, 54), "rgba8", camera=render.Camera(position=(0, -4, 1), target=(0, y, z)))[20:34, 40:56, 0]
        for y, z in ((0, 0), (-8, 2))
    )
    assert toward.std() > 20 > 3 > away.std()
