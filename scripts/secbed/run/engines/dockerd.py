"""What secbed asks of a Docker or Podman engine, through its client."""

import contextlib
import functools
import json
import logging
import os
import re
import shutil
import time
from collections.abc import Sequence
from typing import Any

from secbed.common.errors import EnvironmentFailure
from secbed.run.engines import podman, tools

PROJECT_LABEL = "com.docker.compose.project"
SERVICE_LABEL = "com.docker.compose.service"
SECONDS_TO_RETURN = 30
SECONDS_TO_LET_GO = 5  # how long Docker may still count a removed container as on its network
# With 100 at once, Docker 20.10 has lost count of a network's endpoints.
REMOVED_AT_ONCE = 8


@functools.cache
def client() -> str:
    """`docker`, or `podman` where Docker's client is missing or is only another name for Podman."""
    if not shutil.which("podman") or (
        shutil.which("docker") and tools.attempt(["docker", "--version"]).stdout.startswith("Docker")
    ):
        return "docker"
    # The warning would head every node's log.
    os.environ.setdefault("PODMAN_IGNORE_CGROUPSV1_WARNING", "1")
    return "podman"


def is_podman() -> bool:
    """Also where Docker's client speaks to Podman's socket."""
    return client() == "podman" or "Podman" in tools.attempt(["docker", "version"]).stdout


def why_unavailable() -> str | None:
    """Why no engine answers, if none does."""
    if not shutil.which(client()):
        return f"docker is missing, and so is podman; {tools.remedy('docker')}"
    found = tools.attempt([client(), "version", "--format={{.Server.Version}}"])
    if found.returncode == 0:
        return None
    if client() == "podman":
        return f"Podman does not start: {found.stderr.strip().rpartition('Error: ')[2]}"
    if "permission denied" in found.stderr.lower():
        return "Docker refuses this user; run `sudo usermod -aG docker $USER` and log in again"
    other = ", or set DOCKER_HOST to Podman's socket" if shutil.which("podman") else ""
    return f"no Docker engine answers; start Docker Desktop, or run `sudo systemctl start docker`{other}"


@functools.cache
def compose_command() -> tuple[str, ...]:
    """The plugin, or else the older program if it really starts."""
    for command in [("docker", "compose"), ("docker-compose",)]:
        if tools.find(command[0]) and tools.attempt([*command, "version"]).returncode == 0:
            return command
    raise EnvironmentFailure(f"Docker Compose is missing or does not start; {tools.remedy('Compose')}")


def compose(arguments: Sequence[str], deadline: float) -> None:
    with podman.compose() if client() == "podman" else contextlib.nullcontext(compose_command()) as command:
        tools.run([*command, *arguments], deadline=deadline)


def build_command() -> list[str]:
    if client() == "podman":
        # Its default format drops a Dockerfile's SHELL and HEALTHCHECK.
        return ["podman", "build", "--force-rm", "--format=docker"]
    if is_podman():
        # Otherwise buildx would pull a builder of its own, which cannot see the engine's images.
        os.environ.setdefault("DOCKER_BUILDKIT", "0")
    return ["docker", "build", "--force-rm"]


def info() -> dict[str, Any]:
    """What the engine says of itself and of its machine."""
    if client() == "podman":
        return podman.as_docker_info(podman.info())
    found: dict[str, Any] = json.loads(tools.run(["docker", "info", "--format={{json .}}"]))
    return found


def architecture() -> str:
    """As images name it, such as `amd64`."""
    field = "OsArch" if client() == "podman" else "Arch"
    return tools.run([client(), "version", f"--format={{{{.Server.{field}}}}}"]).strip().rpartition("/")[2]


def await_return(container: str) -> str | None:
    """Waits for a container to restart, and gives its start time, or None if it is gone or stays stopped.

    The deadline runs only while the container is reported as exited, since Docker itself may be down for any
    time.
    """
    deadline = time.monotonic() + SECONDS_TO_RETURN
    while time.monotonic() < deadline:
        time.sleep(1)
        found = tools.attempt(
            [client(), "inspect", "--format={{.State.Status}} {{json .State.StartedAt}}", container]
        )
        status, _, started = found.stdout.strip().partition(" ")
        if status == "running":
            return started.strip('"')
        if "no such" in found.stderr.lower():
            return None
        if status != "exited":
            deadline = time.monotonic() + SECONDS_TO_RETURN
    return None


def container(project: str, service: str) -> str:
    labels = [f"{PROJECT_LABEL}={project}", f"{SERVICE_LABEL}={service}"]
    return tools.run([client(), "ps", "-aq", *(f"--filter=label={label}" for label in labels)]).strip()


def log(container: str, command: Sequence[str] = ()) -> bytes:
    """Docker caps it. `secbed-node` writes only to standard error, so the order of lines is kept."""
    found = tools.attempt([*(command or [client()]), "logs", container])
    return (found.stdout + found.stderr).encode()


def listed(kind: str, label: str, template: str, command: Sequence[str] = ()) -> list[str]:
    every = ["--all"] if kind == "container" else []
    return tools.run(
        [*(command or [client()]), kind, "ls", *every, f"--filter=label={label}", f"--format={template}"]
    ).split()


def projects(label: str, kinds: Sequence[str]) -> set[str]:
    """The Compose projects of whatever has this label. Podman prints labels as `key=value` or as `key:value`."""
    labels = " ".join(each for kind in kinds for each in listed(kind, label, "{{.Labels}}"))
    return set(re.findall(rf"{re.escape(PROJECT_LABEL)}[=:]([\w-]+)", labels))


def remove(label: str, kinds: Sequence[str], command: Sequence[str] = ()) -> None:
    """Removes everything with this label, repeating until none is listed.

    Docker may still be creating what an interrupted Compose asked for.
    """
    failing_since = None
    while True:
        removals = []
        for kind in kinds:
            names = listed(kind, label, "{{.Name}}" if kind == "volume" else "{{.ID}}", command)
            flags = ["--force", "--volumes"] if kind == "container" else []
            for first in range(0, len(names), REMOVED_AT_ONCE):
                removals.append(
                    tools.attempt(
                        [*(command or [client()]), kind, "rm", *flags, *names[first:][:REMOVED_AT_ONCE]]
                    )
                )
        if not removals:
            return
        if not (errors := "".join(done.stderr for done in removals)):
            continue
        failing_since = failing_since or time.monotonic()
        waited = time.monotonic() - failing_since
        # An empty network does no harm, and must not cost a finished trial.
        if len(removals) == 1 and "active endpoints" in errors and waited > SECONDS_TO_LET_GO:
            remedy = "Docker has lost count of an empty network's users. Restart it, then run `secbed down`"
            logging.getLogger(__name__).warning("%s: %s", remedy, errors.strip())
            return
        if waited > tools.DEADLINE:
            raise EnvironmentFailure(f"cannot clean up; try `secbed down`: {errors}")
        time.sleep(0.2)
