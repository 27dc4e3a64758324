"""The conductor's web servers under `up`: the console, the latest report, and the API behind both."""

import asyncio
import socket
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Literal

import aiohttp
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, ValidationError

from secbed.common import limits
from secbed.common.errors import BadInput, SecbedError, unknown
from secbed.console import hosts
from secbed.console.buttons import Buttons
from secbed.console.charts import Charts
from secbed.console.view import View
from secbed.results.trial import Trial
from secbed.results.view import STATIC
from secbed.run.conductor.rounds import Rounds

WAITING = (
    '<!doctype html><meta http-equiv="refresh" content="2"><title>secbed</title>The first round is playing.'
)
# Against clickjacking: no other site may frame the page.
POLICY = "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; frame-ancestors 'none'"
ASKED_NODES = 50  # in one state of a network that is too large to draw


class LinkRequest(BaseModel):
    ends: tuple[str, str]
    both_ways: bool = True
    settings: dict[str, Any]


class FaultRequest(BaseModel):
    node: str
    kind: Literal["kill", "restart"]


class PaceRequest(BaseModel):
    command: Literal["play", "pause", "step", "restart"]


class ShareRequest(BaseModel):
    on: bool


class SwitchRequest(BaseModel):
    index: int = Field(ge=0)
    on: bool


class ButtonRequest(BaseModel):
    index: int = Field(ge=0)
    text: str | None = Field(default=None, max_length=limits.FIELD_LENGTH)


class ConsoleServer:
    def __init__(self, rounds: Rounds, folder: Path, prometheus: str, grafana: str | None = None) -> None:
        """`grafana` is its port on the host."""
        self._rounds = rounds
        self._session = rounds.session
        self._buttons = Buttons(rounds)
        self._view = View(rounds, self._buttons)
        self._charts = Charts(prometheus, not self._view.is_whole)
        # Packets may hold what a user sends over the nodes, and the audience's port has no password.
        self._shares_packets = False
        self._grafana = grafana
        self._record = folder / "round.json.gz"
        self._drawn: tuple[Trial | None, bytes] = (None, WAITING.encode())
        self._drawing = asyncio.Lock()

    async def serve(self, listener: socket.socket, is_ours: Callable[[str], bool], may_drive: bool) -> None:
        """`is_ours` judges a request's host name. Without `may_drive` the server has no route that changes anything."""
        guards = [hosts.only(is_ours), *([_guard] if may_drive else [])]
        app = web.Application(middlewares=guards, client_max_size=1 << 16)
        app.router.add_get("/", _page)
        app.router.add_static("/static", STATIC)
        app.router.add_get("/report", self._report)
        app.router.add_get("/api/state", partial(self._state, may_drive))
        app.router.add_get("/api/scene", self._scene)
        app.router.add_get("/api/reports", partial(self._reports, may_drive))
        app.router.add_get("/api/charts", self._latest_charts)
        if may_drive:
            app.router.add_post("/api/link", self._link)
            app.router.add_post("/api/fault", self._fault)
            app.router.add_post("/api/pace", self._pace)
            app.router.add_post("/api/switch", self._switch)
            app.router.add_post("/api/button", self._button)
            app.router.add_post("/api/share", self._share)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.SockSite(runner, listener).start()

    async def _state(self, may_drive: bool, request: web.Request) -> web.Response:
        nodes = self._session.nodes
        is_all = self._view.is_whole or (may_drive and "all" in request.query)
        asked = dict.fromkeys(name for name in request.query.getall("node", []) if name in nodes)
        if len(asked) > ASKED_NODES:
            raise web.HTTPBadRequest(text=f"ask for at most {ASKED_NODES} nodes")
        own = {"may_drive": may_drive, "shared": self._shares_packets, "grafana": may_drive and self._grafana}
        return web.json_response(self._view.state(nodes if is_all else asked) | own)

    async def _scene(self, _: web.Request) -> web.Response:
        return web.json_response(text=self._view.scene()[1])

    async def _reports(self, may_drive: bool, request: web.Request) -> web.Response:
        if not may_drive and not self._shares_packets:
            raise web.HTTPForbidden(text="the presenter does not share packets")
        after = request.query.get("after", "0")
        if not after.isdecimal() or len(after) > 18:
            raise web.HTTPBadRequest(text="after: expected a whole number")
        return web.json_response(self._session.inspector.news(request.query.get("era", ""), int(after)))

    async def _share(self, request: web.Request) -> web.Response:
        self._shares_packets = ShareRequest.model_validate_json(await request.read()).on
        return web.json_response({})

    async def _latest_charts(self, _: web.Request) -> web.Response:
        try:
            return web.json_response(await self._charts.latest())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise web.HTTPBadGateway(text="Prometheus does not answer") from error

    async def _link(self, request: web.Request) -> web.Response:
        wanted, session = LinkRequest.model_validate_json(await request.read()), self._session
        await self._rounds.touch()
        await session.link_table.set(session.nodes, wanted.ends, wanted.both_ways, wanted.settings)
        return web.json_response({})

    async def _fault(self, request: web.Request) -> web.Response:
        wanted = FaultRequest.model_validate_json(await request.read())
        if wanted.node not in self._session.nodes:
            raise BadInput(unknown("node", wanted.node, self._session.nodes))
        await self._rounds.touch()
        await self._session.player.fault_by_hand(wanted.node, wanted.kind)
        return web.json_response({})

    async def _pace(self, request: web.Request) -> web.Response:
        match PaceRequest.model_validate_json(await request.read()).command:
            case "step":
                self._session.pace.step()
            case "restart":
                self._rounds.restart()
            case "pause":
                self._session.pace.pause()
            case "play":
                self._session.pace.play()
        return web.json_response({})

    async def _switch(self, request: web.Request) -> web.Response:
        wanted = SwitchRequest.model_validate_json(await request.read())
        if wanted.index >= len(self._rounds.switches):
            raise BadInput(f"the scenario has {len(self._rounds.switches)} switches")
        self._rounds.switch(wanted.index, wanted.on)
        return web.json_response({})

    async def _button(self, request: web.Request) -> web.Response:
        wanted = ButtonRequest.model_validate_json(await request.read())
        await self._buttons.press(wanted.index, wanted.text)
        return web.json_response({})

    async def _report(self, _: web.Request) -> web.Response:
        async with self._drawing:
            if (trial := self._rounds.latest) and trial is not self._drawn[0]:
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


async def _page(_: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html", headers={"Content-Security-Policy": POLICY})


@web.middleware
async def _guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Stops cross-site request forgery, and turns errors into HTTP statuses.

    Changes must be JSON, which a browser lets no other site send without a CORS preflight.
    """
    if request.method not in ("GET", "HEAD") and request.content_type != "application/json":
        raise web.HTTPForbidden(text="changes are taken only as JSON")
    try:
        return await handler(request)
    except (BadInput, ValidationError) as error:
        raise web.HTTPBadRequest(text=str(error)) from error
    except SecbedError as error:
        raise web.HTTPBadGateway(text=str(error)) from error
