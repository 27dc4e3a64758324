"""Keeps what programs report for the console, within limits of its own."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from secrets import token_hex
from typing import Any, TypeVar

from pydantic import ValidationError

from secbed.common import limits
from secbed.results.inspection import Inspection, Packet, Report, Sight, Strip
from secbed.results.trial import Trial
from secbed.run.conductor.client import NodeClient

_WORD = re.compile(r"\w[\w-]*(?:\.\d+){3}|\w[\w-]*")

NEWS = 100  # the most packets of one node and fate that a page is sent at once. It gets every drop

T = TypeVar("T")


class Inspector:
    """Past a limit it thins out the older reports, so that both a replay and the live page have some of every time."""

    def __init__(self) -> None:
        self.kept = Inspection()
        self._count = 0
        self._era = token_hex(4)  # changes when the reports so far no longer count
        self._names: dict[str, str] = {}  # of the nodes, by address and by name
        self._packets = limits.PACKETS_OF_A_FATE

    def follow(self, trial: Trial, nodes: Mapping[str, NodeClient]) -> None:
        """Goes on in a new round's trial. A program reports a strip only when it changes, so those carry over."""
        if trial.plan.steps:
            self._era = token_hex(4)
            strips = self.kept.strips.items()
            self.kept = Inspection(strips={n: {t: each[-1:] for t, each in own.items()} for n, own in strips})
        trial.inspection = self.kept
        self._names = {key: name for name, node in nodes.items() for key in (name, node.address)}
        share = limits.PACKETS // (3 * len(trial.plan.nodes))
        self._packets = min(max(share, 4), limits.PACKETS_OF_A_FATE)

    def forget(self) -> None:
        self._era = token_hex(4)
        for reports in (self.kept.packets, self.kept.strips, self.kept.messages):
            reports.clear()

    def take(self, node: str, sample: dict[str, Any]) -> None:
        """Leaves out a malformed report, which must not end a trial."""
        if not isinstance(sample["detail"], dict):
            return
        self._count += 1
        report = sample["detail"] | {"node": node, "number": self._count, "at": round(sample["at"], 3)}
        with suppress(ValidationError):
            match sample["series"]:
                case "inspect/packet":
                    self._add_packet(Packet.model_validate(report))
                case "inspect/message":
                    self._add_sight(Sight.model_validate(report))
                case "inspect/strip":
                    self._add_strip(Strip.model_validate(report))

    def news(self, era: str, after: int) -> dict[str, Any]:
        """The reports that a page lacks, which gives the `era` and `after` of its last news."""
        kept, after = self.kept, after if era == self._era else 0
        reports: dict[str, Iterable[Report]] = {
            "packets": (
                packet
                for own in kept.packets.values()
                for fate, each in own.items()
                for packet in (each if fate == "dropped" else each[-NEWS:])
            ),
            "strips": (each[-1] for own in kept.strips.values() for each in own.values()),
            "sights": (sight for each in kept.messages.values() for sight in each),
        }
        fresh = {kind: [r.model_dump() for r in each if r.number > after] for kind, each in reports.items()}
        return {"era": self._era, "after": self._count, **fresh}

    def _add_packet(self, packet: Packet) -> None:
        named = (self._names[word] for word in _WORD.findall(packet.peer or "") if word in self._names)
        packet.peer = next(named, packet.peer)
        own = self.kept.packets.setdefault(packet.node, {})
        packets = own.setdefault(packet.fate, [])
        packets.append(packet)
        if len(packets) > self._packets:
            _thin(packets, [(each.kind, each.verdict) for each in packets])

    def _add_strip(self, strip: Strip) -> None:
        own = self.kept.strips.setdefault(strip.node, {})
        if strip.title in own or len(own) < limits.STRIPS:
            states = own.setdefault(strip.title, [])
            states.append(strip)
            if len(states) > limits.STRIP_STATES:
                _thin(states, [None] * len(states))

    def _add_sight(self, sight: Sight) -> None:
        messages = self.kept.messages
        sights = messages.setdefault(sight.id, [])
        # A party is heard again only if it has made something else of the message.
        said = [each.model_dump(exclude={"at"}) for each in sights]
        if len(sights) < limits.SIGHTS and sight.model_dump(exclude={"at"}) not in said:
            sights.append(sight)
        if len(messages) > limits.MESSAGES:
            # Those of the busiest node go first, and of them the ones that the fewest parties saw.
            [(busiest, _)] = Counter(each[0].node for each in messages.values()).most_common(1)
            own = [key for key, each in messages.items() if each[0].node == busiest]
            older = own[: len(own) // 2 + 1]
            for key in sorted(older[::2] + older[1::2], key=lambda key: len(messages[key]))[
                : len(own) // 4 + 1
            ]:
                del messages[key]


def _thin(reports: list[T], sorts: Sequence[Hashable]) -> None:
    """Removes every second one of the older reports, but spares a rare sort if there is a common one."""
    older = range(1, len(reports) * 3 // 4)
    counts = Counter(sorts[index] for index in older)
    common = [index for index in older if counts[sorts[index]] > len(reports) // 10]
    for index in reversed((common or older)[::2]):
        del reports[index]
