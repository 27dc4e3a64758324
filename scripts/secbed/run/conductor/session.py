"""One set of nodes, from their first answer to the end of the timeline."""

import asyncio
import contextlib
import copy
import gc
import json
import socket
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from secrets import token_urlsafe

import aiohttp

from secbed.common.errors import EnvironmentFailure, NodeFailure
from secbed.plan import contacts
from secbed.plan.model import Announcements, Plan
from secbed.plan.routes import Tables
from secbed.results.trial import Trial
from secbed.run.conductor import blocks, calibration, drops, links, routing
from secbed.run.conductor.blocks import Block, Gatherer
from secbed.run.conductor.client import (
    DEADLINE,
    DETAILS,
    Caller,
    NodeClient,
    SampleSink,
    Unreachable,
    connect,
    gather_or_cancel,
    run_with_watchdog,
)
from secbed.run.conductor.inspector import Inspector
from secbed.run.conductor.link_table import LinkTable
from secbed.run.conductor.pace import Pace
from secbed.run.conductor.player import Player
from secbed.run.conductor.recorder import LARGE, POLLS_PER_SECOND
from secbed.run.layout import NODE_PORT, pod_name, token_digest
from secbed.run.notices import Listener, Notice, with_log

ATTACH_DEADLINE = 5
NEVER = 365 * 86400


@dataclass(frozen=True)
class Deployment:
    """Where an engine has started the nodes, and the token that opens their API."""

    token: str
    hosts: Mapping[str, str] = field(default_factory=dict)  # each container's name on `control`
    prometheus: str | None = None  # likewise
    watch_folder: Path | None = None  # where Prometheus looks for its targets and token
    blocks: Sequence[Block] = ()  # in place of containers


