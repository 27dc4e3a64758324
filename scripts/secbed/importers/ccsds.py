"""The contact tables and node lists of the CCSDS DTN reference scenarios."""

import csv
import json
import re
from collections.abc import Iterator

from secbed.importers import text
from secbed.importers.model import UNLIMITED, LineError, Network, Quality, Span

# In the order of a table with no header, each with the spellings of its unit.
COLUMNS = {
    "source": (),
    "destination": (),
    "contact_start": ("s", "sec", "seconds"),
    "contact_end": ("s", "sec", "seconds"),
    "data_rate": ("bps", "bit/s", "bits/s"),
    "delay": ("s", "sec", "seconds"),
    "link_type": (),
}
REQUIRED = list(COLUMNS)[:6]
DELIMITERS = ";\t,|"

Row = tuple[int, list[str]]


def recognises(content: str) -> bool:
    return _layout(content) is not None


def read(content: str) -> Network:
    network = Network("a CCSDS contact table")
    delimiter, (first, header) = _layout(content) or (",", (1, []))
    columns = _columns(header, first)
    table = []
    for line, cells in _rows(content, delimiter):
        if line < first and _is_header(header):
            network.remarks.add("dropped lines above the header", line)
        elif not _is_header(cells):
            if len(cells) > max(len(header), len(COLUMNS)):
                raise LineError(
                    line, f"the row has {len(cells)} cells, which is more than the table's columns"
                )
            table.append((line, dict.fromkeys(COLUMNS, "") | dict(zip(columns, cells, strict=False))))
    if not table:
        raise LineError(first, "no contacts found: the table has only its header")
    numbers = text.Numbers(row[name] for _, row in table for name in REQUIRED[2:])
    for line, row in table:
        for name in ("source", "destination"):
            if not row[name]:
                raise LineError(line, f"the {name} is missing")
        start, rate, delay = (numbers.read(row[n], n, line) for n in ("contact_start", "data_rate", "delay"))
        end = numbers.signed(row["contact_end"], "contact_end", line)
        span = Span(start, UNLIMITED if end == -1 else end, Quality(rate, delay), row["link_type"])
        if not rate:
            network.remarks.add("dropped contacts with a rate of 0", line)
        network.add_contact(row["source"], row["destination"], span if rate else None, line)
    return network


def read_nodes(content: str) -> list[str]:
    try:
        entries = json.loads(content)
    except json.JSONDecodeError as error:
        raise LineError(error.lineno, f"broken JSON: {error.msg}") from error
    except (RecursionError, ValueError) as error:
        raise LineError(1, "broken JSON: a value is too large or nests too deeply") from error
    if not isinstance(entries, list) or not all(isinstance(e, dict) and e.get("node_label") for e in entries):
        raise LineError(1, "expected a CCSDS nodes.json: a list whose entries each have a node_label")
    return [str(entry["node_label"]).strip().lower() for entry in entries]


def _layout(content: str) -> tuple[str, Row] | None:
    """The delimiter, and the header or else the first contact."""
    head = "\n".join(whole for line, whole in text.lines(content[:65536]) if line <= 200)
    found = [
        (delimiter, (line, cells))
        for delimiter in DELIMITERS
        for line, cells in _rows(head, delimiter)
        if _is_header(cells) or _is_contact(cells)
    ]
    return min(found, key=lambda entry: (not _is_header(entry[1][1]), entry[1][0]), default=None)


def _rows(content: str, delimiter: str) -> Iterator[Row]:
    for line, whole in text.lines(content.lower()):
        try:
            cells = next(csv.reader([whole], delimiter=delimiter, skipinitialspace=True), [])
        except csv.Error as error:
            raise LineError(line, f"broken CSV: {error}") from error
        kept = []
        for cell in cells:
            value, *comment = re.split(r"(?:^|\s)#", cell, maxsplit=1)
            kept.append(value.strip())
            if comment:
                break
        while kept and not kept[-1]:
            kept.pop()
        if kept:
            yield line, kept


def _name_and_unit(cell: str) -> tuple[str, str]:
    name, _, unit = cell.replace("[", "(").partition("(")
    return re.sub(r"[\s_-]+", "_", name.strip()), unit.strip(")] ")


def _is_header(cells: list[str]) -> bool:
    return len({_name_and_unit(cell)[0] for cell in cells} & COLUMNS.keys()) >= 4


def _is_contact(cells: list[str]) -> bool:
    return (
        len(cells) in (6, 7) and all(map(text.is_number, cells[2:6])) and cells[1] not in ("contact", "range")
    )


def _columns(header: list[str], line: int) -> list[str]:
    if not _is_header(header):
        return list(COLUMNS)
    names = []
    for name, unit in map(_name_and_unit, header):
        if unit and COLUMNS.get(name) and unit not in COLUMNS[name]:
            raise LineError(line, f"{name} is in {text.quoted(unit)}, but the format has {COLUMNS[name][0]}")
        if name in COLUMNS and name in names:
            raise LineError(line, f"the column {name} is there twice")
        names.append(name)
    for name in REQUIRED:
        if name not in names:
            raise LineError(line, f"the column {name} is missing")
    return names
