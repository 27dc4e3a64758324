"""What an operator gets from the daemons: status, health, reload, signals and logs."""

import json
import os
import pty
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import named_data as nd
import pytest
from dtn_nodes import Neighbour
from helpers import PATIENCE, eventually
from running_daemons import GROUP, Host, Running

DAEMONS = [
    "forwarder",
    "strategy",
    "dv",
    "dtn",
    "authority",
    "serve",
    "export",
    "mirror",
    "issuer",
    "verifier",
]


@pytest.fixture
def host(stack, tmp_path, bin_folder):
    return Host(stack, tmp_path, bin_folder)


def reserved(stack):
    """A TCP port that refuses calls until a daemon listens on it."""
    held = stack.enter_context(socket.socket())
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    return held


@pytest.mark.parametrize("name", DAEMONS)
def test_a_daemon_reports_outlives_sighup_and_a_bad_file_and_ends_cleanly(host, name):
    daemon = getattr(host, name)()
    daemon.until_healthy()
    assert daemon.ask("status").stdout.startswith("healthy\n")
    assert daemon.status().items() >= {"healthy": True, "problems": []}.items()

    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: ("reloaded" if daemon.file else "nothing to reload") in daemon.log.read_text())
    if daemon.file:
        good = daemon.file.read_bytes()
        daemon.file.write_text("{ half a file")
        refused = daemon.ask("reload")
        assert refused.returncode == 1 and daemon.file.name in refused.stderr
        # An issuer's old register may lack a revocation, so it alone does not go on with it.
        assert daemon.status()["healthy"] == (name != "issuer")
        daemon.file.write_bytes(good)
        daemon.reload()
    daemon.until_healthy()

    daemon.process.terminate()
    assert daemon.process.wait(PATIENCE) == 0
    assert not [path for path in (daemon.control, daemon.socket) if path and path.exists()]
    assert "no daemon answers" in daemon.ask("health").stderr


def test_a_daemon_that_still_waits_for_its_forwarder_obeys_signals_too(host, stack):
    program, *arguments = host.moderation(
        "m", "mirror", GROUP, "--dtn=.", "--peer=dtn://far/ndn", "--timeout=600"
    )
    waiting = stack.enter_context(subprocess.Popen([host.bin_folder / program, *arguments]))
    stack.callback(waiting.kill)

    def catches_sighup():
        return int(Path(f"/proc/{waiting.pid}/status").read_text().split("SigCgt:")[1].split()[0], 16) & 1

    eventually(catches_sighup)
    waiting.send_signal(signal.SIGHUP)
    waiting.terminate()
    assert waiting.wait(PATIENCE) == 0


@pytest.mark.parametrize("name", ["dv", "authority", "serve", "mirror"])
def test_a_daemon_is_unhealthy_while_its_forwarder_is_gone(host, name):
    daemon = getattr(host, name)()
    host.nfd.kill()
    daemon.until_unhealthy("no NDN forwarder answers")
    host.forwarder()
    daemon.until_healthy()


def test_a_mirror_is_unhealthy_while_its_dtn_node_is_gone(host):
    mirror = host.mirror()
    host.node.kill()
    mirror.until_unhealthy("no node is running")
    host.dtn()
    mirror.until_healthy()


def test_a_forwarder_logs_a_flood_of_junk_once_and_is_unhealthy_only_for_its_own_route(host, stack):
    upstream = reserved(stack)
    route = f"--route=ccnx:/a=tcp://127.0.0.1:{upstream.getsockname()[1]}"
    forwarder = host.forwarder("--listen=ndn+udp://127.0.0.1:0", route)
    forwarder.until_unhealthy("no --route of ccnx:/a is up")
    upstream.listen()
    forwarder.until_healthy()

    stranger = nd.udp(stack, forwarder.ports[0])
    for _ in range(50):
        stranger.send(b"junk")
    stranger.send(nd.ndn_interest("/nobody/home"))
    message = eventually(lambda: forwarder.errors().get("no_route"))["message"]
    assert "/nobody/home" in message and f":{stranger.getsockname()[1]}" in message and "--route" in message
    status = forwarder.status()
    assert forwarder.errors()["malformed"]["count"] == 50 and status["healthy"]
    assert forwarder.log.read_text().count("it is malformed") <= 1 + status["uptime_seconds"] // 10
    assert [row["prefix"] for row in status["routes"]] == ["ccnx:/a"] and len(status["faces"]) == 2


