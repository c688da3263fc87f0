import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clarion
from clarion.compute._devices import quirks
from clarion.compute._programs import build, cache, source_types

SOURCE = "kernel void put(int n, global int *out) { *out = n * FACTOR; } kernel void bare(void) {}"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CLARION_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(monkeypatch):
    seen, compile = [], build.compile_text
    monkeypatch.setattr(build, "compile_text", lambda *arguments: seen.append(1) or compile(*arguments))
    return seen


def result(ctx, program):
    out = ctx.zeros(1, "i4")
    program.put[1](out=out, n=7)
    return out.read()[0]


def test_a_hit_never_compiles_and_still_checks(ctx, compiles):
    ctx.program(SOURCE, {"FACTOR": 2})
    compiles.clear()
    program = ctx.program(SOURCE, {"FACTOR": 2})
    assert (result(ctx, program), compiles) == (14, [])
    program.bare[1]().wait()
    with pytest.raises(clarion.ArgumentError, match="int n"):
        program.put[1](1.5, ctx.zeros(1, "i4"))


def test_a_driver_that_keeps_its_own_code_is_never_asked_for_it(ctx, folder, compiles, monkeypatch):
    source = "typedef struct { char a; int b; } Pair; kernel void put(Pair n, global int *out) { *out = n.b; }"
    monkeypatch.setattr(quirks, "compiles_again_for_binary", lambda device: True)
    ctx.program(source, cache="auto")
    assert [cache.load(path).binaries for path in folder.iterdir()] == [[]]

    out = ctx.zeros(1, "i4")
    with monkeypatch.context() as patch:
        patch.setattr(source_types.SourceTypes, "_read", lambda self: pytest.fail("the types were not kept"))
        ctx.program(source, cache="auto").put[1]({"a": 1, "b": 7}, out)
    assert out.read()[0] == 7

    ctx.program(source, cache=True)
    compiles.clear()
    assert ctx.program(source, cache="auto").dtype("Pair").itemsize == 8 and not compiles


def test_defines_options_and_nested_headers_are_in_the_key(ctx, tmp_path):
    assert [result(ctx, ctx.program(SOURCE, {"FACTOR": n})) for n in (2, 3)] == [14, 21]
    assert [result(ctx, ctx.program(SOURCE, options=[f"-DFACTOR={n}"])) for n in (2, 3)] == [14, 21]
    (tmp_path / "outer.h").write_text('#include "inner.h"')
    for factor in 4, 5:
        (tmp_path / "inner.h").write_text(f"#define FACTOR {factor}")
        assert result(ctx, ctx.program('#include "outer.h"\n' + SOURCE, include=[tmp_path])) == 7 * factor


@pytest.mark.parametrize("fault", ["truncated", "flipped", "empty", "new driver", "not a folder", "off"])
def test_a_fault_is_a_quiet_rebuild(ctx, folder, compiles, monkeypatch, capfd, fault):
    ctx.program(SOURCE, {"FACTOR": 2})
    (entry,) = folder.iterdir()
    data = entry.read_bytes()
    middle = len(data) * 3 // 4
    damaged = {"truncated": data[:middle], "flipped": data[:middle] + b"\1\2\3" + data[middle + 3 :], "empty": b""}
    entry.write_bytes(damaged.get(fault, data))
    if fault == "new driver":
        monkeypatch.setattr(ctx.device, "driver", "999")
    if fault in ("not a folder", "off"):  # a read-only folder would not stop root
        monkeypatch.setenv("CLARION_CACHE", "off" if fault == "off" else str(entry / "cache"))
    compiles.clear()
    assert result(ctx, ctx.program(SOURCE, {"FACTOR": 2})) == 14
    assert compiles and capfd.readouterr() == ("", "")


def test_processes_share_the_cache(python, folder):
    script = f"""
import clarion
ctx = clarion.Context()
for _ in range(3):
    out = ctx.zeros(1, "i4")
    ctx.program({SOURCE!r}, {{"FACTOR": 6}}).put[1](7, out)
    print(out.read()[0])"""
    with ThreadPoolExecutor(3) as pool:
        runs = list(pool.map(lambda _: python("-c", script), range(3)))
    assert [(run.stdout, run.stderr) for run in runs] == [("42\n" * 3, "")] * 3
    assert len(list(folder.iterdir())) == 1


