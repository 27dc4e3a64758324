"""Reads the counters of dropped packets that programs export. It knows them by their names alone."""

import contextlib
import math
import re

import aiohttp

from secbed.results import clues
from secbed.run.conductor.client import NodeClient, gather_or_cancel
from secbed.run.conductor.links import Nodes

DEADLINE = 10
COUNTERS = 32  # of each node
NAME_LENGTH = 200
# The trial's own series have these, for the node that sent the packets.
_OF_LINKS = "link_dropped_total"
_SAMPLE = re.compile(r"^(([a-zA-Z_:][\w:]*)(?:\{.*\})?)[ \t]+(\S+)", re.MULTILINE)

Counters = dict[str, dict[str, float]]  # by node, then by metric with its labels


async def read(nodes: Nodes, token: str) -> Counters:
    """A node that does not answer is left out, since these counters only help to explain a trial."""

    async def scrape(node: NodeClient) -> tuple[str, dict[str, float]]:
        with contextlib.suppress(TimeoutError, aiohttp.ClientError):
            async with (
                node.caller.turn(),
                node.caller.session.get(
                    f"http://{node.control}/metrics",
                    headers={"Authorization": f"Bearer {token}"},
                    timeout=aiohttp.ClientTimeout(DEADLINE),
                ) as reply,
            ):
                return node.name, parse(await reply.text(errors="replace"))
        return node.name, {}

    return dict(await gather_or_cancel(map(scrape, nodes.values())))


def parse(exposition: str) -> dict[str, float]:
    counters: dict[str, float] = {}
    for labelled, metric, value in _SAMPLE.findall(exposition):
        # Prometheus clients put the counter's time of creation beside it.
        if clues.counts_drops(metric) and not metric.endswith((_OF_LINKS, "_created")):
            with contextlib.suppress(ValueError):
                if math.isfinite(float(value)):
                    name = labelled[:NAME_LENGTH]
                    counters[name] = counters.get(name, 0) + float(value)
    return counters


def moved(before: Counters, after: Counters) -> Counters:
    found = {}
    for node, counters in after.items():
        # A counter that has fallen belongs to a program that was restarted.
        grown = {
            name: value - start if value >= (start := before[node].get(name, 0)) else value
            for name, value in counters.items()
        }
        if names := sorted(filter(grown.get, grown), key=lambda name: -grown[name])[:COUNTERS]:
            found[node] = {name: grown[name] for name in names}
    return found
