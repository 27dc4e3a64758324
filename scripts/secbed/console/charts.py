"""The dashboards' panels, with their last minutes from Prometheus."""

import asyncio
import math
import re
import time
from typing import Any

import aiohttp

from secbed.formats import dashboard
from secbed.results.view import scene

WINDOW, STEP = 120, 2
LARGE_STEP = 20  # for a network that is too large to draw


class Charts:
    """However many people watch, Prometheus is asked once in each step."""

    def __init__(self, prometheus: str, is_large: bool) -> None:
        self._url = f"http://{prometheus}/api/v1/query_range"
        boards = dashboard.shipped()
        self._boards = [boards[name] for name in sorted(boards, key="overview".__ne__)]
        self._is_large = is_large
        self._step = LARGE_STEP if is_large else STEP
        self._latest: tuple[int, list[dict[str, Any]]] = (0, [])
        self._asking = asyncio.Lock()

    async def latest(self) -> list[dict[str, Any]]:
        """A group for each dashboard that has something to show, which are those of the systems that run."""
        async with self._asking:
            end = int(time.time()) // self._step * self._step
            if end != self._latest[0]:
                groups = []
                async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=10)) as http:
                    for board in self._boards:
                        if charts := [
                            c for panel in board.panels if (c := await self._chart(http, panel, end))
                        ]:
                            groups.append({"title": board.title, "charts": charts})
                self._latest = (end, groups)
        return self._latest[1]

    async def _chart(
        self, http: aiohttp.ClientSession, panel: dashboard.Panel, end: int
    ) -> dict[str, Any] | None:
        query = panel.query.replace("$__rate_interval", f"{2 * self._step}s")
        if self._is_large:
            query = f"topk({scene.CHART_LINES}, {query})"
        span = {"start": end - WINDOW, "end": end, "step": self._step}
        async with http.get(self._url, params={"query": query, **span}, raise_for_status=True) as reply:
            found = (await reply.json())["data"]["result"]
        times, lines = range(end - WINDOW, end + 1, self._step), {}
        for series in found:
            points = {at: float(value) for at, value in series["values"] if math.isfinite(float(value))}
            lines[_legend(panel.legend, series["metric"])] = [points.get(at) for at in times]
        return scene.chart(panel.title, panel.unit, [at - end for at in times], lines)


def _legend(template: str, labels: dict[str, str]) -> str:
    return re.sub(r"\{\{\s*(\w+)\s*\}\}", lambda match: labels.get(match[1], ""), template)
