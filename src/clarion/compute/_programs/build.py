"""Compiling OpenCL C, or loading it from a binary."""

import json
import re
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from os import PathLike
from pathlib import Path
from typing import Any

import pyopencl as cl

from clarion.compute._debug import mode
from clarion.compute._devices import quirks, trial_build
from clarion.compute._devices.device import Device
from clarion.compute._driver import driver_call
from clarion.compute._programs import cache
from clarion.compute._programs.diagnostics import explain
from clarion.compute._programs.source import Expansion, Line, read_source, with_line_directives
from clarion.errors import ArgumentError, BuildError, DeviceError
from clarion.types.convert import describe

_MACRO_NAME = re.compile(r"[A-Za-z_]\w*(\([\w, .]*\))?", re.ASCII)
_BAD_OPTIONS = (cl.status_code.INVALID_BUILD_OPTIONS, cl.status_code.INVALID_COMPILER_OPTIONS)
# Tries at a build that loses a race in PoCL's cache. Clarion's lock covers only the programs that it is about to store.
_ATTEMPTS = 5


class Built:
    """A compiled program, and what has been found out about it. Only checked mode keeps its lines' `origins`."""

    def __init__(
        self, raw: cl._cl._Program, entry: cache.Entry, path: Path | None = None, origins: Sequence[Line] = (),
        *, keeps_binary: bool = True, is_stored: bool = False,
    ) -> None:  # fmt: skip
        self.origins = origins
        self.raw, self.text, self.flags, self.log = raw, entry.text, entry.flags, entry.log
        self._entry, self._path, self._keeps_binary, self._is_stored = entry, path, keeps_binary, is_stored
        self._lock = threading.RLock()

    def memoize(self, key: str, compute: Callable[[], Any]) -> Any:
        """The JSON result of `compute()`, which is called once and kept in the cache.

        Drivers give no argument info for a program that is loaded from a binary.
        """
        with self._lock:
            if key not in self._entry.memo:
                self._entry.memo[key] = json.loads(json.dumps(compute()))
                if self._is_stored:
                    self.save()
            return self._entry.memo[key]

    def to_bytes(self) -> bytes:
        with self._lock:
            return self._with_binaries().to_bytes()

    def save(self) -> None:
        with self._lock:
            if self._path is not None and cache.is_writable(self._path):
                cache.store(self._path, self._with_binaries() if self._keeps_binary else self._entry)
                self._is_stored = True

    def save_if_new(self) -> None:
        if not self._is_stored:
            self.save()

    def _with_binaries(self) -> cache.Entry:
        if not self._entry.binaries:
            with driver_call("fetch a program's binary"), quirks.quiet_compiler():
                self._entry.binaries = [bytes(each) for each in self.raw.get_info(cl.program_info.BINARIES)]  # type: ignore[attr-defined]
        return self._entry


def build(
    context: cl.Context,
    devices: Sequence[Device],
    source: str | PathLike[str],
    defines: Mapping[str, object],
    include: Sequence[str | PathLike[str]],
    options: Sequence[str],
    declarations: str = "",
    saving: ExitStack | None = None,
    *,
    keeps_binary: bool = True,
) -> Built:
    """Compile a program or, with `saving`, load it from the cache if it is there.

    `saving` holds the cache entry's lock, so the caller keeps it open until it has saved the program. Without
    `keeps_binary`, the entry has only what was found out about the program, and the driver builds it from its source.
    """
    _check_can_build(devices[0])
    flags = as_list(options, "options")
    # The driver sees no #include, so folders given as -I are searched here.
    folders = as_list(include, "include") + [flag[2:].strip() for flag in flags if flag.startswith("-I")]
    flags = [flag for flag in flags if not flag.startswith("-I")]
    expansion, name = _expand(source, _macros(defines), [Path(folder) for folder in folders], flags, declarations)
    text, targets = expansion.text.encode(errors="replace").decode(), cache.targets(devices)
    text = quirks.with_plain_opaque_types(text)
    if quirks.is_oclgrind(devices[0]._raw.platform):
        return _build_for_oclgrind(context, devices, cache.Entry(targets, text, flags, "", {}, []), expansion, name)
    path = None if saving is None else cache.path_for(targets, text, flags)
    if saving is not None and path is not None and quirks.races_in_its_cache(devices[0]._raw):
        saving.enter_context(cache.locked(path))
    entry = None if path is None else cache.load(path)
    if entry and entry.binaries:
        with suppress(DeviceError):
            return Built(_load(context, devices, entry), entry, path, is_stored=True)
    risk = quirks.crashes_on_typos(devices[0]._raw) and trial_build.suspect(text)
    if risk and trial_build.crashes(devices[0].platform, text, " ".join(flags)):
        file, number, line = expansion.origins[risk[1]]
        raise BuildError(f"{file}:{number}: error: use of undeclared identifier '{risk[0]}'\n    {line.strip()}")
    with driver_call(f"build {name}"):
        program, log = compile_text(context, devices, text, flags, name)
        if program is None and (mended := quirks.with_dummy_parameters(text, log)) != text:
            program, log = compile_text(context, devices, mended, flags, name)
    if program is not None:
        if entry and not (entry.binaries or keeps_binary):
            return Built(program, entry, path, keeps_binary=False, is_stored=True)
        warnings = explain(log, expansion.origins, name, "warning")
        return Built(program, cache.Entry(targets, text, flags, warnings, {}, []), path, keeps_binary=keeps_binary)
    if remedy := quirks.why_compiler_is_broken(log):
        raise DeviceError(f"cannot compile for {devices[0].name}: {remedy}")
    raise BuildError(explain(log, expansion.origins, name))


