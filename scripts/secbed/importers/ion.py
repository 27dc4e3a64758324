"""ION contact plans, as ionrc(5) defines them."""

import heapq
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from secbed.importers import text
from secbed.importers.model import UNLIMITED, ZERO, LineError, Network, Pair, Quality, Span

USAGE = {
    "a contact": ("START END FROM TO BYTES_PER_SECOND [CONFIDENCE]", (5, 6)),
    "a range": ("START END FROM TO LIGHT_SECONDS", (5, 6)),
    "c contact": ("START FROM TO BYTES_PER_SECOND [CONFIDENCE]", (4, 5)),
    "d contact": ("START FROM TO", (3,)),
    "d range": ("START FROM TO", (3,)),
}
PONS = "belongs to the contact plans of PONS and CORE (.ccm), a dialect that is not supported"
DTNSIM = "belongs to the contact plans of DtnSim, a dialect that is not supported"
OPPORTUNISTIC = ("a ocontact", "a orange")

_DATE = re.compile(r"(\d{4})/(\d\d?)/(\d\d?)-(\d\d?):(\d\d?):(\d\d?)(?:[.,](\d{1,9}))?")
_TOOL = re.compile(r"\s*##\s*(begin|end)\s+(\w+)")


class _Time(NamedTuple):
    """Unix time if it is dated, and otherwise seconds from whenever ionadmin runs."""

    seconds: Decimal
    dated: bool = False


class _Entry(NamedTuple):
    start: _Time
    end: _Time
    value: Decimal
    line: int


class _Range(NamedTuple):
    start: Decimal
    end: Decimal
    delay: Decimal


def recognises(content: str) -> bool:
    commands = (_command(words) for _, words in text.rows(content.lower()))
    return (
        any(command in (*USAGE, *OPPORTUNISTIC, "a fixed", "m horizon") for command in commands)
        or "begin ionadmin" in content
    )


def read(content: str) -> Network:
    script = _Script(content.lower())
    network = script.network
    if not script.has_contact:
        raise LineError(1, "no contacts found: this ION file has no line that starts with 'a contact'")
    dates = [entry.start for entries in script.contacts.values() for entry in entries] + script.references
    network.origin = min((time.seconds for time in dates if time.dated), default=None)
    quality = cache(lambda rate, delay: Quality(8 * rate, delay))
    for pair, entries in script.contacts.items():
        ranges = _ranges(script, pair)
        for entry in entries:
            start, end = _interval(network, entry)
            if pair not in network.spans:
                network.add_contact(*pair, None, entry.line)
            if not entry.value:
                network.remarks.add("dropped contacts with a rate of 0", entry.line)
            elif pair[0] != pair[1]:
                for begins, ends, delay in _pieces(network, start, end, ranges, entry.line):
                    network.spans[pair].append(Span(begins, ends, quality(entry.value, delay)))
    network.labels = {key: key for key in sorted(network.labels, key=int)}
    return network


def _command(words: list[str]) -> str:
    """ionadmin goes by a verb's first letter, so people also spell it out."""
    verb = words[0][0] if words[0] in ("add", "change", "del", "delete", "quit") else words[0]
    return " ".join([verb, *words[1:2]])


