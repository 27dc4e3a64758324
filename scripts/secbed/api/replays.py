"""Writes stored trials as a page that replays them."""

import itertools
from pathlib import Path

from secbed.api import arguments
from secbed.api.arguments import PathLike
from secbed.api.results import Results
from secbed.common import files
from secbed.common.errors import BadInput
from secbed.results.store import Store
from secbed.results.view import replay as page


def replay(
    results: PathLike | Results,
    *more: PathLike | Results,
    out: PathLike | None = None,
    variant: int | None = None,
    trial: int | None = None,
) -> Path:
    """Writes one HTML file that replays a run in the console's view, offline, and gives its path.

    Args:
        results: A run, or its folder.
        more: Other runs, to choose among in the same page.
        out: The file. By default `replay.html` in the first folder.
        variant: Its number in the names of `trials/`. By default each of the first eight.
        trial: Likewise. By default the first.
    """
    stores = [
        Store(it.folder if isinstance(it, Results) else arguments.folder(it)) for it in (results, *more)
    ]
    file = stores[0].folder / page.FILE if out is None else arguments.folder(out)
    if file.suffix.lower() not in (".html", ".htm") or file.is_dir():
        raise BadInput(f"{file}: a replay is an HTML file; give --out a name that ends in .html")
    if file.exists() and not page.is_replay(file):
        raise BadInput(f"{file} exists, and is no earlier replay; choose another --out")
    variant = None if variant is None else arguments.whole("--variant", variant)
    trial = None if trial is None else arguments.whole("--trial", trial)
    html = page.html(itertools.chain.from_iterable(page.chosen(store, variant, trial) for store in stores))
    file.parent.mkdir(parents=True, exist_ok=True)
    files.write(file, html)
    return file
