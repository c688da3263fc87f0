import json
from html.parser import HTMLParser
from pathlib import Path

import pyopencl as cl
import pytest
from typer.testing import CliRunner

import clarion
from clarion.cli import _gl_probe, main
from clarion.cli._app import app


def test_json_lists_every_device(ctx, python):
    records = json.loads(python("-m", "clarion", "info", "--json").stdout)["devices"]
    assert [record["name"] for record in records] == [device.name for device in clarion.devices()]
    assert all(record["max_allocation"] <= record["memory"] for record in records)


def test_the_table_marks_the_default(info, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    monkeypatch.setenv("CLARION_DEVICE", "")
    output = info()
    assert output.splitlines()[1].split()[0] == "0*"
    assert clarion.devices()[0].name in output


@pytest.mark.usefixtures("info")
def test_an_error_is_one_line(monkeypatch, capfd):
    monkeypatch.setenv("CLARION_DEVICE", "abacus")
    monkeypatch.setattr("sys.argv", ["clarion", "info"])
    with pytest.raises(SystemExit, match=r"^1$"):
        main()
    errors = capfd.readouterr().err
    assert errors.startswith("clarion: no OpenCL device matches CLARION_DEVICE='abacus'")
    assert errors.count("\n") == 1


def test_no_driver_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(cl, "get_platforms", list)
    monkeypatch.setattr("sys.argv", ["clarion", "info", "--json"])
    with pytest.raises(SystemExit, match=r"^1$"):
        main()
    output = capsys.readouterr()
    assert json.loads(output.out)["devices"] == []
    assert "install" in output.err


@pytest.fixture
def info(monkeypatch):
    monkeypatch.setattr(_gl_probe, "sharing", lambda: {"route": None, "error": "<i>no</i> driver"})
    return lambda *words: CliRunner().invoke(app, ["info", *map(str, words)], catch_exceptions=False).stdout


def test_json_and_text_hold_every_limit_and_format(ctx, info):
    (record,) = (record for record in json.loads(info("--json"))["devices"] if record["default"])
    assert record["limits"].keys() == ctx.device.limits.keys()
    assert record["limits"]["max_mem_alloc_size"] == ctx.device.max_allocation
    assert record["image_formats"]["3d"] == ctx.image_formats("3d")
    rows = [line.split() for line in info("--full").splitlines() if line.startswith("    ")]
    assert {row[0] for row in rows} >= ctx.device.limits.keys()
    assert ["max_work_group_size", str(ctx.device.max_group)] in rows
    assert any("rgba32f," in row for row in rows)


def test_the_page_shows_a_drivers_text_as_text(ctx, info, monkeypatch, tmp_path):
    device, odd = clarion.devices()[0], '</td><script>alert("é")</script> &amp;'
    device.name = device.limits[odd] = odd
    monkeypatch.setattr(clarion, "devices", lambda: [device])
    assert json.loads(info("--json", "--html", tmp_path / "a b.html"))["devices"][0]["name"] == odd
    parser, tags, texts = HTMLParser(), set(), []
    parser.handle_starttag, parser.handle_data = lambda tag, _: tags.add(tag), texts.append
    parser.feed((tmp_path / "a b.html").read_text("utf-8"))
    assert not tags & {"script", "i"}
    assert sum(odd in text for text in texts) == 4
    assert set(texts) >= device.limits.keys()
    assert [path.name for path in tmp_path.iterdir()] == ["a b.html"]


def test_a_failed_write_keeps_the_old_page(info, monkeypatch, tmp_path):
    def fill_the_disk(path, text, encoding):
        path.write_bytes(b"<!doc")
        raise OSError(28, "No space left on device")

    (tmp_path / "a.html").write_text("old")
    with pytest.raises(clarion.FileError, match=r"a\.html is not a folder"):
        info("--html", tmp_path / "a.html/b.html")
    monkeypatch.setattr(Path, "write_text", fill_the_disk)
    with pytest.raises(clarion.FileError, match="No space"):
        info("--html", tmp_path / "a.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_device_that_cannot_be_opened_is_still_described(info, monkeypatch):
    def busy(device):
        raise clarion.DeviceError("it is busy")

    monkeypatch.setattr(clarion, "Context", busy)
    text = info("--full")
    assert "it is busy" in text and "max_work_group_size" in text
