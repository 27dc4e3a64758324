"""Each deployable daemon of the DTN, of moderation, of the credentials and of NDN, set up as its manual says."""

import json
import subprocess

import named_data as nd
from helpers import PATIENCE, eventually

GROUP = "/town/Hall/news"


class Running(nd.Daemon):
    """`file` is one that a reload reads again, and `socket` one that it listens on beside --control."""

    def __init__(self, host, name, program, *arguments, file=None, socket=None):
        self.program, self.file, self.socket = host.bin_folder / program, file, socket
        super().__init__(host.stack, host.folder / name, self.program, *arguments)

    def ask(self, *arguments):
        command = [self.program, *arguments, f"--control={self.control}"]
        return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)

    def status(self):
        return json.loads(self.ask("status", "--json").stdout)

    def reload(self):
        done = self.ask("reload")
        assert done.returncode == 0, done.stderr

    def errors(self):
        return {row["cause"]: row for row in self.status()["last_errors"]}

    def until_healthy(self):
        eventually(lambda: self.ask("health").returncode == 0)

    def until_unhealthy(self, words):
        eventually(lambda: words in self.ask("health").stderr)
        assert self.ask("health").returncode == 1


class Host:
    def __init__(self, stack, folder, bin_folder):
        self.stack, self.folder, self.bin_folder = stack, folder, bin_folder
        self.socket, self.anchor, self.card = (folder / it for it in ("nfd.sock", "anchor.json", "card.json"))

    def attempt(self, program, *arguments):
        command = [self.bin_folder / program, *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, cwd=self.folder, timeout=PATIENCE)

    def do(self, *command):
        done = self.attempt(*command)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def at(self, name):
        return f"--dir={self.folder / name}"

    def forwarder(self, *flags, name="f", file=None):
        self.socket = self.folder / f"{name}.sock"
        listen = f"--listen=ndn+unix://{self.socket}"
        self.nfd = Running(self, name, "secbed-forwarder", listen, *flags, file=file, socket=self.socket)
        return self.nfd

    def strategy(self):
        file = self.folder / "mine.py"
        file.write_text("def on_interest(interest):\n    interest.send(interest.hops[0])\n")
        return self.forwarder(f"--strategy=/a={file}", file=file)

    def dv(self, *flags, name="a"):
        if not self.socket.exists():
            self.forwarder()
        cards = self.folder / name / "cards"
        cards.mkdir(parents=True)
        self.do("secbed-dv", "init", f"/net/{name}", self.at(name), f"--card={cards / name}.dv.json")
        run = ["run", self.at(name), f"--socket={self.socket}", f"--trust={cards}", "--interval=0.2"]
        return Running(self, name, "secbed-dv", *run, *flags, file=cards / f"{name}.dv.json")

    def dtn(self, *flags, name="near"):
        for node in ("near", "far"):
            if not (self.folder / node).exists():
                self.do("secbed-dtn", "init", self.at(node), f"--node={node}", "--bucket-bits=0")
        key = self.folder / {"near": "far", "far": "near"}[name] / "public.dtnkey"
        run = ["run", self.at(name), f"--trust={key}", "--retry=20ms", *flags]
        return Running(self, name, "secbed-dtn", *run, file=key, socket=self.folder / name / "socket")

    def moderation(self, name, *arguments):
        return "secbed-moderation", self.at(name), f"--socket={self.socket}", *arguments

    def authority(self):
        self.forwarder()
        self.do(*self.moderation("main", "authority", "init", "/keys/Main", f"--anchor={self.anchor}"))
        self.do(
            *self.moderation("hall", "init", "/town/Hall", f"--card={self.card}", f"--trust={self.anchor}")
        )
        command = self.moderation("main", "authority", "serve", f"--admit={self.card}")
        self.generator = Running(self, "main", *command, file=self.card)
        return self.generator

    def serve(self, *flags):
        self.authority()
        command = self.moderation("hall", "serve", "--moderate=news", f"--trust={self.anchor}", *flags)
        return Running(self, "hall", *command, file=self.anchor)

    def export(self):
        self.serve()
        return self._carrier("hall", "export")

    def mirror(self):
        self.forwarder()
        return self._carrier("mirror", "mirror")

    def _carrier(self, name, verb):
        self.node = self.dtn()
        link = [f"--dtn={self.folder / 'near'}", "--peer=dtn://far/ndn"]
        return Running(self, verb, *self.moderation(name, verb, GROUP, *link))

    def issuer(self):
        self.do("secbed-abc", "issuer", "init", self.at("agency"), "--scheme=bbs", "--attribute=role:text")
        serve = ["issuer", "serve", self.at("agency"), "--listen=127.0.0.1:0"]
        self.agency = Running(self, "agency", "secbed-abc", *serve, file=self.folder / "agency/holders.json")
        return self.agency

    def verifier(self, endorsed="365d"):
        self.issuer()
        self.endorse(endorsed)
        files = {"key": "agency/public.json", "tls-key": "tls.json", "endorsement": "endorsement.json"}
        flags = [f"--{flag}={self.folder / name}" for flag, name in files.items()]
        serve = ["verifier", *flags, "--name=127.0.0.1", "--listen=127.0.0.1:0", "--disclose=role"]
        return Running(self, "door", "secbed-abc", *serve, file=self.folder / "endorsement.json")

    def endorse(self, lasting):
        """Gives the fingerprint."""
        key = self.do("secbed-abc", "tls-key", "tls.json").strip()
        endorse = ["issuer", "endorse", self.at("agency"), "127.0.0.1", key, f"--for={lasting}"]
        (self.folder / "endorsement.json").write_text(self.do("secbed-abc", *endorse))
        return key
