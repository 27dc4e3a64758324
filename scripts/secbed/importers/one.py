"""Traces in the syntax of the ONE simulator's StandardEventsReader."""

import re
from collections import defaultdict
from decimal import Decimal
from itertools import accumulate
from typing import NamedTuple

from secbed.importers import text
from secbed.importers.model import UNLIMITED, ZERO, LineError, Network, Pair, Quality, Span

# How many hosts follow the id in each kind of message event.
MESSAGE_EVENTS = {"c": 2, "s": 2, "de": 2, "a": 2, "dr": 1, "r": 1}
# No trace lasts three years, so a first event later than this has a Unix time.
EARLIEST_DATE = 10**8


class _Event(NamedTuple):
    time: Decimal
    line: int
    up: bool


def recognises(content: str) -> bool:
    return any(
        len(words) >= 4 and text.is_number(words[0]) and words[1] in ("conn", *MESSAGE_EVENTS)
        for _, words in text.rows(content.lower())
    )


def read(content: str) -> Network:
    network = Network("a ONE connectivity trace")
    rows = list(text.rows(content.lower()))
    numbers = text.Numbers(words[0] for _, words in rows)
    events: dict[tuple[str, str, str], list[_Event]] = defaultdict(list)
    hosts: set[int] = set()
    pairs: dict[tuple[str, str], Pair] = {}
    for line, words in rows:
        action = words[1] if words[1:] else ""
        if action == "conn" and len(words) in (5, 6):
            if words[4] not in ("up", "down"):
                raise LineError(line, f"expected up or down, not {text.quoted(words[4])}")
            if (ends := (words[2], words[3])) not in pairs:
                low, high = sorted(_host(word, line) for word in ends)
                hosts |= {low, high}
                pairs[ends] = str(low), str(high)
            event = _Event(numbers.read(words[0], "time", line), line, words[4] == "up")
            events[*pairs[ends], "".join(words[5:])].append(event)
        elif action in MESSAGE_EVENTS and len(words) >= 3 + MESSAGE_EVENTS[action]:
            hosts.update(_host(word, line) for word in words[3 : 3 + MESSAGE_EVENTS[action]])
            network.remarks.add("dropped message events, and kept their hosts", line)
        else:
            expected = "'TIME CONN HOST HOST up|down [INTERFACE]'"
            raise LineError(line, f"expected {expected}, not {text.quoted(' '.join(words))}")
    if not events:
        raise LineError(rows[0][0], "no contacts found: this ONE trace has message events, but no CONN line")
    for host in sorted(hosts):
        network.add_node(str(host))
    first = min(event.time for listed in events.values() for event in listed)
    network.origin = first if first > EARLIEST_DATE else None
    shift, unknown = network.origin or ZERO, Quality()
    for (one, other, interface), listed in events.items():
        contacts = _contacts(network, sorted(listed))
        spans = [Span(start - shift, end - shift, unknown, interface) for start, end in contacts]
        for pair in [(one, other), (other, one)]:
            network.add_contact(*pair, None, listed[0].line)
            network.spans.get(pair, []).extend(spans)
    return network


def _host(word: str, line: int) -> int:
    if not (found := re.fullmatch(r"(?:[^\d.,-]\D*)?([0-9]{1,18})(?:\.0+)?", word)):
        raise LineError(line, f"{text.quoted(word)} is no host: expected a number, such as 12 or p12")
    return int(found[1])


def _contacts(network: Network, events: list[_Event]) -> list[tuple[Decimal, Decimal]]:
    """Starts and ends. ONE closes a link at the first `down`, however often it was opened.

    Traces made from each device's own log have a `down` for every `up` instead, and there the last one counts.
    """
    was_up = [False, *(event.up for event in events)]
    opened = accumulate(was_up, max)
    nested = any(
        before and not was and not event.up
        for before, was, event in zip(opened, was_up, events, strict=False)
    )
    contacts = []
    depth, first = 0, events[0]
    for event in events:
        if event.up and depth:
            network.remarks.add("merged contacts that open a link that is open", event.line)
            depth += nested
        elif event.up:
            depth, first = 1, event
        elif not depth:
            network.remarks.add("dropped events that close a link that is closed", event.line)
        else:
            depth -= 1
            if not depth:
                contacts.append((first.time, event.time))
    if depth:
        network.remarks.add("contacts that the trace never closes stay open", first.line)
        contacts.append((first.time, UNLIMITED))
    return contacts
