"""Runs an experiment's trials, keeps each one, and resumes or extends what an earlier command played."""

import functools
import hashlib
import json
import random
import time
from dataclasses import dataclass, replace
from pathlib import Path

from secbed import __version__
from secbed.common import limits, units
from secbed.common.errors import BadInput
from secbed.plan import inspection, params
from secbed.plan.compiler import DEFAULT_SEED, Experiment
from secbed.plan.model import Plan
from secbed.results import export, precision
from secbed.results.store import Run, Store
from secbed.results.summary import Manifest, Summary
from secbed.run import snapshot
from secbed.run.engines.engine import Engine
from secbed.run.engines.inputs import is_program
from secbed.run.notices import Listener, Notice
from secbed.run.provenance import OUTPUT, Provenance


@dataclass(frozen=True)
class Method:
    repeat: int = 1
    seed: int = DEFAULT_SEED
    until_ci: float | None = None  # half an interval's width, as a share of its mean
    max_repeat: int = precision.MOST_ROUNDS
    inspect: bool | None = False  # whether programs report packets. None: unless that could disturb

    @property
    def fewest(self) -> int:
        """The rounds that are played in any case."""
        enough = min(precision.FEWEST_ROUNDS, self.max_repeat) if self.until_ci else 1
        return max(self.repeat, enough)

    def trial_seed(self, trial: int) -> int:
        """A trial's seed. Every variant gets the same, so that they are compared on the same workload and loss."""
        return random.Random(f"{self.seed} {trial}").getrandbits(32) if trial else self.seed

    def order(self, variants: int) -> list[tuple[int, int]]:
        """Rounds of every variant, shuffled, so that a drift of the host favours none."""
        shuffler = random.Random(self.seed)
        return [
            (v, trial) for trial in range(self.repeat) for v in shuffler.sample(range(variants), variants)
        ]


class Runner:
    def __init__(self, experiment: Experiment, method: Method) -> None:
        """Compiles every variant, so that bad input is found before anything starts."""
        if (
            len(experiment.variants) * (method.max_repeat if method.until_ci else method.repeat)
            > limits.TRIALS
        ):
            raise BadInput(f"the run is past the limit of {limits.TRIALS} trials")
        self.experiment = experiment
        self.method = method
        self.plans = experiment.check(method.seed)
        if method.inspect and any(len(plan.nodes) > limits.INSPECTED_NODES for plan in self.plans):
            raise BadInput(f"--inspect is for at most {limits.INSPECTED_NODES} nodes")
        # The same for every variant, so that they stay comparable.
        self._inspects = (
            all(map(inspection.is_harmless, self.plans)) if method.inspect is None else method.inspect
        )

    def run(
        self,
        out: Path,
        engine_type: type[Engine],
        notify: Listener,
        reuse: bool = False,
        draw: bool = True,
        hold: bool = False,
    ) -> Summary:
        """With `reuse`, finished results of this very run are taken as they are.

        Without `draw`, only the trials are written, and the caller counts them aloud.
        With `hold`, a failed trial ends the run and its nodes stay up.
        """
        store = Store(out)
        with store.locked():
            fingerprint = functools.partial(self._fingerprint, engine_type.name)
            repeat = max(self.method.fewest, store.rounds() if self.method.until_ci else 0)
            store.check_free(fingerprint, repeat, may_be_finished=reuse or bool(self.method.until_ci))
            progress = _Progress(notify, counts=draw)
            with engine_type(self.experiment.name, progress.notify) as engine:
                origin = Provenance(engine.prepare(self.plans, watched=False), engine.inputs)
                manifest = self._manifest(engine, origin.read())
                if store.has_trials():
                    _check_same_origin(store, manifest, origin, repeat)
                else:
                    store.record(Run(fingerprint=fingerprint(1), variants=len(self.plans), manifest=manifest))
                    snapshot.take(out, self.experiment, self.plans, engine.inputs())
                while True:
                    run = store.run()
                    run.fingerprint, run.manifest.repeat = fingerprint(repeat), repeat
                    store.record(run)
                    self._play_missing(store, engine, origin, progress, hold)
                    if engine.is_holding or not self._needs_another_round(store, notify):
                        break
                    repeat += 1
            if not draw:
                return store.current_summary()
            notify(Notice(kind="progress", text="writing the report"))
            return export.write(store)

    def _needs_another_round(self, store: Store, notify: Listener) -> bool:
        if not (wanted := self.method.until_ci):
            return False
        widest, rounds = precision.widest(store.current_summary(), self.plans), store.rounds()
        is_wide = widest is not None and widest.share > wanted
        goal = f"--until-ci {units.show(wanted, 'ratio')}"
        if widest is None:
            text = f"{goal} was not reached: no measure that it follows has a sample."
        elif not is_wide:
            text = f"{goal} was reached after {rounds} rounds: {widest}."
        elif rounds >= self.method.max_repeat:
            text = f"{goal} was not reached in {rounds} rounds: {widest}. A higher --max-repeat goes on."
        else:
            text = f"After {rounds} rounds, {widest}."
        notify(Notice(kind="say", text=text))
        return is_wide and rounds < self.method.max_repeat

    def _play_missing(
        self, store: Store, engine: Engine, origin: Provenance, progress: "_Progress", hold: bool
    ) -> None:
        order = replace(self.method, repeat=store.run().manifest.repeat).order(len(self.plans))
        missing = [(variant, trial) for variant, trial in order if not store.path(variant, trial).exists()]
        done = len(order) - len(missing)
        if done and missing and progress.counts and not progress.has_begun:
            progress.notify(Notice(kind="say", text=f"Resuming: {done} of {len(order)} trials are finished."))
        began = time.monotonic()
        for count, (variant, trial) in enumerate(missing):
            plan = self.experiment.plan(self.experiment.variants[variant], self.method.trial_seed(trial))
            left = (time.monotonic() - began) / count * (len(missing) - count) if count else None
            progress.begin(f"Trial {done + count + 1} of {len(order)}", self._label(plan), left)
            logs = f"logs/variant-{variant + 1}-trial-{trial + 1}"
            played = engine.play(
                inspection.inspected(plan) if self._inspects else plan, store.folder / logs, hold
            )
            played.logs, played.sources = logs, snapshot.digest(store.folder)
            _note_changes(store, origin, is_first_round=trial == 0)
            store.keep(variant, trial, played)
            if engine.is_holding:
                return

    def _label(self, plan: Plan) -> str:
        return params.label({name: plan.params[name] for name in self.experiment.space.sweep})

    def _fingerprint(self, engine: str, repeat: int) -> str:
        parts = [engine, repeat, [plan.model_dump(mode="json") for plan in self.plans]]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def _manifest(self, engine: Engine, images: dict[str, str]) -> Manifest:
        host = engine.host()
        space = self.experiment.space
        scenario = self.experiment.source.data | {"params": space.default, "sweep": space.sweep}
        return Manifest(
            version=__version__,
            engine=engine.name,
            images=images,
            kernel=host.kernel,
            cpu=host.cpu,
            cores=host.cores,
            seed=self.method.seed,
            repeat=1,  # until the rounds are recorded
            scenario=json.loads(json.dumps(scenario, default=str)),
        )


