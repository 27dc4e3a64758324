"""Finds traffic that cannot arrive. These are warnings, since a scenario may mean to show just that.

It knows only what roles declare: `announces`, `relays`, `needs`, `speaks`, `one_way`, `learns_routes`, and options
that are `direct`.
"""

from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from itertools import islice
from typing import Any

import networkx as nx

from secbed.formats.role import Option
from secbed.formats.source import Location
from secbed.plan.commands import Placeholders, fields_of
from secbed.plan.context import Context
from secbed.plan.model import Act, Plan
from secbed.plan.nodes import Nodes

Finding = tuple[Location, str]

MOST_FINDINGS = 100  # of one event, since each takes a search of the network


class Reach:
    def __init__(self, context: Context, nodes: Nodes, plan: Plan) -> None:
        self.context = context
        self.nodes = nodes
        self.plan = plan
        self.open = {(d.source, d.target) for d in plan.all_shapes if d.shape.up}
        # A request needs its reply, so a link counts only if both of its directions are open at some time.
        self.graph: nx.Graph[str] = nx.Graph()
        self.graph.add_nodes_from(plan.nodes)
        self.graph.add_edges_from(sorted((a, b) for a, b in self.open if (b, a) in self.open))
        self.directed: nx.DiGraph[str] = nx.DiGraph(sorted(self.open))
        self.directed.add_nodes_from(plan.nodes)
        # Forwarded packets may go one way round and their replies another.
        parts = nx.strongly_connected_components(self.directed) if nodes.network.forwards_ip else []
        self.routed = {node: part for part in parts for node in part}
        self.spoken = {
            name: set(self._fill(name, nodes.placeholders(name), member.role.speaks))
            for name, member in context.members.items()
        }
        self.learnt = {
            name: {scheme for program in nodes.programs(name).values() for scheme in program.learns_routes}
            for name in context.members
        }
        self._relayed = cache(self._find_relayed)
        self._beyond = cache(self._find_beyond)
        self._origins_of = cache(self._find_origins)
        self._parts = {
            node: index
            for index, part in enumerate(nx.connected_components(nodes.network.graph))
            for node in part
        }

    def findings(self) -> Iterator[Finding]:
        for name, member in self.context.members.items():
            at: Location = ("nodes", member.group)
            neighbours = sorted(self.graph[name])
            is_routed = bool(self.routed) and not member.role.relays
            if (
                neighbours
                and not is_routed
                and not any(self._can_talk(name, other, "") for other in neighbours)
            ):
                yield at, self._mismatch(*sorted([name, neighbours[0]]))
            fill = self.nodes.placeholders(name)
            yield from self._of_caller(name, fill, member.role.needs, fill.declared, fill.options, at)
        events = {
            event.label or f"#{index + 1}": index
            for index, event in enumerate(self.context.scenario.timeline)
            if self.context.applies(event.when, ())
        }
        for act in self.plan.effects(Act):
            if not self.context.scenario.timeline[events[act.id]].unreachable:
                yield from islice(self._of_act(act, ("timeline", events[act.id])), MOST_FINDINGS)

    def _of_act(self, act: Act, at: Location) -> Iterator[Finding]:
        """Relays that all reach each other fare alike, so a large group is judged by the first of them."""
        fine: dict[object, dict[str, Any]] = {}
        for call in act.calls:
            role = self.context.members[call.node].role
            action = role.actions[act.action]
            schemes = {text.partition(":")[0] for text in action.needs}
            is_alike = (
                all(role.carries(scheme) and "{" not in scheme for scheme in schemes)
                and all(fields_of(text) <= action.options.keys() for text in action.needs)
                and not any(option.direct for option in action.options.values())
            )
            kind = (
                self.context.role_name(call.node),
                self._parts[call.node],
                *(self._relayed(scheme).graph["mapping"][call.node] for scheme in schemes if is_alike),
            )
            if is_alike and fine.get(kind) == call.options:
                continue
            fill = self.nodes.placeholders(call.node).with_options(action.options, call.options)
            found = [
                *islice(
                    self._of_caller(call.node, fill, action.needs, action.options, call.options, at),
                    MOST_FINDINGS,
                )
            ]
            found = found or [*self._cut_off(call.node, action.options, call.options, at)]
            if not found:
                fine[kind] = call.options
            yield from found

    def _of_caller(
        self,
        node: str,
        fill: Placeholders,
        needs: list[str],
        declared: Mapping[str, Option],
        values: Mapping[str, Any],
        at: Location,
    ) -> Iterator[Finding]:
        for prefix in self._fill(node, fill, needs):
            if cause := self._why_no_route(node, prefix):
                yield at, f"no route from {node} reaches {prefix}: {cause}"
        for option, target in _named(declared, values):
            is_reached = target in self.routed.get(node, {node}) or self.graph.has_edge(node, target)
            if declared[option].direct and not is_reached:
                yield at, f"{node} cannot reach {target}: {self._why_no_link(node, target)}"

    def _cut_off(
        self, node: str, declared: Mapping[str, Option], values: Mapping[str, Any], at: Location
    ) -> Iterator[Finding]:
        """Whatever its protocol, an action does not reach a node to which no links lead."""
        for _, target in _named(declared, values):
            if self._parts[node] != self._parts[target]:
                yield at, f"{node} cannot reach {target}: no links lead there"

    def _why_no_link(self, node: str, target: str) -> str:
        for a, b in [(node, target), (target, node)]:
            if (a, b) in self.open:
                return f"their link is open only from {a} to {b}"
        if self.nodes.network.graph.has_edge(node, target):
            return "their link is never up"
        if self.routed:
            return "no open links lead both there and back"
        return "they share no link, and nodes forward IP packets only under `routing: shortest-path`"

    def _why_no_route(self, node: str, prefix: str) -> str | None:
        scheme, announced = prefix.partition(":")[0], self.nodes.announced()
        origins = self._origins_of(prefix)
        if not origins:
            similar = sorted({p for own in announced.values() for p in own if p.startswith(f"{scheme}:")})
            listing = f" (announced: {', '.join(similar[:6])}{', ...' * (len(similar) > 6)})"
            return f"no node announces it{listing if similar else ''}"
        if any(self._reaches(node, origin, scheme) for origin in origins):
            return None
        connected = [origin for origin in origins if nx.has_path(self.graph, node, origin)]
        if not connected:
            return f"{origins[0]} announces it, but no links that open both ways lead there"
        path = nx.shortest_path(self.graph, node, connected[0])
        for here, there in nx.utils.pairwise(path):
            if not self._can_talk(here, there, scheme):
                return self._mismatch(here, there)
            if not self._hears(here, there, scheme):
                return f"{here} learns its routes from a routing protocol, which {there} does not run"
        blocking = next(hop for hop in path[1:] if not self.context.members[hop].role.carries(scheme))
        return f"the way to {connected[0]} leads through {self._who(blocking)}, which does not relay {scheme}"

    @cached_property
    def _announcers(self) -> dict[tuple[str, ...], list[str]]:
        found: dict[tuple[str, ...], list[str]] = {}
        for name, own in self.nodes.announced().items():
            for prefix in own:
                found.setdefault(_components(prefix), []).append(name)
        return found

    def _find_origins(self, name: str) -> list[str]:
        """By whole components, so that /a does not cover /ab."""
        whole = _components(name)
        return [node for end in range(len(whole) + 1) for node in self._announcers.get(whole[:end], [])]

    def _reaches(self, node: str, origin: str, scheme: str) -> bool:
        part_of = self._relayed(scheme).graph["mapping"]
        # A node that relays nothing still sends its own packets.
        firsts = (there for there in self.directed[node] if self._is_hop(node, there, scheme))
        return node == origin or any(
            part_of[origin] in self._beyond(part_of[there], scheme) for there in firsts
        )

    def _find_beyond(self, part: int, scheme: str) -> set[int]:
        return {part, *nx.descendants(self._relayed(scheme), part)}

    def _find_relayed(self, scheme: str) -> "nx.DiGraph[int]":
        """The hops that leave a relay, with the nodes that all reach each other as one."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.directed)
        graph.add_edges_from(
            (here, there)
            for here, there in self.open
            if self.context.members[here].role.carries(scheme) and self._is_hop(here, there, scheme)
        )
        return nx.condensation(graph)

    def _is_hop(self, here: str, there: str, scheme: str) -> bool:
        is_usable = self._can_talk(here, there, scheme) and self._hears(here, there, scheme)
        is_one_way = all(scheme in self.context.members[end].role.one_way for end in (here, there))
        return is_usable and (is_one_way or (there, here) in self.open)

    def _hears(self, here: str, there: str, scheme: str) -> bool:
        return scheme not in self.learnt[here] or scheme in self.learnt[there]

    def _can_talk(self, a: str, b: str, scheme: str) -> bool:
        """A role that does not say what it speaks may speak anything, and so may one that relays a scheme of its own."""
        ours, theirs = ({p for p in self.spoken[n] if p.startswith(scheme)} for n in (a, b))
        if not (self.spoken[a] and self.spoken[b]) or (scheme and not ours and not theirs):
            return True
        return not ours.isdisjoint(theirs)

    def _mismatch(self, a: str, b: str) -> str:
        speech = [f"{name} speaks {', '.join(sorted(self.spoken[name]))}" for name in (a, b)]
        return f"{self._who(a)} and {self._who(b)} cannot talk to each other: {', and '.join(speech)}"

    def _who(self, node: str) -> str:
        return f"{node} (role {self.context.role_name(node)})"

    def _fill(self, node: str, fill: Placeholders, templates: list[str]) -> list[str]:
        with self.nodes.role_errors_at(node):
            return [text.format(address="") for template in templates for text in fill.fill(template)]


def _named(declared: Mapping[str, Option], values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for name, option in declared.items():
        if option.type in ("node", "nodes") and (value := values.get(name)):
            yield from ((name, node) for node in (value if isinstance(value, list) else [value]))


def _components(name: str) -> tuple[str, ...]:
    return tuple(part for part in name.replace(":", "/", 1).split("/") if part)
