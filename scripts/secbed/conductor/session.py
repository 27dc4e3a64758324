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
from secbed.conductor.client import DEADLINE, Claim, NodeClient, Unreachable, alongside, together
from secbed.conductor.pace import Pace
from secbed.conductor.player import Player
from secbed.conductor.switchboard import Switchboard
from secbed.engines.layout import NODE_PORT, token_digest
from secbed.errors import EnvironmentFailure, NodeFailure
from secbed.notices import Listener, Notice, with_log
from secbed.plan import contacts
from secbed.plan.model import Plan
from secbed.trial import Trial

ATTACH_DEADLINE = 5
NEVER = 365 * 86400


@dataclass(frozen=True)
class Stage:
    """What an engine has prepared."""

    token: str
    hosts: Mapping[str, str]  # each node's host name or address on `control`
    prometheus: str | None = None  # likewise
    watch_folder: Path | None = None  # where Prometheus looks for its targets and token


class Session:
    def __init__(self, plan: Plan, stage: Stage, http: aiohttp.ClientSession, tell: Listener) -> None:
        self.plan = plan.model_copy(update={"switched": []})
        self.switched = plan.switched
        self.stage = stage
        self.http = http
        self.tell = tell
        self.nodes: dict[str, NodeClient] = {}
        self.switchboard = Switchboard(plan)
        self.claims: dict[str, Claim] = {}
        self.pace = Pace()
        self._blank = Trial(plan=self.plan)
        self._watchers: set[str] = set()
        self.player = self._new_player()
        self._scrape_token = token_urlsafe()
        # Engines start containers a few at a time.
        self._patience = DEADLINE + 3 * len(plan.nodes)

    async def start(self) -> None:
        self._progress(f"waiting for {len(self.plan.nodes)} nodes")
        attached = await together(self._attach(name) for name in self.plan.nodes)
        self.nodes = {node.name: node for node in attached}
        self._watchers = {_own_address(attached[0].control)}
        if self.stage.prometheus:
            self._watchers.add(await self._resolve("prometheus", self.stage.prometheus))
        self._progress("setting up links")
        await links.install(self.plan, self.nodes, sorted(self._watchers))
        await calibration.check_reach(self.plan, self.nodes)
        self._blank.machines = await calibration.synchronise(self.plan, self.nodes)
        self._blank.calibrations = await calibration.calibrate(self.plan, self.nodes)
        self._blank.timer_noise = calibration.timer_noise()
        await self._reset_links()
        self._progress("starting programs")
        await alongside(self._start_programs(), self._follow_logs())
        self._publish_targets()
        self._blank.ready = time.time()
        self.player = self._new_player()

    async def play(self) -> Trial:
        await self.player.play()
        return self.player.trial

    async def recover(self) -> None:
        """Undoes faults and link changes, so that the timeline can play again on the same programs."""
        await self._check_prometheus()
        self.player = self._new_player()
        # With no timeline, changes by hand are all that happens, and they stay.
        if self.plan.steps:
            await self._reset_links()
            await together(
                node.call("fault", {"kind": "recover"}, "recovering") for node in self.nodes.values()
            )

    async def renew(self, plan: Plan) -> None:
        """Sets every node up again from nothing but its sweep folder. `plan` may be a switched one."""
        await self._check_prometheus()
        self.plan = self._blank.plan = plan
        self.player = self._new_player()
        await together(node.call("reset", None, "starting afresh") for node in self.nodes.values())
        await self._reset_links()
        await alongside(self._start_programs(), self._follow_logs())

    async def collect(self, names: list[str]) -> None:
        """Takes these nodes' samples now, and loses none that the round still needs."""
        if self.player.is_finished:
            await together(self.nodes[name].poll() for name in names)
        else:
            await self.player.recorder.poll(names)

    async def _check_prometheus(self) -> None:
        """Nodes let it in by its address, which can change when its container starts again."""
        if (
            self.stage.prometheus
            and await self._resolve("prometheus", self.stage.prometheus) not in self._watchers
        ):
            raise Unreachable("prometheus", "it has come back at another address")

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
        """A node of an earlier conductor refuses, or is silent. It ends, and may come back at another address."""
        deadline = time.monotonic() + self._patience
        while True:
            node = NodeClient(self.http, name, await self._resolve(name, self.stage.hosts[name]), self.claims)
            body = {"control": node.control, "scrape_token_digest": token_digest(self._scrape_token)}
            try:
                interfaces = await node.call("attach", body, "attaching", ATTACH_DEADLINE)
            except NodeFailure as failure:
                if time.monotonic() > deadline:
                    cause = f"it could not be attached in {self._patience} s: {failure.cause}"
                    raise Unreachable(name, cause) from None
                await asyncio.sleep(0.02 + 0.001 * len(self.plan.nodes))
                continue
            if node.control == await self._resolve(name, self.stage.hosts[name]):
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
