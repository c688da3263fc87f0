import os
import shutil

import pytest

import clarion

PROGRAM = """\
import sys, clarion
ctx = clarion.Context()
program = ctx.program("kernel void put(global int *x, long i) { x[i] = 1; }")
try:
    program.put[1](ctx.zeros(4, "i4"), int(sys.argv[1]))
except clarion.Error:
    if "--catch" not in sys.argv:
        raise
print("done", *sys.argv[2:])
"""


@pytest.fixture
def debug(python, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "put.py").write_text(PROGRAM)
    return lambda *arguments, **variables: python("-m", "clarion", "debug", *arguments, **variables)


@pytest.fixture
def on_a_cpu(monkeypatch):
    """A kernel is never crashed on a GPU, which others may be using."""
    if not clarion.devices("cpu"):
        pytest.skip("there is no CPU device")
    monkeypatch.setenv("CLARION_DEVICE", "cpu")


def test_a_fault_is_one_report_and_status_1(debug, need):
    need(program="oclgrind")
    done = debug("put.py", "4")
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.splitlines()[::2] == [
        "clarion: kernel put writes past the end of `x`, which has 4 elements: element 4",
        '    program = ctx.program("kernel void put(global int *x, long i) { x[i] = 1; }")',
        '    program.put[1](ctx.zeros(4, "i4"), int(sys.argv[1]))',
    ]
    assert "put.py:3\n" in done.stderr and "put.py:5\n" in done.stderr


def test_a_clean_module_gets_its_own_options(debug):
    done = debug("--guards", "-m", "put", "3", "--help", "-m")
    assert (done.returncode, done.stdout) == (0, "done --help -m\n")
    assert done.stderr == "clarion: no faults in 1 launch; guard bytes cannot see stray reads or races\n"


@pytest.mark.long
def test_without_oclgrind_guards_find_a_fault_that_the_program_catches(debug, tmp_path):
    (tmp_path / "bin").mkdir()
    if linker := shutil.which("ld"):  # PoCL needs it
        os.symlink(linker, tmp_path / "bin/ld")  # noqa: PTH211
    done = debug("put.py", "-2", "--catch", PATH=str(tmp_path / "bin"))
    assert (done.returncode, done.stdout) == (1, "done --catch\n")
    assert "Oclgrind is not installed" in done.stderr and "before the start of `x`" in done.stderr


def test_a_crash_names_the_kernel(debug, on_a_cpu):
    done = debug("--guards", "put.py", str(1 << 44))
    assert done.returncode == 1
    assert "kernel put" in done.stderr and "far outside a buffer" in done.stderr and "put.py:5\n" in done.stderr


@pytest.mark.long
def test_a_crash_names_the_kernel_without_the_command(debug, python, on_a_cpu):
    done = python("put.py", 1 << 44, CLARION_DEBUG="guards")
    assert done.returncode and "kernel put" in done.stderr and 'put.py", line 5' in done.stderr


@pytest.mark.long
def test_a_pixel_kernel_and_a_scenes_rule(debug, need, tmp_path):
    need(program="oclgrind")
    (tmp_path / "paint.cl").write_text(
        "kernel void paint(global uchar4 *pixels, int height) {\n"
        "    pixels[get_global_id(0) * height + get_global_id(1) + 1] = 255;\n}\n"
    )
    done = debug("paint.cl", "--size", "8x4")
    assert done.returncode == 1 and "`pixels`, which has 32 elements" in done.stderr and "paint.cl:2\n" in done.stderr
    (tmp_path / "scene.toml").write_text(
        'capacity = 9\n[[emitters]]\ntype = "point"\nburst = 9\n[[rules]]\nparameters = { sizes = [1, 2, 3, 4, 5] }\n'
        'on_step = """\np.size = 1;\np.size = sizes[p.slot % 6];\n"""\n'
    )
    done = debug("scene.toml", "--size", "8x4")
    assert done.returncode == 1 and "past the end of `sizes`" in done.stderr and "scene.toml:9\n" in done.stderr
    assert done.stderr.count("past the end") == 1


@pytest.mark.long
def test_the_engines_own_kernels_give_no_report(debug, need, tmp_path):
    need(program="oclgrind")
    done = debug("fountain", "--particles", "60", "--size", "9x5", "--frames", "2", "--out", "last.png")
    assert done.returncode == 0 and "no faults in" in done.stderr, done.stderr
    assert (tmp_path / "last.png").exists()


@pytest.mark.long
def test_oclgrind_runs_beside_opengl(debug, need, tmp_path):
    """Mesa loads an LLVM of its own first."""
    need(program="oclgrind")
    (tmp_path / "shared.py").write_text(
        "import moderngl; from clarion import gl\n"
        "window = moderngl.create_standalone_context(backend='egl'); ctx = gl.context()\n"
        "with gl.SharedBuffer(ctx, 4, 'i4').acquire() as held:\n"
        "    ctx.program('kernel void put(global int *x) { x[4] = 1; }').put[1](held)\n"
    )
    assert "writes past the end of `x`, which has 4 elements" in debug("shared.py").stderr


@pytest.mark.long
def test_a_missing_program_or_a_wrong_method_is_an_error(debug, python):
    assert debug("absent.py").stderr == "clarion: cannot read absent.py: there is no such file\n"
    assert "leave out python3: " in debug("python3", "put.py").stderr
    assert "CLARION_DEBUG is 0, 1, oclgrind or guards" in python("put.py", 0, CLARION_DEBUG="gaurds").stderr