def test_a_reload_puts_an_edited_strategy_to_work_and_a_broken_one_leaves_the_old(host, stack):
    forwarder = host.strategy()
    forwarder.path = str(forwarder.socket)
    first, second, consumer = (nd.Forwarder.app(forwarder, stack) for _ in range(3))
    first.register("/a", cost=1)
    second.register("/a", cost=2)
    forwarder.file.write_text(forwarder.file.read_text().replace("[0]", "[1]"))
    forwarder.reload()
    forwarder.file.write_text("def on_interest(")
    assert "SyntaxError" in forwarder.ask("reload").stderr
    consumer.send(nd.ndn_interest("/a/b"))
    assert nd.path_of(second.receive()) == "/a/b"


def test_a_reload_adds_and_withdraws_a_routers_card(host):
    forwarders = {name: host.forwarder("--listen=ndn+udp://127.0.0.1:0", name=f"f{name}") for name in "abc"}
    routers = {}
    for name, others in {"a": "b", "b": "ac", "c": "b"}.items():
        host.socket = forwarders[name].socket
        links = [f"--neighbour=/net/{it}=udp://127.0.0.1:{forwarders[it].ports[0]}" for it in others]
        routers[name] = host.dv(*links, f"--announce=/{name}", name=name)
    a = routers["a"]
    a.until_unhealthy("no card of the neighbour /net/b")
    assert "--trust" in eventually(lambda: a.errors().get("signature"))["message"]

    def give(name, cards):
        for card in cards:
            shutil.copy(routers[card].file, routers[name].file.parent)
        routers[name].reload()

    def until_routed(router, *prefixes):
        eventually(lambda: tuple(row["prefix"] for row in router.status()["routes"]) == prefixes)

    for name, cards in {"a": "b", "b": "ac", "c": "ab"}.items():
        give(name, cards)
    until_routed(routers["c"], "/a", "/b")
    until_routed(a, "/b")
    a.until_healthy()
    give("a", "c")
    until_routed(a, "/b", "/c")
    a.file.with_name("c.dv.json").unlink()
    a.reload()
    until_routed(a, "/b")


def test_a_dtn_node_is_unhealthy_for_a_neighbour_with_another_key_and_not_for_one_that_is_away(host, stack):
    address = f"127.0.0.1:{reserved(stack).getsockname()[1]}"
    near = host.dtn(f"--peer=far=tcp://{address}")
    eventually(lambda: near.status()["peers"][0]["last_failure"])
    assert near.status()["healthy"]

    shutil.rmtree(host.folder / "far")
    far = host.dtn(f"--listen={address}", name="far")
    near.until_unhealthy("has not proved that node's key")
    near.reload()
    near.until_healthy()
    eventually(lambda: near.status()["sessions"] == [{"node": "dtn://far/", "standing": "proved"}])

    far.port = int(address.split(":")[1])
    with Neighbour(far, "dtn://near/"):
        eventually(lambda: far.errors().get("impostor"))
    assert far.status()["healthy"]
    with Neighbour(far, "dtn://visitor/") as visitor:
        eventually(lambda: far.status()["unproved"])
        far.process.terminate()
        assert visitor.read("!B") == (5,)  # SESS_TERM


def test_a_dtn_node_is_unhealthy_with_a_clock_that_jumped_or_a_key_near_its_end(host):
    host.dtn("--clock-offset=30d").until_unhealthy("confirm-clock")
    host.do("secbed-dtn", "init", host.at("brief"), "--node=brief", "--interval=1ms", "--window=2")
    late = ["run", host.at("brief"), "--clock-offset=45d"]
    brief = Running(host, "brief", "secbed-dtn", *late)
    host.do("secbed-dtn", "confirm-clock", host.at("brief"))
    brief.until_unhealthy("the key's last interval ends")


def test_dtn_status_is_json_for_a_pipe_and_words_for_a_terminal(host):
    host.dtn()
    released = {"node", "clock_problem", "intervals", "key_bytes", "store_bytes", "held", "uncollected"}
    released |= {"waiting", "contacts", "unproved", "known_keys", "refused"}
    assert json.loads(host.do("secbed-dtn", "status", host.at("near"))).keys() > released
    for flags, start in [([], b"healthy"), (["--json"], b"{")]:
        ours, theirs = pty.openpty()
        with os.fdopen(ours, "rb", 0) as screen, os.fdopen(theirs, "wb") as terminal:
            command = [host.bin_folder / "secbed-dtn", "status", host.at("near"), *flags]
            subprocess.run(command, stdout=terminal, check=True, timeout=PATIENCE)
            assert screen.read(100).startswith(start)


