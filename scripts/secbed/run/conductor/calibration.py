"""Checks with test packets, before any program starts, that links are what the plan says."""

import asyncio
import bisect
import statistics
import time
from collections import defaultdict
from functools import partial
from typing import Any

from secbed.common.errors import NodeFailure
from secbed.plan.model import ETHERNET_HEADER, DirectedShape, LinkChange, Plan
from secbed.results.trial import Calibration, Crossing, Impairment, Machine
from secbed.run.conductor import impairments, links
from secbed.run.conductor.client import NodeClient, gather_or_cancel
from secbed.run.conductor.links import OPEN, Nodes

REACH_DEADLINE = 10
SETTINGS = 4  # how many different ones are calibrated
ATTEMPTS = 3
CLOCK_SAMPLES = 30
LONGEST_DELAY = 2.0
TRAIN_SECONDS = 0.15
SMALL, NUMBERED, LARGE = 36, 38, 1500
# Slow enough for a busy receiver's socket to take every packet of a train.
PACKETS_PER_SECOND = 4000
TRACE_SECONDS, TRACE_PACKETS = (0.3, 3.0), 2000


async def check_reach(plan: Plan, nodes: Nodes) -> None:
    """Requires a packet to cross every declared direction."""
    silent = {(direction.source, direction.target) for direction in plan.directions}
    deadline = time.monotonic() + REACH_DEADLINE
    while silent and time.monotonic() < deadline:
        targets = defaultdict(list)
        for source, target in silent:
            targets[source].append(nodes[target].address)
        train = {"count": 1, "size": SMALL, "gap": 0}
        await gather_or_cancel(_send(nodes, source, train | {"to": to}) for source, to in targets.items())
        await asyncio.sleep(0.01)
        listeners = sorted({target for _, target in silent})
        heard = await gather_or_cancel(_take(nodes, target) for target in listeners)
        names = {node.address: name for name, node in nodes.items()}
        for target, arrivals in zip(listeners, heard, strict=True):
            silent -= {(names.get(arrival["sender"], ""), target) for arrival in arrivals}
    if silent:
        source, target = min(silent)
        raise NodeFailure(
            target,
            f"no packet from {source} arrived in {REACH_DEADLINE} s. "
            "A firewall on the host may filter bridged traffic; --engine local does not meet it",
        )


async def calibrate(plan: Plan, nodes: Nodes) -> list[Calibration]:
    calibrations = []
    for (rate, delay), (source, target) in _settings(plan).items():
        for _ in range(ATTEMPTS):
            calibration = await _measure(plan, nodes, source, target, rate, delay)
            if calibration.holds:
                break
        calibrations.append(calibration)
    traced = {d.trace: d for d in plan.directions if d.trace}
    for name, direction in list(traced.items())[:SETTINGS]:
        times = [time / 1000 / plan.time_scale for time in plan.traces[name][:TRACE_PACKETS]]
        calibrations += await _measure_trace(plan, nodes, direction.source, direction.target, times)
    return calibrations


async def calibrate_impairments(plan: Plan, nodes: Nodes) -> list[Impairment]:
    found = []
    packets = {"count": impairments.PACKETS, "size": NUMBERED, "gap": 0}
    pace = {"rate": 8 * (NUMBERED + ETHERNET_HEADER) * PACKETS_PER_SECOND}
    for train in impairments.trains(plan):
        for _ in range(ATTEMPTS):
            lasts = impairments.PACKETS / PACKETS_PER_SECOND + 0.05
            arrivals = await _carry(
                plan, nodes, train.source, train.target, train.settings | pace, packets, lasts
            )
            judged = impairments.judge(train, [arrival["number"] for arrival in arrivals])
            if all(impairment.holds for impairment in judged):
                break
        found += judged
    return found


async def synchronise(plan: Plan, nodes: Nodes) -> list[Machine]:
    """Finds each other machine's clock offset as NTP does, from the quickest of several round trips."""

    async def sample(node: NodeClient) -> tuple[float, float]:
        sent = time.time()
        theirs = await node.call_now("clock", None, "reading its clock")
        trip = time.time() - sent
        return trip, theirs - sent - trip / 2

    machines = []
    blocks = plan.blocks
    for number in sorted(blocks.keys() - {1}):
        there = [nodes[name] for name in blocks[number]]
        trip, offset = min([await sample(there[0]) for _ in range(CLOCK_SAMPLES)])
        for node in there:
            node.offset = offset
        machines.append(Machine(number=number, clock_offset=offset, underlay_delay=trip / 2))
    return machines


async def measure_crossings(plan: Plan, nodes: Nodes) -> list[Crossing]:
    """What the network between two machines adds to the shortest link across it."""
    shortest: dict[tuple[int | None, ...], DirectedShape] = {}
    for each in sorted(plan.all_shapes, key=lambda each: each.shape.delay):
        machines = tuple(plan.nodes[name].machine for name in (each.source, each.target))
        if len({machine or 1 for machine in machines}) > 1:
            shortest.setdefault(machines, each)
    crossings = []
    for each in shortest.values():
        source, target = each.source, each.target
        for _ in range(ATTEMPTS):
            # Of full size, since that network may have to fragment them.
            train = {"count": 9, "size": each.shape.mtu, "gap": 0.002}
            arrivals = await _carry(plan, nodes, source, target, {"mtu": each.shape.mtu}, train, 0.05)
            skew = nodes[target].offset - nodes[source].offset
            delays = [arrival["arrived"] - arrival["sent"] - skew for arrival in arrivals]
            added = statistics.median(delays) if len(delays) == train["count"] else None
            found = Crossing(source=source, target=target, delay=each.shape.delay, added=added)
            if found.holds:
                break
        crossings.append(found)
    return crossings


