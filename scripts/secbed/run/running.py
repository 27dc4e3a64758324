"""Commands on a scenario that `up` has started."""

import json
import os
from pathlib import Path
from typing import Any, NoReturn
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

from secbed.common.errors import BadInput, EnvironmentFailure, unknown
from secbed.run.engines import choice, tools
from secbed.run.engines.engine import Running


def scenario_name(scenario: str | None) -> str | None:
    """The name of a scenario given by name or path. It reads nothing, since the file may have been deleted."""
    return scenario and Path(scenario).name.removesuffix(".yml").removesuffix(".yaml")


def find_all(scenario: str | None) -> list[Running]:
    name = scenario_name(scenario)
    return [
        found
        for engine in choice.ENGINES.values()
        for found in engine.running()
        if name in (None, found.scenario)
    ]


def find(scenario: str | None) -> Running:
    found = find_all(scenario)
    if not found:
        raise EnvironmentFailure(
            f"{scenario or 'nothing'} is {'not ' if scenario else ''}up; start it with `secbed up`"
        )
    if len(found) > 1 and len({each.scenario for each in found}) == 1:
        name = found[0].scenario
        raise BadInput(f"{name} is up {len(found)} times; run `secbed down {name}`, and start it once")
    if len(found) > 1:
        raise BadInput(
            f"several scenarios are up ({', '.join(each.scenario for each in found)}); name one with --scenario"
        )
    return found[0]


def state(run: Running) -> Any:
    """The nodes and links as they are now, in the JSON that the console draws."""
    return _call(run, "state?all")


def set_link(run: Running, ends: tuple[str, str], both_ways: bool, settings: dict[str, Any]) -> None:
    _call(run, "link", {"ends": ends, "both_ways": both_ways, "settings": settings})


def check_node(run: Running, node: str) -> str:
    if node not in run.nodes:
        raise BadInput(unknown("node", node, run.nodes))
    return node


def exec_program(argv: list[str]) -> NoReturn:
    os.execv(tools.require(argv[0]), argv)


def _call(run: Running, path: str, body: object = None) -> Any:
    if run.port is None:
        raise BadInput(f"{run.scenario} is held after a failure, so only exec, logs and down work on it")
    data = None if body is None else json.dumps(body).encode()
    request = Request(f"http://127.0.0.1:{run.port}/api/{path}", data, {"Content-Type": "application/json"})
    try:
        with build_opener(ProxyHandler({})).open(request, timeout=tools.DEADLINE) as reply:
            return json.load(reply)
    except HTTPError as error:
        raise (BadInput if error.code == 400 else EnvironmentFailure)(error.read().decode()) from error
    except OSError as error:
        raise EnvironmentFailure(
            f"{run.scenario} does not answer; it may still be starting ({error})"
        ) from error
