import ctypes
import os
from pathlib import Path

import numpy as np
import pytest

import clarion
from clarion import gl

DTYPES = {"f1": "u1", "f2": "f2", "f4": "f4", "u2": "u2", "i4": "i4"}


def noise(shape, dtype, seed=0):
    return np.random.default_rng(seed).integers(0, 250, shape).astype(dtype)


def exchanges(shared, read, before):
    """Whether OpenCL sees `before`, and OpenGL then sees each of two things that OpenCL writes."""
    first, second = (noise(before.shape, before.dtype, seed) for seed in (1, 2))
    with shared.acquire() as image:
        seen = image.read()
        image.write(first.reshape(seen.shape))
    arrived = read()
    with shared.acquire("write") as image:
        image.write(second.reshape(seen.shape))
    return (seen.tobytes(), arrived, read()) == (before.tobytes(), first.tobytes(), second.tobytes())


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize("kind", DTYPES)
def test_2d_formats(opengl, shared_ctx, channels, kind):
    pixels = noise((3, 5, channels), DTYPES[kind])
    texture = opengl.texture((5, 3), channels, pixels, dtype=kind)
    shared = gl.share_texture(shared_ctx, texture)
    assert shared.size == (5, 3)
    assert exchanges(shared, texture.read, pixels)
    assert shared.route == "khr" or not shared.zero_copy


@pytest.mark.parametrize("make", ["texture3d", "texture_array"])
def test_volumes_and_arrays(opengl, shared_ctx, make):
    pixels = noise((2, 3, 5, 4), "u1")
    texture = getattr(opengl, make)((5, 3, 2), 4, pixels)
    assert exchanges(gl.share_texture(shared_ctx, texture.glo), texture.read, pixels)


def test_a_mip_level_alone_changes(opengl, shared_ctx):
    top, pixels = noise((8, 16, 4), "u1"), noise((2, 4, 4), "u1")
    texture = opengl.texture((16, 8), 4, top)
    with pytest.raises(gl.SharingError, match=r"level 2 .* build its mipmaps"):
        gl.share_texture(shared_ctx, texture, level=2)
    texture.build_mipmaps()
    texture.write(pixels, level=2)
    assert exchanges(gl.share_texture(shared_ctx, texture, level=2), lambda: texture.read(level=2), pixels)
    assert texture.read() == top.tobytes()


def test_an_incomplete_texture_works(opengl, shared_ctx):
    pixels = noise((4, 4, 4), "u1")
    texture = opengl.texture((4, 4), 4, pixels)
    texture.filter = opengl.LINEAR_MIPMAP_LINEAR, opengl.LINEAR
    assert exchanges(gl.share_texture(shared_ctx, texture), texture.read, pixels)


def test_row_zero_is_y_zero_in_a_texture_of_our_own(opengl, shared_ctx):
    program = shared_ctx.program("""
        kernel void ramp(write_only image2d_t out) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            write_imagef(out, at, (float4)(at.x, at.y, 0, 1));
        }""")
    shared = gl.SharedTexture(shared_ctx, (7, 4), "rgba32f", levels=2)
    with shared.acquire("write") as image:
        program.ramp[image.size](image)
    texture = opengl.external_texture(shared.glo, (7, 4), 4, 0, "f4")
    seen = np.frombuffer(texture.read(), "f4").reshape(4, 7, 4)
    np.testing.assert_array_equal(seen[..., :2], np.indices((4, 7))[::-1].transpose(1, 2, 0))
    assert gl.share_texture(shared_ctx, shared, level=1).size == (3, 2)
    assert gl.SharedTexture(shared_ctx, (4, 3, 2), "r32f").size == (4, 3, 2)


def test_renderbuffers(opengl, shared_ctx):
    renderbuffer = opengl.renderbuffer((6, 4))
    frame = opengl.framebuffer([renderbuffer])
    frame.clear(1, 0, 0.2, 1)
    frame.use()
    frame.scissor = (0, 0, 1, 1)
    shared = gl.share_renderbuffer(shared_ctx, renderbuffer)
    assert exchanges(shared, lambda: frame.read(components=4), np.tile(np.array([255, 0, 51, 255], "u1"), (4, 6, 1)))
    with gl.SharedRenderbuffer(shared_ctx, (3, 2), "r32f") as own:
        with own.acquire("write") as image:
            image.fill(2.5)
        with own.acquire("read") as image:
            assert (image.read() == 2.5).all()


