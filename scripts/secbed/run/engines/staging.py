"""Copies the files that commands name with `{here}`, so that nodes on any engine and of any user can read them."""

import os
import shutil
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from secbed.common.errors import BadInput
from secbed.plan.beside import HOST_FILES
from secbed.plan.commands import PROJECT
from secbed.plan.model import Plan
from secbed.run.engines import inputs

MOST_FILES = 20_000
MOST_BYTES = 512 * 1024 * 1024


def files(plans: Iterable[Plan], node: str | None = None) -> dict[str, Path]:
    """The named files, and the neighbours that scripts name in turn, by their paths from the scenario's folder."""
    return _gather(
        {
            (plan.folder, name)
            for plan in plans
            for each, planned in plan.nodes.items()
            if node in (None, each)
            for name in (planned.files and [*planned.files, HOST_FILES])
            if Path(plan.folder, name).exists()
        }
    )


def named(folder: Path, names: Iterable[str]) -> dict[str, Path]:
    """The same for names that no plan lists."""
    return _gather({(str(folder), name) for name in names})


def _gather(names: set[tuple[str, str]]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for folder, name in sorted(names):
        for file in _reached(Path(folder), name):
            found[file.relative_to(folder).as_posix()] = file
            if len(found) > MOST_FILES:
                raise BadInput(f"{Path(folder, name)}: {{here}} is past the limit of {MOST_FILES} files")
        if sum(file.stat().st_size for file in found.values()) > MOST_BYTES:
            raise BadInput(f"{Path(folder, name)}: {{here}} is past the limit of {MOST_BYTES} bytes")
    return found


def mounts(plan: Plan, node: str) -> list[str]:
    """The same files as few paths, for a Compose file that has nobody to copy them."""
    folders = {name for name in [*plan.nodes[node].files, "roles"] if Path(plan.folder, name).is_dir()}
    paths = {*folders, *files([plan], node)}
    return sorted(path for path in paths if folders.isdisjoint(map(str, Path(path).parents)))


def copy(chosen: dict[str, Path], target: Path) -> None:
    # `{here}/../app` leads through `roles`, even if nothing in that folder is named.
    (target / "roles").mkdir(parents=True)
    for name, file in chosen.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target / name)
        (target / name).chmod(0o555 if inputs.is_executable(file) else 0o444)
    for folder, _, _ in os.walk(target):
        Path(folder).chmod(0o755)


def write_tar(staged: Path, out: IO[bytes]) -> None:
    """For `docker cp` to unpack at a container's root. It has no entry for /run, whose mode must stay."""

    def as_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        return entry

    with tarfile.open(fileobj=out, mode="w") as tar:
        tar.add(staged, PROJECT.lstrip("/"), filter=as_root)
    out.flush()


def _reached(folder: Path, name: str) -> Iterator[Path]:
    path = folder / name
    if path.is_dir():
        yield from inputs.walk(path)
    else:
        yield path
        yield from (file for file in inputs.neighbours(path, folder) if file.is_relative_to(folder))
