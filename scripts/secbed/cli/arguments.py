"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from secbed.api import arguments
from secbed.common import paths
from secbed.common.errors import BadInput
from secbed.formats.source import Source
from secbed.plan.compiler import Experiment
from secbed.plan.params import parse_setting


def _scenarios() -> list[str]:
    return [*paths.shipped(paths.SCENARIOS), *map(str, Path().glob("*.yml"))]


Scenario = Annotated[
    str,
    typer.Argument(
        metavar="SCENARIO",
        help="A file, or a name from `secbed list`.",
        autocompletion=_scenarios,
    ),
]
Which = Annotated[
    str | None, typer.Option("--scenario", metavar="NAME", help="Which one, if several are up.")
]
NodeName = Annotated[str, typer.Argument(metavar="NODE")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The folder for the results.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Fix a parameter, and take it out of the sweep."),
]
Sweeps = Annotated[
    list[str] | None,
    typer.Option(
        "--sweep", metavar="NAME=A,B,C", help="Sweep a parameter over these values. May be repeated."
    ),
]
EngineName = Annotated[
    str | None,
    typer.Option(
        "--engine",
        metavar="NAME",
        envvar="SECBED_ENGINE",
        help="docker, local, kubernetes or swarm. Default: docker if it answers.",
    ),
]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Fixes workload, topology and loss.")]
Short = Annotated[bool, typer.Option("--short", help="Use the scenario's `short` parameters.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def load_experiment(scenario: str, settings: list[str] | None, short: bool = False) -> Experiment:
    return arguments.experiment(scenario, parse_settings(settings), short=short)


def parse_settings(settings: list[str] | None) -> dict[str, Any]:
    return dict(map(parse_setting, settings or []))


def parse_sweeps(sweeps: list[str] | None) -> dict[str, list[Any]]:
    """Each value is read as `--set` reads one. With brackets or quotes, they are the items of a YAML list."""
    found: dict[str, list[Any]] = {}
    for sweep in sweeps or []:
        name, _, text = (part.strip() for part in sweep.partition("="))
        items = [item.strip() for item in text.split(",")]
        if not name or not all(items):
            raise BadInput(f"--sweep {sweep}: expected NAME=A,B,C, with no empty value")
        if name in found:
            raise BadInput(f"--sweep {name} is given twice; list all its values in one")
        if any(item[0] in "[{\"'" for item in items):
            values = Source.parse(f"--sweep {name}", f"[{text}]").data
            # `NAME=[A,B]` is the list of values itself, as in a scenario.
            found[name] = values[0] if len(values) == 1 and isinstance(values[0], list) else values
        else:
            found[name] = [parse_setting(f"{name}={item}")[1] for item in items]
    return found
