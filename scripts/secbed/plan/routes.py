"""Routes to announced prefixes, from the topology."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from secbed.plan.model import ANY_SCHEME, Announcements, Route

# In a crowd, such as moving nodes that all meet, every neighbour leads everywhere. A node with more neighbours
# than CROWD shares MOST_ROUTES among the prefixes, and keeps the cheapest of each, but at least FEWEST.
CROWD, MOST_ROUTES, FEWEST = 32, 500, 3

Costs = Mapping[tuple[str, str], int]


class Tables:
    """Every node's routes, each worked out when it is asked for."""

    def __init__(self, nodes: Iterable[str], costs: Costs, announcements: Announcements) -> None:
        """A link that `costs` has one way only costs the same the other way."""
        self._numbers = {name: number for number, name in enumerate(nodes)}
        self._costs: dict[str, dict[str, int]] = {name: {} for name in self._numbers}
        for (source, target), cost in costs.items():
            self._costs[source][target] = cost
            self._costs[target].setdefault(source, cost)
        self._announcements = announcements
        self._of_scheme = cache(self._prepare)

    def routes(self, node: str, scheme: str) -> list[Route]:
        """Every neighbour that leads to a prefix without coming back through `node`, cheapest first."""
        neighbours = sorted(self._costs[node])
        prefixes, origins, firsts, is_relayed = self._of_scheme(scheme)
        if not neighbours or not prefixes:
            return []
        is_usable = is_relayed & (self._directions[1] != self._numbers[node])
        starts = [self._numbers[name] for name in neighbours]
        onward = _distances(len(self._numbers), self._directions[:, is_usable], starts)
        first = np.array([self._costs[node][name] for name in neighbours])
        whole = first + np.minimum.reduceat(onward[:, origins], firsts, axis=1).T
        most = max(MOST_ROUTES // len(prefixes), FEWEST) if len(neighbours) > CROWD else None
        order = np.argsort(whole, axis=1, kind="stable")[:, :most][:, : self._announcements.next_hops]
        cheapest = np.take_along_axis(whole, order, axis=1)
        rows, places = np.nonzero(cheapest < np.inf)
        found = (rows.tolist(), order[rows, places].tolist(), cheapest[rows, places].astype(int).tolist())
        return [Route(prefixes[row], neighbours[via], cost) for row, via, cost in zip(*found, strict=True)]

    @cached_property
    def _directions(self) -> NDArray[np.int32]:
        """The sources, targets and costs."""
        number = self._numbers
        rows = [(number[a], number[b], cost) for a in number for b, cost in self._costs[a].items()]
        return np.array(rows, dtype=np.int32).reshape(-1, 3).T

    def _prepare(
        self, scheme: str
    ) -> tuple[list[str], NDArray[np.intp], NDArray[np.intp], NDArray[np.bool_]]:
        """The prefixes, all their origins, where those of each begin, and the directions that leave a relay."""
        origins: dict[str, list[int]] = {}
        for origin, own in self._announcements.prefixes.items():
            for prefix in of_scheme(own, scheme):
                origins.setdefault(prefix, []).append(self._numbers[origin])
        prefixes = sorted(origins)
        flat = np.array([number for prefix in prefixes for number in origins[prefix]], dtype=np.intp)
        firsts = np.cumsum([0, *(len(origins[prefix]) for prefix in prefixes[:-1])])
        relays = [self._numbers[name] for name in self._announcements.relays[scheme]]
        return prefixes, flat, firsts, np.isin(self._directions[0], relays)


def of_scheme(prefixes: Collection[str], scheme: str) -> list[str]:
    return [prefix for prefix in prefixes if scheme == ANY_SCHEME or prefix.startswith(f"{scheme}:")]


def _distances(nodes: int, directions: NDArray[np.int32], starts: list[int]) -> NDArray[np.float64]:
    # Only here, since it is slow to load and most commands need no routes.
    from scipy.sparse import csgraph, csr_array

    sources, targets, costs = directions
    matrix = csr_array((costs, (sources, targets)), shape=(nodes, nodes))
    if len(starts) * len(costs) > nodes**3 / 4:
        return np.asarray(csgraph.floyd_warshall(matrix)[starts])
    return np.asarray(csgraph.dijkstra(matrix, indices=starts))
