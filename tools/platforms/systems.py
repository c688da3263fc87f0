"""How each platform is set up. Each function does that in a folder, and yields how to run a command there."""

import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from debian import Tree
from steps import ROOT, Failure, call, install_clarion, install_conda, install_wheels, once, program

INTEL = "intel-opencl-rt", "intel-cmplr-lib-rt"  # the first needs the second, but does not say so
OPENGL = ["libegl1", "libegl-mesa0", "libgl1", "libgl1-mesa-dri", "libgles2", "libglx-mesa0", "libopengl0"]
X11 = ["libxcomposite1", "libxcursor1", "libxi6", "libxinerama1", "libxrandr2"]
DESCRIBE = """
import platform, sys, clarion
device = clarion.Context().device
print(f"{device.platform} {device.driver} ({device.kind}),", sys.platform, platform.machine(), end=", ")
print("Python", platform.python_version())
"""
# The host's own choices would hide the platform's driver, and no window may open on the desktop.
_HOSTS_OWN = "OCL_ICD_", "CLARION_DEVICE", "PYTHONPATH", "WAYLAND_DISPLAY", "XDG_SESSION_TYPE", "DISPLAY"


@dataclass
class System:
    python: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    enter: list[str] = field(default_factory=list)
    screen: str = ""  # the X display on which its windows appear
    describe: tuple[str, ...] = "python", "-c", DESCRIBE  # a command that prints what is being tested

    def start(self, *words: str | Path, **options) -> subprocess.Popen:
        """Starts a command, in which `python` stands for the platform's own."""
        command = [*self.python, *words[1:]] if words[0] == "python" else words
        variables = {name: value for name, value in os.environ.items() if not name.startswith(_HOSTS_OWN)}
        variables |= {"PYTHONPATH": str(ROOT / "src")} | self.variables
        return subprocess.Popen([*self.enter, *command], env=variables, **options)


HOST = System([sys.executable])


def only_driver(folder: Path, library: str | Path) -> str:
    """A folder for OCL_ICD_VENDORS that names one driver."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "only.icd").write_text(f"{library}\n")
    return str(folder)


def python_in(tree: Tree, *options: str | Path) -> list[str]:
    """A virtual environment of the tree's Python 3.13, apart from the packages that Blender sees."""
    tree.install("python", [], "python3 -m venv --without-pip /opt/venv")
    machine = {"amd64": "x86_64", "arm64": "aarch64"}[tree.architecture]
    target = "--target", tree.root / "opt/venv/lib/python3.13/site-packages"
    install_clarion(tree.home / "clarion.done", *target, *foreign("3.13", f"{machine}-manylinux_2_40"), *options)
    return ["/opt/venv/bin/python"]


def foreign(version: str, platform: str) -> tuple[str, ...]:
    """uv's options to choose wheels for another Python."""
    return "--python", sys.executable, "--python-version", version, "--python-platform", platform


@contextmanager
def server(command: list[str], **options) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def x_server() -> Iterator[str]:
    reader, writer = os.pipe()
    options = "-displayfd", str(writer), "-screen", "0", "1024x768x24", "-nolisten", "tcp", "-noreset"
    with server([program("Xvfb"), *options], pass_fds=[writer]), os.fdopen(reader) as announced:
        os.close(writer)
        if not (number := announced.readline().strip()):
            raise Failure("Xvfb did not start")
        yield f":{number}"


@contextmanager
def intel(folder: Path) -> Iterator[System]:
    install_wheels(folder / "intel.done", "--prefix", folder / "intel", *INTEL)
    vendors = only_driver(folder / "intel/vendors", folder / "intel/lib/libintelocl.so")
    yield System([sys.executable], {"OCL_ICD_VENDORS": vendors, "CLARION_DEVICE": "intel(r) opencl"})


@contextmanager
def pocl7(folder: Path) -> Iterator[System]:
    prefix = folder / "pocl7"
    install_conda(prefix, "pocl-cpu=7.1", "python=3.14")
    install_clarion(folder / "pocl7-clarion.done", "--python", prefix / "bin/python")
    variables = {"OCL_ICD_VENDORS": str(prefix / "etc/OpenCL/vendors"), "CLARION_DEVICE": "pocl 7.1"}
    yield System([str(prefix / "bin/python")], variables)


@contextmanager
def rusticl(folder: Path) -> Iterator[System]:
    tree = Tree(folder)
    tree.install("rusticl", ["mesa-opencl-icd", *OPENGL])
    variables = {
        "OCL_ICD_VENDORS": only_driver(folder / "rusticl", "libRusticlOpenCL.so.1"),
        "RUSTICL_ENABLE": "llvmpipe",
        "RUSTICL_DEVICE_TYPE": "gpu",  # so that Clarion takes its GPU paths
        "CLARION_DEVICE": "rusticl",
    }
    yield System(python_in(tree), variables, tree.enter())


@contextmanager
def wayland(folder: Path) -> Iterator[System]:
    """Weston runs inside Xvfb, which gives it a seat. GLFW crashes on a compositor that has none."""
    tree = Tree(folder)
    tree.install("wayland", ["weston", "libwayland-egl1", "pocl-opencl-icd", *OPENGL])
    python, runtime = python_in(tree), folder / "wayland"
    runtime.mkdir(mode=0o700, exist_ok=True)
    socket = runtime / f"wayland-{os.getpid()}"
    weston = [*tree.enter(), "weston", "--backend=x11", "--renderer=pixman", "--shell=kiosk", f"--socket={socket.name}"]
    variables = {"XDG_RUNTIME_DIR": str(runtime)}
    with x_server() as screen, server(weston, env=os.environ | variables | {"DISPLAY": screen}) as compositor:
        while not socket.exists():
            if compositor.poll() is not None:
                raise Failure("Weston did not start")
            time.sleep(0.1)
        variables |= {"WAYLAND_DISPLAY": socket.name, "XDG_SESSION_TYPE": "wayland", "CLARION_DEVICE": "pocl 6.0"}
        yield System(python, variables, tree.enter(), screen)


