"""Writes quantities and YAML as a person would, with an entry on a line wherever it fits."""

import json
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

from secbed.importers.model import UNLIMITED

WIDTH = 110

_PLAIN = re.compile(
    r"(?:[A-Za-z/$][\w/$.<>=% -]*[\w/%]|[A-Za-z]|\d[\d.]*(?:[a-df-zB%]+|[gkm]bit|/s))", re.ASCII
)
# YAML 1.1, which many tools still read, takes these for constants.
_CONSTANTS = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


def number(value: Decimal) -> str:
    return f"{value.normalize():f}"


def time(seconds: Decimal) -> str:
    return f"{number(seconds)}s"


def delay(seconds: Decimal) -> str:
    return f"{number(1000 * seconds)}ms" if seconds < 1 else time(seconds)


def rate(bits: Decimal) -> str:
    if bits == UNLIMITED:
        return "unlimited"
    prefix, factor = next(
        ((p, f) for p, f in [("g", 10**9), ("m", 10**6), ("k", 10**3)] if bits >= f), ("", 1)
    )
    return f"{number(bits / factor)}{prefix}bit"


def length(seconds: Decimal) -> str:
    """Roughly, for a remark."""
    unit, factor = next(
        ((u, f) for u, f in [("d", 86400), ("h", 3600), ("min", 60)] if seconds >= 2 * f), ("s", 1)
    )
    return f"{number(round(seconds / factor, 1))} {unit}"


def document(scenario: Mapping[str, Any], comments: Mapping[str, str]) -> str:
    """`comments` go beside the nodes of those names."""
    lines = []
    for key, value in scenario.items():
        if key == "nodes":
            lines.append("nodes:")
            for name, node in value.items():
                comment = f"  # {_printable(comments[name])}" if name in comments else ""
                lines.append(f"  {_flow(name)}: {_flow(node)}{comment}")
        elif isinstance(value, list):
            lines += [f"{key}:", *(line for item in value for line in _item(item))]
        else:
            lines.append(f"{key}: {_flow(value)}")
    return "\n".join(lines) + "\n"


def _item(item: Any) -> list[str]:
    if len(line := f"  - {_flow(item)}") <= WIDTH or not isinstance(item, dict):
        return [line]
    lines = []
    for key, value in item.items():
        if len(line := f"    {key}: {_flow(value)}") <= WIDTH or not isinstance(value, list):
            lines.append(line)
        else:
            lines += [f"    {key}:", *(f"      - {_flow(each)}" for each in value)]
    return [f"  - {lines[0].lstrip()}", *lines[1:]]


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, Decimal):
        return number(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _CONSTANTS:
        return value
    return "".join(
        each if each.isprintable() else f"\\U{ord(each):08x}"
        for each in json.dumps(value, ensure_ascii=False)
    )


def _printable(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())
