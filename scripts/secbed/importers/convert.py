"""From a request to a scenario that is known to compile."""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from secbed.common import limits, units
from secbed.common.errors import BadInput, unknown
from secbed.formats.fields import FORMAT
from secbed.formats.role import Roles
from secbed.formats.source import Source
from secbed.importers import document, files, names, spelling, tidy, traffic
from secbed.importers.imposed import Imposed
from secbed.importers.links import Links
from secbed.importers.model import (
    UNLIMITED,
    ZERO,
    LineError,
    Network,
    Pair,
    Quality,
    Remarks,
    Simulation,
    Spans,
)
from secbed.importers.movement import Trace
from secbed.importers.simulation import Simulated
from secbed.importers.starter import Entry, Starter, fill
from secbed.plan.compiler import Experiment
from secbed.plan.params import parse_setting, spell
from secbed.plan.timeline import LONGEST_TIMELINE

# Roles in ./roles count, as they will for a scenario saved in this folder.
UNSAVED = Path("scenario.yml")
LONG_RUN = 600
# Nodes. With more, one late answer makes each hop try its other routes, and that flood makes every answer late.
LARGE = 200
FAST = 10**9
SPARE = 30
SCALES = (1e-3, 1e9)
SHORTEN = "Keep a part with --window, or play it faster with --time-scale"

_PARAMETER = re.compile(r"\$([A-Za-z][\w-]*)(=.*)?", re.DOTALL)


@dataclass(frozen=True)
class Request:
    file: Path
    role: str = "probe"
    options: Mapping[str, Any] = field(default_factory=dict)
    window: str | None = None
    time_scale: float = 1
    planned: Path | None = None
    nodes: Path | None = None
    both_ways: bool = False
    rate: str | None = None
    delay: str | None = None
    range: str | None = None


class Imported(NamedTuple):
    scenario: str
    remarks: list[str]


def convert(request: Request) -> Imported:
    return _Conversion(request).run()


