"""Writes a folder for each real host of a scenario."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from secbed.api import arguments
from secbed.api.arguments import PathLike, Scenario, Settings
from secbed.common.errors import BadInput, unknown
from secbed.deploy import deployment, folder
from secbed.deploy.model import Host
from secbed.formats import fields
from secbed.formats.source import Source

__all__ = ["Deployment", "deploy"]


@dataclass(frozen=True)
class Deployment:
    folder: Path
    hosts: dict[str, Host]  # by node, each with its `ports`, and under `needs` whose public files it takes
    left_out: dict[str, str]  # the other nodes, and why


def deploy(
    scenario: Scenario,
    out: PathLike,
    *,
    hosts: Mapping[str, str] | PathLike | None = None,
    listen: Mapping[str, str] | None = None,
    files: Mapping[str, PathLike] | None = None,
    set: Settings = None,
    options: Settings = None,
    without: str | Iterable[str] = (),
    without_attackers: bool = False,
    manager: str | None = None,
    monitor: str | None = None,
    name: str | None = None,
    force: bool = False,
) -> Deployment:
    """Writes `out/NODE` for each node of the scenario's default variant. It starts nothing and makes no key.

    `hosts` gives each node's address, or is a YAML file that does. The keys of `options` are `NODE.OPTION`.
    An attacker, a weakened defence or a missing address raises `BadInput`, and nothing is written.
    """
    if manager is not None and manager not in folder.MANAGERS:
        raise BadInput(f"--for: {unknown('manager', manager, folder.MANAGERS)}")
    choices = deployment.Choices(
        name=name,
        hosts=_texts("hosts", hosts) if isinstance(hosts, Mapping | None) else read_hosts(hosts),
        listen=_texts("listen", listen),
        files=_texts("files", files),
        options=arguments.settings(options, "options"),
        without=[without] if isinstance(without, str) else without,
        without_attackers=without_attackers,
        monitor=monitor,
    )
    compiled, left_out = deployment.compile_(arguments.experiment(scenario, set), choices)
    folder.write(arguments.folder(out), compiled, [manager] if manager else folder.MANAGERS, force)
    return Deployment(arguments.folder(out), {host.node: host for host in compiled}, left_out)


def read_hosts(path: PathLike) -> dict[str, str]:
    source = Source.read(arguments.folder(path))
    if not isinstance(source.data, dict):
        raise source.error((), "expected a line for each node, such as 'alice: 192.0.2.1'")
    for node, address in source.data.items():
        if isinstance(address, dict | list | None):
            raise source.error((node,), f"{node}: expected one address")
    return {node: fields.text(address) for node, address in source.data.items()}


def _texts(name: str, given: Mapping[str, object] | None) -> dict[str, str]:
    if not isinstance(given, Mapping | None):
        raise BadInput(f"{name}: expected a dict whose keys are nodes")
    return {str(node): str(value) for node, value in (given or {}).items()}
