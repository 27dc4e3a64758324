"""secbed-dtn as its users meet it. pyd3tn, from µD3TN, makes and reads the foreign bundles."""

import contextlib
import os
import random
import shutil
import socket
import struct
import subprocess
import threading
import time

import pytest
from dtn_nodes import AGAIN, BOB, INBOX, LATER, NEVER, NONE, TAKEN, Neighbour, give, intercept, sealed
from helpers import PATIENCE, eventually
from pyd3tn import bundle6, bundle7, tcpcl
from pyd3tn.bundle7 import serialize_bundle7 as foreign


@pytest.mark.parametrize("scheme", ["none", "rsa", "puncturable"])
def test_messages_and_pings_cross_a_relay(make, scheme):
    alice, relay, bob = (
        make("alice", f"--scheme={scheme}"),
        make("relay", NONE),
        make("bob", f"--scheme={scheme}"),
    )
    relay.start(f"--record={relay.state / 'seen'}", lab=True)
    alice.start(relay.peer, "--route=default=relay")
    bob.start(relay.peer, "--route=alice=relay", "--pairing=relic")
    alice.send(INBOX, b"attack at dawn")
    assert bob.do("recv", "inbox") == b"attack at dawn"
    assert b"2 sent, 0 lost" in alice.do("ping", "bob", "--count=2", "--every=10ms", f"--timeout={PATIENCE}s")
    eventually(lambda: relay.status()["held"] == 0)
    assert (b"attack at dawn" in relay.disk()) == (scheme == "none")


def test_each_bad_bundle_is_refused_for_its_own_reason(make):
    bob, alice = make("bob", "--interval=1h", "--window=3", "--tags=2"), make("alice", NONE)
    [expired] = sealed(alice, b"expired")
    good, barred, big = sealed(alice, b"good", b"barred", bytes(20_000), flags=["--clock-offset=5h"])
    [ahead], [early] = (sealed(alice, b"skewed", flags=[f"--clock-offset={h}h"]) for h in (7, 9))
    bob.start("--clock-offset=5h", "--bundle-limit=16KiB").do("confirm-clock")
    [stranger] = sealed(make("mallory", NONE), b"who?", flags=["--clock-offset=5h"])
    altered, plain = (
        good[:-2] + bytes([good[-2] ^ 1]) + good[-1:],
        foreign("dtn://alice/1", INBOX, b"x", lifetime=86400),
    )
    assert give(bob, altered, good, good, ahead) == [NEVER, TAKEN, TAKEN, TAKEN]
    assert give(bob, expired, early, big, stranger, plain) == [LATER] * 5
    bob.do("puncture-sender", "alice")
    assert give(bob, barred) == [NEVER]
    reasons = ["altered", "replayed", "expired", "early", "oversized", "stranger", "unprotected", "barred"]
    assert bob.status()["refused"] == dict.fromkeys(reasons, 1)
    assert all(f"({reason})" in bob.log() for reason in reasons if reason != "replayed")
    assert bob.collect(2) == [b"good", b"skewed"]
    assert bob.status()["uncollected"] == 0


def test_no_file_keeps_a_collected_message_or_an_old_key(make):
    bob, alice = make("bob", "--interval=1h", "--window=1", "--bucket-bits=0"), make("alice", NONE)
    first, second = sealed(alice, b"first secret", b"second secret")
    assert give(bob.start(), first) == [TAKEN]
    # After the file's head, a version and a1 comes the sum that each puncture changes.
    before = (bob.state / "vault/key.0.0").read_bytes()[97:145]
    assert before in bob.disk()
    assert give(bob, second) == [TAKEN]
    assert b"first secret" in bob.disk()
    assert len(bob.collect(2)) == 2
    bob.kill()
    assert not any(secret in bob.disk() for secret in (before, b"first secret", b"second secret"))
    last = (bob.state / "vault/key.0.0").read_bytes()[49:97]
    bob.start("--clock-offset=3d").do("confirm-clock")
    assert bob.status()["intervals"] == {"72": 0}
    assert last not in bob.disk()


