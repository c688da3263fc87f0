"""Compiling OpenCL C, and reporting its errors at the lines that the user wrote."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path

import pyopencl as cl

from clarion.compute import _quirks
from clarion.compute._device import Device
from clarion.compute._driver import driver_call
from clarion.compute._source import Expansion, Line, read_source
from clarion.errors import ArgumentError, BuildError, DeviceError
from clarion.types._convert import describe

_MACRO_NAME = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?", re.ASCII)
# PoCL writes "error: FILE:LINE:COLUMN: text"; other Clang-based drivers write "FILE:LINE:COLUMN: error: text".
_DIAGNOSTIC = re.compile(
    r"(?:(?P<before>error|warning|note): )?(?P<file>.*?):(?P<line>\d+):\d+(?: <Spelling=.*?>)?: "
    r"(?:(?:fatal )?(?P<after>error|warning|note): )?(?P<text>.*)"
)
_BAD_OPTIONS = (cl.status_code.INVALID_BUILD_OPTIONS, cl.status_code.INVALID_COMPILER_OPTIONS)


def build(
    context: cl.Context,
    device: Device,
    source: str | PathLike[str],
    defines: Mapping[str, object],
    include: Sequence[str | PathLike[str]],
    options: Sequence[str],
) -> cl._cl._Program:
    flags = _as_list(options, "options")
    # The driver sees no #include, so folders given as -I are searched here.
    folders = _as_list(include, "include") + [flag[2:].strip() for flag in flags if flag.startswith("-I")]
    flags = [flag for flag in flags if not flag.startswith("-I")]
    expansion, name = _expand(source, _macros(defines), [Path(folder) for folder in folders], flags)
    text = expansion.text.encode(errors="replace").decode()
    with driver_call(f"build {name}"):
        program, log = _compile(context, device, text, flags, name)
        if log and (mended := _quirks.with_dummy_parameters(text, log)) != text:
            program, log = _compile(context, device, mended, flags, name)
    if not log:
        return program
    if remedy := _quirks.why_compiler_is_broken(log):
        raise DeviceError(f"cannot compile for {device.name}: {remedy}")
    raise BuildError(explain(log, expansion.origins, name))


def _compile(context: cl.Context, device: Device, text: str, flags: list[str], name: str) -> tuple[cl._cl._Program, str]:
    """The program, and the compiler's log if it failed."""
    program = cl._cl._Program(context, text)  # PyOpenCL's Program would add its own cache, include path and warnings
    try:
        with _quirks.quiet_compiler():
            program._build(" ".join(["-cl-kernel-arg-info", *flags]).encode(), [device._raw])
    except cl.Error as error:
        if error.code in _BAD_OPTIONS:
            raise BuildError(f"{name}: {device.name} rejects the options {' '.join(flags)}") from None
        return program, str(program.get_build_info(device._raw, cl.program_build_info.LOG)).strip() or str(error)
    return program, ""


def explain(log: str, origins: Sequence[Line], name: str) -> str:
    """Each error in a compiler's log as a summary and a source line, or the whole log if it names no line."""
    report: list[str] = []
    for found in filter(None, map(_DIAGNOSTIC.fullmatch, log.splitlines())):
        severity, index = found["before"] or found["after"], int(found["line"]) - 1
        in_driver_header = found["file"].endswith(".h") or found["file"] in ("<built-in>", "<command line>")
        is_wanted = severity == "error" or (severity == "note" and report)
        if is_wanted and not in_driver_header and 0 <= index < len(origins):
            file, number, text = origins[index]
            report += [f"{file}:{number}: {severity}: {found['text']}", f"    {text.strip()}"]
    return "\n".join(report) or f"{name}: {' '.join(_quirks.without_chatter(log).split())}"


def _expand(
    source: str | PathLike[str], macros: dict[str, str], folders: list[Path], flags: list[str]
) -> tuple[Expansion, str]:
    if isinstance(source, PathLike):
        path = Path(source)
        text, name, folders = read_source(path), str(path), [path.parent, *folders]
    elif not isinstance(source, str):
        raise ArgumentError(f"a program's source is a str of OpenCL C or a Path, not {describe(source)}")
    elif re.fullmatch(r"[^\n;{#]*\.cl", source):
        raise ArgumentError(f"a str is source text: to build a file, give Path({source!r})")
    else:
        path, text, name = None, source, "<source>"
    expansion = Expansion(folders, dict(re.findall(r"-D\s*(\w+)=?(\S*)", " ".join(flags))))
    expansion.add(
        "\n".join([_quirks.PRELUDE, *(f"#define {key} {value}" for key, value in macros.items())]), "<defines>"
    )
    expansion.add(text, name, path)
    return expansion, name


def _macros(defines: Mapping[str, object]) -> dict[str, str]:
    if not isinstance(defines, Mapping):
        raise ArgumentError(f"defines must be a dict of names and values, not {describe(defines)}")
    macros = {}
    for name, value in defines.items():
        if not isinstance(name, str) or not _MACRO_NAME.fullmatch(name):
            raise ArgumentError(f"{name!r} in defines is not a macro's name")
        text = "1" if value is None else str(value)
        macros[name] = {"True": "1", "False": "0"}.get(text, " \\\n".join(text.splitlines()))
    return macros


def _as_list(values: Sequence[str | PathLike[str]], what: str) -> list[str]:
    if isinstance(values, str | PathLike):
        values = [values]
    if not isinstance(values, Sequence) or not all(isinstance(value, str | PathLike) for value in values):
        raise ArgumentError(f"{what} must be a list of strings, not {describe(values)}")
    return [str(value) for value in values]
