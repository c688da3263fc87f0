import runpy
from pathlib import Path

import pytest

import clarion

PROGRAM = Path(__file__).with_name("typed_program.py")


def test_the_typed_program_runs():
    names = runpy.run_path(PROGRAM)
    assert names["emitter"].color == (1, 1, 1, 1)
    assert (names["weather"].dtype["pressure"], names["weather"].gusts.shape) == ("f8", (2,))


@pytest.mark.long
def test_the_typed_program_passes_mypy(python, need, tmp_path):
    need(module="mypy")
    # As for an installed package: none of the project's settings, and no report on the library's own code.
    options = "--strict", "--config-file=", "--follow-imports=silent", f"--cache-dir={tmp_path}"
    result = python("-m", "mypy", *options, PROGRAM, MYPYPATH=str(Path(clarion.__file__).parents[1]))
    assert result.returncode == 0, result.stdout + result.stderr
