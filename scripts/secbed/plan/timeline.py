"""Turns the timeline's events into steps."""

import random
from typing import Any

from secbed.common import limits
from secbed.common.errors import unknown
from secbed.formats.role import FAULTS, Option
from secbed.formats.scenario import AdHocAction, Event, LinkSettings
from secbed.formats.source import Location
from secbed.plan import horizon, options, topology
from secbed.plan.context import Context
from secbed.plan.measures import Measures
from secbed.plan.model import Act, Call, Fault, LinkChange, Step, Until
from secbed.plan.network import Network
from secbed.plan.nodes import Nodes

LONGEST_TIMELINE = 30 * 86400

# The keys that make each kind of event, and those that it may have besides.
_FORMS: dict[str, tuple[set[str], set[str]]] = {
    "node and do": ({"node", "do"}, {"options", "label", "unreachable", "spread"}),
    "node and set": ({"node", "set"}, set()),
    "link and set": ({"link", "set"}, set()),
    "partition": ({"partition"}, set()),
    "heal": ({"heal"}, set()),
    "until and within": ({"until", "within"}, set()),
    "say": ({"say"}, set()),
}

Located = tuple[Event, Location]


def in_order(context: Context) -> list[Located]:
    """By time. Events at the same time keep the order of the file. Those of other variants are left out."""
    events = context.scenario.timeline
    if len(events) > limits.EVENTS:
        raise context.error(("timeline",), f"the timeline is past the limit of {limits.EVENTS} events")
    located: list[Located] = [(event, ("timeline", index)) for index, event in enumerate(events)]
    for event, at in located:
        given = event.model_fields_set - {"at", "when"}
        if not any(needed <= given <= needed | allowed | {"say"} for needed, allowed in _FORMS.values()):
            raise context.error(at, f"besides 'at', an event needs exactly one of: {'; '.join(_FORMS)}")
        if (event.at + event.spread) / context.scenario.time_scale > LONGEST_TIMELINE:
            raise context.error((*at, "at"), "the timeline is past the limit of 30 days")
    happening = [(event, at) for event, at in located if context.applies(event.when, at)]
    return sorted(happening, key=lambda entry: entry[0].at)


