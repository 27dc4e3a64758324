"""Benchmark suites: ratios that are measured side by side in one run."""

import re
import statistics
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, FiniteFloat, ValidationError

from secbed.common import paths, units
from secbed.common.errors import BadInput, EnvironmentFailure, unknown
from secbed.formats import source, study
from secbed.plan.compiler import Experiment
from secbed.results import inference
from secbed.run.engines import binaries, choice, dockerd, tools
from secbed.run.engines.engine import Engine
from secbed.run.notices import Listener, Notice
from secbed.run.runner import Method, Runner
from secbed.study import peers, scale
from secbed.study.readings import Gauge, Measured, Target

SUITES = paths.CONFIGS / "bench"
PROGRAM_DEADLINE = 3600
DEFAULT_REPEAT = 3


@dataclass(frozen=True)
class Row:
    name: str
    measured: Measured | None = None  # None if this machine could not measure it
    target: Target = field(default_factory=Target)
    remarks: str = ""
    sound: bool = True  # the expectations of the run that it was read from held
    peer: str = ""  # what it was measured beside, with its version

    @property
    def ratio(self) -> float | None:
        return self.measured.mean if self.measured else None

    @property
    def interval(self) -> tuple[float, float] | None:
        low, high = (self.measured.low, self.measured.high) if self.measured else (None, None)
        return None if low is None or high is None else (low, high)

    @property
    def verdict(self) -> inference.Verdict | Literal["skipped", "no target"]:
        if not self.measured:
            return "skipped"
        if not self.sound or not (verdict := self.target.judge(self.measured)):
            return "does not hold"
        return verdict if str(self.target) else "no target"

    @property
    def ok(self) -> bool:
        return self.verdict in ("holds", "no target")

    def as_json(self) -> dict[str, Any]:
        sides = [side for side in (self.target.at_least, self.target.at_most) if side is not None]
        target = sides if len(sides) == 2 else next(iter(sides), None)
        row = {"name": self.name, "ratio": self.ratio, "interval": self.interval, "target": target}
        row |= {"verdict": self.verdict, "ok": self.ok}
        row |= {"peer": self.peer} if self.peer else {}
        return row | ({} if self.measured else {"skipped": self.remarks})


class _Printed(BaseModel):
    """A line of a benchmark program."""

    name: str
    ratio: FiniteFloat | None = None
    at_least: float | None = None
    at_most: float | None = None
    skipped: str | None = None
    peer: str = ""  # one of the suite's, or a library with its version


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
                self._gauges.append((ratio, key, gauge, Target.of(ratio.target, gauge.unit)))
            except BadInput as error:
                raise BadInput(f"{path}: '{ratio.name}': {error}") from error

    def run(self, engine: Callable[[], type[Engine]], notify: Listener) -> Iterator[Row]:
        versions, missing = {}, {}
        for name, peer in self.suite.peers.items():
            try:
                versions[name] = peers.provide(name, peer, self._path, notify)
            except peers.Missing as cause:
                missing[name] = str(cause)
        for argv in self.suite.programs:
            if argv[0] in missing:
                yield Row(" ".join(argv), remarks=missing[argv[0]])
                continue
            for row in _run_program(argv, self._repeat, argv[0] in versions, notify):
                remarks = row.remarks if row.measured else missing.get(row.peer, row.remarks)
                yield replace(row, remarks=remarks, peer=versions.get(row.peer, row.peer))
        # No image has the peers.
        beside_peer = {key for ratio, key, _, _ in self._gauges if ratio.peer}
        lacking = {key: missing[ratio.peer] for ratio, key, _, _ in self._gauges if ratio.peer in missing}
        with tempfile.TemporaryDirectory(prefix="secbed-bench-") as folder:
            summaries = {
                key: runner.run(
                    Path(folder, str(number)),
                    choice.ENGINES["local"] if key in beside_peer else engine(),
                    notify,
                )
                for number, (key, runner) in enumerate(self._runners.items())
                if key not in lacking
            }
        for ratio, key, gauge, target in self._gauges:
            if key in lacking:
                yield Row(ratio.name, None, target, lacking[key])
                continue
            summary, version = summaries[key], versions.get(ratio.peer or "", "")
            warnings = gauge.warnings(summary) + ([] if summary.ok else ["an expectation failed"])
            yield Row(ratio.name, gauge.read(summary), target, "; ".join(warnings), summary.ok, version)
        if self.suite.start_up:
            yield from _compare_engines(self.suite.start_up, self._repeat, notify)
        for name, above, below, unit, most in (
            scale.measure(self.suite.scale, self._repeat, notify) if self.suite.scale else []
        ):
            sides = " and ".join(units.show(statistics.fmean(side), unit) for side in (above, below))
            yield Row(name, _quotient(above, below), Target(at_most=most), sides)


