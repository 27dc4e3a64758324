"""Runs the host's programs, with a deadline and errors that name what is missing."""

import os
import platform
import shutil
import subprocess
from collections import deque
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO

from rich.text import Text

from secbed.common.errors import EnvironmentFailure
from secbed.run.notices import LOG_LINES, with_log

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
DEADLINE = 120

Argv = Sequence[str | Path]

_PACKAGES = {
    "ip": "iproute2",
    "tc": "iproute2",
    "nft": "nftables",
    "flock": "util-linux",
    "setpriv": "util-linux",
    "unshare": "util-linux",
    "nsenter": "util-linux",
}


def search_path() -> str:
    """Debian keeps `tc` and `nft` off an ordinary user's PATH."""
    return f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}"


def remedy(program: str) -> str:
    if program == "kubectl":
        return "see https://kubernetes.io/docs/tasks/tools/"
    if program in ("cargo", "rustc"):
        return "install Rust with rustup (https://rustup.rs)"
    if program in ("docker", "Compose"):
        return _docker_remedy(program)
    return f"install it with: sudo apt-get install {_PACKAGES.get(program, program)}"


def _docker_remedy(program: str) -> str:
    """Each source of Docker has its own name for Compose. Ubuntu's `docker-compose` is 1.29, which fails on 24.04."""
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    family = f"{release.get('ID', '')} {release.get('ID_LIKE', '')}".split()
    if "debian" not in family and "ubuntu" not in family:
        return f"see https://docs.docker.com/{'get-docker' if program == 'docker' else 'compose/install'}/"
    compose = "docker-compose-v2" if "ubuntu" in family else "docker-compose"
    if program == "docker":
        return f"install it with: sudo apt-get install docker.io {compose}"
    return f"install it with: sudo apt-get install {'docker-compose-plugin' if has_package('docker-ce-cli') else compose}"


def find(program: str) -> str | None:
    return shutil.which(program, path=search_path())


def has_package(name: str) -> bool:
    query = ["dpkg-query", "--show", "--showformat=${db:Status-Status} ", name]
    return bool(find("dpkg-query")) and "installed" in attempt(query).stdout.split()


def require(program: str) -> str:
    found = find(program)
    if not found:
        raise EnvironmentFailure(f"{program} is missing; {remedy(program)}")
    return found


def unshare() -> list[str]:
    """What to put before a command to run it in new network, mount and PID namespaces."""
    as_root = ["--user", "--map-root-user"] if os.getuid() else []
    return [require("unshare"), *as_root, "--net", "--mount-proc", "--pid", "--fork", "--kill-child"]


def attempt(argv: Argv, stdin: str = "", deadline: float = DEADLINE) -> subprocess.CompletedProcess[str]:
    """Runs a program whatever its exit status. It gets its own session, so that Ctrl-C reaches only secbed."""
    try:
        return subprocess.run(
            [require(str(argv[0])), *argv[1:]],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=deadline,
            start_new_session=True,
        )
    except subprocess.TimeoutExpired as error:
        raise EnvironmentFailure(f"`{_brief(argv)}` did not finish in {deadline:g} s") from error


def run(argv: Argv, stdin: str = "", deadline: float = DEADLINE) -> str:
    done = attempt(argv, stdin, deadline)
    if done.returncode:
        raise EnvironmentFailure(with_log(f"`{_brief(argv)}` failed", done.stderr.splitlines()[-LOG_LINES:]))
    return done.stdout


def stream(argv: Argv, show: Callable[[str], None], stdin: IO[bytes] | None = None) -> None:
    """Runs a build and passes each line to `show`. It has no deadline, since the user sees its progress."""
    tail: deque[str] = deque(maxlen=30)
    with subprocess.Popen(
        [require(str(argv[0])), *argv[1:]],
        stdin=stdin or subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            # The classic builder colours whatever a step writes to standard error.
            for line in filter(None, (Text.from_ansi(raw).plain.strip() for raw in process.stdout or [])):
                tail.append(line)
                show(line)
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise EnvironmentFailure(with_log(f"`{_brief(argv)}` failed", list(tail)))


def _brief(argv: Argv) -> str:
    return " ".join(map(str, argv[:2]))
