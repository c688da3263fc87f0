"""Sharing in real OpenGL ES contexts, which are made through EGL. Shaders check what OpenGL holds."""

import ctypes
import functools
import os
import sys
from ctypes import byref, c_char_p, c_int, c_uint, c_void_p
from types import SimpleNamespace

import numpy as np
import pytest

import clarion
from clarion import gl
from clarion.gl import _api, _window_system
from clarion.gl._choice import choice_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has EGL")

REQUIRED = os.environ.get("CLARION_TEST_ROUTES", "egl:mapped egl:copy" if os.environ.get("CI") else "")
FORCED_VERSION = os.environ.get("MESA_GLES_VERSION_OVERRIDE")

TEXTURE_2D, TEXTURE_3D, TEXTURE_2D_ARRAY, CUBE_MAP = 0x0DE1, 0x806F, 0x8C1A, 0x8513
ARRAY_BUFFER, FRAMEBUFFER, RENDERBUFFER, COLOR_ATTACHMENT = 0x8892, 0x8D40, 0x8D41, 0x8CE0
RGBA8, RGBA32UI, RGBA, RGBA_INTEGER, STATIC_DRAW, NEAREST = 0x8058, 0x8D70, 0x1908, 0x8D99, 0x88E4, 0x2600
TYPES = {"i1": 0x1400, "u1": 0x1401, "i2": 0x1402, "u2": 0x1403, "i4": 0x1404, "u4": 0x1405, "f4": 0x1406, "f2": 0x140B}
ORDERS = [(0x1903, 0x8D94), (0x8227, 0x8228), (0x1907, 0x8D98), (RGBA, RGBA_INTEGER)]
FLOATS, NORM16 = "GL_EXT_color_buffer_float", "GL_EXT_texture_norm16"
# The internal format, the dtype, and what ES needs to read it: an extension, nothing, or None if that is never sure.
FORMATS = {
    "r8": (0x8229, "u1", ""), "rg8": (0x822B, "u1", ""), "rgb8": (0x8051, "u1", ""), "rgba8": (RGBA8, "u1", ""),
    "r16f": (0x822D, "f2", FLOATS), "rgba16f": (0x881A, "f2", FLOATS), "rgb16f": (0x881B, "f2", None),
    "r32f": (0x822E, "f4", FLOATS), "rg32f": (0x8230, "f4", FLOATS), "rgba32f": (0x8814, "f4", FLOATS),
    "rgb32f": (0x8815, "f4", None), "rgba8i": (0x8D8E, "i1", ""), "rg16ui": (0x823A, "u2", ""),
    "r32i": (0x8235, "i4", ""), "rgba32ui": (RGBA32UI, "u4", ""), "rgb16ui": (0x8D77, "u2", None),
    "rgba8_snorm": (0x8F97, "i1", None), "rgb8_snorm": (0x8F96, "i1", None), "rgba16": (0x805B, "u2", NORM16),
}  # fmt: skip


def unavailable(name, error):
    needed = any(each.startswith(name) for each in REQUIRED.split())
    (pytest.fail if needed else pytest.skip)(f"{name}: {error}")


