"""Reduces one trial's samples to its measures, and holds expectations against them."""

import math
import operator
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from secbed.common import units
from secbed.plan.model import Comparison, Measure, Operand, Operation
from secbed.results.trial import Series, Trial

Values = Mapping[str, float | None]

Window = tuple[float, float]

_Z95 = 1.959963984540054
_OPERATORS: dict[str, Callable[[float, float], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
}
_AGGREGATES: dict[str, Callable[[list[float]], float]] = {
    "sum": sum,
    "mean": lambda numbers: sum(numbers) / len(numbers),
    "min": min,
    "max": max,
}
_LARGEST = 1e150  # its square, which an interval needs, is still a float
_TIME = operator.itemgetter(0)


def values(trial: Trial, names: Iterable[str]) -> dict[str, float | None]:
    reader = Reader(trial)
    return {name: reader.value(trial.plan.measures[name]) for name in names}


class Reader:
    """Gives the values of one trial's measures, over all of it or over a window of time."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self._series: dict[tuple[str, str | None], list[Series]] = defaultdict(list)
        for series in trial.series:
            self._series[series.name, None].append(series)
            self._series[series.name, series.node].append(series)
        self._totals: dict[tuple[str, str], tuple[NDArray[np.float64], NDArray[np.float64]] | None] = {}
        self._sorted: dict[tuple[object, ...], list[tuple[float, float]]] = {}

    def samples(self, measure: Measure) -> list[tuple[float, float]]:
        only = measure.nodes[0] if len(measure.nodes) == 1 else None
        return samples(self.trial, measure, self._series[measure.series, only])

    def value(
        self, measure: Measure, gaps: list[str] | None = None, window: Window | None = None
    ) -> float | None:
        """`gaps` is told why a formula has no value, and which of its aggregates lack some of theirs."""
        if measure.reduction == "formula":
            return self._formula(measure, [] if gaps is None else gaps, window)
        if measure.reduction == "quotient":
            return self._quotient(measure, window)
        if not window:
            return _reduce(self.trial, measure, self.samples(measure), None)
        key = (measure.series, measure.action, *measure.nodes)
        if measure.reduction == "increase":
            return self._growth(measure, window)
        if key not in self._sorted:
            self._sorted[key] = sorted(self.samples(measure), key=_TIME)
        first, last = (bisect_left(self._sorted[key], edge, key=_TIME) for edge in window)
        return _reduce(self.trial, measure, self._sorted[key][first:last], window)

    def _quotient(self, measure: Measure, window: Window | None) -> float | None:
        above, below = (
            self.value(measure.model_copy(update={"reduction": "sum", "series": name.strip()}), None, window)
            for name in measure.series.partition(" / ")[::2]
        )
        return above / below if above is not None and below else None

    def _growth(self, measure: Measure, window: Window) -> float | None:
        """Spreads each poll's increment over its interval, or a window's value would jump with the polls in it."""
        grown = []
        for node in measure.nodes:
            if (key := (measure.series, node)) not in self._totals:
                stamped = sorted(self.samples(measure.model_copy(update={"nodes": [node]})), key=_TIME)
                times, steps = np.array(stamped).reshape(-1, 2).T
                edges = [self.trial.plan.warmup, *(times[:-1] + times[1:]) / 2, self.trial.duration]
                self._totals[key] = (np.array(edges), np.cumsum([0, *steps])) if stamped else None
            if totals := self._totals[key]:
                grown.append(float(np.ptp(np.interp(window, *totals))))
        return math.fsum(grown) if grown else None

    def _formula(self, measure: Measure, gaps: list[str], window: Window | None) -> float | None:
        stack: list[float | str] = []  # text says why a value is missing
        for term in measure.formula:
            if isinstance(term, Operand):
                value = self.value(term.measure, None, window)
                stack.append(f"{term.name} has no samples" if value is None else value)
            elif isinstance(term, Operation):
                start = len(stack) - term.count
                stack[start:] = [_apply(term, stack[start:], gaps)]
            else:
                stack.append(term)
        if isinstance(stack[0], str):
            gaps.append(f"has no value, since {stack[0]}")
            return None
        return stack[0]


def _apply(operation: Operation, given: list[float | str], gaps: list[str]) -> float | str:
    """A missing value is never taken for 0. An aggregate goes on without it, as pooled samples do, and says so."""
    numbers = [value for value in given if not isinstance(value, str)]
    causes = [value for value in given if isinstance(value, str)]
    if operation.operator in _ARITHMETIC:
        if causes:
            return causes[0]
        if operation.operator == "/" and numbers[1] == 0:
            return f"it divides by {operation.text}, which is 0"
        result = _ARITHMETIC[operation.operator](*numbers)
    elif not numbers and (causes or operation.operator != "sum"):
        return causes[0] if causes else f"{operation.text} is over no nodes"
    else:
        if causes:
            gaps.append(
                f"leaves {len(causes)} of {len(given)} values out of {operation.text}, since {causes[0]}"
            )
        result = float(_AGGREGATES[operation.operator](numbers))
    return result if abs(result) < _LARGEST else "it is too large"


def samples(
    trial: Trial, measure: Measure, among: Iterable[Series] | None = None
) -> list[tuple[float, float]]:
    """The times and values that count towards a measure."""
    nodes = set(measure.nodes)
    return [
        (at, value)
        for series in (trial.named(measure.series) if among is None else among)
        if not measure.action or series.action == measure.action
        if series.node in nodes or (measure.action and not nodes)
        for at, value in zip(series.times, series.values, strict=True)
        if at >= trial.plan.warmup
    ]


def holds(comparison: Comparison, known: Values) -> bool:
    left, right = (
        known[side] if isinstance(side, str) else side for side in (comparison.left, comparison.right)
    )
    if left is None or right is None:
        return False
    # Sums of floats differ in their last digits from the same number typed.
    return _OPERATORS[comparison.operator](float(f"{left:.12g}"), float(f"{right:.12g}"))


def is_interrupted(trial: Trial, comparison: Comparison) -> bool:
    """Whether it reads an action that was cut short by hand, whose samples then decide nothing."""

    def reads(measure: Measure) -> bool:
        operands = (term.measure for term in measure.formula if isinstance(term, Operand))
        return measure.action in trial.interrupted or any(map(reads, operands))

    return any(reads(trial.plan.measures[name]) for name in comparison.measures)


def expected(trial: Trial) -> dict[str, float | None]:
    """The values of the measures that expectations name."""
    return values(trial, {name for each in trial.plan.expectations for name in each.measures})


def failures(trial: Trial) -> list[str]:
    """The `until` that was missed, and the expectations that do not hold."""
    expectations, known = trial.plan.expectations, expected(trial)
    return [*filter(None, [trial.missed]), *(each.text for each in expectations if not holds(each, known))]


def verdict(trial: Trial) -> str:
    """One line for each expectation, with the values that decided it."""
    known = values(trial, trial.plan.measures)
    lines = [f"FAILED  {trial.missed}"] if trial.missed else []
    for comparison in trial.plan.expectations:
        shown = ", ".join(
            units.show(known[name], trial.plan.measures[name].unit) for name in comparison.measures
        )
        word = "held  " if holds(comparison, known) else "FAILED"
        word = "interrupted" if is_interrupted(trial, comparison) else word
        lines.append(f"{word}  {comparison.text}  ({shown})")
    return "\n  ".join(["The round is over, and will play again.", *lines])


def percentile(ordered: list[float], share: float) -> float:
    """By nearest rank, so that it is always a value that was measured."""
    return ordered[max(math.ceil(share * len(ordered)) - 1, 0)]


def _reduce(
    trial: Trial, measure: Measure, stamped: list[tuple[float, float]], window: Window | None
) -> float | None:
    numbers = [value for _, value in stamped]
    if not numbers:
        return None
    match measure.reduction:
        case "mean":
            return math.fsum(numbers) / len(numbers)
        case "min":
            return min(numbers)
        case "max" | "peak":
            return max(numbers)
        case "sum" | "increase":
            return math.fsum(numbers)
        case "last":
            return sorted(stamped, key=lambda sample: sample[0])[-1][1]
        case "p50" | "p90" | "p99":
            return percentile(sorted(numbers), int(measure.reduction[1:]) / 100)
        case "count":
            return len(numbers)
        case "zeros":
            return numbers.count(0)
        case "per_second":
            span = trial.actions.get(measure.action or "")
            start, end = (span.start, span.end) if span else (0, trial.duration)
            if window:
                start, end = max(start, window[0]), min(end, window[1])
            seconds = end - max(start, trial.plan.warmup)
            return math.fsum(numbers) / seconds if seconds > 0 else None
        case _:
            return _wilson(math.fsum(numbers) / len(numbers), len(numbers), measure.reduction == "ci_high")


def _wilson(share: float, count: int, upper: bool) -> float | None:
    if not 0 <= share <= 1:
        return None
    spread = _Z95 * math.sqrt(share * (1 - share) / count + _Z95**2 / (4 * count**2))
    bound = (share + _Z95**2 / (2 * count) + (spread if upper else -spread)) / (1 + _Z95**2 / count)
    return min(max(bound, 0), 1)
