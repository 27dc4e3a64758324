"""Picks the engine for a command."""

from secbed.common.errors import BadInput, EnvironmentFailure, unknown
from secbed.run.engines import docker, dockerd, kubernetes, local, prerequisites, swarm
from secbed.run.engines.engine import Engine
from secbed.run.notices import Listener, Notice

# `down` goes in this order, since a stack must go before its containers.
ENGINES: dict[str, type[Engine]] = {
    engine.name: engine for engine in (swarm.Swarm, docker.Docker, local.Local, kubernetes.Kubernetes)
}


def choose(name: str | None, notify: Listener) -> type[Engine]:
    if name and name not in ENGINES:
        raise BadInput(unknown("engine", name, ENGINES))
    cause = None if name else prerequisites.why_not_docker()
    if cause and (lacking := prerequisites.missing_for_local(watched=False, notify=lambda _: None)):
        reasons = [f"docker: {cause}", *(f"local: {each}" for each in lacking)]
        raise EnvironmentFailure("\n  ".join(["no engine can run here.", *reasons]))
    chosen = name or ("local" if cause else "docker")
    note = cause or ("Podman" if chosen == "docker" and dockerd.client() == "podman" else None)
    notify(Notice(kind="say", text=f"Engine: {chosen}" + (f" ({note})" if note else "")))
    return ENGINES[chosen]
