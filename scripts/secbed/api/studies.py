"""Questions that take many trials: where an expectation stops holding, a paper's claims, and benchmarks."""

import functools
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from secbed.api import arguments
from secbed.api.arguments import PathLike, Scenario, Settings
from secbed.common import limits
from secbed.common.errors import BadInput
from secbed.plan.compiler import DEFAULT_SEED, Experiment
from secbed.plan.params import Params
from secbed.run.notices import Listener
from secbed.study import bench as benchmarks
from secbed.study import reproduce as papers
from secbed.study.evidence import Evidence
from secbed.study.reproduce import Findings
from secbed.study.rows import Row
from secbed.study.search import Edge, Search
from secbed.study.span import Span


def search(
    scenario: Scenario,
    out: PathLike,
    *,
    vary: str | Mapping[str, Any],
    expect: str | None = None,
    set: Settings = None,
    precision: str | float | None = None,
    repeat: int = 3,
    max_trials: int = 100,
    seed: int = DEFAULT_SEED,
    engine: str | None = None,
    short: bool = False,
    progress: bool | Listener = True,
) -> Edge:
    """Finds the value of a parameter at which the expectations stop holding, and writes `search.json`.

    The result has `low` and `high` around that value, in base units, and `ok` if there is one in the range.
    Arguments that are not listed here are those of `run`.

    Args:
        vary: The parameter and its range: `"delay=5ms..2s"` or `{"delay": ("5ms", "2s")}`.
        expect: Judges by one expectation alone, given by its text, its `say` or its measure.
        precision: How close `low` and `high` must be: a percentage of their value, or a quantity.
        repeat: The trials that must agree on each side of the edge. It is doubled once any trials disagree.
        max_trials: The trial at which the search gives up.
    """
    name, span = _span(vary)
    fixed = arguments.settings(set)
    if name in fixed:
        raise BadInput(f"{name} is both set and varied; choose one")
    repeat, max_trials = arguments.whole("--repeat", repeat), arguments.whole("--max-trials", max_trials, 2)
    if max_trials > limits.TRIALS:
        raise BadInput(f"--max-trials is past the limit of {limits.TRIALS} trials")
    # Once, since a dict may hold generators.
    whole = arguments.settings(scenario, "scenario") if isinstance(scenario, Mapping) else scenario

    def build(more: Params) -> Experiment:
        return arguments.experiment(whole, fixed | more, short=short)

    prepared = Search(
        build, name, span.to_within(precision), expect, arguments.whole("--seed", seed, least=0)
    )
    notify = arguments.listener(progress)
    return prepared.run(arguments.folder(out), arguments.engine(engine, notify), notify, repeat, max_trials)


def reproduce(
    paper: PathLike | None,
    out: PathLike,
    *,
    full: bool = False,
    figure: str | None = None,
    set: Settings = None,
    repeat: int | None = None,
    seed: int = DEFAULT_SEED,
    engine: str | None = None,
    progress: bool | Listener = True,
) -> Findings:
    """Runs a paper's experiments, judges its claims, and writes `claims.json` and `claims.html`.

    Args:
        paper: A shipped paper's name, a file's path, or None for all that ship.
        full: Uses the paper's scale.
        figure: Runs this figure alone.
        repeat: Trials of each variant, in place of the paper file's. A higher number extends what `out` holds.
    """
    rounds = None if repeat is None else arguments.whole("--repeat", repeat)
    request = papers.Request(
        full, figure, arguments.settings(set), rounds, arguments.whole("--seed", seed, 0)
    )
    chosen = papers.prepare(os.fspath(paper) if paper else None, request)
    folder, notify = arguments.folder(out), arguments.listener(progress)
    papers.stored(folder)
    started = arguments.engine(engine, notify)
    evidence = Evidence(folder, lambda: started, notify)
    findings = Findings(full=full, papers=[each.run(evidence) for each in chosen])
    papers.save(findings, folder)
    return findings


def bench(
    suite: PathLike | None = None,
    *,
    repeat: int | None = None,
    engine: str | None = None,
    progress: bool | Listener = True,
) -> list[Row]:
    """Measures ratios side by side. Each row has a `name`, a `ratio`, its `interval`, a `target` and a `verdict`.

    Args:
        suite: A shipped suite's name, a file's path, or None for all that ship.
        repeat: How often each is measured. By default as the suite says, or 3 times.
    """
    rounds = None if repeat is None else arguments.whole("--repeat", repeat)
    suites, notify = (
        benchmarks.prepare(os.fspath(suite) if suite else None, rounds),
        arguments.listener(progress),
    )
    chosen = functools.cache(lambda: arguments.engine(engine, notify))
    with tempfile.TemporaryDirectory(prefix="secbed-bench-") as folder:
        evidence = Evidence(Path(folder), chosen, notify)
        return [row for each in suites for row in each.run(evidence)]


def _span(vary: str | Mapping[str, Any]) -> tuple[str, Span]:
    ends: Any = None
    if isinstance(vary, str):
        name, _, ends = vary.partition("=")
    elif len(given := arguments.settings(vary, "vary")) == 1:
        [(name, ends)] = given.items()
    if isinstance(ends, str) and "..." not in ends:
        ends = ends.split("..")
    if not isinstance(ends, list) or len(ends) != 2:
        raise BadInput(f"--vary {vary}: expected one NAME=LOW..HIGH, such as delay=5ms..2s")
    try:
        return name.strip(), Span.parse(*ends)
    except ValueError as error:
        raise BadInput(f"--vary {name}={ends[0]}..{ends[1]}: {error}") from error