@contextmanager
def windows(folder: Path) -> Iterator[System]:
    tree, home = Tree(folder), folder / "windows"
    configure = f"""mkdir -p /usr/lib/x86_64-linux-gnu/wine/i386-windows
        dpkg-deb --info {shlex.quote(str(tree.archives))}/libwine_*.deb postinst | sh -s configure"""
    tree.install("wine", ["dpkg", "wine", "wine64", "fonts-wine", *OPENGL, *X11], configure)
    install_conda(home / "python", "--platform", "win-64", "python=3.12")
    wheels = foreign("3.12", "x86_64-pc-windows-msvc")
    install_clarion(home / "clarion.done", "--target", home / "python/Lib/site-packages", *wheels)
    install_wheels(home / "intel.done", "--prefix", home / "intel", *wheels[2:], *INTEL)
    libraries = home / "python", home / "python/Library/bin", home / "intel/Library/bin"
    wine = "/usr/lib/wine/wine64"
    variables = {
        "WINEPREFIX": str(home / "wine"),
        "WINELOADER": wine,
        "WINEDEBUG": "-all",
        # Wine's own ucrtbase lacks crealf, which NumPy calls. The others would open dialogs.
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree=;mshtml=;winemenubuilder.exe=;winedbg.exe=",
        "WINEPATH": ";".join(map(on_drive, libraries)),
        "PYTHONPATH": on_drive(ROOT / "src"),
        "CLARION_DEVICE": "intel(r) opencl",
    }
    with x_server() as screen:
        system = System([wine, str(home / "python/python.exe")], variables | {"DISPLAY": screen}, tree.enter(), screen)
        driver = on_drive(libraries[-1] / "intelocl64.dll")
        register = wine, "reg", "add", r"HKLM\Software\Khronos\OpenCL\Vendors", "/v", driver, "/t", "REG_DWORD"
        with once(home / "wine.done", register) as needed:
            if needed and system.start(*register, "/d", "0", "/f", stdout=sys.stderr).wait():
                raise Failure("Wine could not register Intel's driver")
        yield system


def on_drive(path: Path) -> str:
    """A path as Wine spells it."""
    return "Z:" + str(path).replace("/", "\\")


@contextmanager
def blender(folder: Path) -> Iterator[System]:
    """The tests run on the host, and start Debian's Blender by the command in CLARION_BLENDER_APP."""
    tree = Tree(folder)
    link_blas = "cd /usr/lib/x86_64-linux-gnu; ln -sf blas/libblas.so.3 lapack/liblapack.so.3 ."
    tree.install("blender", ["blender", "pocl-opencl-icd", "python3-numpy", *OPENGL], link_blas)
    command = folder / "bin/blender"
    command.parent.mkdir(exist_ok=True)
    command.write_text(f'#!/bin/sh\nexec {shlex.join(tree.enter())} blender "$@"\n')
    command.chmod(0o755)
    yield System([sys.executable], {"CLARION_BLENDER_APP": str(command)}, describe=(str(command), "--version"))


@contextmanager
def arm(folder: Path) -> Iterator[System]:
    emulators = Tree(folder / "qemu")
    with once(emulators.folder / "qemu.done") as needed:
        if needed:
            emulators.unpack(["qemu-user"])  # it is linked statically, so the tree is never entered
    tree = Tree(folder, "arm64", emulators.root / "usr/bin/qemu-aarch64")
    tree.install("pocl", ["pocl-opencl-icd", *OPENGL])
    python = python_in(tree, "--find-links", build_moderngl(tree))
    # A Raspberry Pi 4's processor. QEMU's default has SVE and pointer authentication, which are slow to emulate.
    yield System(python, {"QEMU_CPU": "cortex-a72"}, tree.enter())


def build_moderngl(tree: Tree) -> Path:
    """ModernGL has no wheel for Linux on Arm. This compiles one in the tree, and returns its folder."""
    wheels, pin = tree.home / "wheels", f"moderngl=={version('moderngl')}"  # the host's, which the lock chose for Linux
    tree.install("compiler", ["g++", "python3-dev", "python3-setuptools"])
    with once(tree.home / "moderngl.done", pin) as needed:
        if needed:
            call(sys.executable, "-m", "pip", "download", "-q", "--no-deps", "--no-binary=moderngl", "-d", wheels, pin)
            source = pin.replace("==", "-")
            shutil.unpack_archive(wheels / f"{source}.tar.gz", tree.home, filter="data")
            unoptimised = "CFLAGS=-O0 -g0", "CXXFLAGS=-O0 -g0"  # the emulated compiler is slow
            build = "python3", "setup.py", "-q", "bdist_wheel", "--dist-dir", wheels
            call(*tree.enter(), "env", "--chdir", tree.home / source, *unoptimised, *build)
    return wheels


SYSTEMS: dict[str, Callable[[Path], AbstractContextManager[System]]] = {
    each.__name__: each for each in (intel, pocl7, rusticl, wayland, windows, blender, arm)
}