def timer_noise() -> float:
    """How far the host oversleeps: the worst of 20 sleeps of a millisecond."""

    def oversleep() -> float:
        start = time.perf_counter()
        time.sleep(0.001)
        return time.perf_counter() - start - 0.001

    return max(oversleep() for _ in range(20))


def _settings(plan: Plan) -> dict[tuple[float | None, float], tuple[str, str]]:
    """The pairs of rate and delay to calibrate, each with one direction that has it.

    They are the fastest rates in use, which an overloaded host misses first, and the slowest.
    """
    found: dict[tuple[float | None, float], tuple[str, str]] = {}
    for change in [links.initial(plan), *plan.effects(LinkChange)]:
        for directed in change.shapes:
            rate = min(filter(None, [directed.shape.rate, change.uplinks[directed.source]]), default=None)
            delay = directed.shape.delay if directed.shape.delay <= LONGEST_DELAY else 0
            if rate or delay:
                found.setdefault((rate, delay), (directed.source, directed.target))
    order = sorted(found, key=lambda setting: (-(setting[0] or 0), setting[1]))
    return {setting: found[setting] for setting in [*order[: SETTINGS - 1], *order[-1:]]}


async def _carry(
    plan: Plan,
    nodes: Nodes,
    source: str,
    target: str,
    settings: dict[str, Any],
    train: dict[str, Any],
    lasts: float,
) -> list[dict[str, Any]]:
    """Sends a train across a direction that has only these settings, and gives what arrived."""
    shape = DirectedShape(source=source, target=target, shape=OPEN.model_copy(update=settings))
    await links.change(plan, nodes, LinkChange(shapes=[shape], uplinks=dict.fromkeys([source, target])))
    await _take(nodes, target)
    await _send(nodes, source, train | {"to": [nodes[target].address]})
    await asyncio.sleep(lasts + 0.02)
    return await _take(nodes, target)


async def _measure_trace(
    plan: Plan, nodes: Nodes, source: str, target: str, times: list[float]
) -> list[Calibration]:
    """Fills the start of a trace, which begins with the first packet. One that starts with a long gap is left out."""
    count = min(bisect.bisect(times, TRACE_SECONDS[0]) + 1, len(times))
    lasts, bits = times[count - 1], 8 * LARGE * count
    if not 0.05 <= lasts <= TRACE_SECONDS[1]:
        return []
    for _ in range(ATTEMPTS):
        # A trace starts again when it is turned on.
        await _carry(plan, nodes, source, target, {}, {"count": 0, "size": 0, "gap": 0}, 0)
        train = {"count": count, "size": LARGE, "gap": 0}
        arrivals = await _carry(plan, nodes, source, target, {"traced": True}, train, lasts)
        skew = nodes[target].offset - nodes[source].offset
        took = arrivals[-1]["arrived"] - skew - arrivals[0]["sent"] if len(arrivals) == count else None
        found = Calibration(
            source=source,
            target=target,
            rate=bits / lasts,
            measured_rate=took and bits / took,
            delay=0,
            measured_delay=None,
        )
        if found.holds:
            break
    return [found]


async def _measure(
    plan: Plan, nodes: Nodes, source: str, target: str, rate: float | None, delay: float
) -> Calibration:
    run = partial(_carry, plan, nodes, source, target)
    measured_delay = measured_rate = None
    skew = nodes[target].offset - nodes[source].offset
    if delay:
        arrivals = await run({"delay": delay}, {"count": 9, "size": SMALL, "gap": 0.002}, delay * 1.05)
        measured_delay = (
            statistics.median(a["arrived"] - a["sent"] - skew for a in arrivals) if arrivals else None
        )
    if rate:
        size = int(min(max(rate * TRAIN_SECONDS / 8 / 12, SMALL), LARGE))
        bits = 8 * (size + ETHERNET_HEADER)
        count = int(min(max(rate * TRAIN_SECONDS / bits, 6), 10_000))
        # A delay line has its own ceiling, so the train passes through it too.
        settings = {"rate": rate, "delay": min(delay, 0.01)}
        arrivals = await run(settings, {"count": count, "size": size, "gap": 0}, count * bits / rate + 0.01)
        measured_rate = _train_rate([arrival["arrived"] for arrival in arrivals], bits)
    return Calibration(
        source=source,
        target=target,
        rate=rate,
        measured_rate=measured_rate,
        delay=delay,
        measured_delay=measured_delay,
    )


def _train_rate(times: list[float], bits: int) -> float | None:
    """The rate at which a packet train arrived.

    It takes the median time between packets half a train apart, so the token bucket's first burst does not
    count.
    """
    half = len(times) // 2
    if half < 2:
        return None
    span = statistics.median(later - earlier for earlier, later in zip(times, times[half:], strict=False))
    return half * bits / span if span > 0 else None


async def _send(nodes: Nodes, source: str, train: dict[str, Any]) -> None:
    await nodes[source].call("calibration/send", train, "sending test packets")


async def _take(nodes: Nodes, target: str) -> list[dict[str, Any]]:
    arrivals: list[dict[str, Any]] = await nodes[target].call(
        "calibration/take", None, "receiving test packets"
    )
    return arrivals
