"""Turns each node's role and options into the commands that it runs."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from secbed.common.errors import unknown
from secbed.formats import role as roles
from secbed.formats.role import WATCHED, ImageChoice, Role, is_own_image
from secbed.formats.scenario import UNLIMITED
from secbed.plan import contacts, options
from secbed.plan.commands import FOLDERS, Later, Placeholders
from secbed.plan.context import Context
from secbed.plan.hops import Hop, Hops
from secbed.plan.model import ANY_SCHEME, Announcements, Node, Program, Route, Watch
from secbed.plan.network import Network
from secbed.plan.routes import Tables, of_scheme

SMALLEST_MEMORY = 16 * 2**20
# With more nodes times prefixes, a plan does not spell out its programs' routes.
SPELT_ROUTES = 10_000

_CIRCULAR = re.compile(r"\{(route\.|announces\.|address\})")
_SELECTOR = re.compile(r"([a-zA-Z_:][\w:]*)(?:\{(.*)\})?")
_LABEL = re.compile(r'\s*(\w+)\s*=\s*("(?:[^"\\]|\\.)*")\s*,?')


class Nodes:
    def __init__(self, context: Context, network: Network, round_trip: float) -> None:
        self.context = context
        self.network = network
        self.reads_contacts = False
        by_group = {
            group: options.resolve(
                context, context.role_of(group).options, spec.options, ("nodes", group), round_trip
            )
            for group, spec in context.scenario.nodes.items()
        }
        self._options = {name: by_group[member.group] for name, member in context.members.items()}
        self._hops = Hops(network)
        self.routes = cache(lambda name, scheme: self._tables.routes(name, scheme or ANY_SCHEME))
        self._of_group = cache(self._find_shared)
        self.defers_routes = False
        self.announced = cache(self._find_announced)

    def placeholders(self, name: str, may_defer: bool = False) -> Placeholders:
        builtin: dict[str, Any] = {
            "node": lambda: name,
            "seed": lambda: self.context.derive_seed("node", name),
            "neighbours": lambda: sorted(self.network.graph[name]),
            "neighbours.cost": lambda: [
                self.network.cost(name, to) for to in sorted(self.network.graph[name])
            ],
            "contacts": self._contacts_file,
        }
        role = self.context.members[name].role
        builtin |= self._routing(name, ANY_SCHEME, may_defer)
        for scheme in role.relays if isinstance(role.relays, list) else []:
            builtin |= self._routing(name, scheme, may_defer)
            builtin[f"announces.{scheme}"] = partial(self._announced_by, name, scheme)
        is_own = not self.context.members[name].spec.role
        return Placeholders(builtin, role.options, self._options[name], self._options, role.net_admin, is_own)

    def programs(self, name: str) -> dict[str, roles.Program]:
        """Those of its role's programs that the node runs, given its options."""
        holds, declared = self.placeholders(name).holds, self.context.members[name].role.programs
        with self.role_errors_at(name):
            return {label: program for label, program in declared.items() if holds(program.when)}

    @contextmanager
    def role_errors_at(self, name: str) -> Iterator[None]:
        """Reports a fault in a role file at the node that uses the role."""
        member = self.context.members[name]
        try:
            yield
        except ValueError as error:
            role_file = self.context.roles.files.get(member.spec.role or "", "its command")
            raise self.context.error(("nodes", member.group), f"in {role_file}: {error}") from error

    def build(self, name: str, under_test: bool) -> Node:
        member = self.context.members[name]
        role, spec = member.role, member.spec
        if spec.memory is not None and spec.memory < SMALLEST_MEMORY:
            raise self.context.error(("nodes", member.group, "memory"), "a node needs at least 16MiB")
        fill = self.placeholders(name).command
        running, deferring = self.programs(name), self.placeholders(name, may_defer=True).command
        as_image = bool(spec.image and not spec.role)
        with self.role_errors_at(name):
            image, own_image = self.images(name)
            of_programs = [arguments for program in running.values() for arguments in program.setup]
            setup = [fill(arguments) for arguments in (*role.setup, *of_programs)]
            programs = [
                Program(
                    name=label,
                    command=deferring(program.command).model_copy(
                        update={"as_image": as_image, "env": fill([], program.env).env}
                    ),
                    footprint=program.footprint,
                    metrics=program.metrics,
                    may_finish=program.may_finish,
                    control=program.control,
                    ready=fill(program.ready, program.env) if program.ready else None,
                )
                for label, program in running.items()
            ]
            watches, keeps_sweep_folder = self._of_group(member.group)
            return Node(
                role=self.context.role_name(name),
                image=image,
                own_image=own_image,
                machine=spec.machine,
                setup=setup,
                setup_deadline=role.setup_deadline,
                programs=programs,
                watches=watches,
                keeps_sweep_folder=keeps_sweep_folder,
                net_admin=role.net_admin,
                ipv6_loopback=role.ipv6_loopback,
                uplink=None if spec.uplink == UNLIMITED else spec.uplink * self.context.scenario.time_scale,
                cpus=spec.cpus,
                memory=None if spec.memory is None else int(spec.memory),
                pin=spec.pin,
                under_test=under_test,
            )

    @cached_property
    def announcements(self) -> Announcements:
        roles = {name: member.role for name, member in self.context.members.items()}
        schemes = {
            scheme for role in roles.values() if isinstance(role.relays, list) for scheme in role.relays
        }
        relays = {
            scheme: [name for name in roles if roles[name].carries(scheme)] for scheme in sorted(schemes)
        }
        relays[ANY_SCHEME] = [name for name in roles if roles[name].carries(None)]
        return Announcements(
            prefixes=self.announced(), relays=relays, next_hops=self.context.scenario.next_hops
        )

    @cached_property
    def _tables(self) -> Tables:
        graph = self.network.graph
        costs = {(a, b): self.network.cost(a, b) for a in graph for b in graph[a]}
        return Tables(graph, costs, self.announcements)

    @cached_property
    def _is_large(self) -> bool:
        return len(self.context.members) * sum(map(len, self.announced().values())) > SPELT_ROUTES

    def _find_shared(self, group: str) -> tuple[list[Watch], bool]:
        role = self.context.role_of(group)
        return _watches(role), "{sweep}" in role.model_dump_json()

    def _routing(self, name: str, scheme: str, may_defer: bool) -> dict[str, Callable[[], Any]]:
        stem = "route" if scheme == ANY_SCHEME else f"route.{scheme}"

        def column(field: str) -> Later | list[Any]:
            if may_defer and self._is_large:
                self.defers_routes = True
                return Later(f"route[{scheme}].{field}")
            return [getattr(route, field) for route in self.routes(name, scheme)]

        def neighbours() -> list[str]:
            every = sorted(self.network.graph[name])
            # Each leads at least to its own prefix, which spares a large network its tables.
            if self._is_large and all(self._announced_by(other, scheme) for other in every):
                return every
            return sorted({route.via for route in self.routes(name, scheme)})

        def hops() -> list[Hop]:
            return [self._hops.to(name, via) for via in neighbours()]

        return {
            **{f"{stem}.{field}": partial(column, field) for field in Route._fields},
            f"{stem}.neighbours": neighbours,
            f"{stem}.rate": lambda: [hop.rate for hop in hops()],
            f"{stem}.delay": lambda: [hop.delay for hop in hops()],
            f"{stem}.window": lambda: [hop.window for hop in hops()],
        }

    def _contacts_file(self) -> str:
        self.reads_contacts = True
        return f"{FOLDERS['peers']}/{contacts.PUBLISHER}/{contacts.FILE}"

    def images(self, name: str) -> tuple[str, str | None]:
        """A target of our Dockerfile, and the user's image that replaces it if there is one."""
        member = self.context.members[name]
        if member.spec.image:
            return "layer", _located(member.spec.image, Path(self.context.source.name))
        image = self._image(name, member.role)
        if not is_own_image(image):
            return image, None
        return "layer", _located(image, self.context.roles.files[member.spec.role or ""])

    def _image(self, name: str, role: Role) -> str:
        if not isinstance(role.image, ImageChoice):
            return role.image or "node"
        choice = str(self._options[name].get(role.image.option))
        if choice not in role.image.choices:
            raise ValueError(unknown("image choice", choice, role.image.choices))
        return role.image.choices[choice]

    def _find_announced(self) -> dict[str, list[str]]:
        announced = {}
        for name, member in self.context.members.items():
            with self.role_errors_at(name):
                if any(_CIRCULAR.search(text) for text in member.role.announces):
                    raise ValueError("'announces' cannot depend on routes or addresses, or on itself")
                fill = self.placeholders(name).fill
                announced[name] = [prefix.format() for text in member.role.announces for prefix in fill(text)]
        return announced

    def _announced_by(self, name: str, scheme: str) -> list[str]:
        return of_scheme(self.announced()[name], scheme)


def _located(image: str, file: Path) -> str:
    """Makes the path of an image's folder absolute, starting from the file that names it. A tag stays as it is."""
    return str((file.parent / image).resolve()) if image.startswith((".", "/")) else image


def _watches(role: Role) -> list[Watch]:
    watches = {}
    for measure in role.measures.values():
        if measure.reduction not in WATCHED:
            continue
        selector = _SELECTOR.fullmatch(measure.series)
        if not selector or _LABEL.sub("", selector[2] or ""):
            raise ValueError(f"'{measure.series}' is not of the form metric{{label=\"value\"}}")
        watches[measure.series] = Watch(
            series=measure.series,
            metric=selector[1],
            labels=[f"{label}={value}" for label, value in _LABEL.findall(selector[2] or "")],
            counter=measure.reduction == "increase",
        )
    return list(watches.values())
