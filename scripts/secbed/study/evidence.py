"""Where claims and benchmarks get their measurements."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from secbed.formats.study import Peer
from secbed.results.summary import Summary
from secbed.run.engines import choice
from secbed.run.engines.engine import Engine
from secbed.run.notices import Listener
from secbed.run.runner import Runner
from secbed.study import peers

Model = TypeVar("Model", bound=BaseModel)


class Evidence:
    """Measures each thing when it is asked for. Any method raises `peers.Missing` if it cannot give it."""

    def __init__(self, out: Path, engine: Callable[[], type[Engine]], notify: Listener) -> None:
        self.out = out
        self.notify = notify
        self._engine = engine

    def peer(self, name: str, peer: Peer, file: Path) -> str:
        """Its name with its version."""
        return peers.provide(name, peer, file, self.notify)

    def trials(self, runner: Runner, place: str, measures: Collection[str], on_host: bool = False) -> Summary:
        """A run with at least these measures. `on_host` is for programs that no image has."""
        engine = choice.ENGINES["local"] if on_host else self._engine()
        return runner.run(self.out / place, engine, self.notify, reuse=True)

    def outcome(
        self, name: str, model: type[Model], measure: Callable[[], Model], alone: bool = False
    ) -> Model:
        """What `measure` gives. With `alone`, it has no validity check of its own, and needs an idle host."""
        return measure()
