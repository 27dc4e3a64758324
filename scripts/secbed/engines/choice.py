"""Picks the engine for a command."""

from secbed.engines import docker, dockerd, local, swarm
from secbed.engines.base import Engine
from secbed.errors import BadInput, EnvironmentFailure, unknown
from secbed.notices import Listener, Notice

# `down` goes in this order, since a stack must go before its containers.
ENGINES: dict[str, type[Engine]] = {
    engine.name: engine for engine in (swarm.Swarm, docker.Docker, local.Local)
}


def choose(name: str | None, tell: Listener) -> type[Engine]:
    if name and name not in ENGINES:
        raise BadInput(unknown("engine", name, ENGINES))
    cause = None if name else dockerd.complaint()
    if cause:
        try:
            local.check_host()
        except EnvironmentFailure as error:
            raise EnvironmentFailure(
                f"no engine can run here.\n  docker: {cause}\n  local: {error}"
            ) from error
    chosen = name or ("local" if cause else "docker")
    tell(Notice(kind="say", text=f"Engine: {chosen}" + (f" ({cause})" if cause else "")))
    return ENGINES[chosen]
