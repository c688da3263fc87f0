"""A picture gives the colours that it shows, however it is stored and whatever reads it."""

import struct

import numpy as np
import pytest
from PIL import Image

import clarion
from clarion import particles
from clarion.files.pictures import read_rgba

RAMP = np.array([[0, 0.2, 0.4], [0.6, 0.8, 1]])
GREYS = np.array([[0, 51, 102], [153, 204, 255]], "u1")
COLORS = np.array([[[255, 0, 0], [0, 255, 0], [0, 0, 255]], [[255, 255, 0], [0, 0, 0], [255, 255, 255]]], "u1")


def pgm(white):
    return b"P5 3 2 %d\n" % white + np.rint(RAMP * white).astype(">u2" if white > 255 else "u1").tobytes()


def tiff(dtype, values, bits=None, photometric=1):
    """Two rows of three greys, in layouts that Pillow reads but does not write."""
    dtype = np.dtype(dtype)
    order, data = dtype.str[0], values if bits else np.asarray(values).astype(dtype).tobytes()
    tags = {256: 3, 257: 2, 258: bits or 8 * dtype.itemsize, 259: 1, 262: photometric, 273: 8, 278: 2, 279: len(data)}
    tags[339] = " uif".index(dtype.kind)
    entries = b"".join(struct.pack(f"{order}HHIH2x", tag, 3, 1, value) for tag, value in tags.items())
    header = {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HI", 42, 8 + len(data))
    return header + data + struct.pack(f"{order}H", len(tags)) + entries + bytes(4)


def saved(image, path, **options):
    image.save(path, **options)
    return path


def opaque(colors):
    return np.dstack([colors] * (3 if colors.ndim == 2 else 1) + [np.full(colors.shape[:2], 255)])


def paletted():
    image = Image.frombytes("P", (3, 2), bytes(range(6)))
    image.putpalette(COLORS.tobytes())
    return image


DEEP = {
    "16-bit PGM": pgm(65535),
    "10-bit PGM": pgm(1023),
    "4-bit PGM": pgm(15),
    "12-bit TIFF": tiff("<u2", bytes.fromhex("0003336660 999cccfff0"), bits=12),
    "16-bit TIFF": tiff("<u2", RAMP * 65535),
    "big-endian TIFF": tiff(">u2", RAMP * 65535),
    "signed TIFF": tiff("<i2", RAMP * 32767),
    "32-bit TIFF": tiff("<u4", RAMP * (2**32 - 1)),
    "16 bits in a 32-bit TIFF": tiff("<i4", RAMP * 65535),
    "8 bits in a 32-bit TIFF": tiff("<i4", GREYS),
    "float TIFF": tiff("<f4", RAMP),
    "8 bits in a float TIFF": tiff("<f4", GREYS),
    "TIFF with 0 for white": tiff("<u2", (1 - RAMP) * 65535, photometric=0),
}


@pytest.mark.parametrize("name", DEEP)
def test_greys_of_any_depth(name, tmp_path):
    (path := tmp_path / "picture").write_bytes(DEEP[name])
    with Image.open(path) as image:
        for source in (path, DEEP[name], image):
            np.testing.assert_array_equal(read_rgba(source, "test"), opaque(GREYS))


def test_a_16_bit_png_with_a_transparent_grey(tmp_path):
    path = saved(Image.fromarray(GREYS.astype("u2") * 257), tmp_path / "deep.png", transparency=102 * 257)
    expected = opaque(GREYS)
    expected[0, 2, 3] = 0
    np.testing.assert_array_equal(read_rgba(path, "test"), expected)


def test_floats_beyond_white_are_scaled_with_a_warning():
    with pytest.warns(clarion.ClarionWarning, match="-100 is taken as black and 400 as white"):
        np.testing.assert_array_equal(read_rgba(tiff("<f4", RAMP * 500 - 100), "test"), opaque(GREYS))
    np.testing.assert_array_equal(read_rgba(tiff("<f4", np.where(RAMP, RAMP, np.nan)), "test"), opaque(GREYS))


@pytest.mark.parametrize("suffix", [".png", ".gif"])
def test_a_palettes_transparency(ctx, suffix, tmp_path):
    path, expected = saved(paletted(), tmp_path / f"palette{suffix}", transparency=1), opaque(COLORS)
    expected[0, 1, 3] = 0
    with Image.open(path) as image:
        for pixels in (read_rgba(path, "test"), ctx.image(image).read(), particles.PictureEmitter(image).picture):
            np.testing.assert_array_equal(pixels, expected)


def test_a_palette_gives_indices_for_plain_integers(ctx):
    assert ctx.image(paletted(), format="r8ui").read().tolist() == [[0, 1, 2], [3, 4, 5]]


def test_cmyk_is_not_taken_for_rgba(ctx, tmp_path):
    inks = Image.frombytes("CMYK", (3, 2), np.dstack([255 - COLORS, np.zeros((2, 3), "u1")]).tobytes())
    path, image = saved(inks, tmp_path / "inks.tif"), ctx.empty_image((3, 2), "rgb8")
    image.write(inks)
    for pixels in (image.read(), ctx.image(path).read(), read_rgba(path, "test")[..., :3]):
        np.testing.assert_array_equal(pixels, COLORS)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("pixels", [COLORS, GREYS.astype("u2") * 257], ids=["colour", "deep"])
def test_exif_orientation(ctx, suffix, pixels, tmp_path):
    exif = Image.Exif()
    exif[274] = 6  # shown a quarter turn clockwise
    path = saved(Image.fromarray(pixels), tmp_path / f"turned{suffix}", exif=exif)
    np.testing.assert_array_equal(ctx.image(path).read(), np.rot90(pixels, -1))
    if suffix == ".png":
        assert read_rgba(path, "test", upright=False).shape == (2, 3, 4)


@pytest.mark.parametrize(
    ("name", "format"), [("16-bit PGM", "r16"), ("big-endian TIFF", "r16"), ("float TIFF", "r32f")]
)
def test_images_keep_the_depth_and_emitters_the_greys(ctx, name, format, tmp_path):
    (path := tmp_path / "picture").write_bytes(DEEP[name])
    with Image.open(path) as opened:
        for image in (ctx.image(str(path)), ctx.image(opened)):
            assert image.format == format
            np.testing.assert_allclose(image.read() / image.read().max(), RAMP, atol=1e-6)
    np.testing.assert_array_equal(particles.PictureEmitter(path)._settings()["picture"], opaque(GREYS))


def test_a_file_that_is_no_picture_is_named(ctx, tmp_path):
    (tmp_path / "text.png").write_text("hello")
    (tmp_path / "short.pgm").write_bytes(pgm(65535)[:-3])
    for name in ("text.png", "short.pgm", "absent.png"):
        with pytest.raises(clarion.FileError, match=f"image: cannot read .*{name}"):
            ctx.image(tmp_path / name)
