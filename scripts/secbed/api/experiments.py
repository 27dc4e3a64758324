"""Checks a scenario, and plays it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from secbed.api import arguments
from secbed.api.arguments import PathLike, Scenario, Settings, Sweep
from secbed.common.errors import BadInput
from secbed.plan.compiler import DEFAULT_SEED
from secbed.run.notices import Listener, Notice

if TYPE_CHECKING:
    from secbed.api.results import Results


@dataclass(frozen=True)
class Checked:
    """What a valid scenario has. All but `variants` are counted in its default variant."""

    name: str
    nodes: int
    links: int
    events: int
    expectations: int
    variants: int
    warnings: list[str]  # traffic that cannot arrive, and labels or conditions of figures that name nothing


def check(scenario: Scenario, *, set: Settings = None, sweep: Sweep = None) -> Checked:
    """Validates every variant and starts nothing. Raises `BadInput` with the place and the cause."""
    experiment = arguments.experiment(scenario, set, sweep)
    plans = experiment.check()
    default = experiment.space.default
    plan = (
        plans[experiment.variants.index(default)]
        if default in experiment.variants
        else experiment.default_plan()
    )
    counts = map(len, (plan.nodes, plan.pairs, plan.steps, plan.expectations))
    nodes, links, events, expectations = counts
    return Checked(
        str(experiment.path), nodes, links, events, expectations, len(plans), experiment.warnings(plans)
    )


def run(
    scenario: Scenario,
    out: PathLike,
    *,
    set: Settings = None,
    sweep: Sweep = None,
    repeat: int = 1,
    until_ci: str | float | None = None,
    max_repeat: int | None = None,
    seed: int = DEFAULT_SEED,
    engine: str | None = None,
    short: bool = False,
    reuse: bool = False,
    hold_on_failure: bool = False,
    inspect: bool | None = None,
    progress: bool | Listener = True,
) -> "Results":
    """Plays every variant of a scenario, and writes the results.

    Args:
        scenario: A shipped scenario's name, a file's path, or a dict with a file's content.
        out: The folder for the results. An unfinished run in it is resumed.
        set: Parameters to fix, such as `{"delay": "50ms"}`.
        sweep: Parameters to sweep, such as `{"delay": ["5ms", "50ms"]}`, beside those that the scenario sweeps.
        repeat: Trials of each variant. A higher number than `out` holds extends that run.
        until_ci: Adds rounds until the declared figures' intervals are within this share of their means:
            `"5%"` or `0.05`.
        max_repeat: The round at which `until_ci` gives up. By default 20.
        seed: Fixes workload, topology and loss.
        engine: `"docker"`, `"local"`, `"kubernetes"` or `"swarm"`. By default `SECBED_ENGINE`, or Docker if it answers.
        short: Uses the scenario's `short` parameters.
        reuse: If `out` holds this very run, finished, gives its results instead of refusing the folder.
        hold_on_failure: Stops at the first trial that fails, and leaves its nodes up until `secbed down`.
        inspect: Whether programs report some of their packets, for the replay. By default they do, unless the
            scenario has `under_test`, `figures` or over 100 nodes.
        progress: Whether to print progress to standard error, or a function that takes each notice.

    Raises:
        BadInput: The scenario or an argument is wrong.
        EnvironmentFailure: The machine, the engine or a node failed. A failed expectation raises nothing: see
            `Results.ok`.
    """
    experiment = arguments.experiment(scenario, set, sweep, short)
    # SciPy and Matplotlib load slowly, and `check` needs neither.
    from secbed.api.results import Results
    from secbed.results.precision import MOST_ROUNDS
    from secbed.run.runner import Method, Runner

    repeat = arguments.whole("--repeat", repeat)
    if max_repeat is not None and until_ci is None:
        raise BadInput("--max-repeat bounds --until-ci; give that too, or use --repeat")
    method = Method(
        repeat,
        arguments.whole("--seed", seed, least=0),
        None if until_ci is None else arguments.share("--until-ci", until_ci),
        max(repeat, MOST_ROUNDS)
        if max_repeat is None
        else arguments.whole("--max-repeat", max_repeat, repeat),
        inspect,
    )
    runner, folder, notify = Runner(experiment, method), arguments.folder(out), arguments.listener(progress)
    for warning in experiment.warnings(runner.plans):
        notify(Notice(kind="say", text=f"warning: {warning}"))
    chosen = arguments.engine(engine, notify)
    return Results(folder, runner.run(folder, chosen, notify, reuse, hold=hold_on_failure))
