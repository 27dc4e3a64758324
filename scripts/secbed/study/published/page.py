"""The page of results, its plots and the README's headline figures, as they follow from the data."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from secbed.common import paths
from secbed.common.errors import BadInput, unknown
from secbed.formats import source, study
from secbed.results import figures
from secbed.results.plots import Plot
from secbed.run.notices import Listener
from secbed.study.published import cells, parts
from secbed.study.published.archive import Archive
from secbed.study.published.machine import Origin

SECTIONS = paths.CONFIGS / "published"
BEGIN, END = "<!-- headline figures: generated -->", "<!-- end of generated -->"
VERDICTS = ("holds", "does not hold", "inconclusive", "not tested", "not comparable", "not measured")

OPENING = "# Results\n\n`secbed publish` measured all of this"
_HEAD = (
    OPENING
    + """\
, and made this page from the data in `{data}`. The manual says how to
[check or redo it](../how-to/publish.md).

{origin}

Each figure is from at least three [valid](runs.md#validity) trials, with its 95% interval in brackets. A
[verdict](runs.md#verdicts) follows from that interval. Invalid trials are left out and counted. A mean's interval is
Student's, so with few trials it may reach below zero or above 100%.
"""
)


@dataclass(frozen=True)
class Places:
    data: Path
    page: Path
    plots: Path
    readme: Path | None = None

    @classmethod
    def of(cls, out: Path | None) -> "Places":
        """The project's own, or all in one folder."""
        if out:
            return cls(out / "data", out / "results.md", out / "plots")
        docs, root = paths.ROOT / "docs", paths.ROOT
        return cls(
            root / "results/published",
            docs / "reference/results.md",
            docs / "images/results",
            root / "README.md",
        )


class Section:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = short_name(path)
        self.declared = source.read(study.Section, path)

    def read(self, archive: Archive) -> list[parts.Content]:
        return [parts.content(part, self.path, archive) for part in self.declared.parts]


class Publication:
    def __init__(self, places: Places, files: Sequence[Path] = ()) -> None:
        """Finds bad input, and reads what has been measured."""
        self.places = places
        self.sections = [Section(path) for path in files or paths.shipped(SECTIONS).values()]
        self._read()

    def _read(self) -> None:
        self.archives = {section: Archive(self.places.data) for section in self.sections}
        self._contents = {section: section.read(archive) for section, archive in self.archives.items()}

    def measure(self, names: Sequence[str], again: bool, notify: Listener) -> dict[str, str]:
        """Measures what these sections lack, or all sections. Gives what could not be, with each one's cause."""
        chosen = [section for section in self.sections if not names or section.name in names]
        archive = Archive(self.places.data, notify, measures=True)
        if again:
            archive.forget(
                {p for each in chosen for p in self.archives[each].used} if names else archive.files()
            )
        if chosen := [section for section in chosen if again or self.archives[section].lacking]:
            archive.check_machine()
        for section in chosen:
            section.read(archive)
        self._read()
        return archive.lacking

    def leftovers(self) -> list[Path]:
        """The data and plots that nothing uses."""
        used = {path for archive in self.archives.values() for path in archive.used}
        used |= {self._file(plot) for plot in self._plots()}
        return [
            p for p in [*Archive(self.places.data).files(), *self.places.plots.glob("*.svg")] if p not in used
        ]

    def files(self) -> dict[Path, str]:
        made = {self._file(plot): _drawn(plot, self._file(plot)) for plot in self._plots()}
        made[self.places.page] = self._page()
        if readme := self.places.readme:
            before, _, rest = readme.read_text("utf-8").partition(BEGIN)
            made[readme] = "\n".join([before + BEGIN, self._headlines(), END + rest.partition(END)[2]])
        return made

    def _plots(self) -> list[Plot]:
        every = (block for contents in self._contents.values() for part in contents for block in part.blocks)
        return [block for block in every if isinstance(block, Plot)]

    def _file(self, plot: Plot) -> Path:
        return self.places.plots / f"{plot.name}.svg"

    def _page(self) -> str:
        origins = {
            path: origin for archive in self.archives.values() for path, origin in archive.used.items()
        }
        data = self.places.data.relative_to(self.places.data.parents[bool(self.places.readme)])
        blocks = [_HEAD.format(data=f"{data}/", origin=_origin(list(origins.values()))), self._tally()]
        for section, contents in self._contents.items():
            blocks += [f"## {cells.escape(section.declared.title)}", section.declared.text]
            for part in contents:
                blocks.append(f"### {cells.escape(part.title)}")
                blocks += [self._figure(block) if isinstance(block, Plot) else block for block in part.blocks]
            if section.declared.not_run:
                blocks += ["### Not run", "\n".join(f"- {each.strip()}" for each in section.declared.not_run)]
        text = "\n\n".join(filter(None, map(str.strip, blocks))) + "\n"
        # Outside the manual, links to its other pages would be dead.
        return text if self.places.readme else re.sub(r"\[([^][]*)\]\([\w./-]+\.md(#[\w-]+)?\)", r"\1", text)

    def _figure(self, plot: Plot) -> str:
        place = os.path.relpath(self._file(plot), self.places.page.parent)
        title = cells.escape(plot.title or f"{plot.y.label} by {plot.x.label}")
        return f"![{title}]({place})\n\n{title}. {' '.join(plot.remarks)}"

    def _tally(self) -> str:
        rows = []
        for section, contents in self._contents.items():
            counts = Counter(each.verdict for part in contents for each in part.judged)
            if counts:
                rows.append([section.declared.title, *(str(counts[verdict] or "") for verdict in VERDICTS)])
        return cells.table(["Claims and targets", *map(str.capitalize, VERDICTS)], rows) if rows else ""

    def _headlines(self) -> str:
        rows = []
        for section, contents in self._contents.items():
            judged = {each.name: each for part in contents for each in part.judged}
            for number, (words, name) in enumerate(section.declared.headlines.items()):
                # A program's rows are known only once it has run.
                if name not in judged and not self.archives[section].lacking:
                    raise BadInput(f"{section.path}: {unknown('claim or benchmark', name, judged)}")
                found = judged.get(name)
                figure = (cells.figure(found.measured) or found.verdict) if found else parts.NOT_MEASURED
                rows.append(["" if number else section.declared.title, words, figure])
        return cells.table(["System", "Figure", "Measured (95% interval)"], rows) if rows else ""


def short_name(path: Path) -> str:
    """A number before a file's name only orders the sections."""
    return re.sub(r"^\d+-", "", path.stem)


def _origin(origins: list[Origin]) -> str:
    if not origins:
        return "Nothing has been measured yet."
    values = [
        ", ".join(sorted({getattr(each, key) for each in origins}))
        for key in ("machine", "build", "commit", "date")
    ]
    took = round(sum(each.seconds for each in origins) / 60)
    return cells.table(["Machine", "Daemons", "Commit", "Date", "Took"], [[*values, f"{took} min"]])


def _drawn(plot: Plot, file: Path) -> str:
    """A file that shows these very points stays, since Matplotlib's last digits vary between machines."""
    mark = f"<!-- {hashlib.sha256(repr(plot).encode()).hexdigest()[:16]} -->\n"
    if file.exists() and (kept := file.read_text("utf-8")).endswith(mark):
        return kept
    with figures.style():
        return figures.save(figures.draw(plot), plot.name).svg.decode() + mark