class Es:
    """OpenGL ES by its own names, less `gl`. It shares no code with Clarion."""

    def __init__(self, egl):
        self._egl = egl
        self.extensions = set(ctypes.string_at(self.function("glGetString", c_void_p)(0x1F03)).decode().split())
        self.program = functools.cache(self._program)

    def function(self, name, result=c_int):
        function = ctypes.cast(self._egl.eglGetProcAddress(name.encode()), ctypes.CFUNCTYPE(result))
        function.argtypes = None
        return function

    def __getattr__(self, name):
        function = self.function("gl" + name)
        return lambda *words: function(*(c_void_p(w.ctypes.data) if isinstance(w, np.ndarray) else w for w in words))

    def new(self, family, target):
        name = c_uint()
        getattr(self, f"Gen{family}s")(1, byref(name))
        getattr(self, f"Bind{family}")(target, name)
        return name.value

    def integer(self, name):
        value = c_int()
        self.GetIntegerv(name, byref(value))
        return value.value

    def buffer(self, array):
        name = self.new("Buffer", ARRAY_BUFFER)
        self.BufferData(ARRAY_BUFFER, ctypes.c_ssize_t(array.nbytes), array, STATIC_DRAW)
        return name

    def texture(self, internal, pixels, *, target=TEXTURE_2D, integer=False, type=None, order=None, level=0, name=0):
        name = name or self.new("Texture", target)
        self.PixelStorei(0x0CF5, 1)
        layout = order or ORDERS[pixels.shape[-1] - 1][integer], type or TYPES[pixels.dtype.str[1:]]
        define = self.TexImage2D if target == TEXTURE_2D else self.TexImage3D
        define(target, level, internal, *pixels.shape[-2::-1], 0, *layout, pixels)
        for name_of_filter in 0x2800, 0x2801:
            self.TexParameteri(target, name_of_filter, NEAREST)
        assert not self.GetError()
        return name

    def renderbuffer(self, internal, size, samples=0):
        name = self.new("Renderbuffer", RENDERBUFFER)
        self.RenderbufferStorageMultisample(RENDERBUFFER, samples, internal, *size)
        return name

    def draw_into(self, renderbuffer, size):
        self.new("Framebuffer", FRAMEBUFFER)
        self.FramebufferRenderbuffer(FRAMEBUFFER, COLOR_ATTACHMENT, RENDERBUFFER, renderbuffer)
        self.Viewport(0, 0, *size)

    def read(self, size, dtype="u1"):
        pixels = np.zeros((size[1], size[0], 4), dtype)
        self.ReadPixels(0, 0, *size, ORDERS[3][dtype != "u1"], TYPES[dtype], pixels)
        return pixels

    def _program(self, vertex, fragment):
        program = self.CreateProgram()
        for kind, body in (0x8B31, vertex), (0x8B30, fragment):
            shader, text = self.CreateShader(kind), f"#version 300 es\nprecision highp float;precision highp int;{body}"
            self.ShaderSource(shader, 1, byref(c_char_p(text.encode())), None)
            self.CompileShader(shader)
            self.AttachShader(program, shader)
        self.LinkProgram(program)
        return program

    def sampled(self, texture, size, kind="f", target=TEXTURE_2D, level=0):
        """What a shader sees in a texture, as RGBA of float32, int32 or uint32."""
        shape = {TEXTURE_2D: "2D", TEXTURE_3D: "3D", TEXTURE_2D_ARRAY: "2DArray"}[target]
        at = "ivec2(gl_FragCoord)" if target == TEXTURE_2D else "ivec3(gl_FragCoord.xy, layer)"
        program = self.program(
            "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }",
            f"uniform highp {kind.strip('f')}sampler{shape} pixels; uniform int layer; out uvec4 bits; void main() "
            f"{{ bits = {'floatBitsToUint' if kind == 'f' else 'uvec4'}(texelFetch(pixels, {at}, {level})); }}",
        )
        self.UseProgram(program)
        self.BindTexture(target, texture)
        self.draw_into(self.renderbuffer(RGBA32UI, size[:2]), size[:2])
        layers = []
        for layer in range((*size, 1)[2]):
            self.Uniform1i(self.GetUniformLocation(program, b"layer"), layer)
            self.DrawArrays(4, 0, 3)
            layers.append(self.read(size[:2], "u4").view(kind + "4"))
        return np.reshape(layers, (*size[::-1], 4))

    def points(self, buffer, count, size):
        """The picture of a buffer's points, each of which is a position and then a colour."""
        self.draw_into(self.renderbuffer(RGBA8, size), size)
        self.Clear(0x4000)
        vertex = """layout(location = 0) in vec4 position; layout(location = 1) in vec4 color; out vec4 tint;
            void main() { gl_Position = position; gl_PointSize = 1.0; tint = color; }"""
        self.UseProgram(self.program(vertex, "in vec4 tint; out vec4 color; void main() { color = tint; }"))

        self.BindBuffer(ARRAY_BUFFER, buffer)
        for index in 0, 1:
            self.EnableVertexAttribArray(index)
            self.VertexAttribPointer(index, 4, TYPES["f4"], 0, 32, c_void_p(16 * index))
        self.DrawArrays(0, 0, count)
        for index in 0, 1:
            self.DisableVertexAttribArray(index)
        return self.read(size)


