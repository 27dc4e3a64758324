"""secbed-torrent as a user runs it: alone, with stock clients, and when things go wrong."""

import contextlib
import functools
import os
import struct
import subprocess

import pytest
from helpers import PATIENCE, eventually, judge, means, read_until
from torrent_lab import contents, dial, figure, free_port, handshake, lab_fixture  # noqa: F401

KIB = 1024
FOLDER = {"empty": 0, "naïve 名前/one": 1, "naïve 名前/odd": 40 * KIB + 7, "z": 700 * KIB}
PRIVATE_MOUNTS = ["unshare", "--mount", *["--map-root-user"] * (os.geteuid() != 0)]


@pytest.mark.parametrize("sizes", [0, 1, 31, 16 * KIB, 600 * KIB + 1, FOLDER], ids=str)
def test_any_size_and_name_round_trips(lab, sizes):
    lab.create(sizes)
    log = lab.get("--peer", lab.seed())
    lab.assert_copied()
    assert (figure(log, "chunks") > 0) == (sizes != 0)


def test_one_generation_of_large_blocks_decodes_in_stripes(lab):
    lab.create(3000 * KIB, "--generation", "whole", "--block", "256KiB")
    assert figure(lab.get("--peer", lab.seed()), "chunks") == 12
    lab.assert_copied()


def test_the_torrent_is_under_1_percent_of_128_mb_and_its_key_is_fresh(lab):
    with (lab.folder / "zeros").open("wb") as file:
        file.truncate(128_000_000)
    lab.run("create", lab.folder / "zeros", "--out", lab.torrent)
    assert lab.torrent.stat().st_size < 1_280_000
    assert lab.create(100) != lab.create(100)


@pytest.mark.parametrize("maker", ["secbed", "v2"])
def test_libtorrent_downloads_from_us(lab, maker):
    infohash, stock = lab.create_with(maker, FOLDER), lab.libtorrent(lab.torrent, lab.copy)
    lab.seed("--peer", stock.address)
    assert infohash in read_until(stock, "seeding")
    eventually(lambda: contents(lab.copy) == contents(lab.source))


@pytest.mark.parametrize("maker", ["secbed", "hybrid", "v2"])
@pytest.mark.parametrize("sizes", [FOLDER, 200 * KIB + 1], ids=["folder", "file"])
def test_we_download_from_libtorrent(lab, maker, sizes):
    lab.create_with(maker, sizes)
    read_until(stock := lab.libtorrent(lab.torrent, lab.source), "seeding")
    assert figure(lab.get("--peer", stock.address), "chunks") == 0
    lab.assert_copied()


def test_aria2_downloads_from_us(lab):
    lab.create(FOLDER)
    port = free_port()
    stock = lab.aria2(lab.copy, port, "--seed-time=0")
    lab.seed("--peer", f"127.0.0.1:{port}")
    assert stock.wait(PATIENCE) == 0
    lab.assert_copied()


def test_we_download_from_aria2(lab):
    lab.create(FOLDER)
    port = free_port()
    lab.aria2(lab.source, port, "--check-integrity", "--seed-ratio=0")
    lab.get("--peer", f"127.0.0.1:{port}")
    lab.assert_copied()


def test_a_download_resumes_after_kill_9_from_its_sound_chunks(lab):
    lab.create(640 * KIB, "--block", "16KiB")
    seed = lab.seed()
    first = lab.start(
        lab.binary, "get", lab.torrent, "--dir", lab.copy, "--peer", lab.throttled(seed, 300 * KIB)
    )
    record_size = 33 * 32 + 529 * 32
    [spool] = eventually(lambda: [f for f in lab.copy.glob(".*/0.*") if f.stat().st_size >= 10 * record_size])
    assert "another process" in lab.get("--peer", seed, status=1)
    first.kill()
    first.wait()
    stored = bytearray(spool.read_bytes()[: 10 * record_size - 1])
    stored[3 * record_size - 20] ^= 1
    spool.write_bytes(stored)

    # The tenth record is torn and the third is spoilt.
    assert figure(lab.get("--peer", seed), "chunks") == 40 - 8
    lab.assert_copied()


