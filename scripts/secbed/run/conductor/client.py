"""Calls to `secbed-node`, each with a deadline and an error that names the node."""

import asyncio
import json
from collections import deque
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, TypeVar

import aiohttp

from secbed.common.errors import NodeFailure
from secbed.plan.model import Act, Call
from secbed.run.layout import NODE_PORT
from secbed.run.notices import LOG_LINES

DEADLINE = 60
DETAILS = "/details"  # among the sinks, the one for reports to the console

T = TypeVar("T")
SampleSink = Callable[[str, dict[str, Any]], None]  # takes a node's name and one of its samples


class Unreachable(NodeFailure):
    pass


class NodeClient:
    def __init__(
        self, session: aiohttp.ClientSession, name: str, control: str, sinks: Mapping[str, SampleSink]
    ) -> None:
        """`sinks` maps an action's id to the function that gets its samples, in place of whoever calls `poll`."""
        self.sinks = sinks
        self.session = session
        self.name = name
        self.control = control
        self.address = ""  # on `lab`, as is `mac`; known once attached
        self.mac = ""
        self.offset = 0.0  # by how much its clock is ahead of ours
        self.log: deque[str] = deque(maxlen=LOG_LINES)

    async def call(self, path: str, body: Any, doing: str, deadline: float | None = DEADLINE) -> Any:
        try:
            async with (
                asyncio.timeout(deadline),
                self.session.post(f"http://{self.control}:{NODE_PORT}/{path}", json=body) as reply,
            ):
                text = await reply.text(errors="replace")
        except TimeoutError as error:
            raise NodeFailure(self.name, f"{doing} took longer than {deadline:g} s") from error
        except aiohttp.ClientError as error:
            raise Unreachable(self.name, f"it stopped answering while {doing} ({error})") from error
        if reply.status != 200:
            raise NodeFailure(self.name, f"{doing} failed: {text or reply.reason}")
        return json.loads(text)

    async def act(self, act: Act, call: Call, deadline: float | None) -> None:
        body: dict[str, Any] = {"id": act.id, "seed": call.seed, "with": call.options}
        path = f"actions/{call.program}/{act.action}"
        if call.command:
            path, body = "command", call.command.at(self.address)
        await self.call(path, body, f"the action {act.action}", deadline)

    async def poll(self, deadline: float = DEADLINE) -> dict[str, Any]:
        poll: dict[str, Any] = await self.call("poll", None, "collecting samples", deadline)
        self.log.extend(poll["log"])
        if poll["exit"]:
            raise NodeFailure(self.name, poll["exit"])
        if self.offset:
            self._to_our_clock(poll)
        if self.sinks:
            samples, poll["samples"] = poll["samples"], []
            for sample in samples:
                if sink := self.sinks.get(DETAILS if "detail" in sample else sample.get("action")):
                    sink(self.name, sample)
                else:
                    poll["samples"].append(sample)
        return poll

    def _to_our_clock(self, poll: dict[str, Any]) -> None:
        for stamped in [poll, *poll["samples"]]:
            stamped["at"] -= self.offset
        for event in poll["fired"]:
            event["due"] -= self.offset
            event["fired"] -= self.offset
        for frame in poll["captured"]["frames"]:
            frame[0] -= self.offset


async def gather_or_cancel(jobs: Iterable[Awaitable[T]]) -> list[T]:
    """Runs the jobs at once. The first failure cancels the others, and is raised without an ExceptionGroup."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await cancel(tasks)


async def run_with_watchdog(job: Awaitable[T], watcher: Awaitable[object]) -> T:
    """Runs `job` beside `watcher`, which never returns. If the watcher fails, the job is cancelled."""
    main, watching = asyncio.ensure_future(job), asyncio.ensure_future(watcher)
    try:
        await asyncio.wait([main, watching], return_when=asyncio.FIRST_COMPLETED)
        if watching.done():
            watching.result()
        return await main
    finally:
        await cancel([main, watching])


async def cancel(tasks: Iterable[asyncio.Future[Any]]) -> None:
    listed = list(tasks)
    for task in listed:
        task.cancel()
    await asyncio.gather(*listed, return_exceptions=True)