@pytest.fixture(scope="module")
def es():
    try:
        egl = ctypes.CDLL("libEGL.so.1")
    except OSError as error:
        unavailable("egl", error)
    egl.eglGetProcAddress.restype = egl.eglCreateContext.restype = c_void_p
    list_devices = ctypes.CFUNCTYPE(c_int, c_int, c_void_p, c_void_p)(egl.eglGetProcAddress(b"eglQueryDevicesEXT"))
    open_display = ctypes.CFUNCTYPE(c_void_p, c_uint, c_void_p, c_void_p)
    device, config, count, api = c_void_p(), c_void_p(), c_int(), egl.eglQueryAPI()
    list_devices(1, byref(device), byref(count))
    display = c_void_p(open_display(egl.eglGetProcAddress(b"eglGetPlatformDisplayEXT"))(0x313F, device, None))
    egl.eglInitialize(display, None, None)
    egl.eglBindAPI(0x30A0)
    egl.eglChooseConfig(display, (c_int * 5)(0x3033, 1, 0x3040, 0x40, 0x3038), byref(config), 1, byref(count))
    context = c_void_p(egl.eglCreateContext(display, config, None, (c_int * 3)(0x3098, 3, 0x3038)))
    if not context or not egl.eglMakeCurrent(display, None, None, context):
        unavailable("egl", f"no OpenGL ES 3 context: error {egl.eglGetError():#x}")
    yield Es(egl)
    egl.eglMakeCurrent(display, None, None, None)
    egl.eglDestroyContext(display, context)
    egl.eglBindAPI(api)


@pytest.fixture(scope="module", params=["khr", "external", "mapped", "copy"])
def routed(request, es):
    try:
        ctx = gl.context(route=request.param)
    except gl.SharingError as error:
        if request.param == "mapped" and "GL_EXT_buffer_storage" not in es.extensions:
            pytest.skip(str(error))
        unavailable(f"egl:{request.param}", error)
    api = choice_for(ctx).api
    assert api.is_es
    if FORCED_VERSION:
        forced = tuple(map(int, FORCED_VERSION.split(".")))
        assert api.version == forced or "llvmpipe" not in api.renderer
        api.version = forced  # Other drivers have no such override, but can still run the code for that version.
    return ctx


@pytest.fixture
def ctx(es, routed):
    yield routed
    assert not es.GetError()
    # Some drivers would run these all the same. A function becomes an attribute when it is first called.
    api = choice_for(routed).api
    missing = {"GetBufferSubData", "GetTexImage"} | ({"GetTexLevelParameteriv"} if api.version < (3, 1) else set())
    assert not missing & set(vars(api))


def noise(shape, dtype, seed=0):
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "f":
        return random.normal(0, 100, shape).astype(dtype)
    return random.integers(-np.iinfo(dtype).max * (dtype[0] == "i"), np.iinfo(dtype).max, shape, dtype, endpoint=True)


def swapped(shared, pixels):
    """Writes these pixels, and gives those that were there."""
    with shared.acquire() as image:
        before = image.read()
        image.write(pixels.reshape(before.shape))
    return before.reshape(pixels.shape)


