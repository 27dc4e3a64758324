"""Commands that judge many trials: soak, search, reproduce, bench and publish."""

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
    load_experiment,
    parse_settings,
)
from secbed.common import paths
from secbed.common.errors import EnvironmentFailure
from secbed.plan.compiler import DEFAULT_SEED
from secbed.run.engines import choice


def soak(
    scenario: Scenario = paths.DEMO,
    length: Annotated[
        str, typer.Option("--for", metavar="TIME", help="How long the faults go on.")
    ] = "30min",
    settings: Settings = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="Fixes the faults.")] = DEFAULT_SEED,
    engine: EngineName = None,
    short: Short = False,
) -> None:
    """Loop a scenario under random kills, freezes and partitions, and judge what survives."""
    from secbed.cli.show.soak import show
    from secbed.study.soak import command

    plan = command.prepare(load_experiment(scenario, settings, short), length, seed)
    with terminal.listener() as notify:
        findings = command.run(plan, choice.choose(engine, notify), notify)
    show(findings)
    raise typer.Exit(0 if findings.ok else 1)


def search(
    scenario: Scenario,
    vary: Annotated[
        str,
        typer.Option(metavar="NAME=LOW..HIGH", help="The parameter and its range, such as delay=5ms..2s."),
    ],
    out: Out,
    expect: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help="One expectation, by its text, `say` or measure. Default: all."),
    ] = None,
    settings: Settings = None,
    precision: Annotated[
        str | None, typer.Option(metavar="VALUE", help="How close the two ends must be, such as 1% or 5ms.")
    ] = None,
    repeat: Annotated[int, typer.Option(min=1, metavar="N", help="Trials on each side of the edge.")] = 3,
    max_trials: Annotated[int, typer.Option(min=2, metavar="N", help="Give up after this many.")] = 100,
    seed: Seed = DEFAULT_SEED,
    engine: EngineName = None,
    short: Short = False,
) -> None:
    """Find the value of a parameter at which an expectation stops holding."""
    from secbed.cli.show.search import show

    with terminal.listener() as notify:
        edge = secbed.search(
            scenario,
            out,
            vary=vary,
            expect=expect,
            set=parse_settings(settings),
            precision=precision,
            repeat=repeat,
            max_trials=max_trials,
            seed=seed,
            engine=engine,
            short=short,
            progress=notify,
        )
    show(edge)
    terminal.say(f"Results: {out / 'search.json'}")
    raise typer.Exit(0 if edge.ok else 1)


def reproduce(
    out: Out,
    paper: Annotated[str | None, typer.Argument(metavar="[PAPER]", help="Default: all.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Use the paper's scale.")] = False,
    figure: Annotated[str | None, typer.Option(metavar="NAME", help="Run this figure alone.")] = None,
    settings: Settings = None,
    repeat: Annotated[int | None, typer.Option(min=1, metavar="N", help="Trials of each variant.")] = None,
    seed: Seed = DEFAULT_SEED,
    engine: EngineName = None,
) -> None:
    """Run a paper's experiments, and report whether each of its claims holds."""
    from secbed.cli.show.studies import show_claims

    with terminal.listener() as notify:
        findings = secbed.reproduce(
            paper,
            out,
            full=full,
            figure=figure,
            set=parse_settings(settings),
            repeat=repeat,
            seed=seed,
            engine=engine,
            progress=notify,
        )
    show_claims(findings)
    terminal.say(f"Report: {out / 'claims.html'}")
    raise typer.Exit(findings.status)


def bench(
    suite: Annotated[str | None, typer.Argument(metavar="[SUITE]", help="Default: all.")] = None,
    as_json: Json = False,
    repeat: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="How often to measure. Default: the suite's, or 3.")
    ] = None,
    engine: EngineName = None,
) -> None:
    """Measure ratios side by side, and hold them against their targets."""
    from secbed.cli.show.studies import show_benchmarks
    from secbed.study import bench

    with terminal.listener() as notify:
        rows = secbed.bench(suite, repeat=repeat, engine=engine, progress=notify)
    if as_json:
        print(json.dumps([row.as_json() for row in rows], indent=1))
    else:
        show_benchmarks(rows)
    raise typer.Exit(bench.status(rows))


def publish(
    sections: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SECTION]...", help="Names, or files of your own. Default: all."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write here, and leave the clone's results alone.")
    ] = None,
    again: Annotated[bool, typer.Option("--again", help="Discard what is measured, and start anew.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Only say what is left to measure.")] = False,
) -> None:
    """Measure the published results, and write their page. Give it again to resume."""
    with terminal.listener() as notify:
        done = secbed.publish(sections or [], out=out, again=again, check=check, progress=notify)
    rows = [
        (name, "; ".join(f"{what}: {why}" for what, why in lacking.items()) or "nothing")
        for name, lacking in done.lacking.items()
    ]
    terminal.table("", ["Section", "Lacks"], rows)
    if not check:
        terminal.say(f"Results: {done.page}")
        raise typer.Exit(EnvironmentFailure.status if any(done.lacking.values()) else 0)
