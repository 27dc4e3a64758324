"""Writes an imported scenario as YAML, with a node, link or event on one line wherever it fits.

By hand, since a library's emitter takes half a minute for 100,000 contacts.
"""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from typing import Any

from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.resolver import VersionedResolver

from secbed.formats.source import Integer, Real
from secbed.importers import spelling

WIDTH = 110

_PLAIN = re.compile(r"[\w$/]([\w$/.%+=()' -]*[\w$/.%+=()'-])?")
_DURATION = re.compile(r"[0-9.]+m?s")
# YAML 1.1 would misread more, such as a node called `no`, and many tools still use it.
_RESOLVERS = [VersionedResolver(version=version) for version in ((1, 1), (1, 2))]
_ESCAPES = {'"': '\\"', "\\": "\\\\", "\n": "\\n", "\t": "\\t"}


def dump(scenario: Mapping[str, Any], comments: Mapping[str, str]) -> str:
    """`comments` go beside the nodes of those names."""
    lines = []
    for key, value in scenario.items():
        if key == "nodes":
            lines.append("nodes:")
            for name, node in value.items():
                comment = f" # {_one_line(comments[name])}" if name in comments else ""
                lines.append(f"  {_flow(name)}: {_flow(node)}{comment}")
        elif isinstance(value, list):
            lines += [f"{key}:", *(line for item in value for line in _entry(item))]
        else:
            lines.append(f"{key}: {_flow(value)}")
    return "\n".join(lines) + "\n"


def as_read(value: Any) -> Any:
    """What reading the text would give."""
    if isinstance(value, dict):
        return {key: item if isinstance(item, str) else as_read(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(as_read, value)]
    return _number(spelling.number(value)) if isinstance(value, Decimal) else value


@lru_cache(maxsize=1024)
def _number(text: str) -> Any:
    number = Real(text) if "." in text else Integer(text)
    number.text = text
    return number


def _entry(item: Any) -> Iterator[str]:
    """A long entry gets a line for each key, and a long list in it a line for each item."""
    if not isinstance(item, dict) or _fits(item):
        yield f"  - {_flow(item)}"
        return
    for index, (key, value) in enumerate(item.items()):
        start = f"  {' ' if index else '-'} {_flow(key)}:"
        if isinstance(value, list) and not _fits(value):
            yield start
            yield from (f"      - {_flow(each)}" for each in value)
        else:
            yield f"{start} {_flow(value)}"


def _fits(value: dict[str, Any] | list[Any]) -> bool:
    """Without its quotes, Python's notation is about as long as YAML's flow style."""
    parts = value.values() if isinstance(value, dict) else [value]
    is_long = any(isinstance(part, list) and len(part) > WIDTH for part in parts)
    return not is_long and len(str(value).replace("'", "")) <= WIDTH - len("  - ")


def _flow(value: Any) -> str:
    if isinstance(value, str):
        return value if _DURATION.fullmatch(value) else _text(value)
    if isinstance(value, dict):
        return "{" + ", ".join([f"{_flow(key)}: {_flow(item)}" for key, item in value.items()]) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    # A number from a starter file or from `--with` keeps the spelling that it had there.
    return spelling.number(value) if isinstance(value, Decimal) else str(value)


@lru_cache(maxsize=4096)
def _text(value: str) -> str:
    tags = (resolver.resolve(ScalarNode, value, (True, False)) for resolver in _RESOLVERS)
    if _PLAIN.fullmatch(value) and all(tag == "tag:yaml.org,2002:str" for tag in tags):
        return value
    escaped = (
        _ESCAPES.get(each) or (each if each.isprintable() else f"\\U{ord(each):08x}") for each in value
    )
    return f'"{"".join(escaped)}"'


def _one_line(text: str) -> str:
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())