@pytest.mark.parametrize("owner", ["clarion", "user"])
def test_points_are_drawn_where_a_kernel_put_them(es, ctx, owner):
    place = ctx.program("""
        kernel void place(global float4 *vertices, int frame) {
            int column = get_global_id(0), row = (column + frame) % 8;
            vertices[2 * column] = (float4)((column + 0.5f) / 8 - 1, (row + 0.5f) / 4 - 1, 0, 1);
            vertices[2 * column + 1] = (float4)(column, row, frame, 255) / 255;
        }""").place
    if owner == "clarion":
        shared = gl.SharedBuffer(ctx, 32, clarion.float4)
        assert shared.zero_copy == (shared.route != "copy")
    else:
        shared = gl.share_buffer(ctx, es.buffer(np.zeros((32, 4), "f4")), clarion.float4)
    for frame in range(20):
        with shared.acquire("write") as vertices:
            place[16](vertices, frame)
        expected = np.zeros((8, 16, 4), "u1")
        for column in range(16):
            expected[(column + frame) % 8, column] = column, (column + frame) % 8, frame, 255
        np.testing.assert_array_equal(es.points(shared.glo, 16, (16, 8)), expected)


@pytest.mark.parametrize("owner", ["clarion", "user", "immutable"])
def test_a_kernel_reads_what_opengl_wrote(es, ctx, owner):
    if owner == "immutable":
        if "GL_EXT_buffer_storage" not in es.extensions:
            pytest.skip("this ES has no immutable buffers")
        name = es.new("Buffer", ARRAY_BUFFER)
        es.BufferStorageEXT(ARRAY_BUFFER, ctypes.c_ssize_t(404), None, 0)
    else:
        name = es.buffer(np.zeros(101, "i4"))
    shared = gl.SharedBuffer(ctx, 101, "i4") if owner == "clarion" else gl.share_buffer(ctx, name, "i4")
    for frame in range(20):
        es.buffer(values := noise(101, "i4", frame))
        es.BindBuffer(0x8F37, shared.glo)
        es.CopyBufferSubData(ARRAY_BUFFER, 0x8F37, None, None, ctypes.c_ssize_t(404))
        with shared.acquire("read") as numbers:
            np.testing.assert_array_equal(numbers.read(), values)


@pytest.mark.parametrize("owner", ["clarion", "user"])
@pytest.mark.parametrize("format", FORMATS)
def test_formats_go_both_ways_or_say_why_not(es, ctx, format, owner):
    internal, dtype, needs = FORMATS[format]
    channels, integer = len(format) - len(format.lstrip("rgba")), format.endswith("i")
    first, second = (noise((3, 5, channels), dtype, seed) for seed in (0, 1))
    if needs == NORM16 and NORM16 not in es.extensions:
        with pytest.raises(gl.SharingError, match=NORM16):
            gl.SharedTexture(ctx, (5, 3), format)
        return
    if format.endswith("snorm") and "rgba8_snorm" not in ctx.image_formats():
        pytest.skip("the device has no such images")
    if owner == "clarion":
        shared = gl.SharedTexture(ctx, (5, 3), format)
        with shared.acquire("write") as image:
            image.write(first.squeeze())
    else:
        try:
            shared = gl.share_texture(ctx, es.texture(internal, first, integer=integer))
        except gl.SharingError as error:  # ES 3.0 describes a texture only as a framebuffer's attachment
            assert FORCED_VERSION == "3.0" and format.endswith("snorm") and "may need OpenGL ES 3.1" in str(error)
            return
    assert (shared.size, shared.format) == ((5, 3), format)
    try:
        np.testing.assert_array_equal(swapped(shared, second), first)
    except gl.SharingError as error:
        assert needs != "" and needs not in es.extensions, error
        assert 'acquire it with "write"' in str(error) and (needs or "") in str(error)
        with shared.acquire("write") as image:
            image.write(second.squeeze())
    seen = es.sampled(shared.glo, (5, 3), dtype[0] if integer else "f")[..., :channels]
    if integer or dtype[0] == "f":
        np.testing.assert_array_equal(seen, second)
    else:
        np.testing.assert_allclose(seen, second / np.iinfo(dtype).max, atol=0.3 / np.iinfo(dtype).max)