def test_the_least_recently_used_go_first(folder, monkeypatch):
    folder.mkdir()
    entry = cache.Entry(["device"], "", [], "", {}, [bytes(1000)])
    monkeypatch.setattr(cache, "_MOST_BYTES", 2.5 * len(entry.to_bytes()))
    for age, name in enumerate("ab"):
        cache.store(folder / f"{name}.program", entry)
        os.utime(folder / f"{name}.program", (age, age))
    assert cache.load(folder / "a.program") == entry
    cache.store(folder / "c.program", entry)
    assert sorted(path.stem for path in folder.iterdir()) == ["a", "c"]


def test_binaries(ctx, compiles, monkeypatch):
    binary = ctx.program(SOURCE, {"FACTOR": 3}, cache=False).binary
    compiles.clear()
    assert (result(ctx, ctx.program_from_binary(binary)), compiles) == (21, [])
    with pytest.raises(clarion.ArgumentError, match="damaged"):
        ctx.program_from_binary(binary[:-100])
    monkeypatch.setattr(ctx.device, "driver", "999")
    assert result(ctx, ctx.program_from_binary(binary)) == 21 and compiles


def test_asynchronous_builds_and_the_log(ctx):
    good, bad = ctx.program_async(SOURCE, defines={"FACTOR": 9}), ctx.program_async("kernel void k(int n) { oops; }")
    assert result(ctx, good.result()) == 63 and good.result().log == ""
    with pytest.raises(clarion.BuildError, match="oops"):
        bad.result()
    fresh = f"// {np.random.default_rng().random()}, so that no driver has it cached"
    source = f"{fresh}\nvoid ignores(int gap) {{ gap == 1; }}\n{SOURCE}"
    gives_no_warnings = ctx.device.platform in ("NVIDIA CUDA", "rusticl")
    for _ in "built", "cached":
        log = ctx.program(source, {"FACTOR": 1}).log
        assert "<source>:2: warning: equality comparison" in log or (gives_no_warnings and not log)


@pytest.mark.skipif(sys.platform == "win32", reason="only POSIX has the lock")
def test_builders_that_start_together_compile_once(ctx, folder, compiles, monkeypatch):
    source = SOURCE.partition(" kernel void bare")[0]  # which NVIDIA would compile twice
    monkeypatch.setattr(quirks, "races_in_its_cache", lambda device: True)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: ctx.program(source, {"FACTOR": 6}), range(3)))
    assert len(compiles) == 1 and [file.suffix for file in folder.iterdir()] == [".program"]


@pytest.mark.skipif(sys.platform == "win32", reason="only POSIX has the lock")
def test_builders_that_leave_the_code_to_the_driver_wait_for_the_first(ctx, folder, monkeypatch):
    stored, compile = [], build.compile_text
    monkeypatch.setattr(quirks, "races_in_its_cache", lambda device: True)
    monkeypatch.setattr(quirks, "compiles_again_for_binary", lambda device: True)
    monkeypatch.setattr(build, "compile_text", lambda *a: stored.append(any(folder.glob("*.program"))) or compile(*a))
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda _: ctx.program("kernel void put(global int *x) { *x = 1; }", cache="auto"), range(3)))
    assert stored == [False, True, True]


def test_a_build_that_fails_without_a_reason_is_tried_again_but_not_for_ever(ctx, monkeypatch):
    lost, compile = (None, "Device cpu failed to build the program"), build._compile_once
    failures = [lost, lost]
    monkeypatch.setattr(build, "_compile_once", lambda *arguments: failures.pop() if failures else compile(*arguments))
    assert result(ctx, ctx.program(SOURCE, {"FACTOR": 6}, cache=False)) == 42
    failures += [lost] * 100
    with pytest.raises(clarion.BuildError, match="failed to build"):
        ctx.program(SOURCE, {"FACTOR": 6}, cache=False)
    assert failures


def test_a_kernel_without_parameters_costs_nvidia_a_second_compile_once(ctx, monkeypatch):
    texts, compile = [], build.compile_text

    def as_nvidia(context, devices, text, *rest):
        texts.append(text)
        return (None, "Parsing error near '}'") if "bare(void)" in text else compile(context, devices, text, *rest)

    monkeypatch.setattr(build, "compile_text", as_nvidia)
    for _ in "built", "cached":
        ctx.program(SOURCE, {"FACTOR": 6}).bare[1]().wait()
    assert [quirks.DUMMY_PARAMETER in text for text in texts] == [False, True]