def test_every_bundle_is_delivered_once_across_kills(make):
    bob, alice = make("bob", "--bucket-bits=2"), make("alice", NONE)
    payloads = [b"message %02d" % number for number in range(40)]
    alice.start(bob.peer)
    for payload in payloads:
        alice.send(INBOX, payload)
    chance = random.Random(1)
    for _ in range(8):
        bob.start()
        time.sleep(chance.uniform(0, 0.04))
    bob.start()
    eventually(lambda: alice.status()["held"] == 0)
    status = bob.status()
    assert (status["uncollected"], status["intervals"]) == (40, {"0": 40})
    assert bob.collect(40) == payloads


@pytest.mark.parametrize("name", ["relay", "bob"])
def test_a_kill_amid_many_transfers_loses_none_that_was_acknowledged(make, name):
    alice, bob = make("alice", NONE), make("bob", "--bucket-bits=2")
    node = bob if name == "bob" else make(name, NONE)
    bundles = sealed(alice, *(b"%d" % number for number in range(24)))
    for count in (1, 9, 17, 24):
        with Neighbour(node.start(), "dtn://courier/") as courier:
            heads = (struct.pack("!BBQIQ", 1, 3, number, 0, len(it)) for number, it in enumerate(bundles))
            # The rest are under way, or still to come, when the node is killed.
            courier.socket.sendall(b"".join(map(bytes.__add__, heads, bundles[: count + 4])))
            for number in range(count):
                assert courier.read("!BBQQ") == (2, 3, number, len(bundles[number]))
            node.kill()
        status = node.start().status()
        assert status["held"] + status["uncollected"] >= count
        assert status["uncollected"] == sum(status["intervals"].values())


@pytest.mark.parametrize("jump", ["365d", "3d", "-3d", "-365d"])
def test_a_clock_jump_erases_nothing(make, jump):
    bob, alice = make("bob", "--window=2"), make("alice", NONE)
    [bundle] = sealed(alice, b"kept")
    status = bob.start(f"--clock-offset={jump}").status()
    assert "confirm-clock" in status["clock_problem"]
    assert status["intervals"] == {"0": 0}
    assert (bob.attempt("send", "dtn://alice/x", "--plain").returncode == 1) == ("365" in jump)
    assert bob.start().status()["clock_problem"] is None
    assert give(bob, bundle) == [TAKEN]
    assert bob.collect(1) == [b"kept"]


def test_a_confirmed_jump_moves_the_key_for_good(make):
    bob = make("bob", "--window=2").start("--clock-offset=365d")
    bob.do("confirm-clock")
    assert bob.status()["intervals"] == {"8759": 0, "8760": 0}
    assert bob.start().status()["intervals"] == {"8759": 0, "8760": 0}


@pytest.mark.parametrize("name", ["key.identity", "key.future", "key.0"])
def test_a_damaged_key_stops_the_node_and_is_not_replaced(make, name):
    bob = make("bob")
    path = bob.state / "vault" / name
    good = path.read_bytes()
    path.write_bytes(good[:-1] + bytes([good[-1] ^ 1]))
    assert f"{path} is damaged" in bob.complaint("run")
    assert "has keys already" in bob.complaint("init", "--node=bob")
    path.write_bytes(good[:7] + b"\2" + good[8:])
    assert "its format is 2" in bob.complaint("run")
    path.write_bytes(good)
    assert bob.start().do("public-key") == bob.key.read_bytes()


def test_keys_travel_by_contact_and_bundles_by_epidemic(make):
    alice, mule, bob = make("alice"), make("mule", NONE), make("bob")
    flags = ["--epidemic", "--learn-keys"]
    bob.start(*flags, trust=False)
    alice.start(*flags, trust=False)
    assert "no public key" in alice.complaint("send", INBOX)
    mule.start(*flags, bob.peer, trust=False)
    eventually(lambda: BOB in mule.status()["known_keys"])
    mule.start(*flags, alice.peer, trust=False)
    eventually(lambda: BOB in alice.status()["known_keys"])
    assert "--plain" in alice.complaint("send", "dtn://mule/x")
    alice.send(INBOX, b"by mule")
    eventually(lambda: mule.status()["held"] == 1)
    mule.start(*flags, bob.peer, trust=False)
    assert bob.collect(1) == [b"by mule"]
    assert alice.status()["held"] == 1


