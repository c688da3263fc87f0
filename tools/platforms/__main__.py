"""Sets up other drivers and systems in a folder, on Debian for x86-64, and tests Clarion on each.

python tools/platforms                           every platform
python tools/platforms intel rusticl --setup     only set these up
python tools/platforms intel --only scenes       one check on one platform
python tools/platforms rusticl --whole           the whole test suite
python tools/platforms windows -- python -m clarion info

Run it with the Python of the environment that .ci/run makes. It also needs uv, Xvfb and xdotool, and micromamba for
pocl7 and windows. The platforms on Debian 13 need user namespaces, and arm needs Linux 6.7 or later. Platforms are set
up in build/platforms.

plans.toml lists each platform's checks. A scene passes if it ends nearly as on the host's own driver: the count within
1%, the deciles of the positions within 3% of their spread, and a similar picture. Chaotic scenes are left out, as
rounding changes their outcome.
"""

import argparse
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import checks
from steps import ROOT, Failure
from systems import SYSTEMS, System

PLANS = tomllib.loads(Path(__file__).with_name("plans.toml").read_text("utf-8"))
CHECKS = "scenes", "window", "tests"
FAILURES = Failure, subprocess.SubprocessError


def parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python tools/platforms", None, __doc__, None, [], argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="PLATFORM", help=", ".join(SYSTEMS))
    parser.add_argument("--folder", type=Path, default=ROOT / "build/platforms", help="for downloads and results")
    extent = parser.add_mutually_exclusive_group()
    extent.add_argument("--setup", action="store_true", help="set up, and run nothing")
    extent.add_argument("--only", choices=CHECKS, help="run one kind of check")
    extent.add_argument("--whole", action="store_true", help="run the whole suite, not the platform's selection")
    extent.add_argument("--scenes", nargs="+", metavar="NAME", help="compare only these built-in scenes")
    end = words.index("--") if "--" in words else len(words)
    options = parser.parse_args(words[:end])
    options.command, options.folder = words[end + 1 :], options.folder.resolve()
    if options.scenes:
        options.only = "scenes"
    if unknown := set(options.names) - set(SYSTEMS):
        parser.error(f"no platform is called {min(unknown)}; choose from {', '.join(SYSTEMS)}")
    if options.command and (len(options.names) != 1 or options.setup or options.only or options.whole):
        parser.error("a command runs on one platform, with no option but --folder")
    options.names = options.names or [name for name in SYSTEMS if not options.only or options.only in PLANS[name]]
    if lacking := [name for name in options.names if options.only and options.only not in PLANS[name]]:
        parser.error(f"{lacking[0]} has no check of the {options.only}")
    return options


def planned(name: str, system: System, out: Path, options: argparse.Namespace) -> dict[str, Callable[[], str]]:
    plan = PLANS[name]
    selection = ["tests"] if options.whole else plan.get("tests")
    every = {
        "scenes": partial(checks.scenes, system, out, options.scenes or plan.get("scenes")),
        "window": partial(checks.window, system, out),
        "tests": partial(checks.tests, system, out, selection),
    }
    return {kind: check for kind, check in every.items() if kind in plan and options.only in (None, kind)}


def main() -> int:
    options = parse(sys.argv[1:])
    summary: list[tuple[bool, str]] = []

    def report(name: str, kind: str, check: Callable[[], str], start: float | None = None) -> bool:
        start = start or time.monotonic()
        try:
            passed, text = True, check()
        except FAILURES as error:
            passed, text = False, str(error)
        verdict = "ok" if passed else "FAILED"
        summary.append((passed, f"{name:8} {kind:7} {verdict:7} {time.monotonic() - start:5.0f} s  {text}"))
        print(summary[-1][1], flush=True)
        return passed

    for name in options.names:
        start = time.monotonic()
        try:
            with SYSTEMS[name](options.folder) as system:
                if options.command:
                    return system.start(*options.command).wait()
                if options.setup:
                    report(name, "setup", lambda: f"in {options.folder}", start)
                    continue
                out = checks.emptied(options.folder / "results" / name)
                if report(name, "driver", partial(checks.driver, system, out, PLANS[name]["driver"])):
                    for kind, check in planned(name, system, out, options).items():
                        report(name, kind, check)
        except (*FAILURES, OSError) as error:
            summary.append((False, f"{name:8} setup   FAILED  {error}"))
            print(summary[-1][1], flush=True)
    print("\nSummary", *(line for _, line in summary), sep="\n")
    return 0 if all(passed for passed, _ in summary) else 1


if __name__ == "__main__":
    sys.exit(main())
