import numpy as np
import pyopencl as cl
import pytest

import clarion
from clarion import ArgumentError, DeviceError

SOURCE = """
#define XY (int2)(get_global_id(0), get_global_id(1))
#define XYZ (int4)(XY, get_global_id(2), 0)
#define AT (get_global_id(0) + get_global_size(0) * (get_global_id(1) + get_global_size(1) * get_global_id(2)))
constant sampler_t exact = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_NONE | CLK_FILTER_NEAREST;
kernel void get_1d(image1d_t image, global float4 *out) { out[AT] = read_imagef(image, exact, XY.x); }
kernel void get_2d(image2d_t image, global float4 *out) { out[AT] = read_imagef(image, exact, XY); }
kernel void get_3d(image3d_t image, global float4 *out) { out[AT] = read_imagef(image, exact, XYZ); }
kernel void get_1d_array(image1d_array_t image, global float4 *out) { out[AT] = read_imagef(image, exact, XY); }
kernel void get_2d_array(image2d_array_t image, global float4 *out) { out[AT] = read_imagef(image, exact, XYZ); }
kernel void number(write_only image2d_t image) { write_imageui(image, XY, (uint4)(XY.x, XY.y, 7, 9)); }
kernel void sample(image2d_t image, sampler_t how, float2 at, global float *out) {
    *out = read_imagef(image, how, at).x;
}
"""
SIZES = {"1d": (7,), "2d": (5, 3), "3d": (5, 3, 2), "1d_array": (5, 3), "2d_array": (5, 3, 2)}


@pytest.fixture(scope="module")
def program(ctx):
    return ctx.program(SOURCE)


def noise(shape, dtype):
    rng, dtype = np.random.default_rng(1), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.normal(size=shape).astype(dtype)
    return rng.integers(np.iinfo(dtype).min + (dtype.kind == "i"), np.iinfo(dtype).max, shape, dtype, endpoint=True)


def test_three_channels_round_trip_and_look_opaque(ctx, program):
    pixels, seen = noise((3, 5, 3), "u1"), ctx.empty((3, 5), clarion.float4)
    image = ctx.image(pixels)
    assert (image.size, image.shape, image.kind, image.format) == ((5, 3), (3, 5, 3), "2d", "rgb8")
    np.testing.assert_array_equal(image.read(), pixels)
    program.get_2d[image.size](image, seen)
    np.testing.assert_allclose(seen.read(), np.dstack([pixels / 255, np.ones((3, 5))]), atol=1e-6)


@pytest.mark.parametrize("kind", SIZES)
def test_every_format_is_written_filled_and_read(ctx, kind):
    formats = ctx.image_formats(kind)
    assert {"rgba8", "r8", "rg16f", "rgb32f", "rgba16f", "r32f", "rgba8ui", "r32i"} <= set(formats)
    for format in formats:
        image = ctx.empty_image(SIZES[kind], format, kind=kind)
        assert (image.size, image.kind, image.format) == (SIZES[kind], kind, format)
        pixels = noise(image.shape, format.dtype)
        image.write(pixels)
        np.testing.assert_array_equal(image.read_async().result(), pixels, format)
        last = pixels[(-1,) * len(image.size)]
        image.fill(last)
        np.testing.assert_array_equal(image.read(), np.broadcast_to(last, image.shape), format)


@pytest.mark.parametrize("kind", SIZES)
def test_a_kernel_finds_each_pixel_in_its_place(ctx, program, kind):
    pixels = noise((*SIZES[kind][::-1], 2), "f4")
    image, seen = ctx.image(pixels, kind=kind), ctx.empty(pixels.shape[:-1], clarion.float4)
    program[f"get_{kind}"][image.size](image, seen)
    np.testing.assert_array_equal(seen.read()[..., :2], pixels)
    assert (seen.read()[..., 2:] == (0, 1)).all()


def test_a_kernel_writes_rows_from_the_first(ctx, program):
    image = ctx.empty_image((5, 3), "rgba8ui")
    program.number[5, 3](image)
    assert image.read().tolist() == [[[x, y, 7, 9] for x in range(5)] for y in range(3)]


