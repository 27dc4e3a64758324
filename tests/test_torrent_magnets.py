"""Magnet links: fetching a torrent from peers and handing it to them."""

import base64
import contextlib
import socket
import struct

import pytest
from helpers import PATIENCE, eventually, read_until
from torrent_lab import contents, dial, figure, handshake, lab_fixture  # noqa: F401
from torrents import bencode

KIB = 1024
# Its coding key makes the metadata longer than one piece.
FOLDER = {"naïve 名前/odd": 40 * KIB + 7, "z": 300 * KIB}


def extended(number, head, data=b""):
    body = bytes([20, number]) + bencode(head) + data
    return struct.pack(">I", len(body)) + body


def messages(connection):
    stream = connection.makefile("rb")
    stream.read(68)
    with stream, contextlib.suppress(ConnectionResetError):
        while length := stream.read(4):
            yield stream.read(int.from_bytes(length))


def test_a_link_gives_the_files_in_verified_chunks_and_can_keep_its_torrent(lab):
    made = lab.run("create", lab.write(FOLDER), "--out", lab.torrent)
    assert made.stderr.strip() == f"magnet:?xt=urn:btih:{made.stdout.strip()}&dn=d%C3%A9j%C3%A0%20vu"
    base32 = base64.b32encode(bytes.fromhex(made.stdout)).decode()
    link, saved = f"magnet:?xt=urn:btih:{base32}&dn=../other&x.pe={lab.seed()}", lab.folder / "saved"
    assert figure(lab.get("--save-torrent", saved, torrent=link), "chunks") == 22
    lab.assert_copied()
    assert saved.read_bytes() == lab.torrent.read_bytes()
    assert "asking peers" not in lab.get("--save-torrent", saved, torrent=link)
    other = f"magnet:?xt=urn:btih:{'0' * 40}"
    assert "not this link's torrent" in lab.get("--save-torrent", saved, torrent=other, status=1)


def test_a_links_download_resumes_without_fetching_the_torrent_again(lab):
    lab.create(640 * KIB, "--block=16KiB")
    link, seed = lab.link(), lab.seed()
    first = lab.daemon("get", "--peer", lab.throttled(seed, 300 * KIB), torrent=link)
    eventually(lambda: first.status().get("progress_percent", 0) >= 25)
    first.terminate()
    assert first.wait(PATIENCE) == 1
    log = lab.get("--peer", seed, torrent=link)
    assert "asking peers" not in log
    assert figure(log, "chunks") <= 30
    lab.assert_copied()


def test_a_peer_that_sends_another_torrent_is_banned_and_costs_nothing_else(lab):
    infohash = lab.create(FOLDER)
    get = lab.daemon("get", "--stay", torrent=lab.link())
    false = bencode({"length": 1, "name": "false", "piece length": 1, "pieces": bytes(20)})
    with dial(get.address) as liar:
        liar.sendall(
            handshake(infohash) + extended(0, {"m": {"ut_metadata": 7}, "metadata_size": len(false)})
        )
        for message in messages(liar):
            if message.startswith(b"\x14\x07"):
                liar.sendall(extended(2, {"msg_type": 1, "piece": 0, "total_size": len(false)}, false))
    read_until(get, "banned for sending a torrent without the link's hash")
    assert get.status()["state"] == "fetching metadata"
    lab.seed("--peer", get.address)
    read_until(get, "complete")
    assert len(get.status()["banned"]) == 1
    lab.assert_copied()


def test_a_link_that_cannot_work_says_why(lab):
    lab.create(KIB)
    assert "has no DHT; add &tr=" in lab.get(torrent=lab.link(), status=1)
    assert "40 hex digits" in lab.get(torrent="magnet:?xt=urn:btih:abc", status=1)
    assert not lab.copy.exists()


@pytest.mark.parametrize(("options", "served"), [([], 4), (["--private"], 0)], ids=["public", "private"])
def test_metadata_is_served_a_few_times_and_that_of_a_private_torrent_never(lab, options, served):
    infohash = lab.create(KIB, f"--tracker=http://127.0.0.1:{lab.closed_port()}/", *options)
    with dial(lab.seed()) as asker:
        requests = [extended(2, {"msg_type": 0, "piece": piece}) for piece in [2**32 - 1, *[0] * 6]]
        asker.sendall(handshake(infohash) + extended(0, {"m": {"ut_metadata": 7}}) + b"".join(requests))
        replies = (message for message in messages(asker) if message.startswith(b"\x14\x07"))
        kinds = [next(replies).startswith(b"\x14\x07d8:msg_typei1e") for _ in requests]
        asker.shutdown(socket.SHUT_RDWR)
    assert sum(kinds) == served
    assert ("is private" in lab.run("magnet", lab.torrent, status=len(options)).stderr) == bool(options)


@pytest.mark.parametrize("maker", ["secbed", "hybrid"])
def test_libtorrent_fetches_a_link_from_us(lab, maker):
    lab.create_with(maker, FOLDER)
    stock = lab.libtorrent(lab.link(), lab.copy)
    lab.seed("--peer", stock.address)
    read_until(stock, "seeding")
    eventually(lambda: contents(lab.copy) == contents(lab.source))


@pytest.mark.parametrize(
    ("maker", "sizes", "topic"),
    [("secbed", FOLDER, "btih"), ("hybrid", FOLDER, "btmh"), ("v2", {"a": 9, "b": 64 * KIB}, "btmh")],
)
def test_we_fetch_a_link_from_libtorrent(lab, maker, sizes, topic):
    lab.create_with(maker, sizes)
    [link] = [part for part in lab.link().removeprefix("magnet:?").split("&") if topic in part]
    read_until(stock := lab.libtorrent(lab.torrent, lab.source), "seeding")
    lab.get(torrent=f"magnet:?{link}&x.pe={stock.address}")
    lab.assert_copied()


def test_a_v2_link_to_larger_files_asks_for_the_torrent_file(lab):
    lab.create_with("v2", FOLDER)
    assert "only a v2 torrent's file has them" in lab.get("--peer", lab.seed(), torrent=lab.link(), status=1)


def test_transmission_fetches_a_link_from_us(lab):
    lab.create(FOLDER)
    address, field = lab.transmission(lab.copy, lab.link())
    lab.seed("--peer", address)
    eventually(lambda: field("haveValid") == sum(FOLDER.values()))
    eventually(lambda: contents(lab.copy) == contents(lab.source))


def test_we_fetch_a_link_from_transmission(lab):
    lab.create(FOLDER)
    address, field = lab.transmission(lab.source, lab.torrent)
    eventually(lambda: field("haveValid") == sum(FOLDER.values()))
    lab.get("--peer", address, torrent=lab.link())
    lab.assert_copied()
