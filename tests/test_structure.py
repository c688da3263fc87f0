"""The rules of docs/architecture.md that import-linter cannot check."""

import ast
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest

from clarion import particles
from clarion.records import kinds

ROOT = Path(__file__).parents[1]
SOURCES = [
    path
    for folder in ("src", "blender")
    for path in (ROOT / folder).rglob("*")
    if path.is_file() and "__pycache__" not in path.parts
]


def test_no_folder_holds_over_25_files():
    assert [folder for folder, count in Counter(path.parent for path in SOURCES).items() if count > 25] == []


def model_tests(text):
    """The lines that ask whether something is a built-in model, by its class or by its kind."""
    models = {kind: cls for kind, cls in kinds(particles.Model).items() if cls.__module__.startswith("clarion.")}
    names = {*models, *(cls.__name__ for cls in models.values()), "NeighbourModel"}
    for node in ast.walk(ast.parse(text)):
        is_call = isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("isinstance", "issubclass")
        if is_call or isinstance(node, ast.Compare | ast.MatchClass | ast.MatchValue):
            words = {getattr(each, field, None) for each in ast.walk(node) for field in ("id", "attr")}
            words |= {each.value for each in ast.walk(node) if isinstance(each, ast.Constant)}
            if words & names:
                yield node.lineno


def test_only_a_models_own_folder_tests_its_class():
    assert list(model_tests("isinstance(m, a.Fluid | X)\nm.kind in ('a', 'flock')\nFluid()")) == [1, 2]
    outside = [path for path in SOURCES if path.suffix == ".py" and "_solvers" not in path.parts]
    assert [f"{path}:{line}" for path in outside for line in model_tests(path.read_text("utf-8"))] == []


def test_the_privacy_contract_finds_private_modules_and_names(tmp_path):
    pytest.importorskip("importlinter")
    folder = tmp_path / "clarion/render"
    folder.mkdir(parents=True)
    imports = (
        "clarion.render._own import _a",
        "clarion.gl._api import Api",
        "clarion.gl import _b",
        "clarion.gl import c",
    )
    (folder / "x.py").write_text("".join(f"from {each}\n" for each in imports))
    found = runpy.run_path(str(ROOT / "tools/private_imports.py"))["private_imports"](folder.parent)
    assert [line.split()[-1] for line in found] == ["clarion.gl._api.Api", "clarion.gl._b"]


def test_every_file_that_the_architecture_page_names_exists():
    paths = [
        path.as_posix()
        for folder in ("tests", "tools", "examples", "benchmarks")
        for path in (ROOT / folder).rglob("*")
    ]
    paths += [path.as_posix() for path in (*SOURCES, *ROOT.iterdir())]
    named = re.findall(r"`([\w/.]+(?:\.py|\.cl|\.h|\.toml|/))`", (ROOT / "docs/architecture.md").read_text("utf-8"))
    assert len(named) > 30
    assert [name for name in named if not any(f"/{name}" in f"{path}/" for path in paths)] == []
