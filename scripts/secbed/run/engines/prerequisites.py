"""Checks what an engine needs before its long first build, and names all that is missing in one error."""

import os
import platform
import shutil
import sys
from collections.abc import Collection
from pathlib import Path

from secbed.common import paths, units
from secbed.common.errors import EnvironmentFailure
from secbed.run.engines import base_images, binaries, dockerd, images, podman, tools
from secbed.run.notices import Listener, Notice

# A first build takes up to the first of these. With less than the second it is refused, and between them it gets a warning.
DISK_FOR_A_BUILD = 8e9
LEAST_DISK = 3e9


def check_docker(targets: Collection[str], notify: Listener, needs_compose: bool = True) -> None:
    """`targets` are the Dockerfile's targets that are about to be built, unless they are up to date."""
    unavailable = dockerd.why_unavailable()
    missing = [unavailable] if unavailable else []
    if dockerd.client() == "podman":
        # Without these, no pull below could succeed.
        _refuse(missing or podman.missing())
    # The advice on installing Docker already includes Compose.
    elif needs_compose and tools.find("docker"):
        try:
            dockerd.compose_command()
        except EnvironmentFailure as error:
            missing.append(str(error))
    if not unavailable:
        # Pulled images need no tools and no compiler.
        images.pull_published(targets, notify)
    if not unavailable and (stale := images.stale(targets)):
        compiling = [target for target in stale if images.compiles(target)]
        missing += base_images.missing_tools(notify, with_rust=bool(compiling))
        # A rebuild reuses most layers, so only a first build needs the space.
        if compiling and not any(base_images.exists(images.tag(target)) for target in compiling):
            missing += _missing_docker_disk(notify)
    _refuse(missing)


def why_not_docker() -> str | None:
    """Why `docker` is not the default engine. Many systems come with a Podman that nobody has set up."""
    if (cause := dockerd.why_unavailable()) or dockerd.client() != "podman":
        return cause
    return ". ".join(podman.missing()) or None


def check_local(watched: bool, notify: Listener) -> None:
    _refuse(missing_for_local(watched, notify))


def missing_for_local(watched: bool, notify: Listener) -> list[str]:
    """With `watched`, Prometheus is needed too."""
    if sys.platform != "linux":
        return ["the local engine needs Linux; start Docker instead"]
    programs = ["ip", "tc", "nft", "setpriv", "flock", "unshare", *(["prometheus"] if watched else [])]
    must_compile = not os.environ.get(binaries.VARIABLE)
    programs += ["cargo"] if must_compile else []
    missing = [
        f"{program} is missing; {tools.remedy(program)}" for program in programs if not tools.find(program)
    ]
    if tools.find("unshare") and (done := tools.attempt([*tools.unshare(), "true"])).returncode:
        missing.append(
            f"cannot make namespaces ({done.stderr.strip()}). Run as root, or allow user namespaces: on Ubuntu "
            "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`, elsewhere "
            "`sudo sysctl user.max_user_namespaces=10000`"
        )
    target = Path(os.environ.get("CARGO_TARGET_DIR") or paths.DAEMONS / "target")
    if must_compile and not (target / "release" / "secbed-node").exists():
        missing += _missing_build_packages() + _missing_disk(
            target if target.exists() else paths.ROOT, notify
        )
    return missing


def _missing_build_packages() -> list[str]:
    """Checks only where there is dpkg, since the list has Debian's names. A program on the PATH counts as installed."""
    wanted = (
        (paths.ROOT / "images" / "build-packages.txt").read_text().split() if tools.find("dpkg-query") else []
    )
    absent = [name for name in wanted if not tools.find(name) and not tools.has_package(name)]
    return (
        [f"compiling needs more packages; install them with: sudo apt-get install {' '.join(absent)}"]
        if absent
        else []
    )


def _missing_docker_disk(notify: Listener) -> list[str]:
    """Docker reports no free space, so the disk of an engine in a virtual machine or elsewhere goes unchecked."""
    info = dockerd.info()
    folder = Path(info["DockerRootDir"])
    return (
        _missing_disk(folder, notify)
        if info["Name"] == platform.node() and os.access(folder, os.F_OK)
        else []
    )


def _missing_disk(folder: Path, notify: Listener) -> list[str]:
    free = shutil.disk_usage(folder).free
    text = f"{folder} has {units.show(free, 'B')} free, and a first build takes up to {units.show(DISK_FOR_A_BUILD, 'B')}"
    if free < LEAST_DISK:
        return [f"{text}; free some disk space"]
    if free < DISK_FOR_A_BUILD:
        notify(Notice(kind="say", text=f"Warning: {text}"))
    return []


def _refuse(missing: list[str]) -> None:
    if missing:
        heading = ["this machine is not ready:"] if len(missing) > 1 else []
        raise EnvironmentFailure("\n  ".join([*heading, *missing]))
