"""The conductor's web server under `up`: the console, the latest report, and the API behind both."""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal

import aiohttp
from aiohttp import web
from pydantic import BaseModel, ValidationError

from secbed.conductor.session import Session
from secbed.console import view
from secbed.console.charts import Charts
from secbed.errors import BadInput, SecbedError, unknown
from secbed.plan import layout
from secbed.trial import Trial

WAITING = (
    '<!doctype html><meta http-equiv="refresh" content="2"><title>secbed</title>The first round is playing.'
)
STATIC = Path(__file__).parent / "static"
# No other site may frame the page, and so borrow a visitor's clicks.
POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
LOCAL_HOSTS = ("127.0.0.1", "localhost", "::1")

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


class LinkRequest(BaseModel):
    ends: tuple[str, str]
    both_ways: bool = True
    settings: dict[str, Any]


class FaultRequest(BaseModel):
    node: str
    kind: Literal["kill", "restart"]


class PaceRequest(BaseModel):
    command: Literal["play", "pause", "step", "restart"]


class Desk:
    def __init__(self, session: Session, folder: Path, prometheus: str, grafana: str | None = None) -> None:
        """`grafana` is its port on the host."""
        self._places = layout.places(session.plan)
        self._charts = Charts(prometheus)
        self._grafana = grafana
        self._session = session
        self._record = folder / "round.json.gz"
        self._drawn: tuple[Trial | None, bytes] = (None, WAITING.encode())
        self._drawing = asyncio.Lock()

    async def serve(self, listener: socket.socket) -> None:
        app = web.Application(middlewares=[_guard], client_max_size=1 << 16)
        for route, file in {"/": STATIC / "index.html", "/plotly.js": _plotly()}.items():
            app.router.add_get(route, partial(_send_file, file))
        app.router.add_static("/static", STATIC)
        app.router.add_get("/report", self._report)
        app.router.add_get("/api/state", self._state)
        app.router.add_get("/api/charts", self._latest_charts)
        app.router.add_post("/api/link", self._link)
        app.router.add_post("/api/fault", self._fault)
        app.router.add_post("/api/pace", self._pace)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.SockSite(runner, listener).start()

    async def _state(self, _: web.Request) -> web.Response:
        return web.json_response(view.state(self._session, self._places) | {"grafana": self._grafana})

    async def _latest_charts(self, _: web.Request) -> web.Response:
        try:
            return web.json_response(await self._charts.latest())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise web.HTTPBadGateway(text="Prometheus does not answer") from error

    async def _link(self, request: web.Request) -> web.Response:
        wanted, session = LinkRequest.model_validate_json(await request.read()), self._session
        session.player.is_touched = True
        await session.switchboard.set(session.nodes, wanted.ends, wanted.both_ways, wanted.settings)
        return web.json_response({})

    async def _fault(self, request: web.Request) -> web.Response:
        wanted = FaultRequest.model_validate_json(await request.read())
        if wanted.node not in self._session.nodes:
            raise BadInput(unknown("node", wanted.node, self._session.nodes))
        await self._session.player.fault_by_hand(wanted.node, wanted.kind)
        return web.json_response({})

    async def _pace(self, request: web.Request) -> web.Response:
        match PaceRequest.model_validate_json(await request.read()).command:
            case "step":
                self._session.pace.step()
            case "restart":
                self._session.restart.set()
            case command:
                self._session.pace.paused = command == "pause"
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


def _plotly() -> Path:
    return Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))


async def _send_file(file: Path, _: web.Request) -> web.FileResponse:
    return web.FileResponse(file, headers={"Content-Security-Policy": POLICY})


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
