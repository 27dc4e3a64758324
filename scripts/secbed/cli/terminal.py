"""Everything that the CLI shows. A scenario's text is never read as markup or as a control sequence."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from secbed.common.printable import printable
from secbed.run.notices import Listener, Notice

_STYLES = {
    "held": "green",
    "holds": "green",
    "ok": "green",
    "FAILED": "bold red",
    "holds: B differs": "bold",
    "warning": "yellow",
    "inconclusive": "yellow",
    "not tested": "yellow",
    "does not hold": "bold red",
}


def console(stderr: bool = False) -> Console:
    found = Console(stderr=stderr, highlight=False)
    if not found.is_terminal:
        found.width = 160
    return found


def plain(text: str, style: str = "") -> Text:
    return Text(printable(text), style or _STYLES.get(text, ""))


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

        def notify(notice: Notice) -> None:
            if notice.kind == "progress" and errors.is_terminal:
                status.update(Text(plain(notice.text).plain, no_wrap=True, overflow="ellipsis"))
            elif notice.kind in ("ready", "verdict") and not errors.is_terminal:
                say(notice.text)
            else:
                errors.print(plain(notice.text), soft_wrap=True)
            if notice.kind == "ready":
                status.stop()

        yield notify
