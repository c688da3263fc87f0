"""A short form of benchmarks/stress.py."""

import importlib
from pathlib import Path

import pytest


@pytest.mark.long
def test_changing_frames_keep_no_more_objects_or_device_memory(ctx, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    workload = importlib.import_module("stress").Workload(ctx, 500, (32, 18), cycle=60)
    gauges = []
    for cycles in 2, 5:
        for _ in range(cycles):
            workload.run_cycle()
        gauges.append(workload.gauges())
    workload.check()
    before, after = gauges
    assert after.device <= before.device
    assert after.objects - before.objects < 5  # under one a cycle
