import email
import io
import subprocess
import sys
import tomllib
import zipfile
from os import environ
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.tags import compatible_tags, cpython_tags
from packaging.utils import canonicalize_name, parse_wheel_filename

HERE = Path(__file__).parent


def wheels_in(archive):
    return [name for name in archive.namelist() if name.endswith(".whl")]


def requirements(wheel):
    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        (name,) = (name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        listed = map(Requirement, email.message_from_bytes(archive.read(name)).get_all("Requires-Dist", []))
    return {canonicalize_name(each.name) for each in listed if not each.marker or each.marker.evaluate({"extra": ""})}


@pytest.mark.long
@pytest.mark.timeout(600)
@pytest.mark.parametrize("marks", ["not long", "long"])  # two processes, each within its time limit
def test_the_extension_works_in_blender(blender_python, extension_zip, marks):
    variables = {name: value for name, value in environ.items() if not name.startswith(("PYTEST_", "PYTHONPATH"))}
    variables |= {"CLARION_PYTHON": sys.executable, "CLARION_BLENDER_ZIP": str(extension_zip)}
    command = [blender_python, "-m", "pytest", "-q", "--durations=5", "-m", marks, HERE / "inside"]
    assert subprocess.run(command, env=variables, timeout=580).returncode == 0


def test_blender_finds_the_zip_valid(blender_python, extension_zip):
    find = "import importlib.util as u; print(u.find_spec('bpy').origin)"
    package = Path(subprocess.check_output([blender_python, "-c", find], text=True).strip()).parent
    (tool,) = package.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py")
    result = subprocess.run([blender_python, tool, "validate", extension_zip], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.parametrize("python", [(3, 11), (3, 13)])
def test_each_python_gets_locked_wheels_and_all_that_they_need_but_numpy(extension_zip, python):
    tags = {*cpython_tags(python, ["cp{}{}".format(*python)]), *compatible_tags(python)}
    lock = (HERE.parents[1] / "requirements.lock").read_text().split()
    readers = {"dracopy", "mapbox-earcut", "meshopt", "pillow", "trimesh", "ufbx"}
    carried, needed = set(), {"clarion", "msgspec", "pyopencl", "tomli-w", *readers}
    with zipfile.ZipFile(extension_zip) as archive:
        manifest = tomllib.loads(archive.read("blender_manifest.toml").decode())
        assert manifest["wheels"] == [f"./{name}" for name in wheels_in(archive)]
        for wheel in wheels_in(archive):
            name, version, _, suits = parse_wheel_filename(Path(wheel).name)
            if suits & tags:
                carried.add(name)
                if name != "clarion":
                    assert f"{name}=={version}" in lock
                    needed |= requirements(archive.read(wheel))
    assert carried - {"pocl-binary-distribution"} == needed - {"numpy"}