def prepare(suite: str | None, repeat: int | None = None) -> list[Bench]:
    files = [paths.find("suite", suite, SUITES)] if suite else paths.shipped(SUITES).values()
    return [Bench(path, repeat) for path in files]


def status(rows: list[Row]) -> int:
    """The exit status: 1 for a missed target, or else 3 if this machine could not measure or decide one."""
    if any(row.verdict == "does not hold" for row in rows):
        return 1
    return 0 if rows and all(row.ok for row in rows) else EnvironmentFailure.status


def _run_program(argv: list[str], repeat: int, is_peer: bool, notify: Listener) -> Iterator[Row]:
    """A printed ratio is one trial, however many rounds lie behind it: they share a process and a moment."""
    folder, command = paths.UPSTREAM if is_peer else binaries.build(argv[:1], notify), " ".join(argv)
    path = f"PATH={folder}:{paths.TOOLS}:{peers.search_path()}"
    runs: list[list[_Printed]] = []
    for number in range(1, repeat + 1):
        notify(Notice(kind="progress", text=f"{command}: run {number} of {repeat}"))
        runs.append([])
        for line in tools.run(["env", path, *argv], deadline=PROGRAM_DEADLINE).splitlines():
            try:
                runs[-1].append(_Printed.model_validate_json(line))
            except ValidationError as error:
                raise EnvironmentFailure(
                    f"{command} printed a line that is no ratio: {line[:200]}"
                ) from error
    if not any(runs):
        yield Row(command, remarks="it printed no ratio")
    for rows in _aligned(runs):
        name = rows[0].name
        ratios = [row.ratio for row in rows if row.ratio is not None]
        cause = next((row.skipped for row in rows if row.skipped is not None), None)
        if cause is not None and not ratios:
            notify(Notice(kind="say", text=f"Skipped '{name}': {cause}"))
            yield Row(name, remarks=cause, peer=rows[0].peer)
            continue
        last = next((row for row in rows if row.ratio is not None), rows[0])
        measured = Measured.of("number", inference.typical_ratio(ratios) if ratios else None, ratios)
        remarks = f"only {len(ratios)} of {repeat} runs gave it" if len(ratios) < repeat else ""
        if others := [row.name for row in rows if row.name != name]:
            remarks = "; ".join(filter(None, [remarks, f"another run called it '{others[0]}'"]))
        yield Row(name, measured, Target("number", last.at_least, last.at_most), remarks, peer=last.peer)


def _aligned(runs: list[list[_Printed]]) -> list[list[_Printed]]:
    """Each ratio's lines. A name may hold a count that varies, such as the requests that there was time for.

    So names that differ only in their numbers are matched in order, if every run has as many of them.
    """

    def pattern(row: _Printed) -> str:
        return re.sub(r"\d+", "0", row.name)

    counts = [Counter(map(pattern, run)) for run in runs]
    found = defaultdict(list)
    for run in runs:
        seen: Counter[str] = Counter()
        for row in run:
            key = pattern(row) if len({count[pattern(row)] for count in counts}) == 1 else row.name
            seen[key] += 1
            found[key, seen[key]].append(row)
    return list(found.values())


def _quotient(above: list[float], below: list[float]) -> Measured:
    values = [a / b if b else None for a, b in zip(above, below, strict=True)]
    return Measured.of("number", inference.ratio(above, below), values)


def _compare_engines(scenario: str, repeat: int, notify: Listener) -> Iterator[Row]:
    def start(name: str, nodes: int) -> tuple[float, float]:
        """The seconds until every node was ready, and the bytes that `secbed-node` took on each."""
        plan = Experiment(scenario, {"nodes": nodes}).default_plan()
        trial = choice.ENGINES[name].play_once(plan, notify)
        return trial.startup or 0, statistics.fmean(
            max(series.values) for series in trial.named("node/overhead")
        )

    def means(*sides: list[float]) -> str:
        return " and ".join(f"{statistics.fmean(side):.1f} s" for side in sides)

    cause = dockerd.why_unavailable()
    few, many, slow, overheads = [], [], [], []
    for _ in range(repeat):
        few.append(start("local", 10)[0])
        seconds, overhead = start("local", 100)
        many.append(seconds)
        overheads.append(overhead)
        if not cause:
            slow.append(start("docker", 100)[0])
    name = "Start-up of 100 nodes, local over docker"
    if cause:
        yield Row(name, remarks=cause)
    else:
        yield Row(name, _quotient(many, slow), Target(at_most=0.1), means(many, slow))
    yield Row(
        "Overhead of a local node, over 10 MB",
        _quotient(overheads, [10e6] * repeat),
        Target(at_most=1),
        units.show(statistics.fmean(overheads), "B"),
    )
    yield Row(
        "Start-up for each node, 100 nodes over 10",
        _quotient([each / 100 for each in many], [each / 10 for each in few]),
        Target(at_most=1.1),
        means(many, few),
    )
