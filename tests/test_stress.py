"""A short form of benchmarks/stress.py."""

import importlib
from pathlib import Path

import pytest


@pytest.mark.long
def test_changing_frames_keep_no_more_objects_or_device_memory(ctx, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    stress = importlib.import_module("stress")
    workload = stress.Workload(ctx, 500, (32, 18), cycle=60)
    gauges = []
    for cycles in 2, 5:
        for _ in range(cycles):
            workload.run_cycle()
        gauges.append(stress.gauges(ctx))
    workload.check()
    before, after = gauges
    assert after.device <= before.device
    assert after.objects - before.objects < 5  # under one a cycle


@pytest.mark.long
def test_events_and_rules_keep_their_counts_and_no_more_objects(ctx, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "benchmarks")
    module = importlib.import_module("stress_models")
    workload, gauges = module.Sparks(ctx, 16, (32, 18), cycle=20), []
    for cycles in 3, 5:
        for _ in range(cycles):
            workload.run_cycle()
            workload.check()
        gauges.append(module.gauges(ctx))
    before, after = gauges
    assert after.device <= before.device and after.objects - before.objects < 5