class _Script:
    """Plays the commands in order, since later ones change the clock and earlier entries."""

    def __init__(self, content: str) -> None:
        self.network = Network("an ION contact plan")
        self.contacts: dict[Pair, list[_Entry]] = defaultdict(list)
        self.ranges: dict[Pair, list[_Entry]] = defaultdict(list)
        self.references: list[_Time] = []
        self._now = _Time(ZERO)
        self.has_contact = False
        self._initialised = False
        self._nodes: dict[str, str] = {}  # each spelling's number
        rows = dict(text.rows(content))
        self._numbers = text.Numbers(
            word for words in rows.values() if words[1:2] == ["contact"] for word in words
        )
        listening = True
        for line, whole in text.lines(content):
            # ionstart's files hold one script for each of ION's tools, between these comments.
            if tool := _TOOL.match(whole):
                listening, self._now = tool[1] == "end" or tool[2] == "ionadmin", _Time(ZERO)
            elif line in rows and not listening:
                self.network.remarks.add("dropped commands for other tools, or after 'q'", line)
            elif line in rows and (command := _command(rows[line])) == "q":
                listening = False
            elif line in rows:
                self._play(command, rows[line], line)

    def _play(self, command: str, words: list[str], line: int) -> None:
        arguments = words[2:]
        if command in ("a fixed", "s loop"):
            raise LineError(line, f"'{command}' {PONS}")
        if command in OPPORTUNISTIC:
            raise LineError(line, f"'{command}' {DTNSIM}")
        if command == "a contact" and len(arguments) > 6 and all(map(text.is_number, arguments[5:])):
            raise LineError(line, f"a contact with loss, delay and jitter {PONS}")
        if command in USAGE and len(arguments) not in USAGE[command][1]:
            raise LineError(
                line, f"expected '{command} {USAGE[command][0]}', not {text.quoted(' '.join(words))}"
            )
        if command == "a contact":
            self._add_contact(arguments, line)
        elif command == "a range":
            self._confidence(arguments, line)
            self.ranges[self._pair(arguments[2:4], line)].append(self._entry(arguments, "distance", line))
        elif command in USAGE:
            self._revise(command, arguments, line)
        elif words[0].startswith("@"):
            word = "".join(words).removeprefix("@")
            self._now = _Time(ZERO) if word == "0" else self._time(word, line)
            self.references.append(self._now)
        elif words[0] == "1" and words[1:] and not self._initialised:
            self._initialised = True
            self._pair([words[1], words[1]], line)
        elif words[0][0] not in "il" and _has_interval(words):
            raise LineError(line, f"{text.quoted(' '.join(words))} is no command of ION's, and would be lost")
        else:
            self._initialised |= words[0] == "1"
            self.network.remarks.add("dropped commands that add no contact or range", command[:40])

    def _add_contact(self, arguments: list[str], line: int) -> None:
        self.has_contact = True
        pair = self._pair(arguments[2:4], line)
        confidence = self._confidence(arguments, line)
        if arguments[0] == "-1":
            self.network.remarks.add("dropped registration contacts, and kept their nodes", line)
        elif arguments[1] == "0":
            self.network.remarks.add("dropped hypothetical contacts, and kept their nodes", line)
        else:
            self.contacts[pair].append(self._entry(arguments, "rate", line))
            if confidence < 1:
                self.network.remarks.add("contacts with a confidence below 1 always take place", line)

    def _confidence(self, arguments: list[str], line: int) -> Decimal:
        confidence = self._numbers.read(arguments[5], "confidence", line) if arguments[5:] else Decimal(1)
        if confidence > 1:
            raise LineError(
                line,
                f"the confidence {text.quoted(arguments[5])} is more than 1; a chance of failure in percent {DTNSIM}",
            )
        return confidence

    def _revise(self, command: str, arguments: list[str], line: int) -> None:
        if arguments[0] in ("0", "-1"):
            return
        table = self.ranges if command == "d range" else self.contacts
        entries = table.get(self._pair(arguments[1:3], line), [])
        start = None if arguments[0] == "*" else self._time(arguments[0], line)
        meant = [entry for entry in entries if start in (None, entry.start)]
        entries[:] = [entry for entry in entries if start not in (None, entry.start)]
        if command == "c contact":
            entries += [
                entry._replace(value=self._numbers.read(arguments[3], "rate", line)) for entry in meant
            ]
        done = (
            "applied changes and deletions" if meant else "dropped changes and deletions that match nothing"
        )
        self.network.remarks.add(done, line)

    def _pair(self, words: list[str], line: int) -> Pair:
        for word in words:
            if word not in self._nodes:
                if not re.fullmatch(r"[0-9]{1,20}", word):
                    raise LineError(line, f"{text.quoted(word)} is not an ION node number")
                self._nodes[word] = str(int(word))
                self.network.add_node(self._nodes[word])
        return self._nodes[words[0]], self._nodes[words[1]]

    def _entry(self, arguments: list[str], what: str, line: int) -> _Entry:
        end = _Time(UNLIMITED) if arguments[1] == "-1" else self._time(arguments[1], line)
        start = self._time(arguments[0], line)
        if start.dated == end.dated and end.seconds < start.seconds:
            raise LineError(line, "it ends before it starts")
        return _Entry(start, end, self._numbers.read(arguments[4], what, line), line)

    def _time(self, word: str, line: int) -> _Time:
        if word.startswith("+0") and re.fullmatch(r"\+0+[1-9]\d+|\+0+[89]", word):
            self.network.remarks.add("read times with a leading 0 as decimal, where ION takes octal", line)
        if word.startswith("+"):
            return _Time(self._now.seconds + self._numbers.read(word, "time", line), self._now.dated)
        if not (found := _DATE.fullmatch(word)):
            raise LineError(
                line, f"expected a time as +SECONDS or YYYY/MM/DD-HH:MM:SS, not {text.quoted(word)}"
            )
        year, month, day, hour, minute, second = map(int, found.groups()[:6])
        try:
            whole = datetime(year, month, day, hour, minute, second, tzinfo=UTC).timestamp()
        except ValueError as error:
            raise LineError(line, f"{text.quoted(word)} is no date: {error}") from error
        return _Time(Decimal(whole) + Decimal(f"0.{found[7] or 0}"), True)


