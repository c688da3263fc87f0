import itertools
import json

import pytest
from typer.testing import CliRunner

import clarion
from clarion.cli import _measures
from clarion.cli._app import app


@pytest.fixture
def bench(monkeypatch):
    """The command with small buffers, and a clock by which every batch takes a second, so each is of one call."""
    monkeypatch.setattr(_measures, "_LARGEST_BUFFER", 1 << 20)
    monkeypatch.setattr(_measures, "perf_counter", itertools.count().__next__)
    return lambda *words: CliRunner().invoke(app, ["bench", *words], catch_exceptions=False).stdout


def test_json_counts_the_work_that_was_done(ctx, bench):
    report = json.loads(bench("--json"))
    assert (report["device"], report["buffer_bytes"]) == (ctx.device.name, 2**20)
    assert report["results"].pop("float32_rate") > 1e7
    transfers = {f"{way}_{kind}": 2**20 for way in ("upload", "download") for kind in ("pageable", "pinned")}
    assert report["results"] == transfers | {"device_bandwidth": 2**21, "launch": 1, "launch_and_wait": 1}


def test_the_table_names_the_device_and_the_units(ctx, bench):
    heading, _, *rows = bench().splitlines()
    assert heading.startswith(ctx.device.name)
    assert [row.split()[-1] for row in rows] == [*["GB/s"] * 5, "GFLOP/s", "us", "us"]
    assert rows[-1].split()[-2] == "1,000,000.0"


def test_growing_batches_are_counted(ctx, monkeypatch):
    calls = []
    monkeypatch.setattr(_measures, "perf_counter", lambda: len(calls) / 1000)
    assert _measures._time(ctx, lambda: calls.append(1)) == (pytest.approx(0.001), len(calls))
    assert len(calls) > 100


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [("] + 1;", "];", "memory test"), ("step = 0", "step = 8", "arithmetic"), ("+= by", "= by", "launches")],
)
def test_a_kernel_that_skips_work_gets_no_figure(bench, monkeypatch, right, wrong, named):
    build = clarion.Context.program
    monkeypatch.setattr(
        clarion.Context, "program", lambda ctx, path, macros: build(ctx, path.read_text().replace(right, wrong), macros)
    )
    with pytest.raises(clarion.DeviceError, match=named):
        bench()


@pytest.mark.parametrize("method", ["read", "write"])
def test_a_transfer_that_does_nothing_gets_no_figure(bench, monkeypatch, method):
    monkeypatch.setattr(clarion.Buffer, method, lambda buffer, array: None)
    with pytest.raises(clarion.DeviceError, match="pageable transfers"):
        bench()


def test_an_unknown_device_is_named(bench):
    with pytest.raises(clarion.DeviceError, match="abacus"):
        bench("--device", "abacus")
