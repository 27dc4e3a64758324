"""Runs an experiment's trials, keeps each one, and resumes where an earlier attempt stopped."""

import hashlib
import json
import os
import platform
import random
import re
import time
from dataclasses import dataclass
from pathlib import Path

from secbed import __version__, limits
from secbed.engines.base import Engine
from secbed.errors import BadInput
from secbed.notices import Listener, Notice
from secbed.plan import params
from secbed.plan.compiler import DEFAULT_SEED, Experiment
from secbed.plan.model import Plan
from secbed.results import export
from secbed.results.store import Run, Store
from secbed.results.summary import Manifest, Summary


@dataclass(frozen=True)
class Method:
    repeat: int = 1
    seed: int = DEFAULT_SEED

    def trial_seed(self, trial: int) -> int:
        """The same for every variant, so that they are compared on the same workload and loss."""
        return random.Random(f"{self.seed} {trial}").getrandbits(32) if trial else self.seed

    def order(self, variants: int) -> list[tuple[int, int]]:
        """Rounds of every variant, shuffled, so that a drift of the host favours none."""
        shuffler = random.Random(self.seed)
        return [
            (v, trial) for trial in range(self.repeat) for v in shuffler.sample(range(variants), variants)
        ]


class Runner:
    def __init__(self, experiment: Experiment, method: Method) -> None:
        """Finds bad input, before anything starts."""
        if len(experiment.variants) * method.repeat > limits.TRIALS:
            raise BadInput(f"the run is past the limit of {limits.TRIALS} trials")
        self.experiment = experiment
        self.method = method
        self.plans = experiment.check(method.seed)

    def run(self, out: Path, engine_type: type[Engine], tell: Listener, reuse: bool = False) -> Summary:
        """With `reuse`, finished results of this very run are taken as they are."""
        store = Store(out)
        with store.locked():
            fingerprint = self._fingerprint(engine_type.name)
            store.check_free(fingerprint, may_be_finished=reuse)
            progress = _Progress(tell)
            with engine_type(self.experiment.name, progress.tell) as engine:
                manifest = self._manifest(engine.name, engine.prepare(self.plans, watched=False))
                store.begin(Run(fingerprint=fingerprint, variants=len(self.plans), manifest=manifest))
                self._play_missing(store, engine, progress)
            tell(Notice(kind="progress", text="writing the report"))
            return export.write(store)

    def _play_missing(self, store: Store, engine: Engine, progress: "_Progress") -> None:
        order = self.method.order(len(self.plans))
        missing = [(variant, trial) for variant, trial in order if not store.path(variant, trial).exists()]
        done = len(order) - len(missing)
        if done and missing:
            progress.tell(Notice(kind="say", text=f"Resuming: {done} of {len(order)} trials are finished."))
        began = time.monotonic()
        for count, (variant, trial) in enumerate(missing):
            plan = self.experiment.plan(self.experiment.variants[variant], self.method.trial_seed(trial))
            left = (time.monotonic() - began) / count * (len(missing) - count) if count else None
            progress.begin(f"Trial {done + count + 1} of {len(order)}", self._label(plan), left)
            engine.play(plan).save(store.path(variant, trial))

    def _label(self, plan: Plan) -> str:
        return params.label({name: plan.params[name] for name in self.experiment.space.sweep})

    def _fingerprint(self, engine: str) -> str:
        parts = [engine, self.method.repeat, [plan.model_dump(mode="json") for plan in self.plans]]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def _manifest(self, engine: str, images: dict[str, str]) -> Manifest:
        space = self.experiment.space
        scenario = self.experiment.source.data | {"params": space.default, "sweep": space.sweep}
        return Manifest(
            version=__version__,
            engine=engine,
            images=images,
            kernel=f"{platform.system()} {platform.release()}",
            cpu=_cpu(),
            cores=os.cpu_count() or 1,
            seed=self.method.seed,
            repeat=self.method.repeat,
            scenario=json.loads(json.dumps(scenario, default=str)),
        )


class _Progress:
    """Puts the trial and the time left before what an engine says."""

    def __init__(self, tell: Listener) -> None:
        self._tell = tell
        self._heading = ""

    def begin(self, trial: str, label: str, seconds_left: float | None) -> None:
        left = "" if seconds_left is None else "about {}:{:02} left".format(*divmod(round(seconds_left), 60))
        self._heading = f"{trial}: "
        self._tell(Notice(kind="say", text=", ".join(filter(None, [trial, label, left]))))

    def tell(self, notice: Notice) -> None:
        if self._heading and notice.kind in ("progress", "say"):
            notice = Notice(kind="progress", text=self._heading + notice.text)
        self._tell(notice)


def _cpu() -> str:
    info = Path("/proc/cpuinfo")
    model = re.search(r"^model name\s*: (.*)", info.read_text(), re.MULTILINE) if info.exists() else None
    return f"{model[1]} ({platform.machine()})" if model else platform.machine()
