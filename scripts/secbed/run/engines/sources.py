"""Which files each image is built from."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from secbed.common import paths

# The targets that hold no daemon. All others are built from `_DAEMON_SOURCES`.
WITHOUT_DAEMONS = {
    "prometheus": ["configs/prometheus"],
    "conductor": ["configs", "requirements.lock", "scripts/secbed"],
    "cli": ["configs", "daemons", "dashboards", "requirements.lock", "scenarios", "scripts/secbed"],
}
_DAEMON_SOURCES = ["configs/nfd", "daemons"]
# The folders that .dockerignore leaves out of a plain `docker build`.
_IGNORED = {"libfuzzer", "target", "__pycache__"}


def of(target: str) -> Iterator[Path]:
    if target == "block":
        return _files(["images", "daemons", *WITHOUT_DAEMONS["conductor"]])
    return _files(["images", *WITHOUT_DAEMONS.get(target, _DAEMON_SOURCES)])


def checksums() -> set[str]:
    """The lines of `.sources`, as the Dockerfile's stage `sources` would write them now."""
    return {
        f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.relative_to(paths.ROOT).as_posix()}"
        for file in _files([*_DAEMON_SOURCES, "images/cargo-build", "images/tools"])
    }


def own_crates() -> int:
    """How many libraries and programs the workspace has."""
    return sum(file.name in ("lib.rs", "main.rs") for file in _files(["daemons"]))


def _files(names: Iterable[str]) -> Iterator[Path]:
    for path in (paths.ROOT / name for name in names):
        if path.is_file():
            yield path
        for folder, inner, files in os.walk(path):
            inner[:] = sorted(set(inner) - _IGNORED)
            yield from (Path(folder, file) for file in sorted(files))
