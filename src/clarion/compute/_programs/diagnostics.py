"""A compiler's errors and warnings, at the lines that the user wrote."""

import re
from collections.abc import Sequence

from clarion.compute._devices import quirks
from clarion.compute._programs.source import Line

# PoCL writes "error: FILE:LINE:COLUMN: text"; other Clang-based drivers write "FILE:LINE:COLUMN: error: text".
_DIAGNOSTIC = re.compile(
    r"(?:(?P<before>error|warning|note): )?(?P<file>.*?):(?P<line>\d+):\d+(?: <Spelling=.*?>)?: "
    r"(?:(?:fatal )?(?P<after>error|warning|note): )?(?P<text>.*)"
)


def explain(log: str, origins: Sequence[Line], name: str, wanted: str = "error") -> str:
    """Each error or warning in a log as a summary and a source line, or the whole log if it names no line."""
    report: list[str] = []
    for found in filter(None, map(_DIAGNOSTIC.fullmatch, log.splitlines())):
        severity, index = found["before"] or found["after"], int(found["line"]) - 1
        in_driver_header = found["file"].endswith(".h") or found["file"] in ("<built-in>", "<command line>")
        is_wanted = severity == wanted or (severity == "note" and report)
        if is_wanted and not in_driver_header and 0 <= index < len(origins):
            file, number, text = origins[index]
            report += [f"{file}:{number}: {severity}: {found['text']}", f"    {text.strip()}"]
    rest = " ".join(quirks.without_chatter(log).split())
    return "\n".join(report) or (f"{name}: {rest}" if rest else "")
