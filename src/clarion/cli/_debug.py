"""`clarion debug`: a program, a scene or a pixel kernel, in a process that checks every launch.

The program runs as a child, which notes each launch in a file in case it crashes.
"""

from __future__ import annotations

import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from clarion.cli._terminal import INTERRUPTED
from clarion.errors import ArgumentError, FileError

if TYPE_CHECKING:
    from clarion.compute.supervision import Journal

# All that follows the program's name is the program's own.
CONTEXT_SETTINGS = {"allow_interspersed_args": False}

# Oclgrind is thousands of times slower than a device, so a scene is made small for it.
_SIZE, _FRAMES, _PARTICLES = "64x36", 10, 500
_WINDOWS_CRASHES = range(0xC0000000, 0xD0000000)


def debug(
    program: Annotated[
        str, typer.Argument(help="A Python file, or anything that `clarion run` takes.", show_default=False)
    ],
    arguments: Annotated[
        list[str] | None, typer.Argument(help="Passed on to the program, or to `clarion run`.", show_default=False)
    ] = None,
    module: Annotated[bool, typer.Option("-m", help="PROGRAM is a module, as for `python -m`.")] = False,
    guards: Annotated[
        bool, typer.Option("--guards", help="Use guard bytes on the real device, even if Oclgrind is installed.")
    ] = False,
) -> None:
    """Run a program with every kernel checked for stray reads, stray writes and races."""
    from clarion.compute import supervision  # it loads PyOpenCL, which `clarion --help` does not need

    method = supervision.available("guards" if guards else "auto")
    with tempfile.TemporaryDirectory(prefix="clarion-debug-", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        command = ["-m", program] if module else _command(program, folder if method == "oclgrind" else None)
        if method == "guards" and not guards:
            _say("Oclgrind is not installed, so guard bytes are used")
        status = _run([sys.executable, *command, *(arguments or ())], supervision.environment(method, folder))
        journals = supervision.read_journals(folder)
    raise typer.Exit(_conclude(status, journals, method))


def _command(program: str, small_output: Path | None) -> list[str]:
    """Python's arguments. Given a folder, a scene is made small and is written there."""
    path = Path(program)
    if path.suffix.lower() == ".ipynb":
        raise ArgumentError(f"{program} is a notebook: call clarion.debug() in its first cell")
    if re.fullmatch(r"python[\d.]*(exe)?", path.name):
        raise ArgumentError(f"leave out {program}: run `clarion debug program.py`, or `clarion debug -m module`")
    if path.suffix.lower() in (".py", ".pyw") or (not path.suffix and path.is_file()):
        if not path.is_file():
            raise FileError(f"cannot read {program}: there is no such file")
        return [program]
    command = ["-m", "clarion", "run", program]
    if small_output is None:
        return command
    small = {"--size": _SIZE, "--frames": str(_FRAMES)}
    if path.suffix.lower() != ".cl":
        from clarion.scene import Scene
        from clarion.scene.inspection import capacity_of, is_ray_traced

        if is_ray_traced(scene := Scene(program)):
            small |= {"--frames": "1", "--samples": "1"}
        else:
            small["--particles"] = str(min(capacity_of(scene), _PARTICLES))
    options = [word for pair in small.items() for word in pair]
    _say(f"Oclgrind is slow, so the defaults are {' '.join(options)}, and an --out that is thrown away")
    return [*command, *options, "--out", str(small_output / "frames.gif")]  # the user's options come later, and win


def _run(command: list[str], variables: dict[str, str]) -> int:
    with subprocess.Popen(command, env=os.environ | variables) as process:
        previous = signal.signal(signal.SIGTERM, lambda *_: process.terminate())
        try:
            return process.wait()
        except KeyboardInterrupt:  # the program has had it too, but cannot leave a kernel that is running
            try:
                return process.wait(3)
            except (subprocess.TimeoutExpired, KeyboardInterrupt):
                process.kill()
                return INTERRUPTED
        finally:
            signal.signal(signal.SIGTERM, previous)


def _conclude(status: int, journals: list[Journal], method: str) -> int:
    """Says what the program could not, and returns the exit status."""
    has_crashed = -status in (signal.SIGSEGV, signal.SIGABRT, signal.SIGILL, getattr(signal, "SIGBUS", None))
    has_crashed |= status in _WINDOWS_CRASHES
    if any(each.faults for each in journals):
        return 1
    unfinished = [each for each in journals if each.is_running]
    for each in unfinished or journals[-1:] * has_crashed:
        what = "crashed" if has_crashed else "was stopped"
        cause = ", probably by an access far outside a buffer" * (has_crashed and method == "guards")
        _say(f"the program {what} {'in' if each.is_running else 'after'} kernel {each.kernel}{cause}\n{each.launch}")
    if has_crashed and not journals:
        _say("the program crashed before it launched a kernel")
    if not status and not unfinished:
        count = sum(each.launches for each in journals)
        launches = f"{count:,} launch{'es' * (count != 1)}"
        blind = "; guard bytes cannot see stray reads or races" * (method == "guards")
        _say(f"no faults in {launches}{blind}" if count else "the program made no launch that could be checked")
    if has_crashed or (unfinished and not status):
        return 1
    return 128 - status if status < 0 else status  # as a shell reports a signal


def _say(text: str) -> None:
    print(f"clarion: {text}", file=sys.stderr, flush=True)
