"""Reads one figure from a run, and holds it against a bound."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from secbed.common import units
from secbed.common.errors import BadInput, unknown
from secbed.common.units import Unit
from secbed.formats.study import Bound, Reading
from secbed.plan import params
from secbed.plan.model import Plan
from secbed.results import inference
from secbed.results.inference import Interval
from secbed.results.summary import Estimate, Summary

FEWEST_VALID = 3  # trials, for the others to be left out

Verdict = Literal["holds", "does not hold", "inconclusive", "not tested"]


class Measured(Estimate):
    """An estimate with its interval's ends. A ratio's are not symmetric, and `ci95` is then the longer side."""

    low: float | None = None
    high: float | None = None
    invalid: int = 0  # trials with a warning. If it is tested, it leaves them out

    @classmethod
    def of(cls, unit: Unit, found: Interval | None, values: Sequence[float | None]) -> "Measured":
        measured = cls(unit=unit, mean=found.centre if found else None, ci95=None, values=[*values])
        if found and found.is_bounded:
            measured.low, measured.high = found.low, found.high
            measured.ci95 = max(found.centre - found.low, found.high - found.centre)
        return measured

    def __str__(self) -> str:
        if self.low is None or self.low == self.high:
            return super().__str__()
        centre, low, high = (units.show(each, self.unit) for each in (self.mean, self.low, self.high))
        return f"{centre} ({low} to {high})"

    @property
    def is_tested(self) -> bool:
        """Leaving distorted trials out would favour the light ones."""
        return not self.distorted and (not self.invalid or len(self.values) - self.invalid >= FEWEST_VALID)

    @property
    def doubt(self) -> str:
        """Why a verdict on it is inconclusive, or it is not tested."""
        if self.distorted:
            return "time was compressed too far, so its trials are invalid"
        if not self.is_tested:
            return f"{self.invalid} of {len(self.values)} trials are invalid"
        if self.low is not None:
            return "the interval straddles the bound; a higher --repeat may decide"
        if sum(value is not None for value in self.values) < 2:
            return "one trial gives no interval; use --repeat"
        return "the divisor may be zero, so the ratio has no interval; a higher --repeat may decide"


@dataclass(frozen=True)
class Target:
    unit: Unit = "number"
    at_least: float | None = None
    at_most: float | None = None

    def judge(self, measured: Measured) -> Verdict | None:
        """There is no verdict without a value."""
        if not measured.is_tested:
            return "not tested"
        if measured.mean is None:
            return None
        if measured.low is None or measured.high is None:
            return Interval(measured.mean).within(self.at_least, self.at_most)
        return Interval(measured.mean, measured.low, measured.high).within(self.at_least, self.at_most)

    def __str__(self) -> str:
        sides = {"at least": self.at_least, "at most": self.at_most}
        return ", ".join(
            f"{word} {units.show(side, self.unit)}" for word, side in sides.items() if side is not None
        )


class Gauge:
    """Reads one figure from a run: a variant's measure, alone or divided by another measure or a constant.

    It is made before the run, so that a mistake in a claim shows at once.
    """

    def __init__(self, plans: list[Plan], of: Reading, to: Reading | None, per: Any = None) -> None:
        self._readings = [(_variant(plans, reading), reading.measure) for reading in (of, to) if reading]
        plan = plans[self._readings[0][0]]
        measure = plan.measures[of.measure]
        self._per = _quantity(per, measure.unit)
        self.unit: Unit = "number" if to or per else measure.unit
        self._story: float = 1 if to or per else plan.time_scale**measure.story_power

    def target(self, bound: Bound) -> Target:
        """A bound is written as played, like an expectation's. It is given in the story's units, as readings are."""
        sides = (_quantity(side, self.unit) for side in (bound.at_least, bound.at_most))
        return Target(self.unit, *(side and side * self._story for side in sides))

    @property
    def measures(self) -> set[str]:
        return {name for _, name in self._readings}

    def read(self, summary: Summary) -> Measured:
        """The trials of one round share a seed and ran side by side, so they are paired."""
        estimates = [summary.variants[variant].measures[name] for variant, name in self._readings]
        above, *below = (each.values for each in estimates)
        above = [value and value * self._story for value in above]
        rounds = list(zip(above, below[0] if below else [self._per or 1] * len(above), strict=True))
        invalid = {trial for variant, _ in self._readings for trial in summary.variants[variant].invalid}
        if len(rounds) - len(invalid) >= FEWEST_VALID:
            rounds = [(None, None) if trial in invalid else pair for trial, pair in enumerate(rounds)]
        pairs = [(value, by) for value, by in rounds if value is not None and by is not None]
        found = inference.ratio(*zip(*pairs, strict=True)) if pairs else None
        values = [None if value is None or not by else value / by for value, by in rounds]
        measured = Measured.of(self.unit, found, values)
        measured.distorted, measured.invalid = any(each.distorted for each in estimates), len(invalid)
        return measured

    def warnings(self, summary: Summary) -> list[str]:
        return list(
            dict.fromkeys(w for variant, _ in self._readings for w in summary.variants[variant].warnings)
        )


def _variant(plans: list[Plan], reading: Reading) -> int:
    found = [index for index, plan in enumerate(plans) if params.matches(plan.params, reading.where)]
    if len(found) != 1:
        where = params.label(reading.where) or "no `where`"
        raise BadInput(f"{reading.measure} needs one variant with {where}, and the run has {len(found)}")
    if reading.measure not in plans[found[0]].measures:
        raise BadInput(unknown("measure", reading.measure, plans[found[0]].measures))
    return found[0]


def _quantity(value: Any, unit: Unit) -> float | None:
    if value is None or isinstance(value, int | float):
        return None if value is None else float(value)
    try:
        return units.parse(value, "ratio" if str(value).endswith("%") else unit)
    except ValueError as error:
        raise BadInput(str(error)) from error
