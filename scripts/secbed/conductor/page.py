"""Serves the report of the latest round while `up` loops."""

import asyncio
import socket
import sys
from pathlib import Path

from aiohttp import web

from secbed.trial import Trial

WAITING = (
    '<!doctype html><meta http-equiv="refresh" content="2"><title>secbed</title>The first round is playing.'
)


class Page:
    def __init__(self, folder: Path) -> None:
        self._record = folder / "round.json.gz"
        self._latest: Trial | None = None
        self._drawn: tuple[Trial | None, bytes] = (None, WAITING.encode())
        self._drawing = asyncio.Lock()

    def keep(self, trial: Trial) -> None:
        self._latest = trial

    async def serve(self, listener: socket.socket) -> None:
        app = web.Application()
        app.router.add_get("/", self._answer)
        runner = web.AppRunner(app, access_log=None)
        await runner.setup()
        await web.SockSite(runner, listener).start()

    async def _answer(self, _: web.Request) -> web.Response:
        async with self._drawing:
            if (trial := self._latest) and trial is not self._drawn[0]:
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
