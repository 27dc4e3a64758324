"""Provides the targets of images/Dockerfile: as they are, from a published release, or by building them."""

import fcntl
import functools
import hashlib
import io
import os
import re
import tarfile
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from secbed.common import paths
from secbed.common.errors import BadInput, EnvironmentFailure, unknown
from secbed.run.engines import base_images, binaries, dockerd, dockerfile, published, sources, tools
from secbed.run.engines.progress import Progress
from secbed.run.notices import Listener, Notice

SOURCE_LABEL = "secbed.source"

# The start of a step, under the classic builder, BuildKit or Podman.
_STEP = re.compile(r"Step \d|#\d+ \[|(\[\d+/\d+\] )?STEP \d")


def tag(target: str) -> str:
    return f"secbed-{target}"


def ensure(targets: Iterable[str], notify: Listener) -> dict[str, str]:
    """Gives each image's id."""
    stages, wanted = dockerfile.stages(), set(targets)
    for target in wanted - stages.keys():
        raise BadInput(f"images/Dockerfile: {unknown('target', target, stages)}")
    pull_published(wanted, notify)
    for target in wanted:
        parent = stages[target].parent
        if parent not in stages and not _current(target) and (error := base_images.try_pull(parent, notify)):
            raise EnvironmentFailure(f"the image {target} lacks its base, since {error}")
    # Two runs that start together would compile everything twice.
    with dockerfile.PATH.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return {target: _current(target) or _build(target, notify) for target in stages if target in wanted}


def pull_published(targets: Iterable[str], notify: Listener) -> None:
    """In a published release, takes each image from its registry, unless the image's sources have been edited."""
    if not published.PATH.exists() or not (
        wanted := [each for each in stale(targets) if not _prebuilt(each)]
    ):
        return
    # Another architecture's image would run under emulation, which spoils every measurement.
    if dockerd.architecture() != published.ARCHITECTURE:
        return
    error = next(filter(None, (_pull(target, notify) for target in wanted)), None)
    # An image that must be built after all can still take its daemons from this one.
    if not error and any(compiles(target) for target in stale(wanted)):
        error = _pull("daemons", notify)
    if error:
        notify(Notice(kind="say", text=f"The images must be built here, since {error}"))


def stale(targets: Iterable[str]) -> list[str]:
    """Those of the Dockerfile's `targets` that `ensure` would pull or build."""
    return [target for target in sorted(dockerfile.stages().keys() & set(targets)) if not _current(target)]


def compiles(target: str) -> bool:
    """Whether building this target compiles the daemons."""
    return "${RUST}" in _instructions(target)


def holds_daemons(image: str) -> bool:
    """Whether the image is here, with daemons that were compiled from the sources as they are now.

    Docker's cache cannot tell: Compose and `docker build` may use different builders, and each has its own.
    """
    found = tools.attempt([dockerd.client(), "image", "inspect", "--format={{.Id}}", image])
    return found.returncode == 0 and _checksums_in(found.stdout.strip()) == sources.checksums()


def identify(image: str) -> str:
    return tools.run([dockerd.client(), "image", "inspect", "--format={{.Id}}", image]).strip()


def labelled(image: str, source: str) -> str | None:
    """The image's id, if it was built from this source."""
    template = f'{{{{index .Config.Labels "{SOURCE_LABEL}"}}}} {{{{.Id}}}}'
    found = tools.attempt([dockerd.client(), "image", "inspect", "--format", template, image]).stdout.split()
    return found[1] if found[:1] == [source] else None


def _current(target: str) -> str | None:
    return labelled(tag(target), _digest(target))


def _pull(target: str, notify: Listener) -> str | None:
    """Gives Docker's error if the pull fails."""
    if not (name := published.name(target)):
        return None
    error = base_images.try_pull(name, notify)
    if labelled(name, _digest(target)):
        tools.run([dockerd.client(), "tag", name, tag(target)])
    return error


@functools.cache
def _checksums_in(image_id: str) -> set[str]:
    container = [dockerd.client(), "run", "--rm", "--network=none", "--entrypoint=cat", image_id]
    return set(tools.attempt([*container, dockerfile.CHECKSUMS]).stdout.splitlines())


def _instructions(target: str) -> str:
    """The target's Dockerfile. It compiles only if neither SECBED_BIN nor an image that is here has the daemons."""
    if _prebuilt(target):
        return dockerfile.cut(target, dockerfile.FROM_CONTEXT)
    if "${RUST}" not in (text := dockerfile.cut(target)):
        return text
    candidates = [published.name("daemons"), *map(tag, dockerfile.stages())]
    image = next((each for each in candidates if each and holds_daemons(each)), None)
    return dockerfile.cut(target, dockerfile.from_image(image)) if image else text


def _build(target: str, notify: Listener) -> str:
    notify(Notice(kind="say", text=f"Building the image {tag(target)}"))
    chosen = base_images.choose(notify, with_rust=compiles(target))
    command = [*dockerd.build_command(), f"--tag={tag(target)}", f"--network={chosen.network}"]
    command.append(f"--label={SOURCE_LABEL}={_digest(target)}")
    command += [f"--build-arg=DEBIAN={chosen.debian}", f"--build-arg=RUST={chosen.rust}", "-"]
    progress = Progress(sources.own_crates())

    def show(line: str) -> None:
        if text := line[:100] if _STEP.match(line) else progress.describe(line):
            notify(Notice(kind="progress", text=f"{tag(target)}: {text}"))

    with tempfile.TemporaryFile() as context:
        _pack(context, target, _instructions(target).encode())
        context.seek(0)
        tools.stream(command, show, stdin=context)
    return identify(tag(target))


def _pack(context: IO[bytes], target: str, instructions: bytes) -> None:
    # The Docker client takes an archive that starts with a PAX header for a Dockerfile.
    with tarfile.open(fileobj=context, mode="w", dereference=True, format=tarfile.GNU_FORMAT) as archive:
        entry = tarfile.TarInfo("Dockerfile")
        entry.size = len(instructions)
        archive.addfile(entry, io.BytesIO(instructions))
        for file in sources.of(target):
            archive.add(file, file.relative_to(paths.ROOT), filter=_anonymous)
        for file in _prebuilt(target):
            archive.add(file, f"{dockerfile.PREBUILT_FOLDER}/{file.name}", filter=_anonymous)
        if bundle := os.environ.get("SECBED_CA_BUNDLE") or os.environ.get("SSL_CERT_FILE"):
            archive.add(bundle, "images/certificates/bundle.crt", filter=_anonymous)


def _anonymous(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """Drops a file's owner and mode, so that every clone makes the same layers and shares Docker's cache."""
    entry.uid, entry.gid, entry.uname, entry.gname, entry.mode = 0, 0, "", "", 0o644
    return entry


def _digest(target: str) -> str:
    digest = hashlib.sha256()
    for file in sources.of(target):
        digest.update(
            file.relative_to(paths.ROOT).as_posix().encode() + hashlib.sha256(file.read_bytes()).digest()
        )
    # Programs are too large to hash at every start.
    for file in _prebuilt(target):
        digest.update(f"{file.name} {file.stat().st_size} {file.stat().st_mtime_ns}".encode())
    return digest.hexdigest()


def _prebuilt(target: str) -> list[Path]:
    return [] if target in sources.WITHOUT_DAEMONS else binaries.prebuilt()