def test_what_cannot_be_shared_has_a_remedy(opengl, shared_ctx):
    for share, target, remedy in [
        (gl.share_texture, opengl.depth_texture((2, 2)), "R32F"),
        (gl.share_texture, opengl.texture_cube((2, 2), 4), "not a 2D, 3D"),
        (gl.share_renderbuffer, opengl.depth_renderbuffer((2, 2)), "R32F"),
        (gl.share_renderbuffer, opengl.renderbuffer((2, 2), samples=4), "resolve it"),
    ]:
        with pytest.raises(gl.SharingError, match=remedy):
            share(shared_ctx, target)
    assert opengl.error == "GL_NO_ERROR"


def test_the_users_state_neither_matters_nor_changes(opengl, shared_ctx, raw_gl):
    pixels = noise((3, 5, 3), "u1")
    texture, bystander, buffer = opengl.texture((5, 3), 3, pixels), opengl.texture((1, 1), 4), opengl.buffer(reserve=64)
    renderbuffer = opengl.renderbuffer((2, 2))
    opengl.framebuffer([opengl.renderbuffer((2, 2))]).use()
    bystander.use(3)
    buffer_targets, pixel_store = (0x8F36, 0x8F37, 0x88EB, 0x88EC), {0x0D02: 9, 0x0CF2: 9, 0x0CF3: 2, 0x0D04: 1}
    for target in buffer_targets:
        raw_gl.glBindBuffer(target, buffer.glo)
    for name, value in pixel_store.items():
        raw_gl.glPixelStorei(name, value)
    raw_gl.glEnable(0x0C11)

    def state():
        names = [
            *pixel_store,
            0x0D05,
            0x0CF5,
            0x8F36,
            0x8F37,
            0x88ED,
            0x88EF,
            0x8069,
            0x84E0,
            0x8CA6,
            0x8CAA,
            0x8CA7,
            0x0C11,
        ]
        values = [ctypes.c_int() for _ in names]
        for name, value in zip(names, values, strict=True):
            raw_gl.glGetIntegerv(name, ctypes.byref(value))
        return [value.value for value in values]

    before = state()
    shared = gl.share_texture(shared_ctx, texture), gl.share_renderbuffer(shared_ctx, renderbuffer)
    with gl.acquire(*shared, gl.SharedBuffer(shared_ctx, 4, "f4"), gl.SharedTexture(shared_ctx, (2, 2))) as (image, *_):
        seen = image.read()
    after = state()
    for name in pixel_store:
        raw_gl.glPixelStorei(name, 0)
    for target in buffer_targets:
        raw_gl.glBindBuffer(target, 0)
    raw_gl.glDisable(0x0C11)
    assert after == before and opengl.error == "GL_NO_ERROR"
    assert seen.tobytes() == texture.read() == pixels.tobytes()


def test_200_resizes_keep_contents_and_memory(opengl, shared_ctx):
    def usage():
        return int(Path("/proc/self/statm").read_text().split()[1]) * 4096, len(os.listdir("/proc/self/fd"))  # noqa: PTH208

    picture = noise((720, 720, 4), "u1")
    for resize in range(200):
        if resize == 20:
            memory, descriptors = usage()
        pixels = picture[: 500 + resize, : 700 - resize]
        texture = opengl.texture(pixels.shape[1::-1], 4)
        with gl.share_texture(shared_ctx, texture) as shared:
            shared.write(shared_ctx.buffer(pixels))
        assert texture.read() == pixels.tobytes()
        texture.release()
    assert usage()[0] - memory < 60e6  # a leak would take 250 MB or more
    assert usage()[1] - descriptors < 10


def test_a_wrong_format_or_size_is_named(shared_ctx):
    with pytest.raises(clarion.ArgumentError, match="not a pixel format"):
        gl.SharedTexture(shared_ctx, (2, 2), "rgba7")
    with pytest.raises(gl.SharingError, match="cannot make a texture of size"):
        gl.SharedTexture(shared_ctx, (10**6, 2))