def test_a_full_disk_is_named_and_the_download_resumes(lab):
    lab.create(1024 * KIB, "--generation", "8")
    lab.copy.mkdir()
    script = """
        mount -t tmpfs -o size=600k tmpfs "$1"
        ! "$0" get "$2" --dir "$1" --peer "$3" || exit 9
        mount -o remount,size=4m "$1"
        "$0" get "$2" --dir "$1" --peer "$3" && diff -r "$1" "$4"
    """
    command = [
        *PRIVATE_MOUNTS,
        "sh",
        "-ec",
        script,
        lab.binary,
        lab.copy,
        lab.torrent,
        lab.seed(),
        lab.source,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr
    assert "the disk is full" in done.stderr
    assert 0 < figure(done.stderr, "chunks") < 64


def test_bad_and_silent_peers_cost_only_their_connections(lab):
    infohash, seed = lab.create(100 * KIB), lab.seed()
    hello = handshake(infohash)
    lab.stack.enter_context(dial(seed))
    for junk in [b"?" * 68, hello + b"\xff" * 4, hello + struct.pack(">IBIII", 13, 6, 99, 0, 1)]:
        with dial(seed) as connection, contextlib.suppress(ConnectionResetError):
            connection.sendall(junk)
            while connection.recv(KIB):
                pass
    lab.get("--peer", seed)
    lab.assert_copied()


def test_mistakes_are_named_and_lose_nothing(lab):
    lab.create(40 * KIB)
    seed, other = lab.seed(), lab.copy / "déjà vu"
    assert "give --peer" in lab.get(status=1)
    other.write_text("my notes")
    assert "holds something else" in lab.get("--peer", seed, status=1)
    assert "shorter" in lab.run("seed", lab.torrent, "--dir", lab.copy, "--peer", seed, status=1).stderr
    assert "among the files" in lab.run("create", other, "--out", other, status=1).stderr
    assert other.read_text() == "my notes"
    assert "64000 bytes" in lab.run("create", other, "--out=new", "--block=64kB", status=2).stderr


@pytest.mark.parametrize(
    ("scenario", "client", "settings"),
    [
        ("torrent-pollution", "torrent-unsigned", {"limit": "12s"}),
        ("torrent-swarm", "torrent-libtorrent", {}),
        pytest.param("torrent-swarm", "torrent-transmission", {}, marks=pytest.mark.slow),
    ],
)
def test_the_control_and_the_baseline_play(scenario, client, settings):
    small = {"client": client, "peers": 2, "size": "512KiB", "block": "16KiB", "uplink": "400kB/s"}
    measures = means(judge(scenario, settings=small | settings))
    assert measures["crowd.correct"] == (client != "torrent-unsigned")


@pytest.mark.parametrize(
    "spoil", [lambda data: data[:-1], lambda data: data + b"\0", lambda data: data[::-1]]
)
def test_only_the_scenarios_file_passes_the_comparison(lab, spoil):
    run, size = functools.partial(lab.run, program="secbed-torrent-lab"), f"--size={1500 * KIB}"
    lab.source.mkdir()
    run("content", "--dir", lab.source, size)
    [file] = lab.source.iterdir()
    run("compare", file, size)
    file.write_bytes(spoil(file.read_bytes()))
    assert "not the scenario's file" in run("compare", file, size, status=1).stderr
    assert "exists" in run("content", "--dir", lab.source, size, status=1).stderr


def test_only_the_lab_can_skip_verification(lab):
    lab.create(100 * KIB)
    get = ["get", lab.torrent, "--dir", lab.copy, "--peer", lab.seed(), "--coding=unsigned"]
    assert "invalid value 'unsigned'" in lab.run(*get, status=2).stderr
    assert figure(lab.run(*get, program="secbed-torrent-lab").stderr, "chunks") > 0
    lab.assert_copied()


def test_a_peer_whose_name_resolves_only_later_is_found(lab):
    lab.create(100 * KIB)
    hosts, lookup = lab.folder / "hosts", lab.folder / "nsswitch.conf"
    hosts.write_text("127.0.0.1 localhost\n")
    lookup.write_text("hosts: files\n")
    script = 'mount --bind "$0" /etc/hosts; mount --bind "$1" /etc/nsswitch.conf; shift; exec "$@"'
    peer = lab.seed().replace("127.0.0.1", "seed.test")
    get = [lab.binary, "get", lab.torrent, "--dir", lab.copy, "--peer", peer]
    process = lab.start(*PRIVATE_MOUNTS, "sh", "-ec", script, hosts, lookup, *get)
    read_until(process, "cannot find the peer")
    hosts.write_text("127.0.0.1 localhost seed.test\n")
    assert process.wait(PATIENCE) == 0
    lab.assert_copied()
    assert "a host and a port" in lab.get("--peer=seed.test", status=2)
