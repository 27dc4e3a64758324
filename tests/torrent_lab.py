"""Runs secbed-torrent and stock clients in a folder of their own."""

import contextlib
import json
import random
import re
import socket
import subprocess
import tempfile
import threading
from http.client import HTTPConnection
from pathlib import Path

import pytest
from helpers import PATIENCE, eventually, read_until
from torrents import describe

# Shares a torrent or a magnet link with libtorrent, from Debian's Python, and says when it has all of it.
LIBTORRENT = """
import sys, time, libtorrent as lt
torrent, folder, port = sys.argv[1:]
off = dict.fromkeys("enable_dht enable_lsd enable_upnp enable_natpmp enable_outgoing_utp".split(), False)
session = lt.session(off | {"listen_interfaces": f"127.0.0.1:{port}", "dht_bootstrap_nodes": ""})
if torrent.startswith("magnet:"):
    params = lt.parse_magnet_uri(torrent)
    params.save_path, params.flags = folder, 0
else:
    params = {"ti": lt.torrent_info(torrent), "save_path": folder, "flags": 0}
handle = session.add_torrent(params)
while not handle.status().is_seeding:
    time.sleep(0.05)
print("seeding", handle.info_hash(), flush=True)
time.sleep(600)
"""
# libtorrent's default is a hybrid torrent with padding files.
LIBTORRENT_CREATE = """
import os, sys, libtorrent as lt
path, out, version = sys.argv[1:]
files = lt.file_storage()
lt.add_files(files, path)
torrent = lt.create_torrent(files, 65536, lt.create_torrent.v2_only if version == "v2" else 0)
lt.set_piece_hashes(torrent, os.path.dirname(path))
open(out, "wb").write(lt.bencode(torrent.generate()))
"""
SESSION_ID = "X-Transmission-Session-Id"


