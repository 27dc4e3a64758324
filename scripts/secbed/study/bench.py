"""Benchmark suites: ratios that are measured side by side in one run."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from secbed.common import paths
from secbed.common.errors import BadInput, EnvironmentFailure, unknown
from secbed.formats import source, study
from secbed.plan.compiler import Experiment
from secbed.run.notices import Listener
from secbed.run.runner import Method, Runner
from secbed.study import engines, programs, scale
from secbed.study.evidence import Evidence
from secbed.study.peers import Missing
from secbed.study.readings import Gauge
from secbed.study.rows import Row, Rows

SUITES = paths.CONFIGS / "bench"
DEFAULT_REPEAT = 3


class Bench:
    def __init__(self, path: Path, repeat: int | None = None) -> None:
        """Finds bad input, before anything starts."""
        self.suite = source.read(study.Suite, path)
        self._path = path
        self._repeat = repeat or DEFAULT_REPEAT
        self._runners: dict[str, Runner] = {}
        self._gauges = []
        for ratio in self.suite.ratios:
            if ratio.peer and ratio.peer not in self.suite.peers:
                raise BadInput(f"{path}: '{ratio.name}': {unknown('peer', ratio.peer, self.suite.peers)}")
            # Ratios that read the same run share it.
            key = ratio.model_dump_json(include={"scenario", "repeat", "set", "sweep"})
            if key not in self._runners:
                experiment = Experiment(paths.beside(path, ratio.scenario), ratio.set, ratio.sweep)
                self._runners[key] = Runner(experiment, Method(repeat or ratio.repeat or DEFAULT_REPEAT))
            try:
                gauge = Gauge(self._runners[key].plans, ratio.of, ratio.to, ratio.per)
                self._gauges.append((ratio, key, gauge, gauge.target(ratio.target)))
            except BadInput as error:
                raise BadInput(f"{path}: '{ratio.name}': {error}") from error

    def run(self, evidence: Evidence) -> Iterator[Row]:
        versions, missing = {}, {}
        for name, peer in self.suite.peers.items():
            try:
                versions[name] = evidence.peer(name, peer, self._path)
            except Missing as cause:
                missing[name] = str(cause)
        for argv in self.suite.programs:
            try:
                if argv[0] in missing:
                    raise Missing(missing[argv[0]])
                for row in programs.rows(argv, self._repeat, argv[0] in versions, evidence):
                    remarks = row.remarks if row.measured else missing.get(row.peer, row.remarks)
                    yield replace(row, remarks=remarks, peer=versions.get(row.peer, row.peer))
            except Missing as cause:
                yield Row(" ".join(argv), remarks=str(cause))
        yield from self._ratios(evidence, versions, missing)
        if self.suite.start_up:
            yield from self._own("start-up of", self.suite.start_up, engines.measure, evidence)
        if self.suite.scale:
            yield from self._own("scale of", self.suite.scale, scale.measure, evidence)

    def _ratios(self, evidence: Evidence, versions: dict[str, str], missing: dict[str, str]) -> Iterator[Row]:
        beside_peer = {key for ratio, key, _, _ in self._gauges if ratio.peer}
        lacking = {key: missing[ratio.peer] for ratio, key, _, _ in self._gauges if ratio.peer in missing}
        measures: dict[str, set[str]] = defaultdict(set)
        summaries = {}
        for _, key, gauge, _ in self._gauges:
            measures[key] |= gauge.measures
        for number, (key, runner) in enumerate(self._runners.items()):
            try:
                if key not in lacking:
                    place = f"{self._path.stem}-{number}"
                    summaries[key] = evidence.trials(runner, place, measures[key], key in beside_peer)
            except Missing as cause:
                lacking[key] = str(cause)
        for ratio, key, gauge, target in self._gauges:
            if key in lacking:
                yield Row(ratio.name, None, target, lacking[key])
                continue
            summary, version = summaries[key], versions.get(ratio.peer or "", "")
            warnings = gauge.warnings(summary) + ([] if summary.ok else ["an expectation failed"])
            yield Row(ratio.name, gauge.read(summary), target, "; ".join(warnings), summary.ok, version)

    def _own(
        self,
        what: str,
        scenario: str,
        measure: Callable[[str, int, Listener], Iterator[Row]],
        evidence: Evidence,
    ) -> list[Row]:
        """The rows of a benchmark of secbed itself."""
        name, rows = f"{what} {scenario}", partial(measure, scenario, self._repeat, evidence.notify)
        try:
            return evidence.outcome(name, Rows, lambda: Rows(rows=list(rows()))).rows
        except Missing as cause:
            return [Row(f"The {name}", remarks=str(cause))]


def prepare(suite: str | None, repeat: int | None = None) -> list[Bench]:
    files = [paths.find("suite", suite, SUITES)] if suite else paths.shipped(SUITES).values()
    return [Bench(path, repeat) for path in files]


def status(rows: list[Row]) -> int:
    """The exit status: 1 for a missed target, or else 3 if this machine could not measure or decide one."""
    if any(row.verdict == "does not hold" for row in rows):
        return 1
    return 0 if rows and all(row.ok for row in rows) else EnvironmentFailure.status
