"""Odd torrents and trackers: what libtorrent takes, secbed-torrent takes."""

import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from helpers import read_until
from torrent_lab import lab_fixture  # noqa: F401
from torrents import Raw, bencode, describe, info, link, noise, padding

A, B = noise(20000), noise(300)
ONE = info(A)
ODD = {
    "not canonical": ONE | {"length": Raw(b"i020000e"), "name": Raw(b"01:d"), "x": Raw(b"i-0e")},
    "a key twice": (*ONE.items(), ("name", "other"), ("length", 1)),
    "keys of the wrong type": ONE | {"name.utf-8": 1, "files": "no", "secbed coding": []},
    "deep and huge extras": ONE | {"x": Raw(b"l" * 95 + b"i99999999999999999999e" + b"e" * 95)},
    "an odd piece length": info(A, piece=7001),
    "a slash in the name": info(A, "/AC/DC"),
    "no usable name": info([(["a"], A)], ".."),
    "an empty name": info([(["a"], A)], ""),
    "unsafe paths": info([(["..", "..", "a"], A), (["", ".", "b/c\0"], B), (["."], B)]),
    "long names": info([(["é" * 150 + ".txt"], A), (["n" * 300, "b"], B)]),
    "a deep path": info([(["p"] * 200, A)]),
    "paths used twice": info([(["a.x"], A), (["a.x"], B), (["s"], B), (["s", "t"], A)]),
    "padding": info([(["a"], A), padding(99), (["_____padding_file_0"], bytes(7)), (["b"], B)]),
    "padding without a path": info([(["a"], A), ([], bytes(99), {"attr": "p"}), (["b"], B)]),
}


def lay_out(folder, sizes):
    for path, size in sizes.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(noise(size))


@pytest.mark.parametrize("case", ODD)
def test_an_odd_torrent_gives_the_files_that_libtorrent_seeds(lab, case):
    lab.torrent.write_bytes(bencode({"info": ODD[case], "comment": "unsorted"}) + b"\r\n")
    [(_, sizes)] = describe(lab.torrent)
    lay_out(lab.source, sizes)
    read_until(stock := lab.libtorrent(lab.torrent, lab.source), "seeding")
    lab.get("--peer", stock.address)
    lab.assert_copied()


@pytest.mark.parametrize(
    ("name", "made"),
    [
        ("outer_keys_unsorted", {"a.bin"}),
        ("slash_in_name", {"Maps 202627/a.bin"}),
        ("symlink", {"d/a.bin", "d/latest"}),
    ],
)
def test_a_torrent_from_elsewhere_gets_libtorrents_infohash_and_names(lab, shared, name, made):
    lab.torrent = shared / f"faults/torrents/{name}.torrent"
    [(infohash, sizes)] = describe(lab.torrent)
    # Their contents are not at hand, so the download stops once it has laid out its files.
    assert "give --peer" in lab.get(status=1)
    assert (lab.copy / f".secbed-{infohash}").is_dir()
    assert {str(path.relative_to(lab.copy)) for path in lab.copy.rglob("*") if path.is_file()} == made
    for path in made - sizes.keys():
        assert str((lab.copy / path).readlink()) == "a.bin"


def test_links_and_programs_are_made_and_no_link_leads_out(lab):
    links = [link(["latest"], ["s", "a"]), link(["s", "t", "up"], ["s"]), link(["out"], ["..", "..", "x"])]
    lab.torrent.write_bytes(bencode({"info": info([(["s", "a"], A, {"attr": "x"}), *links])}))
    lay_out(lab.source, {"d/s/a": len(A)})
    lay_out(lab.copy, {"d/latest": 0})
    seed, top = lab.seed(), lab.copy / "d"
    for _ in range(2):
        assert '"d/out" leads to nothing' in lab.get("--peer", seed)
    assert str((top / "latest").readlink()) == "s/a"
    assert (top / "s/t/up").resolve() == top / "s"
    assert os.access(top / "s/a", os.X_OK)
    assert not os.path.lexists(top / "out")

    # Below the first torrent's link, this one's `../../../s` would leave the folder.
    lab.torrent.write_bytes(bencode({"info": info([(["s", "b"], B), link(["s", "t", "up", "l"], ["s"])])}))
    assert "up holds something else" in lab.get("--peer", seed, status=1)


def test_a_tracker_may_redirect_ask_for_a_password_and_name_hosts(lab):
    lay_out(lab.source, {"d": len(A)})
    lab.torrent.write_bytes(bencode({"info": ONE}))
    port = int(lab.seed().split(":")[1])

    class Tracker(BaseHTTPRequestHandler):
        def do_GET(self):
            path, query = self.path.split("?")
            moved = {"/old%20one/announce": "../loop", "/loop": f"http://127.0.0.1:{server.server_port}/new"}
            if path == "/loop" and self.headers["Authorization"] != "Basic bWU6cEBzcw==":
                self.send_error(401)
                return
            self.send_response(302 if path in moved else 200)
            self.send_header("Location", f"{moved.get(path)}?{query}")
            self.end_headers()
            self.wfile.write(bencode({"peers": [{"port": port, "ip": "localhost"}], "complete": 1}))

        def log_message(self, *_):
            pass

    server = lab.stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Tracker))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    lab.stack.callback(server.shutdown)
    url = f" http://me:p%40ss@127.0.0.1:{server.server_port}/old one/announce"
    dead = lab.udp_socket().getsockname()[1]
    others = [[f"{scheme}://127.0.0.1:{dead}/{number}"] for scheme in ["udp", "wss"] for number in range(70)]
    lab.torrent.write_bytes(bencode({"info": ONE, "announce-list": [*others, [url]]}))
    lab.get()
    lab.assert_copied()
