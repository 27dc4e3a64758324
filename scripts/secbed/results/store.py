"""A results folder, which belongs to one run and keeps each trial as soon as it is over."""

import fcntl
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import BaseModel, ValidationError

from secbed.errors import BadInput
from secbed.results.summary import Manifest, Summary
from secbed.trial import Trial

OUTPUTS = ("summary.json", "samples.csv", "report.html", "figures", "trials", "captures")

Model = TypeVar("Model", bound=BaseModel)


class Run(BaseModel):
    """`run.json`."""

    format: Literal[1] = 1
    fingerprint: str  # of all that decides what the trials are
    variants: int
    manifest: Manifest


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def locked(self) -> Iterator[None]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            file = (self.folder / ".lock").open("w")
        except OSError as error:
            raise BadInput(f"{self.folder}: cannot write results here: {error.strerror}") from error
        with file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise BadInput(f"{self.folder}: another run is writing here; choose another --out") from None
            yield

    def check_free(self, fingerprint: str, may_be_finished: bool) -> None:
        """Accepts a folder with no results, or with the beginning of this very run."""
        if not (self.folder / "run.json").exists():
            taken = [name for name in OUTPUTS if (self.folder / name).exists()]
            if taken:
                raise BadInput(f"{self.folder} already holds {taken[0]}; choose another --out")
        elif any(self.folder.glob("trials/*.json.gz")) and self.run().fingerprint != fingerprint:
            raise BadInput(
                f"{self.folder} holds the results of another run (the scenario, parameters, seed, repeats or "
                "engine differ); choose another --out"
            )
        elif self.is_finished() and not may_be_finished:
            raise BadInput(f"{self.folder} holds the finished results of this run; choose another --out")

    def begin(self, run: Run) -> None:
        """A resumed run keeps its manifest, so it must be on the same images."""
        if not any(self.folder.glob("trials/*.json.gz")):
            (self.folder / "run.json").write_text(run.model_dump_json(indent=1), encoding="utf-8")
            (self.folder / "trials").mkdir(exist_ok=True)
        elif self.run().manifest != run.manifest:
            raise BadInput(f"{self.folder} was begun on another build or machine; choose another --out")

    def is_finished(self) -> bool:
        run = self.run()
        has_all = all(
            self.path(v, t).exists() for v in range(run.variants) for t in range(run.manifest.repeat)
        )
        return has_all and (self.folder / "summary.json").exists()

    def run(self) -> Run:
        return self.read(Run, "run.json")

    def summary(self) -> Summary:
        return self.read(Summary, "summary.json")

    def path(self, variant: int, trial: int) -> Path:
        return self.folder / "trials" / f"variant-{variant + 1}-trial-{trial + 1}.json.gz"

    def by_variant(self) -> list["Trials"]:
        """Those variants that have a finished trial."""
        run = self.run()
        paths = [[self.path(v, t) for t in range(run.manifest.repeat)] for v in range(run.variants)]
        return [Trials(found) for each in paths if (found := [path for path in each if path.exists()])]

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

    def __init__(self, paths: list[Path]) -> None:
        self.paths = paths

    def __iter__(self) -> Iterator[Trial]:
        for path in self.paths:
            try:
                yield Trial.load(path)
            except (OSError, EOFError, zlib.error, ValidationError) as error:
                cause = str(error)
                if isinstance(error, ValidationError):
                    _refuse_later(path, error)
                    cause = _cause(error)
                raise BadInput(
                    f"{path} is damaged ({cause}); remove it and repeat the run to replace it"
                ) from error


def _refuse_later(path: Path, error: ValidationError) -> None:
    for problem in error.errors():
        if problem["loc"] == ("format",):
            raise BadInput(f"{path} has format {problem['input']!r}, and this secbed reads 1") from error


def _cause(error: ValidationError) -> str:
    first = error.errors()[0]
    return " ".join([*map(str, first["loc"]), first["msg"]])
