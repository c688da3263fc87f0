"""Draws the pictures of docs/cookbook.md from its recipes: `python tools/cookbook.py [NAME ...]`."""

import re
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

DOCS = Path(__file__).parents[1] / "docs"
# A recipe is a block whose first line is a comment with its file's name, and then a block of commands.
RECIPE = re.compile(r"^```\w+\n((?:#|//) (\S+)\n.*?)^```\n\n```sh\n(.*?)^```", re.DOTALL | re.MULTILINE)


@dataclass
class Recipe:
    file: str
    text: str
    commands: list[list[str]]  # each without its first word, `clarion`

    @property
    def picture(self) -> Path:
        return DOCS / "images/cookbook" / f"{Path(self.file).stem}.jpg"


def recipes() -> dict[str, Recipe]:
    return {
        Path(file).stem: Recipe(file, text, [shlex.split(line, comments=True)[1:] for line in commands.splitlines()])
        for text, file, commands in RECIPE.findall((DOCS / "cookbook.md").read_text("utf-8"))
    }


def over_checkerboard(picture: Image.Image) -> Image.Image:
    rows, columns = np.indices((picture.height, picture.width)) // 20
    board = Image.fromarray((20 + 18 * ((rows + columns) % 2)).astype("u1"))
    return Image.alpha_composite(board.convert("RGBA"), picture.convert("RGBA")).convert("RGB")


def draw(recipe: Recipe) -> None:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, recipe.file).write_text(recipe.text, "utf-8")
        for command in *recipe.commands[:-1], ["run", recipe.file, "--size", "640x360", "--out", "last.png"]:
            subprocess.run([sys.executable, "-m", "clarion", *command], cwd=folder, check=True)
        over_checkerboard(Image.open(Path(folder, "last.png"))).save(recipe.picture, quality=85, optimize=True)


if __name__ == "__main__":
    for name in sys.argv[1:] or recipes():
        draw(recipes()[name])
