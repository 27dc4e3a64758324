"""secbed-torrent as a service: status, health, signals, progress, and what the console is shown."""

import contextlib
import json
import os
import pty
import re
import signal
import subprocess
from urllib.request import ProxyHandler, build_opener

from helpers import PATIENCE, eventually, read_until
from torrent_lab import dial, figure, free_port, handshake, lab_fixture  # noqa: F401

KIB = 1024


def errors(daemon):
    return {row["cause"]: row["message"] for row in daemon.status()["last_errors"]}


def test_a_seed_names_its_refusals_outlives_sighup_and_ends_cleanly(lab):
    infohash, port = lab.create(100 * KIB), free_port()
    seed = lab.daemon("seed", f"--metrics=127.0.0.1:{port}")
    for junk in [b"?" * 68, handshake("ab" * 20), handshake(infohash) + b"\xff" * 4]:
        with dial(seed.address) as connection:
            connection.sendall(junk)
            with contextlib.suppress(ConnectionResetError):
                while connection.recv(KIB):
                    pass
    eventually(lambda: errors(seed).keys() == {"bad_handshake", "wrong_infohash", "protocol_violation"})
    assert "ab" * 20 + "; give both the same torrent file" in errors(seed)["wrong_infohash"]

    seed.send_signal(signal.SIGHUP)
    read_until(seed, "nothing to reload")
    assert seed.ask("health").stdout == "healthy\n"
    with build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/metrics") as reply:
        metrics = reply.read().decode().splitlines()
    assert {"secbed_healthy 1", "torrent_progress 1"} <= set(metrics)
    seed.terminate()
    assert seed.wait(PATIENCE) == 0


def test_an_unfinished_download_shows_its_peer_fails_on_sigterm_and_resumes(lab):
    lab.create(640 * KIB, "--block=16KiB")
    seed = lab.seed()
    relay = lab.throttled(seed, 300 * KIB)
    get = lab.daemon("get", "--peer", relay)
    eventually(lambda: get.status()["progress_percent"] >= 25)
    status = get.status()
    assert (status["healthy"], status["state"]) == (True, "downloading")
    assert [(peer["address"], peer["coding"], peer["has_percent"]) for peer in status["peers"]] == [
        (relay, True, 100)
    ]
    assert "\x1b" not in read_until(get, "% of 640.00 KiB, at ")
    get.terminate()
    assert get.wait(PATIENCE) == 1
    assert "the same command resumes" in get.stdout.read()
    assert figure(lab.get("--peer", seed), "chunks") <= 30
    lab.assert_copied()


def test_a_peer_that_nobody_can_meet_is_not_healthy(lab):
    nobody = f"127.0.0.1:{lab.closed_port()}"
    lab.create(KIB, f"--tracker=http://me:secret@{nobody}/passkey/announce")
    get, seed = lab.daemon("get", "--peer", nobody), lab.daemon("seed")
    eventually(lambda: errors(get).keys() == {"peer_unreachable", "tracker_failed"})
    assert "no peer to download from" in get.ask("health", status=1).stderr
    assert "no tracker answers" in seed.ask("health", status=1).stderr
    shown = get.ask("status").stdout
    assert re.search(f"http://{nobody} +failing .*refused", shown)
    assert not re.search("secret|passkey", shown)


def test_the_console_is_shown_a_bad_chunk_a_good_one_and_the_pieces(lab):
    lab.create(64 * KIB, "--block=16KiB")
    samples, bad = lab.folder / "samples", lab.daemon("seed")
    # A seed reads its file anew for each chunk, so one whose file changes pollutes.
    [file] = lab.source.iterdir()
    file.write_bytes((content := file.read_bytes())[::-1])
    get = lab.daemon("get", "--stay", "--inspect", "--samples", samples, "--peer", bad.address)
    eventually(lambda: get.status()["banned"])
    assert "banned for sending bad data" in errors(get)["peer_banned"]
    bad.kill()
    file.write_bytes(content)
    lab.seed("--peer", get.address)
    read_until(get, "complete")
    get.terminate()
    assert get.wait(PATIENCE) == 0

    shown = [json.loads(line)["detail"] for line in samples.read_text().splitlines()]
    chunks = {(it["fate"], it["verdict"].split(":")[0]) for it in shown if it.get("kind") == "Chunk"}
    assert chunks == {("dropped", "bad signature"), ("accepted", "good signature")}
    strips = [it["cells"] for it in shown if "cells" in it]
    assert (strips[0], strips[-1]) == ("0000", "3333")


def test_a_terminal_gets_a_bar_that_no_log_line_runs_into(lab):
    lab.create(640 * KIB, "--block=16KiB")
    ours, theirs = pty.openpty()
    lab.stack.callback(os.close, ours)
    peer = lab.throttled(lab.seed(), 300 * KIB)
    command = [lab.binary, "get", lab.torrent, "--dir", lab.copy, "--peer", peer]
    get = lab.stack.enter_context(subprocess.Popen(command, stderr=theirs, env={"TERM": "xterm"}))
    lab.stack.callback(get.kill)
    os.close(theirs)
    screen = b""
    while not re.search(rb" [1-9]\d% .*/640.00 KiB .*peers: 1", screen):
        screen += os.read(ours, 4096)
    get.send_signal(signal.SIGHUP)
    while b"nothing to reload" not in screen:
        screen += os.read(ours, 4096)
    assert re.search(rb"\r\x1b\[2K[-\d]+T\S+ +WARN this daemon has nothing to reload", screen)


def test_a_command_keeps_its_samples_when_the_console_looks_on(lab):
    lab.create(KIB)
    samples, rates = lab.folder / "samples", ["--peers=1", "--uplink=8", "--seed-uplink=8"]
    watched = ["--samples", samples, "--action=a", "--inspect"]
    lab.run("bound", lab.torrent, *rates, *watched, program="secbed-torrent-lab")
    assert [json.loads(line)["series"] for line in samples.read_text().splitlines()] == ["plain", "coded"]
