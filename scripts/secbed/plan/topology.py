"""The pairs of nodes that an entry of `links` names."""

import itertools
import random
from bisect import bisect_right
from collections.abc import Iterable

import networkx as nx

from secbed.common import limits
from secbed.formats.scenario import Ends, Link
from secbed.formats.source import Location
from secbed.plan.context import Context

Pair = tuple[str, str]

_FORMS = (
    {"between"},
    {"source", "target"},
    {"line"},
    {"mesh"},
    {"star", "hub"},
    {"random", "degree"},
)


def directions_of(context: Context, link: Link, at: Location) -> list[Pair]:
    if link.model_fields_set & set().union(*_FORMS) not in _FORMS:
        raise context.error(
            at,
            "a link needs exactly one of: between; from and to; line; mesh; star and hub; random and degree",
        )
    pairs: Iterable[Pair]
    if link.line is not None:
        pairs = itertools.pairwise(context.expand(link.line, (*at, "line")))
    elif link.mesh is not None:
        pairs = itertools.combinations(context.expand(link.mesh, (*at, "mesh")), 2)
    elif link.star is not None and link.hub is not None:
        hubs = context.expand([link.hub], (*at, "hub"))
        pairs = itertools.product(hubs, context.expand(link.star, (*at, "star")))
    elif link.random is not None and link.degree is not None:
        pairs = _random_graph(context, context.expand(link.random, (*at, "random")), link.degree, at)
    else:
        return directions_between(context, link, at)
    return _both_ways(_bounded(context, pairs, at))


def directions_between(context: Context, ends: Ends, at: Location) -> list[Pair]:
    if ends.between and ends.source is None and ends.target is None:
        one, other = ((name, (*at, "between", index)) for index, name in enumerate(ends.between))
    elif ends.source is not None and ends.target is not None and not ends.between:
        one, other = (ends.source, (*at, "from")), (ends.target, (*at, "to"))
    else:
        raise context.error(at, "name a link as [a, b] or as {from: a, to: b}")
    sources, targets = (context.expand([name], where) for name, where in (one, other))
    if sources == targets and len(sources) == 1:
        raise context.error(at, f"{sources[0]} cannot have a link to itself")
    pairs = _bounded(context, itertools.product(sources, targets), at)
    return _both_ways(pairs) if ends.between else pairs


def _bounded(context: Context, pairs: Iterable[Pair], at: Location) -> list[Pair]:
    most = 2 * limits.LINKS
    distinct = list(itertools.islice((pair for pair in pairs if pair[0] != pair[1]), most + 1))
    if len(distinct) > most:
        raise too_many_links(context, at)
    return distinct


def too_many_links(context: Context, at: Location) -> Exception:
    return context.error(at, f"the scenario is past the limit of {limits.LINKS} links")


def _both_ways(pairs: list[Pair]) -> list[Pair]:
    return list(dict.fromkeys(way for a, b in pairs for way in ((a, b), (b, a))))


def _random_graph(context: Context, nodes: list[str], degree: float, at: Location) -> list[Pair]:
    """A uniformly random spanning tree, so that it is connected, and further edges at random."""
    count = len(nodes)
    edges = round(count * degree / 2)
    if count < 2 or not count - 1 <= edges <= count * (count - 1) // 2:
        raise context.error(
            (*at, "degree"),
            f"no connected graph of {count} nodes has a mean degree of {degree:g}; choose from 2 to {count - 1}",
        )
    if edges > limits.LINKS:
        raise too_many_links(context, at)
    generator = random.Random(context.derive_seed("graph", *at))
    graph = nx.random_labeled_tree(count, seed=generator)
    # All pairs are numbered in order, so the free ones can be drawn without listing them.
    firsts = list(itertools.accumulate(range(count - 1, 0, -1), initial=0))
    taken = sorted(firsts[min(edge)] + max(edge) - min(edge) - 1 for edge in graph.edges)
    free_before = [number - index for index, number in enumerate(taken)]
    for drawn in generator.sample(range(firsts[-1] - len(taken)), edges - len(taken)):
        number = drawn + bisect_right(free_before, drawn)
        low = bisect_right(firsts, number) - 1
        graph.add_edge(low, low + 1 + number - firsts[low])
    return [(nodes[a], nodes[b]) for a, b in sorted(graph.edges)]