def test_a_key_file_survives_windows_but_not_damage(make):
    bob, alice = make("bob"), make("alice", NONE).start(trust=False)
    text = bob.key.read_text()
    bob.key.write_text(text.replace("dtn://bob/", "dtn://eve/"))
    assert "signature is wrong" in alice.complaint("trust", bob.key)
    bob.key.write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    alice.do("trust", bob.key)
    assert BOB in alice.start(trust=False).status()["known_keys"]


def test_a_full_store_refuses_and_keeps_what_it_took(make):
    relay = make("relay", NONE).start("--store-limit=10kB")
    bundles = [foreign("dtn://a/1", INBOX, bytes([number]) * 3000) for number in range(4)]
    assert give(relay, *bundles) == [TAKEN] * 3 + [LATER]
    assert give(relay, foreign("dtn://a/1", "dtn://relay/inbox", bytes(3000))) == [TAKEN]
    kept = intercept(relay.start("--route=bob=bob"), BOB, 3)
    assert sorted(bundle7.Bundle.parse(bundle).payload_block.data[0] for bundle in kept) == [0, 1, 2]


@pytest.mark.skipif(os.geteuid() != 0, reason="mounting a small disk takes root")
def test_a_full_disk_loses_nothing_and_still_erases(make, tmp_path):
    (tmp_path / "bob").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=6m", "tmpfs", tmp_path / "bob"], check=True)
    try:
        (tmp_path / "bob/ballast").write_bytes(bytes((6 << 20) - 8192))
        with pytest.raises(AssertionError, match="No space left"):
            make("bob")
        (tmp_path / "bob/ballast").unlink()
        bob, alice = make("bob", "--window=1"), make("alice", NONE)
        first, second = sealed(alice, b"first", b"second")
        assert give(bob.start(), first) == [TAKEN]
        with contextlib.suppress(OSError):
            (bob.state / "ballast").write_bytes(bytes(7 << 20))
        assert give(bob, second) == [LATER]
        assert "is full" in bob.status()["problems"][0]
        bob.start("--clock-offset=2h").do("confirm-clock")
        assert not list(bob.state.glob("vault/key.0*"))
        assert bob.collect(1) == [b"first"]
    finally:
        subprocess.run(["umount", "--lazy", tmp_path / "bob"], check=True)


@contextlib.contextmanager
def short_contacts(node, volume):
    """A link to `node` that breaks after `volume` bytes each way. Gives a --peer flag and the contacts so far."""
    contacts = []

    def carry(source, target):
        with contextlib.suppress(OSError):
            left = volume
            while left and (data := source.recv(min(left, 4096))):
                target.sendall(data)
                left -= len(data)
            target.shutdown(socket.SHUT_WR)

    def serve(listener):
        with contextlib.suppress(OSError):
            while near := listener.accept()[0]:
                with near, socket.create_connection(("127.0.0.1", node.port)) as far:
                    contacts.append(far)
                    back = threading.Thread(target=carry, args=(far, near))
                    back.start()
                    carry(near, far)
                    back.join()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        yield f"--peer={node.name}=tcp://127.0.0.1:{listener.getsockname()[1]}", contacts
        listener.shutdown(socket.SHUT_RDWR)


def test_backlogs_on_both_sides_drain_over_short_contacts(make):
    alice, bob = make("alice", NONE).start(), make("bob", NONE).start()
    payloads = [b"%0200d" % number for number in range(200)]
    for node, to in ((alice, INBOX), (bob, "dtn://alice/inbox")):
        give(node, *(foreign("dtn://far/1", to, payload, lifetime=3600) for payload in payloads))
    with short_contacts(bob, 12_000) as (peer, contacts):
        alice.start(peer)
        assert alice.collect(200) == bob.collect(200) == payloads
    assert len(contacts) > 4


