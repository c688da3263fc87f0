"""Colour mapping, against NumPy."""

import cmap
import numpy as np
import pytest

import clarion
from clarion.render.colormap import ColorMapper

RNG = np.random.default_rng(0)
MAGENTA, RED, CYAN = [255, 0, 255, 255], [255, 0, 0, 255], [0, 255, 255, 255]
RAMP = ["#000000", "#ffffff"]


@pytest.fixture
def mapped(ctx):
    mapper = ColorMapper(ctx)
    return lambda *args, **options: mapper.map(*args, **options).read().astype(int)


def assert_levels(found, values, low=None, high=None):
    """Each value's place in the range, in 256ths."""
    values = np.asarray(values, "f8")
    low, high = values.min() if low is None else low, values.max() if high is None else high
    np.testing.assert_allclose(found, np.clip((values - low) / (high - low), 0, 1) * 255, atol=1)


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_the_automatic_range_finds_extremes_wherever_they_are(ctx, monkeypatch, kind):
    ColorMapper(ctx).map(np.zeros((1, 1), "f4"))  # builds for the true device
    monkeypatch.setattr(ctx.device, "kind", kind)
    mapper = ColorMapper(ctx)
    for shape in (1, 2), (3, 5), (131, 257):
        for lowest, highest in (0, -1), (-1, 0):
            values = RNG.random(shape, "f4")
            values.flat[lowest], values.flat[highest] = -1, 3
            assert_levels(mapper.map(ctx.buffer(values), RAMP).read()[..., 0], values)


def test_a_pyopencl_array_is_a_picture(ctx, mapped):
    values = RNG.random((3, 5), "f4")
    assert_levels(mapped(ctx.buffer(values).to_pyopencl(), RAMP)[..., 0], values)


def test_fixed_half_fixed_and_reversed_ranges(mapped):
    values = RNG.normal(size=(7, 9)).astype("f4")
    for ends in (-1, 1), (0, None), (None, 0.5), (1, -1), (None, None):
        assert_levels(mapped(values, RAMP, ends)[..., 0], values, *ends)
    assert not mapped(values, RAMP, (100, None))[..., 0].any()
    assert not mapped(np.full((2, 2), 7, "f4"), RAMP)[..., 0].any()
    assert_levels(mapped(values * 1e38 / 2, RAMP, (-3e38, 3e38))[..., 0], values / 2, -3, 3)


def test_named_maps_and_stops(mapped, caplog):
    ramp = np.arange(256, dtype="f4")[None]
    assert mapped(ramp)[0, [0, -1]].tolist() == [[0x44, 0x01, 0x54, 255], [0xFD, 0xE7, 0x25, 255]]  # viridis
    assert mapped(ramp, "RdBu_r")[0, 0].tolist() == [5, 48, 97, 255] and not caplog.records
    for name in "magma", "inferno", "plasma", "cividis", "turbo", "coolwarm", "twilight", "gray", "magma_r":
        np.testing.assert_allclose(mapped(ramp, name)[0], 255 * cmap.Colormap(name)(ramp[0] / 255), atol=1)
    places = np.array([[0, 0.125, 0.25, 0.625, 1]], "f4")
    expected = [[255, 0, 0, 0], [127, 127, 0, 127], [0, 255, 0, 255], [0, 127, 127, 255], [0, 0, 255, 255]]
    found = mapped(places, {1: "#0000ff", 0: (1, 0, 0, 0), 0.25: "#00ff00"})
    np.testing.assert_allclose(found[0], expected, atol=2)


def test_what_is_not_finite_stands_out_and_leaves_the_range_alone(mapped):
    values = np.array([[np.nan, np.inf, -np.inf, 2, 4]], "f4")
    assert mapped(values, RAMP).tolist() == [[MAGENTA, RED, CYAN, [0, 0, 0, 255], [255] * 4]]
    assert mapped(values[:, :3], RAMP).tolist() == [[MAGENTA, RED, CYAN]]
    colors = np.zeros((1, 4, 4), "f4")
    colors[0, range(4), range(4)] = np.nan, np.inf, -np.inf, np.nan
    assert mapped(colors).tolist() == [[MAGENTA, RED, CYAN, MAGENTA]]
    assert mapped(np.ma.masked_equal(np.array([[1, 2]], "u1"), 2))[0, 1].tolist() == MAGENTA


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_channels_from_every_kind_of_holder(ctx, mapped, channels):
    values = RNG.uniform(-0.2, 1.2, (5, 7, channels)).astype("f4")
    vector = getattr(clarion, f"float{channels}") if channels > 1 else "f4"
    image, written = ctx.image(values, "2d"), ctx.buffer(values, vector, access="write_only")
    for picture in values, np.asfortranarray(values), ctx.buffer(values), ctx.buffer(values, vector), written, image:
        assert_levels(mapped(picture, RAMP, channel=channels - 1)[..., 1], values[..., -1])
        found = mapped(picture)
        if channels == 2:
            assert_levels(found[..., :2], values)
            assert not found[..., 2].any()
        elif channels > 2:
            assert_levels(found[..., :channels], values, 0, 1)
            assert_levels(mapped(picture, range=(0, 2))[..., :3], values[..., :3], 0, 2)
        assert channels == 4 or (found[..., 3] == 255).all()