def test_both_ends_say_that_a_card_is_not_admitted_and_a_reload_brings_in_its_authority(host):
    other, card = host.folder / "other.json", host.folder / "ada.json"
    hall = host.serve()
    init = ["authority", "init", "/keys/Other", "--prefix=/farm", f"--anchor={other}"]
    host.do(*host.moderation("other", *init))
    generator = Running(host, "other", *host.moderation("other", "authority", "serve"))
    trust = [f"--trust={other}", f"--trust={host.anchor}"]
    host.do(*host.moderation("ada", "init", "/farm/Ada", f"--card={card}", *trust))

    join = host.moderation("ada", "join", GROUP)
    assert "authority admit" in host.attempt(*join).stderr
    assert "/farm/Ada" in generator.errors()["not_admitted"]["message"]
    host.do(*host.moderation("other", "authority", "admit", card))
    assert host.attempt(*join).returncode == 1
    assert "another anchor" in hall.errors()["signature"]["message"] and hall.status()["healthy"]

    shutil.copy(other, host.anchor)
    hall.reload()
    host.do(*join)
    assert hall.status()["groups"][0]["members"] == 1
    host.do(*host.moderation("other", "authority", "revoke", "/farm/Ada"))
    eventually(lambda: hall.status()["authorities"][1]["list_entries"] == 1)
    host.do(*host.moderation("main", "authority", "revoke", "/town/Hall"))
    hall.until_unhealthy("revoked")


def test_a_verifier_takes_a_new_tls_key_and_endorsement_and_its_issuer_logs_a_stranger(host):
    verifier = host.verifier(endorsed="1h")
    verifier.until_unhealthy("issuer endorse")
    (host.folder / "tls.json").unlink()
    fingerprint = host.endorse("30d")
    verifier.reload()
    assert verifier.status().items() >= {"healthy": True, "fingerprint": fingerprint}.items()

    key = host.do("secbed-abc", "wallet", "init", "--dir=ada").strip()
    issuer = f"127.0.0.1:{host.agency.ports[0]}"
    get = ["secbed-abc", "wallet", "get", "--dir=ada", issuer, "--key=agency/public.json"]
    assert host.attempt(*get).returncode == 1
    assert "issuer enrol" in host.agency.errors()["holder"]["message"] and host.agency.status()["healthy"]
    (host.folder / "records.csv").write_text(f"holder,key,role\nada,{key},medic\n")
    host.do("secbed-abc", "issuer", "enrol", "--dir=agency", "records.csv")
    host.do(*get)
    door = [f"127.0.0.1:{verifier.ports[0]}", f"--fingerprint={fingerprint}", "--disclose=role"]
    host.do("secbed-abc", "wallet", "show", "--dir=ada", *door)
    assert verifier.status()["accepted"] == 1


def test_tls_key_says_what_is_wrong_with_another_file_and_leaves_it(host):
    (host.folder / "notes.txt").write_text("shopping")
    assert "notes.txt is not a TLS key" in host.attempt("secbed-abc", "tls-key", "notes.txt").stderr
    assert (host.folder / "notes.txt").read_text() == "shopping"


@pytest.mark.parametrize("name", ["abc", "ccvpn", "dtn", "dv", "forwarder", "moderation", "torrent"])
def test_each_man_page_explains_every_argument_and_names_its_program(host, name):
    program = f"secbed-{name}"
    host.do(program, "man", "man")
    pages = {it.stem: it.read_text() for it in (host.folder / "man").iterdir()}
    assert {program, f"{program}-completions"} <= set(pages)
    assert [title for title, page in pages.items() if ".SH SIGNALS" in page] == [program]
    for title, page in pages.items():
        assert re.search(rf'^\.TH .* "{program} \d', page, re.MULTILINE), title
        # An argument's help is the line after its name, and is no request of roff's.
        assert not re.findall(r"^\.TP\n(.*)\n(?:\n|\.|\Z)", page, re.MULTILINE), title