class Lab:
    def __init__(self, binary, folder, stack):
        self.binary, self.folder, self.stack = binary, folder, stack
        self.source, self.copy, self.torrent = folder / "source", folder / "copy", folder / "t.torrent"

    def write(self, sizes):
        """One file for a number, or a folder of them."""
        for name, size in ({"": sizes} if isinstance(sizes, int) else sizes).items():
            path = self.source / "déjà vu" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(random.Random(size).randbytes(size))
        return self.source / "déjà vu"

    def create(self, sizes, *options):
        self.torrent.unlink(missing_ok=True)
        return self.run("create", self.write(sizes), "--out", self.torrent, *options).stdout.strip()

    def create_with(self, maker, sizes):
        if maker == "secbed":
            return self.create(sizes)
        command = ["/usr/bin/python3", "-c", LIBTORRENT_CREATE, self.write(sizes), self.torrent, maker]
        subprocess.run(command, check=True)
        return describe(self.torrent)[0][0]

    def run(self, *arguments, status=0, program="secbed-torrent"):
        command = [self.binary.with_name(program), *arguments]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == status, done.stderr
        return done

    def start(self, *command):
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        self.stack.enter_context(process)
        self.stack.callback(process.kill)
        return process

    def seed(self, *options):
        arguments = ["--dir", self.source, "--listen", "127.0.0.1:0", *options]
        seed = self.start(self.binary, "seed", self.torrent, *arguments)
        return re.search(r"listening on (\S+)", read_until(seed, "listening"))[1]

    def link(self):
        return self.run("magnet", self.torrent).stdout.strip()

    def libtorrent(self, torrent, folder):
        port = free_port()
        stock = self.start("/usr/bin/python3", "-c", LIBTORRENT, torrent, folder, str(port))
        stock.address = f"127.0.0.1:{port}"
        return stock

    def get(self, *options, status=0, torrent=None):
        return self.run("get", torrent or self.torrent, "--dir", self.copy, *options, status=status).stderr

    def daemon(self, command, *options, torrent=None):
        """A peer with a control socket, whose `ask` runs `status` or `health` on it."""
        control = Path(self.stack.enter_context(tempfile.TemporaryDirectory())) / "control"
        folder = self.source if command == "seed" else self.copy
        arguments = [torrent or self.torrent, "--dir", folder, "--listen=127.0.0.1:0", *options]
        daemon = self.start(self.binary, command, *arguments, "--control", control)
        daemon.address = re.search(r"listening on (\S+)", read_until(daemon, "listening"))[1]
        daemon.ask = lambda *words, status=0: self.run(*words, "--control", control, status=status)
        daemon.status = lambda: json.loads(daemon.ask("status", "--json").stdout)
        return daemon

    def transmission(self, folder, torrent):
        """Gives its address, and a function that reads a field of its only torrent."""
        home, port, rpc = self.folder / "transmission", free_port(), free_port()
        home.mkdir()
        off = dict.fromkeys(
            [f"{it}-enabled" for it in ["dht", "lpd", "pex", "port-forwarding", "utp"]], False
        )
        here = {"bind-address-ipv4": "127.0.0.1", "bind-address-ipv6": "::1", "rpc-bind-address": "127.0.0.1"}
        settings = off | here | {"peer-port": port, "rpc-port": rpc, "download-dir": str(folder)}
        (home / "settings.json").write_text(json.dumps(settings))
        self.start("transmission-daemon", "--foreground", "--log-error", "--config-dir", home)
        token = {}

        def call(method, **arguments):
            with contextlib.closing(HTTPConnection("127.0.0.1", rpc)) as server:
                body = json.dumps({"method": method, "arguments": arguments})
                with contextlib.suppress(ConnectionError):
                    server.request("POST", "/transmission/rpc", body, token)
                    reply = server.getresponse()
                    token[SESSION_ID] = reply.getheader(SESSION_ID) or token[SESSION_ID]
                    return reply.status == 200 and json.load(reply)["arguments"]

        eventually(lambda: call("torrent-add", filename=str(torrent)))
        return f"127.0.0.1:{port}", lambda name: call("torrent-get", fields=[name])["torrents"][0][name]

    def udp_socket(self, host="127.0.0.1"):
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        bound = self.stack.enter_context(socket.socket(family, socket.SOCK_DGRAM))
        bound.bind((host, 0))
        bound.settimeout(PATIENCE)
        return bound

    def closed_port(self):
        """A TCP port that is kept, and on which nothing listens."""
        bound = self.stack.enter_context(socket.socket())
        bound.bind(("127.0.0.1", 0))
        return bound.getsockname()[1]

    def throttled(self, address, limit):
        """The address of a relay for one connection, which passes only `limit` bytes from `address`."""
        server = self.stack.enter_context(socket.create_server(("127.0.0.1", 0)))

        def relay():
            with server.accept()[0] as near, dial(address) as far:
                threading.Thread(target=carry, args=(far, near, limit), daemon=True).start()
                carry(near, far)

        threading.Thread(target=relay, daemon=True).start()
        return f"127.0.0.1:{server.getsockname()[1]}"

    def aria2(self, folder, port, *options):
        off = ["--enable-dht=false", "--enable-dht6=false", "--bt-enable-lpd=false", "--disable-ipv6"]
        here = ["--interface=127.0.0.1", f"--listen-port={port}", f"--dir={folder}"]
        return self.start("aria2c", "--no-conf", *off, *here, *options, self.torrent)

    def assert_copied(self):
        assert contents(self.copy) == contents(self.source)


@pytest.fixture(name="lab")
def lab_fixture(bin_folder, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Lab(bin_folder / "secbed-torrent", tmp_path, stack)


def contents(folder):
    return {path.relative_to(folder): path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


def dial(address):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), timeout=PATIENCE)


def carry(source, target, left=1 << 40):
    with contextlib.suppress(OSError):
        while left and (data := source.recv(min(left, 1 << 16))):
            target.sendall(data)
            left -= len(data)


def figure(log, name):
    return int(re.search(rf"{name}=(\d+)", log)[1])


def handshake(infohash, peer_id=b"x" * 20):
    return b"\x13BitTorrent protocol" + bytes([0, 0, 0, 0, 0, 16, 0, 0]) + bytes.fromhex(infohash) + peer_id


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]
