"""Cuts, merges and bounds spans, until each direction has one at a time that a link can follow."""

from collections import Counter, defaultdict
from decimal import Decimal
from itertools import pairwise
from typing import NamedTuple

from secbed.common import limits, units
from secbed.common.errors import BadInput
from secbed.importers.model import UNLIMITED, ZERO, Pair, Quality, Remarks, Span, Spans
from secbed.plan import shapes

SHORTEST_CONTACT = Decimal(str(shapes.SHORTEST_CONTACT))


class Window(NamedTuple):
    start: Decimal = ZERO
    end: Decimal = UNLIMITED

    @classmethod
    def parse(cls, text: str) -> "Window":
        start, _, end = (part.strip() for part in text.rpartition(".."))
        try:
            window = cls(_seconds(start or "0"), _seconds(end) if end else UNLIMITED)
        except ValueError as error:
            raise BadInput(f"--window {text}: {error}. Write START..END, START.. or a length") from error
        if window.end <= window.start:
            raise BadInput(f"--window {text}: its end must come after its start")
        return window

    def holds(self, span: Span) -> bool:
        """Whether a span overlaps the window, or has no length and lies at its start."""
        return span.start < self.end and (span.end > self.start or span.start == self.start)


def _seconds(text: str) -> Decimal:
    """Plans count in seconds, so a bare number does too."""
    return Decimal(repr(units.parse(text + "s" * text[-1].isdigit(), "s")))


def tidy(spans: Spans, window: Window, scale: Decimal, remarks: Remarks) -> Spans:
    tidied = {}
    for pair, listed in spans.items():
        merged = _cut(listed, window)
        if not _is_tidy(merged, scale):
            merged = _merge(pair, _lengthen(pair, merged, scale, remarks), remarks)
        bounded = {each: bound(pair, each, scale, remarks) for each in {span.quality: 0 for span in merged}}
        is_bound = all(given == each for given, each in bounded.items())
        tidied[pair] = (
            merged if is_bound else [span._replace(quality=bounded[span.quality]) for span in merged]
        )
    return tidied


def windows(spans: list[Span]) -> list[Window]:
    """When a tidy direction is open, whatever its quality."""
    joined: list[Window] = []
    for span in spans:
        start = joined.pop().start if joined and joined[-1].end == span.start else span.start
        joined.append(Window(start, span.end))
    return joined


def one_way(spans: Spans) -> Spans:
    """The parts of tidy spans during which the way back is closed."""
    alone: Spans = defaultdict(list)
    for (source, target), listed in spans.items():
        if listed == spans.get((target, source)):
            continue
        back = iter(windows(spans.get((target, source), [])))
        other = next(back, None)
        for span in listed:
            start = span.start
            while other and other.start < span.end and start < span.end:
                if other.start > start:
                    alone[source, target].append(span._replace(start=start, end=other.start))
                start = max(start, other.end)
                if other.end <= span.end:
                    other = next(back, None)
            if start < span.end:
                alone[source, target].append(span._replace(start=start))
    return alone


def both_ways(spans: Spans) -> Spans:
    opened = dict(spans)
    for (source, target), alone in one_way(spans).items():
        opened[target, source] = sorted([*spans.get((target, source), []), *alone], key=lambda s: s.start)
    return opened


def bound(pair: Pair, quality: Quality, scale: Decimal, remarks: Remarks) -> Quality:
    """Within what a link can do once `time_scale` has multiplied its rate."""
    rate = quality.rate
    if rate and rate.is_finite() and rate * scale > shapes.FASTEST:
        remarks.add(f"rates played above {units.show(shapes.FASTEST, 'bit/s')} are unlimited", link(pair))
        rate = UNLIMITED
    if rate and rate * scale < shapes.SLOWEST:
        remarks.add(f"raised rates to {units.show(shapes.SLOWEST, 'bit/s')} as played", link(pair))
        rate = Decimal(int(Decimal(shapes.SLOWEST) / scale * 1000) + (scale != 1)) / 1000
    if quality.queue and rate == UNLIMITED:
        remarks.add("dropped the queue sizes of links with no rate", link(pair))
        return quality._replace(rate=rate, queue=None)
    if quality.queue and quality.queue > shapes.LARGEST_QUEUE:
        remarks.add("cut queues down to 2 GiB", link(pair))
        return quality._replace(rate=rate, queue=shapes.LARGEST_QUEUE)
    return quality._replace(rate=rate)