class _Conversion:
    def __init__(self, request: Request) -> None:
        if not (math.isfinite(request.time_scale) and SCALES[0] <= request.time_scale <= SCALES[1]):
            raise BadInput(
                f"--time-scale {request.time_scale:g}: choose from {SCALES[0]:g} to {SCALES[1]:,.0f}"
            )
        self.request = request
        self.scale = Decimal(repr(request.time_scale))
        self.window = tidy.Window.parse(request.window) if request.window else tidy.Window()
        self.imposed = Imposed.parse(request.rate, request.delay)
        self.starter = Starter.of(request.role)
        self.options = self.starter.options | dict(request.options)
        self._check_role()
        self.params = self._parameters()
        self.actual = files.read(request.file)
        self.planned = files.read(request.planned) if request.planned else None
        self.networks = [network for network in (self.actual, self.planned) if network]
        self.remarks = self.actual.remarks
        self._check_options()
        self.labels = self._all_labels()
        self.names = names.assign(self.labels, self.starter.names, self.remarks)

    def run(self) -> Imported:
        links = Links(self.actual.default_delay, self.imposed, self.remarks)
        if simulation := self.actual.simulation:
            hosts = sum(group.count for group in simulation.groups)
            return self._finish(self._simulated(simulation, links), f"{hosts} nodes", 0)
        if self.actual.tracks:
            trace = Trace(
                {self.names[key]: track for key, track in self.actual.tracks.items()},
                self.request.range or "",
                self.window,
            )
            with self._errors_in(self.request.file):
                actual = self.imposed.on_all(tidy.tidy(trace.spans(), tidy.Window(), self.scale, Remarks()))
            links.add_trace(list(self.names.values()), trace)
            planned, length = None, trace.length
        else:
            actual = self.imposed.on_all(self._tidied(self.actual))
            planned = self._tidied(self.planned) if self.planned else None
            links.add_all(actual, planned, self._resting(actual | (planned or {}), actual))
            length = self._end()
        self._remark_on_shape(actual, planned)
        pairs = len({frozenset(pair) for pair in actual | (planned or {})})
        found = f"{len(self.names)} nodes and {pairs} linked pairs"
        return self._finish(self._scenario(links, actual, length), found, pairs)

    def _finish(self, scenario: Entry, found: str, pairs: int) -> Imported:
        scenario = {key: value for key, value in scenario.items() if value}
        comments = {
            name: self.labels[key] for key, name in self.names.items() if name != self.labels[key].lower()
        }
        text = document.dump(scenario, comments)
        self._check(scenario, text, pairs)
        file = self.request.file
        lines = [f"{file}: read as {self.actual.kind}, with {found}"]
        lines += [f"{file}: {line}" for line in self.remarks.lines()]
        if self.planned:
            lines += [f"{self.request.planned}: {line}" for line in self.planned.remarks.lines()]
        return Imported(text, lines)

    def _check_options(self) -> None:
        request, actual = self.request, self.actual
        if actual.tracks and request.range is None:
            raise BadInput(
                f"{request.file}: {actual.kind} has no links; give the radios' range, as in --range 100m"
            )
        if request.range is not None and not actual.tracks:
            raise BadInput(f"--range is for traces of movement, and {request.file} is {actual.kind}")
        if self.planned and any(each.tracks or each.simulation for each in self.networks):
            raise BadInput("--planned is for plans of contacts, not for movement")
        if request.nodes and (actual.tracks or actual.simulation):
            raise BadInput("--nodes is for plans of contacts, not for movement")

    @contextmanager
    def _errors_in(self, file: Path | None) -> Iterator[None]:
        try:
            yield
        except LineError as error:
            raise BadInput(f"{file}:{error}") from error
        except BadInput as error:
            raise BadInput(f"{file}: {error}") from error

    def _check_role(self) -> None:
        roles, name = Roles(UNSAVED), self.request.role
        if name not in roles.files:
            raise BadInput(f"--role: {unknown('role', name, roles.files)}")
        for option in self.options.keys() - roles[name].options.keys():
            raise BadInput(f"--with: {unknown('option', option, roles[name].options)}")
        for option, declared in roles[name].options.items():
            if declared.default is None and not declared.optional and option not in self.options:
                raise BadInput(
                    f"--role {name} needs --with {option}=VALUE, in which {{node}} stands for each node's name"
                )

    def _parameters(self) -> Entry:
        """`--with cache=$cache` declares the parameter, at the option's default unless `=VALUE` follows."""
        found: Entry = {}
        declared = Roles(UNSAVED)[self.request.role].options
        for option, value in self.request.options.items():
            if not (isinstance(value, str) and (named := _PARAMETER.fullmatch(value))):
                continue
            name, default = named[1], self.starter.options.get(option, declared[option].default)
            if named[2]:
                default = parse_setting(value)[1]
            elif name in found or (name in ("rate", "delay") and getattr(self.request, name)):
                self.options[option] = f"${name}"
                continue
            is_missing = default is None and not declared[option].optional
            if is_missing or re.search(r"\{\w+\}", spell(default)):
                raise BadInput(
                    f"--with {option}=${name}: a parameter needs one value for all nodes; "
                    f"give it as '{option}=${name}=VALUE'"
                )
            found[name], self.options[option] = default, f"${name}"
        return found

    def _all_labels(self) -> dict[str, str]:
        labels = dict(self.actual.labels)
        for key, label in self.planned.labels.items() if self.planned else []:
            if key not in labels:
                self.remarks.add("added nodes that only the planned contacts have", label)
                labels[key] = label
        if self.planned and not self.planned.labels.keys() & self.actual.labels.keys():
            raise BadInput(f"{self.request.planned}: it has no node in common with {self.request.file}")
        listed = files.read_nodes(self.request.nodes) if self.request.nodes else []
        return labels | {label: label for label in listed if label not in labels}

    def _named(self, network: Network) -> Spans:
        """A network's spans under the nodes' host names, with times counted from the earliest date in any file."""
        origins = [each.origin for each in self.networks if each.origin is not None]
        shift = ZERO if network.origin is None else network.origin - min(origins)
        if network.origin is not None:
            network.remarks.add(f"time 0 is the Unix time {spelling.number(min(origins))}, the earliest date")
        return {
            (self.names[source], self.names[target]): [
                span._replace(start=span.start + shift, end=span.end + shift) if shift else span
                for span in spans
            ]
            for (source, target), spans in network.spans.items()
        }

    def _tidied(self, network: Network) -> Spans:
        named = self._named(network)
        every = [span for spans in named.values() for span in spans]
        outside = sum(not self.window.holds(span) for span in every)
        if outside:
            network.remarks.add(f"dropped {outside} of {len(every)} directed contacts, as outside the window")
        with self._errors_in(self.request.file if network is self.actual else self.request.planned):
            spans = tidy.tidy(named, self.window, self.scale, network.remarks)
        for pair in tidy.one_way(spans):
            network.remarks.add(
                "opened the way back during one-way contacts"
                if self.request.both_ways
                else "one-way contacts carry bundles, but no TCP and no echo, unless --both-ways opens the way back",
                " > ".join(pair),
            )
        return tidy.both_ways(spans) if self.request.both_ways else spans

    def _resting(self, directions: Spans, actual: Spans) -> dict[Pair, Quality]:
        """A direction that never opens keeps the settings of its first contact, for whoever opens it by hand."""
        known: dict[Pair, Quality] = dict.fromkeys(directions, Quality(UNLIMITED, ZERO))
        for network in reversed(self.networks):
            for (source, target), spans in network.spans.items():
                if spans and not actual.get(pair := (self.names[source], self.names[target])):
                    known[pair] = tidy.bound(pair, spans[0].quality, self.scale, self.remarks)
        return known

    def _remark_on_shape(self, actual: Spans, planned: Spans | None) -> None:
        linked = {name for pair in actual | (planned or {}) for name in pair}
        for name in self.names.values():
            if name not in linked:
                self.remarks.add("kept nodes that have no link", name)
        for pair, spans in actual.items():
            if any(
                FAST < (rate or ZERO) * self.scale < UNLIMITED
                for rate in {span.quality.rate for span in spans}
            ):
                self.remarks.add(
                    "rates played above 1 Gbit/s may miss their calibration, unless --rate lowers them",
                    tidy.link(pair),
                )
        for name in self.starter.nodes:
            self.remarks.add(f"added nodes that the role {self.request.role} needs", name)

    def _end(self) -> Decimal:
        """When the last contact opens or closes, in the window's time."""
        every = (span for spans in self._named(self.actual).values() for span in spans)
        last = max((span.end if span.end < UNLIMITED else span.start for span in every), default=ZERO)
        if self.request.window and not last:
            self.remarks.add("--window has no effect, since no link opens or closes")
        elif last and self.window.start >= last:
            raise BadInput(f"--window {self.request.window}: the plan ends at {spelling.time(last)}")
        return max(min(last, self.window.end) - self.window.start, ZERO)

    def _remark_on_length(self, length: Decimal) -> None:
        played = length / self.scale
        if played > LONGEST_TIMELINE:
            self.remarks.add(
                f"the plan lasts {spelling.length(played)}, and a run stops after 30 d. {SHORTEN}"
            )
        elif played > LONG_RUN:
            self.remarks.add(f"a run takes {spelling.length(played)}. {SHORTEN}")

    def _heading(self, links: Links) -> Entry:
        for name, value in self.params.items():
            if name in links.params:
                raise BadInput(f"--with: ${name} is already the links' {name}; choose another name")
            self.remarks.add(f"the nodes take the parameter ${name}, {spell(value)}")
        return {
            "secbed": FORMAT,
            "title": re.sub(r"^\$", "$$", self.request.file.stem),
            "description": f"Imported from {self.actual.kind}",
            "params": links.params | self.params,
            "time_scale": self.scale != 1 and self.scale,
        }

    def _simulated(self, simulation: Simulation, links: Links) -> Entry:
        if self.window.start:
            raise BadInput("--window: a simulation starts in its steady state, so give only a length")
        if self.starter.nodes or "{node}" in str(self.options):
            raise BadInput(
                f"{self.request.file}: its nodes come in groups, so their options cannot hold {{node}}"
            )
        end = min(simulation.end, self.window.end)
        flows = [flow._replace(end=min(flow.end, end)) for flow in simulation.flows if flow.start < end]
        self._remark_on_length(end)
        if simulation.warmup >= end:
            self.remarks.add("dropped the reports' warm-up, which is as long as the run")
        built = Simulated(simulation._replace(flows=flows, end=end), self.names, self.starter, self.remarks)
        options = fill(self.options, {"wait": spelling.time(end + SPARE * self.scale)})
        with self._errors_in(self.request.file):
            nodes = built.nodes(self.request.role, options)
        return self._heading(links) | {
            "warmup": 0 < simulation.warmup < end and spelling.time(simulation.warmup),
            "nodes": nodes,
            "links": built.links(links.references),
            "timeline": built.events(),
        }

    def _routing(self) -> Entry:
        """A role that relays has routes of its own. Any other speaks IP, and expects a topology to carry it."""
        forwards = self.actual.is_topology and not Roles(UNSAVED)[self.request.role].relays
        if forwards:
            self.remarks.add("nodes forward IP, by `routing: shortest-path`")
        if self.actual.routes_by_delay:
            self.remarks.add("routes take the least delay, by `route_cost: delay`")
        is_large = self.actual.is_topology and not forwards and len(self.names) > LARGE
        if is_large:
            self.remarks.add("nodes get only their cheapest route to each prefix, by `next_hops: 1`")
        return {
            "next_hops": is_large and 1,
            "routing": forwards and "shortest-path",
            "route_cost": self.actual.routes_by_delay and "delay",
        }

    def _scenario(self, links: Links, actual: Spans, length: Decimal) -> Entry:
        starter, every = self.starter, list(self.names.values())
        end = min(length, LONGEST_TIMELINE * self.scale)
        routing = self._routing()
        reach = "path" if routing["routing"] and starter.reach == "link" else starter.reach
        trip = traffic.find(actual, reach, self.scale) if starter.exchange else None
        trip = trip if trip and trip.start / self.scale <= LONGEST_TIMELINE else None
        self._remark_on_length(max(length, trip.end) if trip else length)
        route = trip.nodes if trip else every[:1]
        centre = route[len(route) // 2]
        cut_off = self._cut_off(actual, centre)
        trip = None if cut_off.keys() & route else trip
        known = {
            "nodes": [name for name in every if name not in cut_off],
            "source": route[0],
            "centre": centre,
            "target": route[-1],
            "start": spelling.time(trip.start if trip else ZERO),
            "wait": spelling.time(max(end, trip.end if trip else ZERO) + SPARE * self.scale),
            "second": spelling.time(self.scale),
            "often": f"{spelling.number(Decimal(f'{10 / self.scale:.12g}'))}/s",
        }
        if not trip:
            why = (
                "no two nodes are in contact both ways for long enough"
                if starter.exchange
                else "the role has no starter"
            )
            self.remarks.add(f"the timeline sends no traffic, since {why}")
        events = fill(starter.exchange, known) if trip else []
        events += [event for event in links.events if _at(event) <= float(end)]
        if end:
            events.append(
                {
                    "at": spelling.time(end),
                    "say": f"The {'trace' if self.actual.tracks else 'contact plan'} ends",
                }
            )
        options = {"with": self.options} if self.options else {}
        nodes = {name: {"role": self.request.role} | fill(options, known | {"node": name}) for name in every}
        places = {self.names[key]: list(place) for key, place in self.actual.places.items()}
        return (
            self._heading(links)
            | routing
            | {
                "nodes": nodes | cut_off | fill(starter.nodes, known),
                "links": [*links.entries, *fill(starter.links, known)],
                "timeline": sorted(events, key=_at),
                "expect": trip and fill(starter.expect, known),
                "picture": places.keys() == {*nodes, *starter.nodes} and {"places": places},
            }
        )

    def _cut_off(self, actual: Spans, centre: str) -> dict[str, Entry]:
        """Gives a simpler role to nodes that cannot reach the services which the starter adds, such as a key generator.

        Their own role would wait for that service for ever, but the role that it includes does not need it.
        """
        if not self.starter.nodes:
            return {}
        reached = traffic.within_reach(actual, centre, self.scale)
        cut_off = [name for name in self.names.values() if name not in reached]
        base = (
            [self.starter.cut_off] if self.starter.cut_off else Roles(UNSAVED)[self.request.role].include[:1]
        )
        what = f"nodes that cannot reach {', '.join(self.starter.nodes)} at the start"
        if cut_off and not base:
            raise BadInput(
                f"{self.request.file}: --role {self.request.role} cannot run on {what}, such as {cut_off[0]}"
            )
        for name in cut_off:
            self.remarks.add(f"{what} run only {base[0]}", name)
        return {name: {"role": base[0]} for name in cut_off}

    def _check(self, scenario: Entry, text: str, pairs: int) -> None:
        file = self.request.file
        if pairs > limits.LINKS:
            raise BadInput(f"{file}: its {pairs} linked pairs are past the limit of {limits.LINKS}")
        if len(text.encode()) > limits.FILE_BYTES:
            raise BadInput(
                f"{file}: the scenario would be past the size limit of {limits.FILE_BYTES} bytes. "
                "Keep a part with --window"
            )
        # Reading the text back takes longer than all else, and only an error needs its lines.
        with suppress(BadInput):
            Experiment(Source(str(UNSAVED), document.as_read(scenario))).check()
            return
        try:
            Experiment(UNSAVED, text=text).check()
        except BadInput as error:
            found = re.match(rf"{UNSAVED}:(\d+): (.*)", str(error), re.DOTALL)
            if not found:
                raise
            entry = text.split("\n")[int(found[1]) - 1].strip()[:200]
            hint = f". {SHORTEN}" if "past the limit" in found[2] else ""
            raise BadInput(f"{file}: the scenario would be refused at `{entry}`: {found[2]}{hint}") from error


def _at(event: Entry) -> float:
    return units.parse(event["at"], "s")
