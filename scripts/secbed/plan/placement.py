"""Divides a plan's nodes into blocks of equal size, with few links between them."""

import networkx as nx

from secbed.plan.model import Plan


def placed(plan: Plan, blocks: int) -> Plan:
    """Gives every node a `machine`. One that has its own keeps it."""
    graph: nx.Graph[int] = nx.Graph()
    # Numbers, since the order of a set of strings changes from run to run.
    numbers = {name: number for number, name in enumerate(plan.nodes)}
    graph.add_nodes_from(numbers.values())
    graph.add_edges_from((numbers[a], numbers[b]) for a, b in plan.pairs)
    fixed = {numbers[name]: node.machine for name, node in plan.nodes.items() if node.machine}
    parts = _divide(graph, min(blocks, len(graph)))
    # Each part goes to the machine that most of its fixed nodes ask for, if that is still free.
    machines: dict[int, int] = {}
    for machine in range(1, len(parts) + 1):
        free = (index for index in range(len(parts)) if index not in machines)
        votes = {index: sum(fixed.get(node) == machine for node in parts[index]) for index in free}
        if max(votes.values()):
            machines[max(votes, key=lambda index: votes[index])] = machine
    spare = iter(sorted(set(range(1, len(parts) + 1)) - set(machines.values())))
    chosen: dict[int, int] = {}
    for index, part in enumerate(parts):
        chosen |= dict.fromkeys(part, machines.get(index) or next(spare))
    chosen |= fixed
    nodes = {
        name: node.model_copy(update={"machine": chosen[numbers[name]]}) for name, node in plan.nodes.items()
    }
    return plan.model_copy(update={"nodes": nodes})


def _divide(graph: "nx.Graph[int]", count: int) -> list[set[int]]:
    """By recursive bisection. Kernighan and Lin only improve a cut, so it starts from one across the graph's length."""
    if count == 1:
        return [set(graph)]
    order = list(nx.utils.cuthill_mckee_ordering(graph))
    size = len(order) * (count // 2) // count
    halves = nx.community.kernighan_lin_bisection(graph, (set(order[:size]), set(order[size:])), seed=0)
    smaller, larger = sorted(halves, key=lambda half: (len(half), min(half)))
    return [
        *_divide(graph.subgraph(smaller).copy(), count // 2),
        *_divide(graph.subgraph(larger).copy(), count - count // 2),
    ]
