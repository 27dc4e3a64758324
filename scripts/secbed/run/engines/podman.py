"""What the `podman` command needs beyond Docker's arguments."""

import contextlib
import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from secbed.common.errors import EnvironmentFailure
from secbed.plan.model import Plan
from secbed.run.engines import tools
from secbed.run.notices import with_log

OLDEST = 5
# Podman's own `podman-compose` is a different program, with other options.
COMPOSE = "docker-compose"
# Where Docker's packages put it as a plugin, off the PATH.
PLUGIN_FOLDERS = (
    "/usr/libexec/docker/cli-plugins:/usr/lib/docker/cli-plugins:/usr/local/lib/docker/cli-plugins"
)
SECONDS_IDLE = 60  # after which an API service ends by itself, should secbed be killed


def info() -> dict[str, Any]:
    found: dict[str, Any] = json.loads(tools.run(["podman", "info", "--format=json"]))
    return found


def as_docker_info(found: dict[str, Any]) -> dict[str, Any]:
    host = found["host"]
    return {
        "OSType": host["os"],
        "KernelVersion": host["kernel"],
        "Architecture": {"amd64": "x86_64", "arm64": "aarch64"}.get(host["arch"], host["arch"]),
        "NCPU": host["cpus"],
        "MemTotal": host["memTotal"],
        "Name": host["hostname"],
        "DockerRootDir": found["store"]["graphRoot"],
    }


def qualified(image: str) -> str:
    """The name as Docker reads it. Podman would refuse a short name, or try other registries for it."""
    first, slash, _ = image.partition("/")
    has_registry = slash and ("." in first or ":" in first or first == "localhost")
    return image if has_registry else f"docker.io/{image}"


def missing() -> list[str]:
    """What this Podman lacks, each with its remedy. Most would otherwise show only as a node that never answers."""
    found = info()
    host, version = found["host"], found["version"]["Version"]
    if int(version.partition(".")[0]) < OLDEST:
        return [f"Podman {version} is too old; install Podman {OLDEST} or later"]
    lacking = []
    if not find_compose():
        remedy = f"install {COMPOSE} 2 or later, from your system's packages or conda-forge"
        lacking.append(f"Podman needs Docker Compose, which is missing or does not start; {remedy}")
    network = host["networkBackendInfo"]
    if network["backend"] == "netavark" and not network["dns"].get("path"):
        remedy = "install it from your system's packages or conda-forge"
        if program := tools.find("aardvark-dns"):
            remedy = f"run: ln -s {program} {Path(network['path']).parent}/"
        lacking.append(f"Podman finds no aardvark-dns, which gives nodes their names; {remedy}")
    if host["serviceIsRemote"]:
        return lacking
    prefix = Path(tools.require("podman")).resolve().parents[1]
    if tools.attempt(["podman", "image", "trust", "show"]).returncode:
        shipped = prefix / "etc/containers/policy.json"
        remedy = "see `man containers-policy.json`"
        if shipped.exists():
            remedy = f"run: install -D -m 644 {shipped} ~/.config/containers/policy.json"
        lacking.append(f"Podman has no readable policy.json, so it accepts no image; {remedy}")
    if host["security"]["rootless"]:
        if len(host["idMappings"]["uidmap"] or []) < 2:
            remedy = "sudo usermod --add-subuids 100000-165535 --add-subgids 100000-165535 $USER"
            lacking.append(f"this user has no subordinate ids; run `{remedy}`, then `podman system migrate`")
        if host["rootlessNetworkCmd"] == "pasta" and not host["pasta"]["executable"]:
            lacking.append(f"rootless Podman needs pasta; {tools.remedy('passt')}")
        # conda-forge installs it in one folder, and makes Podman look in another.
        helper, searched = prefix / "libexec/podman/rootlessport", prefix / "lib/podman"
        if (prefix / "conda-meta").is_dir() and helper.exists() and not (searched / helper.name).exists():
            lacking.append(
                f"Podman finds no rootlessport, which publishes ports; run: ln -s {helper} {searched}/"
            )
    return lacking


def refuse_unenforced_limits(plans: Iterable[Plan]) -> None:
    """Rootless Podman may only warn of a limit that it cannot set, and the trial would then measure something else."""
    limits = {
        (name, key, controller)
        for plan in plans
        for name, node in plan.nodes.items()
        for key, controller in (("cpus", "cpu"), ("memory", "memory"), ("pin", "cpuset"))
        if getattr(node, key) is not None
    }
    controllers = (info()["host"]["cgroupControllers"] or []) if limits else []
    for name, key, controller in sorted(limits):
        if controller not in controllers:
            raise EnvironmentFailure(
                f"Podman cannot enforce `{key}` for {name}, since this user lacks the cgroup controller "
                f"{controller}; delegate it under cgroup v2, or run as root"
            )


def find_compose() -> str | None:
    for program in (tools.find(COMPOSE), shutil.which(COMPOSE, path=PLUGIN_FOLDERS)):
        if program and tools.attempt([program, "version"]).returncode == 0:
            return program
    return None


@contextlib.contextmanager
def compose() -> Iterator[Sequence[str]]:
    """Gives the Compose command. It needs Podman's API, which few users have enabled, so a private one runs meanwhile."""
    program = find_compose() or COMPOSE
    if info()["host"]["serviceIsRemote"]:
        yield ["env", "--", f"PODMAN_COMPOSE_PROVIDER={program}", "podman", "compose"]
        return
    with tempfile.TemporaryDirectory(prefix="secbed-") as folder:
        socket, log = Path(folder, "api"), Path(folder, "log")
        command = ["podman", "system", "service", f"--time={SECONDS_IDLE}", f"unix://{socket}"]
        with (
            log.open("w") as output,
            subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
            ) as service,
        ):
            try:
                deadline = time.monotonic() + tools.DEADLINE
                while not socket.exists():
                    if service.poll() is not None or time.monotonic() > deadline:
                        lines = log.read_text().splitlines()
                        raise EnvironmentFailure(with_log("`podman system service` did not start", lines))
                    time.sleep(0.05)
                yield [program, f"--host=unix://{socket}"]
            finally:
                service.terminate()
