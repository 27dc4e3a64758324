"""Parameters: their values in each variant, and their substitution into the scenario."""

import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

from secbed.common import limits, units
from secbed.common.errors import BadInput, unknown
from secbed.formats import fields
from secbed.formats.scenario import Parameters
from secbed.formats.source import Location, Source

Params = dict[str, Any]

_REFERENCE = re.compile(r"\$([A-Za-z][\w-]*)")


def parse_setting(setting: str) -> tuple[str, Any]:
    """`NAME=VALUE` from the command line. The value is YAML if it is a list, a number or a constant."""
    name, equals, text = setting.partition("=")
    if not equals:
        raise BadInput(f"{setting}: expected NAME=VALUE")
    if not re.fullmatch(r"[\[{].*[\]}]|[\w.+-]+", text, re.DOTALL):
        return name, text
    try:
        return name, Source.parse("--set", text).data if text != "-" else text
    except BadInput:
        return name, text


class Space:
    """The variants that a scenario's `params` and `sweep` span. A parameter that the caller fixes is not swept."""

    def __init__(self, source: Source, fixed: Params, sweep: Mapping[str, list[Any]], short: bool) -> None:
        if not isinstance(source.data, dict):
            raise source.error((), "this is not a scenario: it should start with 'secbed: 1'")
        head = {key: value for key, value in source.data.items() if key in Parameters.model_fields}
        self.declared = declared = source.validate(Parameters, head)
        defaults = {name: values[0] for name, values in declared.sweep.items()} | declared.params
        for name in declared.short.keys() - defaults.keys():
            raise source.error(("short", name), unknown("parameter", name, defaults))
        for name in (fixed.keys() | sweep.keys()) - defaults.keys():
            raise BadInput(f"{source.name}: {unknown('parameter', name, defaults)}")
        fixed = (declared.short if short else {}) | fixed
        self.default: Params = defaults | fixed
        self.sweep = {
            name: values for name, values in {**declared.sweep, **sweep}.items() if name not in fixed
        }
        self.varied = {*self.sweep, *fixed}
        if math.prod(map(len, self.sweep.values())) > limits.VARIANTS:
            raise source.error(("sweep",), f"the sweep is past the limit of {limits.VARIANTS} variants")

    def values(self) -> dict[str, list[Any]]:
        """Every value that the file or the caller gives each parameter."""
        singles = (self.default, self.declared.params, self.declared.short)
        return {
            name: [
                *(each[name] for each in singles if name in each),
                *self.declared.sweep.get(name, []),
                *self.sweep.get(name, []),
            ]
            for name in self.default
        }

    def variants(self) -> list[Params]:
        combinations = itertools.product(*self.sweep.values())
        return [self.default | dict(zip(self.sweep, values, strict=True)) for values in combinations]


def substitute(source: Source, params: Params) -> dict[str, Any]:
    def visit(value: Any, at: Location) -> Any:
        if isinstance(value, dict):
            return {key: visit(item, (*at, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [visit(item, (*at, index)) for index, item in enumerate(value)]
        if not isinstance(value, str) or not value.startswith("$"):
            return value
        if not _REFERENCE.fullmatch(value):
            return value.removeprefix("$") if value.startswith("$$") else value
        if value[1:] not in params:
            raise source.error(at, unknown("parameter", value[1:], params))
        return params[value[1:]]

    return {
        key: value if key in Parameters.model_fields else visit(value, (key,))
        for key, value in source.data.items()
    }


def used(value: Any) -> set[str]:
    """The parameters that a part of a scenario refers to."""
    if isinstance(value, dict):
        conditions = value.get("when")
        return set(conditions if isinstance(conditions, dict) else ()).union(*map(used, value.values()))
    if isinstance(value, list):
        return set().union(*map(used, value))
    return set(_REFERENCE.findall(value)) if isinstance(value, str) else set()


def same(one: Any, other: Any) -> bool:
    """Whether two values of a parameter mean the same, as `10mbit` and `10 Mbit/s` do."""
    quantity = units.guess(one)
    return quantity == units.guess(other) if quantity else bool(one == other) and units.guess(other) is None


def matches(params: Params, condition: Mapping[str, Any]) -> bool:
    """A list in the condition matches itself or any of its items."""
    return all(
        any(same(params.get(name), option) for option in [wanted, *fields.listed(wanted)])
        for name, wanted in condition.items()
    )


def label(params: Params) -> str:
    return ", ".join(f"{name}={spell(value)}" for name, value in params.items())


def spell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, dict):
        return f"{{{label(value)}}}"
    return "none" if value is None else fields.text(value)
