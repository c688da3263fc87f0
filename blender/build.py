"""Builds the Blender extension: one zip for each platform, with Clarion and the wheels that it needs."""

import argparse
import hashlib
import re
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

import tomli_w
from hatchling.builders.wheel import WheelBuilder
from packaging.markers import default_environment
from packaging.requirements import Requirement

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent
DOWNLOADS = ROOT / "build/wheels"

# Blender unpacks the wheels that suit its own Python: 3.11 up to Blender 5.0, and 3.13 after it.
PYTHONS = ("3.11", "3.13")
# NumPy is Blender's own. Clarion's other dependencies serve structs, video, windows and the command line.
PACKAGES = (
    "dracopy",
    "mapbox-earcut",
    "meshopt",
    "msgspec",
    "pillow",
    "platformdirs",
    "pocl-binary-distribution",
    "pyopencl",
    "pytools",
    "siphash24",
    "tomli-w",
    "trimesh",
    "typing-extensions",
    "ufbx",
)
# Blender's name for each platform: sys.platform, the processor, and the tags of the wheels that run there.
PLATFORMS = {
    "linux-x64": ("linux", "x86_64", ["manylinux_2_28_x86_64", "manylinux2014_x86_64"]),
    "windows-x64": ("win32", "AMD64", ["win_amd64"]),
    "macos-arm64": ("darwin", "arm64", ["macosx_11_0_arm64"]),
    "macos-x64": ("darwin", "x86_64", ["macosx_11_0_x86_64"]),
}


def this_platform() -> str:
    here = sys.platform, default_environment()["platform_machine"]
    for name, (system, machine, _) in PLATFORMS.items():
        if (system, machine) == here:
            return name
    sys.exit(f"there is no build for {' on '.join(here)}")


def pins(platform: str, python: str) -> list[str]:
    system, machine, _ = PLATFORMS[platform]
    target = {"sys_platform": system, "platform_machine": machine, "python_full_version": f"{python}.0"}
    lines = (ROOT / "requirements.lock").read_text("utf-8").splitlines()
    locked = [Requirement(line) for line in lines if line[:1].isalnum()]
    wanted = [pin for pin in locked if pin.name in PACKAGES and (not pin.marker or pin.marker.evaluate(target))]
    return [f"{pin.name}{pin.specifier}" for pin in wanted]


def download(platform: str, python: str) -> list[Path]:
    """The locked wheels for one Python. They are kept, so a second build needs no network."""
    request = [f"--python-version={python}", *(f"--platform={tag}" for tag in PLATFORMS[platform][2])]
    request += pins(platform, python)
    kept = DOWNLOADS / f"{platform}-{python}-{hashlib.sha256(str(request).encode()).hexdigest()[:12]}"
    if not kept.is_dir():
        DOWNLOADS.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=DOWNLOADS) as scratch:
            fetched = Path(scratch, "wheels")
            pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
            if subprocess.run([*pip, f"--dest={fetched}", *request]).returncode:
                sys.exit(f"pip could not download the wheels for {platform} and Python {python}")
            try:
                fetched.rename(kept)
            except OSError:
                if not kept.is_dir():  # else another build got there first
                    raise
    return list(kept.glob("*.whl"))


def files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.rglob("[!.]*") if file.is_file() and "__pycache__" not in file.parts)


def build_clarion(folder: str) -> Path:
    """Blender keeps what it has unpacked if a new wheel has the same version, so this one's tells the source."""
    config = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files(ROOT / "src/clarion"))).hexdigest()
    config["project"]["version"] += f"+h{digest[:8]}"
    (wheel,) = WheelBuilder(str(ROOT), config=config).build(directory=folder, versions=["standard"])
    return Path(wheel)


def name_in_zip(wheel: Path) -> str:
    """Early Blender 4.2 ignores Python's version and takes the name that sorts last. A build tag sorts first."""
    return "wheels/" + re.sub(r"-cp31[23]-", r"-0\g<0>", wheel.name, count=1)


def build(platform: str, clarion_wheel: Path, out: Path) -> Path:
    downloaded = [wheel for python in PYTHONS for wheel in download(platform, python)]
    wheels = {name_in_zip(wheel): wheel for wheel in [clarion_wheel, *downloaded]}
    version = clarion_wheel.name.split("-")[1].partition("+")[0]
    manifest = tomllib.loads((HERE / "manifest.toml").read_text("utf-8"))
    manifest |= {"version": version, "platforms": [platform], "wheels": [f"./{name}" for name in sorted(wheels)]}
    sources = HERE / "extension"
    target = out / f"clarion-{version}-{platform}.zip"
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        partial = Path(scratch, target.name)
        with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
            archive.writestr("blender_manifest.toml", tomli_w.dumps(manifest))
            archive.write(ROOT / "LICENSE", "LICENSE")
            for file in files(sources):
                archive.write(file, file.relative_to(sources))
            for name, wheel in sorted(wheels.items()):
                archive.write(wheel, name, zipfile.ZIP_STORED)
        partial.replace(target)
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--platform", action="append", choices=[*PLATFORMS, "this"], help="default: all")
    parser.add_argument("--out", type=Path, default=ROOT / "dist", help="the folder for the zips (default: dist)")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        clarion_wheel = build_clarion(scratch)
        for platform in options.platform or PLATFORMS:
            target = build(this_platform() if platform == "this" else platform, clarion_wheel, options.out)
            print(f"{target} ({target.stat().st_size / 1e6:.0f} MB)")


if __name__ == "__main__":
    main()