def _has_interval(words: list[str]) -> bool:
    """Whether the line is shaped like a contact or a range, as a mistyped one or another dialect's is."""
    return len(words) >= 5 and any(word.startswith("+") or _DATE.fullmatch(word) for word in words[:3])


def _interval(network: Network, entry: _Entry) -> tuple[Decimal, Decimal]:
    """In seconds from the plan's earliest date, which is also taken for the time at which ionadmin runs."""
    origin = network.origin
    if origin is not None and not entry.start.dated:
        network.remarks.add("relative times count from the plan's earliest date", entry.line)
    start = entry.start.seconds - ((origin or ZERO) if entry.start.dated else ZERO)
    end = entry.end.seconds - ((origin or ZERO) if entry.end.dated else ZERO)
    if entry.start.dated and origin is None:
        start = ZERO
    if entry.end.dated and (origin is None or (not entry.start.dated and end <= start)):
        network.remarks.add("what has a relative start and a date as its end never ends", entry.line)
        end = UNLIMITED
    if end < start:
        raise LineError(entry.line, "it ends before it starts")
    return start, end


def _ranges(script: _Script, pair: Pair) -> list[_Range]:
    """A direction's ranges, in order and without overlap. Its own take precedence over those implied by the reverse direction."""
    implied = script.ranges.get((pair[1], pair[0]), []) if int(pair[1]) < int(pair[0]) else []
    entries = [*script.ranges.get(pair, []), *implied]
    ranked = [_Range(*_interval(script.network, entry), entry.value) for entry in entries]
    waiting = sorted(range(len(ranked)), key=lambda rank: ranked[rank].start, reverse=True)
    begun: list[int] = []
    flat = []
    for start, end in pairwise(sorted({edge for each in ranked for edge in each[:2]})):
        while waiting and ranked[waiting[-1]].start <= start:
            heapq.heappush(begun, waiting.pop())
        while begun and ranked[begun[0]].end <= start:
            heapq.heappop(begun)
        if begun:
            flat.append(_Range(start, end, ranked[begun[0]].delay))
    return flat


def _pieces(
    network: Network, start: Decimal, end: Decimal, ranges: list[_Range], line: int
) -> Iterator[tuple[Decimal, Decimal, Decimal | None]]:
    """A contact, cut wherever its range changes."""
    while ranges:
        index = bisect_right(ranges, start, key=lambda each: each.end)
        near = ranges[max(index - 1, 0) : index + 1]
        if index < len(ranges) and ranges[index].start <= start:
            found, until = ranges[index], ranges[index].end
        else:
            network.remarks.add("contacts outside every range have the delay of the nearest", line)
            found = min(near, key=lambda each: max(each.start - start, start - each.end))
            until = ranges[index].start if index < len(ranges) else end
        yield start, min(until, end), found.delay
        if until >= end:
            return
        start = until
    yield start, end, None
