"""The runner, on stand-in benchmarks and a copy of the page; and that the real page shows the stored results."""

import importlib
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"
PAGE = """Before.
<!-- chart -->
<!-- /chart -->
<!-- gpu -->
Old GPU.
<!-- /gpu -->
<!-- cpu -->
<!-- /cpu -->
After.
"""


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    names = "run", "report", "results", "catalogue", "timing", "chart"
    return SimpleNamespace(**{name: importlib.import_module(name) for name in names})


@pytest.fixture
def page(bench, tmp_path, monkeypatch):
    (tmp_path / "images").mkdir()
    (tmp_path / "page.md").write_text(PAGE)
    monkeypatch.setattr(bench.report, "PAGE", tmp_path / "page.md")
    monkeypatch.setattr(bench.results, "FOLDER", tmp_path / "results")
    return tmp_path / "page.md"


def entry(*rows, hardware="Chip"):
    return {"hardware": hardware, "driver": "1.0", "date": "2026-01-02", "rows": list(rows)}


def test_a_failing_benchmark_is_reported_and_keeps_its_rows_while_the_rest_go_on(bench, ctx, page, monkeypatch, capsys):
    folder, kind = page.parent, "gpu" if ctx.device.kind == "gpu" else "cpu"
    for name, ending in ("lacking", "import no_such_peer"), ("sound", "pass"):
        source = f"from timing import row\ndef measure(ctx):\n    yield row('{name} work', 2)\n    {ending}\n"
        (folder / f"{name}.py").write_text(source)
        monkeypatch.setitem(bench.catalogue.BENCHMARKS, name, bench.catalogue.Benchmark("Trials"))
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")
    bench.results.store(bench.results.FOLDER, kind, {"lacking": entry(bench.timing.row("earlier work", 1))})

    assert bench.run.main(["lacking", "sound"]) == "lacking failed, as it ended with status 1"
    assert "lacking work" in capsys.readouterr().out
    text = page.read_text("utf-8")
    assert "| **lacking:** earlier work | 1.00 ms" in text and "| **sound:** sound work | 2.00 ms" in text
    assert "lacking work" not in text
    assert ctx.device.name in text


def test_a_benchmark_is_ended_at_its_time_limit(bench, page):
    assert bench.run.main(["stress", "--limit", "0.05"]) == "stress failed, as it took over 0.05 s"
    assert page.read_text("utf-8") == PAGE


def test_merging_replaces_only_what_a_file_holds(bench, page, monkeypatch):
    row, charted = bench.timing.row, {}
    monkeypatch.setattr(bench.chart, "svg", lambda panels: charted.update(panels) or "<svg/>")
    first = {"flock": entry(row("Old", 9)), "fluid": entry(row("a | b", 0.5, 1234.5, "Peer", columns={"Note": "n"}))}
    second = {"flock": entry(row("Rate", 30, 60, "Copy", "GB/s"), hardware="Other")}
    for name, entries in ("first", first), ("second", second):
        bench.results.store(page.parent / name, "cpu", entries)
    assert bench.run.main(["--merge", *(str(page.parent / name / "cpu.json") for name in ("first", "second"))]) == 0

    text = page.read_text("utf-8").replace("\N{MULTIPLICATION SIGN}", "x")
    assert "| **fluid:** a \\| b | 0.500 ms | Peer: 1,234 ms (**2,469x**); Note: n |" in text
    assert "| **flock:** Rate | 30.0 GB/s† | Copy: 60.0 GB/s (**0.500x**) |" in text and "Old |" not in text
    assert "\nChip, driver 1.0, 2026-01-02.\n\nFigures marked †: Other, driver 1.0, 2026-01-02.\n" in text
    assert text.startswith("Before.") and text.endswith("After.\n") and "Old GPU." in text
    assert [bar.ratio for bar in charted["CPU"]] == [2469, 0.5]


def test_a_table_says_once_what_its_rows_share(bench):
    row, work = bench.timing.row, "A long step and its picture, at 1080p, "
    rows = row(work + "few", 1), row(work + "many", 2, 4, "One"), row(work + "many", 2, 6, "Two"), row("Else", 3)
    assert bench.report.section({"flock": entry(*rows)}).replace("\N{MULTIPLICATION SIGN}", "x").splitlines()[4:] == [
        "| Work | Clarion | Peers and notes |",
        "|---|---|---|",
        "| **flock:** A long step and its picture, at 1080p, |",
        "| …few | 1.00 ms |",
        "| …many | 2.00 ms | One: 4.00 ms (**2.00x**); Two: 6.00 ms (**3.00x**) |",
        "| Else | 3.00 ms |",
    ]


@pytest.mark.parametrize("content", ["{", "[]", json.dumps({"kind": "gpu", "benchmarks": {"unheard_of": {}}})])
def test_a_file_that_is_not_results_is_not_merged(bench, page, content):
    (page.parent / "odd.json").write_text(content)
    with pytest.raises(SystemExit, match=r"odd\.json"):
        bench.run.main(["--merge", str(page.parent / "odd.json")])
    assert not bench.results.FOLDER.exists()


def test_a_missed_target_is_pointed_out(bench):
    line, row = bench.report.line, bench.timing.row
    assert "MISSES" in line(row("", 17, within=16.7)) and "MISSES" in line(row("", 2, 3, speed_up=2))
    assert "MISSES" not in line(row("", 16, 40, within=16.7, speed_up=2))


def test_the_page_shows_the_stored_results(bench, tmp_path, monkeypatch):
    real = bench.report.PAGE
    (tmp_path / "images").mkdir()
    monkeypatch.setattr(bench.report, "PAGE", Path(shutil.copy(real, tmp_path)))
    monkeypatch.setattr(bench.chart, "svg", lambda panels: "")
    assert bench.run.main(["--merge"]) == 0
    assert bench.report.PAGE.read_text("utf-8") == real.read_text("utf-8")