@pytest.mark.parametrize(
    ("shape", "dtype", "kind", "format"),
    [
        ((6,), "f4", "1d", "r32f"),
        ((3, 4), "u2", "2d", "r16"),
        ((3, 5, 1), "i2", "2d", "r16i"),
        ((3, 5, 2), ">f4", "2d", "rg32f"),
        ((3, 5, 4), "f8", "2d", "rgba32f"),
        ((2, 3, 5, 4), "f2", "3d", "rgba16f"),
    ],
)
def test_kind_and_format_follow_from_the_array(ctx, shape, dtype, kind, format):
    pixels = np.arange(np.prod(shape)).astype(dtype).reshape(shape[::-1]).T
    image = ctx.image(pixels)
    assert (image.kind, image.format, image.read().shape) == (kind, format, shape)
    np.testing.assert_array_equal(image.read(), pixels)


@pytest.mark.parametrize("channels", [3, 4])
def test_a_part_is_written_and_out_may_be_strided(ctx, channels):
    expected, patch = np.zeros((4, 6, channels), "u1"), noise((2, 3, channels), "u1")
    image = ctx.image(expected)
    image.write(patch, offset=(3, 1))
    image.write(patch[:0], offset=(0, 0))
    expected[1:3, 3:] = patch
    for out in np.empty_like(expected), np.empty((8, 6, channels), "u1")[::2]:
        assert image.read(out) is out
        np.testing.assert_array_equal(out, expected)


@pytest.mark.parametrize("kind", SIZES)
def test_copies_between_images_and_buffers(ctx, kind):
    pixels = noise((*SIZES[kind][::-1], 3), "f4")
    first, buffer = ctx.image(pixels, kind=kind), ctx.empty(pixels.shape[:-1], clarion.float3)
    second, third = (ctx.empty_image(first.size, "rgb32f", kind=kind) for _ in range(2))
    first.copy_to(first)
    first.copy_to(second)
    second.copy_to(buffer)
    third.copy_from(buffer)
    np.testing.assert_array_equal(buffer.read(), pixels)
    np.testing.assert_array_equal(third.read(), pixels)


@pytest.mark.parametrize(
    ("options", "x", "expected"),
    [
        ({}, 1.9, 20),
        ({}, 9, 40),
        ({"filter": "linear"}, 1.75, 22.5),
        ({"address": "clamp"}, 9, 0),
        ({"normalized": True}, 0.6, 30),
        ({"normalized": True, "address": "repeat"}, 1.1, 10),
        ({"normalized": True, "address": "mirrored_repeat"}, 1.1, 40),
    ],
)
def test_samplers(ctx, program, options, x, expected):
    out = ctx.zeros(1, "f4")
    program.sample[1](ctx.image(np.float32([[10, 20, 30, 40]])), ctx.sampler(**options), (x, 0.5), out)
    assert out.read()[0] == pytest.approx(expected)


