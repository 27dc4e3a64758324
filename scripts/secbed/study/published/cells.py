"""Markdown tables. A figure appears only with its interval, and from enough valid trials."""

import math
import re
from collections.abc import Iterable, Sequence

from secbed.common import units
from secbed.plan import params
from secbed.plan.model import Table
from secbed.results.summary import Estimate, Summary
from secbed.study.readings import FEWEST_VALID, Measured

NOT_TESTED = "not tested"


def escape(text: str) -> str:
    """Code spans stay, except for their bars."""
    parts = re.split(r"(`[^`|]*`)", " ".join(text.split()))
    return "".join(
        part
        if index % 2
        else re.sub(r"([\\`*_|\[\]])", r"\\\1", part).replace("&", "&amp;").replace("<", "&lt;")
        for index, part in enumerate(parts)
    )


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Without the columns that are empty."""
    columns = [column for column in zip(head, *rows, strict=True) if any(column[1:])]
    lines = ["| " + " | ".join(map(escape, row)) + " |" for row in zip(*columns, strict=True)]
    return "\n".join([*lines[:1], "|" + "---|" * len(columns), *lines[1:]])


def is_enough(found: Estimate) -> bool:
    return found.known >= FEWEST_VALID and not found.distorted


def figure(found: Measured | None) -> str:
    if not found or not found.is_tested or not is_enough(found) or found.mean is None:
        return ""
    if found.low is None or found.high is None:
        return "no bounded interval"
    return _with_interval(found.mean, found.low, found.high, found.unit)


def trials(found: Measured | None) -> str:
    if not found:
        return ""
    valid = len(found.values) - found.invalid
    return f"{valid} of {len(found.values)}" if found.invalid else str(valid)


def of_variants(summary: Summary, declared: Table) -> str:
    def cell(found: Estimate | None) -> str:
        if not found or (len(found.values) >= FEWEST_VALID and not found.known):
            return ""
        told = found.told
        if not is_enough(told) or told.mean is None or told.ci95 is None:
            return NOT_TESTED
        return _with_interval(told.mean, told.mean - told.ci95, told.mean + told.ci95, told.unit)

    rows = []
    for variant in summary.variants:
        valid, settings = (
            variant.without_invalid(),
            (params.spell(variant.params[key]) for key in summary.swept),
        )
        count = f"{valid.trials} of {variant.trials}" if variant.invalid else str(variant.trials)
        cells = (cell(valid.measures.get(name)) for name in declared.measures)
        rows.append([*(declared.labels.get(each, each) for each in settings), *cells, count])
    names = [*summary.swept, *declared.measures]
    return table([*(declared.labels.get(name, name) for name in names), "Valid trials"], rows)


def _with_interval(centre: float, low: float, high: float, unit: units.Unit) -> str:
    """Three digits, or up to five where the interval is narrower than those."""
    divisor, label = units.scale(centre, unit)
    centre, low, high = (each / divisor for each in (centre, low, high))
    label = f" {label}" if label[:1].isalpha() else label
    size = math.floor(math.log10(max(abs(centre), (high - low) / 2) or 1))
    if math.isclose(low, high):
        return f"{float(f'{centre:.4g}'):,g}{label} (no spread)"
    decimals = max(2 - size, min(-math.floor(math.log10(high - low)), 4 - size), 0)
    return "{}{} ({} to {})".format(
        f"{centre:,.{decimals}f}", label, *(f"{end:,.{decimals}f}" for end in (low, high))
    )
