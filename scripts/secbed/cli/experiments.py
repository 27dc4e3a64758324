"""Commands that make or read a results folder: run, report, replay and compare."""

import json
from pathlib import Path
from typing import Annotated

import typer

import secbed
from secbed.cli import terminal
from secbed.cli.arguments import (
    EngineName,
    Json,
    Out,
    Scenario,
    Seed,
    Settings,
    Short,
    Sweeps,
    parse_settings,
    parse_sweeps,
)
from secbed.plan.compiler import DEFAULT_SEED


def run(
    scenario: Scenario,
    out: Out,
    settings: Settings = None,
    sweeps: Sweeps = None,
    repeat: Annotated[
        int,
        typer.Option(min=1, metavar="N", help="Trials of each variant. More than DIR holds extends its run."),
    ] = 1,
    until_ci: Annotated[
        str | None,
        typer.Option(
            metavar="PERCENT", help="Repeat until the figures' intervals are this narrow, such as 5%."
        ),
    ] = None,
    max_repeat: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Where --until-ci gives up. Default: 20.")
    ] = None,
    seed: Seed = DEFAULT_SEED,
    engine: EngineName = None,
    short: Short = False,
    hold_on_failure: Annotated[
        bool,
        typer.Option(
            "--hold-on-failure", help="Stop at the first failed trial, and leave its nodes up for `exec`."
        ),
    ] = False,
    inspect: Annotated[
        bool | None,
        typer.Option(
            help="Keep some packets for the replay. Default: unless the scenario has under_test or figures.",
            show_default=False,
        ),
    ] = None,
) -> None:
    """Play every variant of a scenario, write the results and exit with the verdict."""
    with terminal.listener() as notify:
        results = secbed.run(
            scenario,
            out,
            set=parse_settings(settings),
            sweep=parse_sweeps(sweeps),
            repeat=repeat,
            until_ci=until_ci,
            max_repeat=max_repeat,
            seed=seed,
            engine=engine,
            short=short,
            hold_on_failure=hold_on_failure,
            inspect=inspect,
            progress=notify,
        )
    _conclude(results, out)


def report(folder: Annotated[Path, typer.Argument(metavar="DIR")]) -> None:
    """Draw the report again from a folder's trials, also from an unfinished run's."""
    _conclude(secbed.report(folder), folder)


def replay(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Default: replay.html in the first DIR.")
    ] = None,
    variant: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only this one. Default: the first eight.")
    ] = None,
    trial: Annotated[int | None, typer.Option(min=1, metavar="N", help="Default: the first.")] = None,
) -> None:
    """Write one HTML file that replays runs in the console's view, offline."""
    terminal.say(f"Replay: {secbed.replay(*folders, out=out, variant=variant, trial=trial)}")


def compare(
    first: Annotated[Path, typer.Argument(metavar="DIR")],
    second: Annotated[Path, typer.Argument(metavar="DIR")],
    margin: Annotated[
        str | None, typer.Option(metavar="PERCENT", help="A smaller difference counts as none, such as 5%.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Give each measure's difference between two runs with its interval, paired by seed."""
    from secbed.cli.show.comparison import show

    comparison = secbed.compare(first, second, margin=margin)
    if as_json:
        print(json.dumps(comparison.rows(), indent=1))
    else:
        show(comparison)


def _conclude(results: "secbed.Results", folder: Path) -> None:
    from secbed.cli.show.summary import show

    show(results.summary, folder)
    terminal.say(f"Report: {folder / 'report.html'}")
    raise typer.Exit(0 if results.ok else 1)
