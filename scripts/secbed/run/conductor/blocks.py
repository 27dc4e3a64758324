"""A block is the nodes that one hub has started. Their samples come, and public files go, once for all of them."""

import asyncio
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from secbed.common.errors import NodeFailure
from secbed.run.conductor.client import DEADLINE, NodeClient, Unreachable

PublicFiles = dict[str, dict[str, str]]  # by node, then by name, in hexadecimal


@dataclass(frozen=True)
class Block:
    number: int
    host: str
    ports: dict[str, int]  # of its nodes
    peers: Path | None  # the folder that they know as `{peers}`, if it is on this machine


class Gatherer:
    """Turns the polls that are asked for at one moment into one request to a distant block's hub."""

    def __init__(self, hub: NodeClient) -> None:
        self.hub = hub
        self._names: list[str] = []
        self._reply: asyncio.Task[Any] | None = None

    async def poll(self, name: str, deadline: float) -> dict[str, Any]:
        if not self._names or not self._reply:
            self._reply = asyncio.create_task(self._ask(deadline))
        self._names.append(name)
        reply = await asyncio.shield(self._reply)
        if cause := reply["failures"].get(name):
            raise Unreachable(name, cause)
        return dict(reply["polls"][name], machine=reply["machine"])

    async def _ask(self, deadline: float) -> Any:
        await asyncio.sleep(0)
        names, self._names = self._names, []
        body = {"names": names, "deadline": deadline}
        return await self.hub.call("poll", body, "collecting samples", deadline + DEADLINE / 10)


def lay_out(folder: Path, public: PublicFiles) -> None:
    """Replaces what is in the folder. The folder stays, since the nodes have mounted it."""
    for old in folder.iterdir():
        shutil.rmtree(old)
    for node, files in public.items():
        (folder / node).mkdir()
        (folder / node).chmod(0o755)
        for name, content in files.items():
            if "/" in name:
                raise NodeFailure(node, f"{name!r} is not a file name")
            (folder / node / name).write_bytes(bytes.fromhex(content))
            (folder / node / name).chmod(0o644)
