"""The published data: a small file for each run, each output of a benchmark program, and each peer."""

import hashlib
import json
import re
import shutil
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Generic, Literal

from pydantic import BaseModel

from secbed.common import files
from secbed.common.errors import BadInput, EnvironmentFailure
from secbed.formats.study import Peer
from secbed.plan import params
from secbed.results.store import Store
from secbed.results.summary import Summary
from secbed.run.engines import choice
from secbed.run.notices import Listener, Notice
from secbed.run.runner import Runner
from secbed.study.evidence import Evidence, Model
from secbed.study.peers import Missing
from secbed.study.published import machine
from secbed.study.published.machine import Origin
from secbed.study.readings import FEWEST_VALID

SPARE = 2  # trials that may replace invalid ones
DIGITS = 6
NOT_YET = "not measured yet"
# A scenario's keys that change no trial, or that its variants' parameters stand for.
APART = ("title", "description", "figures", "tables", "picture", "controls", "params", "sweep", "short")


class Entry(BaseModel, Generic[Model]):
    format: Literal[1]
    origin: Origin
    data: Model


class _Peer(BaseModel):
    version: str = ""
    missing: str = ""


class _Any(BaseModel):
    pass


class Archive(Evidence):
    """Gives what its folder holds. With `measures`, it first measures and adds what is lacking."""

    def __init__(self, folder: Path, notify: Listener = lambda _: None, measures: bool = False) -> None:
        super().__init__(folder / "trials", lambda: choice.ENGINES["docker"], notify)
        self.folder = folder
        self.used: dict[Path, Origin] = {}
        self.lacking: dict[str, str] = {}  # with each one's cause
        self._measures = measures
        self._retried: set[str] = set()

    def check_machine(self) -> None:
        for path in self.files():
            if (other := self._read(path, _Any).origin.machine) != machine.describe():
                raise BadInput(
                    f"{path} was measured on another machine ({other}). "
                    "Measure everything here with --again, or into another folder with --out"
                )

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.json"))

    def forget(self, paths: Collection[Path]) -> None:
        for path in paths:
            shutil.rmtree(self.out / path.stem, ignore_errors=True)
            path.unlink()

    def peer(self, name: str, peer: Peer, file: Path) -> str:
        def provide() -> _Peer:
            try:
                return _Peer(version=Evidence.peer(self, name, peer, file))
            except Missing as cause:
                return _Peer(missing=str(cause))

        def fits(kept: _Peer) -> bool:
            now = provide() if self._measures else kept
            if kept.version and now != kept:
                raise BadInput(
                    f"the data were measured beside {kept.version}, and now {now.missing or now.version + ' is here'}; "
                    "measure them anew with --again"
                )
            return now == kept

        found = self._kept(f"peer {name}", _Peer, provide, fits)
        if found.missing:
            raise Missing(found.missing)
        return found.version

    def trials(self, runner: Runner, place: str, measures: Collection[str], on_host: bool = False) -> Summary:
        """Runs with the same settings are one, whichever papers, suites and parts read them."""
        space = runner.experiment.space
        settings = [{key: space.default[key] for key in space.varied - space.sweep.keys()}, space.sweep]
        settings.append(
            {key: value for key, value in runner.experiment.source.data.items() if key not in APART}
        )
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True, default=str).encode()).hexdigest()
        name, wanted = self._path(f"{runner.experiment.name}-{digest[:6]}").stem, set(measures)

        def fits(summary: Summary) -> bool:
            kept = {measure for variant in summary.variants for measure in variant.measures}
            wanted.update(kept)
            return len(summary.variants) == len(runner.plans) and all(
                variant.trials >= runner.method.repeat
                and wanted & plan.measures.keys() <= variant.measures.keys()
                and all(params.same(plan.params.get(key, was), was) for key, was in variant.params.items())
                for variant, plan in zip(summary.variants, runner.plans, strict=True)
            )

        path = self._path(name)
        # What was invalid at an earlier command gets another try.
        if (
            self._measures
            and name not in self._retried
            and path.exists()
            and _shortfalls(self._read(path, Summary).data)
        ):
            self.forget([path])
        self._retried.add(name)
        summary = self._kept(name, Summary, lambda: _pruned(self._play(runner, name), wanted), fits)
        if _shortfalls(summary):
            self.lacking[name] = f"fewer than {FEWEST_VALID} trials are valid"
        return summary

    def outcome(
        self, name: str, model: type[Model], measure: Callable[[], Model], alone: bool = False
    ) -> Model:
        def undisturbed() -> Model:
            for _ in range(1 + SPARE):
                found, flaw = machine.watched(measure)
                if not flaw:
                    return found
                self.notify(Notice(kind="say", text=f"{name} is invalid: {flaw}"))
            raise EnvironmentFailure(f"{flaw}. Stop other work on the host")

        return self._kept(name, model, undisturbed if alone else measure, lambda _: True)

    def _kept(
        self, name: str, model: type[Model], measure: Callable[[], Model], fits: Callable[[Model], bool]
    ) -> Model:
        path = self._path(name)
        entry = self._read(path, model) if path.exists() else None
        if not (entry and fits(entry.data)):
            if not self._measures or (name in self.lacking and not entry):
                raise Missing(self.lacking.setdefault(name, NOT_YET))
            origin, began = machine.origin(), time.monotonic()
            try:
                data = measure()
            except EnvironmentFailure as failure:
                self.notify(Notice(kind="say", text=f"{name} could not be measured: {failure}"))
                raise Missing(self.lacking.setdefault(name, str(failure))) from failure
            # Reading more measures from trials that are there takes almost no time.
            origin.seconds = max(round(time.monotonic() - began), entry.origin.seconds if entry else 0)
            _write(path, Entry[model](format=1, origin=origin, data=data))  # type: ignore[valid-type]
            entry = self._read(path, model)
        self.used[path] = entry.origin
        return entry.data

    def _path(self, name: str) -> Path:
        return self.folder / (re.sub(r"[\W_]+", "-", name).strip("-")[-200:] + ".json")

    def _read(self, path: Path, model: type[Model]) -> Entry[Model]:
        return Store(self.folder).read(Entry[model], path.name)  # type: ignore[valid-type]

    def _play(self, runner: Runner, name: str) -> Summary:
        """Adds rounds while that can still give a variant enough valid trials."""
        nodes = [node for plan in runner.plans for node in plan.nodes.values()]
        on_host = not any(node.cpus or node.memory for node in nodes)  # only Docker enforces these
        least, most = runner.method.repeat, runner.method.repeat + SPARE
        repeat = max(least, Store(self.out / name).rounds())
        while True:
            self.notify(Notice(kind="say", text=f"{name}: {repeat} rounds of {len(runner.plans)}"))
            extended = Runner(runner.experiment, replace(runner.method, repeat=repeat))
            try:
                summary = super().trials(extended, name, (), on_host)
            except BadInput:
                # Trials of other programs or settings are not pooled with these.
                if not Store(self.out / name).has_trials():
                    raise
                shutil.rmtree(self.out / name)
                repeat = least
                continue
            if not any(trials <= most - repeat for trials in _shortfalls(summary)):
                return summary
            repeat += 1


def _shortfalls(summary: Summary) -> list[int]:
    """How many more valid trials each variant needs, of those that need any."""
    return [more for each in summary.variants if (more := FEWEST_VALID - each.trials + len(each.invalid)) > 0]


def _pruned(summary: Summary, measures: Collection[str]) -> Summary:
    variants = [
        variant.model_copy(
            update={
                "measures": {name: found for name, found in variant.measures.items() if name in measures},
                "expectations": [outcome for outcome in variant.expectations if not outcome.ok],
                **{key: [] for key in ("routine", "notes", "clues", "gaps")},
            }
        )
        for variant in summary.variants
    ]
    return summary.model_copy(update={"variants": variants, "manifest": None})


def _write(path: Path, entry: BaseModel) -> None:
    """A line for each variant or row."""
    rounded = json.loads(
        entry.model_dump_json(exclude_defaults=True),
        parse_float=lambda text: float(f"{float(text):.{DIGITS}g}"),
    )
    text = json.dumps(rounded, separators=(",", ":"), ensure_ascii=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    files.write(path, re.sub(r'(?=\{"(params|name|check)":)', "\n", text) + "\n")
