"""What a role's commands are told of the link to a neighbour."""

from bisect import bisect_right
from functools import cache, cached_property
from statistics import median_low
from typing import NamedTuple

from secbed.plan.model import Contact, Direction
from secbed.plan.network import Network
from secbed.plan.shapes import FASTEST
from secbed.plan.topology import Pair

YEAR = 365 * 86400
# Of each repeating contact, this many passes are compared with those of the way back.
PASSES = 100

Window = tuple[float, float]


class Hop(NamedTuple):
    """A link as it is declared, after `time_scale`."""

    rate: float  # towards the neighbour
    delay: float  # the longer of the two
    window: float  # for how long both ways are typically open at once; 0 if any contact is one-way


class Hops:
    def __init__(self, network: Network) -> None:
        self._network = network
        self.to = cache(self._find)

    def _find(self, source: str, target: str) -> Hop:
        there, back = self._planned.get((source, target)), self._planned.get((target, source))
        return Hop(
            rate=(there and there.shape.rate) or FASTEST,
            delay=max(direction.shape.delay for direction in (there, back) if direction),
            window=min(_window(there.contacts, back.contacts), YEAR) if there and back else 0,
        )

    @cached_property
    def _planned(self) -> dict[Pair, Direction]:
        return {(direction.source, direction.target): direction for direction in self._network.planned()}


def _window(there: list[Contact], back: list[Contact]) -> float:
    both = [*there, *back]
    if not both:
        return YEAR  # only the timeline opens the link, and nothing is known of when
    if len(there) == 1 and there == back and not there[0].every:
        return there[0].length
    periods = [contact.every for contact in both if contact.every]
    judged = max(contact.at for contact in both) + 2 * max(periods, default=0)
    judged = min([judged, *(contact.at + PASSES * contact.every for contact in both if contact.every)])
    one, other = _passes(there, judged), _passes(back, judged)
    overlaps = [
        _overlap(window, theirs)
        for ours, theirs in ((one, other), (other, one))
        for window in ours
        if window[1] <= judged or not periods
    ]
    if not overlaps:
        return min(contact.length for contact in both)
    return min(overlaps) and median_low(overlaps)


def _passes(contacts: list[Contact], until: float) -> list[Window]:
    """In order, with those that touch joined."""
    passes = sorted(
        (start, start + contact.length)
        for contact in contacts
        for number in range(int(max(until - contact.at, 0) // contact.every) + 1 if contact.every else 1)
        for start in [contact.at + number * (contact.every or 0)]
    )
    joined: list[Window] = []
    for start, end in passes:
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def _overlap(window: Window, others: list[Window]) -> float:
    """The longest that `window` shares with any one of `others`."""
    start, end = window
    first = bisect_right(others, start, key=lambda other: other[1])
    last = bisect_right(others, end, key=lambda other: other[0])
    return max((min(end, until) - max(start, since) for since, until in others[first:last]), default=0)
