"""The names of outputs, the checks before the first frame, and one writer at a time."""

import errno
import gc
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import filelock
import meshio
import numpy as np
import pytest
from PIL import Image
from pxr import Usd

from clarion.distributed.threads import run_in_threads
from clarion.errors import ArgumentError, ClarionWarning, FileError
from clarion.io.cache import ShardCacheWriter
from clarion.particles import System
from clarion.scene import CacheWriter, PointCloud, VideoWriter

posix = pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such names, users or calls")
EVERY_KIND = ["a.mp4", "a.gif", "a.png", "%d.png", "d##/a.png", "a.usdc", "a.pvd", "a.ply", "%d.ply", "d##/a.vtu"]


@pytest.fixture(scope="module")
def system(ctx):
    system = System(ctx, 100)
    system.add(np.arange(30).reshape(10, 3))
    return system


def opened(path, **options):
    return (VideoWriter if Path(path).suffix in (".mp4", ".gif", ".png") else CacheWriter)(path, **options)


def add_frame(writer, system, level=0):
    writer.write(np.full((4, 4, 3), level, "u1") if isinstance(writer, VideoWriter) else system)


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("suffix", [".png", ".ply", ".vtu"])
@pytest.mark.parametrize(
    ("pattern", "ninth", "tenth"),
    [
        ("f.####", "f.0009", "f.0010"),
        ("f_#", "f_9", "f_10"),
        ("f.$F4", "f.0009", "f.0010"),
        ("f$F", "f9", "f10"),
        ("${F3}x", "009x", "010x"),
        ("f%4d", "f0009", "f0010"),
        ("%010d", "0000000009", "0000000010"),
        ("%02dleft_%dL", "09left_9L", "10left_10L"),
        ("50%done take#2 %03d", "50%done take#2 009", "50%done take#2 010"),
        ("50%%02d", "50%09", "50%10"),
        ("d%03d/f", "d009/f", "d010/f"),
        ("new/%d/deep/f", "new/9/deep/f", "new/10/deep/f"),
        ("$F2/f.$F4", "09/f.0009", "10/f.0010"),
    ],
)
def test_a_pattern_numbers_the_frames(system, tmp_path, suffix, pattern, ninth, tenth):
    with opened(tmp_path / (pattern + suffix), first=9) as writer:
        for level in 9, 10:
            add_frame(writer, system, level)
    assert files(tmp_path) == sorted([ninth + suffix, tenth + suffix])
    assert not any(folder.is_dir() and not any(folder.iterdir()) for folder in tmp_path.rglob("*"))
    if suffix == ".png":
        assert [np.max(Image.open(tmp_path / (name + suffix))) for name in (ninth, tenth)] == [9, 10]


@pytest.mark.parametrize("suffix", [".png", ".mp4", ".ply"])
@pytest.mark.parametrize("name", ["50%done", "100%", "%s", "a%%b", "my%20documents/a", "take#2", "C#/a", "$FOO", "{}"])
def test_other_signs_are_text(system, tmp_path, name, suffix):
    with opened(tmp_path / (name + suffix)) as writer:
        for _ in range(2):
            add_frame(writer, system)
    assert files(tmp_path) == [name + suffix]


@pytest.mark.parametrize(("name", "written"), [("a.mp4", "a.mp4"), ("a.png", "a.png"), ("##.ply", "00.ply")])
def test_a_folder_that_exists_is_not_a_pattern(system, tmp_path, name, written):
    (tmp_path / "job ## %04d").mkdir()
    with opened(tmp_path / "job ## %04d/new" / name) as writer:
        add_frame(writer, system)
    assert files(tmp_path) == [f"job ## %04d/new/{written}"]


