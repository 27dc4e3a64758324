"""Compares the start-up of the `local` and `docker` engines."""

import statistics
from collections.abc import Iterator

from secbed.common import units
from secbed.plan.compiler import Experiment
from secbed.run.engines import choice, dockerd
from secbed.run.notices import Listener
from secbed.study.readings import Target
from secbed.study.rows import Row, quotient


def measure(scenario: str, repeat: int, notify: Listener) -> Iterator[Row]:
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
        yield Row(name, quotient(many, slow), Target(at_most=0.1), means(many, slow))
    yield Row(
        "Overhead of a local node, over 10 MB",
        quotient(overheads, [10e6] * repeat),
        Target(at_most=1),
        units.show(statistics.fmean(overheads), "B"),
    )
    yield Row(
        "Start-up for each node, 100 nodes over 10",
        quotient([each / 100 for each in many], [each / 10 for each in few]),
        Target(at_most=1.1),
        means(many, few),
    )