def _check_same_origin(store: Store, manifest: Manifest, origin: Provenance, repeat: int) -> None:
    begun = store.run().manifest
    if changed := origin.changed(begun.images):
        raise BadInput(
            f"{changed[0]} has changed since the run in {store.folder} began; "
            "put it back to go on, or choose another --out"
        )
    # A run of one trial lets a program change, since it has nothing to pool.
    for name, digest in begun.images.items() if repeat > begun.repeat else []:
        if digest == OUTPUT and store.run().trials == 1 and is_program(Path(name)):
            raise BadInput(f"{name} changed during the run in {store.folder}; choose another --out")
    if manifest.model_copy(update={"images": begun.images, "repeat": begun.repeat}) != begun:
        raise BadInput(f"{store.folder} was begun on another version or machine; choose another --out")


def _note_changes(store: Store, origin: Provenance, is_first_round: bool) -> None:
    """Checks after a trial that its input files have not changed.

    A data file that changes in the first round is taken for the trials' own output. Any other change is an
    edit, and stops the run so that trials of different inputs are not pooled.
    """
    run = store.run()
    ids = run.manifest.images
    changed = origin.changed(ids)
    for name in changed if run.trials > 1 else []:
        if name in ids and (is_program(Path(name)) or not is_first_round):
            raise BadInput(
                f"{name} changed during the run, so the last trial is dropped; "
                "put it back and repeat the command, or choose another --out"
            )
    if changed:
        ids.update(dict.fromkeys(changed, OUTPUT))
        store.record(run)


class _Progress:
    """Puts the trial and the time left before what an engine says."""

    def __init__(self, notify: Listener, counts: bool) -> None:
        self._notify = notify
        self.counts = counts
        self._heading = ""

    @property
    def has_begun(self) -> bool:
        return bool(self._heading)

    def begin(self, trial: str, label: str, seconds_left: float | None) -> None:
        if not self.counts:
            return
        left = "" if seconds_left is None else "about {}:{:02} left".format(*divmod(round(seconds_left), 60))
        self._heading = f"{trial}: "
        self._notify(Notice(kind="say", text=", ".join(filter(None, [trial, label, left]))))

    def notify(self, notice: Notice) -> None:
        if self._heading and notice.kind in ("progress", "say"):
            notice = Notice(kind="progress", text=self._heading + notice.text)
        self._notify(notice)
