"""Plays one scenario at three sizes under `local`, and gives what each step of a run costs."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from secbed.common import units
from secbed.common.errors import EnvironmentFailure
from secbed.results.store import Store
from secbed.results.trial import HOST, Trial
from secbed.run.notices import LOG_LINES, Listener, Notice, with_log
from secbed.study.readings import Target
from secbed.study.rows import Row, quotient

FEW, TENTH, MANY = 100, 200, 2000
GROWTH = 12  # for ten times the nodes


def _row(name: str, above: list[float], below: list[float], unit: units.Unit, at_most: float) -> Row:
    sides = " and ".join(units.show(statistics.fmean(side), unit) for side in (above, below))
    return Row(name, quotient(above, below), Target(at_most=at_most), sides)


def measure(scenario: str, repeat: int, notify: Listener) -> Iterator[Row]:
    """The scenario has the parameters `nodes` and `pings`, and a short form."""
    found: dict[tuple[str, int], list[float]] = defaultdict(list)
    for number in range(1, repeat + 1):
        for nodes, pings in [(FEW, True), (TENTH, True), (MANY, True), (MANY, False)]:
            notify(
                Notice(
                    kind="progress",
                    text=f"{nodes} {'busy' if pings else 'idle'} nodes: run {number} of {repeat}",
                )
            )
            for name, value in _costs(scenario, nodes, pings).items():
                found[name, nodes].append(value)
    yield _row(
        f"Invalid trials of {MANY} nodes, as a share", found["invalid", MANY], [1] * repeat, "number", 0
    )
    each = [[seconds / nodes for seconds in found["start-up, time", nodes]] for nodes in (MANY, FEW)]
    yield _row(f"Start-up for each node, {MANY} nodes over {FEW}", each[0], each[1], "s", 1.2)
    yield _row("Idle memory for each node, over 1 MB", found["idle memory", MANY], [1e6] * repeat, "B", 1)
    yield _row(f"Idle cores of {MANY} nodes, over 1", found["idle cores", MANY], [1] * repeat, "number", 0.25)
    for name, nodes in list(found):
        if nodes == MANY and ", " in name:
            unit: units.Unit = "B" if name.endswith("memory") else "s"
            yield _row(
                f"{name}: {MANY} nodes over {TENTH}", found[name, MANY], found[name, TENTH], unit, GROWTH
            )


def _costs(scenario: str, nodes: int, pings: bool) -> dict[str, float]:
    settings = [f"--set=nodes={nodes}", f"--set=pings={str(pings).lower()}"]
    with tempfile.TemporaryDirectory(prefix="secbed-bench-") as folder:
        short = ["--short"] * (nodes == FEW)  # of which only the start-up counts
        run = _step("run", scenario, *settings, *short, "--engine=local", "--no-inspect", f"--out={folder}")
        store = Store(Path(folder))
        trial = next(iter(store.by_variant()[0]))
        memory = sum(max(series.values) for series in trial.named("node/overhead")) + max(
            _of_host(trial, "memory")
        )
        if not pings:
            return {
                "idle memory": memory / nodes,
                "idle cores": statistics.fmean(_of_host(trial, "load/cpu")),
            }
        own = {
            "invalid": float(not store.summary().variants[0].valid),
            "start-up, time": trial.startup or 0,
            "trial, memory": memory,
        }
        return _step("check", scenario, *settings) | own | run | _step("report", folder)


def _of_host(trial: Trial, name: str) -> list[float]:
    return next(series.values for series in trial.named(name) if series.node == HOST)


def _step(command: str, *arguments: str) -> dict[str, float]:
    """In a process of its own, whose peak is that of its largest descendant too."""
    began = time.monotonic()
    argv = [sys.executable, "-m", "secbed", command, *arguments]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        said = process.stdout.readlines() if process.stdout else []
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise EnvironmentFailure(
            with_log(f"`secbed {command}` failed", [line.rstrip() for line in said[-LOG_LINES:]])
        )
    return {f"{command}, time": time.monotonic() - began, f"{command}, memory": usage.ru_maxrss * 1024}
