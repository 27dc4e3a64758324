"""What the forwarder's and the gateway's tests share: daemons on loopback, and CCNx by hand."""

import http.client
import re
import socket
import struct
import subprocess
from contextlib import ExitStack, closing
from pathlib import Path

from helpers import PATIENCE, eventually


class Daemon:
    """A running daemon. `ports` are those that it logged as listening on, in order."""

    def __init__(self, stack: ExitStack, folder: Path, *command: object) -> None:
        folder.mkdir(exist_ok=True)
        self.control, self.log = folder / "control", folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen([*map(str, command), f"--control={self.control}"], stderr=log)
        stack.callback(self.kill)
        eventually(self._is_ready)
        self.ports = [int(port) for port in re.findall(r"listening on \S+:(\d+)", self.log.read_text())]

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def metric(self, name: str, **labels: str) -> float:
        lines = [line for line in self._get("/metrics")[1].splitlines() if re.match(rf"{name}\b", line)]
        wanted = [f'{label}="{value}"' for label, value in labels.items()]
        return sum(float(line.split()[-1]) for line in lines if all(label in line for label in wanted))

    def resident_bytes(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return 1024 * int(status.split("VmRSS:")[1].split()[0])

    def _is_ready(self) -> bool:
        assert self.process.poll() is None, self.log.read_text()
        try:
            return self._get("/ready")[0] == 200
        except OSError:
            return False

    def _get(self, path: str) -> tuple[int, str]:
        with closing(http.client.HTTPConnection("daemon")) as connection:
            connection.sock = socket.socket(socket.AF_UNIX)
            connection.sock.connect(str(self.control))
            connection.request("GET", path)
            response = connection.getresponse()
            return response.status, response.read().decode()


def udp(stack: ExitStack, port: int | None = None) -> socket.socket:
    peer = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    peer.settimeout(PATIENCE)
    peer.bind(("127.0.0.1", 0))
    if port:
        peer.connect(("127.0.0.1", port))
    return peer


def tlv(kind: int, value: bytes) -> bytes:
    return struct.pack("!HH", kind, len(value)) + value


def ccnx_name(path: str) -> bytes:
    return tlv(0, b"".join(tlv(1, segment.encode()) for segment in path.split("/")[1:]))


def ccnx_interest(path: str, fields: bytes = b"", hops: int = 32, headers: bytes = b"") -> bytes:
    body = headers + tlv(1, ccnx_name(path) + fields)
    return struct.pack("!BBHBBBB", 1, 0, 8 + len(body), hops, 0, 0, 8 + len(headers)) + body


def ccnx_content(path: str | None, payload: bytes, fields: bytes = b"", trailer: bytes = b"") -> bytes:
    body = tlv(2, (ccnx_name(path) if path else b"") + fields + tlv(1, payload)) + trailer
    return struct.pack("!BBHBBBB", 1, 1, 8 + len(body), 0, 0, 0, 8) + body


def ccnx_return(interest: bytes, code: int) -> bytes:
    return b"\x01\x02" + interest[2:5] + bytes([code]) + interest[6:]
