"""What is checked on a platform. Each check raises Failure, or returns a few words for the summary."""

import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from PIL import Image, ImageGrab
from steps import ROOT, Failure, program
from systems import HOST, System

GREEN_BALL = """capacity = 5000
emitters = [{ type = "ball", rate = 20000, lifetime = 0.2, color = "#00ff00" }]
"""


def run_logged(system: System, log: Path, *words: str | Path) -> int:
    """Runs a command in the checkout. The output comes through a pipe, as Python under Wine cannot start on a file."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with system.start(*words, cwd=ROOT, **pipes) as process, log.open("wb", buffering=0) as file:
        process.stdin.close()
        while piece := process.stdout.read1():
            file.write(piece)
    return process.returncode


def failure(what: str, log: Path) -> Failure:
    print(log.read_text(errors="replace")[-20_000:])
    return Failure(f"{what}; see {log}")


def driver(system: System, out: Path, expected: str) -> str:
    log = out / "driver.log"
    status = run_logged(system, log, *system.describe)
    found = re.search(f".*{expected}[^\r\n]*", log.read_text(errors="replace"))
    if status or not found:
        raise failure(f"what runs does not match {expected!r}", log)
    return found[0]


def tests(system: System, out: Path, selection: list[str]) -> str:
    log, report = out / "tests.log", out / "tests.xml"
    options = "-v", "-rfE", "--durations=10", "-p", "no:cacheprovider", f"--junitxml={report}"
    status = run_logged(system, log, "python", "-m", "pytest", *options, *selection)
    if not report.exists():
        raise failure(f"pytest ended with status {status} and no report", log)
    totals = ElementTree.parse(report).find("testsuite").attrib
    failed, skipped = int(totals["failures"]) + int(totals["errors"]), int(totals["skipped"])
    passed = int(totals["tests"]) - failed - skipped
    summary = f"{passed} passed, {failed} failed, {skipped} skipped"
    if status or not passed:
        raise failure(summary, log)
    return summary


def draw(system: System, out: Path, names: tuple[str, ...]) -> Path:
    log = out / "scenes.log"
    if status := run_logged(system, log, "python", Path(__file__).with_name("draw_scenes.py"), out, *names):
        raise failure(f"drawing the scenes ended with status {status}", log)
    return out


@cache
def reference(out: Path, names: tuple[str, ...]) -> Path:
    return draw(HOST, emptied(out / f"host-{'-'.join(names) or 'all'}"), names)


def emptied(folder: Path) -> Path:
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def scenes(system: System, out: Path, names: list[str]) -> str:
    """Compares scenes with the same ones on the host's default device. No names means all that drivers agree on."""
    with ThreadPoolExecutor() as pool:  # Most of the time goes to compiling, which takes one core.
        on_host = pool.submit(reference, out.parent, tuple(names))
        draw(system, out, tuple(names))
    expected = on_host.result()
    drawn = sorted(file.stem for file in expected.glob("*.png"))
    wrong = [f"{name}: {fault}" for name in drawn for fault in differences(out / name, expected / name)]
    if wrong or not drawn:
        raise Failure(f"{'; '.join(wrong)}; compare {out} with {expected}")
    return f"{len(drawn)} match the host's"


def differences(got: Path, expected: Path) -> list[str]:
    """Rounding sends single particles different ways, so this compares distributions and blurred pictures."""
    found = []
    ours, theirs = (np.asarray(Image.open(each.with_suffix(".png")).reduce(12), float) for each in (got, expected))
    error, contrast = np.abs(ours - theirs).mean(), np.abs(theirs - np.median(theirs, axis=(0, 1))).mean()
    if not error < 0.1 * contrast:
        found.append(f"the picture is off by {error:.2f} levels, where its contrast is {contrast:.2f}")
    with np.load(got.with_suffix(".npz")) as our_systems, np.load(expected.with_suffix(".npz")) as their_systems:
        for key, theirs in their_systems.items():
            ours = our_systems[key]
            if abs(len(ours) - len(theirs)) > 0.01 * len(theirs):
                found.append(f"{len(ours)} particles, not {len(theirs)}")
                continue
            if not len(theirs):  # as in a gas
                continue
            our_deciles, deciles = (np.quantile(each, np.linspace(0.1, 0.9, 9), axis=0) for each in (ours, theirs))
            shift = np.abs(our_deciles - deciles).max() / np.ptp(deciles, axis=0).max()
            if not shift < 0.03:
                found.append(f"the particles are off by {shift:.1%} of their spread")
    return found


def window(system: System, out: Path) -> str:
    """`clarion run` must show a scene on the screen, and close on Esc."""
    (out / "ball.toml").write_text(GREEN_BALL)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with system.start("python", "-m", "clarion", "run", "ball.toml", "--size", "640x480", cwd=out, **pipes) as process:
        try:
            shown = wait_for_green(process, system.screen, out / "window.png")
            keys = program("xdotool"), "mousemove", "320", "240", "click", "1", "key", "Escape"
            subprocess.run(keys, env={"DISPLAY": system.screen}, check=True)
            output = process.communicate(timeout=120)[0]
        finally:
            process.kill()
    log = out / "window.log"
    log.write_text(output)
    route = re.search(r"route: \w+", output)
    if process.returncode or not shown or not route:
        raise failure("the window did not show the scene and close", log)
    return f"shows a scene and closes on Esc ({route[0]})"


def wait_for_green(process: subprocess.Popen, screen: str, file: Path) -> bool:
    """It must be seen twice, as the first frame may come before a compositor has sized the window."""
    deadline, seen = time.monotonic() + 600, 0
    while seen < 2 and process.poll() is None and time.monotonic() < deadline:
        time.sleep(2)
        picture = ImageGrab.grab(xdisplay=screen).convert("RGB")
        picture.save(file)
        red, green, blue = np.moveaxis(np.asarray(picture, int), 2, 0)
        seen += (green > np.maximum(red, blue) + 40).mean() > 0.005
    return seen == 2
