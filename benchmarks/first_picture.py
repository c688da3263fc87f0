"""The time from typing `clarion run fountain` to its first picture on disk, beside the last release's.

With cold caches, every kernel is compiled and the device's speed is measured. Python's bytecode is there in any case,
as it is after an installation.
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import release
from PIL import Image
from timing import row

import clarion

ROUNDS = 7
COMMAND = [sys.executable, "-c", "from clarion.cli import main; main()", "run", "fountain", "--frames", "1"]


def first_picture(environment, caches):
    """The seconds until the picture is written, and the picture. `caches` holds Clarion's, PoCL's and PyOpenCL's."""
    path = Path(caches, "first.png")
    folders = {"XDG_CACHE_HOME": caches, "CLARION_CACHE": f"{caches}/clarion", "POCL_CACHE_DIR": f"{caches}/pocl"}
    start = time.time()
    subprocess.run([*COMMAND, "--out", path], env=environment | folders, stdout=subprocess.DEVNULL, check=True)
    return path.stat().st_mtime - start, np.asarray(Image.open(path).convert("RGB").reduce(16), float)


def cold_and_warm(environment):
    with tempfile.TemporaryDirectory() as caches:
        (cold, picture), (warm, again) = (first_picture(environment, caches) for _ in range(2))
    assert np.array_equal(picture, again)
    return cold, warm, picture


def measure(ctx):
    device = {"CLARION_DEVICE": str(clarion.devices().index(ctx.device))}
    with release.environment() as released:
        for source in Path(clarion.__file__).parent, released["PYTHONPATH"]:
            compileall.compile_dir(source, quiet=1)
        rounds = [[cold_and_warm(each | device) for each in (os.environ, released)] for _ in range(ROUNDS)]
    ours, theirs = zip(*rounds, strict=True)
    (*_, picture), (*_, released_picture) = rounds[0]
    assert picture.max() > 100 and np.corrcoef(picture.ravel(), released_picture.ravel())[0, 1] > 0.98
    for index, (caches, target) in enumerate([("cold", 2), ("warm", None)]):
        seconds = (statistics.median(run[index] for run in runs) for runs in (ours, theirs))
        work = f"First picture of `clarion run fountain`, {caches} caches"
        yield row(work, *seconds, release.NAME, "s", speed_up=target, charted=False)
