"""`summary.json`: each variant's measures across its trials."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel
from scipy.special import stdtrit

from secbed.common.units import Unit, show
from secbed.plan import params
from secbed.results import clues, measures, validity
from secbed.results.clues import Clue
from secbed.results.trial import Machine, Trial


class Manifest(BaseModel):
    version: str
    engine: str
    images: dict[str, str]
    kernel: str
    cpu: str
    cores: int
    machines: list[Machine] = []  # as the first trial found them
    seed: int
    repeat: int
    scenario: dict[str, Any]  # the file's content, with the parameters and sweep of this run


class Estimate(BaseModel):
    unit: Unit
    mean: float | None
    ci95: float | None  # half the interval's width
    values: list[float | None]  # one for each trial
    story: float = 1  # the factor that undoes `time_scale`
    distorted: bool = False  # by compressed time, in some trial

    @property
    def known(self) -> int:
        """How many trials gave a value."""
        return sum(value is not None for value in self.values)

    @property
    def told(self) -> "Estimate":
        """In the story's units."""
        mean, ci95, *values = (
            None if v is None else v * self.story for v in (self.mean, self.ci95, *self.values)
        )
        return Estimate(unit=self.unit, mean=mean, ci95=ci95, values=values, distorted=self.distorted)

    @property
    def described(self) -> str:
        """Also says if some trials are not in it, or are invalid."""
        if not self.known:
            return "no value"
        text = f"{self} ({self.known} of {len(self.values)} trials)" if None in self.values else str(self)
        return f"{text} (invalid)" if self.distorted else text

    def __str__(self) -> str:
        return show(self.mean, self.unit, self.ci95)


class Outcome(BaseModel):
    text: str
    ok: bool
    held: int  # in how many trials
    measures: list[str]
    say: str = ""


class Variant(BaseModel):
    params: dict[str, Any]
    trials: int
    valid: bool
    invalid: list[int] = []  # the trials with a warning, as places in each measure's `values`
    warnings: list[str]
    bottleneck: str
    measures: dict[str, Estimate]
    expectations: list[Outcome]
    routine: list[str]  # the measures that tables leave out
    notes: list[str]
    startup: Estimate
    timer_noise: float
    time_scale: float = 1
    clues: list[Clue] = []  # of the first trials in which an expectation failed
    gaps: list[str] = []  # why measures that the scenario defines lack values
    distorted: int = 0  # the trials in which time was compressed too far
    safe_scale: float | None = None  # if there are any, the `time_scale` that this host can hold

    def without_invalid(self) -> "Variant":
        """With the estimates of its valid trials alone."""

        def kept(found: Estimate) -> Estimate:
            values = [value for trial, value in enumerate(found.values) if trial not in self.invalid]
            return found.model_copy(update=estimate(found.unit, values).model_dump(exclude_unset=True))

        measures = {name: kept(found) for name, found in self.measures.items()}
        return self.model_copy(update={"measures": measures, "trials": self.trials - len(self.invalid)})

    @property
    def featured(self) -> dict[str, Estimate]:
        return {name: estimate for name, estimate in self.measures.items() if name not in self.routine}


class Summary(BaseModel):
    format: Literal[1] = 1
    scenario: str
    title: str
    ok: bool
    manifest: Manifest | None
    variants: list[Variant]

    @property
    def swept(self) -> list[str]:
        first = self.variants[0].params
        return [name for name in first if any(v.params.get(name) != first[name] for v in self.variants)]

    @property
    def verdict(self) -> str:
        return " ".join(filter(None, [self._outcome, self.distortion]))

    @property
    def distortion(self) -> str:
        """What a reader must know if time was compressed too far."""
        scales = [variant.safe_scale for variant in self.variants if variant.safe_scale]
        if not scales:
            return ""
        spoilt, played = (sum(getattr(v, key) for v in self.variants) for key in ("distorted", "trials"))
        return (
            f"This is no result: compressed time made {spoilt} of {played} trials invalid. "
            f"This host can hold a time_scale of {min(scales):g}."
        )

    @property
    def _outcome(self) -> str:
        outcomes = [outcome.ok for variant in self.variants for outcome in variant.expectations]
        if not all(outcomes):
            return f"{outcomes.count(False)} of {len(outcomes)} expectations failed."
        if not self.ok:
            return "The run is unfinished, so it has no verdict yet."
        return "Every expectation held." if outcomes else "The scenario states no expectations."

    @property
    def precision(self) -> str:
        counts = sorted({variant.trials for variant in self.variants})
        if counts[-1] == 1:
            return "One trial gives no interval; --repeat does."
        trials = " to ".join(dict.fromkeys([str(counts[0]), str(counts[-1])]))
        return f"Means of {trials} trials, with 95% intervals across them."

    @property
    def story(self) -> str:
        """What a reader must know if time was scaled."""
        scales = sorted({variant.time_scale for variant in self.variants})
        if scales == [1]:
            return ""
        return (
            f"Times and rates are in the story's units, with time_scale {' or '.join(f'{s:g}' for s in scales)} "
            "undone. Computing times are the host's. Expectations, summary.json and samples.csv are as played."
        )

    def label(self, variant: Variant) -> str:
        return params.label({name: variant.params[name] for name in self.swept})


