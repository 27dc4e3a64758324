"""Puts a stock BitTorrent client under the timeline's command, with the actions of `secbed-torrent-lab peer`."""

import argparse
import json
import os
import random
import socketserver
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, ClassVar

Options = dict[str, Any]
Record = Callable[[str, float], None]

NAME = "content"  # of the file that scenarios share
POLL = 0.05  # for uploads, of which no client tells by itself


@dataclass
class State:
    """Of one visit to the swarm. Amounts are bytes of the file."""

    size: int
    piece_size: int
    is_complete: bool
    progress: float
    peers: int
    up: int
    down: int
    corrupt: int
    redundant: int


class Client(ABC):
    @abstractmethod
    def join(self, folder: Path, is_seed: bool) -> None: ...

    @abstractmethod
    def state(self) -> State | None:
        """None between visits."""

    @abstractmethod
    def wait(self, seconds: float) -> None:
        """May end early, and must when the download is complete."""

    @abstractmethod
    def leave(self) -> None: ...


class Peer:
    def __init__(self, client: Client, folder: Path) -> None:
        self.client, self.folder = client, folder
        self.earlier = {"up": 0, "down": 0}

    def seed(self, options: Options, _seed: int, record: Record) -> None:
        self.leave()
        started = time.monotonic()
        self.client.join(self.folder, is_seed=True)
        if copies := options.get("copies"):
            end = started + options["for"]
            while (state := self.state()).up < copies * state.size and time.monotonic() < end:
                self.client.wait(POLL)
            record("copies", state.up / state.size)
            record("stayed", time.monotonic() - started)
            self.leave()

    def get(self, options: Options, seed: int, record: Record) -> None:
        self.leave()
        file = self.folder / "download" / NAME
        file.unlink(missing_ok=True)
        time.sleep(random.Random(seed).random() * options["spread"])
        started = time.monotonic()
        self.client.join(file.parent, is_seed=False)
        end = started + options["for"]
        corrupt = 0
        while True:
            state = self.state()
            over = state.is_complete or time.monotonic() >= end
            if over or state.corrupt > corrupt:
                record("polluted", (state.corrupt - corrupt) / state.piece_size)
                corrupt = state.corrupt
            if over:
                break
            self.client.wait(min(max(end - time.monotonic(), 0), 1))
        record("finished", state.is_complete)
        if state.is_complete:
            record("finish_time", time.monotonic() - started)
        if state.down:
            record("useless", state.redundant / state.down)
        if not (options["stay"] and state.is_complete):
            self.leave()
        record("correct", state.is_complete and is_content(file, state.size))

    def leave(self, *_: object) -> None:
        if state := self.client.state():
            totals = self.totals(state)
            self.client.leave()
            self.earlier = totals

    def state(self) -> State:
        if not (state := self.client.state()):
            raise RuntimeError("another action ended this visit")
        return state

    def totals(self, state: State | None) -> dict[str, int]:
        if not state:
            return self.earlier
        return {"up": self.earlier["up"] + state.up, "down": self.earlier["down"] + state.down}

    def metrics(self) -> str:
        totals = self.totals(state := self.client.state())
        lines = [f'torrent_bytes_total{{direction="{way}"}} {total}' for way, total in totals.items()]
        if state:
            lines += [f"torrent_progress {state.progress}", f"torrent_peers {state.peers}"]
        return "\n".join(lines) + "\n"


def is_content(path: Path, size: int) -> bool:
    command = ["secbed-torrent-lab", "compare", f"--size={size}", "--", str(path)]
    return subprocess.run(command, check=False).returncode == 0


class Control(BaseHTTPRequestHandler):
    peer: ClassVar[Peer]

    def do_GET(self) -> None:
        self.reply(200, self.peer.metrics() if self.path == "/metrics" else "")

    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        peer = self.peer
        actions: dict[str, Callable[[Options, int, Record], None]] = {
            "seed": peer.seed,
            "get": peer.get,
            "leave": peer.leave,
        }
        name = self.path.removeprefix("/actions/")
        if name not in actions:
            self.reply(501, f"a stock client has no action {name}")
            return

        def record(series: str, value: float) -> None:
            sample = {"at": time.time(), "series": series, "value": float(value), "action": call["id"]}
            with Path(os.environ["SECBED_SAMPLES"]).open("a") as samples:
                samples.write(json.dumps(sample) + "\n")

        try:
            actions[name](call["with"], call["seed"], record)
        except (OSError, RuntimeError, subprocess.CalledProcessError) as error:
            self.reply(500, str(error))
        else:
            self.reply(200, "")

    def reply(self, status: int, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def arguments(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("torrent", type=Path)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--listen", required=True, metavar="ADDRESS:PORT")
    return parser


def serve(client: Client, folder: Path) -> None:
    Control.peer = Peer(client, folder)
    socket = Path(os.environ["SECBED_CONTROL"])
    socket.unlink(missing_ok=True)
    with socketserver.ThreadingUnixStreamServer(str(socket), Control) as server:
        server.daemon_threads = True
        server.serve_forever()
