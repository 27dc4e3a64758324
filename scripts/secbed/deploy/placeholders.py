"""The placeholders of a role's `deploy` section: those of a scenario, and those for real hosts."""

import re
import secrets
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from secbed.common.errors import unknown
from secbed.deploy import late
from secbed.deploy.hosts import Hosts
from secbed.deploy.model import Places
from secbed.formats import fields
from secbed.formats.deployment import Conditional, Deploy, Listener
from secbed.plan import beside
from secbed.plan.commands import PROJECT, Placeholders
from secbed.plan.nodes import Nodes

Item = TypeVar("Item", bound=Conditional)

# Stands for a node that does not listen for this one. An argument that holds it is left out.
UNREACHABLE = secrets.token_hex(8)


class Site:
    """All nodes on their hosts."""

    def __init__(self, name: str, nodes: Nodes, hosts: Hosts) -> None:
        self.name = name
        self.nodes = nodes
        self.hosts = hosts
        self.members = nodes.context.members
        self.filler = cache(lambda node: Filler(self, node))
        self.listeners = cache(self._listeners)
        self.publishing = cache(self._publishing)

    def places(self, node: str) -> Places:
        return Places(self.name, node, self.hosts.files.get(node))

    def deploy(self, node: str) -> Deploy:
        return self.members[node].role.deploy

    def with_role(self, role: str) -> list[str]:
        context = self.nodes.context
        if role not in context.roles.files:
            raise ValueError(unknown("role", role, context.roles.files))
        return [node for node, it in self.members.items() if role in (it.spec.role, *it.role.include)]

    def reach(self, node: str, name: str, caller: str) -> str:
        """`HOST:PORT` of the node's first listener of that name that is meant for the caller."""
        for listener, callers in self.listeners(node):
            if listener.name == name and (callers is None or caller in callers):
                return f"{self.hosts.reach(node)}:{listener.port}"
        return UNREACHABLE

    def _publishing(self, node: str) -> set[str]:
        """The steps that make its public files. Those of a program's `setup` go by the program's name."""
        steps = self.filler(node).applying(self.deploy(node).keys)
        return {
            name.partition(".")[0]
            for name, it in steps.items()
            if "{public}" in " ".join([*it.command, it.output or ""])
        }

    def _listeners(self, node: str) -> list[tuple[Listener, list[str] | None]]:
        filler = self.filler(node)
        return [
            (it, filler.words([it.callers]) if it.callers else None)
            for it in self.deploy(node).listens
            if filler.applies(it)
        ]


class Filler(Placeholders):
    def __init__(self, site: Site, node: str, to: str = "", arguments: Iterable[str] = ()) -> None:
        """`to` and `arguments` are those of a command."""
        base = site.nodes.placeholders(node)
        super().__init__(base.builtin, base.declared, base.options, base.options_by_node, net_admin=False)
        self.site = site
        self.node = node
        self.to = to
        self.arguments = list(arguments)
        self.places = site.places(node)
        self.named_files: set[str] = set()

    def applies(self, item: Conditional) -> bool:
        for name in item.given:
            if name not in self.declared:
                raise ValueError(unknown("option", name, self.declared))
        return self.holds(item.when) and (not item.given or any(self.options.get(it) for it in item.given))

    def applying(self, items: Mapping[str, Item]) -> dict[str, Item]:
        return {name: item for name, item in items.items() if self.applies(item)}

    def words(self, templates: Iterable[str]) -> list[str]:
        return [word for word in self.all_words(templates) if UNREACHABLE not in word]

    def all_words(self, templates: Iterable[str]) -> list[str]:
        words = []
        for template in templates:
            address = self.site.hosts.bind(self.node) if "{address}" in template else ""
            words += [self.located(it.format(address=address)) for it in self.fill(self._direct(template))]
        return words

    def word(self, template: str | None) -> str:
        return "".join(self.words([template] if template else [])[:1])

    def variables(self, env: Mapping[str, str]) -> dict[str, str]:
        return {name: word for name, value in env.items() for word in self.words([value])}

    def located(self, text: str) -> str:
        """Notes the files beside the scenario that the text names, and leads to the host's copies."""
        context = self.site.nodes.context
        folder = Path(context.source.name).parent
        self.site.filler(self.node).named_files |= beside.named(text, folder, context, self.node)
        return text.replace(PROJECT, f"{self.places.etc}/project")

    def next_hop(self, prefixes: Iterable[str], avoiding: Iterable[str] = ()) -> str | None:
        """The cheapest neighbour that leads to one of these."""
        wanted, avoided = {*prefixes}, {*avoiding}
        routes = [it for it in self.site.nodes.routes(self.node, None) if it.prefix in wanted]
        return next((route.via for route in routes if route.via not in avoided), None)

    def _direct(self, template: str) -> str:
        """In the testbed a node's name resolves. Here a node that is reached over IP needs its address."""
        for name, option in self.declared.items():
            if option.direct:
                template = re.sub(rf"(?<!\{{peers\}}/)(?<!\{{)\{{{name}\}}", f"{{{name}.address}}", template)
        return template

    def _value(self, field: str | None) -> Any:
        field = field or ""
        name, _, rest = field.partition(".")
        if field.endswith("?"):
            return "" if self._value(field[:-1]) else None
        if "@" in field:
            nodes, _, listener = field.partition("@")
            return self._each(nodes, lambda node: self.site.reach(node, listener, self.node))
        if "<" in field:
            nodes, _, file = field.partition("<")
            return self._each(nodes, lambda node: late.public_text(node, file))
        if field.endswith(".address"):
            return self._each(field.removesuffix(".address"), self.site.hosts.reach)
        if field.endswith(".first"):
            return next(iter(fields.listed(self._value(field.removesuffix(".first")))), UNREACHABLE)
        if name in self.arguments:
            return late.argument(self.arguments.index(name) + 1, rest)
        if self.to and name == "to":
            if rest == "via":
                return self.next_hop(self.site.nodes.announced()[self.to]) or UNREACHABLE
            return self._option_of(self.to, rest) if rest else self.to
        if field == "contacts":
            raise ValueError("{contacts} counts from the start of a timeline, and a deployment has none")
        if field in self.places.placeholders and field not in self.declared:
            return self.places.placeholders[field]
        return super()._value(field)

    def _each(self, field: str, convert: Any) -> Any:
        def one(node: str) -> Any:
            if node == UNREACHABLE:
                return node
            if node not in self.site.members:
                raise ValueError(f"{{{field}}} is '{node}', which is no node")
            return convert(node)

        nodes = self._value(field)
        return [one(node) for node in nodes] if isinstance(nodes, list) else nodes and one(nodes)

    def _option_of(self, node: str, option: str) -> Any:
        """An option that the node's role has, and that is not set, leaves the argument out."""
        if option in self.site.members[node].role.options:
            return self.options_by_node[node].get(option)
        return super()._option_of(node, option)
