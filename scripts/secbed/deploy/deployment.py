"""From a scenario and its hosts' addresses to what every host runs."""

import itertools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from secbed.common.errors import BadInput, unknown
from secbed.deploy import compiler, selection
from secbed.deploy.hosts import LOOPBACK, Hosts
from secbed.deploy.model import Host, Monitor, Target
from secbed.deploy.placeholders import Site
from secbed.plan.compiler import Experiment

# Each program and each Prometheus has a port of its own from here on, so that nodes can share a machine.
FIRST_PORT = 19000
LONGEST_NAME = 32


@dataclass(frozen=True)
class Choices:
    """The arguments of `secbed.deploy`."""

    name: str | None
    hosts: Mapping[str, str]
    listen: Mapping[str, str]
    files: Mapping[str, str]
    options: Mapping[str, Any]
    without: Iterable[str]
    without_attackers: bool
    monitor: str | None


def compile_(experiment: Experiment, choices: Choices) -> tuple[list[Host], dict[str, str]]:
    """Gives the hosts, and why each other node is left out."""
    every = list(experiment.default_plan().nodes)
    nodes, left_out = selection.select(
        experiment, choices.options, choices.without, choices.without_attackers
    )
    addresses = Hosts(every, choices.hosts, choices.listen, choices.files)
    site = Site(_name(experiment, choices.name), nodes, addresses)
    if choices.monitor is not None and choices.monitor not in site.members:
        raise BadInput(f"--monitor: {unknown('node', choices.monitor, site.members)}")
    ports, hosts = itertools.count(FIRST_PORT), []
    sites = {node: (next(ports), next(ports)) for node in site.members}
    for node in site.members:
        with nodes.role_errors_at(node):
            hosts.append(compiler.build(site, node, ports, choices.monitor))
    _check_ports(hosts, addresses)
    for host in hosts:
        host.needed_by = [it.node for it in hosts if host.node in it.needs and it is not host]
        watched = [host] if choices.monitor is None else hosts if choices.monitor == host.node else []
        if targets := [target for it in watched for target in _targets(it)]:
            prometheus, grafana = sites[host.node]
            host.monitor = Monitor(f"{LOOPBACK}:{prometheus}", grafana, targets)
    return hosts, left_out


def _name(experiment: Experiment, given: str | None) -> str:
    name = re.sub(r"[^a-z0-9]+", "-", experiment.name.lower())[:LONGEST_NAME].strip("-")
    if not re.fullmatch(rf"[a-z0-9][a-z0-9-]{{0,{LONGEST_NAME - 1}}}", name if given is None else given):
        raise BadInput(f"--name: expected up to {LONGEST_NAME} small letters, digits and dashes")
    return given or name


def _check_ports(hosts: list[Host], addresses: Hosts) -> None:
    wanted = [(host, port, addresses.reach(host.node)) for host in hosts for port in host.ports]
    addresses.check()
    taken: dict[tuple[str, str, int], str] = {}
    for host, port, address in wanted:
        if (other := taken.setdefault((address, port.transport, port.number), host.node)) != host.node:
            raise BadInput(
                f"{other} and {host.node} would both listen on {port.transport} port {port.number} of {address}. "
                "A node that only its own machine needs to reach can have an address such as 127.0.0.2"
            )


def _targets(host: Host) -> list[Target]:
    return [
        Target(daemon.metrics, {"node": host.node, "role": host.role, "program": daemon.name})
        for daemon in host.daemons
        if daemon.metrics
    ]
