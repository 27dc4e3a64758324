"""Picks the engine for a command."""

from secbed.engines.base import Engine
from secbed.engines.local import Local
from secbed.errors import BadInput, unknown
from secbed.notices import Listener, Notice

ENGINES: dict[str, type[Engine]] = {engine.name: engine for engine in (Local,)}


def choose(name: str | None, tell: Listener) -> type[Engine]:
    if name is not None and name not in ENGINES:
        raise BadInput(unknown("engine", name, ENGINES))
    tell(Notice(kind="say", text="Engine: local"))
    return Local
