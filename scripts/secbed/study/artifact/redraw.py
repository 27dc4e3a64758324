"""Makes every summary, table and figure again from a folder's trials, and the same bytes each time.

It works in a process of its own. So the caller's Matplotlib settings do not count, and a stranger's trials get
only so much time and memory.
"""

import hashlib
import os
import platform
import resource
import shutil
import subprocess
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from secbed import __version__
from secbed.common import paths
from secbed.common.errors import BadInput, EnvironmentFailure, SecbedError

LIBRARIES = ("matplotlib", "fonttools", "kiwisolver", "networkx", "numpy", "scipy")
MEMORY = 8 * 2**30
SECONDS = 300
SECONDS_PER_MEGABYTE = 60  # of compressed trials


def versions() -> dict[str, str]:
    """All that decides the bytes of a figure."""
    own = {
        "secbed": f"{__version__}+{_drawing_code()}",
        "python": "{}.{}".format(*sys.version_info),
        "processor": platform.machine(),
    }
    return own | {name: metadata.version(name) for name in LIBRARIES}


def _drawing_code() -> str:
    """A digest, since a clone draws otherwise from one commit to the next, under one version."""
    folders = [paths.PACKAGE / "common", paths.PACKAGE / "results", paths.CONFIGS / "dashboards"]
    files = [file for folder in folders for file in sorted(folder.rglob("*"))]
    sources = (file.read_bytes() for file in files if file.suffix in (".py", ".html", ".js", ".css", ".yml"))
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]


def redraw(record: Path, names: Iterable[str], work: Path) -> dict[str, Path]:
    """Gives the files that follow from `names`, which are `run.json` and the trials. `work` must be new."""
    folder = work / "results"
    (folder / "trials").mkdir(parents=True)
    copies = {shutil.copyfile(record / name, folder / name) for name in names}
    size = sum(copy.stat().st_size for copy in copies)
    (work / "matplotlibrc").write_text("svg.hashsalt: secbed\n")
    settings = {
        "PYTHONPATH": os.pathsep.join([str(paths.PACKAGE.parent), *filter(None, [os.getenv("PYTHONPATH")])]),
        "PYTHONHASHSEED": "0",
        "SOURCE_DATE_EPOCH": "0",
        "TZ": "UTC",
        "MPLBACKEND": "agg",
        # The last digits of a topology's layout depend on which of its kernels OpenBLAS picks.
        "OPENBLAS_NUM_THREADS": "1",
        **({"OPENBLAS_CORETYPE": "Nehalem"} if platform.machine() == "x86_64" else {}),
    }
    deadline = SECONDS + SECONDS_PER_MEGABYTE * size / 1e6
    try:
        done = subprocess.run(
            [sys.executable, "-BP", "-m", __name__, folder.absolute()],
            cwd=work,  # where Matplotlib looks first for its settings
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=deadline,
        )
    except subprocess.TimeoutExpired as error:
        raise EnvironmentFailure(f"drawing the figures again took longer than {deadline:.0f} s") from error
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or ["it was killed"])[-1].replace(f"{folder}/", "")
        kind = BadInput if done.returncode == BadInput.status else EnvironmentFailure
        raise kind(f"the figures cannot be drawn from the trials: {cause}")
    made = (path for path in sorted(folder.rglob("*")) if path.is_file() and path not in copies)
    return {path.relative_to(folder).as_posix(): path for path in made}


def _confine(folder: Path) -> None:
    """Figures and captures take their files' names from the trials, which could spell a way out."""

    def check(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            touched = arguments[:1] if arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT) else ()
        else:
            touched = arguments[
                : {"os.mkdir": 1, "os.remove": 1, "os.rmdir": 1, "os.rename": 2}.get(event, 0)
            ]
        for path in touched:
            if not isinstance(path, int) and not Path(os.fsdecode(path)).resolve().is_relative_to(folder):
                raise BadInput("a trial names a file outside the results folder")

    sys.addaudithook(check)


def _main(folder: Path) -> int:
    from secbed.results import export
    from secbed.results.store import Store

    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and most == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, most))
    _confine(folder.resolve())
    try:
        # They do not follow from the trials, and nobody should run a stranger's Lua to read a capture.
        export.write(Store(folder), with_dissectors=False)
    except SecbedError as error:
        print(error, file=sys.stderr)
        return error.status
    except Exception as error:
        # No run writes trials that contradict themselves.
        print(f"{type(error).__name__}: {error}".replace("\n", " "), file=sys.stderr)
        return EnvironmentFailure.status if isinstance(error, MemoryError) else BadInput.status
    return 0


if __name__ == "__main__":
    sys.exit(_main(Path(sys.argv[1])))
