"""The recipes of docs/cookbook.md, as a reader would follow them."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from clarion import render
from clarion.cli._app import app
from clarion.scene import Scene

ROOT = Path(__file__).parents[1]
RECIPES = runpy.run_path(str(ROOT / "tools/cookbook.py"))["recipes"]()


def run(*arguments):
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(params=RECIPES)
def recipe(request, tmp_path, monkeypatch):
    """A recipe that is saved in the current folder, with all but its last command done."""
    recipe = RECIPES[request.param]
    monkeypatch.chdir(tmp_path)
    Path(recipe.file).write_text(recipe.text, "utf-8")
    for command in recipe.commands[:-1]:
        run(*command)
    return recipe


def test_every_section_is_a_recipe_with_a_small_picture():
    sections = (ROOT / "docs/cookbook.md").read_text("utf-8").split("\n## ")[1:]
    for section, recipe in zip(sections, RECIPES.values(), strict=True):
        assert f"/{recipe.picture.name})" in section
        assert recipe.picture.stat().st_size < 60_000


def test_a_recipe_loads(ctx, recipe):
    assert recipe.commands[-1][:2] == ["run", recipe.file]
    if recipe.file.endswith(".cl"):
        assert render.PixelKernel(ctx, recipe.file).sliders
    else:
        assert Scene(recipe.file).files[0].name == recipe.file


@pytest.mark.long
def test_a_recipe_plays(recipe):
    run("run", recipe.file, "--frames", "24", "--size", "160x90", "--out", "last.png")
    assert len(np.unique(np.asarray(Image.open("last.png")).reshape(160 * 90, -1), axis=0)) > 10
    if "--out" in (command := recipe.commands[-1]):
        run(*command, "--frames", "2")
        assert Path(command[command.index("--out") + 1].replace("%04d", "0001")).stat().st_size > 0