def summarise(by_variant: Iterable[Iterable[Trial]], manifest: Manifest | None, planned: int = 0) -> Summary:
    """Holds one trial in memory at a time. With fewer than the `planned` trials, it is neither ok nor valid."""
    variants, scenario, title = [], "", ""
    for trials in by_variant:
        tally = _Tally()
        for trial in trials:
            tally.add(trial)
            scenario, title = trial.plan.scenario, title or trial.plan.title
        variants.append(tally.finish())
    ok = all(outcome.ok for variant in variants for outcome in variant.expectations)
    if (finished := sum(variant.trials for variant in variants)) < planned:
        ok = False
        for variant in variants:
            variant.valid = False
            variant.warnings.append(
                f"the run is unfinished, with {finished} of its {planned} trials. Repeat its command to finish it"
            )
    return Summary(scenario=scenario, title=title, ok=ok, manifest=manifest, variants=variants)


def estimate(unit: Unit, values: list[float | None]) -> Estimate:
    """Student's interval across trials. Packets within a trial are not independent, so they give none."""
    known = [value for value in values if value is not None]
    interval = None
    if len(known) > 1:
        interval = float(stdtrit(len(known) - 1, 0.975)) * statistics.stdev(known) / math.sqrt(len(known))
    return Estimate(unit=unit, mean=statistics.fmean(known) if known else None, ci95=interval, values=values)


class _Tally:
    def __init__(self) -> None:
        self.values: dict[str, list[float | None]] = defaultdict(list)
        self.held: Counter[int] = Counter()
        self.gaps: Counter[str] = Counter()
        self.clues: list[Clue] = []
        self.missed: Counter[str] = Counter()
        self.flaws: dict[str, list[validity.Flaw]] = defaultdict(list)
        self.invalid: list[int] = []
        self.bottlenecks: Counter[str] = Counter()
        self.startups: list[float | None] = []
        self.timer_noise = 0.0

    def add(self, trial: Trial) -> None:
        self.plan = trial.plan
        reader, known = measures.Reader(trial), {}
        for name, measure in trial.plan.measures.items():
            gaps: list[str] = []
            known[name] = reader.value(measure, gaps)
            self.values[name].append(known[name])
            self.gaps.update(f"{name} {gap}" for gap in dict.fromkeys(gaps))
        self.held.update(
            n
            for n, wanted in enumerate(trial.plan.expectations)
            if measures.holds(wanted, known) and not measures.is_interrupted(trial, wanted)
        )
        has_failed = trial.missed or not all(measures.holds(each, known) for each in trial.plan.expectations)
        if has_failed and len(self.clues) < clues.SHOWN_TRIALS:
            self.clues.append(clues.of(trial))
        self.missed.update([trial.missed] if trial.missed else [])
        flaws = {flaw.subject: flaw for flaw in validity.flaws(trial)}
        for subject, flaw in flaws.items():
            self.flaws[subject].append(flaw)
        self.invalid += [len(self.startups)] if flaws else []
        self.bottlenecks[validity.bottleneck(trial)] += 1
        self.startups.append(trial.startup)
        self.timer_noise = max(self.timer_noise, trial.timer_noise)

    def finish(self) -> Variant:
        count, planned = len(self.startups), self.plan.measures

        def share(trials: int) -> str:
            return f", in {trials} of {count} trials" if count > 1 else ""

        # The worst trial speaks for the others.
        spoilt = self.flaws.get(validity.DISTORTED, [])
        spoilt.sort(key=lambda flaw: flaw.scale or 0)
        estimates = {name: estimate(planned[name].unit, values) for name, values in self.values.items()}
        for name, found_estimate in estimates.items():
            found_estimate.story = self.plan.time_scale ** planned[name].story_power
            found_estimate.distorted = bool(spoilt) and not planned[name].computing
        outcomes = [
            Outcome(text=text, ok=False, held=count - n, measures=[]) for text, n in self.missed.items()
        ]
        outcomes += [
            Outcome(
                text=wanted.text,
                ok=self.held[n] == count,
                held=self.held[n],
                measures=wanted.measures,
                say=wanted.say,
            )
            for n, wanted in enumerate(self.plan.expectations)
        ]
        return Variant(
            params=self.plan.params,
            trials=count,
            valid=not self.flaws,
            invalid=self.invalid,
            warnings=[f"{found[0]}{share(len(found))}. {found[0].advice}" for found in self.flaws.values()],
            bottleneck=self.bottlenecks.most_common(1)[0][0],
            measures=estimates,
            expectations=outcomes,
            routine=[name for name, measure in planned.items() if measure.routine],
            notes=self.plan.notes,
            startup=estimate("s", self.startups),
            timer_noise=self.timer_noise,
            time_scale=self.plan.time_scale,
            clues=self.clues,
            gaps=[gap + share(trials) for gap, trials in self.gaps.items()],
            distorted=len(spoilt),
            safe_scale=spoilt[0].scale if spoilt else None,
        )
