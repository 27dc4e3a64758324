"""Chooses the nodes to deploy, and refuses what belongs in the testbed alone."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import networkx as nx

from secbed.common.errors import BadInput, unknown
from secbed.formats import fields
from secbed.formats.scenario import Link, Node, Routing, Scenario
from secbed.plan.commands import spell
from secbed.plan.compiler import DEFAULT_SEED, Experiment
from secbed.plan.context import Context
from secbed.plan.network import Network
from secbed.plan.nodes import Nodes

LISTED = 20


def select(
    experiment: Experiment, options: Mapping[str, Any], without: Iterable[str], without_attackers: bool
) -> tuple[Nodes, dict[str, str]]:
    """The nodes that remain, in real time, and why each of the others does not."""
    scenario = experiment.scenario(experiment.space.default)
    whole = _nodes(experiment, scenario.model_copy(update={"time_scale": 1}))
    context = whole.context
    left_out = dict.fromkeys(_expand(context, without, "--without"), "as asked")
    given = {name: dict(member.spec.options) for name, member in context.members.items()}
    for key, value in options.items():
        group, _, option = key.partition(".")
        for name in _expand(context, [group], f"--with {key}"):
            if option not in (declared := context.members[name].role.options):
                raise BadInput(f"--with {key}: {unknown('option', option, declared)}")
            given[name][option] = value
    whole = _nodes(experiment, _reduced(whole, given, {}))
    given = {name: dict(member.spec.options) for name, member in whole.context.members.items()}

    pictured = context.expand(scenario.picture.attackers, ("picture", "attackers"))
    refusals: list[str] = []
    for name in [name for name in context.members if name not in left_out]:
        role = context.members[name].role
        with whole.role_errors_at(name):
            attack = _attack(whole, name) or (name in pictured and "the scenario lists it as an attacker")
            faults = list(_faults(whole, name))
        if attack and without_attackers:
            left_out[name] = "an attacker"
        elif attack:
            refusals.append(f"{name}: {attack}. Leave it out with --without-attackers")
        elif faults:
            refusals += [f"{name}: {fault}" for fault in faults]
        elif not (role.deploy.programs or role.deploy.commands or role.deploy.keys):
            left_out[name] = "it runs nothing"
    if refusals:
        more = [f"and {len(refusals) - LISTED} more"] if len(refusals) > LISTED else []
        raise BadInput(
            "\n  ".join([f"{experiment.path} cannot be deployed as it is:", *refusals[:LISTED], *more])
        )
    if len(left_out) == len(context.members):
        raise BadInput(f"{experiment.path}: no node is left to deploy")
    return _nodes(experiment, _reduced(whole, given, left_out)), left_out


def _nodes(experiment: Experiment, scenario: Scenario) -> Nodes:
    variant = experiment.space.default
    context = Context(experiment.source, scenario, experiment.roles, DEFAULT_SEED, False, variant)
    return Nodes(context, Network(context), 0)


def _expand(context: Context, names: Iterable[str], flag: str) -> list[str]:
    names, known = list(names), context.groups | context.members
    for name in names:
        if name not in known:
            raise BadInput(f"{flag}: {unknown('node', name, known)}")
    return context.expand(names, ())


def _attack(nodes: Nodes, name: str) -> str | None:
    attacker, options = nodes.context.members[name].role.deploy.attacker, nodes.placeholders(name).options
    if attacker is True:
        return f"the role {nodes.context.role_name(name)} is an attacker"
    option = next((option for option in attacker or [] if options.get(option)), None)
    return option and f"the option {option}: {spell(options[option])} makes it an attacker"


def _faults(nodes: Nodes, name: str) -> Iterator[str]:
    member, options = nodes.context.members[name], nodes.placeholders(name).options
    role, leave = member.role, f"leave it out with --without {name}"
    if not member.spec.role:
        yield f"it has no role. Write one with a `deploy` section, or {leave}"
    elif role.testbed_only:
        yield f"the role {role.testbed_only} has no `deploy` section. Choose another role, or {leave}"
    elif role.net_admin:
        yield f"its role has `net_admin`, and deployed programs get no privilege. Choose another role, or {leave}"
    for option, allowed in role.deploy.only.items():
        if option not in role.options:
            raise ValueError(unknown("option", option, role.options))
        values = [spell(value) for value in fields.listed(options.get(option, []))]
        if not {*values} <= {*allowed}:
            remedy = f"must be {' or '.join(allowed)}" if allowed else "must not be set"
            usable = [value for value in allowed if value in (role.options[option].choices or allowed)]
            how = (
                f"as with --with {name}.{option}={usable[0] if allowed else 'null'}"
                if usable or not allowed
                else f"which the role {member.spec.role} does not offer"
            )
            yield (
                f"the option {option}: {', '.join(values)} weakens a defence or is for experiments alone. "
                f"It {remedy}, {how}"
            )


def _reduced(nodes: Nodes, given: Mapping[str, dict[str, Any]], left_out: Mapping[str, str]) -> Scenario:
    """The scenario with each replica by itself, and with no more of a link than routes and peers need."""
    context = nodes.context
    kept = {
        name: _node(nodes, name, given[name], left_out) for name in context.members if name not in left_out
    }
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(context.members)
    for it in nodes.network.directions():
        graph.add_edge(it.source, it.target, cost=it.shape.cost, delay=it.shape.delay, rate=it.shape.rate)
    for name in left_out:
        if context.members[name].role.relays:
            _bypass(graph, name)
        graph.remove_node(name)
    links = [
        Link.model_construct(source=source, target=target, **{k: v for k, v in link.items() if v})
        for source, target, link in graph.edges(data=True)
    ]
    unrouted = Routing(protocol="none")
    return context.scenario.model_copy(
        update={"nodes": kept, "links": links, "route_cost": "cost", "routing": unrouted}
    )


def _bypass(graph: "nx.DiGraph[str]", name: str) -> None:
    """IP carries between a relay's neighbours what the relay did."""
    for source, target in itertools.product([*graph.predecessors(name)], [*graph.successors(name)]):
        if source != target and not graph.has_edge(source, target):
            first, second = graph[source][name], graph[name][target]
            graph.add_edge(
                source,
                target,
                cost=first["cost"] + second["cost"],
                delay=first["delay"] + second["delay"],
                rate=min(filter(None, [first["rate"], second["rate"]]), default=None),
            )


def _node(nodes: Nodes, name: str, given: dict[str, Any], left_out: Mapping[str, str]) -> Node:
    context, options = nodes.context, dict(given)
    member = context.members[name]
    for key, option in member.role.options.items():
        value = option.default if given.get(key) is None else given[key]
        if option.type not in ("node", "nodes") or value is None:
            continue
        named = context.expand(
            [fields.text(it) for it in fields.listed(value)], ("nodes", member.group, "with", key)
        )
        options[key] = [node for node in named if node not in left_out]
        if named and not options[key] and (option.type == "node" or option.default is None):
            raise BadInput(
                f"{name}: the option {key} names {', '.join(named)}, which is left out. "
                f"Name another with --with {name}.{key}=NODE, or leave {name} out too"
            )
    return member.spec.model_copy(update={"count": None, "options": options})