def link(pair: Pair) -> str:
    return ":".join(sorted(pair))


def _cut(spans: list[Span], window: Window) -> list[Span]:
    if window == Window():
        return [span for span in spans if window.holds(span)]
    kept = []
    for span in filter(window.holds, spans):
        lasting = span.end == UNLIMITED or (span.start <= window.start and span.end >= window.end)
        end = UNLIMITED if lasting else min(span.end, window.end) - window.start
        kept.append(span._replace(start=max(span.start - window.start, ZERO), end=end))
    return kept


def _is_tidy(spans: list[Span], scale: Decimal) -> bool:
    """As most plans are: in order, apart and long enough."""
    shortest = SHORTEST_CONTACT * scale
    is_apart = all(one.end < other.start for one, other in pairwise(spans))
    return is_apart and all(span.end - span.start >= shortest for span in spans)


def _lengthen(pair: Pair, spans: list[Span], scale: Decimal, remarks: Remarks) -> list[Span]:
    """Stretches contacts that are too short to play. Spans that touch count as one contact."""
    shortest = SHORTEST_CONTACT * scale
    runs: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.start):
        if not runs or span.start > runs[-1][-1].end:
            runs.append([span])
        else:
            # The one that ends last stays last.
            runs[-1].insert(len(runs[-1]) - (span.end < runs[-1][-1].end), span)
    for run in runs:
        start = min(span.start for span in run)
        if run[-1].end - start < shortest:
            remarks.add("lengthened contacts to 10 ms as played", f"{link(pair)} at {start.normalize():f} s")
            run[-1] = run[-1]._replace(end=start + shortest)
    return [span for run in runs for span in run if span.end > span.start]


def _merge(pair: Pair, spans: list[Span], remarks: Remarks) -> list[Span]:
    steps: dict[Decimal, Counter[tuple[str, Quality]]] = defaultdict(Counter)
    for span in spans:
        steps[span.start][span.channel, span.quality] += 1
        steps[span.end][span.channel, span.quality] -= 1
    merged: list[Span] = []
    open_now: Counter[tuple[str, Quality]] = Counter()
    for start, end in pairwise(sorted(steps)):
        open_now += steps[start]
        if len(open_now) > limits.PARALLEL:
            raise BadInput(f"{link(pair)} is past the limit of {limits.PARALLEL} links or contacts at once")
        channels = {channel for channel, _ in open_now}
        if len(channels) > 1:
            remarks.add("merged parallel links, with the sum of their rates and the least delay", link(pair))
        if open_now.total() > len(channels):
            remarks.add("merged overlapping contacts, with the highest rate and the least delay", link(pair))
        if open_now:
            quality = _together(list(open_now))
            goes_on = merged and (merged[-1].end, merged[-1].quality) == (start, quality)
            merged.append(Span(merged.pop().start if goes_on else start, end, quality))
    return merged


def _together(carriers: list[tuple[str, Quality]]) -> Quality:
    quickest = min(
        (quality for _, quality in carriers), key=lambda q: (q.delay is None, q.delay or 0, q.loss)
    )
    fastest: dict[str, Decimal] = {}
    for channel, quality in carriers:
        if quality.rate is None:
            return quickest._replace(rate=None)
        fastest[channel] = max(quality.rate, fastest.get(channel, ZERO))
    return quickest._replace(rate=sum(fastest.values(), ZERO))
