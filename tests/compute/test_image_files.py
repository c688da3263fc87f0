import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import clarion


def random_image(ctx, format):
    """An image, and its colours as a kernel reads them."""
    random, shape = np.random.default_rng(0), (3, 5, format.channels)
    if format.dtype.kind == "f":
        host = random.uniform(-0.5, 1.5, shape).astype(format.dtype)
    else:
        host = random.integers(np.iinfo(format.dtype).min, np.iinfo(format.dtype).max, shape, format.dtype)
    values = np.maximum(host / np.iinfo(format.dtype).max, -1) if format.normalized else host.astype("f8")
    return ctx.image(host, format=format), values[..., [2, 1, 0, 3]] if format == "bgra8" else values


def test_every_format_is_saved_as_a_picture_and_an_array(ctx, tmp_path):
    for format in ctx.image_formats():
        image, values = random_image(ctx, format)
        image.save(tmp_path / "new/folders/a.png")
        saved = np.asarray(Image.open(tmp_path / "new/folders/a.png")).reshape(3, 5, -1)
        white = 65535 if format.channels == 1 and format.dtype.itemsize > 1 else 255
        shares = values / max(values.max(), white) if format.endswith("i") else values
        assert_allclose(saved[..., : format.channels], shares.clip(0, 1) * white, atol=0.51, err_msg=format)
        image.save(tmp_path / "a.NPY")
        assert_array_equal(np.load(tmp_path / "a.NPY"), image.read(), strict=True)


def test_every_format_keeps_its_values_in_openexr(ctx, tmp_path, need):
    need(module="OpenEXR")
    import OpenEXR

    for format in ctx.image_formats():
        image, values = random_image(ctx, format)
        image.save(tmp_path / "new/a.exr")
        channels = OpenEXR.File(str(tmp_path / "new/a.exr"), separate_channels=True).channels()
        names = "Y" if format.channels == 1 else "RGBA"[: format.channels]
        assert_allclose(np.dstack([channels[name].pixels for name in names]), values, rtol=1e-7, err_msg=format)


@pytest.mark.parametrize(
    "case",
    ["r8 png", "rgb8 bmp", "rgba8 png", "r8ui tif", "r16 png", "r16 tif", "r16ui png", "r32f tif", "r32i tif"],
)
def test_a_picture_is_read_back_the_same(ctx, tmp_path, case):
    format, suffix = case.split()
    image, _ = random_image(ctx, clarion.ImageFormat(format))
    image.save(tmp_path / f"a.{suffix}")
    assert_array_equal(ctx.image(tmp_path / f"a.{suffix}").read(), image.read().squeeze(), strict=True)


def test_layers_lie_one_below_another(ctx, tmp_path):
    host = np.arange(24, dtype="u1")
    for kind, shape in ("1d", (24,)), ("1d_array", (6, 4)), ("3d", (2, 3, 4)), ("2d_array", (2, 3, 4)):
        ctx.image(host.reshape(shape), kind).save(tmp_path / "a.png")
        assert_array_equal(Image.open(tmp_path / "a.png"), host.reshape(-1, shape[-1]))


def test_what_is_lost_or_cannot_be_written_is_named(ctx, tmp_path):
    image = ctx.image(np.full((8, 8, 4), (200, 200, 200, 128), "u1"))
    with pytest.warns(clarion.ClarionWarning, match="no alpha"):
        image.save(tmp_path / "a.jpg")
    assert_allclose(Image.open(tmp_path / "a.jpg"), 100, atol=2)
    for name, message in ("a.nonsense", "suffix"), ("a.jpg/a.png", "not a folder"), ("a.jpg/a.npy", "not a folder"):
        with pytest.raises(clarion.FileError, match=message):
            image.save(tmp_path / name)
    with pytest.raises(clarion.ArgumentError, match="expected a path"):
        image.save(None)
    assert [path.name for path in tmp_path.iterdir()] == ["a.jpg"]
