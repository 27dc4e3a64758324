"""Writes a results folder's summary, samples, figures and report from its trials."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

from secbed.errors import BadInput
from secbed.plan import params
from secbed.results import pcap, report
from secbed.results.store import Store
from secbed.results.summary import Summary, summarise
from secbed.trial import Trial


def write(store: Store) -> Summary:
    by_variant = store.by_variant()
    if not by_variant:
        raise BadInput(f"{store.folder} holds no finished trial")
    manifest = store.run().manifest.model_copy(update={"machines": next(iter(by_variant[0])).machines})
    summary = summarise(by_variant, manifest)
    _write_samples(store.folder / "samples.csv", summary, by_variant)
    for number, trials in enumerate(by_variant, 1):
        for count, trial in enumerate(trials, 1):
            if not any(direction.capture for direction in trial.plan.directions):
                break
            pcap.write(trial, store.folder / "captures", f"variant-{number}-trial-{count}")
    html = report.render(summary, by_variant, store.folder / "figures")
    (store.folder / "report.html").write_text(html, encoding="utf-8")
    # Last, since it marks the run as finished.
    (store.folder / "summary.json").write_text(summary.model_dump_json(indent=1), encoding="utf-8")
    return summary


def _write_samples(path: Path, summary: Summary, by_variant: Sequence[Iterable[Trial]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        swept = summary.swept
        writer.writerow(
            [
                "variant",
                *(f"param.{name}" for name in swept),
                "trial",
                "node",
                "action",
                "series",
                "time",
                "value",
            ]
        )
        for number, (variant, trials) in enumerate(zip(summary.variants, by_variant, strict=True), 1):
            settings = [_cell(variant.params[name]) for name in swept]
            for count, trial in enumerate(trials, 1):
                for series in trial.series:
                    start = [
                        number,
                        *settings,
                        count,
                        series.node,
                        _cell(series.action or ""),
                        _cell(series.name),
                    ]
                    writer.writerows(
                        [*start, *sample] for sample in zip(series.times, series.values, strict=True)
                    )


def _cell(value: object) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    text = params.spell(value)
    return f"'{text}" if isinstance(value, str) and text.startswith(tuple("=+-@\t\r")) else text
