"""Runs benchmarks beside their peers, stores the results, and writes the tables and the chart in docs/benchmarks.md."""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import report
import results
from catalogue import BENCHMARKS

import clarion

WORKER = Path(__file__).with_name("worker.py")
SECONDS = 600


def parse(arguments):
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"Benchmarks: {', '.join(BENCHMARKS)}.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="without any, all that suit the device")
    parser.add_argument("--results", type=Path, metavar="DIR", help="store the results here, and leave the docs alone")
    parser.add_argument(
        "--merge", type=Path, nargs="*", metavar="FILE", help="measure nothing; take in these results, if any"
    )
    parser.add_argument("--limit", type=float, default=SECONDS, metavar="SECONDS", help="for each benchmark")
    parser.add_argument("--frames", type=int, help="for stress and stress_models")
    options = parser.parse_args(arguments)
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is called {unknown[0]}; there are {', '.join(BENCHMARKS)}")
    if options.merge is not None and options.names:
        parser.error("--merge measures nothing, so it takes no names")
    return options


def in_own_process(module, settings, limit):
    """What the worker had found when it ended, and why it failed, if it did."""
    with tempfile.TemporaryDirectory() as folder:
        found = Path(folder, "found.json")
        command = [sys.executable, WORKER, module, json.dumps(settings), found]
        worker = subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            fault = f"it ended with status {worker.returncode}" if worker.wait(limit) else None
        except subprocess.TimeoutExpired:
            fault = f"it took over {limit:g} s"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(worker.pid, signal.SIGKILL)  # with any peer that it started
            worker.wait()
        return json.loads(found.read_text("utf-8")) if found.exists() else {"rows": []}, fault


def suitable(kind):
    for name, benchmark in BENCHMARKS.items():
        if benchmark.settings.get("window") and not os.environ.get("DISPLAY"):
            print(f"{name} is left out, as there is no display")
        elif kind in benchmark.kinds:
            yield name


def measure(options, folder):
    """Returns the faults by name. A benchmark that fails keeps its earlier results."""
    kind, faults = "gpu" if clarion.Context().device.kind == "gpu" else "cpu", {}
    for name in options.names or list(suitable(kind)):
        benchmark, began = BENCHMARKS[name], time.monotonic()
        settings = benchmark.settings | ({"frames": options.frames} if name.startswith("stress") else {})
        entry, fault = in_own_process(benchmark.module or name, settings, options.limit)
        print(f"{name}, in {time.monotonic() - began:.0f} s" + (f": FAILED, as {fault}" if fault else ""))
        print(*(f"  {report.line(row)}" for row in entry["rows"]), sep="\n", flush=True)
        if fault:
            faults[name] = fault
        else:
            results.store(folder, kind, {name: entry})
    return faults


def main(arguments=None):
    options, faults = parse(arguments), {}
    folder = options.results or results.FOLDER
    if options.merge is None:
        faults = measure(options, folder)
    for path in options.merge or ():
        results.merge(folder, path)
    if not options.results:
        report.publish(folder)
    return "\n".join(f"{name} failed, as {fault}" for name, fault in faults.items()) or 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the worker is ended too
    sys.exit(main())
