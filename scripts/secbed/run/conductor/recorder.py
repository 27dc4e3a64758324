"""Turns what nodes report into the series of a trial."""

import asyncio
import itertools
import math
import resource
import time
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from secbed.common import limits
from secbed.common.errors import NodeFailure
from secbed.results.trial import HOST, WINDOW, Fired, Series, Trial
from secbed.run.conductor import machine
from secbed.run.conductor.client import DEADLINE, gather_or_cancel
from secbed.run.conductor.links import Nodes

# A poll reads every direction's counters, so a dense network is polled less often than each second.
DIRECTIONS_PER_SECOND = 2000
# So is a large one, a slice at a time. Its counters lose nothing by that, and its busy nodes are still polled each second.
LARGE, POLLS_PER_SECOND, SLICE = 100, 25, 5
BUSY = 0.1  # of a core
# A load over less time than this is mostly the scheduler's noise.
SHORTEST_LOAD_WINDOW = 0.5

Counts = dict[str, float]


class Recorder:
    """Counters become increments, stamped in the middle of their interval. `load/` series are rates."""

    def __init__(self, trial: Trial, nodes: Nodes) -> None:
        self.trial = trial
        self.nodes = nodes
        self.is_large = len(nodes) > LARGE
        self._density = max(1, len(trial.plan.directions) / DIRECTIONS_PER_SECOND)
        self.interval = max(self._density, self.is_large * len(nodes) / POLLS_PER_SECOND)
        self._busy: set[str] = set()
        self.applied: dict[int, set[str]] = defaultdict(set)  # the nodes that have made each link change
        self._series: dict[tuple[str, str | None, str], Series] = {}
        self._counts: dict[str, tuple[float, Counts]] = {}
        self._loads: dict[str, tuple[float, Counts]] = {}
        self._link_events: dict[tuple[int | None, float], Fired] = {}
        self._turns = {name: asyncio.Lock() for name in nodes}
        self._size = self._captured = 0
        self._by_mac = {node.mac.replace(":", ""): name for name, node in nodes.items()}
        self._captured_peers: dict[str, list[str]] = defaultdict(list)
        for direction in trial.plan.directions:
            if direction.capture:
                self._captured_peers[direction.source].append(direction.target)
        self._open: dict[tuple[str, str], bool] = {}
        self._lost: dict[str, float] = {}

    async def start(self) -> None:
        """Reads where every counter stands. Call it before the trial has begun."""
        await self.poll(self.nodes)

    async def finish(self) -> None:
        """Takes the last samples, and notes the conductor's own peak of memory."""
        await self.poll(self.nodes)
        self._add(
            HOST, None, "memory", time.time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        )

    async def run(self) -> None:
        """Polls regularly, and at the end of the warm-up so that no interval spans it."""
        names = list(self.nodes)
        count = math.ceil(len(names) / SLICE) if self.is_large else 1
        warm, tick = self.trial.began + self.trial.plan.warmup, self.interval / count
        # What came before the timeline is no load of the trial's.
        await asyncio.sleep(self.trial.began - time.time())
        self._loads.pop(HOST, None)
        self._read_host()
        is_warming = bool(self.trial.plan.warmup)
        for turn in itertools.cycle(range(count)):
            now = time.time()
            if is_warming and warm <= now + tick:
                is_warming = False
                await asyncio.sleep(warm - now)
                await self.poll(names)
                continue
            await asyncio.sleep(tick)
            due = (name for name in self._busy if self._counts[name][0] < time.time() - 1)
            await self.poll({*names[turn::count], *due})

    async def poll(self, names: Iterable[str], after_kill: bool = False) -> None:
        self._read_host()
        # Shielded from cancellation: a node hands each sample over once, so an abandoned reply loses them.
        polls = asyncio.ensure_future(gather_or_cancel(self._poll(name, after_kill) for name in names))
        # If the caller was cancelled, discard any failure. The next poll will raise it again.
        polls.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.shield(polls)

    def is_open(self, node: str, peer: str) -> bool:
        """Whether a link was open at the last poll. Nodes open and close contacts themselves, so only they know."""
        return self._open.get((node, peer), True)

    async def _poll(self, name: str, after_kill: bool) -> None:
        async with self._turns[name]:
            # A saturated host gives the conductor no more CPU than any daemon, so polling a dense network can take minutes.
            poll = await self.nodes[name].poll(DEADLINE * self._density)
        at, readings = poll["at"], poll["readings"]
        if "machine" in poll:
            self._add_machine(name, *poll["machine"])
        watches = self.trial.plan.nodes[name].watches
        counts = _counters(readings) | {w.series: poll["watched"][w.series] for w in watches
                                        if w.counter and w.series in poll["watched"]}  # fmt: skip
        since, before = self._counts.get(name, (at, counts))
        # A frozen program reports nothing and keeps its counts. A killed one starts from zero.
        highest = before | {key: max(value, before.get(key, 0)) for key, value in counts.items()}
        self._counts[name] = (at, counts if after_kill else highest)
        self._open |= {(name, peer): link["open"] for peer, link in readings["links"].items()}
        self._add_loads(name, at, _work(readings))
        self._add_losses(name, (since + at) / 2, readings["links"])
        if not self.trial.began:
            return
        for key, value in counts.items():
            self._add(name, None, key, (since + at) / 2, max(value - before.get(key, 0), 0))
        gauges = {f"node/{key}": readings[key] for key in ("memory", "peak_memory", "overhead")}
        gauges |= {key: value for key, value in poll["watched"].items() if key not in counts}
        for key, value in (gauges | {"node/refused": poll["refused"]}).items():
            self._add(name, None, key, at, value)
        for sample in poll["samples"]:
            # An action cannot precede the timeline, though another machine's clock may say so.
            if "action" in sample or sample["at"] >= self.trial.began:
                self._add(name, sample.get("action"), sample["series"], sample["at"], sample["value"])
        for fired in poll["fired"]:
            self._add_link_event(name, fired)
        self._add_frames(name, poll["captured"])

    def _add_machine(self, node: str, at: float, cores: int, times: Counts) -> None:
        number = self.trial.plan.nodes[node].machine
        for found in self.trial.machines:
            if found.number == number:
                found.cores = cores
        work = {f"machine/{number}": times["cpu"] / cores}
        self._add_loads(HOST, at - self.nodes[node].offset, work, f"/{number}")

    def _add_frames(self, node: str, captured: dict[str, Any]) -> None:
        missed = captured["missed"]
        for at, frame in captured["frames"]:
            self._captured += len(frame) // 2
            if self._captured > limits.CAPTURED_BYTES:
                missed += 1
            else:
                peer = self._by_mac.get(frame[:12])
                # Multicast on a routed link, such as Babel's, names no peer. Of several links it could be on any.
                peers = [peer] if peer else self._captured_peers[node]
                link = ".".join(sorted([node, *peers])) if len(peers) == 1 else node
                self.trial.captures.setdefault(link, []).append((at, frame))
        if missed:
            self._add(node, None, "node/uncaptured", time.time(), missed)

    def _add(self, node: str, action: str | None, name: str, at: float, value: float) -> None:
        if not self.trial.began:
            return
        self._size += 1
        if self._size > limits.SAMPLES:
            raise NodeFailure(node, f"the trial is past the limit of {limits.SAMPLES} samples")
        series = self._series.get((node, action, name))
        if series is None:
            series = self._series[node, action, name] = Series(node=node, action=action, name=name)
            self.trial.series.append(series)
        series.times.append(round(max(at - self.trial.began, 0), 6))
        series.values.append(value)

    def _add_loads(self, node: str, at: float, work: Counts, part: str = "") -> None:
        since, before = self._loads.setdefault(node + part, (at, work))
        if at - since < (1 if self.is_large and node == HOST else SHORTEST_LOAD_WINDOW):
            return
        self._loads[node + part] = (at, work)
        if node != HOST:
            is_busy = work["cpu"] - before["cpu"] >= BUSY * (at - since)
            (self._busy.add if is_busy else self._busy.discard)(node)
            if self.is_large:
                self._add(node, None, WINDOW, (since + at) / 2, at - since)
        for key, value in work.items():
            done = value - before.get(key, 0)
            if done > 0 or not key.startswith("link/"):
                self._add(node, None, f"load/{key}", (since + at) / 2, max(done, 0) / (at - since))

    def _add_losses(self, node: str, at: float, peers: dict[str, Any]) -> None:
        """A delay line at the receiver drops packets that count as the sender's."""
        for peer, link in peers.items():
            key, lost = f"{peer} {node}", link["lost_incoming"]
            if more := lost - self._lost.get(key, lost):
                self._add(peer, None, "node/lost_packets", at, more)
            self._lost[key] = lost

    def _add_link_event(self, node: str, report: dict[str, Any]) -> None:
        """A change has fired when its last node has made it."""
        step, due, fired = (
            report["event"],
            report["due"] - self.trial.began,
            report["fired"] - self.trial.began,
        )
        if step is not None:
            self.applied[step].add(node)
        key = (step, round(due, 4))
        if key not in self._link_events:
            self._link_events[key] = Fired(step=step, due=due, fired=fired)
            self.trial.events.append(self._link_events[key])
        self._link_events[key].fired = max(self._link_events[key].fired, fired)

    def _read_host(self) -> None:
        self.trial.cores, times = machine.cpu_times()
        self._add_loads(HOST, time.time(), times)


def _counters(readings: dict[str, Any]) -> Counts:
    links = readings["links"].values()
    plain = ("cpu_time", "throttled_time", "sent_bytes", "received_bytes", "socket_drops", "line_drops")
    return {f"node/{key}": readings[key] for key in plain} | {
        "node/queue_drops": sum(link["queue"]["drops"] for link in links),
        "node/lost_packets": sum(link["lost_outgoing"] for link in links),
        "node/line_passed": sum(link["line"]["passed"] for link in links),
        "node/line_late": sum(link["line"]["late"] for link in links),
    }


def _work(readings: dict[str, Any]) -> Counts:
    by_peer = {f"link/{peer}": 8 * link["queue"]["bytes"] for peer, link in readings["links"].items()}
    own = {"cpu": readings["cpu_time"], "throttled": readings["throttled_time"]}
    return by_peer | own | {"sent": 8 * readings["sent_bytes"]}
