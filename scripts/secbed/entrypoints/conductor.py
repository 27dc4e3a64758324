"""The conductor as a container of a Compose project."""

import argparse
import asyncio
import os
import signal
import socket
import sys
import time
from pathlib import Path
from secrets import token_urlsafe

from secbed.common.errors import SecbedError
from secbed.plan.model import Plan
from secbed.run import notices
from secbed.run.conductor.session import Deployment, started
from secbed.run.layout import AUDIENCE, PAGE, PROMETHEUS, TOKEN_FOLDER, WATCH_FOLDER, token_digest


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m secbed.entrypoints.conductor")
    parser.add_argument("source", type=Path, help="a scenario, or a plan as JSON")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--out", type=Path, help="play once and save the trial here, instead of looping")
    parser.add_argument("--await-token", type=Path, help="wait for this file, and take the token from it")
    args = parser.parse_args()
    # A container's first process has no default action for signals.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    token = _await_token(args.await_token) if args.await_token else _make_token()
    is_plan = args.source.suffix == ".json"
    try:
        plan = (
            Plan.model_validate_json(args.source.read_bytes()) if is_plan else _compile(args.source, args.set)
        )
    except SecbedError as error:
        print(error, file=sys.stderr)
        sys.exit(error.status)
    asyncio.run(_conduct(plan, token, args.out, notices.printer(as_json=is_plan), announce=not is_plan))


def _make_token() -> str:
    """Makes the API token, and shares its digest with the nodes.

    Nodes that an earlier conductor set up exit when the digest changes, and Docker restarts them clean.
    """
    token = token_urlsafe()
    Path(TOKEN_FOLDER, "token").write_text(token_digest(token))
    return token


def _await_token(file: Path) -> str:
    """Waits for the engine to copy a token in. On a swarm, nodes share no volume through which we could publish one."""
    for _ in range(10 * 60 * 10):
        if file.exists() and (token := file.read_text()):
            return token
        time.sleep(0.1)
    sys.exit("no token arrived in 10 minutes")


def _compile(scenario: Path, settings: list[str]) -> Plan:
    # Imported late, since a trial of a sweep has no use for the compiler's libraries.
    from secbed.plan.compiler import Experiment
    from secbed.plan.inspection import inspected
    from secbed.plan.params import parse_setting

    return inspected(Experiment(scenario, dict(map(parse_setting, settings))).default_plan(adjustable=True))


async def _conduct(
    plan: Plan, token: str, out: Path | None, notify: notices.Listener, announce: bool
) -> None:
    hosts = {name: name for name in plan.nodes}
    if out:
        async with started(plan, Deployment(token, hosts), notify) as session:
            (await session.play_and_count_drops()).save(out)
        return
    from secbed.console.serve import run

    async with started(plan, Deployment(token, hosts, "prometheus", Path(WATCH_FOLDER)), notify) as session:
        if announce:
            notify(notices.Notice(kind="say", text=os.environ.get("SECBED_WHERE", "")))
        pages = [socket.create_server(("", site.port)) for site in (PAGE, AUDIENCE, PROMETHEUS)]
        await run(
            session, pages, Path("/tmp"), f"prometheus:{PROMETHEUS.port}", os.environ.get("SECBED_GRAFANA")
        )


main()
