"""One set of nodes, from their first answer to the end of the timeline."""

import asyncio
import contextlib
import json
import socket
import time
from collections.abc import AsyncIterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from secrets import token_urlsafe

import aiohttp

from secbed.conductor import calibration, links
from secbed.conductor.client import DEADLINE, NodeClient, Unreachable, alongside, together
from secbed.conductor.pace import Pace
from secbed.conductor.player import Player
from secbed.conductor.switchboard import Switchboard
from secbed.engines.layout import NODE_PORT, token_digest
from secbed.errors import EnvironmentFailure, NodeFailure
from secbed.notices import Listener, Notice, with_log
from secbed.plan import contacts
from secbed.plan.model import Plan
from secbed.results import measures
from secbed.trial import Trial

PAUSE_BETWEEN_ROUNDS = 3
NEVER = 365 * 86400


@dataclass(frozen=True)
class Stage:
    """What an engine has prepared."""

    token: str
    hosts: Mapping[str, str]  # each node's host name or address on `control`
    prometheus: str | None = None  # likewise
    watch_folder: Path | None = None  # where Prometheus looks for its targets and token


class _Restart(Exception):
    pass


class Session:
    def __init__(self, plan: Plan, stage: Stage, http: aiohttp.ClientSession, tell: Listener) -> None:
        self.plan = plan
        self.stage = stage
        self.http = http
        self.tell = tell
        self.nodes: dict[str, NodeClient] = {}
        self.switchboard = Switchboard(plan)
        self.round = 0
        self.latest: Trial | None = None
        self.pace = Pace()
        self.restart = asyncio.Event()
        self._blank = Trial(plan=plan)
        self.player = self._new_player()
        self._scrape_token = token_urlsafe()
        # Engines start containers a few at a time.
        self._patience = DEADLINE + 3 * len(plan.nodes)

    async def start(self) -> None:
        self._progress(f"waiting for {len(self.plan.nodes)} nodes")
        attached = await together(self._attach(name) for name in self.plan.nodes)
        self.nodes = {node.name: node for node in attached}
        watchers = {_own_address(attached[0].control)}
        if self.stage.prometheus:
            watchers.add(await self._resolve("prometheus", self.stage.prometheus))
        self._progress("setting up links")
        await links.install(self.plan, self.nodes, sorted(watchers))
        await calibration.check_reach(self.plan, self.nodes)
        self._blank.machines = await calibration.synchronise(self.plan, self.nodes)
        self._blank.calibrations = await calibration.calibrate(self.plan, self.nodes)
        self._blank.timer_noise = calibration.timer_noise()
        await self._reset_links()
        self._progress("starting programs")
        await alongside(self._start_programs(), self._follow_logs())
        self._publish_targets()
        self._blank.ready = time.time()

    async def play(self) -> Trial:
        self.player = self._new_player()
        await self.player.play()
        return self.player.trial

    async def loop(self) -> None:
        self.tell(Notice(kind="ready", text=f"{self.plan.title}: all {len(self.nodes)} nodes are ready"))
        while True:
            self.round += 1
            try:
                self.latest = await alongside(self.play(), self._await_restart())
            except _Restart:
                # Actions that are still running end with their programs.
                await self._recover("restart")
                continue
            if self.plan.steps:
                self.tell(Notice(kind="verdict", text=measures.verdict(self.latest)))
            await asyncio.sleep(PAUSE_BETWEEN_ROUNDS)
            # With no timeline, changes by hand are all that happens, and they stay.
            if self.plan.steps:
                await self._recover("recover")

    async def _await_restart(self) -> None:
        await self.restart.wait()
        self.restart.clear()
        raise _Restart

    async def _recover(self, fault: str) -> None:
        await self._reset_links()
        await together(node.call("fault", {"kind": fault}, "recovering") for node in self.nodes.values())

    def _new_player(self) -> Player:
        return Player(self._blank.model_copy(deep=True), self.nodes, self.switchboard, self.pace, self.tell)

    async def explain(self, failure: NodeFailure) -> Notice:
        node = self.nodes.get(failure.node)
        if node is None or isinstance(failure, Unreachable):
            return Notice(kind="failed", text=str(failure), node=failure.node)
        # A program's exit is the cause of whatever failed with it.
        await asyncio.sleep(0.2)
        with contextlib.suppress(NodeFailure):
            poll = await node.call("poll", None, "reading the log", deadline=5)
            node.log.extend(poll["log"])
            failure = NodeFailure(node.name, poll["exit"] or failure.cause)
        return Notice(kind="failed", text=with_log(str(failure), list(node.log)))

    def _progress(self, text: str) -> None:
        self.tell(Notice(kind="progress", text=text))

    async def _resolve(self, name: str, host: str) -> str:
        deadline = time.monotonic() + self._patience
        while time.monotonic() < deadline:
            with contextlib.suppress(socket.gaierror):
                found = await asyncio.get_running_loop().getaddrinfo(host, None, family=socket.AF_INET)
                return str(found[0][4][0])
            await asyncio.sleep(0.2)
        raise NodeFailure(name, f"it did not appear on the control network in {self._patience} s")

    async def _attach(self, name: str) -> NodeClient:
        node = NodeClient(self.http, name, await self._resolve(name, self.stage.hosts[name]))
        body = {"control": node.control, "scrape_token_digest": token_digest(self._scrape_token)}
        deadline = time.monotonic() + DEADLINE
        while True:
            try:
                interfaces = await node.call("attach", body, "attaching")
            except Unreachable:
                if time.monotonic() > deadline:
                    raise Unreachable(name, f"it did not answer in {DEADLINE} s") from None
                await asyncio.sleep(0.02 + 0.001 * len(self.plan.nodes))
            else:
                node.address, node.mac = interfaces["address"], interfaces["mac"]
                return node

    async def _reset_links(self) -> None:
        """To how they are at the start of the timeline, where they then stay."""
        await links.schedule(self.nodes, [], time.time() + NEVER)
        await links.change(self.nodes, links.initial(self.plan))
        self.switchboard.note(links.initial(self.plan))

    async def _start_programs(self) -> None:
        async def set_up(node: NodeClient) -> tuple[str, dict[str, str]]:
            planned = self.plan.nodes[node.name]
            commands = [command.at(node.address) for command in planned.setup]
            deadline = planned.setup_deadline + len(self.nodes)
            return node.name, await node.call("setup", commands, "the setup", deadline) if commands else {}

        async def start(node: NodeClient) -> None:
            planned = self.plan.nodes[node.name]
            programs = [
                p.model_dump(exclude={"command"})
                | {"ready": p.ready and p.ready.at(node.address)}
                | p.command.at(node.address)
                for p in planned.programs
            ]
            body = {
                "programs": programs,
                "peers": public,
                "capture": [self.nodes[d.target].mac for d in captured if d.source == node.name],
                "watches": [w.model_dump() for w in planned.watches],
            }
            await node.call("programs", body, "getting its programs ready", DEADLINE + len(self.nodes))

        captured = [direction for direction in self.plan.directions if direction.capture]
        public = {name: files for name, files in await together(map(set_up, self.nodes.values())) if files}
        if self.plan.contact_plan:
            public[contacts.PUBLISHER] = {contacts.FILE: self.plan.contact_plan.encode().hex()}
        await together(map(start, self.nodes.values()))

    async def _follow_logs(self) -> None:
        """Shows what a slow start is busy with."""
        while True:
            await asyncio.sleep(1 + 0.02 * len(self.nodes))
            polls = await together(node.poll() for node in self.nodes.values())
            said = [
                f"{name}: {poll['log'][-1]}"
                for name, poll in zip(self.nodes, polls, strict=True)
                if poll["log"]
            ]
            if said:
                self._progress(said[0])

    def _publish_targets(self) -> None:
        if not self.stage.watch_folder:
            return
        targets = [
            {
                "targets": [f"{node.control}:{NODE_PORT}"],
                "labels": {"node": name, "role": self.plan.nodes[name].role},
            }
            for name, node in self.nodes.items()
        ]
        (self.stage.watch_folder / "token").write_text(self._scrape_token)
        (self.stage.watch_folder / "targets.json").write_text(json.dumps(targets))


@contextlib.asynccontextmanager
async def started(plan: Plan, stage: Stage, tell: Listener) -> AsyncIterator[Session]:
    """Tells the listener of any node's failure, and ends with exit status 3."""
    async with aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3600),
        headers={"Authorization": f"Bearer {stage.token}"},
        timeout=aiohttp.ClientTimeout(total=None),
    ) as http:
        session = Session(plan, stage, http, tell)
        try:
            await session.start()
            yield session
        except NodeFailure as failure:
            tell(await session.explain(failure))
            raise SystemExit(EnvironmentFailure.status) from None


def _own_address(towards: str) -> str:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((towards, NODE_PORT))
        return str(probe.getsockname()[0])
