"""`replay.html`: the console's page with recorded trials inside, as one file that needs no network."""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from secbed.common.errors import BadInput
from secbed.plan import params
from secbed.results.store import Store, Trials
from secbed.results.trial import Trial
from secbed.results.view import STATIC, recording, scene

FILE = "replay.html"
VARIANTS = 8  # of one folder, unless one is asked for

_RECORDINGS = '<script type="application/octet-stream" id="recordings">'
_LIVE = (
    '<link rel="stylesheet" href="static/console.css">\n<script type="module" src="static/live.js"></script>'
)


def chosen(store: Store, variant: int | None = None, trial: int | None = None) -> Iterator[Trial]:
    """One trial of each of the first variants. Numbers are those of the files in `trials/`."""
    kept = store.by_variant()
    if not kept:
        raise BadInput(f"{store.folder} holds no finished trial")
    wanted = [each for each in kept if variant in (None, each.variant)]
    if not wanted:
        raise BadInput(f"{store.folder} has no trial of variant {variant}; its last is {kept[-1].variant}")
    for each in wanted[:VARIANTS]:
        number = trial or min(each.paths)
        if number not in each.paths:
            raise BadInput(
                f"{store.folder} has no trial {number} of variant {each.variant}; its last is {max(each.paths)}"
            )
        [played] = Trials(each.variant, {number: each.paths[number]})
        yield played
        if len(played.plan.nodes) > scene.DRAWN_NODES:  # each takes seconds and megabytes
            return


def html(trials: Iterable[Trial]) -> str:
    """The same trials give the same bytes."""
    recordings, settings = [], []
    for trial in trials:
        recordings.append(recording.recording(trial, trial.plan.scenario))
        settings.append(trial.plan.params)
    _label(recordings, settings)
    packed = gzip.compress(json.dumps(recordings, separators=(",", ":")).encode(), compresslevel=6, mtime=0)
    # A module at a data: address has no folder, so it finds the others by bare names.
    modules = {
        file.name: "data:text/javascript;base64," + _base64(file.read_bytes().replace(b'from "./', b'from "'))
        for file in sorted(STATIC.glob("*.js"))
        if file.name != "live.js"
    }
    main = modules.pop("replay.js")
    imports = json.dumps({"imports": modules})
    digest = _base64(hashlib.sha256(imports.encode()).digest())
    policy = (
        f"default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src data: 'sha256-{digest}'"
    )
    head = [
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        f"<style>{(STATIC / 'console.css').read_text(encoding='utf-8')}</style>",
        f'<script type="importmap">{imports}</script>',
        f'<script type="module" src="{main}"></script>',
        f"{_RECORDINGS}{_base64(packed)}</script>",
    ]
    return (STATIC / "index.html").read_text(encoding="utf-8").replace(_LIVE, "\n".join(head))


def is_replay(file: Path) -> bool:
    return _RECORDINGS.encode() in file.read_bytes()


def _label(recordings: Sequence[dict[str, Any]], settings: Sequence[params.Params]) -> None:
    """Names each by what tells it from the others: its scenario, or else its switches, or else its parameters."""
    off = [tuple(switch["label"] for switch in each["switches"] if not switch["on"]) for each in recordings]
    if len({each["label"] for each in recordings}) > 1:
        return
    for each, own, its_off in zip(recordings, settings, off, strict=True):
        if each["switches"] and len(set(off)) == len(off):
            is_all = len(its_off) == len(each["switches"]) > 1
            each["label"] = (
                f"Off: {', '.join(its_off)}"
                if its_off and not is_all
                else f"All defences {'off' if is_all else 'on'}"
            )
        else:
            differing = {
                key: value for key, value in own.items() if any(o.get(key) != value for o in settings)
            }
            each["label"] = params.label(differing) or each["label"]


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
