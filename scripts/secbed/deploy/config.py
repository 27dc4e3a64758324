"""Fills in a role's configuration files, which are Jinja templates."""

import csv
import io
import json
from collections.abc import Iterable
from typing import Any

from jinja2 import StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment

from secbed.deploy import late
from secbed.deploy.placeholders import UNREACHABLE, Filler


def render(name: str, template: str, filler: Filler) -> str:
    jinja = SandboxedEnvironment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    jinja.filters |= {"quoted": _quoted, "csv": _row, "table": _table}
    try:
        return filler.located(jinja.from_string(template).render(_values(filler)))
    except TemplateError as error:
        raise ValueError(f"{name}: {error}") from error


def _values(filler: Filler) -> dict[str, Any]:
    site, node = filler.site, filler.node

    def options_of(other: str) -> dict[str, Any]:
        return dict.fromkeys(site.members[other].role.options) | {**filler.options_by_node[other]}

    def next_hop(prefix: str, avoiding: Iterable[str] = ()) -> str:
        if not (via := filler.next_hop([prefix], avoiding)):
            raise ValueError(f"no neighbour of {node} leads to {prefix}")
        return via

    def reach(other: str, listener: str) -> str:
        if (address := site.reach(other, listener, node)) == UNREACHABLE:
            raise ValueError(f"{other} does not listen for {node}; see the options of {other}")
        return address

    def sources(others: Iterable[str]) -> list[str]:
        return sorted({address for other in others for address in site.hosts.sources(other, node)})

    return {
        **filler.places.placeholders,
        "node": node,
        "nodes": list(site.members),
        "routes": site.nodes.routes(node, None),
        "address": lambda: site.hosts.bind(node),
        "public": late.public_text,
        "options_of": options_of,
        "next_hop": next_hop,
        "reach": reach,
        "sources": sources,
        **options_of(node),
    }


def _quoted(value: Any) -> str:
    """A string or a list as JSON writes it, which TOML and YAML read too. A literal @ must start no mark."""
    return json.dumps(value, ensure_ascii=False).replace("@", "\\u0040").replace("\x7f", "\\u007f")


def _row(cells: Iterable[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _table(text: str) -> dict[str, Any]:
    reader = csv.DictReader(io.StringIO(text.removeprefix("\ufeff")), skipinitialspace=True)
    rows = list(reader)
    if any(None in row or None in row.values() for row in rows):
        raise ValueError("a row of the table has more or fewer cells than its first line")
    return {"columns": reader.fieldnames or [], "rows": rows}
