"""Fills the placeholders in a role's commands."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from string import Formatter
from typing import Any

from secbed.common.errors import unknown
from secbed.formats.role import Option
from secbed.plan.model import Command

FOLDERS = {name: f"/run/secbed/{name}" for name in ("state", "sweep", "run", "public", "peers")}
PROJECT = "/run/secbed/project"  # where a node finds what `{here}` names; stands for the scenario's folder
# As `escape` leaves it. A shell's ${here} is no placeholder.
_OWN_HERE = re.compile(r"(?<!\$)\{\{here\}\}")


class Later(str):
    """A field of a route, which the conductor fills."""


class Placeholders:
    """What one node's commands may refer to. Raises ValueError for anything else."""

    def __init__(
        self,
        builtin: Mapping[str, Callable[[], Any]],
        declared: Mapping[str, Option],
        options: Mapping[str, Any],
        options_by_node: Mapping[str, Mapping[str, Any]],
        net_admin: bool,
        is_own: bool = False,
    ) -> None:
        """`is_own` is for a node with no role. Its commands know only `{here}`, which is the scenario's folder."""
        self.is_own = is_own
        self.net_admin = net_admin
        self.builtin = builtin
        self.declared = declared
        self.options = options
        self.options_by_node = options_by_node

    def with_options(self, declared: Mapping[str, Option], options: Mapping[str, Any]) -> "Placeholders":
        merged = {**self.declared, **declared}
        return Placeholders(
            self.builtin,
            merged,
            {**self.options, **options},
            self.options_by_node,
            self.net_admin,
            self.is_own,
        )

    def holds(self, when: Mapping[str, list[str]]) -> bool:
        """Whether each of these options has one of its listed values."""
        for name, wanted in when.items():
            if name not in self.declared:
                raise ValueError(unknown("option", name, self.declared))
            if self.declared[name].type == "choice":
                for value in sorted({*wanted} - {*self.declared[name].choices}):
                    raise ValueError(unknown("choice", value, self.declared[name].choices))
        return all(
            name in self.options and spell(self.options[name]) in wanted for name, wanted in when.items()
        )

    def command(self, arguments: list[str], env: Mapping[str, str] | None = None) -> Command:
        return Command(
            argv=[filled for argument in arguments for filled in self.fill(argument)],
            env={name: filled for name, value in (env or {}).items() for filled in self.fill(value)},
            net_admin=self.net_admin,
        )

    def fill(self, template: str) -> list[str]:
        """Fills every placeholder but `{address}`, which is known only once the node has started.

        A placeholder that stands for a list gives one string for each item. `{OPTION=VALUE}` stands
        for nothing, and gives no string unless the option has that value.
        """
        if "{" not in template and "}" not in template:
            return [template]
        parts = _parse(template)
        conditions = {field: field.partition("=") for _, field in parts if field and "=" in field}
        if not all(self.holds({name: [value]}) for name, _, value in conditions.values()):
            return []
        parts = [(literal, None if field in conditions else field) for literal, field in parts]
        values = {field: self._value(field) for _, field in parts if field not in (None, "address")}
        lengths = {len(value) for value in values.values() if isinstance(value, list)}
        if (
            len(lengths | {value.partition(".")[0] for value in values.values() if isinstance(value, Later)})
            > 1
        ):
            raise ValueError(f"'{template}' mixes lists of different lengths")
        if None in values.values():
            return []

        def piece(field: str | None, index: int) -> str:
            if field is None or field == "address":
                return "{address}" if field else ""
            value = values[field]
            if isinstance(value, Later):
                return f"{{{value}}}"
            return escape(spell(value[index] if isinstance(value, list) else value))

        count = lengths.pop() if lengths else 1
        filled = [
            "".join(escape(text) + piece(field, index) for text, field in parts) for index in range(count)
        ]
        return [_OWN_HERE.sub(PROJECT, text) for text in filled] if self.is_own else filled

    def _value(self, field: str | None) -> Any:
        field = field or ""
        name, _, other = field.partition(".")
        if name in self.declared and self.declared[name].default_key is not None:
            if other not in ("key", "value"):
                raise ValueError(f"{name} is a map, so write {{{name}.key}} or {{{name}.value}}")
            items = self.options.get(name, {})
            return list(items if other == "key" else items.values())
        if field in self.declared:
            return self.options.get(field)
        if field in FOLDERS:
            return FOLDERS[field]
        if field == "here":
            return f"{PROJECT}/roles"
        if field in self.builtin:
            return self.builtin[field]()
        if name not in self.declared or self.declared[name].type not in ("node", "nodes"):
            raise ValueError(
                unknown("placeholder", field, [*self.declared, *FOLDERS, *self.builtin, "address", "here"])
            )
        named = self.options.get(name)
        if isinstance(named, list):
            return [self._option_of(node, other) for node in named]
        return named and self._option_of(named, other)

    def _option_of(self, node: str, option: str) -> Any:
        if option not in self.options_by_node[node]:
            raise ValueError(f"the node {node} has no option '{option}'")
        return self.options_by_node[node][option]


def fields_of(template: str) -> set[str]:
    return {field for _, field in _parse(template) if field}


@lru_cache(maxsize=4096)
def _parse(template: str) -> list[tuple[str, str | None]]:
    return [(literal, field) for literal, field, _, _ in Formatter().parse(template)]


def spell(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    if "\0" in str(value):
        raise ValueError("a command cannot hold a NUL character")
    return str(value)


def escape(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