def test_a_bundle_larger_than_a_contact_is_delivered_and_punctured_once(make):
    bob, alice = make("bob"), make("alice", NONE)
    payload = random.Random(1).randbytes(200_000)
    with short_contacts(bob.start(), 40_000) as (peer, _):
        alice.start(peer).send(INBOX, payload)
        assert bob.collect(1) == [payload]
    status = bob.status()
    assert (status["intervals"], status["store_bytes"]) == ({"0": 1}, 0)


def test_a_forged_fragment_does_not_take_the_real_ones_with_it(make):
    bob, alice = make("bob"), make("alice", NONE)
    alice.start().send(INBOX, bytes(5000))
    first, last = intercept(alice, BOB, 2, limit=4500)
    assert give(bob.start(), first[:-3] + b"!!\xff", last, first) == [TAKEN, AGAIN, TAKEN]
    assert bob.collect(1) == [bytes(5000)]


def test_an_expired_bundle_is_reported_exactly_once(make):
    relay = make("relay", NONE).start("--reports")
    flags = 1 << 18  # RFC 9171's request for a deletion report
    give(relay, foreign("dtn://a/1", INBOX, b"x", report_to_eid="dtn://a/1", lifetime=3600, flags=flags))
    for _ in range(2):
        relay.start("--reports", "--clock-offset=61min", "--route=a=a").do("confirm-clock")
        assert [held["destination"] for held in relay.held()] == ["dtn://a/"]
    [report] = intercept(relay, "dtn://a/")
    # A status report that asserts only deletion, for reason 1: lifetime expired.
    assert bytes.fromhex("8201848481f481f481f481f501") in report


def test_send_refuses_what_cannot_arrive_before_it_reads_it(make, tmp_path):
    make("bob", "--interval=13min", "--window=9")
    alice = make("alice", NONE).start()
    assert "--window" in alice.complaint("send", INBOX, "--lifetime=2h")
    with (tmp_path / "huge").open("wb") as huge:
        huge.truncate(1 << 36)
    assert "16777216 bytes; split it, or raise --bundle-limit" in alice.complaint(
        "send", INBOX, tmp_path / "huge"
    )
    assert alice.held() == []


def test_an_operator_lists_and_drops_held_bundles(make):
    relay = make("relay", NONE).start()
    give(relay, *(foreign(f"dtn://{source}/1", INBOX, b"x") for source in ("a", "b")))
    own = relay.do("send", "dtn://far/x", "--plain").decode().strip()
    assert [held["source"] for held in relay.held("--destination=bob")] == ["dtn://a/1", "dtn://b/1"]
    assert "say which" in relay.complaint("drop")
    assert "no held bundle" in relay.complaint("drop", own, "--source=a")
    assert relay.do("drop", own) == relay.do("drop", "--source=a") == b"1 dropped\n"
    assert [held["source"] for held in relay.start().held()] == ["dtn://b/1"]


def test_init_replaces_no_file_but_its_own_nodes_key(make, tmp_path):
    bob, alice = make("bob", NONE), make("alice", NONE)
    shutil.rmtree(bob.state)
    before = alice.key.read_bytes()
    assert "so it is kept" in bob.complaint("init", "--node=bob", f"--public={alice.key}")
    assert "cannot write" in bob.complaint("init", "--node=bob", f"--public={tmp_path / 'no' / 'key'}")
    assert "run `secbed-dtn init` first" in bob.complaint("run")
    bob.do("init", "--node=bob", f"--public={bob.key}")
    assert (alice.key.read_bytes(), bob.start().do("public-key")) == (before, bob.key.read_bytes())


def test_a_message_waits_for_its_application_until_it_expires(make):
    bob = make("bob", NONE).start()
    give(bob, foreign("dtn://a/1", INBOX, b"long", lifetime=7200), foreign("dtn://a/1", INBOX, b"short"))
    assert bob.start().status()["uncollected"] == 2
    bob.start("--clock-offset=1h").do("confirm-clock")
    assert bob.status()["uncollected"] == 1
    assert bob.collect(1) == [b"long"]


