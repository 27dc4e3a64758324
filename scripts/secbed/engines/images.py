"""Builds the targets of images/Dockerfile, each only when its sources have changed."""

import fcntl
import hashlib
import os
import re
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from secbed import paths
from secbed.engines import bases, tools
from secbed.errors import BadInput, EnvironmentFailure, unknown
from secbed.notices import Listener, Notice

DOCKERFILE = paths.ROOT / "images" / "Dockerfile"
SOURCE_LABEL = "secbed.source"

_SOURCES = {
    "prometheus": ["configs/prometheus"],
    "conductor": ["configs/dashboards", "configs/roles", "requirements.lock", "scripts/secbed"],
    "cli": ["configs", "daemons", "dashboards", "requirements.lock", "scenarios", "scripts/secbed"],
}
_DAEMON_SOURCES = ["configs/nfd", "daemons"]
_WORTH_SHOWING = re.compile(r"Step |Compiling |Finished |#\d+ \[")


def tag(target: str) -> str:
    return f"secbed-{target}"


def parents() -> dict[str, str]:
    """Each stage of the Dockerfile, with what it starts from."""
    found = re.findall(r"^FROM (\S+) AS (\S+)$", DOCKERFILE.read_text(encoding="utf-8"), re.MULTILINE)
    return {stage: parent for parent, stage in found}


def ensure(targets: Iterable[str], tell: Listener) -> dict[str, str]:
    """Gives each image's id."""
    stages, wanted = parents(), set(targets)
    for target in wanted - stages.keys():
        raise BadInput(f"images/Dockerfile: {unknown('target', target, stages)}")
    for target in wanted:
        parent = stages[target]
        if parent not in stages and not _current(target) and not bases.pull(parent, tell):
            raise EnvironmentFailure(f"the image {target} is built on {parent}, which cannot be pulled here")
    # Two runs that start together would compile everything twice.
    with DOCKERFILE.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return {target: _current(target) or _build(target, tell) for target in stages if target in wanted}


def identify(image: str) -> str:
    return tools.run(["docker", "image", "inspect", "--format={{.Id}}", image]).strip()


def labelled(image: str, source: str) -> str | None:
    """The image's id, if it was built from this source."""
    template = f'{{{{index .Config.Labels "{SOURCE_LABEL}"}}}} {{{{.Id}}}}'
    found = tools.attempt(["docker", "image", "inspect", "--format", template, image]).stdout.split()
    return found[1] if found[:1] == [source] else None


def _current(target: str) -> str | None:
    return labelled(tag(target), _digest(target))


def _build(target: str, tell: Listener) -> str:
    tell(Notice(kind="say", text=f"Building the image {tag(target)}"))
    chosen = bases.choose(tell)
    command = ["docker", "build", "--force-rm", "--file=images/Dockerfile", f"--target={target}"]
    command += [
        f"--tag={tag(target)}",
        f"--label={SOURCE_LABEL}={_digest(target)}",
        f"--network={chosen.network}",
    ]
    command.append(f"--build-arg=PROFILE={_profile()}")
    command += [f"--build-arg=DEBIAN={chosen.debian}", f"--build-arg=RUST={chosen.rust}", "-"]

    def show(line: str) -> None:
        if found := _WORTH_SHOWING.search(line):
            tell(Notice(kind="progress", text=f"{tag(target)}: {line[found.start() :][:100]}"))

    with tempfile.TemporaryFile() as context:
        # The Docker client takes an archive that starts with a PAX header for a Dockerfile.
        with tarfile.open(fileobj=context, mode="w", dereference=True, format=tarfile.GNU_FORMAT) as archive:
            for file in _files(["images", *_SOURCES["cli"]]):
                archive.add(file, file.relative_to(paths.ROOT), filter=_anonymous)
            if bundle := os.environ.get("SECBED_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE"):
                archive.add(bundle, "images/certificates/bundle.crt", filter=_anonymous)
        context.seek(0)
        tools.stream(command, show, stdin=context)
    return identify(tag(target))


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """The same from every clone, so that clones share Docker's cache."""
    entry.uid, entry.gid, entry.uname, entry.gname, entry.mode = 0, 0, "", "", 0o644
    return entry


def _profile() -> str:
    return os.environ.get("SECBED_PROFILE") or "release"


def _digest(target: str) -> str:
    digest = hashlib.sha256(_profile().encode())
    for file in _files(["images", *_SOURCES.get(target, _DAEMON_SOURCES)]):
        digest.update(
            file.relative_to(paths.ROOT).as_posix().encode() + hashlib.sha256(file.read_bytes()).digest()
        )
    return digest.hexdigest()


def _files(names: Iterable[str]) -> Iterator[Path]:
    for path in (paths.ROOT / name for name in names):
        if path.is_file():
            yield path
        for folder, inner, files in os.walk(path):
            inner[:] = sorted(set(inner) - {"fuzz", "target", "__pycache__"})
            yield from (Path(folder, file) for file in sorted(files))
