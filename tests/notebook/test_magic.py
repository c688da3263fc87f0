"""Runs cells in IPython, in a process of its own, because a shell replaces `__main__`."""

import json
from pathlib import Path

import pytest

SHELL = """
import contextlib, io, json, os, sys
from IPython.core.interactiveshell import InteractiveShell

os.chdir(sys.argv[1])
shell, outputs = InteractiveShell.instance(), []
for cell in json.loads(sys.argv[2]):
    with contextlib.redirect_stdout(text := io.StringIO()), contextlib.redirect_stderr(text):
        succeeded = shell.run_cell(cell, store_history=True).success
    outputs.append([succeeded, text.getvalue()])
print(json.dumps(outputs))
"""
CELLS = {
    "load": "%load_ext clarion\nimport clarion, numpy as np\nn = 3\n@clarion.struct\nclass Pair:\n  a: clarion.float32",
    "build": '%%opencl -D N=$n -D "M=1 + 1" --type Pair\n#include "five.h"\n'
    "kernel void fill(global int *x) { x[0] = N * (M) * FIVE * sizeof(Pair); }",
    "call": "x = ctx.zeros(2, 'i4')\nfill[1](x)\nx",
    "fault": "\n%%opencl\n#include <clarion/random.h>\nkernel void fill() {\n    int x = ;\n}",
    "named": "%%opencl tools\n#warning mind this\nkernel void other(global int *x) {}",
    "names": "print(list(tools), 'other' in globals(), fill.parameters[0].name)",
    "no context": "%%opencl -c n\nkernel void f() {}",
    "large": "ctx.buffer(np.arange(2_000_000).reshape(-1, 2), 'i4')",
    "released": "x.release()\nx",
}


@pytest.fixture(scope="module")
def outputs(python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    (folder / "five.h").write_text("#define FIVE 5\n")
    result = python("-c", SHELL, folder, json.dumps(list(CELLS.values())), IPYTHONDIR=str(folder))
    assert result.returncode == 0, result.stderr
    return dict(zip(CELLS, json.loads(result.stdout), strict=True))


def test_a_cell_builds_kernels_with_macros_headers_and_structs(outputs):
    assert [name for name, (succeeded, _) in outputs.items() if not succeeded] == ["fault", "no context"]
    assert outputs["build"][1].startswith("ctx = <Context")
    assert "[120   0]" in outputs["call"][1]


def test_errors_and_warnings_give_the_cells_own_lines(outputs):
    assert outputs["fault"][1].splitlines() == ["In[4]:5: error: expected expression", "    int x = ;"]
    assert outputs["named"][1].startswith("In[5]:2: warning: mind this")
    assert "n is not a clarion.Context" in outputs["no context"][1]


def test_a_named_program_makes_no_other_variable_and_a_failed_build_changes_none(outputs):
    assert outputs["names"][1] == "['other'] False x\n"


def test_the_tutorial_stores_no_outputs():
    cells = json.loads((Path(__file__).parents[2] / "examples/tutorial.ipynb").read_text("utf-8"))["cells"]
    assert cells and not any(cell.get("outputs") or cell.get("execution_count") for cell in cells)


def test_a_buffer_shows_its_first_and_last_values(outputs):
    text = " ".join(outputs["large"][1].split())
    assert "shape (1000000, 2)> [[ 0 1] [ 2 3] [ 4 5] ... [1999994" in text and text.endswith("1999999]]")
    assert "the buffer has been released" in outputs["released"][1]
