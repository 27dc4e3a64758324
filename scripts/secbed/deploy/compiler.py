"""Works out what one node runs on its host."""

import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from secbed.deploy import config, late
from secbed.deploy.hosts import LOOPBACK
from secbed.deploy.model import Command, Daemon, Host, Port, Step
from secbed.deploy.placeholders import UNREACHABLE, Filler, Site
from secbed.formats import deployment
from secbed.run.engines import binaries, staging

# The commands of every node's scripts.
RESERVED = (
    "keys",
    "trust",
    "start",
    "stop",
    "status",
    "health",
    "reload",
    "logs",
    "run",
    "help",
    "configure",
)
LONGEST_SOCKET = 107

_LAB = re.compile(rf"(?<![\w-]){binaries.PREFIX}[a-z]+-lab(?![\w-])")


def build(site: Site, node: str, ports: Iterator[int], monitor: str | None) -> Host:
    """`ports` gives those for metrics, which `monitor` reads if it is another host."""
    filler, deploy = site.filler(node), site.deploy(node)
    files = {
        name: config.render(name, it.text, filler) for name, it in filler.applying(deploy.config).items()
    }
    host = Host(
        places=filler.places,
        role=site.nodes.context.role_name(node),
        own_image=site.nodes.images(node)[1],
        env=filler.variables(deploy.env),
        files_help=deploy.files,
        keys=_steps(filler, deploy.keys),
        config={name: late.for_file(text) for name, text in files.items()},
        configure=_steps(filler, deploy.configure),
        commands=list(_commands(site, node)),
        ports=[
            Port(filler.word(it.transport), it.port, callers, it.help) for it, callers in site.listeners(node)
        ],
        notes=filler.words(note.say for note in deploy.notes if filler.applies(note)),
    )
    for name, service in filler.applying(deploy.programs).items():
        daemon = _daemon(filler, host, name, service)
        if daemon.is_ours:
            port, bound, reached = next(ports), LOOPBACK, LOOPBACK
            if monitor not in (None, node):
                bound, reached = site.hosts.bind(node), site.hosts.reach(node)
                host.ports.append(Port("tcp", port, [str(monitor)], f"Metrics of {name}"))
            env = daemon.env | {"SECBED_METRICS": f"{bound}:{port}"}
            daemon = replace(daemon, env=env, metrics=f"{reached}:{port}")
        elif service.metrics and monitor in (None, node):
            daemon = replace(daemon, metrics=f"{LOOPBACK}:{service.metrics}")
        host.daemons.append(daemon)
    others = [argv for argv in host.argvs if all(argv is not daemon.argv for daemon in host.daemons)]
    readers = {daemon.name: [*daemon.argv, *daemon.env.values()] for daemon in host.daemons}
    host.needs = _needs(site, node, readers | {"": [*files.values(), *itertools.chain(*others)]})
    host.address = site.hosts.bind(node) if host.ports else None
    host.project = staging.named(Path(site.nodes.context.source.name).parent.resolve(), filler.named_files)
    return host


def _daemon(filler: Filler, host: Host, name: str, service: deployment.Service) -> Daemon:
    argv = _argv(filler, [*service.command, *filler.site.deploy(host.node).adds.get(name, [])])
    env = host.env | filler.variables(service.env)
    is_ours = argv[0].startswith(binaries.PREFIX) and service.control
    if any(late.is_in(word) for word in [*argv, *env.values()]):
        raise ValueError(f"the program {name} cannot take a public file's text; give it the file's path")
    if service.control:
        env["SECBED_CONTROL"] = _socket(f"{host.places.run}/{name}.control")
    if not is_ours:
        env["SECBED_SAMPLES"] = "/dev/null"
    return Daemon(
        name=name,
        argv=argv,
        env=env,
        is_ours=is_ours,
        reloads=is_ours and service.reloads,
        health=[argv[0], "health"] if is_ours else filler.words(service.ready or []),
        may_finish=service.may_finish,
        # A configuration file may come to name the folder when its user edits it.
        reads_files=bool(host.config) or any(host.places.files in it for it in [*argv, *env.values()]),
        writes_files=service.writes,
    )


def _argv(filler: Filler, templates: list[str]) -> list[str]:
    argv = filler.words(templates)
    # systemd gives a meaning, and privileges, to signs before a program's name.
    if not argv or not re.match(r"[\w/]", argv[0]):
        raise ValueError(f"'{templates[0]}' names no program")
    if lab := _LAB.search(" ".join([Path(argv[0]).name, *templates])):
        raise ValueError(f"{lab[0]} holds attackers and controls, and is never deployed")
    return argv


def _socket(path: str) -> str:
    if len(path) > LONGEST_SOCKET:
        raise ValueError(f"{path} is too long for a socket; give a shorter --name")
    return path


def _steps(filler: Filler, steps: Mapping[str, deployment.Step]) -> list[Step]:
    return [
        Step(name, _argv(filler, it.command), filler.word(it.output), filler.word(it.creates or it.output))
        for name, it in filler.applying(steps).items()
    ]


def _commands(site: Site, node: str) -> Iterator[Command]:
    for name, task in site.filler(node).applying(site.deploy(node).commands).items():
        if name in RESERVED:
            raise ValueError(f"every node has a command '{name}'; give yours another name")
        variants = {}
        for to in [other for other in site.with_role(task.to) if other != node] if task.to else [""]:
            filler = Filler(site, node, to, task.arguments)
            if not any(UNREACHABLE in word for word in filler.all_words(task.command)):
                variants[to] = _argv(filler, task.command)
        if variants:
            yield Command(name, task.help, task.arguments, variants)


def _needs(site: Site, node: str, readers: Mapping[str, list[str]]) -> list[str]:
    """`readers` has the arguments of each program, and all other text under ""."""
    pattern = re.compile(re.escape(site.places(node).placeholders["peers"]) + r"(?:/([\w-]+))?")
    published = {other: steps for other in site.members if (steps := site.publishing(other))}
    needed: set[str] = set()
    for reader, texts in readers.items():
        named = {name for text in texts for name in [*pattern.findall(text), *late.nodes_in(text)]}
        for other in sorted(named - {"", *published}):
            raise ValueError(f"{node} needs a public file of {other}, which makes none")
        if "" in named:
            # A program that reads all of {peers} wants the keys that are named after it, if there are such.
            named |= {other for other, steps in published.items() if reader in steps} or {*published}
        needed |= named
    return [other for other in site.members if other in needed]
