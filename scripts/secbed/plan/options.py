"""Checks the options under `with` against their declarations, and converts them for programs."""

import ast
import os
import posixpath
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from secbed.common import units
from secbed.common.errors import unknown
from secbed.formats import fields
from secbed.formats.role import Option
from secbed.formats.source import Location
from secbed.plan.commands import PROJECT
from secbed.plan.context import Context

A_NEIGHBOUR = "a neighbour"  # no node has a space in its name

_UNITS: dict[str, units.Unit] = {
    "integer": "number",
    "number": "number",
    "duration": "s",
    "timeout": "s",
    "frequency": "1/s",
    "rate": "bit/s",
    "size": "B",
    "ratio": "ratio",
}


def resolve(
    context: Context,
    declared: Mapping[str, Option],
    given: Mapping[str, Any],
    at: Location,
    round_trip: float,
) -> dict[str, Any]:
    """Every option that has a value. `round_trip` is what links may add to a timeout."""
    for name in given:
        if name not in declared:
            raise context.error((*at, "with", name), unknown("option", name, declared))
    values: dict[str, Any] = {}
    for name, option in declared.items():
        value = option.default if given.get(name) is None else given[name]
        if value is None and not option.optional:
            raise context.error((*at, "with"), f"the option '{name}' ({option.type}) is missing under 'with'")
        if value is None:
            continue
        try:
            convert = _convert if option.default_key is None else _map
            values[name] = convert(context, option, value, (*at, "with", name))
        except ValueError as error:
            raise context.error((*at, "with", name), f"{name}: {error}") from error
        if option.type == "timeout" and option.default_key is None:
            values[name] += round_trip
    return values


def _map(context: Context, option: Option, value: Any, at: Location) -> dict[str, Any]:
    if option.type in ("texts", "node", "nodes", "timeout"):
        raise ValueError(f"an option of type {option.type} cannot be a map")
    items = value if isinstance(value, dict) else {option.default_key: value}
    for key in items:
        if items[key] is None:
            raise ValueError(f"'{key}' has no value")
    plain = option.model_copy(update={"starts_with": ""})
    return {_text(option, key): _convert(context, plain, item, at) for key, item in items.items()}


def _convert(context: Context, option: Option, value: Any, at: Location) -> Any:
    match option.type:
        case "text":
            return _text(option, value)
        case "file":
            return _file(option, fields.text(value), Path(context.source.name).parent)
        case "texts":
            return [_text(option, item) for item in fields.listed(value)]
        case "choice":
            if fields.text(value) not in option.choices:
                raise ValueError(unknown("choice", fields.text(value), option.choices))
            return fields.text(value)
        case "flag":
            if not isinstance(value, bool):
                raise ValueError(f"expected true or false, not '{value}'")
            return value
        case "node" | "nodes":
            return _nodes(context, option, value, at)
    return _quantity(option, value, context.scenario.time_scale)


def _text(option: Option, value: Any) -> str:
    if not (text := fields.text(value)).startswith(option.starts_with):
        raise ValueError(f"'{text}' must start with {option.starts_with}")
    return text


def _file(option: Option, text: str, folder: Path) -> str:
    """The file's path on the node, or a choice, which may have parameters after a slash."""
    if not text.endswith(option.suffix) or text in option.choices:
        if (word := text.partition("/")[0]) in option.choices:
            return text
        wanted = f"a file whose name ends in {option.suffix}"
        raise ValueError(
            f"{unknown('choice', word, option.choices)}, or {wanted}"
            if option.choices
            else f"expected {wanted}"
        )
    name = posixpath.normpath(text.removeprefix("{here}/"))
    if name.partition("/")[0] in ("", ".."):
        raise ValueError(f"{text} must be in the scenario's folder or below it, and be named from there")
    # Unlike Path.is_file, this is false for a name that is too long.
    if not os.path.isfile(folder / name):  # noqa: PTH113
        raise ValueError(f"there is no file {folder / name}")
    if option.suffix == ".py":
        try:
            ast.parse((folder / name).read_bytes())
        except (OSError, SyntaxError, ValueError) as error:
            raise ValueError(f"{text}: {str(error).replace('<unknown>, ', '')}") from error
    return f"{PROJECT}/{name}"


def may_name(context: Context, option: Option, node: str) -> bool:
    return not option.roles or not {context.role_name(node), *context.role_of(node).include}.isdisjoint(
        option.roles
    )


def _nodes(context: Context, option: Option, value: Any, at: Location) -> str | list[str]:
    nodes = context.expand([fields.text(item) for item in fields.listed(value)], at)
    for node in nodes:
        if not may_name(context, option, node):
            raise ValueError(
                f"{node} has the role {context.role_name(node)}, not {' or '.join(option.roles)}"
            )
    if option.type == "nodes":
        return nodes
    if len(nodes) != 1:
        hint = f"; name one, such as {nodes[0]}" if nodes else ""
        raise ValueError(f"expected one node, but this stands for {len(nodes)}{hint}")
    return nodes[0]


def _quantity(option: Option, value: Any, time_scale: float) -> float:
    unit = _UNITS[option.type]
    number = units.parse(value, unit)
    if option.min is not None and number < units.parse(option.min, unit):
        raise ValueError(f"{value} is below the limit of {option.min}")
    if option.max is not None and number > units.parse(option.max, unit):
        raise ValueError(f"{value} is past the limit of {option.max}")
    match option.type:
        case "integer" | "size" if not number.is_integer():
            raise ValueError(f"{value} is not a whole number{' of bytes' if unit == 'B' else ''}")
        case "integer" | "size":
            return int(value) if isinstance(value, int) else int(number)
        case "frequency" if number == 0:
            raise ValueError("the frequency must be above zero")
        case "frequency" | "rate":
            return number * time_scale
        case "duration":
            return number / time_scale
    return number