class Session:
    """The conductor's hold on one set of nodes: it sets them up, then plays the timeline once or many times."""

    def __init__(
        self, plan: Plan, deployment: Deployment, http: aiohttp.ClientSession, notify: Listener
    ) -> None:
        self.plan = plan.model_copy(update={"switched": []})
        self.switched = plan.switched
        self.deployment = deployment
        self.http = http
        self._caller = Caller(http)
        self._hubs: list[NodeClient] = []  # of the blocks on other machines
        self.notify = notify
        self.nodes: dict[str, NodeClient] = {}
        self.link_table = LinkTable(plan)
        self.inspector = Inspector()
        self.sinks: dict[str, SampleSink] = {DETAILS: self.inspector.take}
        self.pace = Pace()
        self._blank = Trial(plan=self.plan)
        self._watchers: set[str] = set()
        self.player = self._new_player()
        self._scrape_token = token_urlsafe()
        # Engines start containers a few at a time.
        self._patience = DEADLINE + 3 * len(plan.nodes)

    async def start(self) -> None:
        self._progress(f"waiting for {len(self.plan.nodes)} nodes")
        if self.deployment.blocks:
            self.nodes = await self._attach_blocks()
        else:
            attached = await gather_or_cancel(self._attach(name) for name in self.plan.nodes)
            self.nodes = {node.name: node for node in attached}
            self._watchers = {_own_address(attached[0].control)}
        if self.deployment.prometheus:
            self._watchers.add(await self._resolve("prometheus", self.deployment.prometheus))
        self._progress("setting up links")
        await links.install(self.plan, self.nodes, sorted(self._watchers), bool(self.deployment.blocks))
        await calibration.check_reach(self.plan, self.nodes)
        self._blank.machines = await calibration.synchronise(self.plan, self.nodes)
        self._blank.crossings = await calibration.measure_crossings(self.plan, self.nodes)
        self._blank.calibrations = await calibration.calibrate(self.plan, self.nodes)
        self._blank.impairments = await calibration.calibrate_impairments(self.plan, self.nodes)
        self._blank.timer_noise = calibration.timer_noise()
        await self._reset_links()
        self._progress("starting programs")
        await run_with_watchdog(self._start_programs(), self._follow_logs())
        self._publish_targets()
        self._blank.ready = time.time()
        self.player = self._new_player()

    async def play(self) -> Trial:
        await self.player.play()
        return self.player.trial

    async def play_and_count_drops(self) -> Trial:
        before = await drops.read(self.nodes, self._scrape_token)
        trial = await self.play()
        trial.drops = drops.moved(before, await drops.read(self.nodes, self._scrape_token))
        return trial

    async def recover(self) -> None:
        """Undoes faults and link changes, so that the timeline can play again on the same programs."""
        await self._check_prometheus()
        self.player = self._new_player()
        # With no timeline, changes by hand are all that happens, and they stay.
        if self.plan.steps:
            await self._reset_links()
            await gather_or_cancel(
                node.call_now("fault", {"kind": "recover"}, "recovering") for node in self.nodes.values()
            )

    async def renew(self, plan: Plan) -> None:
        """Sets every node up again from nothing but its sweep folder. `plan` may be a switched one."""
        await self._check_prometheus()
        self.plan = self._blank.plan = plan
        self.player = self._new_player()
        await gather_or_cancel(node.call("reset", None, "starting afresh") for node in self.nodes.values())
        await self._publish({})
        self.inspector.forget()
        await self._reset_links()
        await run_with_watchdog(self._start_programs(), self._follow_logs())

    async def collect(self, names: list[str]) -> None:
        """Takes these nodes' samples now, and loses none that the round still needs."""
        if self.player.is_finished:
            await gather_or_cancel(self.nodes[name].poll() for name in names)
        else:
            await self.player.recorder.poll(names)

    async def _check_prometheus(self) -> None:
        """Fails if Prometheus has restarted at another address, since the nodes' firewalls admit only the old one."""
        if (
            self.deployment.prometheus
            and await self._resolve("prometheus", self.deployment.prometheus) not in self._watchers
        ):
            raise Unreachable("prometheus", "it has come back at another address")

    def _new_player(self) -> Player:
        trial = copy.deepcopy(self._blank, {id(self.plan): self.plan})
        self.inspector.follow(trial, self.nodes)
        return Player(trial, self.nodes, self.link_table, self.pace, self.notify)

    async def explain(self, failure: NodeFailure) -> Notice:
        node = self.nodes.get(failure.node)
        if node is None or isinstance(failure, Unreachable):
            return Notice(kind="failed", text=str(failure), node=failure.node)
        # If a program has exited, report that, since it is the likely cause of this failure.
        await asyncio.sleep(0.2)
        with contextlib.suppress(NodeFailure):
            poll = await node.call_now("poll", None, "reading the log", deadline=5)
            node.log.extend(poll["log"])
            failure = NodeFailure(node.name, poll["exit"] or failure.cause)
        return Notice(kind="failed", text=with_log(str(failure), list(node.log)))

    def _progress(self, text: str) -> None:
        self.notify(Notice(kind="progress", text=text))

    async def _resolve(self, name: str, host: str) -> str:
        deadline = time.monotonic() + self._patience
        while time.monotonic() < deadline:
            with contextlib.suppress(socket.gaierror):
                found = await asyncio.get_running_loop().getaddrinfo(host, None, family=socket.AF_INET)
                return str(found[0][4][0])
            await asyncio.sleep(0.2)
        raise NodeFailure(name, f"it did not appear on the control network in {self._patience} s")

    async def _attach(self, name: str) -> NodeClient:
        """Takes control of a node, retrying until the deadline.

        A node that an earlier conductor set up refuses us or is silent. It then exits and is restarted,
        perhaps at another address, so each attempt resolves its name again.
        """
        deadline = time.monotonic() + self._patience
        while True:
            host = await self._resolve(name, self.deployment.hosts[name])
            node = NodeClient(self._caller, name, host, NODE_PORT, self.sinks)
            try:
                await self._greet(node, host, ATTACH_DEADLINE)
            except NodeFailure as failure:
                if time.monotonic() > deadline:
                    cause = f"it could not be attached in {self._patience} s: {failure.cause}"
                    raise Unreachable(name, cause) from None
                await asyncio.sleep(0.02 + 0.001 * len(self.plan.nodes))
                continue
            if host == await self._resolve(name, self.deployment.hosts[name]):
                return node

    async def _attach_blocks(self) -> dict[str, NodeClient]:
        """A hub opens a node's socket before it starts the node, so a call simply waits for it."""
        nodes = {}
        for block in self.deployment.blocks:
            caller, gatherer = Caller(self.http), None
            if not block.peers:
                self._hubs.append(
                    NodeClient(Caller(self.http), pod_name(block.number), block.host, NODE_PORT)
                )
                gatherer = Gatherer(self._hubs[-1])
            for name, port in block.ports.items():
                nodes[name] = NodeClient(caller, name, block.host, port, self.sinks)
                nodes[name].gather = gatherer.poll if gatherer else None
        await gather_or_cancel(map(self._await_hub, self._hubs))
        await gather_or_cancel(self._greet(node, None, self._patience) for node in nodes.values())
        return {name: nodes[name] for name in self.plan.nodes}

    async def _await_hub(self, hub: NodeClient) -> None:
        deadline = time.monotonic() + DEADLINE + len(self.plan.nodes) / 10
        while True:
            try:
                await hub.call("peers", {}, "attaching", ATTACH_DEADLINE)
                return
            except NodeFailure:
                if time.monotonic() > deadline:
                    raise
                await asyncio.sleep(0.1)

    async def _greet(self, node: NodeClient, control: str | None, deadline: float) -> None:
        body = {"control": control, "scrape_token_digest": token_digest(self._scrape_token)}
        try:
            interfaces = await node.call("attach", body, "attaching", deadline)
        except NodeFailure as failure:
            raise Unreachable(node.name, failure.cause) from None
        node.address, node.mac = interfaces["address"], interfaces["mac"]

    async def _reset_links(self) -> None:
        """Cancels scheduled link changes, and puts the links back to how the timeline starts."""
        await links.schedule(self.plan, self.nodes, [], time.time() + NEVER)
        await links.change(self.plan, self.nodes, links.initial(self.plan))
        self.link_table.note(links.initial(self.plan))
        if self.plan.routing:
            self._progress("waiting for routes")
            self._blank.unrouted = await routing.converge(self.plan, self.plan.routing, self.nodes)

    async def _start_programs(self) -> None:
        async def set_up(node: NodeClient) -> tuple[str, dict[str, str]]:
            planned = self.plan.nodes[node.name]
            commands = [command.at(node.address) for command in planned.setup]
            deadline = planned.setup_deadline + len(self.nodes)
            return node.name, await node.call("setup", commands, "the setup", deadline) if commands else {}

        async def start(node: NodeClient) -> None:
            async with node.caller.turn():
                await node.call_now(
                    "programs", orders(node), "getting its programs ready", DEADLINE + len(self.nodes)
                )

        def orders(node: NodeClient) -> dict[str, object]:
            planned, routes = self.plan.nodes[node.name], partial(tables.routes, node.name)
            programs = [
                p.model_dump(exclude={"command", "footprint"})
                | {"ready": p.ready and p.ready.at(node.address)}
                | p.command.at(node.address, routes)
                for p in planned.programs
            ]
            return {
                "programs": programs,
                "peers": {} if self.deployment.blocks else public,
                "capture": captured[node.name],
                "watches": [w.model_dump() for w in planned.watches],
            }

        costs = {(d.source, d.target): d.shape.cost for d in self.plan.directions}
        tables = Tables(self.nodes, costs, self.plan.announcements or Announcements(prefixes={}, relays={}))
        captured: dict[str, list[str]] = defaultdict(list)
        for direction in self.plan.directions:
            if direction.capture:
                captured[direction.source].append(self.nodes[direction.target].mac)
        public = {
            name: files for name, files in await gather_or_cancel(map(set_up, self.nodes.values())) if files
        }
        if self.plan.contact_plan:
            public[contacts.PUBLISHER] = {contacts.FILE: self.plan.contact_plan.encode().hex()}
        await self._publish(public)
        await gather_or_cancel(map(start, self.nodes.values()))

    async def _publish(self, public: blocks.PublicFiles) -> None:
        for folder in filter(None, (block.peers for block in self.deployment.blocks)):
            blocks.lay_out(folder, public)
        await gather_or_cancel(hub.call("peers", public, "taking the public files") for hub in self._hubs)

    async def _follow_logs(self) -> None:
        """Shows what a slow start is busy with."""
        while True:
            await asyncio.sleep(1 + 0.02 * len(self.nodes))
            polls = await gather_or_cancel(node.poll() for node in self.nodes.values())
            said = [
                f"{name}: {poll['log'][-1]}"
                for name, poll in zip(self.nodes, polls, strict=True)
                if poll["log"]
            ]
            if said:
                self._progress(said[0])

    def _publish_targets(self) -> None:
        if not self.deployment.watch_folder:
            return
        seconds = len(self.nodes) // POLLS_PER_SECOND
        slower = (
            {"__scrape_interval__": f"{seconds}s"}
            if self.deployment.blocks and len(self.nodes) > LARGE
            else {}
        )
        targets = [
            {
                "targets": [node.control],
                "labels": {"node": name, "role": self.plan.nodes[name].role} | slower,
            }
            for name, node in self.nodes.items()
        ]
        (self.deployment.watch_folder / "token").write_text(self._scrape_token)
        (self.deployment.watch_folder / "targets.json").write_text(json.dumps(targets))


@contextlib.asynccontextmanager
async def started(plan: Plan, deployment: Deployment, notify: Listener) -> AsyncIterator[Session]:
    """Tells the listener of any node's failure, and ends with exit status 3."""
    async with connect(deployment.token) as http:
        session = Session(plan, deployment, http, notify)
        try:
            await session.start()
            # Or a collection would walk the plan and every connection, and make events late.
            gc.freeze()
            yield session
        except NodeFailure as failure:
            notify(await session.explain(failure))
            raise SystemExit(EnvironmentFailure.status) from None


def _own_address(towards: str) -> str:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((towards.partition(":")[0], NODE_PORT))
        return str(probe.getsockname()[0])
