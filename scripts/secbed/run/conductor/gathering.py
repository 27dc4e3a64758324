"""The hub's side of `blocks`: what a block on another machine answers the conductor."""

import asyncio
import time
from secrets import compare_digest
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from secbed.common.errors import NodeFailure
from secbed.run.conductor import machine
from secbed.run.conductor.blocks import Block, lay_out
from secbed.run.conductor.client import Caller, NodeClient, connect
from secbed.run.layout import NODE_PORT

REQUEST_BYTES = 256 << 20


async def serve(block: Block, token: str) -> None:
    """Never returns."""

    @web.middleware
    async def authorize(request: web.Request, handler: Handler) -> web.StreamResponse:
        offered = request.headers.get("Authorization", "").encode(errors="replace")
        if not compare_digest(offered, f"Bearer {token}".encode()):
            raise web.HTTPUnauthorized
        return await handler(request)

    async def poll(request: web.Request) -> web.Response:
        asked = await request.json()
        polls: dict[str, Any] = {}
        failures: dict[str, str] = {}

        async def one(name: str) -> None:
            try:
                polls[name] = await nodes[name].call("poll", None, "collecting samples", asked["deadline"])
            except NodeFailure as failure:
                failures[name] = failure.cause

        await asyncio.gather(*map(one, asked["names"]))
        return web.json_response(
            {"polls": polls, "failures": failures, "machine": [time.time(), *machine.cpu_times()]}
        )

    async def peers(request: web.Request) -> web.Response:
        if block.peers:
            lay_out(block.peers, await request.json())
        return web.json_response(None)

    async with connect(token) as http:
        caller = Caller(http)
        nodes = {name: NodeClient(caller, name, block.host, port) for name, port in block.ports.items()}
        app = web.Application(middlewares=[authorize], client_max_size=REQUEST_BYTES)
        app.add_routes([web.post("/poll", poll), web.post("/peers", peers)])
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.TCPSite(runner, "0.0.0.0", NODE_PORT).start()
        await asyncio.Event().wait()
