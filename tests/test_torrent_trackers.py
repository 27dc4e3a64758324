"""Finding peers through opentracker, over UDP, HTTP and HTTPS, and the order in which trackers are asked."""

import contextlib
import socket
import ssl
import struct
import subprocess
import tempfile
import threading
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, quote

import pytest
from helpers import PATIENCE, eventually, read_until
from torrent_lab import free_port, handshake, lab_fixture  # noqa: F401
from torrents import bencode, describe, info, noise

DATA = noise(40_000)


def publish(lab, tiers, **more):
    lab.source.mkdir(exist_ok=True)
    (lab.source / "d").write_bytes(DATA)
    lab.torrent.write_bytes(
        bencode({"announce-list": tiers, "info": dict(sorted((info(DATA) | more).items()))})
    )


def fetch(port, path):
    with (
        contextlib.closing(HTTPConnection("127.0.0.1", port)) as server,
        contextlib.suppress(ConnectionError),
    ):
        server.request("GET", path)
        return server.getresponse().read()


def http_server(lab, answer, context=None):
    """Gives its port. `answer` makes a body from a path, or None for a failure."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = answer(self.path)
            self.send_response(503 if body is None else 200)
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    server = lab.stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
    if context:
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    lab.stack.callback(server.shutdown)
    return server.server_port


def tls_front(lab, port, version=ssl.TLSVersion.TLSv1_3):
    """Gives its port, and its certificate, which is for 127.0.0.1 alone."""
    key, certificate = lab.folder / "key.pem", lab.folder / "certificate.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=tracker"
    more = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run([*f"{make} {more}".split(), "-keyout", key, "-out", certificate], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    context.maximum_version = version
    return http_server(lab, lambda path: fetch(port, path), context), certificate


@pytest.fixture
def opentracker(lab):
    """Gives its port, and a function that counts the seeds that it knows."""
    publish(lab, [])
    [(infohash, _)], port = describe(lab.torrent), free_port()
    # It reads its whitelist as nobody.
    folder = Path(lab.stack.enter_context(tempfile.TemporaryDirectory()))
    folder.chmod(0o755)
    (folder / "whitelist").write_text(infohash + "\n")
    lab.start(
        "opentracker", "-i", "127.0.0.1", "-p", str(port), "-P", str(port), "-d", folder, "-w", "whitelist"
    )
    query = f"info_hash={quote(bytes.fromhex(infohash), safe='')}"
    leaving = f"/announce?{query}&peer_id={'p' * 20}&port=1&left=1&event=stopped"
    eventually(lambda: b"interval" in (fetch(port, leaving) or b""))
    return port, lambda: fetch(port, f"/scrape?{query}").count(b"8:completei1e")


@pytest.mark.parametrize("scheme", ["udp", "http", "https"])
def test_peers_meet_by_a_link_through_opentracker_which_hears_them_stop(
    lab, opentracker, scheme, monkeypatch
):
    port, seeds = opentracker
    if scheme == "https":
        port, certificate = tls_front(lab, port, ssl.TLSVersion.TLSv1_2)
        certificate.write_text(certificate.read_text(), encoding="utf-8-sig", newline="\r\n")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    publish(lab, [[f"{scheme}://127.0.0.1:{port}/announce"]])
    seed = lab.daemon("seed")
    eventually(lambda: seed.status()["trackers"][0]["state"] == "working")
    lab.get(torrent=lab.link())
    lab.assert_copied()
    assert seeds() == 1
    seed.terminate()
    assert seed.wait(PATIENCE) == 0
    assert seeds() == 0


def test_a_torrent_that_opentracker_does_not_list_is_named_as_the_cause(lab, opentracker):
    publish(lab, [[f"udp://127.0.0.1:{opentracker[0]}"]], name="unlisted")
    read_until(lab.daemon("get"), "may not list this torrent; if it has a whitelist")


@pytest.mark.parametrize(
    ("host", "is_trusted", "complaint"),
    [
        ("127.0.0.1", False, "name that certificate in SSL_CERT_FILE"),
        ("localhost", True, "not valid for name"),
    ],
)
def test_a_tracker_with_a_bad_certificate_is_told_nothing(lab, host, is_trusted, complaint, monkeypatch):
    asked = []
    port, certificate = tls_front(lab, http_server(lab, asked.append))
    if is_trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    publish(lab, [[f"https://{host}:{port}/announce"]])
    assert complaint in read_until(lab.daemon("get"), "tracker https")
    assert not asked


def test_a_udp_tracker_over_ipv6_is_asked_again_and_a_forged_reply_is_ignored(lab):
    try:
        tracker = lab.udp_socket("::1")
    except OSError:
        pytest.skip("this host has no IPv6")
    publish(lab, [[f"udp://[::1]:{tracker.getsockname()[1]}/announce?key=k"]])
    plain = lab.folder / "plain.torrent"
    plain.write_bytes(bencode({"info": dict(sorted(info(DATA).items()))}))
    seed = lab.start(lab.binary, "seed", plain, "--dir", lab.source, "--listen=[::1]:0")
    port = int(read_until(seed, "listening").rpartition(":")[2])
    get = lab.start(lab.binary, "get", lab.torrent, "--dir", lab.copy)

    lost, (connect, peer) = tracker.recv(2048), tracker.recvfrom(2048)
    assert lost == connect
    assert connect[:12] == struct.pack(">QI", 0x41727101980, 0)
    tracker.sendto(bytes(4) + bytes(byte ^ 1 for byte in connect[12:]) + b"forgery!", peer)
    tracker.sendto(connect[8:] + b"the true", peer)
    announce = tracker.recv(2048)
    assert (announce[:8], announce[98:]) == (b"the true", b"\x02\x0f/announce?key=k")
    found = socket.inet_pton(socket.AF_INET6, "::1") + port.to_bytes(2)
    tracker.sendto(announce[8:16] + struct.pack(">III", 1800, 0, 1) + found, peer)
    assert get.wait(PATIENCE) == 0
    lab.assert_copied()


class Trackers:
    """HTTP trackers by name, which note what they are told."""

    def __init__(self, lab):
        self.events, self.down, self.peers = [], set(), {}
        self.port = http_server(lab, self.answer)

    def urls(self, *tiers):
        return [[f"http://127.0.0.1:{self.port}/{name}" for name in tier] for tier in tiers]

    def answer(self, path):
        name, query = path[1:].split("?")
        if name in self.down:
            return None
        self.events.append((name, parse_qs(query).get("event", [""])[0]))
        return bencode({"interval": 1, "peers": self.peers.get(name, [])})


@pytest.mark.parametrize(("private", "asked"), [(0, "bd"), (1, "b")])
def test_a_public_torrent_asks_one_tracker_of_each_tier_and_a_private_one_only_one(lab, private, asked):
    trackers = Trackers(lab)
    trackers.down = {"a"}
    # Either tracker of the second tier may come first.
    publish(lab, trackers.urls("ab", ["d", "dd"]), private=private)
    seed = lab.daemon("seed")
    eventually(lambda: [row["state"] for row in seed.status()["trackers"]].count("working") == len(asked))
    seed.terminate()
    seed.wait(PATIENCE)
    told = sorted((name[0], event) for name, event in trackers.events if event)
    assert told == [(name, event) for name in asked for event in ["started", "stopped"]]


@pytest.mark.slow
def test_a_private_torrent_drops_its_peers_when_it_changes_its_tracker(lab):
    trackers, neighbour = Trackers(lab), lab.stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    trackers.peers["a"] = [{"ip": "127.0.0.1", "port": neighbour.getsockname()[1]}]
    publish(lab, trackers.urls("a", "b"), private=1)
    seed = lab.daemon("seed")
    with neighbour.accept()[0] as connection:
        connection.settimeout(PATIENCE)
        connection.sendall(handshake(seed.status()["infohash"]))
        trackers.down = {"a"}
        while connection.recv(1024):
            pass
    assert trackers.events == [("a", "started"), ("b", "started")]
