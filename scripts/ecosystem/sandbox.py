"""Runs Python on a checkout in bubblewrap: no network, no environment, and no lasting write."""

import json
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import getgid, getuid
from pathlib import Path

PROJECT = Path("/project")
SYSTEM = ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/hosts", "/etc/ld.so.cache")
# The sandbox cannot write bytecode, so the checker is compiled here, once, and not in every run.
PROBE = """
import compileall, importlib.util, json, platform, sys
package = importlib.util.find_spec("burr_validate").submodule_search_locations[0]
compileall.compile_dir(package, quiet=2)
print(json.dumps([platform.python_version(), [sys.base_prefix, sys.prefix, package]]))
"""


class SandboxError(Exception):
    """The sandbox cannot be set up."""


@dataclass(frozen=True)
class Finished:
    code: int | None  # None if it ran out of time.
    stdout: str
    stderr: str
    seconds: float
    processor_seconds: float


class Sandbox:
    """Shows a program the system's libraries, one Python environment and one checkout."""

    def __init__(self, python: str) -> None:
        found, bubblewrap = shutil.which(python), shutil.which("bwrap")
        if bubblewrap is None:
            raise SandboxError("bubblewrap (`bwrap`) is not installed")
        if found is None:
            raise SandboxError(f"there is no interpreter `{python}`")
        self._bubblewrap, self._python = bubblewrap, str(Path(found).absolute())
        probe = subprocess.run([self._python, "-I", "-c", PROBE], capture_output=True, text=True)
        if probe.returncode:
            raise SandboxError(f"burr-validate is not installed for {found}")
        self.version, self._folders = json.loads(probe.stdout)

    def run(
        self,
        checkout: Path,
        arguments: Sequence[str],
        limit: float,
        edits: Mapping[str, bytes] | None = None,
    ) -> Finished:
        """Runs Python in a throw-away overlay of `checkout`, where `edits` replace those files."""
        with tempfile.TemporaryDirectory() as scratch:
            command = [*self._walls(checkout, Path(scratch), edits or {}), self._python, *arguments]
            started, used = time.monotonic(), _processor_seconds()
            try:
                done = subprocess.run(
                    command,
                    env={},
                    stdin=subprocess.DEVNULL,
                    capture_output=True,
                    errors="replace",
                    timeout=limit,
                )
                code, stdout, stderr = done.returncode, done.stdout, done.stderr
            except subprocess.TimeoutExpired:
                code, stdout, stderr = None, "", f"it had not ended after {limit:g} seconds"
        if stderr.startswith("bwrap: "):
            raise SandboxError(stderr.strip())
        seconds = time.monotonic() - started
        return Finished(code, stdout, stderr, seconds, _processor_seconds() - used)

    def _walls(self, checkout: Path, scratch: Path, edits: Mapping[str, bytes]) -> list[str]:
        top = scratch / "edits"
        (top / ".tmp").mkdir(parents=True)
        for name, content in edits.items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_bytes(content)
        users = scratch / "passwd"
        users.write_text(f"user:x:{getuid()}:{getgid()}::/tmp:/bin/sh\n")

        walls: list[str | Path] = [self._bubblewrap, "--unshare-all", "--cap-drop", "ALL"]
        walls += ["--die-with-parent", "--new-session", "--clearenv"]
        walls += ["--setenv", "BURR_VALIDATE_TIMINGS", "1"]  # Puts seconds in the JSON report.
        walls += ["--overlay-src", checkout, "--overlay-src", top, "--tmp-overlay", PROJECT]
        # Temporary files and the home folder lie in the overlay too.
        walls += ["--symlink", f"{PROJECT.name}/.tmp", "/tmp", "--ro-bind", users, "/etc/passwd"]
        for folder in [*SYSTEM, *self._folders]:
            walls += ["--ro-bind-try", folder, folder]
        walls += ["--proc", "/proc", "--dev", "/dev", "--chdir", PROJECT]
        walls += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]
        # bubblewrap does not wait for its own first process, so the time used would be lost.
        walls += ["--as-pid-1", "/bin/sh", "-c", 'unset PWD; "$@"; exit $?', "sh"]
        return [str(word) for word in walls]


def _processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
