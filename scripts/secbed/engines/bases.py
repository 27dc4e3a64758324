"""The images that the Dockerfile starts from: Docker Hub's, or equivalents made here."""

import functools
import os
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from secbed.engines import dockerfile, tools
from secbed.errors import EnvironmentFailure
from secbed.notices import Listener, Notice

OWN_DEBIAN = "secbed-base-debian"
OWN_RUST = "secbed-base-rust"
SLOW = 1800


@dataclass(frozen=True)
class Bases:
    debian: str
    rust: str
    network: str


def choose(tell: Listener, with_rust: bool = False) -> Bases:
    """Only Debian's is sure to be there, unless `with_rust` is set."""
    hub, network = dockerfile.defaults(), os.environ.get("SECBED_BUILD_NETWORK")
    if not exists(OWN_DEBIAN):
        if pull(hub["DEBIAN"], tell) and (not with_rust or pull(hub["RUST"], tell)):
            return Bases(hub["DEBIAN"], hub["RUST"], network or "default")
        text = "No image can be pulled, so bases are made from Debian's packages and this host's Rust."
        tell(Notice(kind="say", text=text))
        _make_debian(tell)
    if with_rust and not exists(OWN_RUST):
        _make_rust(tell)
    # A host without a registry seldom lets a build's own network reach its package mirrors.
    return Bases(OWN_DEBIAN, OWN_RUST, network or "host")


def exists(image: str) -> bool:
    return tools.attempt(["docker", "image", "inspect", image]).returncode == 0


def pull(image: str, tell: Listener) -> bool:
    if exists(image):
        return True
    tell(Notice(kind="progress", text=f"pulling {image}"))
    return _pull_once(image)


@functools.cache
def _pull_once(image: str) -> bool:
    return tools.attempt(["docker", "pull", image], deadline=SLOW).returncode == 0


def _make_debian(tell: Listener) -> None:
    tools.require("mmdebstrap")
    with tempfile.TemporaryDirectory(prefix="secbed-base-") as folder:
        base = Path(folder, "base.tar")
        tools.stream(
            ["mmdebstrap", "--variant=apt", "bookworm", base],
            lambda line: tell(Notice(kind="progress", text=f"{OWN_DEBIAN}: {line}")),
        )
        tools.run(["docker", "import", base, OWN_DEBIAN], deadline=SLOW)


def _make_rust(tell: Listener) -> None:
    sysroot = Path(tools.run(["rustc", "--print=sysroot"]).strip())
    if not (sysroot / "lib" / "rustlib" / "multirust-channel-manifest.toml").exists():
        raise EnvironmentFailure(
            f"the Rust in {sysroot} cannot be copied into an image; {tools.remedy('rustc')}"
        )
    tell(Notice(kind="progress", text=f"{OWN_RUST}: copying the toolchain"))
    text = f"FROM {OWN_DEBIAN}\nENV PATH=/opt/rust/bin:{tools.SYSTEM_PATH}\nCOPY rust /opt/rust\n"
    with tempfile.TemporaryDirectory(prefix="secbed-base-") as folder, tempfile.TemporaryFile() as context:
        Path(folder, "Dockerfile").write_text(text)
        with tarfile.open(fileobj=context, mode="w", format=tarfile.GNU_FORMAT) as archive:
            archive.add(Path(folder, "Dockerfile"), "Dockerfile")
            for part in ("bin/cargo", "bin/rustc", "lib"):
                archive.add(sysroot / part, f"rust/{part}")
        context.seek(0)
        tools.stream(
            ["docker", "build", "--force-rm", f"--tag={OWN_RUST}", "-"], lambda _: None, stdin=context
        )