@pytest.mark.parametrize(
    ("internal", "type", "bits"),
    [
        (0x8D62, 0x8363, (5, 6, 5)),
        (0x8056, 0x8033, (4, 4, 4, 4)),
        (0x8059, 0x8368, (10, 10, 10, 2)),
        (0x906F, 0x8368, (10, 10, 10, 2)),
    ],
)
def test_packed_formats_have_wide_channels(es, ctx, internal, type, bits):
    integer, largest = internal == 0x906F, 2 ** np.array(bits) - 1
    first, second = np.random.default_rng(0).integers(0, largest + 1, (2, 3, 5, len(bits)))
    shifts = (0, 10, 20, 30) if sum(bits) == 32 else 16 - np.cumsum(bits)
    words = (first << shifts).sum(axis=-1, keepdims=True).astype(f"u{sum(bits) // 8}")
    shared = gl.share_texture(ctx, es.texture(internal, words, type=type, order=ORDERS[len(bits) - 1][integer]))
    with shared.acquire("read") as image:
        dtype = image.dtype  # bytes, where a driver stores 8 bits for each channel
    scale = 1 if integer else (255 if dtype == "u1" else 1) / largest
    before = swapped(shared, (second * scale + 0.5 * (dtype == "u1")).astype(dtype))
    np.testing.assert_allclose(before / scale, first, atol=0.25)
    seen = es.sampled(shared.glo, (5, 3), "u" if integer else "f")[..., : len(bits)]
    np.testing.assert_allclose(seen * (1 if integer else largest), second, atol=0.25)


def test_packed_floats_keep_their_range(es, ctx):
    first, second = 2 ** np.random.default_rng(0).integers(-8, 8, (2, 3, 5, 3)).astype("f4")
    shared = gl.share_texture(ctx, es.texture(0x8C3A, first))
    if FLOATS in es.extensions:
        np.testing.assert_array_equal(swapped(shared, first), first)
    with shared.acquire("write") as image:
        image.write(second)
    np.testing.assert_array_equal(es.sampled(shared.glo, (5, 3))[..., :3], second)


@pytest.mark.parametrize("internal", [RGBA, 0x8C43])
def test_unsized_and_srgb_textures_are_their_bytes(es, ctx, internal):
    first, second = noise((2, 3, 5, 4), "u1")
    shared = gl.share_texture(ctx, es.texture(internal, first))
    np.testing.assert_array_equal(swapped(shared, second), first)
    np.testing.assert_array_equal(swapped(shared, first), second)


@pytest.mark.parametrize("target", [TEXTURE_3D, TEXTURE_2D_ARRAY])
def test_volumes_and_arrays(es, ctx, target):
    first, second = noise((2, 4, 3, 5, 3), "u1")
    shared = gl.share_texture(ctx, es.texture(0x8051, first, target=target))
    assert shared.size == (5, 3, 4) == gl.SharedTexture(ctx, (5, 3, 4), "r32f").size
    np.testing.assert_array_equal(swapped(shared, second), first)
    np.testing.assert_allclose(es.sampled(shared.glo, (5, 3, 4), target=target)[..., :3] * 255, second, atol=0.3)


@pytest.mark.parametrize("size", [(1, 1), (2048, 1), (2, 1001)])
def test_the_size_is_found(es, ctx, size):
    assert gl.share_texture(ctx, es.texture(RGBA8, noise((*size[::-1], 4), "u1"))).size == size


def test_a_mip_level_alone_changes(es, ctx):
    top, (first, second) = noise((8, 16, 4), "u1"), noise((2, 2, 4, 4), "u1")
    name = es.texture(RGBA8, top)
    with pytest.raises(gl.SharingError, match=r"level 2 .* build its mipmaps"):
        gl.share_texture(ctx, name, level=2)
    es.GenerateMipmap(TEXTURE_2D)
    es.texture(RGBA8, first, level=2, name=name)
    es.TexParameteri(TEXTURE_2D, 0x2801, 0x2700)  # so that a shader can reach the level
    np.testing.assert_array_equal(swapped(gl.share_texture(ctx, name, level=2), second), first)
    np.testing.assert_allclose(es.sampled(name, (4, 2), level=2) * 255, second, atol=0.3)
    np.testing.assert_allclose(es.sampled(name, (16, 8)) * 255, top, atol=0.3)


