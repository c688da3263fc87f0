import threading
import warnings

import av
import numpy as np
import OpenEXR
import pytest
from PIL import Image, ImageSequence

from clarion.errors import ArgumentError, ClarionWarning, FileError
from clarion.io.video import _mp4, _png
from clarion.particles import System
from clarion.render import Layers, Look, Splatter
from clarion.scene import VideoWriter

COLORS = [(200, 30, 30), (30, 200, 30), (200, 30, 30), (30, 30, 200), (0, 0, 0)]


def picture(color, size=(64, 48)):
    """The colour above, white below."""
    pixels = np.full((size[1], size[0], 4), 255, "u1")
    pixels[: (size[1] + 1) // 2, :, :3] = color
    return pixels


def write(path, size=(64, 48), fps=25):
    with VideoWriter(path, fps) as writer:
        reused = picture(0, size)
        for color in COLORS:
            reused[:] = picture(color, size)
            writer.write(reused)


def decoded(path):
    with av.open(str(path)) as video:
        frames = list(video.decode(video=0))
    if path.suffix != ".mp4":
        return [frame.to_ndarray(format="rgb24") for frame in frames]
    assert {frame.colorspace for frame in frames} == {1}  # BT.709, which older PyAV ignores as it decodes
    planes = np.array([frame.to_ndarray(format="yuv444p") for frame in frames])
    levels = (planes.transpose(0, 2, 3, 1) - (16, 128, 128)) * 255 / (219, 224, 224)
    return levels @ np.array([(1, 0, 1.5748), (1, -0.1873, -0.4681), (1, 1.8556, 0)]).T


@pytest.mark.parametrize(("size", "stored"), [((64, 48), (48, 64)), ((63, 47), (48, 64)), ((1, 1), (2, 2))])
def test_mp4_keeps_frames_colours_and_rate(tmp_path, size, stored):
    write(tmp_path / "a: b.mp4", size)
    frames = decoded(tmp_path / "a: b.mp4")
    assert frames[0].shape[:2] == stored
    np.testing.assert_allclose([frame[0, 0] for frame in frames], COLORS, atol=5)
    with av.open(str(tmp_path / "a: b.mp4")) as video:
        stream = video.streams.video[0]
        assert (stream.codec_context.name, stream.format.name, stream.average_rate) == ("h264", "yuv420p", 25)
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(("fps", "delay"), [(25, 40), (60, 20)])
def test_gif_keeps_frames_and_a_playable_delay(tmp_path, fps, delay):
    write(tmp_path / "a.gif", (33, 21), fps)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.info["loop"] == 0
        for frame, color in zip(ImageSequence.Iterator(gif), COLORS, strict=True):
            np.testing.assert_array_equal(frame.convert("RGBA"), picture(color, (33, 21)))
            assert frame.info["duration"] == delay


def test_png_frames_are_exact_and_numbered(tmp_path):
    write(tmp_path / "100%d" / "at 5% %03d.png")
    files = sorted((tmp_path / "100%d").iterdir())
    assert [file.name for file in files] == [f"at 5% 00{n}.png" for n in range(5)]
    for file, color in zip(files, COLORS, strict=True):
        np.testing.assert_array_equal(Image.open(file), picture(color)[..., :3])


def test_a_plain_png_is_the_last_frame(tmp_path):
    write(tmp_path / "a.png")
    np.testing.assert_array_equal(Image.open(tmp_path / "a.png"), picture(COLORS[-1])[..., :3])


@pytest.mark.parametrize("name", ["a.mp4", "a.gif", "a.png"])
def test_only_success_or_ctrl_c_replaces_a_file(tmp_path, name):
    path = tmp_path / name
    path.write_bytes(b"old")
    VideoWriter(path).close()
    for stop in RuntimeError, KeyboardInterrupt:
        assert path.read_bytes() == b"old"
        with pytest.raises(stop), VideoWriter(path) as writer:
            writer.write(picture(COLORS[0])[..., :3])
            raise stop
        assert list(tmp_path.iterdir()) == [path]
    assert len(decoded(path)) == 1


def test_a_full_disk_is_reported_and_keeps_the_old_file(tmp_path, monkeypatch):
    add = _mp4.Mp4.add

    def fill_up(self, pixels, index):
        if index == 3:
            raise OSError(28, "No space left on device")
        add(self, pixels, index)

    monkeypatch.setattr(_mp4.Mp4, "add", fill_up)
    (tmp_path / "a.mp4").write_bytes(b"old")
    with pytest.raises(FileError, match=r"a\.mp4: cannot be written: No space"):
        write(tmp_path / "a.mp4")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_the_caller_runs_ahead_of_the_encoder_but_not_far(tmp_path, monkeypatch):
    ahead, leads = threading.Event(), []

    def add(self, pixels, index):
        assert ahead.wait(20)
        leads.append(writer.count - index)

    monkeypatch.setattr(_png.PngFrames, "add", add)
    monkeypatch.setattr(_png.PngFrames, "threads", 1)
    with VideoWriter(tmp_path / "%d.png") as writer:
        for index in range(200):
            writer.write(picture(0))
            if index == 2:
                ahead.set()
    assert 3 <= max(leads) <= 4


def test_bad_use_is_refused(tmp_path):
    (tmp_path / "folder.mp4").mkdir()
    (tmp_path / "file").touch()
    for name in "folder.mp4", "file/a.mp4":
        with pytest.raises(FileError, match="cannot be written"):
            VideoWriter(tmp_path / name)
    with pytest.raises(ArgumentError, match=r"movie\.mp4"):
        VideoWriter(tmp_path / "a.avi")
    with VideoWriter(tmp_path / "a.mp4") as writer:
        assert [file.suffix for file in tmp_path.glob(".*")] == [".lock"]  # and no draft, which a kill would leave
        with pytest.raises(ArgumentError):
            writer.write([[1], [1, 2]])
        writer.write(picture(0))
        with pytest.raises(ArgumentError, match="first picture's shape"):
            writer.write(picture(0, (8, 8)))
        with pytest.raises(ArgumentError, match="uint8"):
            writer.write(picture(0) / 255)
    with pytest.raises(ArgumentError, match="closed"):
        writer.write(picture(0))


def test_first_numbers_pictures_but_does_not_delay_a_movie(tmp_path):
    for name in "%d.png", "a.mp4":
        with VideoWriter(tmp_path / name, first=7) as writer:
            writer.write(picture(0))
            writer.flush()
            assert (tmp_path / "7.png").exists()
        assert writer.count == 1
    with av.open(str(tmp_path / "a.mp4")) as video:
        assert [frame.time for frame in video.decode(video=0)] == [0]


def soft_disc(color):
    """Its alpha fades out toward a ring of black, unseen pixels. Its sides are odd."""
    rows, columns = np.indices((47, 63))
    alpha = np.clip(255 * (2 - np.hypot(rows - 23, columns - 31) / 9), 0, 255).astype("u1")
    return np.dstack([np.multiply.outer(alpha > 0, color), alpha]).astype("u1")


def decoded_with_alpha(path):
    """By BT.709's own matrix. FFmpeg's built-in VP9 decoder leaves out the alpha."""
    with av.open(str(path)) as video:
        stream = video.streams.video[0]
        assert stream.average_rate == 25 and stream.codec_context.colorspace == 1
        codec = av.CodecContext.create("libvpx-vp9", "r") if path.suffix == ".webm" else stream.codec_context
        frames = [frame for packet in video.demux(stream) for frame in codec.decode(packet)]
    planes = np.array([frame.to_ndarray(format="yuva444p16le") for frame in frames]) / 256
    levels = (planes[..., :3] - (16, 128, 128)) * 255 / (219, 224, 224)
    return levels @ np.array([(1, 0, 1.5748), (1, -0.1873, -0.4681), (1, 1.8556, 0)]).T, planes[..., 3] * 256 / 257


@pytest.mark.parametrize(("name", "tolerance"), [("a.mov", 3), ("a.webm", 20)])
def test_a_video_with_alpha_keeps_it_and_the_colour_of_its_edges(tmp_path, name, tolerance):
    pictures = np.array([soft_disc(color) for color in COLORS])
    with VideoWriter(tmp_path / name, 25) as writer:
        for each in pictures:
            writer.write(each)
    colors, alpha = decoded_with_alpha(tmp_path / name)
    np.testing.assert_allclose(alpha, pictures[..., 3], atol=tolerance)
    seen = pictures[..., 3] > 0
    np.testing.assert_allclose(colors[seen], pictures[seen, :3], atol=tolerance)


def test_png_frames_keep_alpha_unless_it_was_left_unset(tmp_path):
    unset = soft_disc(COLORS[0]) * np.array([1, 1, 1, 0], "u1")
    pictures = [soft_disc(COLORS[0]), np.zeros_like(unset), unset]
    with VideoWriter(tmp_path / "#.png", alpha=True) as writer:
        for each in pictures:
            writer.write(each)
    for index, expected in enumerate([*pictures[:2], unset[..., :3]]):
        np.testing.assert_array_equal(Image.open(tmp_path / f"{index}.png"), expected)


@pytest.mark.parametrize("name", ["a.mp4", "a.gif"])
def test_a_video_without_alpha_warns_once_and_shows_the_picture_over_black(tmp_path, name):
    with pytest.warns(ClarionWarning, match="no alpha") as caught, VideoWriter(tmp_path / name, alpha=True) as writer:
        for _ in range(2):
            writer.write(np.full((16, 16, 4), (200, 100, 50, 102), "u1"))
    assert len(caught) == 1 and caught[0].filename == __file__
    np.testing.assert_allclose(decoded(tmp_path / name)[1][8, 8], (80, 40, 20), atol=3)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {}), ("a.gif", {}), ("a.mov", {"alpha": False})])