def test_bad_input_is_named(ctx):
    image = ctx.empty_image((5, 3), "rgb8")
    for call, message in [
        (lambda: ctx.image(np.zeros((3, 4, 5), "u1")), "give kind="),
        (lambda: ctx.image(np.zeros((0, 4), "u1")), "at least one pixel"),
        (lambda: ctx.image(np.zeros((3, 4), "c8")), "no image format holds complex64"),
        (lambda: ctx.image(np.zeros((3, 4, 3), "u1"), format="rgba8"), "rgba8 has 4 channels.*has 3"),
        (lambda: ctx.image(np.zeros((3, 4)), format="r8"), "r8 holds uint8: float64"),
        (lambda: ctx.image([[2**40]]), "does not fit int32"),
        (lambda: ctx.empty_image((4, 4), "rgba9"), "not an image format"),
        (lambda: ctx.empty_image((4, 4), kind="cube"), "kind is one of"),
        (lambda: ctx.empty_image((4, 4), kind="3d"), r"\(width, height, depth\)"),
        (lambda: ctx.empty_image((4, 0)), "at least 1"),
        (lambda: ctx.empty_image((4, 4, 4, 4)), "1 to 3"),
        (lambda: image.write(np.zeros((5, 3, 3), "u1")), r"\(5, 3, 3\) does not suit.*\(3, 5, 3\)"),
        (lambda: image.write(7), "does not suit"),
        (lambda: image.write(np.zeros((2, 2, 3), "u1"), offset=(4, 0)), "do not fit"),
        (lambda: image.read(np.zeros((3, 5, 4), "u1")), "out must be"),
        (lambda: image.fill((1, 2)), "cannot fill"),
        (lambda: image.fill(256), "256 does not fit"),
        (lambda: image.copy_to(ctx.empty_image((3, 5), "rgb8")), "must match"),
        (lambda: image.copy_to(ctx.empty((30, 3), "u1")), "stored as 4 uint8"),
        (lambda: image.copy_to(ctx.empty(15, clarion.float4)), "stored as 4 uint8"),
        (lambda: image.copy_from(ctx.empty(14, clarion.uchar4)), "60 bytes.*56"),
        (lambda: image.copy_to(np.zeros(60, "u1")), "an Image or a Buffer"),
        (lambda: ctx.sampler("cubic"), "nearest, linear"),
        (lambda: ctx.sampler(address="repeat"), "normalized=True"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()
    with pytest.raises(DeviceError, match="width is at most"):
        ctx.empty_image((10**7, 1))


def test_image_and_sampler_arguments_are_checked(ctx, program):
    image, out, other = ctx.empty_image((1, 1)), ctx.zeros(1, clarion.float4), clarion.Context(ctx.device)
    for call, message in [
        (lambda: program.get_3d[1](image, out), r'image3d_t image`: expected an Image of kind "3d", got .*2d'),
        (lambda: program.get_2d[1](out, out), "expected an Image, got <Buffer"),
        (lambda: program.get_2d[1](None, out), "expected an Image, got None"),
        (lambda: program.get_2d[1](np.zeros((1, 1)), out), r"ctx\.image\(array\)"),
        (lambda: program.get_2d[1](image, image), "expected a Buffer of float4, got <Image.*image2d_t"),
        (lambda: program.get_2d[1](other.empty_image((1, 1)), out), "another context"),
        (lambda: program.sample[1](image, image, (0, 0), out), "expected a Sampler"),
        (lambda: program.sample[1](image, other.sampler(), (0, 0), out), "another context"),
    ]:
        with pytest.raises(ArgumentError, match=message):
            call()


def test_a_released_image_is_refused_and_its_memory_returned(ctx, program):
    in_use = clarion.compute._memory.allocation._bytes_in_use
    image, out = ctx.empty_image((64, 64)), ctx.zeros(1, clarion.float4)
    program.get_2d[1](image, out)
    before = in_use[ctx.device]
    image.release()
    assert before - in_use[ctx.device] >= 64 * 64 * 4
    for call in image.read, lambda: image.fill(0), lambda: program.get_2d[1](image, out):
        with pytest.raises(ArgumentError, match="released"):
            call()


@pytest.mark.parametrize("order", [cl.channel_order.RGBA, cl.channel_order.BGRA])
def test_an_adopted_image_keeps_its_access_and_hides_its_padding(ctx, program, order):
    format = cl.ImageFormat(order, cl.channel_type.UNORM_INT8)
    image = clarion.Image(ctx, cl.create_image(ctx._raw, cl.mem_flags.READ_ONLY, format, (5, 3)), channels=3)
    pixels, seen = noise((3, 5, 3), "u1"), ctx.empty((3, 5), clarion.float4)
    image.write(pixels)
    program.get_2d[5, 3](image, seen)
    np.testing.assert_allclose(seen.read()[..., :3], pixels / 255, atol=1e-6)
    np.testing.assert_array_equal(image.read(), pixels)
    image.fill((1, 2, 3))
    assert (image.read() == (1, 2, 3)).all()
    with pytest.raises(ArgumentError, match="write_only image2d_t image`: the image is read_only"):
        program.number[5, 3](image)


def test_a_kernel_lists_its_parameters(program):
    assert [(each.name, each.kind, each.type, each.declaration) for each in program.sample.parameters] == [
        ("image", "image", None, "read_only image2d_t image"),
        ("how", "sampler", None, "sampler_t how"),
        ("at", "value", clarion.float2, "float2 at"),
        ("out", "buffer", clarion.DataType("float", np.dtype("f4")), "global float *out"),
    ]
