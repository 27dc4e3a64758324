"""What each direction of a link carried in a stored trial, in bit/s.

Only a node with a limited rate counts its bytes for each link, so the others' traffic is worked out from what else is known.
"""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from secbed.results.trial import Trial

POINTS = 200_000  # the busiest directions keep theirs

Ends = tuple[str, str]
Points = list[tuple[float, float]]


def poll_interval(trial: Trial) -> float:
    """For how long a point stands, since a quiet link has none."""
    times = next((series.times for series in trial.named("load/sent")), [])
    return max(round(float(np.percentile(np.diff(times), 75)), 2), 0.5) if len(times) > 1 else 1


def by_direction(trial: Trial, poll: float) -> dict[Ends, dict[str, object]]:
    """Each one's `traffic`, and `is_sampled` if that is only what the reported packets add up to."""
    counted = _counted(trial, poll)
    sampled = {ends: points for ends, points in _sampled(trial, poll).items() if ends not in counted}
    found: dict[Ends, dict[str, object]] = {}
    room = POINTS
    for ends, points in sorted((counted | sampled).items(), key=lambda it: -sum(load for _, load in it[1])):
        shown = [(round(at, 2), float(f"{load:.2g}")) for at, load in points if load]
        if (room := room - len(shown)) >= 0:
            found[ends] = {"traffic": shown, "is_sampled": ends in sampled}
    return found


def _counted(trial: Trial, poll: float) -> dict[Ends, Points]:
    """A node with one link sends and receives everything over it."""
    peers = defaultdict(list)
    for a, b in trial.plan.pairs:
        peers[a].append(b)
        peers[b].append(a)
    own: dict[Ends, Points] = {}
    inferred: dict[Ends, Points] = {}
    for series in trial.series:
        points, is_leaf = zip(series.times, series.values, strict=True), len(peers[series.node]) == 1
        if series.name.startswith("load/link/"):
            own[series.node, series.name.removeprefix("load/link/")] = list(points)
        elif is_leaf and series.name == "load/sent":
            inferred[series.node, peers[series.node][0]] = list(points)
        elif is_leaf and series.name == "node/received_bytes":
            received = _rates(((at, 8 * size) for at, size in points), poll)
            inferred.setdefault((peers[series.node][0], series.node), received)
    return inferred | own


def _sampled(trial: Trial, poll: float) -> dict[Ends, Points]:
    """Both ends may report a packet, so each point is the higher of their two sums."""
    bits: dict[tuple[Ends, str], Points] = defaultdict(list)
    for node, own in trial.inspection.packets.items():
        for packet in (packet for each in own.values() for packet in each):
            if packet.peer and packet.at >= trial.began:
                ends = (node, packet.peer) if packet.fate == "sent" else (packet.peer, node)
                bits[ends, node].append((packet.at - trial.began, 8 * (packet.size or 1)))
    highest: dict[Ends, dict[float, float]] = defaultdict(dict)
    for (ends, _), points in bits.items():
        for at, load in _rates(points, poll):
            highest[ends][at] = max(load, highest[ends].get(at, 0))
    return {ends: sorted(each.items()) for ends, each in highest.items()}


def _rates(amounts: Iterable[tuple[float, float]], interval: float) -> Points:
    sums: dict[float, float] = defaultdict(float)
    for at, amount in amounts:
        sums[(math.floor(at / interval) + 0.5) * interval] += amount / interval
    return sorted(sums.items())
