"""The conductor's web server under `up`: the console, the latest report, and the API behind both."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from aiohttp import web
from pydantic import BaseModel, ValidationError

from secbed.conductor.session import Session
from secbed.errors import BadInput, SecbedError
from secbed.trial import Trial

WAITING = (
    '<!doctype html><meta http-equiv="refresh" content="2"><title>secbed</title>The first round is playing.'
)
LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class LinkRequest(BaseModel):
    ends: tuple[str, str]
    both_ways: bool = True
    settings: dict[str, Any]


class Desk:
    def __init__(self, session: Session, folder: Path) -> None:
        self._session = session
        self._record = folder / "round.json.gz"
        self._drawn: tuple[Trial | None, bytes] = (None, WAITING.encode())
        self._drawing = asyncio.Lock()

    async def serve(self, listener: socket.socket) -> None:
        app = web.Application(middlewares=[_guard], client_max_size=1 << 16)
        app.router.add_get("/", self._report)
        app.router.add_get("/api/state", self._state)
        app.router.add_post("/api/link", self._link)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.SockSite(runner, listener).start()

    async def _state(self, _: web.Request) -> web.Response:
        session = self._session
        return web.json_response(
            {
                "scenario": session.plan.scenario,
                "round": session.round,
                "nodes": [
                    {"name": name, "role": session.plan.nodes[name].role, "address": node.address}
                    for name, node in session.nodes.items()
                ],
                "links": [
                    {"from": a, "to": b} | shape.model_dump()
                    for (a, b), shape in session.switchboard.shapes.items()
                ],
            }
        )

    async def _link(self, request: web.Request) -> web.Response:
        wanted = LinkRequest.model_validate_json(await request.read())
        await self._session.switchboard.set(
            self._session.nodes, wanted.ends, wanted.both_ways, wanted.settings
        )
        return web.json_response({})

    async def _report(self, _: web.Request) -> web.Response:
        async with self._drawing:
            if (trial := self._session.latest) and trial is not self._drawn[0]:
                trial.save(self._record)
                # Drawing in this process would make the timeline's events late.
                command = ["nice", sys.executable, "-m", "secbed.results.report", str(self._record)]
                drawer = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
                html, _errors = await drawer.communicate()
                if drawer.returncode:
                    raise web.HTTPInternalServerError(
                        text="The report could not be drawn; see the conductor's log."
                    )
                self._drawn = (trial, html)
        return web.Response(body=self._drawn[1], content_type="text/html", charset="utf-8")


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Another site can send neither JSON nor, by pointing its own name here, a local Host."""
    if request.method != "GET" and (
        request.url.host not in LOCAL_HOSTS or request.content_type != "application/json"
    ):
        raise web.HTTPForbidden(text="changes are taken only as JSON, and only at 127.0.0.1")
    try:
        return await handler(request)
    except (BadInput, ValidationError) as error:
        raise web.HTTPBadRequest(text=str(error)) from error
    except SecbedError as error:
        raise web.HTTPBadGateway(text=str(error)) from error