@pytest.mark.parametrize("name", ["a.####.mp4", "d%03d/a.gif", "a.$F4.usdc", "##/a.pvd"])
def test_a_file_of_all_frames_takes_no_number(tmp_path, name):
    with pytest.raises(ArgumentError, match="takes no frame number"):
        opened(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", [".usdc", ".usda", ".pvd"])
@pytest.mark.parametrize(
    "name", ["50%done", "a@b[1] take#2", pytest.param("a\\b", marks=posix), pytest.param("a\\b/c", marks=posix)]
)
def test_an_index_finds_its_frames(system, tmp_path, monkeypatch, name, suffix):
    monkeypatch.chdir(tmp_path)
    with CacheWriter(name + suffix) as cache:
        for _ in range(2):
            cache.write(system)
    path = tmp_path / (name + suffix)
    if suffix == ".pvd":
        folder = Path(str(path).replace("\\", "/")).parent  # as ParaView finds it
        points = meshio.read(folder / ElementTree.parse(path).findall(".//DataSet")[1].get("file")).points
    else:
        stage = Usd.Stage.Open(str(path))
        points = stage.GetAttributeAtPath("/Particles/system0.points").Get(1)
    np.testing.assert_array_equal(points, system.read().position)


@pytest.mark.parametrize(
    "name", ["a\nb.usdc", "a\x01.pvd", "caf\udce9.pvd", "caf\udce9.usda", "a:SDF_FORMAT_ARGS:.usd"]
)
def test_a_name_that_an_index_cannot_hold_is_refused(tmp_path, name):
    with pytest.raises(ArgumentError, match="cannot"):
        CacheWriter(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", EVERY_KIND)
def test_a_second_writer_is_refused_until_the_first_is_closed(system, tmp_path, name):
    with opened(tmp_path / "alone" / name) as alone:
        add_frame(alone, system)
    with opened(tmp_path / "out" / name) as first:
        add_frame(first, system)
        with pytest.raises(FileError, match="another run is writing it"):
            opened(tmp_path / "alone/../out" / name)
        opened(tmp_path / "out" / f"other{name}").close()
    assert files(tmp_path / "out") == files(tmp_path / "alone")
    assert not list(tmp_path.rglob(".*"))
    with pytest.raises(ZeroDivisionError), opened(tmp_path / "out" / name):
        raise ZeroDivisionError
    opened(tmp_path / "out" / name)  # It is dropped without being closed.
    gc.collect()
    opened(tmp_path / "out" / name).close()


def test_another_spelling_of_a_pattern_is_the_same_output(tmp_path):
    with VideoWriter(tmp_path / "f.%04d.png"), pytest.raises(FileError, match="another run"):
        VideoWriter(tmp_path / "f.$F4.png")


# Where it can, it leaves a forked child behind, as multiprocessing would.
HOLDER = """
import os, sys
from clarion.scene import CacheWriter
cache = CacheWriter(sys.argv[1])
if not hasattr(os, "fork") or not os.fork():
    print("ready", flush=True)
sys.stdin.read()
"""


def test_a_lock_ends_with_its_process(system, tmp_path):
    command = [sys.executable, "-c", HOLDER, tmp_path / "a.pvd"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "ready\n"
        with pytest.raises(FileError, match="another run"):
            CacheWriter(tmp_path / "a.pvd")
        holder.kill()
        holder.wait()
        with CacheWriter(tmp_path / "a.pvd") as cache:
            cache.write(system)
    assert files(tmp_path) == ["a.pvd", "a.pvd.frames/000000.vtu"]


def test_a_file_system_without_locks_is_still_written(system, tmp_path, monkeypatch):
    def acquire(*arguments, **options):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr(filelock.FileLock, "acquire", acquire)
    with pytest.warns(ClarionWarning, match="cannot be locked"), CacheWriter(tmp_path / "a.ply") as cache:
        cache.write(system)
    assert files(tmp_path) == ["a.ply"]


def test_shards_take_one_lock_and_number_folders(system, tmp_path):
    state = system.read()

    def work(comm):
        with ShardCacheWriter(tmp_path / "d##/a.ply", 30, comm) as cache:
            cache._read = lambda system: state  # The threads must not share the device's queue.
            with pytest.raises(FileError, match="another run"):
                CacheWriter(tmp_path / "d$F2/a.ply")
            for _ in range(2):
                cache.write(system)

    with CacheWriter(tmp_path / "d##/a.ply"), pytest.raises(FileError, match="another run"):
        run_in_threads(2, work)
    run_in_threads(2, work)
    assert files(tmp_path) == ["d00/a.ply", "d01/a.ply"]
    assert len(PointCloud.load(tmp_path / "d01/a.ply")) == 20


@pytest.mark.parametrize("name", EVERY_KIND)
def test_a_file_in_the_folders_place_is_named(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(FileError, match="file is not a folder"):
        opened(tmp_path / "file/new" / name)


@pytest.mark.parametrize(("name", "file"), [("d##/a.png", "d00"), ("d##/a.ply", "d00"), ("a.pvd", "a.pvd.frames")])
def test_a_file_where_the_first_frame_needs_a_folder(tmp_path, name, file):
    (tmp_path / file).touch()
    with pytest.raises(FileError, match=f"{file} is not a folder"):
        opened(tmp_path / name)
    assert files(tmp_path) == [file]


@posix
def test_what_is_not_a_file_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    (tmp_path / "0.png").mkdir()
    for name, reason in ("pipe.mp4", "not a regular file"), ("%d.png", "a folder"), ("%099d" * 3 + ".ply", "too long"):
        with pytest.raises(FileError, match=reason):
            opened(tmp_path / name)


# Root may write anywhere, so it becomes another user, once all that it needs has been imported.
AS_ANOTHER_USER = """
import os, sys, av, filelock, pxr.Tf
from clarion import FileError
from clarion.scene import CacheWriter, VideoWriter
os.chdir(sys.argv[1])
if not os.geteuid():
    os.setuid(65534)
for name in sys.argv[2:]:
    try:
        (VideoWriter if name.endswith(("mp4", "gif", "png")) else CacheWriter)(name).close()
        print("accepted")
    except FileError as error:
        print(error)
"""


@posix
def test_missing_rights_are_found_at_once(python, tmp_path):
    tmp_path.chmod(0o755)
    for folder, mode in ("closed/a.usdc.frames", 0o777), ("closed", 0o555), ("sticky", 0o1777):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        (tmp_path / folder).chmod(mode)
    expected = {f"closed/{name}": "Permission denied" for name in EVERY_KIND}
    if not os.geteuid():
        (tmp_path / "sticky/roots.mp4").touch()
        expected["sticky/roots.mp4"] = "it belongs to another user"
    result = python("-c", AS_ANOTHER_USER, tmp_path, *expected)
    lines = [f"{name}: cannot be written: {reason}" for name, reason in expected.items()]
    assert result.stdout.splitlines() == lines, result.stderr