def test_odd_bundles_and_lengths_leave_the_node_up(make):
    bob = make("bob", NONE).start()
    assert give(bob, foreign("dtn://a/1", "dtn:none", b"x"), b"\x9f\xff") == [NEVER, NEVER]
    with Neighbour(bob, "dtn://liar/") as liar:
        liar.socket.sendall(struct.pack("!BBQIQ", 1, 3, 1, 0, 1 << 62))
        assert liar.stream.read() == b"\5\0\5"
    assert bob.status()["refused"] == {"no_destination": 1, "malformed": 2}


@pytest.mark.parametrize("crc", list(bundle7.CRCType))
def test_a_relay_keeps_the_primary_block_and_counts_the_hop(make, crc):
    relay = make("relay", NONE).start("--route=2=2")
    sent = bundle7.create_bundle7("ipn:1.1", "ipn:2.7", b"x", crc_type_primary=crc, hop_limit=9)
    give(relay, bytes(sent))
    [bundle] = intercept(relay, "ipn:2.0")
    assert bundle[1:].startswith(bytes(sent.primary_block))
    assert [bytes(block.data) for block in bundle7.Bundle.parse(bundle).blocks] == [b"\x82\x09\x01"]


def test_a_bpv6_neighbour_exchanges_plain_bundles_and_carries_sealed_ones(make):
    bob, alice = make("bob"), make("alice", NONE)
    alice.start("--route=default=old")
    bob.start()

    def session(node):
        return tcpcl.TCPCLConnection("dtn://old", "127.0.0.1", node.port, timeout=PATIENCE)

    with session(alice) as old:
        old.send_bundle(bundle6.serialize_bundle6("dtn://old/app", "dtn://alice/echo", b"plain ping"))
        assert old.recv_bundle().endswith(b"\x01\x08\x0aplain ping")
        alice.send(INBOX, b"sealed")
        carried = old.recv_bundle()
    assert carried[0] == 6
    assert b"sealed" not in carried
    with session(bob) as old:
        old.send_bundle(carried)
        assert bob.collect(1) == [b"sealed"]


def test_status_names_where_mail_waits_and_a_plans_comments_may_be_in_any_encoding(make, tmp_path):
    node = make("1", NONE).start()
    for service in (7, 7, 8):
        node.send(f"ipn:1.{service}", b"x")
    assert node.status()["waiting"] == {"ipn:1.7": 2, "ipn:1.8": 1}
    (tmp_path / "plan").write_text("# Troms\xf8\na contact +0 +60 1 2 1000\n", encoding="cp1252")
    node.do("plan", tmp_path / "plan")
    node.start(f"--plan={tmp_path / 'plan'}")


def test_a_punctured_subject_is_gone_from_the_disk_after_a_kill(make):
    bob, alice = make("bob", "--tags=3").start(), make("alice", NONE)
    alice.start(bob.peer)
    alice.send(INBOX, b"at dawn", "--subject=secret plans")
    alice.send(INBOX, b"rain", "--subject=väder")
    bob.start()
    eventually(lambda: bob.status()["uncollected"] == 2)
    assert b"at dawn" in bob.disk()
    assert b"wiped: 1" in bob.do("puncture-subject", "secret plans")
    bob.kill()
    assert not any(secret in bob.disk() for secret in (b"at dawn", b"secret plans"))
    alice.send(INBOX, b"at dusk", "--subject=secret plans")
    bob.start()
    eventually(lambda: bob.status()["refused"].get("barred") == 1 and alice.status()["held"] == 0)
    done = bob.attempt("recv", "inbox")
    assert (done.stdout, 'subject "väder"' in done.stderr.decode()) == (b"rain", True)
    assert (bob.status()["barred"], bob.status()["uncollected"]) == (1, 0)
    assert "--tags 3" in make("carol").start().complaint("puncture-subject", "plans")
