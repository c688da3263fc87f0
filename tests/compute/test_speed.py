import math
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

import clarion
from clarion.compute import speed
from clarion.compute.speed import Speed

in_a_new_process = speed.speed_of.__wrapped__


@pytest.fixture
def measured(monkeypatch, tmp_path):
    """Each measurement gives another speed."""
    speeds = []
    monkeypatch.setenv("CLARION_CACHE", str(tmp_path))
    monkeypatch.setattr(speed, "measure", lambda _: speeds.append(Speed(len(speeds) + 1.5, 2, 3)) or speeds[-1])
    return speeds


def test_a_speed_is_remembered_for_its_device_and_driver(ctx, measured, monkeypatch):
    assert [in_a_new_process(ctx.device) for _ in range(2)] == measured * 2 == [(1.5, 2, 3)] * 2
    monkeypatch.setattr(ctx.device, "driver", "999")
    assert in_a_new_process(ctx.device).splats == 2.5


def test_runs_that_start_together_agree(ctx, measured):
    pytest.importorskip("fcntl", reason="only POSIX has the lock")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(in_a_new_process, [ctx.device] * 4)) == {(1.5, 2, 3)}


@pytest.mark.parametrize("text", ["", "[]", '{"speed": {"splats": 0}}', '{"speed": {"splats": "x"}}', '{"speed": 1}'])
def test_a_damaged_record_is_replaced(ctx, measured, tmp_path, text):
    in_a_new_process(ctx.device)
    (record,) = tmp_path.iterdir()
    record.write_text(text)
    assert [in_a_new_process(ctx.device).splats for _ in range(2)] == [2.5, 2.5]


def test_a_speed_that_cannot_be_kept_names_the_folder(ctx, measured, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("CLARION_CACHE", str(tmp_path / "file" / "cache"))
    with pytest.warns(clarion.ClarionWarning, match=r"cannot be kept in .*file.cache"):
        assert in_a_new_process(ctx.device).splats == 1.5


def test_stalls_do_not_count():
    """A made-up clock: the work takes 1 ms, but two batches in three are held up for 7 ms."""
    clock = SimpleNamespace(now=0.0, batches=0)

    def work():
        clock.now += 0.001

    def finish():
        clock.batches += 1
        clock.now += 0.007 * bool(clock.batches % 3)

    assert speed._seconds(SimpleNamespace(finish=finish), work, lambda: clock.now, 0.002) == pytest.approx(0.001)
    assert clock.now < 0.2


@pytest.mark.parametrize("as_small_gpu", [False, True])
def test_the_kernels_run_and_leave_nothing_behind(ctx, as_small_gpu):
    device = clarion.Device(ctx.device._raw)
    if as_small_gpu:  # with no 64-bit atomics, as Apple's
        device.kind, device.memory, device.extensions = "gpu", 64 << 20, frozenset()
    kind = device.kind
    before = clarion.live_objects()["Context"]
    measured = speed.measure(device)
    assert [0 < rate < math.inf for rate in measured] == [True, kind == "gpu", kind == "gpu"]
    assert clarion.live_objects()["Context"] <= before
