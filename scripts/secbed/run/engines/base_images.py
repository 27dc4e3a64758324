"""The images that the Dockerfile starts from: Docker Hub's, or equivalents made here."""

import functools
import os
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from secbed.common.errors import EnvironmentFailure
from secbed.run.engines import dockerd, dockerfile, podman, tools
from secbed.run.notices import Listener, Notice

OWN_DEBIAN = "secbed-base-debian"
OWN_RUST = "secbed-base-rust"
SLOW = 1800


@dataclass(frozen=True)
class Bases:
    debian: str
    rust: str
    network: str


def choose(notify: Listener, with_rust: bool = False) -> Bases:
    """Pulls or makes the Debian image, and with `with_rust` the Rust image too."""
    hub, network = dockerfile.defaults(), os.environ.get("SECBED_BUILD_NETWORK")
    if not exists(OWN_DEBIAN):
        if not (error := _pull_bases(notify, with_rust)):
            return Bases(hub["DEBIAN"], hub["RUST"], network or "default")
        text = f"{error}\nSo bases are made from Debian's packages and this host's Rust."
        notify(Notice(kind="say", text=text))
        _make_debian(notify)
    if with_rust and not exists(OWN_RUST):
        _make_rust(notify)
    # A host without a registry seldom lets a build's own network reach its package mirrors.
    return Bases(OWN_DEBIAN, OWN_RUST, network or "host")


def missing_tools(notify: Listener, with_rust: bool) -> list[str]:
    """What `choose` would need of this host and not find, each with its remedy."""
    error, needed = None, []
    if not exists(OWN_DEBIAN):
        if not (error := _pull_bases(notify, with_rust)):
            return []
        needed.append("mmdebstrap")
    if with_rust and not exists(OWN_RUST):
        needed.append("rustc")
    missing = [
        f"{program} is missing, which makes a base image where none can be pulled; {tools.remedy(program)}"
        for program in needed
        if not tools.find(program)
    ]
    return [error, *missing] if error and missing else missing


def try_pull(image: str, notify: Listener) -> str | None:
    """Pulls an image that is not here. Gives Docker's error if that fails, and otherwise None."""
    if exists(image):
        return None
    notify(Notice(kind="progress", text=f"pulling {image}"))
    return _pull_once(image)


def _pull_bases(notify: Listener, with_rust: bool) -> str | None:
    hub = dockerfile.defaults()
    return try_pull(hub["DEBIAN"], notify) or (try_pull(hub["RUST"], notify) if with_rust else None)


@functools.cache
def _pull_once(image: str) -> str | None:
    name = podman.qualified(image) if dockerd.client() == "podman" else image
    done = tools.attempt([dockerd.client(), "pull", name], deadline=SLOW)
    return f"{image} cannot be pulled: {' '.join(done.stderr.split())}" if done.returncode else None


def exists(image: str) -> bool:
    return tools.attempt([dockerd.client(), "image", "inspect", image]).returncode == 0


def _make_debian(notify: Listener) -> None:
    tools.require("mmdebstrap")
    with tempfile.TemporaryDirectory(prefix="secbed-base-") as folder:
        base = Path(folder, "base.tar")
        tools.stream(
            ["mmdebstrap", "--variant=apt", "bookworm", base],
            lambda line: notify(Notice(kind="progress", text=f"{OWN_DEBIAN}: {line}")),
        )
        tools.run([dockerd.client(), "import", base, OWN_DEBIAN], deadline=SLOW)


def _make_rust(notify: Listener) -> None:
    sysroot = Path(tools.run(["rustc", "--print=sysroot"]).strip())
    if not (sysroot / "lib" / "rustlib" / "multirust-channel-manifest.toml").exists():
        raise EnvironmentFailure(
            f"the Rust in {sysroot} cannot be copied into an image; {tools.remedy('rustc')}"
        )
    notify(Notice(kind="progress", text=f"{OWN_RUST}: copying the toolchain"))
    text = f"FROM {OWN_DEBIAN}\nENV PATH=/opt/rust/bin:{tools.SYSTEM_PATH}\nCOPY rust /opt/rust\n"
    with tempfile.TemporaryDirectory(prefix="secbed-base-") as folder, tempfile.TemporaryFile() as context:
        Path(folder, "Dockerfile").write_text(text)
        with tarfile.open(fileobj=context, mode="w", format=tarfile.GNU_FORMAT) as archive:
            archive.add(Path(folder, "Dockerfile"), "Dockerfile")
            for part in ("bin/cargo", "bin/rustc", "lib"):
                archive.add(sysroot / part, f"rust/{part}")
        context.seek(0)
        tools.stream([*dockerd.build_command(), f"--tag={OWN_RUST}", "-"], lambda _: None, stdin=context)
