"""The links' settings, followed through the timeline."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import networkx as nx

from secbed.common import limits, units
from secbed.formats import scenario
from secbed.formats.loss import GilbertElliott
from secbed.formats.scenario import UNLIMITED, LinkSettings, Moving
from secbed.formats.source import Location
from secbed.plan import topology, traces
from secbed.plan.context import Context
from secbed.plan.mobility.radios import Radios
from secbed.plan.model import (
    ETHERNET_HEADER,
    Cap,
    Contact,
    DirectedShape,
    Direction,
    LinkChange,
    Routing,
    Shape,
)
from secbed.plan.shapes import (
    FASTEST,
    FOR_EVER,
    LARGEST_MTU,
    LARGEST_QUEUE,
    LONGEST_DELAY,
    SHORTEST_CONTACT,
    SLOWEST,
    SMALLEST_MTU,
    cost_of_delay,
    losses,
    usual_queue,
)
from secbed.plan.topology import Pair

REORDER_DELAY = 0.01
# Babel speaks over IPv6, which needs this much. Its Hello interval is 16 bits of centiseconds.
BABEL_MTU, BABEL_HELLO = 1280, (0.01, 160)


@dataclass(frozen=True)
class _Settings:
    rate: float = UNLIMITED
    delay: float = 0
    jitter: float = 0
    loss: float | GilbertElliott = 0
    burst: float | None = None
    reorder: float = 0
    reorder_delay: float | None = None
    duplicate: float = 0
    corrupt: float = 0
    cost: int = 1
    trace: str | None = None
    mtu: float = 1500
    queue: float | None = None
    state: str = "up"
    contacts: list[Contact] = field(default_factory=list)


class Network:
    """Read `links` first, then each change in the order of the timeline, then call `directions`."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.uplinks = {
            name: self._scaled_rate(member.spec.uplink, ("nodes", member.group, "uplink"))
            for name, member in context.members.items()
        }
        self._settings: dict[Pair, _Settings] = {}
        self._planned: dict[Pair, list[Contact]] = {}
        self._side: dict[str, int] = {}
        self._delayed: set[Pair] = set()
        self._longest_delay: dict[Pair, float] = {}
        self._captured: set[Pair] = set()
        self.routing = self._routing()
        self.forwards_ip = self.routing is not None
        self.traces: dict[str, list[int]] = {}
        self.radios = Radios(context)
        self._caps: dict[Pair, list[Cap]] = {}  # of every radio link
        self._declare_all()
        self._declare_radios()
        self.graph: nx.Graph[str] = nx.Graph()
        self.graph.add_nodes_from(context.members)
        self.graph.add_edges_from(self._settings)
        self._shapes = {pair: self._shape(pair) for pair in self._settings}
        self._initial = dict(self._shapes)

    def cost(self, source: str, target: str) -> int:
        """Of a link as it is declared. One that is declared only the other way costs the same."""
        return (self._initial.get((source, target)) or self._initial[target, source]).cost

    def set_link(self, pairs: list[Pair], settings: LinkSettings, at: Location) -> LinkChange:
        declared = [pair for pair in pairs if pair in self._settings]
        # Whether two moving nodes ever meet may depend on the seed.
        if not declared and not any(a in self.radios and b in self.radios for a, b in pairs):
            raise self.context.error((*at, "link"), "no such link is declared under 'links'")
        if settings.cost and self.routing and self.routing.protocol == "babel":
            raise self.context.error((*at, "set", "cost"), "Babel keeps the costs that it starts with")
        self._update(declared, settings, (*at, "set"))
        self._check_queues(declared, (*at, "set"))
        # The way back changes too, since its queue follows the round trip.
        return self._change([*declared, *((b, a) for a, b in declared if (b, a) in self._settings)])

    def set_uplink(self, nodes: list[str], rate: float, at: Location) -> LinkChange:
        self.uplinks |= dict.fromkeys(nodes, self._scaled_rate(rate, at))
        pairs = [(node, other) for node in nodes for other in self.graph[node]]
        return self._change([pair for pair in pairs if pair in self._settings], nodes)

    def partition(self, sides: list[list[str]]) -> LinkChange:
        """Cuts the links between nodes on different sides. An empty list of sides heals the partition."""
        self._side = {node: number for number, side in enumerate(sides) for node in side}
        return self._change(self._settings)

    def longest_round_trip(self) -> float:
        """Between any two connected nodes, with each link at its slowest."""
        if not any(self._longest_delay.values()):
            return 0
        if self.routing:
            # IP takes whatever path is left after a cut, which has at most one link from each node.
            slowest: dict[str, float] = {}
            for (source, _), delay in self._longest_delay.items():
                slowest[source] = max(slowest.get(source, 0), delay)
            return 2 * sum(slowest.values())
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_weighted_edges_from((a, b, delay) for (a, b), delay in self._longest_delay.items())
        # Any pair can go by way of one chosen node, so twice that node's longest round trip is an upper bound.
        farthest = 0.0
        for component in nx.strongly_connected_components(graph):
            start, part = min(component), graph.subgraph(component)
            out = nx.single_source_dijkstra_path_length(part, start)
            back = nx.single_source_dijkstra_path_length(part.reverse(copy=False), start)
            trip = max(out[node] + back[node] for node in component)
            farthest = max(farthest, trip if len(component) <= 2 else 2 * trip)
        return max(farthest, 2 * max(self._longest_delay.values()))

    def directions(self) -> list[Direction]:
        return [
            Direction(
                source=source,
                target=target,
                shape=shape,
                contacts=self._settings[source, target].contacts,
                line=self._line_end(source, target),
                seed=self.context.derive_seed("link", source, target),
                capture=(source, target) in self._captured,
                trace=self._settings[source, target].trace,
                radio=(source, target) in self._caps,
                caps=self._caps.get((source, target), []),
            )
            for (source, target), shape in self._initial.items()
        ]

    def planned(self) -> list[Direction]:
        """What routers are told: a link's `planned`, or else what its declaration says will happen."""
        always = [Contact(at=0, length=FOR_EVER, every=None)]
        told = []
        for direction in self.directions():
            declared = (direction.contacts or always) if direction.shape.up else []
            windows = self._planned.get((direction.source, direction.target), declared)
            told.append(direction.model_copy(update={"contacts": windows}))
        return told

    def _routing(self) -> Routing | None:
        given, scale = self.context.scenario.routing, self.context.scenario.time_scale
        if given.protocol == "none":
            return None
        if given.protocol == "babel" and not BABEL_HELLO[0] <= given.hello / scale <= BABEL_HELLO[1]:
            raise self.context.error(("routing", "hello"), "'hello' is from 10ms to 160s, after time_scale")
        return Routing(
            protocol=given.protocol, convergence=given.convergence / scale, hello=given.hello / scale
        )

    def _declare_all(self) -> None:
        declared: list[tuple[list[Pair], Location]] = []
        linked: set[frozenset[str]] = set()
        contacts = named = 0
        for index, link in enumerate(self.context.scenario.links):
            if isinstance(link, Moving):
                continue
            at = ("links", index)
            pairs = topology.directions_of(self.context, link, at)
            linked.update(map(frozenset, pairs))
            named += len(pairs)
            if len(linked) > limits.LINKS or named > 10 * limits.LINKS:
                raise topology.too_many_links(self.context, at)
            contacts += len(pairs) * (len(link.contacts or []) + len(link.planned or []))
            if contacts > limits.CONTACTS:
                raise self.context.error(at, f"the scenario is past the limit of {limits.CONTACTS} contacts")
            windows = [self._contact(c, (*at, "contacts", n)) for n, c in enumerate(link.contacts or [])]
            for pair in pairs:
                known = self._settings.get(pair, _Settings())
                self._settings[pair] = replace(known, contacts=windows) if windows else known
            if link.planned is not None:
                planned = [self._contact(c, (*at, "planned", n)) for n, c in enumerate(link.planned)]
                self._planned |= dict.fromkeys(pairs, planned)
            if link.trace is not None:
                self._follow_trace(pairs, link.trace, (*at, "trace"))
            self._update(pairs, link, at)
            self._captured.update(pairs if link.capture else [])
            declared.append((pairs, at))
        for pairs, where in reversed(declared):
            self._check_queues(pairs, where)

    def _declare_radios(self) -> None:
        """A pair that another entry links keeps that link, wherever its nodes go."""
        links = self.radios.links(wired=set(map(frozenset, self._settings)))
        for pair, link in links.items():
            self._settings[pair] = _Settings(contacts=link.contacts)
            self._caps[pair] = link.caps
            if not link.is_planned:
                self._planned[pair] = []
        for entry, at, senders in self.radios.entries():
            for rate in entry.beyond.values():
                self._scaled_rate(rate, (*at, "beyond"))
            pairs = [pair for pair in links if pair[0] in senders]
            self._update(pairs, entry, at)
            self._check_queues(pairs, at)
            self._captured.update(pairs if entry.capture else [])

    def _follow_trace(self, pairs: list[Pair], name: str, at: Location) -> None:
        if name not in self.traces:
            try:
                self.traces[name] = traces.parse(self.context.read(name, traces.FILE_BYTES, at))
            except ValueError as error:
                raise self.context.error(at, f"{name}:{error}") from error
        for pair in pairs:
            self._settings[pair] = replace(self._settings[pair], trace=name)

    def _update(self, pairs: list[Pair], settings: LinkSettings, at: Location) -> None:
        given = {key: getattr(settings, key) for key in LinkSettings.model_fields}
        given = {key: value for key, value in given.items() if value is not None}
        if "rate" in given:
            given["rate"] = self._scaled_rate(given["rate"], (*at, "rate"))
        for key in given.keys() & {"delay", "jitter", "reorder_delay"}:
            given[key] /= self.context.scenario.time_scale
        for pair in pairs:
            new = self._settings[pair] = replace(self._settings[pair], **given)
            if new.delay > LONGEST_DELAY:
                raise self.context.error((*at, "delay"), f"the delay is past the limit of {LONGEST_DELAY} s")
            if new.jitter > new.delay:
                raise self.context.error((*at, "jitter"), "the jitter cannot be larger than the delay")
            if not (SMALLEST_MTU <= new.mtu <= LARGEST_MTU and new.mtu == int(new.mtu)):
                raise self.context.error((*at, "mtu"), f"the MTU is from {SMALLEST_MTU}B to {LARGEST_MTU}B")
            if self.routing and self.routing.protocol == "babel" and new.mtu < BABEL_MTU:
                raise self.context.error((*at, "mtu"), f"Babel needs an MTU of {BABEL_MTU}B or more")
            if new.reorder_delay is not None and not 0 < new.reorder_delay <= LONGEST_DELAY:
                raise self.context.error((*at, "reorder_delay"), "'reorder_delay' is above 0s, and up to 1h")
            if settings.burst and isinstance(new.loss, GilbertElliott):
                raise self.context.error((*at, "burst"), "the loss model's 'r' already sets the bursts")
            try:
                losses(new.loss, new.burst)
            except ValueError as error:
                raise self.context.error((*at, "burst"), str(error)) from error
            if new.delay or new.loss or new.reorder or new.duplicate or new.corrupt:
                self._delayed.add(pair)
            slowest = new.delay + new.jitter + self._reorder_delay(new)
            self._longest_delay[pair] = max(self._longest_delay.get(pair, 0), slowest)

    def _check_queues(self, pairs: list[Pair], at: Location) -> None:
        for pair in pairs:
            settings = self._settings[pair]
            if settings.queue is None:
                continue
            if self._usual_rate(pair) == UNLIMITED:
                raise self.context.error(
                    (*at, "queue"), "a queue needs a rate, a trace or an uplink to wait for"
                )
            smallest = int(settings.mtu) + ETHERNET_HEADER
            if not smallest <= settings.queue <= LARGEST_QUEUE:
                raise self.context.error((*at, "queue"), f"the queue is from one frame ({smallest}B) to 2GiB")

    def _scaled_rate(self, rate: float, at: Location) -> float:
        scaled = rate * self.context.scenario.time_scale
        if scaled != UNLIMITED and not SLOWEST <= scaled <= FASTEST:
            bounds = f"{units.show(SLOWEST, 'bit/s')} to {units.show(FASTEST, 'bit/s')}"
            raise self.context.error(
                at, f"a rate of {units.show(scaled, 'bit/s')} is outside the limit: {bounds}"
            )
        return scaled

    def _contact(self, contact: scenario.Contact, at: Location) -> Contact:
        scale = self.context.scenario.time_scale
        if round(contact.length / scale, 9) < SHORTEST_CONTACT:
            raise self.context.error(at, "a contact must last at least 10 ms, after time_scale")
        if contact.every is not None and contact.every <= contact.length:
            raise self.context.error(at, "'every' must be longer than 'for', or the link never closes")
        every = contact.every and contact.every / scale
        return Contact(at=contact.at / scale, length=min(contact.length / scale, FOR_EVER), every=every)

    def _usual_rate(self, pair: Pair) -> float:
        settings = self._settings[pair]
        traced = traces.mean_rate(self.traces[settings.trace]) if settings.trace else UNLIMITED
        return min(settings.rate, self.uplinks[pair[0]], traced * self.context.scenario.time_scale)

    def _reorder_delay(self, settings: _Settings) -> float:
        usual = REORDER_DELAY / self.context.scenario.time_scale
        return (settings.reorder_delay or usual) if settings.reorder else 0

    def _shape(self, pair: Pair) -> Shape:
        source, target = pair
        settings = self._settings[pair]
        rate = self._usual_rate(pair)
        loss, bursts = losses(settings.loss, settings.burst)
        costs = {
            "cost": settings.cost,
            "hops": 1,
            "delay": cost_of_delay(settings.delay * self.context.scenario.time_scale),
        }
        round_trip = settings.delay + self._settings.get((target, source), settings).delay
        return Shape(
            rate=finite(settings.rate),
            queue=int(settings.queue or usual_queue(rate, round_trip, settings.mtu)),
            delay=settings.delay,
            jitter=settings.jitter,
            loss=loss,
            bursts=bursts,
            reorder=settings.reorder,
            reorder_delay=self._reorder_delay(settings),
            duplicate=settings.duplicate,
            corrupt=settings.corrupt,
            traced=settings.trace is not None,
            cost=costs[self.context.scenario.route_cost],
            mtu=int(settings.mtu),
            up=settings.state == "up" and self._side.get(source) == self._side.get(target),
        )

    def _change(self, pairs: Iterable[Pair], also: Iterable[str] = ()) -> LinkChange:
        changed = {pair: shape for pair in pairs if (shape := self._shape(pair)) != self._shapes[pair]}
        self._shapes |= changed
        touched = {*also, *(node for pair in changed for node in pair)}
        return LinkChange(
            shapes=[DirectedShape(source=a, target=b, shape=shape) for (a, b), shape in changed.items()],
            uplinks={node: finite(self.uplinks[node]) for node in sorted(touched)},
        )

    def _line_end(self, source: str, target: str) -> str | None:
        """The node that holds this direction's delay line, if it needs one.

        That is the receiver, which has to queue only what the rate limit let through. If the receiver alone
        has a CPU cap, which would stall the line, it is the sender. So it is for a trace, which is a rate.
        """
        if self._settings[source, target].trace:
            return source
        if (source, target) not in self._delayed and not self.context.adjustable:
            return None
        members = self.context.members
        return source if members[target].spec.cpus and not members[source].spec.cpus else target


def finite(rate: float) -> float | None:
    return None if rate == UNLIMITED else rate
