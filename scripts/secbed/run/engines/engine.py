"""What every engine offers."""

import re
import secrets
import signal
import socket
import threading
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from secbed.common.errors import EnvironmentFailure
from secbed.plan.model import Plan
from secbed.results import measures
from secbed.results.trial import Trial
from secbed.run.engines import logs, staging
from secbed.run.engines.host import Host
from secbed.run.layout import PublicSite, Site
from secbed.run.notices import LOG_LINES, Listener, Notice, with_log

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
NOTICES = 10_000  # kept for the conductor's log


@dataclass(frozen=True)
class Running(ABC):
    """A scenario that `up` has started, or the nodes of a failed trial that are held."""

    scenario: str
    port: int | None  # of its page. Held nodes have none
    nodes: list[str]

    @abstractmethod
    def logs(self, node: str, follow: bool) -> list[str]:
        """The command that shows a node's log."""

    @abstractmethod
    def enter(self, node: str) -> list[str]:
        """What to put before a command to run it on a node."""


class Engine(ABC):
    """Serves one run. Leaving its `with` block removes all that it started, unless `up` detached."""

    name: ClassVar[str]

    def __init__(self, scenario: str, notify: Listener) -> None:
        self.scenario = scenario
        self.notify = notify
        self.project = f"secbed-{slug(scenario)}-{secrets.token_hex(3)}"
        self._detached = False
        self._staged: dict[str, Path] = {}  # the files of `{here}`, which `prepare` finds
        self._said: deque[str] = deque(maxlen=NOTICES)  # by the conductor of the latest trial
        self._outside: set[Path] = set()
        self._restarts = False  # whether the engine starts a conductor again that has ended
        self._comes_back = (
            False  # whether a failure is passing: the conductor was ready once, and will be restarted
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._detached:
            with uninterrupted():
                self._remove()

    @classmethod
    def play_once(cls, plan: Plan, notify: Listener) -> Trial:
        with cls(plan.scenario, notify) as engine:
            engine.prepare([plan], watched=False)
            return engine.play(plan)

    @abstractmethod
    def prepare(self, plans: Sequence[Plan], watched: bool) -> dict[str, str]:
        """Refuses what it cannot provide, builds the rest, and gives the id of each image or program."""

    @abstractmethod
    def host(self) -> Host:
        """The machine that runs the nodes. Call it after `prepare`."""

    def inputs(self) -> set[Path]:
        """The files of this host that the prepared plans depend on. An image's id covers all that is in it."""
        return {*self._staged.values(), *self._outside}

    @property
    def is_holding(self) -> bool:
        """Whether a failed trial's nodes have been left up. No other trial can play then."""
        return self._detached

    def play(self, plan: Plan, log_folder: Path | None = None, hold: bool = False) -> Trial:
        """Plays the timeline once, on fresh nodes. With `hold`, they stay up if the trial fails."""
        self._said.clear()
        try:
            trial = self._play(plan, hold)
        except BaseException as error:
            # Whatever ended the trial matters more than a failure to keep its logs.
            with uninterrupted(), suppress(EnvironmentFailure, OSError):
                self._keep_logs(plan, log_folder)
            if not isinstance(error, EnvironmentFailure):
                raise
            hints = [f"Logs: {log_folder}/"] if log_folder and log_folder.exists() else []
            if hold and self._hold():
                hints.append(self._announce_hold(plan))
            raise EnvironmentFailure("\n".join([str(error), *hints])) from error
        self._keep_logs(plan, log_folder)
        if hold and measures.failures(trial) and self._hold():
            self.notify(Notice(kind="verdict", text=self._announce_hold(plan)))
        else:
            self._clear()
        return trial

    @abstractmethod
    def up(self, plan: Plan, detach: bool) -> None:
        """Loops the timeline under Prometheus. With `detach` it returns when the nodes are ready."""

    @classmethod
    @abstractmethod
    def down(cls, scenario: str | None) -> int:
        """Removes the runs of one scenario or of all, and says how many there were."""

    @classmethod
    @abstractmethod
    def running(cls) -> Iterable[Running]: ...

    @abstractmethod
    def _play(self, plan: Plan, may_hold: bool) -> Trial:
        """Leaves the logs in place, and with `may_hold` the nodes running, however it ends."""

    @abstractmethod
    def _hold(self) -> bool:
        """Lets `running` find the latest trial's nodes, and says whether any is still up."""

    @abstractmethod
    def _clear(self) -> None:
        """Removes the latest trial's nodes."""

    @abstractmethod
    def _remove(self) -> None: ...

    @abstractmethod
    def _whole_log(self, node: str) -> bytes: ...

    @abstractmethod
    def _log_of(self, node: str) -> list[str]: ...

    def _stage(self, plans: Sequence[Plan]) -> None:
        self._staged = staging.files(plans)
        self._outside = {Path(name) for plan in plans for name in plan.outside_files}

    def _keep_logs(self, plan: Plan, folder: Path | None) -> None:
        def read(name: str) -> bytes:
            if name == logs.CONDUCTOR:
                return "".join(f"{line}\n" for line in self._said).encode(errors="replace")
            return self._whole_log(name)

        if folder:
            logs.keep(folder, [*plan.nodes, logs.CONDUCTOR], read)

    def _announce_hold(self, plan: Plan) -> str:
        self._detached = True
        return (
            f"The nodes stay up. Try `secbed exec {next(iter(plan.nodes))} sh` or `secbed logs NODE`; "
            f"`secbed down {plan.scenario}` removes them."
        )

    def _follow(
        self, lines: Iterable[str], sites: dict[Site, int] | None = None, detach: bool = False
    ) -> list[str]:
        """Passes on a conductor's notices until it ends, and gives whatever else it printed."""
        other = []
        for line in lines:
            if not line.startswith('{"kind"'):
                other.append(line.rstrip())
                self._said.append(other[-1])
                continue
            notice = Notice.model_validate_json(line)
            self._said.append(notice.text)
            if notice.kind == "over":
                break
            if notice.kind == "failed" and self._comes_back:
                notice.kind = "say"
            if notice.kind == "failed":
                raise EnvironmentFailure(
                    with_log(notice.text, self._log_of(notice.node) if notice.node else [])
                )
            if notice.kind == "ready":
                self._comes_back = self._restarts
                addresses = [
                    f"  {site.title:<11} http://{site.host_address()[0]}:{port}/"
                    for site, port in (sites or {}).items()
                ]
                ending = "`secbed down` stops it." if detach else "Ctrl-C stops it."
                notice.text = "\n".join([notice.text, *addresses, ending])
            self.notify(notice)
            if notice.kind == "ready" and detach:
                self._detached = True
                break
        return other[-LOG_LINES:]


def refuse_placement(plans: Sequence[Plan], engine: str) -> None:
    for name in (name for plan in plans for name, node in plan.nodes.items() if (node.machine or 1) > 1):
        raise EnvironmentFailure(
            f"the {engine} engine cannot place {name} on a `machine`; use --engine kubernetes or swarm"
        )


def slug(scenario: str) -> str:
    """A scenario's name, in the letters that Compose allows a project."""
    return re.sub(r"[^a-z0-9]+", "-", scenario.lower()).strip("-")[:40].strip("-") or "scenario"


def listen(site: Site) -> socket.socket:
    address, port = site.host_address()
    try:
        return socket.create_server((address, port))
    except OSError as error:
        raise EnvironmentFailure(
            f"{address}:{port}, for {site.title}, is busy or not ours to use. If secbed holds it, run `secbed down`; "
            f"or choose another with {site.variable}={'ADDRESS:' * isinstance(site, PublicSite)}PORT "
            "(0 takes any free one)"
        ) from error


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ignores stop signals, so that a second Ctrl-C cannot interrupt the clean-up after the first."""
    # Only the main thread gets signals, and only a handler that Python installed can be put back.
    numbers = STOP_SIGNALS if threading.current_thread() is threading.main_thread() else ()
    before = {n: signal.signal(n, signal.SIG_IGN) for n in numbers if signal.getsignal(n) is not None}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
