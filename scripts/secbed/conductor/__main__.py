"""The conductor as a container of a Compose project."""

import argparse
import asyncio
import os
import signal
import socket
import sys
from pathlib import Path
from secrets import token_urlsafe

from secbed import notices
from secbed.conductor.page import Page
from secbed.conductor.session import Stage, started
from secbed.engines.layout import PAGE, TOKEN_FOLDER, WATCH_FOLDER
from secbed.errors import SecbedError
from secbed.plan.model import Plan


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m secbed.conductor")
    parser.add_argument("source", type=Path, help="a scenario, or a plan as JSON")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE")
    parser.add_argument("--out", type=Path, help="play once and save the trial here, instead of looping")
    args = parser.parse_args()
    # A container's first process has no default action for signals.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    is_plan = args.source.suffix == ".json"
    try:
        plan = (
            Plan.model_validate_json(args.source.read_bytes()) if is_plan else _compile(args.source, args.set)
        )
    except SecbedError as error:
        print(error, file=sys.stderr)
        sys.exit(error.status)
    asyncio.run(_conduct(plan, args.out, notices.printer(as_json=is_plan), announce=not is_plan))


def _compile(scenario: Path, settings: list[str]) -> Plan:
    # Imported late, since a trial of a sweep has no use for the compiler's libraries.
    from secbed.plan.compiler import Experiment
    from secbed.plan.params import parse_setting

    return Experiment(scenario, dict(map(parse_setting, settings))).default_plan()


async def _conduct(plan: Plan, out: Path | None, tell: notices.Listener, announce: bool) -> None:
    token = token_urlsafe()
    token_file = Path(TOKEN_FOLDER, "token")
    token_file.touch(mode=0o600)
    token_file.write_text(token)
    hosts = {name: name for name in plan.nodes}
    if out:
        async with started(plan, Stage(token, hosts), tell) as session:
            (await session.play()).save(out)
        return
    page = Page(Path("/tmp"))
    await page.serve(socket.create_server(("", PAGE.port)))
    async with started(plan, Stage(token, hosts, "prometheus", Path(WATCH_FOLDER)), tell) as session:
        if announce:
            tell(notices.Notice(kind="say", text=os.environ.get("SECBED_WHERE", "")))
        await session.loop(page.keep)


main()