def test_bytes_and_bools(ctx, mapped):
    colors = RNG.integers(0, 256, (6, 5, 4), "u1")
    np.testing.assert_array_equal(mapped(colors), colors)
    np.testing.assert_array_equal(mapped(ctx.image(colors[..., :3]))[..., :3], colors[..., :3])
    np.testing.assert_array_equal(mapped(colors[..., 0], RAMP, (0, 255))[..., 0], colors[..., 0])
    for mask in colors[..., 0] > 99, np.ones((2, 2), bool):
        np.testing.assert_array_equal(mapped(ctx.buffer(mask), RAMP)[..., 0], mask * 255)


@pytest.mark.long
@pytest.mark.parametrize("dtype", ["i8", "u8", ">f8", "g", "c8"])
def test_numbers_that_no_image_holds(mapped, dtype):
    dtype, steps = np.dtype(dtype), RNG.integers(0, 100, (5, 6))
    base = 0 if dtype.kind == "c" else 2**40  # where float32 could not tell the values apart
    values = steps * (0.6 + 0.8j) if dtype.kind == "c" else steps + base
    ends = (None, None) if dtype.kind == "f" else (base, base + 99)  # a fixed range compiles less
    assert_levels(mapped(values.astype(dtype), RAMP, ends)[..., 0], steps + base, *ends)


@pytest.mark.long
def test_every_format_of_image(ctx, mapped):
    for format in ctx.image_formats():
        image = ctx.empty_image((6, 5), format)
        values = RNG.integers(0, 120, image.shape).astype(image.dtype)
        image.write(values)
        last = mapped(image, RAMP, (0, 120), channel=format.channels - 1)
        assert_levels(last[..., 0], values.reshape(5, 6, -1)[..., -1], 0, 120)
        if format.channels > 2:
            rgb = values[..., 2::-1] if format == "bgra8" else values[..., :3]
            assert_levels(mapped(image, range=(0, 120))[..., :3], rgb, 0, 120)


def test_every_kind_of_image(ctx, mapped):
    values = RNG.random((5, 4, 6), "f4")
    assert_levels(mapped(ctx.image(values[0, 0], "1d"), RAMP)[..., 0], values[0, :1])
    assert_levels(mapped(ctx.image(values[0], "1d_array"), RAMP)[..., 0], values[0])
    for kind in "3d", "2d_array":
        assert_levels(mapped(ctx.image(values, kind), RAMP)[..., 0], values[2])
        assert_levels(mapped(ctx.image(values, kind), RAMP, layer=4)[..., 0], values[4])


def test_mistakes_are_named(ctx, mapped):
    plane = np.zeros((3, 3), "f4")
    for arguments, message in [
        (([[1, 2]],), "a Buffer, an Image or a NumPy array"),
        ((plane[0],), r"shape is \(height, width\).*not \(3,\)"),
        ((plane[:0],), r"not \(0, 3\)"),
        ((np.zeros((3, 3, 5)),), "1 to 4 channels"),
        ((ctx.zeros(9, clarion.float4),), "a row of float4"),
        ((plane.astype("U3"),), "holds numbers"),
        ((plane, "virdis"), "none is named 'virdis'"),
        ((plane, ["#000000"]), "at least two"),
        ((plane, ["#000000", "blue"]), "#rrggbb"),
        ((plane, {0: "#000000", 2: "#ffffff"}), "stop's place"),
        ((plane, 3), "expected a name"),
        ((np.zeros((3, 3, 3)), "magma"), "give channel="),
        ((plane, None, None, 1), "channels 0 to 0"),
        ((plane, None, None, None, 0), "has layers"),
        ((ctx.empty_image((2, 2, 2)), None, None, None, 2), "layers 0 to 1"),
        *(((plane, None, ends), "range: expected") for ends in (1, (1, 1), (0, np.nan), (0, 1e39), "01", (0, 1, 2))),
    ]:
        with pytest.raises(clarion.ArgumentError, match=message):
            mapped(*arguments)
