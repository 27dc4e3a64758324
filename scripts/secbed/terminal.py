"""Everything that the CLI shows. A scenario's text is never read as markup or as a control sequence."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from secbed.notices import Listener, Notice

if TYPE_CHECKING:
    from secbed.results.summary import Summary

MEASURES = 80

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_STYLES = {
    "held": "green",
    "holds": "green",
    "ok": "green",
    "FAILED": "bold red",
    "MISSED": "bold red",
    "differs": "bold",
    "warning": "yellow",
    "does not hold": "bold red",
}


def console(stderr: bool = False) -> Console:
    found = Console(stderr=stderr, highlight=False)
    if not found.is_terminal:
        found.width = 160
    return found


def plain(text: str, style: str = "") -> Text:
    return Text(_CONTROL.sub("\N{REPLACEMENT CHARACTER}", text), style or _STYLES.get(text, ""))


def say(text: str, style: str = "", stderr: bool = False) -> None:
    console(stderr).print(plain(text, style), soft_wrap=True)


def table(title: str, columns: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    drawn = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns:
        drawn.add_column(plain(column), overflow="fold")
    for row in rows:
        drawn.add_row(*map(plain, row))
    if drawn.rows:
        if title:
            say(title, "bold")
        console().print(drawn)


@contextmanager
def listener() -> Iterator[Listener]:
    """Progress goes to standard error: on a terminal as one changing line, elsewhere line by line."""
    errors = console(stderr=True)
    with errors.status("") as status:

        def tell(notice: Notice) -> None:
            if notice.kind == "progress" and errors.is_terminal:
                status.update(Text(plain(notice.text).plain, no_wrap=True, overflow="ellipsis"))
            elif notice.kind in ("ready", "verdict") and not errors.is_terminal:
                say(notice.text)
            else:
                errors.print(plain(notice.text), soft_wrap=True)
            if notice.kind == "ready":
                status.stop()

        yield tell


def results(summary: "Summary") -> None:
    for variant in summary.variants:
        label = summary.label(variant)
        title = f"{summary.title}: {label}" if label else summary.title
        say(f"\n{title}", "bold")
        heading = f"Mean of {variant.trials} trials ± 95% interval" if variant.trials > 1 else "Value"
        measured = [(name, str(value)) for name, value in variant.featured.items()]
        table("", ["Measure", heading], measured[:MEASURES])
        if len(measured) > MEASURES:
            say(f"The report has {len(measured) - MEASURES} more measures.")
        rows = [
            (
                outcome.text,
                "held" if outcome.ok else "FAILED",
                f"{outcome.held} of {variant.trials}",
                ", ".join(str(variant.measures[name]) for name in outcome.measures),
            )
            for outcome in variant.expectations
        ]
        table("", ["Expectation", "Verdict", "Trials", "Measured"], rows)
        say(f"Bottleneck: {variant.bottleneck}")
        for note in variant.notes:
            say(f"Note: {note}")
        for warning in variant.warnings:
            say(f"Warning: {warning}", "yellow")
    verdict = "Every expectation held." if summary.ok else "An expectation failed."
    say(f"\n{verdict}", "green" if summary.ok else "bold red")
