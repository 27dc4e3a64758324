"""secbed-dtn nodes on loopback, and a neighbour that a test speaks for."""

import json
import socket
import struct
import subprocess
import time

from helpers import PATIENCE, eventually

TAKEN, LATER, NEVER = "taken", "later", "never"


class Node:
    """Nodes in one folder trust each other, once all have been made."""

    def __init__(self, binary, folder, name, *flags):
        self.binary, self.folder, self.name = binary, folder, name
        self.state, self.key, self.process = folder / name, folder / "keys" / f"{name}.dtnkey", None
        self.key.parent.mkdir(exist_ok=True)
        if not (self.state / "vault").exists():
            self.do("init", f"--node={name}", f"--public={self.key}", *flags)
        # Bound but not listening, so that no outgoing connection takes the port between restarts.
        self.reservation = socket.socket()
        self.reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self.reservation.bind(("127.0.0.1", 0))
        self.port = self.reservation.getsockname()[1]
        self.peer = f"--peer={name}=tcp://127.0.0.1:{self.port}"

    def command(self, verb, *flags):
        return [self.binary, verb, f"--dir={self.state}", *map(str, flags)]

    def attempt(self, verb, *flags, data=b""):
        return subprocess.run(self.command(verb, *flags), input=data, capture_output=True, timeout=PATIENCE)

    def do(self, verb, *flags, data=b""):
        done = self.attempt(verb, *flags, data=data)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def complaint(self, verb, *flags, data=b""):
        done = self.attempt(verb, *flags, data=data)
        assert done.returncode == 1, done.stderr
        return done.stderr.decode()

    def start(self, *flags, trust=True):
        self.kill()
        usual = [f"--listen=127.0.0.1:{self.port}", "--retry=20ms", *[f"--trust={self.key.parent}"] * trust]
        self.process = subprocess.Popen(self.command("run", *usual, *flags))
        eventually(lambda: self.process.poll() is not None or self.attempt("status").returncode == 0)
        assert self.process.poll() is None
        return self

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def status(self):
        return json.loads(self.do("status"))

    def send(self, to, data, *flags):
        self.do("send", to, *flags, data=data)

    def collect(self, count, service="inbox"):
        out = self.folder / f"collected-{time.monotonic_ns()}"
        self.do("recv", service, f"--count={count}", f"--out={out}", f"--timeout={PATIENCE}s")
        return sorted(path.read_bytes() for path in out.iterdir())

    def disk(self):
        """Every byte of the state folder. Stop the node first."""
        return b"".join(path.read_bytes() for path in self.state.rglob("*") if path.is_file())


class Neighbour:
    """A TCPCLv4 session (RFC 9174) that the test drives by hand."""

    def __init__(self, node, name, limit=1 << 24):
        self.socket = socket.create_connection(("127.0.0.1", node.port), timeout=PATIENCE)
        self.stream, self.transfers = self.socket.makefile("rb"), 0
        name = name.encode()
        hello = struct.pack("!BHQQH", 7, 0, limit, limit, len(name)) + name + bytes(4)
        self.socket.sendall(b"dtn!\4\0" + hello)
        assert self.stream.read(6) == b"dtn!\4\0"
        self.stream.read(self.read("!BHQQH")[-1] + 4)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stream.close()
        self.socket.close()

    def read(self, layout):
        return struct.unpack(layout, self.stream.read(struct.calcsize(layout)))

    def give(self, bundle):
        self.transfers += 1
        for at in range(0, len(bundle), 8192):
            piece, start, end = bundle[at : at + 8192], at == 0, at + 8192 >= len(bundle)
            head = struct.pack("!BBQ", 1, 2 * start + end, self.transfers) + bytes(4 * start)
            self.socket.sendall(head + struct.pack("!Q", len(piece)) + piece)
            kind, detail, transfer = self.read("!BBQ")
            assert transfer == self.transfers
            if kind == 3:
                return {2: LATER, 4: NEVER}[detail]
            assert (kind, detail, *self.read("!Q")) == (2, 2 * start + end, at + len(piece))
        return TAKEN

    def take(self):
        bundle, flags = b"", 0
        while not flags & 1:
            kind, flags, transfer = self.read("!BBQ")
            assert kind == 1
            self.stream.read(4 if flags & 2 else 0)
            bundle += self.stream.read(*self.read("!Q"))
            self.socket.sendall(struct.pack("!BBQQ", 2, flags, transfer, len(bundle)))
        return bundle


def intercept(sender, name, count=1, **options):
    """The bundles that `sender` holds for the node `name`."""
    with Neighbour(sender, name, **options) as neighbour:
        bundles = [neighbour.take() for _ in range(count)]
        eventually(lambda: sender.status()["held"] == 0)
    return bundles
