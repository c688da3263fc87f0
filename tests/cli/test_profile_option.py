import json
import re

import pytest

RUN = ["-c", "from clarion.cli import main; main()", "run", "lorenz", "--size", "64x48", "--particles", "2k"]


@pytest.mark.long
@pytest.mark.parametrize("where", ["file", "window"])
def test_a_run_prints_its_table_and_writes_its_trace(python, tmp_path, request, where):
    out = ["--out", tmp_path / "still.png"] if where == "file" else []
    variables = {} if out else {"DISPLAY": request.getfixturevalue("display")}
    result = python(*RUN, *out, "--frames", "3", "--profile", "--trace", tmp_path / "new/trace.json", **variables)
    assert result.returncode == 0, result.stderr
    name, calls = re.search(r"Name +Calls.*\n\[?(.+?)\]?  +(\d+) ", result.stdout).groups()
    events = json.loads((tmp_path / "new/trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == name for event in events) == int(calls)


def test_a_trace_that_cannot_be_written_is_refused_before_the_run(python, tmp_path):
    (file := tmp_path / "file").touch()
    result = python(*RUN, "--out", tmp_path / "still.png", "--trace", file / "trace.json")
    assert (result.returncode, "--trace" in result.stderr, list(tmp_path.iterdir())) == (1, True, [file])
