import subprocess
import sys
import tomllib
import zipfile
from os import environ
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from PIL import Image

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(folder / "site")
    return folder / "site"


@pytest.fixture
def from_wheel(unpacked, tmp_path):
    """Runs Python on the wheel's files, outside the checkout and with no display."""
    variables = {name: value for name, value in environ.items() if "DISPLAY" not in name}
    variables["PYTHONPATH"] = str(unpacked)
    return lambda *words: subprocess.run(
        [sys.executable, *words], cwd=tmp_path, env=variables, capture_output=True, text=True
    )


def files(package):
    found = (file for file in package.rglob("[!.]*") if file.is_file() and "__pycache__" not in file.parts)
    return {file.relative_to(package).as_posix() for file in found}


def test_the_wheel_holds_every_kernel_scene_and_asset(unpacked):
    shipped = files(unpacked / "clarion")
    assert shipped == files(ROOT / "src/clarion")
    assert {Path(name).suffix for name in shipped} >= {".py", ".cl", ".toml", ".png", ".typed"}
    assert list(unpacked.glob("*.dist-info/licenses/LICENSE"))


def test_the_wheel_draws_a_scene(from_wheel, unpacked, tmp_path):
    assert from_wheel("-c", "import clarion; print(clarion.__file__)").stdout.startswith(str(unpacked))
    small = "--frames", "2", "--size", "96x54", "--particles", "2k"
    result = from_wheel("-m", "clarion", "run", "picture", *small, "--out", "still.png")
    assert result.returncode == 0, result.stderr
    with Image.open(tmp_path / "still.png") as still:
        assert still.convert("L").getextrema()[1] > 60


def test_the_command_shows_the_source_line_that_does_not_compile(from_wheel, tmp_path):
    (tmp_path / "field.cl").write_text("float3 up = (float3)(0, 0, 1);\nreturn up * sped;\n")
    (tmp_path / "s.toml").write_text(
        "model = { type = 'flow', source = 'field.cl' }\nemitters = [{ type = 'point', rate = 1 }]"
    )
    result = from_wheel("-m", "clarion", "run", "s.toml")
    assert result.returncode == 1
    summary, source = result.stderr.splitlines()
    assert "field.cl:2: error" in summary
    assert source == "    return up * sped;"


def is_for_ci(requirement):
    marker = requirement.marker
    return not marker or marker.evaluate({"sys_platform": "linux", "platform_machine": "x86_64"})


def test_the_lock_meets_every_requirement():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = project["optional-dependencies"]
    pins = [Requirement(line) for line in (ROOT / "requirements.lock").read_text().splitlines() if line[:1].isalnum()]
    pins = list(filter(is_for_ci, pins))
    for wanted in map(Requirement, [*project["dependencies"], *extras["test"], *extras["dev"]]):
        if wanted.name != "clarion" and is_for_ci(wanted):
            versions = [each.version for pin in pins if pin.name == wanted.name.lower() for each in pin.specifier]
            assert versions, f"{wanted.name} is not locked"
            assert all(version in wanted.specifier for version in versions), wanted
