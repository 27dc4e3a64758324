"""Calls to `secbed-node`, each with a deadline and an error that names the node."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import aiohttp

from secbed.common.errors import NodeFailure
from secbed.plan.model import Act, Call
from secbed.run.notices import LOG_LINES

DEADLINE = 60
# Thousands of calls at once would only slow each other, and miss their deadlines together.
CALLS_AT_ONCE = 32
# A call that takes longer may be waiting for another node, so it gives up its turn.
LONGEST_TURN = 1
DETAILS = "/details"  # among the sinks, the one for reports to the console

T = TypeVar("T")
SampleSink = Callable[[str, dict[str, Any]], None]  # takes a node's name and one of its samples


class Unreachable(NodeFailure):
    pass


class Caller:
    """What the clients of one machine's nodes share."""

    def __init__(self, session: aiohttp.ClientSession) -> None:
        self.session = session
        self._turns = asyncio.Semaphore(CALLS_AT_ONCE)

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        await self._turns.acquire()
        held = [self._turns]

        def release() -> None:
            if held:
                held.pop().release()

        timer = asyncio.get_running_loop().call_later(LONGEST_TURN, release)
        try:
            yield
        finally:
            timer.cancel()
            release()


class NodeClient:
    def __init__(
        self, caller: Caller, name: str, host: str, port: int, sinks: Mapping[str, SampleSink] | None = None
    ) -> None:
        """`sinks` maps an action's id to the function that gets its samples, in place of whoever calls `poll`."""
        self.sinks = sinks or {}
        self.caller = caller
        self.name = name
        self.control = f"{host}:{port}"
        self.gather: Callable[[str, float], Awaitable[dict[str, Any]]] | None = (
            None  # in place of a direct poll
        )
        self.address = ""  # on `lab`, as is `mac`; known once attached
        self.mac = ""
        self.offset = 0.0  # by how much its clock is ahead of ours
        self.log: deque[str] = deque(maxlen=LOG_LINES)

    async def call(self, path: str, body: Any, doing: str, deadline: float | None = DEADLINE) -> Any:
        async with self.caller.turn():
            return await self.call_now(path, body, doing, deadline)

    async def call_now(self, path: str, body: Any, doing: str, deadline: float | None = DEADLINE) -> Any:
        """For what the timeline has set a time for."""
        try:
            async with (
                asyncio.timeout(deadline),
                self.caller.session.post(f"http://{self.control}/{path}", json=body) as reply,
            ):
                text = await reply.text(errors="replace")
        except TimeoutError as error:
            raise NodeFailure(self.name, f"{doing} took longer than {deadline:g} s") from error
        except aiohttp.ClientError as error:
            raise Unreachable(self.name, f"it stopped answering while {doing} ({error})") from error
        if reply.status != 200:
            raise NodeFailure(self.name, f"{doing} failed: {text or reply.reason}")
        return json.loads(text)

    async def act(self, act: Act, call: Call, deadline: float | None) -> float:
        """Gives the time at which the action began, by our clock."""
        body: dict[str, Any] = {"id": act.id, "seed": call.seed, "with": call.options}
        path = f"actions/{call.program}/{act.action}"
        if call.command:
            path, body = "command", call.command.at(self.address)
        return float(await self.call_now(path, body, f"the action {act.action}", deadline)) - self.offset

    async def poll(self, deadline: float = DEADLINE) -> dict[str, Any]:
        poll: dict[str, Any] = await (
            self.gather(self.name, deadline)
            if self.gather
            else self.call("poll", None, "collecting samples", deadline)
        )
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


def connect(token: str) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3600),
        headers={"Authorization": f"Bearer {token}"},
        timeout=aiohttp.ClientTimeout(total=None),
        cookie_jar=aiohttp.DummyCookieJar(),
    )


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
