"""What nodes that forward IP are told of the network, and the wait for their first routes."""

import asyncio
import math
import time
from collections.abc import Mapping
from typing import Any

from secbed.plan.model import Direction, LinkChange, Plan, Routing
from secbed.run.conductor.client import NodeClient, gather_or_cancel

# Babel's metric has 16 bits, and the highest means that there is no route.
BABEL_LONGEST = 65534
# babeld is slow on purpose to prefer a new route, and passes a small gain on only with every fourth Hello.
HELLOS_FOR_EACH_HOP, PATIENCE = 15, 10


def settings(plan: Plan, nodes: Mapping[str, NodeClient]) -> dict[str, dict[str, Any]]:
    if not plan.routing:
        return {}
    if plan.routing.protocol == "babel":
        costs: dict[str, dict[str, int]] = {name: {} for name in nodes}
        for (source, target), cost in _costs(plan).items():
            costs[target][nodes[source].address] = cost
        return {name: {"babel": {"hello": plan.routing.hello, "costs": costs[name]}} for name in nodes}
    contacts = [
        (d.source, d.target, [contact.model_dump() for contact in d.contacts])
        for d in plan.directions
        if d.contacts
    ]
    return {
        name: {"shortest-path": {"convergence": plan.routing.convergence, "contacts": contacts}}
        for name in nodes
    }


def link_states(plan: Plan, change: LinkChange) -> list[tuple[str, str, int | None]]:
    """What every node learns of a change, as by a link-state protocol. A link that is down has no cost."""
    if not plan.routing or plan.routing.protocol != "shortest-path":
        return []
    return [(d.source, d.target, d.shape.cost if d.shape.up else None) for d in change.shapes]


async def converge(plan: Plan, routing: Routing, nodes: Mapping[str, NodeClient]) -> str | None:
    """Waits until every node's kernel has a cheapest route to all that it can reach. Else names one that it lacks."""
    # Only here, since they are slow to load and most trials route nothing.
    import numpy as np
    from scipy.sparse import csgraph, csr_array

    names = list(nodes)
    numbers = {name: number for number, name in enumerate(names)}
    by_address = {node.address: numbers[name] for name, node in nodes.items()}
    costs = {(numbers[a], numbers[b]): cost for (a, b), cost in _usable(plan, routing).items()}
    ends = np.array(list(costs), dtype=np.int32).reshape(-1, 2).T
    matrix = csr_array(
        (np.array(list(costs.values()), dtype=float), (ends[0], ends[1])), shape=(len(names),) * 2
    )
    distances, before = csgraph.dijkstra(matrix, return_predecessors=True)
    longest, rows, places = 0, *np.indices(before.shape, dtype=np.int32).reshape(2, -1)
    while len(rows) and routing.protocol == "babel":
        places = before[rows, places]
        longest, rows, places = longest + 1, rows[places >= 0], places[places >= 0]

    async def lacking(name: str) -> str | None:
        found, own = await nodes[name].call("routes", None, "reading its routes"), numbers[name]
        hops = {by_address[target]: by_address[via] for target, via in found.items()}
        for target in np.flatnonzero(distances[own] < math.inf).tolist():
            via = hops.get(target)
            if via is None:
                if target != own:
                    return f"{name} had no route to {names[target]}"
            elif costs.get((own, via), math.inf) + distances[via, target] > distances[own, target]:
                return f"{name} reached {names[target]} by way of {names[via]}, which is not the cheapest"
        return None

    hello = routing.hello if routing.protocol == "babel" else 0
    deadline = (
        time.monotonic() + PATIENCE + HELLOS_FOR_EACH_HOP * longest * hello + plan.longest_delay * len(nodes)
    )
    while (faults := list(filter(None, await gather_or_cancel(map(lacking, nodes))))) and (
        time.monotonic() < deadline
    ):
        await asyncio.sleep(0.01 * len(nodes) + hello / 4)
    return faults[0] if faults else None


def _costs(plan: Plan) -> dict[tuple[str, str], int]:
    """As links are declared. For Babel they shrink, if need be, until the longest path fits its metric."""
    costs = {(d.source, d.target): d.shape.cost for d in plan.directions}
    if not plan.routing or plan.routing.protocol != "babel":
        return costs
    dearest: dict[str, int] = {}
    for (source, _), cost in costs.items():
        dearest[source] = max(dearest.get(source, 0), cost)
    divisor = math.ceil(sum(dearest.values()) / (BABEL_LONGEST - len(dearest)))
    return {pair: math.ceil(cost / divisor) for pair, cost in costs.items()}


def _usable(plan: Plan, routing: Routing) -> dict[tuple[str, str], int]:
    """The costs of the links that are open when the timeline starts. Babel uses only those that are open both ways."""

    def is_open(direction: Direction) -> bool:
        return direction.shape.up and (not direction.contacts or any(c.at == 0 for c in direction.contacts))

    usable = {(d.source, d.target) for d in plan.directions if is_open(d)}
    if routing.protocol == "babel":
        usable = {(a, b) for a, b in usable if (b, a) in usable}
    return {pair: cost for pair, cost in _costs(plan).items() if pair in usable}
