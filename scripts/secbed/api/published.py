"""Measures the published results, and writes their page."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from secbed.api import arguments
from secbed.api.arguments import PathLike
from secbed.common import files, paths
from secbed.common.errors import BadInput, unknown
from secbed.run.notices import Listener
from secbed.study.published import page


@dataclass(frozen=True)
class Published:
    page: Path
    lacking: dict[str, dict[str, str]]  # by section: what is not measured, and why


def publish(
    sections: Sequence[PathLike] = (),
    *,
    out: PathLike | None = None,
    again: bool = False,
    check: bool = False,
    progress: bool | Listener = True,
) -> Published:
    """Measures what the published results lack, and writes their data, page and plots.

    Args:
        sections: Names of shipped sections, to measure only these. Or files of your own, in place of the shipped ones.
        out: A folder for all of it, in place of the clone's `results/published`, manual and README.
        again: First discards what those sections have measured.
        check: Measures and writes nothing.
    """
    given = [
        os.fspath(each) for each in ([sections] if isinstance(sections, str | os.PathLike) else sections)
    ]
    own = [paths.find("section", each, page.SECTIONS) for each in given if Path(each).suffix]
    names, shipped = [] if own else given, [*map(page.short_name, paths.shipped(page.SECTIONS).values())]
    if own and len(own) < len(given):
        raise BadInput("give either shipped sections or files of your own")
    for name in sorted(set(names) - set(shipped)):
        raise BadInput(unknown("section", name, shipped))
    if again and check:
        raise BadInput("--check measures nothing, so it does not go with --again")
    places = page.Places.of(arguments.folder(out) if out else None)
    if not out and (own or not places.page.exists()):
        raise BadInput("only a clone's own results have a place; give --out")
    if out and places.page.exists() and not places.page.read_bytes().startswith(page.OPENING.encode()):
        raise BadInput(f"{out} already holds {places.page.name}; choose another --out")
    publication, failures = page.Publication(places, own), {}
    if not check:
        failures = publication.measure(names, again, arguments.listener(progress))
        for path, text in publication.files().items():
            path.parent.mkdir(parents=True, exist_ok=True)
            files.write(path, text)
    lacking = {
        section.name: {name: failures.get(name, cause) for name, cause in archive.lacking.items()}
        for section, archive in publication.archives.items()
        if not names or section.name in names
    }
    return Published(places.page, lacking)
