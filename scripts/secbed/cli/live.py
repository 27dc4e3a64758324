"""Commands on a scenario that stays up: up, down, status, logs, exec and link."""

from typing import Annotated

import typer

from secbed.cli import terminal
from secbed.cli.arguments import (
    EngineName,
    NodeName,
    Scenario,
    Settings,
    Short,
    Which,
    load_experiment,
)
from secbed.cli.show.status import show_status
from secbed.common import paths
from secbed.plan.inspection import inspected
from secbed.plan.params import parse_setting
from secbed.run import running
from secbed.run.engines import choice


def up(
    scenario: Scenario = paths.DEMO,
    settings: Settings = None,
    engine: EngineName = None,
    short: Short = False,
    detach: Annotated[bool, typer.Option("--detach", "-d", help="Return once the nodes are ready.")] = False,
) -> None:
    """Start a scenario with its dashboards, and loop its timeline."""
    experiment = load_experiment(scenario, settings, short)
    experiment.check()
    plan = inspected(experiment.default_plan(adjustable=True))
    with terminal.listener() as notify, choice.choose(engine, notify)(experiment.name, notify) as started:
        started.prepare([plan], watched=True)
        started.up(plan, detach)


def down(scenario: Annotated[str | None, typer.Argument(metavar="[SCENARIO]")] = None) -> None:
    """Remove whatever secbed started, or only the runs of one scenario. It needs no files."""
    name = running.scenario_name(scenario)
    removed = sum(engine.down(name) for engine in choice.ENGINES.values())
    terminal.say(f"Runs removed: {removed}" if removed else "Nothing was running.")


def status(scenario: Which = None) -> None:
    """Show what is up, with its nodes and its links as they are now."""
    show_status(scenario)


def logs(
    node: NodeName, follow: Annotated[bool, typer.Option("--follow", "-f")] = False, scenario: Which = None
) -> None:
    """Show what a running node's programs have printed."""
    found = running.find(scenario)
    running.exec_program(found.logs(running.check_node(found, node), follow))


def exec_(
    node: NodeName,
    command: Annotated[list[str], typer.Argument(metavar="COMMAND...")],
    scenario: Which = None,
) -> None:
    """Run a command on a running node, as root and over the node's links."""
    found = running.find(scenario)
    running.exec_program([*found.enter(running.check_node(found, node)), *command[command[0] == "--" :]])


def link(
    first: NodeName,
    second: NodeName,
    settings: Annotated[
        list[str], typer.Argument(metavar="KEY=VALUE...", help="rate, delay, jitter, loss or state.")
    ],
    one_way: Annotated[
        bool, typer.Option("--one-way", help="Only from the first node to the second.")
    ] = False,
    scenario: Which = None,
) -> None:
    """Change a running link by hand, until the timeline changes it or starts again."""
    running.set_link(running.find(scenario), (first, second), not one_way, dict(map(parse_setting, settings)))
