"""Keeps a typo from ending the process: NVIDIA's compiler crashes on an unknown name in `(float4)(name)`.

Source that might do so is first compiled in a process of its own.
"""

import os
import re
import subprocess
import sys
from collections import Counter

_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*\b(?!\s*\()")
_SPLAT = re.compile(r"\(\s*[a-z]+(?:2|3|4|8|16)\s*\)\s*\(((?:[^(),;]|\([^();]*\))*)\)")
_BUILT_IN = re.compile(r"[A-Z][A-Z_\d]*|u?(?:char|short|int|long|float|double|half)\d*|true|false")
_SCRIPT = """
import sys, pyopencl as cl
platform = next(each for each in cl.get_platforms() if each.name == sys.argv[1])
context = cl.Context(platform.get_devices()[:1])
cl._cl._Program(context, sys.stdin.buffer.read().decode())._build(sys.argv[2].encode(), context.devices)
"""


def suspect(text: str) -> tuple[str, int] | None:
    """A name that appears only in such casts, and so is probably undeclared, with the index of its line."""
    places = [(name, splat.start()) for splat in _SPLAT.finditer(text) for name in _NAME.findall(splat[1])]
    in_casts, everywhere = Counter(name for name, _ in places), Counter(_NAME.findall(text))
    for name, start in places:
        if everywhere[name] <= in_casts[name] and not _BUILT_IN.fullmatch(name):
            return name, text.count("\n", 0, start)
    return None


def crashes(platform: str, text: str, options: str) -> bool:
    trial = subprocess.run(
        [sys.executable, "-c", _SCRIPT, platform, options],
        input=text.encode(),
        capture_output=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # a host such as Blender has its own path
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    return trial.returncode not in (0, 1)  # 1 is an ordinary failure to build
