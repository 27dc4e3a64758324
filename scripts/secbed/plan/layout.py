"""Where each node goes in a picture of the topology."""

import networkx as nx
import numpy as np

from secbed.plan.model import Plan


def places(plan: Plan) -> dict[str, tuple[float, float]]:
    """Each coordinate is from -1 to 1."""
    graph: nx.Graph[str] = nx.Graph()
    graph.add_nodes_from(plan.nodes)
    graph.add_edges_from(plan.pairs)
    is_sparse = len(plan.pairs) <= 3 * len(graph) <= 600 and nx.is_connected(graph)
    found = nx.kamada_kawai_layout(graph) if is_sparse else nx.circular_layout(graph)
    points = np.array(list(found.values()))
    points -= points.mean(axis=0)
    # Screens are wide, so the longest axis goes across. Then both are stretched to the edges.
    points = points @ np.linalg.svd(points)[2].T
    low, high = points.min(axis=0), points.max(axis=0)
    points = (2 * points - low - high) / np.maximum(high - low, 0.5)
    return {name: (float(x), float(y)) for name, (x, y) in zip(found, points, strict=True)}
