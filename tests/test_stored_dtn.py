"""What earlier versions of the DTN node stored still works, and a later format is refused."""

import json
import time

import pytest
from dtn_nodes import BOB, INBOX, Neighbour, Node, give, intercept
from stored import PRETTY, assert_refused_and_kept

# A node counts on from its stored time while the clock is further from that than the bound, so nothing expires.
FROZEN = ["--clock-offset=1d", "--max-jump=1h"]
VAULT = b"sbd-dtn\1", b"sbd-dtn\x09"


def node(here, name):
    node = Node(here.bin_folder / "secbed-dtn", here.folder, name)
    here.stack.callback(node.reservation.close)
    here.stack.callback(node.kill)
    return node


def test_dtn_nodes_finish_their_journal_and_deliver_what_they_held(copy):
    here = copy("dtn")
    alice, bob = node(here, "alice"), node(here, "bob")
    status = bob.start(*FROZEN, trust=False).status()
    assert (status["intervals"], status["held"], status["uncollected"]) == ({"0": 3}, 1, 2)
    assert status["known_keys"] == ["dtn://alice/", "dtn://bob/", "dtn://eve/"]
    with Neighbour(bob, "dtn://courier/") as courier:
        for name in ("collected", "barred"):
            courier.give((here.folder / f"{name}.bundle").read_bytes())
    assert bob.status()["refused"] == {"replayed": 1, "barred": 1}

    alice.start(*FROZEN, bob.peer)
    assert bob.collect(3) == [b"held", b"in the journal", b"waiting"]
    assert alice.collect(1) == [b"under RSA"]
    for each in (alice, bob):
        new, old = json.loads(each.do("public-key")), json.loads(each.key.read_text())
        assert (new["format"], new["ed25519"]) == (2, old["ed25519"])
        new["wrapping"].get("puncturable", {}).pop("window", None)
        assert new["wrapping"] == old["wrapping"]


def start_later(each, hours, *flags):
    """Runs the node at this many hours after the sample was made."""
    # The record holds milliseconds since 2000, after a head of 48 bytes.
    stored = int.from_bytes((each.state / "vault/clock").read_bytes()[48:]) / 1000 + 946_684_800
    each.start(f"--clock-offset={round(stored + hours * 3600 - time.time())}s", *flags).do("confirm-clock")
    return each


@pytest.mark.parametrize("version", ["1-more", 2])
def test_held_fragments_join_up_days_later_under_a_default_key(copy, version):
    here = copy("dtn", version)
    alice, bob = node(here, "alice"), start_later(node(here, "bob"), 100)
    assert [held["fragment"][0] for held in bob.held()] == [0]
    assert json.loads(bob.do("public-key"))["wrapping"]["puncturable"]["window"] == 169
    start_later(alice, 100, bob.peer)
    assert bob.collect(1) == [bytes(range(256)) * 24]


def test_packed_receipts_still_know_a_replay(copy):
    here = copy("dtn", 2)
    alice = start_later(node(here, "alice"), 1)
    give(alice, (here.folder / "collected.bundle").read_bytes())
    assert (alice.status()["refused"], alice.status()["uncollected"]) == ({"replayed": 1}, 0)


def test_a_pack_gives_the_bundles_that_are_not_gone(copy):
    relay = start_later(node(copy("dtn", 3), "relay"), 1, "--route=bob=bob")
    first, second = sorted(intercept(relay, BOB, 2), key=lambda bundle: b"cccc" in bundle)
    assert b"aaaa" in first and b"cccc" in second
    assert not list(relay.state.glob("bundles/*"))


def test_a_key_with_subjects_keeps_its_puncture_and_its_inbox(copy):
    here = copy("dtn", 4)
    bob = start_later(node(here, "bob"), 3)
    give(bob, *((here.folder / f"{name}.bundle").read_bytes() for name in ("barred", "underway")))
    assert bob.status()["refused"] == {"barred": 1}
    for text in (b"waiting", b"on its way"):
        done = bob.attempt("recv", "inbox")
        assert (done.stdout, b'subject "weather"' in done.stderr) == (text, True)


def test_a_later_pack_is_left_alone(copy):
    here = copy("dtn", 3)
    later = (path := here.edit("relay/bundles/*", *VAULT)).read_bytes()
    relay = start_later(node(here, "relay"), 1)
    relay.send(INBOX, b"new", "--plain")
    assert len(relay.held()) == 1 and "its format is 9" in relay.log()
    assert path.read_bytes() == later


def test_a_later_held_bundle_is_left_alone(copy):
    here = copy("dtn")
    path = here.edit("bob/bundles/*", *VAULT)
    assert node(here, "bob").start(*FROZEN).status()["held"] == 0
    assert path.exists()


@pytest.mark.parametrize(
    ("file", "change", "command", "complaint"),
    [
        ("keys/eve.dtnkey", PRETTY, "dtn run --dir=bob --trust=keys", "its format is 9"),
        ("bob/vault/key.future", VAULT, "dtn run --dir=bob", "later version: its format is 9"),
        ("bob/vault/journal", VAULT, "dtn run --dir=bob", "later version: its format is 9"),
    ],
)  # fmt: skip
def test_a_later_file_is_refused_and_kept(copy, file, change, command, complaint):
    assert_refused_and_kept(copy("dtn"), file, change, command, complaint)
