"""Where each node goes in a picture of the topology."""

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from secbed.plan.model import Plan


def places(plan: Plan) -> dict[str, tuple[float, float]]:
    """Each coordinate is from -1 to 1, and y goes up."""
    points = np.array([plan.places[name] for name in plan.nodes]) * [1, -1] if plan.places else _drawn(plan)
    low, high = points.min(axis=0), points.max(axis=0)
    # Stretched to the edges, unless the nodes are all but in line.
    points = (2 * points - low - high) / np.maximum(high - low, (high - low).max() / 8 or 1)
    return {name: (float(x), float(y)) for name, (x, y) in zip(plan.nodes, points, strict=True)}


def _drawn(plan: Plan) -> NDArray[np.float64]:
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(plan.nodes)
    graph.add_edges_from(plan.pairs)
    is_sparse = len(plan.pairs) <= 3 * len(graph) <= 600
    # The layout needs a path between any two nodes, so islands are joined by links that are not drawn.
    islands = [
        min(each, key=lambda name: (graph.degree[name], name)) for each in nx.connected_components(graph)
    ]
    graph.add_edges_from(zip(islands, [*islands[1:], islands[0]], strict=True) if len(islands) > 1 else [])
    found = nx.kamada_kawai_layout(graph) if is_sparse else nx.circular_layout(graph)
    points = np.array([found[name] for name in plan.nodes], dtype=np.float64)
    points -= points.mean(axis=0)
    # Screens are wide, so the longest axis goes across.
    return np.asarray(points @ np.linalg.svd(points)[2].T)