def test_a_picture_that_was_dimmed_with_its_alpha_is_not_dimmed_twice(tmp_path, name, options):
    with warnings.catch_warnings(action="error"), VideoWriter(tmp_path / name, 25, **options) as writer:
        writer.write(np.full((16, 16, 4), (200, 100, 50, 255), "u1") // 2)
    if name == "a.mov":
        assert decoded_with_alpha(tmp_path / name)[1].min() > 254
    else:
        np.testing.assert_allclose(decoded(tmp_path / name)[0][8, 8], (100, 50, 25), atol=3)


def test_png_frames_keep_the_alpha_of_a_renderer_and_not_of_any_array(ctx, tmp_path):
    renderer = Splatter(ctx, (16, 8), look=Look(background="#ff000080"))
    renderer.draw(System(ctx, 1))
    with VideoWriter(tmp_path / "#.png") as writer:
        for each in renderer.read(), renderer.read()[:, ::-1].copy(), renderer.read() // 2:
            writer.write(each)
    corners = [Image.open(tmp_path / f"{index}.png").getpixel((0, 0)) for index in range(3)]
    assert corners == [(255, 0, 0, 128), (255, 0, 0, 128), (127, 0, 0)]
    with pytest.raises(ArgumentError, match="alpha=False does not apply"):
        VideoWriter(tmp_path / "#.exr", alpha=False)


def test_exr_frames_are_copies_of_the_layers(tmp_path):
    layers = Layers(*(np.zeros((4, 6, *channels), "f4") for channels in [(4,), (), (2,)]))
    for name in "##.exr", "last.exr":
        with VideoWriter(tmp_path / name, first=7) as writer:
            for level in 1, 1e6:
                layers.color[:] = level
                writer.write(layers)
            with pytest.raises(ArgumentError, match=r"read_layers\(\)"):
                writer.write(picture(0))
    stored = {file.name: OpenEXR.File(str(file)).channels()["RGBA"].pixels.max() for file in tmp_path.iterdir()}
    assert stored == {"07.exr": 1, "08.exr": 65504, "last.exr": 65504}
    with VideoWriter(tmp_path / "a.mov") as writer, pytest.raises(ArgumentError, match=r"takes a picture"):
        writer.write(layers)
