"""Tidy spans as a scenario's `links`, and the events that change a rate or delay between contacts."""

from collections.abc import Mapping
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from secbed.importers import spelling, tidy
from secbed.importers.imposed import Imposed
from secbed.importers.model import UNLIMITED, Pair, Quality, Remarks, Span, Spans
from secbed.importers.movement import Trace
from secbed.importers.starter import Entry


class _Direction(NamedTuple):
    settings: Entry
    changes: list[tuple[Decimal, Entry]]


class Links:
    """`params` gives the values that the file leaves open or the user imposes, to set or sweep."""

    def __init__(self, default_delay: Decimal, imposed: Imposed, remarks: Remarks) -> None:
        self.entries: list[Entry] = []
        self.events: list[Entry] = []
        self.params: Entry = {}
        if imposed.rate is not None:
            self.params["rate"] = spelling.rate(imposed.rate)
        if imposed.delay is not None:
            self.params["delay"] = spelling.delay(imposed.delay)
        self._imposed = imposed
        self.references = {key: f"${key}" for key in self.params}
        for key, value in self.params.items():
            remarks.add(f"every link takes the parameter ${key}, {value}")
        self._defaults = {"rate": "unlimited", "delay": spelling.delay(default_delay)}
        self._remarks = remarks

    def add_all(self, actual: Spans, planned: Spans | None, resting: Mapping[Pair, Quality]) -> None:
        """`resting` has every direction, with the rate and delay to declare for it if it never opens."""
        directions = {
            pair: self._direction(pair, actual.get(pair, []), planned, quality)
            for pair, quality in resting.items()
        }
        while directions:
            source, target = pair = next(iter(directions))
            direction = directions.pop(pair)
            ends: Entry = {"from": source, "to": target}
            if directions.get((target, source)) == direction:
                del directions[target, source]
                ends = {"between": [source, target]}
            self.entries.append(ends | direction.settings)
            for at, changed in direction.changes:
                self.events.append(
                    {"at": spelling.time(at), "link": ends.get("between", ends), "set": changed}
                )

    def add_trace(self, nodes: list[str], trace: Trace) -> None:
        self.params["range"] = Decimal(f"{trace.range:.15g}")
        self._remarks.add(f"radios take the parameter $range, {trace.range:g} metres")
        for key in [key for key in self._defaults if key not in self.params]:
            self.params[key] = self._defaults[key]
            self._remarks.add(f"every link takes the parameter ${key}, {self.params[key]}")
        settings = {key: f"${key}" for key in ("range", "rate", "delay")}
        self.entries.append({"moving": nodes, "model": "trace"} | settings | {"tracks": trace.tracks()})

    def _direction(
        self, pair: Pair, spans: list[Span], planned: Spans | None, resting: Quality
    ) -> _Direction:
        current = self._settings(pair, spans[0].quality if spans else self._imposed.on(resting))
        usual = {
            "rate": "unlimited",
            "delay": "0ms",
            "jitter": "0ms",
            "loss": "0%",
            "duplicate": "0%",
            "queue": None,
        }
        settings = {key: value for key, value in current.items() if value != usual[key]}
        changes = []
        for earlier, span in pairwise(spans):
            if span.quality == earlier.quality:
                continue
            before, current = current, self._settings(pair, span.quality)
            if changed := {key: value for key, value in current.items() if value != before[key]}:
                changes.append((span.start, changed))
        windows = tidy.windows(spans)
        if not windows:
            self._remarks.add("links that never open are declared as down", tidy.link(pair))
            settings["state"] = "down"
        elif windows != [tidy.Window()]:
            settings["contacts"] = _contacts(windows)
        if planned is not None and (told := tidy.windows(planned.get(pair, []))) != windows:
            settings["planned"] = _contacts(told)
        return _Direction(settings, changes)

    def _settings(self, pair: Pair, quality: Quality) -> Entry:
        return {
            "rate": self._default("rate", pair) if quality.rate is None else spelling.rate(quality.rate),
            "delay": self._default("delay", pair) if quality.delay is None else spelling.delay(quality.delay),
            "jitter": spelling.delay(quality.jitter),
            "loss": f"{spelling.number(100 * quality.loss)}%",
            "duplicate": f"{spelling.number(100 * quality.duplicate)}%",
            "queue": quality.queue and f"{quality.queue}B",
        } | self.references

    def _default(self, key: str, pair: Pair) -> str:
        value = self.params[key] = self._defaults[key]
        self._remarks.add(
            f"links with no {key} in the file take the parameter ${key}, {value}", tidy.link(pair)
        )
        return f"${key}"


def _contacts(windows: list[tidy.Window]) -> list[Entry]:
    return [
        {
            "at": spelling.time(window.start),
            "for": "unlimited" if window.end == UNLIMITED else spelling.time(window.end - window.start),
        }
        for window in windows
    ]
