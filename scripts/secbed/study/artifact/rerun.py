"""Gets an artifact ready to be played again, with its own sources, parameters and seeds."""

import contextlib
import json
import re
import shutil
from pathlib import Path

from secbed.common.errors import BadInput
from secbed.formats.source import Source
from secbed.plan import beside, commands
from secbed.plan.compiler import Experiment
from secbed.plan.inspection import is_inspected
from secbed.plan.model import Plan
from secbed.plan.params import Params
from secbed.results.summary import Summary
from secbed.run import snapshot
from secbed.run.engines import inputs
from secbed.run.notices import Listener, Notice
from secbed.run.runner import Method, Runner
from secbed.study.artifact import verify
from secbed.study.artifact.record import LABEL, Record

ORIGINAL = "original"  # the artifact, as a results folder
PROJECT = "project"  # its sources, made to work from here


def prepare(file: Path, out: Path, notify: Listener) -> Runner:
    """Unpacks into `out`, unless an earlier attempt has. Files that the user has put back there then stay."""
    original = out / ORIGINAL
    with verify.opened(file) as (verified, unpacked):
        if verified.problems:
            raise BadInput(f"{file} does not verify, so it is not played: {verified.problems[0]}")
        if (
            not (original / LABEL).is_file()
            or (original / LABEL).read_bytes() != (unpacked / LABEL).read_bytes()
        ):
            if out.exists() and (not out.is_dir() or any(out.iterdir())):
                raise BadInput(f"{out} is not an empty folder; choose another --out")
            _lay_out(Record(unpacked), out / PROJECT)
            shutil.copytree(unpacked, original)
    record = Record(original)
    for name, cause in record.index.left_out.items() if record.index else []:
        text = f"{name} was left out, since {cause}. If the trials need it, put your own at {out / PROJECT / name}"
        notify(Notice(kind="say", text=text))
    manifest = record.run.manifest
    first = next(iter(record.store.by_variant()[0]))
    method = Method(manifest.repeat, manifest.seed, inspect=is_inspected(first.plan))
    if record.index:
        runner = Runner(_as_played(out / PROJECT / record.index.scenario, record), method)
    else:
        runner = _without_sources(record, out, method, notify)
    if len(runner.plans) != record.run.variants:
        raise BadInput(
            f"{file}: its scenario has {len(runner.plans)} variants, and its run {record.run.variants}"
        )
    return runner


def changed_verdicts(packed: Summary, again: Summary) -> list[str]:
    """The expectations that held in one run and failed in the other."""
    changed = []
    for a, b in zip(packed.variants, again.variants, strict=False):
        before, now = ({each.text for each in v.expectations if not each.ok} for v in (a, b))
        where = f" (with {packed.label(a)})" if packed.swept else ""
        changed += [f"{text} held in the artifact, and fails here{where}" for text in sorted(now - before)]
        changed += [f"{text} failed in the artifact, and holds here{where}" for text in sorted(before - now)]
    return changed


def _lay_out(record: Record, project: Path) -> None:
    """Copies the sources, and points the paths of the author's machine at the copies."""
    if not (index := record.index):
        return
    host = f"{commands.PROJECT}/{beside.HOST_FILES}"
    folders = {
        str(parent) for name in index.absolute for parent in Path(name).parents if len(parent.parts) > 2
    }
    moved = {path: host + path for path in [*index.absolute, *folders]}
    moved |= {path: str((project / name).resolve()) for path, name in index.images.items()}
    # Only whole paths, so that a file which was not kept is still looked for where it was.
    paths = "|".join(map(re.escape, sorted(moved, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./-])({paths})(?=/?(?![\w./-]))")
    for name, kept in index.files.items():
        source, target = record.folder / snapshot.FOLDER / name, project / name
        content = source.read_bytes()
        if moved and (name == index.scenario or source.suffix == ".yml" or inputs.is_program(source)):
            with contextlib.suppress(UnicodeDecodeError):
                content = pattern.sub(lambda match: moved[match[1]], content.decode()).encode()
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
        target.chmod(0o755 if kept.executable else 0o644)


def _as_played(scenario: Path, record: Record) -> Experiment:
    """With what the command line fixed and swept, which the manifest has."""
    played = record.run.manifest.scenario
    declared = Experiment(scenario).space
    spelt = json.loads(json.dumps([declared.default, declared.sweep], default=str))
    sweep = {name: values for name, values in played.get("sweep", {}).items() if values != spelt[1].get(name)}
    fixed = {
        name: value
        for name, value in played.get("params", {}).items()
        if name not in played.get("sweep", {}) and (name in declared.sweep or value != spelt[0].get(name))
    }
    return Experiment(scenario, fixed, sweep)


def _without_sources(record: Record, out: Path, method: Method, notify: Listener) -> Runner:
    """An earlier secbed kept the scenario, but not the roles beside it. The trials still have their commands."""
    stored = _Stored(record, out)
    try:
        return Runner(Experiment(stored.source), method)
    except BadInput:
        notify(
            Notice(kind="say", text="The artifact lacks its roles, so the trials' own commands are played.")
        )
        return Runner(stored, method)


class _Stored(Experiment):
    """Gives the plans that the trials were played from, and compiles nothing."""

    def __init__(self, record: Record, out: Path) -> None:
        self._plans = [{t.plan.seed: t.plan for t in trials} for trials in record.store.by_variant()]
        plans = [plan for by_seed in self._plans for plan in by_seed.values()]
        for name in (name for plan in plans for name in [*plan.nodes, f"s{plan.scenario}"]):
            if "/" in name or not name[:1].isalpha() or not name.isprintable():
                raise BadInput(f"a trial of the artifact has the name {name!r}, which no scenario can")
        name = str(out / PROJECT / f"{plans[0].scenario}.yml")
        super().__init__(Source(name, record.run.manifest.scenario))

    def check(self, seed: int = 0) -> list[Plan]:
        return [by_seed[seed] for by_seed in self._plans]

    def plan(self, variant: Params, seed: int) -> Plan:
        return self._plans[self.variants.index(variant)][seed]
