"""The programs of others that benchmarks measure beside ours. Those that must be compiled are installed on demand."""

import os
import shutil
from pathlib import Path

from secbed.common import paths
from secbed.common.errors import EnvironmentFailure
from secbed.formats.study import Peer
from secbed.run.engines import tools
from secbed.run.notices import Listener, Notice


class Missing(Exception):
    """Says why a peer, or anything else that a figure needs, is not there."""


def search_path() -> str:
    return os.pathsep.join(
        [str(paths.UPSTREAM), str(paths.TOOLS), os.environ.get("PATH", ""), tools.SYSTEM_PATH]
    )


def provide(name: str, peer: Peer, suite: Path, notify: Listener) -> str:
    """Gives the peer's name with its version, once it can be run."""
    if peer.crate or peer.folder:
        _install(name, peer, suite, notify)
    if not shutil.which(name, path=search_path()):
        raise Missing(f"{name} is not installed" + (f"; {peer.hint}" if peer.hint else ""))
    if not peer.ask:
        return f"{peer.crate} {peer.version}" if peer.crate else name
    try:
        said = tools.run(["env", f"PATH={search_path()}", *peer.ask])
    except EnvironmentFailure as failure:
        raise Missing(f"{name} does not run" + (f"; {peer.hint}" if peer.hint else "")) from failure
    return " ".join(said.split())[:100]


def _install(name: str, peer: Peer, suite: Path, notify: Listener) -> None:
    """Cargo leaves a crate alone that is installed in this version, and builds of a folder only what has changed."""
    if not shutil.which("cargo"):
        raise Missing(f"building {name} needs cargo; install Rust with rustup (https://rustup.rs)")
    source = (
        ["--path", str((suite.parent / peer.folder).resolve())]
        if peer.folder
        else [str(peer.crate), f"--version={peer.version}"]
    )
    if not (paths.UPSTREAM / name).exists():
        notify(
            Notice(kind="say", text=f"Building {name} into {paths.UPSTREAM}. This takes some minutes, once.")
        )
    command = ["cargo", "install", "--locked", f"--root={paths.UPSTREAM.parent}", f"--bin={name}", *source]
    try:
        tools.stream(command, lambda line: notify(Notice(kind="progress", text=line.strip())))
    except EnvironmentFailure as failure:
        raise Missing(f"{name} could not be built: {str(failure).splitlines()[-1].strip()}") from failure
