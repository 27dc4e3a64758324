"""Writes a results folder's summary, samples, figures, tables, report and replay from its trials."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from secbed.common import files
from secbed.common.errors import BadInput
from secbed.results import pcap, report, tables
from secbed.results.store import Store, Trials
from secbed.results.summary import Summary, summarise
from secbed.results.view import replay


def write(store: Store, into: Path | None = None, *, with_dissectors: bool = True) -> Summary:
    """Writes all that is derived from the trials, beside them or `into` a folder. The same trials give the same bytes."""
    by_variant = store.by_variant()
    if not by_variant:
        raise BadInput(f"{store.folder} holds no finished trial")
    store.check_nothing_is_lost()
    run = store.run()
    manifest = run.manifest.model_copy(update={"machines": next(iter(by_variant[0])).machines})
    summary = summarise(by_variant, manifest, run.trials)
    folder = into or store.folder
    _write_csv(folder / "samples.csv", _sample_rows(summary, by_variant))
    _write_csv(folder / "summary.csv", tables.tidy(summary, [trials.variant for trials in by_variant]))
    for trials in by_variant:
        for number, trial in zip(trials.paths, trials, strict=True):
            if not any(direction.capture for direction in trial.plan.directions):
                break
            pcap.write(trial, folder / "captures", f"variant-{trials.variant}-trial-{number}")
    if with_dissectors and (folder / "captures").is_dir():
        pcap.write_dissectors(folder / "captures")
    made = report.Report(summary, by_variant)
    for drawing in made.figures:
        files.write(folder / "figures" / f"{drawing.name}.svg", drawing.svg)
        files.write(folder / "figures" / f"{drawing.name}.pdf", drawing.pdf)
    for table in made.tables:
        files.write(folder / "tables" / f"{table.name}.tex", tables.latex(summary, table))
    files.write(folder / "report.html", made.html())
    files.write(folder / replay.FILE, replay.html(replay.chosen(store)))
    # Last, since it marks the run as finished.
    files.write(folder / "summary.json", summary.model_dump_json(indent=1))
    return summary


def _write_csv(path: Path, rows: Iterable[list[object]]) -> None:
    with files.replacing(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8", newline="")
        csv.writer(text).writerows(rows)
        text.detach()


def _sample_rows(summary: Summary, by_variant: Sequence[Trials]) -> Iterator[list[object]]:
    swept = summary.swept
    yield [
        "variant",
        *(f"param.{name}" for name in swept),
        "trial",
        "node",
        "action",
        "series",
        "time",
        "value",
    ]
    for variant, trials in zip(summary.variants, by_variant, strict=True):
        settings = [tables.cell(variant.params[name]) for name in swept]
        for number, trial in zip(trials.paths, trials, strict=True):
            for series in trial.series:
                names = [series.node, tables.cell(series.action or ""), tables.cell(series.name)]
                start = [trials.variant, *settings, number, *names]
                yield from ([*start, *sample] for sample in zip(series.times, series.values, strict=True))