class Timeline:
    """Link changes come first, since the longest delay decides how long actions wait for replies."""

    def __init__(self, context: Context, network: Network) -> None:
        self.context = context
        self.events = in_order(context)
        self._calls = 0
        self._killed: set[tuple[str, str]] = set()
        self._changes = {
            at: change for event, at in self.events if (change := self._change(network, event, at))
        }
        self.round_trip = network.longest_round_trip()

    def steps(self, nodes: Nodes, measures: Measures) -> list[Step]:
        steps = []
        scale = self.context.scenario.time_scale
        for event, at in self.events:
            effect: Act | Fault | LinkChange | Until | None = self._changes.get(at)
            if event.until is not None and event.within is not None:
                effect = Until(
                    condition=measures.compare(event.until, (*at, "until")), within=event.within / scale
                )
            elif event.do in FAULTS:
                effect = self._fault(nodes, event, at)
            elif event.do is not None:
                effect = self.act(nodes, event, event.label or f"#{int(at[1]) + 1}", at)
            steps.append(Step(at=event.at / scale, text=_describe(event), say=event.say, effect=effect))
        # Actions outside the timeline may come at any time.
        self._killed.clear()
        return steps

    def _change(self, network: Network, event: Event, at: Location) -> LinkChange | None:
        given = event.set.model_fields_set if event.set else set()
        if event.link and event.set:
            if not given or "uplink" in given:
                raise self.context.error(
                    (*at, "set"), f"a link can set {', '.join(LinkSettings.model_fields)}"
                )
            pairs = topology.directions_between(self.context, event.link, (*at, "link"))
            change = network.set_link(pairs, event.set, at)
        elif event.node and event.set:
            if event.set.uplink is None or given != {"uplink"}:
                raise self.context.error((*at, "set"), "a node can set only its uplink")
            nodes = self.context.expand(event.node, (*at, "node"))
            change = network.set_uplink(nodes, event.set.uplink, (*at, "set", "uplink"))
        elif event.partition is not None:
            sides = [self.context.expand(side, (*at, "partition")) for side in event.partition]
            named = [node for side in sides for node in side]
            if len(set(named)) < len(named):
                raise self.context.error((*at, "partition"), "a node cannot be on two sides of a partition")
            change = network.partition(sides)
        elif event.heal:
            change = network.partition([])
        else:
            return None
        self._count(len(change.shapes), at)
        return change

    def _fault(self, nodes: Nodes, event: Event, at: Location) -> Fault:
        if event.label:
            raise self.context.error((*at, "as"), f"{event.do} has no measures to name with 'as'")
        if event.spread:
            raise self.context.error((*at, "spread"), f"{event.do} happens on all its nodes at once")
        targets = self.context.expand(event.node or [], (*at, "node"))
        self._count(len(targets), at)
        program = None
        for node in targets:
            programs = list(nodes.programs(node))
            declared = {"program": Option(type="choice", choices=programs, optional=True)}
            program = options.resolve(self.context, declared, event.options or {}, at, 0).get("program")
            touched = {(node, name) for name in ([program] if program else programs)}
            if event.do == "kill":
                self._killed |= touched
            elif event.do == "restart":
                self._killed -= touched
        return Fault(fault=event.do or "", nodes=targets, program=program)

    def act(self, nodes: Nodes, event: Event | AdHocAction, label: str, at: Location) -> Act:
        name = event.do or ""
        targets = self.context.expand(event.node or [], (*at, "node"))
        self._count(len(targets), at)
        calls, deadline = [], 0.0
        spread = event.spread / self.context.scenario.time_scale if isinstance(event, Event) else 0
        by_role: dict[str, dict[str, Any]] = {}
        for index, node in enumerate(targets):
            role, group = self.context.members[node].role, self.context.members[node].group
            if name not in role.actions:
                faults = FAULTS if isinstance(event, Event) else ()
                raise self.context.error((*at, "do"), unknown("action", name, [*role.actions, *faults]))
            action = role.actions[name]
            seed = self.context.derive_seed("action", *at, node)
            given = event.options or {}
            chosen = {
                key: self._neighbour(nodes, node, option, seed, (*at, "with", key))
                for key, option in action.options.items()
                if option.type in ("node", "nodes") and given.get(key) == options.A_NEIGHBOUR
            }
            kind = self.context.role_name(group)
            if chosen or kind not in by_role:
                by_role[kind] = options.resolve(
                    self.context, action.options, given | chosen, at, self.round_trip
                )
            values = by_role[kind]
            program, command = action.program or next(reversed(role.programs), ""), None
            with nodes.role_errors_at(node):
                if action.command:
                    env = {"SECBED_ACTION": label, "SECBED_SEED": str(seed)}
                    command = (
                        nodes.placeholders(node)
                        .with_options(action.options, values)
                        .command(action.command, env)
                    )
                elif program not in role.programs:
                    raise ValueError(unknown("program", program, role.programs))
                elif program not in nodes.programs(node):
                    raise ValueError(f"{name} needs the program {program}, which these options do not start")
                elif (node, program) in self._killed:
                    raise self.context.error((*at, "do"), f"{node} has been killed by then; restart it first")
            calls.append(
                Call(
                    node=node,
                    seed=seed,
                    options=values,
                    program=None if command else program,
                    command=command,
                    after=spread * index / len(targets),
                )
            )
            deadline = max(deadline, horizon.deadline(action, values))
        return Act(id=label, action=name, calls=calls, deadline=deadline + spread)

    def _neighbour(self, nodes: Nodes, node: str, option: Option, seed: int, at: Location) -> str:
        able = [
            other
            for other in sorted(nodes.network.graph[node])
            if options.may_name(self.context, option, other)
        ]
        if not able:
            role = f" with the role {' or '.join(option.roles)}" if option.roles else ""
            raise self.context.error(at, f"{node} has no neighbour{role}")
        return random.Random(seed).choice(able)

    def _count(self, calls: int, at: Location) -> None:
        self._calls += calls
        if self._calls > limits.CALLS:
            raise self.context.error(
                at, f"events touch nodes and links past the limit of {limits.CALLS} times"
            )


def _describe(event: Event) -> str:
    nodes = ", ".join(event.node or [])
    if event.do:
        return f"{nodes}: {event.do}" + (f" ({event.label})" if event.label else "")
    if event.link and event.set:
        ends = " - ".join(event.link.between or []) or f"{event.link.source} > {event.link.target}"
        return f"link {ends}: {event.set.state or 'set ' + ', '.join(sorted(event.set.model_fields_set))}"
    if event.set:
        return f"{nodes}: set uplink"
    if event.partition is not None:
        return "partition " + " | ".join(", ".join(side) for side in event.partition)
    if event.until:
        return f"until {event.until}"
    return "heal" if event.heal else ""
