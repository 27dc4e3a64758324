"""The command that takes a scenario to real hosts."""

from pathlib import Path
from typing import Annotated, Any

import typer

import secbed
from secbed.cli import terminal
from secbed.cli.arguments import Scenario, Settings, parse_settings
from secbed.common.errors import BadInput

Many = list[str] | None


def _option(flag: str, metavar: str, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help)


def deploy(
    scenario: Scenario,
    out: Annotated[Path, _option("--out", "DIR", "Where to write a folder for each node.")],
    host: Annotated[
        Many, _option("--host", "NODE=ADDRESS", "The IP address or name at which others reach a node.")
    ] = None,
    hosts: Annotated[
        Path | None, _option("--hosts", "FILE", "The same, as lines of `NODE: ADDRESS`.")
    ] = None,
    listen: Annotated[
        Many, _option("--listen", "NODE=IP", "The host's own address, if --host is a name or is behind NAT.")
    ] = None,
    files: Annotated[
        Many, _option("--files", "NODE=FOLDER", "The folder on its host that a node serves or fills.")
    ] = None,
    settings: Settings = None,
    options: Annotated[Many, _option("--with", "NODE.OPTION=VALUE", "Change a node's option.")] = None,
    without: Annotated[
        Many, _option("--without", "NODE", "Leave a node out. A relay's neighbours then reach each other.")
    ] = None,
    without_attackers: Annotated[
        bool, typer.Option("--without-attackers", help="Leave out every attacker in that way.")
    ] = False,
    manager: Annotated[str | None, _option("--for", "MANAGER", "compose or systemd. Default: both.")] = None,
    monitor: Annotated[
        str | None, _option("--monitor", "NODE", "Let one Prometheus watch all. Default: one on each host.")
    ] = None,
    name: Annotated[
        str | None,
        _option("--name", "NAME", "Names units, users and the keys' folders. Default: the scenario's."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Replace files in DIR that you have edited.")
    ] = False,
) -> None:
    """Write a folder for each real host, with Compose and systemd files. It refuses attackers and weakened defences."""
    from secbed.api.deployments import read_hosts

    done = secbed.deploy(
        scenario,
        out,
        hosts=(read_hosts(hosts) if hosts else {}) | _pairs("--host", host),
        listen=_pairs("--listen", listen),
        files=_pairs("--files", files),
        set=parse_settings(settings),
        options=parse_settings([f"{key}={value}" for key, value in _pairs("--with", options).items()]),
        without=[node.strip() for nodes in without or [] for node in nodes.split(",")],
        without_attackers=without_attackers,
        manager=manager,
        monitor=monitor,
        name=name,
        force=force,
    )
    rows = [
        (
            node,
            ", ".join(daemon.name for daemon in it.daemons),
            " ".join([it.address or "", *(f"{port.number}/{port.transport}" for port in it.ports)]),
            ", ".join(other for other in it.needs if other != node),
        )
        for node, it in done.hosts.items()
    ]
    terminal.table("", ["Node", "Runs", "Listens on", "Takes the public files of"], rows)
    for node, why in done.left_out.items():
        terminal.say(f"Left out {node}: {why}", "yellow")
    terminal.say(f"Copy each folder in {out} to its host, and follow its README.md.")


def _pairs(flag: str, given: Many) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given or []:
        key, sign, value = pair.partition("=")
        if not (key and sign):
            raise BadInput(f"{flag} {pair}: expected a node, then = and a value")
        if key in found:
            raise BadInput(f"{flag} {key} is given twice")
        found[key] = value
    return found