def _build_for_oclgrind(
    context: cl.Context, devices: Sequence[Device], entry: cache.Entry, expansion: Expansion, name: str
) -> Built:
    """Builds so that a fault can be traced to the user's line. Nothing is cached, as the key lacks those lines."""
    origins, is_checked = expansion.origins, mode.simulates(devices[0]._raw)
    flags = [*entry.flags, *quirks.OCLGRIND_OPTIONS] if is_checked else entry.flags
    text = entry.text if is_checked else with_line_directives(entry.text, origins)
    with driver_call(f"build {name}"):
        program, log = compile_text(context, devices, quirks.with_oclgrind_overloads(text), flags, name)
        if log and not is_checked:  # `explain` counts the lines of the plain text
            log = compile_text(context, devices, entry.text, flags, name)[1]
    if program is None:
        raise BuildError(explain(log, origins, name))
    entry.log = explain(log, origins, name, "warning")
    if is_checked:
        return Built(program, entry, origins=origins)
    # Oclgrind ignores #line when it quotes a line, and so would quote a wrong one. From a binary it quotes none.
    return Built(_load(context, devices, Built(program, entry)._with_binaries()), entry)


def from_binary(context: cl.Context, devices: Sequence[Device], binary: bytes, saving: ExitStack) -> Built:
    entry = cache.Entry.from_bytes(binary)
    if entry is None or not entry.binaries:
        raise ArgumentError("these bytes are damaged, or are not the `binary` of a Clarion program")
    # The source travels with the binary, for another device or driver, and for Oclgrind's reports.
    if entry.targets != cache.targets(devices) or mode.simulates(devices[0]._raw):
        return build(context, devices, entry.text, {}, (), entry.flags, saving=saving)
    _check_can_build(devices[0])
    return Built(_load(context, devices, entry), entry)


def _check_can_build(device: Device) -> None:
    with driver_call("build a program"):
        if reason := quirks.why_cannot_build(device._raw.platform):
            raise DeviceError(f"cannot compile for {device.name}: {reason}")


def _load(context: cl.Context, devices: Sequence[Device], entry: cache.Entry) -> cl._cl._Program:
    raw_devices = [device._raw for device in devices]
    with driver_call("load a program's binary"):
        program = cl._cl._Program(context, raw_devices, entry.binaries)
        program._build(_options(entry.flags), raw_devices)
    return program


def _options(flags: list[str]) -> bytes:
    return " ".join(["-cl-kernel-arg-info", *flags]).encode()


def compile_text(
    context: cl.Context, devices: Sequence[Device], text: str, flags: list[str], name: str, *, has_arg_info: bool = True
) -> tuple[cl._cl._Program | None, str]:
    """The program, or None if it fails, and the compiler's log."""
    options = _options(flags) if has_arg_info else " ".join(flags).encode()
    for _ in range(_ATTEMPTS):
        program, log = _compile_once(context, devices, text, flags, options, name)
        if program is not None or not quirks.lost_a_race(log):
            break
    return program, log


def _compile_once(
    context: cl.Context, devices: Sequence[Device], text: str, flags: list[str], options: bytes, name: str
) -> tuple[cl._cl._Program | None, str]:
    program = cl._cl._Program(context, text)  # PyOpenCL's Program would add its own cache, include path and warnings
    failure = ""
    try:
        with quirks.quiet_compiler():
            program._build(options, [device._raw for device in devices])
    except cl.Error as error:
        if error.code in _BAD_OPTIONS:
            raise BuildError(f"{name}: {devices[0].name} rejects the options {' '.join(flags)}") from None
        failure = str(error)
    logs = (str(program.get_build_info(device._raw, cl.program_build_info.LOG)).strip() for device in devices)
    return None if failure else program, "\n".join(dict.fromkeys(logs)).strip() or failure


def _expand(
    source: str | PathLike[str], macros: dict[str, str], folders: list[Path], flags: list[str], declarations: str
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
        "\n".join([quirks.PRELUDE, *(f"#define {key} {value}" for key, value in macros.items())]), "<defines>"
    )
    expansion.add(declarations, "<types>")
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


def as_list(values: Sequence[str | PathLike[str]], what: str) -> list[str]:
    if isinstance(values, str | PathLike):
        values = [values]
    if not isinstance(values, Sequence) or not all(isinstance(value, str | PathLike) for value in values):
        raise ArgumentError(f"{what} must be a list of strings, not {describe(values)}")
    return [str(value) for value in values]
