"""A Debian 13 tree in a folder: packages are unpacked there, and commands enter it in private namespaces."""

import subprocess
import tempfile
from pathlib import Path

from filelock import FileLock
from steps import ROOT, Failure, call, once, program

RELEASE = "trixie"
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
BASE = ["base-files", "bash", "binutils", "coreutils", "dash", "grep", "libc-bin", "python3", "sed"]


def mirror() -> str:
    """The address of Debian's archive in this system's own sources."""
    query = [program("apt-get"), "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    addresses = subprocess.check_output(query, text=True).split()
    if not addresses:
        raise Failure("apt knows no Debian archive: this needs a Debian system, after `apt-get update`")
    return addresses[0]


class Tree:
    """No package's scripts are run, so whatever they would make is made by the caller."""

    def __init__(self, folder: Path, architecture: str = "amd64", emulator: Path | None = None) -> None:
        self.folder, self.architecture, self.emulator = folder, architecture, emulator
        self.home = folder / f"debian-{architecture}"
        self.root, self.archives = self.home / "root", self.home / "cache/archives"

    def enter(self) -> list[str]:
        """The words that run a command in the tree. It sees the checkout, the platforms' folder and /tmp."""
        shared = sorted({"/dev", "/proc", "/sys", "/tmp", tempfile.gettempdir(), str(ROOT), str(self.folder)})
        script = Path(__file__).with_name("enter.sh")
        namespaces = [program("unshare"), "--map-root-user", "--mount"]
        return [*namespaces, "sh", str(script), str(self.root), str(self.emulator or ""), *shared, "--"]

    def install(self, name: str, packages: list[str], script: str = "") -> None:
        """Unpacks a named set of packages with their dependencies, then runs a shell script in the tree."""
        with once(self.home / f"{name}.done", packages, script) as needed:
            if needed:
                # Platforms share the tree, and neither apt nor ldconfig waits for another run.
                with FileLock(self.home / "install.lock"):
                    self.unpack([*BASE, *packages])
                    call(*self.enter(), "sh", "-ec", f"{script}\nldconfig")

    def unpack(self, packages: list[str]) -> None:
        self._prepare()
        self._apt("update")
        self._apt("install", "--download-only", "--no-install-recommends", "-y", *packages)
        for archive in sorted(self.archives.glob("*.deb")):
            with once(self.home / "unpacked" / archive.stem) as needed:
                if needed:
                    unpack = 'dpkg-deb --fsys-tarfile "$0" | tar -x --no-same-owner --keep-directory-symlink -C "$1"'
                    call("bash", "-o", "pipefail", "-c", unpack, archive, self.root)

    def _prepare(self) -> None:
        for name in "lists/partial", "cache/archives/partial", "empty", "root/etc":
            (self.home / name).mkdir(parents=True, exist_ok=True)
        for name in "bin", "sbin", "lib", "lib64":
            (self.root / "usr" / name).mkdir(parents=True, exist_ok=True)
            if not (self.root / name).is_symlink():
                (self.root / name).symlink_to(f"usr/{name}")
        (self.root / "etc/passwd").write_text("root:x:0:0::/root:/bin/bash\n")
        (self.root / "etc/group").write_text("root:x:0:\n")
        (self.home / "status").touch()
        source = f"deb [signed-by={KEYRING}] {mirror()} {RELEASE}"
        (self.home / "sources.list").write_text(f"{source} main\n{source}-backports main\n")
        # Rusticl changes quickly, so Mesa comes from backports.
        pin = f"Package: src:mesa src:libdrm\nPin: release n={RELEASE}-backports\nPin-Priority: 600\n"
        (self.home / "preferences").write_text(pin)
        # The system's hooks would clean or update the system's own caches.
        (self.home / "apt.conf").write_text("#clear APT::Update;\n#clear DPkg;\n")

    def _apt(self, *words: str) -> None:
        paths = {
            "Etc::SourceList": "sources.list",
            "Etc::SourceParts": "empty",
            "Etc::Preferences": "preferences",
            "Etc::PreferencesParts": "empty",
            "State": "",
            "State::Lists": "lists",
            "State::status": "status",
            "Cache": "cache",
        }
        options = [f"-oDir::{key}={self.home / name}" for key, name in paths.items()]
        options += [f"-oAPT::Architecture{plural}={self.architecture}" for plural in ("", "s")]
        options += ["-oAPT::Update::Error-Mode=any", "-oAPT::Sandbox::User=root"]
        call(program("apt-get"), "-qq", "-c", self.home / "apt.conf", *options, *words)
