import json

import pyopencl as cl
import pytest

import clarion
from clarion.cli import main


def test_json_lists_every_device(ctx, python):
    records = json.loads(python("-m", "clarion", "info", "--json").stdout)["devices"]
    assert [record["name"] for record in records] == [device.name for device in clarion.devices()]
    assert all(record["max_allocation"] <= record["memory"] for record in records)


def test_the_table_marks_the_default(python):
    output = python("-m", "clarion", "info", COLUMNS="200", CLARION_DEVICE="").stdout
    assert output.splitlines()[1].split()[0] == "0*"
    assert clarion.devices()[0].name in output


def test_an_error_is_one_line(python):
    result = python("-m", "clarion", "info", CLARION_DEVICE="abacus")
    assert result.returncode == 1
    assert result.stderr.startswith("clarion: no OpenCL device matches CLARION_DEVICE='abacus'")
    assert result.stderr.count("\n") == 1


def test_no_driver_says_what_to_install(monkeypatch, capsys):
    monkeypatch.setattr(cl, "get_platforms", list)
    monkeypatch.setattr("sys.argv", ["clarion", "info", "--json"])
    with pytest.raises(SystemExit, match="1"):
        main()
    output = capsys.readouterr()
    assert json.loads(output.out)["devices"] == []
    assert "install" in output.err