@pytest.mark.parametrize("format", ["rgba8", "rgb8"])
def test_write_takes_a_buffer_of_pixels(es, ctx, format):
    pixels, shared = noise((3, 5, 4), "u1"), gl.SharedTexture(ctx, (5, 3), format)
    shared.write(ctx.buffer(pixels))
    np.testing.assert_allclose(es.sampled(shared.glo, (5, 3))[..., :3] * 255, pixels[..., :3], atol=0.3)


@pytest.mark.parametrize("internal", [RGBA8, 0x8051, 0x8C43])
def test_renderbuffers(es, ctx, internal):
    name, channels = es.renderbuffer(internal, (6, 4)), 3 if internal == 0x8051 else 4
    es.draw_into(name, (6, 4))
    es.ClearBufferfv(0x1800, 0, np.array([1, 0, 1, 1], "f4"))
    pixels = noise((4, 6, channels), "u1")
    assert (swapped(gl.share_renderbuffer(ctx, name), pixels) == (255, 0, 255, 255)[:channels]).all()
    np.testing.assert_array_equal(es.read((6, 4))[..., :channels], pixels)


def test_a_renderbuffer_of_our_own(es, ctx):
    with pytest.raises(gl.SharingError, match="use rgba32f"):
        gl.SharedRenderbuffer(ctx, (3, 2), "rgb32f")
    if FLOATS not in es.extensions:
        with pytest.raises(gl.SharingError, match=FLOATS):
            gl.SharedRenderbuffer(ctx, (3, 2), "r16f")
    for format in ["rg16ui"] + ["r16f"] * (FLOATS in es.extensions):
        first, second = noise((2, 2, 3, format.index("1")), FORMATS[format][1])
        with gl.SharedRenderbuffer(ctx, (3, 2), format) as shared:
            swapped(shared, first)
            np.testing.assert_array_equal(swapped(shared, second), first)


def test_a_float_texture_of_our_own_can_be_sampled_as_it_comes(es, ctx):
    shared = gl.SharedTexture(ctx, (2, 2), "rgba32f")
    with shared.acquire("write") as image:
        image.fill((2, 3, 4, 5))
    assert (es.sampled(shared.glo, (2, 2)) == (2, 3, 4, 5)).all()


def test_what_cannot_be_shared_has_a_remedy(es, ctx):
    def stored(target, internal):
        name = es.new("Texture", target)
        es.TexStorage2D(target, 1, internal, 4, 4)
        return name

    for share, name, remedy in [
        (gl.share_texture, stored(TEXTURE_2D, 0x81A5), "R32F"),
        (gl.share_texture, stored(TEXTURE_2D, 0x9278), "compressed.*RGBA8"),
        (gl.share_texture, stored(CUBE_MAP, RGBA8), "not a 2D, 3D"),
        (gl.share_texture, es.new("Texture", TEXTURE_2D), "has no storage"),
        (gl.share_renderbuffer, es.renderbuffer(0x81A5, (2, 2)), "R32F"),
        (gl.share_renderbuffer, es.renderbuffer(RGBA8, (2, 2), samples=4), "resolve it"),
    ]:
        with pytest.raises(gl.SharingError, match=remedy):
            share(ctx, name)
    shared = gl.share_texture(ctx, name := stored(TEXTURE_2D, RGBA8))
    es.DeleteTextures(1, byref(c_uint(name)))
    with pytest.raises(gl.SharingError, match="deleted or resized"), shared.acquire():
        pass


