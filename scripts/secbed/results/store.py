"""A results folder, which belongs to one run and keeps each trial as soon as it is over."""

import fcntl
import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from secbed.common import files
from secbed.common.errors import BadInput
from secbed.results.summary import Manifest, Summary, summarise
from secbed.results.trial import Trial

OUTPUTS = (
    "summary.json",
    "summary.csv",
    "samples.csv",
    "report.html",
    "replay.html",
    "figures",
    "tables",
    "captures",
)

Model = TypeVar("Model", bound=BaseModel)


class Run(BaseModel):
    """`run.json`."""

    format: Literal[1] = 1
    fingerprint: str  # of all that decides what the trials are
    variants: int
    manifest: Manifest

    @property
    def trials(self) -> int:
        return self.variants * self.manifest.repeat


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            file = (self.folder / ".lock").open("a")
        except OSError as error:
            raise BadInput(f"{self.folder}: cannot write results here: {error.strerror}") from error
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BadInput(f"{self.folder}: another run is writing here; choose another --out") from None
            yield

    def check_free(self, fingerprint: Callable[[int], str], repeat: int, may_be_finished: bool) -> None:
        """Accepts a folder with no results, or with the first rounds of this very run.

        `fingerprint` gives this run's, had it that many rounds.
        """
        if not self.has_trials():
            # An empty `trials` folder is no obstacle if it lies beside a valid `run.json`.
            is_ours = (self.folder / "run.json").exists() and self.run()
            for name in OUTPUTS if is_ours else (*OUTPUTS, "trials", "sources", "sources.json"):
                if (self.folder / name).exists():
                    raise BadInput(f"{self.folder} already holds {name}; choose another --out")
        elif not (self.folder / "run.json").exists():
            raise BadInput(f"{self.folder} already holds trials; choose another --out")
        elif (run := self.run()).fingerprint != fingerprint(run.manifest.repeat):
            raise BadInput(
                f"{self.folder} holds the results of another run (the scenario, a trace, parameters, seed or engine "
                "differ); choose another --out"
            )
        elif repeat < self.rounds():
            raise BadInput(
                f"{self.folder} already holds {self.rounds()} rounds of this run; "
                "give at least that --repeat, or choose another --out"
            )
        elif self.is_finished() and repeat == run.manifest.repeat and not may_be_finished:
            raise BadInput(
                f"{self.folder} holds the finished results of this run; "
                "give a higher --repeat to extend it, or choose another --out"
            )
        else:
            self.check_nothing_is_lost()

    def check_nothing_is_lost(self) -> None:
        """Results are written again only from all the trials that they were made of."""
        if (summarised := self._summarised()) > (kept := self.finished_trials()):
            raise BadInput(
                f"{self.folder}: summary.json was made of {summarised} trials, and only {kept} are left. "
                "Put the others back, or remove summary.json to give its figures up"
            )

    def has_trials(self) -> bool:
        return any(self.folder.glob("trials/*.json.gz"))

    def is_finished(self) -> bool:
        return self._summarised() == self.run().trials

    def rounds(self) -> int:
        """The last round that has a finished trial, counted from 1."""
        kept = self.by_variant() if self.has_trials() and (self.folder / "run.json").exists() else []
        return max((max(trials.paths) for trials in kept), default=0)

    def finished_trials(self) -> int:
        return sum(len(trials.paths) for trials in self.by_variant())

    def record(self, run: Run) -> None:
        files.write(self.folder / "run.json", run.model_dump_json(indent=1))

    def keep(self, variant: int, number: int, trial: Trial) -> None:
        files.write(self.path(variant, number), trial.packed())

    def _summarised(self) -> int:
        """How many trials `summary.json` covers: 0 if the file is missing or truncated."""
        try:
            json.loads((self.folder / "summary.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return 0
        return sum(variant.trials for variant in self.summary().variants)

    def run(self) -> Run:
        return self.read(Run, "run.json")

    def summary(self) -> Summary:
        return self.read(Summary, "summary.json")

    def current_summary(self) -> Summary:
        """`summary.json`, unless trials were played after it: then what they all come to. It writes nothing."""
        if not self.has_trials() or self._summarised() >= self.finished_trials():
            return self.summary()
        run = self.run()
        return summarise(self.by_variant(), run.manifest, run.trials)

    def path(self, variant: int, trial: int) -> Path:
        return self.folder / "trials" / f"variant-{variant + 1}-trial-{trial + 1}.json.gz"

    def by_variant(self) -> list["Trials"]:
        """Those variants that have a finished trial."""
        run = self.run()
        paths = [[self.path(v, t) for t in range(run.manifest.repeat)] for v in range(run.variants)]
        every = (
            Trials(variant, {number: path for number, path in enumerate(each, 1) if path.exists()})
            for variant, each in enumerate(paths, 1)
        )
        return [trials for trials in every if trials.paths]

    def read(self, model: type[Model], name: str) -> Model:
        try:
            return model.model_validate_json((self.folder / name).read_bytes())
        except OSError as error:
            raise BadInput(f"{self.folder} holds no results: {name}: {error.strerror}") from error
        except ValidationError as error:
            _refuse_later(self.folder / name, error)
            raise BadInput(f"{self.folder / name} is damaged: {_cause(error)}") from error


class Trials:
    """Read from disk at each pass, since a sweep's samples may not fit in memory together."""

    def __init__(self, variant: int, paths: dict[int, Path]) -> None:
        """The variant and each trial have the numbers that their files have."""
        self.variant = variant
        self.paths = paths

    def __iter__(self) -> Iterator[Trial]:
        for path in self.paths.values():
            try:
                yield Trial.load(path)
            except (OSError, EOFError, zlib.error, ValidationError) as error:
                cause = str(error)
                if isinstance(error, ValidationError):
                    _refuse_later(path, error)
                    cause = _cause(error)
                raise BadInput(
                    f"{path} is damaged ({cause}); remove it and summary.json, and repeat the run to replace it"
                ) from error


def _refuse_later(path: Path, error: ValidationError) -> None:
    for problem in error.errors():
        if problem["loc"] == ("format",):
            raise BadInput(f"{path} has format {problem['input']!r}, and this secbed reads 1") from error


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    return " ".join([*map(str, first["loc"]), first["msg"]])
