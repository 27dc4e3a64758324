"""The images that the Dockerfile starts from: Docker Hub's, or equivalents made here."""

import functools
import os
import re
import tarfile
import tempfile
from dataclasses import dataclass
from pathlib import Path

from secbed import paths
from secbed.engines import tools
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


def choose(tell: Listener) -> Bases:
    dockerfile = (paths.ROOT / "images" / "Dockerfile").read_text(encoding="utf-8")
    defaults = dict(re.findall(r"^ARG (\w+)=(\S+)$", dockerfile, re.MULTILINE))
    network = os.environ.get("SECBED_BUILD_NETWORK")
    # A host without a registry seldom lets a build's own network reach its package mirrors.
    own = Bases(OWN_DEBIAN, OWN_RUST, network or "host")
    if exists(OWN_DEBIAN) and exists(OWN_RUST):
        return own
    if pull(defaults["DEBIAN"], tell) and pull(defaults["RUST"], tell):
        return Bases(defaults["DEBIAN"], defaults["RUST"], network or "default")
    tell(
        Notice(
            kind="say",
            text="No image can be pulled, so bases are made from Debian's packages and this host's Rust.",
        )
    )
    _make(tell)
    return own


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


def _make(tell: Listener) -> None:
    tools.require("mmdebstrap")
    sysroot = Path(tools.run(["rustc", "--print=sysroot"]).strip())
    if not (sysroot / "lib" / "rustlib" / "multirust-channel-manifest.toml").exists():
        raise EnvironmentFailure(
            f"the Rust in {sysroot} cannot be copied into an image; {tools.remedy('rustc')}"
        )
    with tempfile.TemporaryDirectory(prefix="secbed-base-") as folder:
        base = Path(folder, "base.tar")
        tools.stream(
            ["mmdebstrap", "--variant=apt", "bookworm", base],
            lambda line: tell(Notice(kind="progress", text=f"{OWN_DEBIAN}: {line}")),
        )
        tools.run(["docker", "import", base, OWN_DEBIAN], deadline=SLOW)
        tell(Notice(kind="progress", text=f"{OWN_RUST}: copying the toolchain"))
        with tarfile.open(base, "a") as archive:
            for part in ("bin/cargo", "bin/rustc", "lib"):
                archive.add(sysroot / part, f"./opt/rust/{part}")
        path = f"--change=ENV PATH=/opt/rust/bin:{tools.SYSTEM_PATH}"
        tools.run(["docker", "import", path, base, OWN_RUST], deadline=SLOW)