def test_the_users_state_neither_matters_nor_changes(es, ctx):
    first, second = noise((2, 3, 5, 3), "u1")
    texture, renderbuffer = es.texture(0x8051, first), es.renderbuffer(RGBA8, (2, 2))
    es.new("Texture", TEXTURE_2D)
    es.draw_into(es.renderbuffer(RGBA8, (2, 2)), (2, 2))
    buffer, targets = es.buffer(np.zeros(64, "u1")), (0x8F36, 0x8F37, 0x88EB, 0x88EC)
    pixel_store = {0x0D02: 9, 0x0D03: 1, 0x0D04: 1, 0x0CF2: 9, 0x0CF3: 2}
    if "GL_ANGLE_pack_reverse_row_order" in es.extensions:
        pixel_store[0x93A4] = 1
    queries = *pixel_store, 0x0D05, 0x0CF5, 0x8F36, 0x8F37, 0x88ED, 0x88EF, 0x8069, 0x8CA6, 0x8CAA, 0x8CA7, 0x0C11

    def meddle(on):
        for target in targets:
            es.BindBuffer(target, buffer * on)
        for name, value in pixel_store.items():
            es.PixelStorei(name, value * on)
        (es.Enable if on else es.Disable)(0x0C11)

    meddle(True)
    try:
        before = list(map(es.integer, queries))
        seen = swapped(gl.share_texture(ctx, texture), second)
        with gl.acquire(gl.share_renderbuffer(ctx, renderbuffer), gl.SharedBuffer(ctx, 4, "f4")):
            gl.SharedTexture(ctx, (2, 2))
        assert list(map(es.integer, queries)) == before
    finally:
        meddle(False)
    np.testing.assert_array_equal(seen, first)
    np.testing.assert_allclose(es.sampled(texture, (5, 3))[..., :3] * 255, second, atol=0.3)


def test_a_board_with_an_old_egl_and_no_libgl(es, monkeypatch):
    """Before EGL 1.5, eglGetProcAddress may find only extensions."""
    loaded, egl = [], ctypes.CDLL("libEGL.so.1")
    find = egl.eglGetProcAddress
    find.restype = c_void_p
    egl.eglGetProcAddress = lambda name: find(name) if name.endswith((b"EXT", b"KHR")) else None
    monkeypatch.setattr(
        _window_system, "_load", lambda name: loaded.append(name) or (egl if "EGL" in name else ctypes.CDLL(name))
    )
    first, second = noise((2, 3, 5, 4), "u1")
    np.testing.assert_array_equal(swapped(gl.share_texture(gl.context(), es.texture(RGBA8, first)), second), first)
    assert set(loaded) == {"libEGL.so.1", "libGLESv2.so.2"}


@pytest.mark.parametrize("version", [b"OpenGL ES 2.0 Mesa 22.3.6", b"OpenGL ES-CM 1.1", b"3.1 Mesa 22.3.6"])
def test_an_older_context_is_refused(version):
    text = ctypes.create_string_buffer(version)
    get_string = ctypes.CFUNCTYPE(c_void_p, c_uint)(lambda name: ctypes.addressof(text))
    with pytest.raises(gl.SharingError, match=f"OpenGL ES 3.0 or later, but this context is {version.decode()}"):
        _api.Api(SimpleNamespace(address_of=lambda name: ctypes.cast(get_string, c_void_p).value))


BARE = FLOATS, NORM16, "GL_EXT_color_buffer_half_float", "GL_EXT_buffer_storage", "GL_OES_texture_float_linear"


@pytest.mark.skipif(bool(FORCED_VERSION), reason="this is the inner run")
@pytest.mark.parametrize(
    ("version", "without"), [("3.0", ()), ("3.1", BARE), ("3.0", BARE)], ids=["3.0", "3.1-bare", "3.0-bare"]
)
def test_all_of_this_in_an_older_es(es, python, version, without):
    """Mesa reads its overrides once, so each needs a process."""
    overrides = {"MESA_GLES_VERSION_OVERRIDE": version, "MESA_EXTENSION_OVERRIDE": " ".join(f"-{e}" for e in without)}
    result = python("-m", "pytest", "-q", "--tb=short", "-p", "no:cacheprovider", __file__, **overrides)
    assert result.returncode == 0 and "passed" in result.stdout, result.stdout + result.stderr
