"""What earlier versions of moderation stored still works, and a later format is refused."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from moderation_peers import GROUP, Network, Party
from stored import PRETTY, assert_refused_and_kept

IBAS = "moderation/ibas"


@pytest.mark.parametrize("scheme", ["ibas", "ecdsa-p256"])
def test_a_moderated_group_goes_on_where_it_was(copy, scheme):
    here = copy(f"moderation/{scheme}")
    network = here.stack.enter_context(closing(Network(here.bin_folder, here.folder)))
    authority, government, alice, bob = (
        Party(network, name) for name in ("authority", "government", "alice", "bob")
    )
    assert government.run("groups") == (
        f"{GROUP}: hold, 3 packets\n  allowed: /wonderland/Alice\n  members: /wonderland/Alice\n"
    )
    # With no authority, only stored keys and certificates can serve.
    assert government.run("approve", "1") == "accepted as 3\n"
    government.start("serve")
    assert alice.run("post", GROUP, "new") == "accepted as 4\n"
    assert bob.texts(1) == ["unread"]
    alice.start("serve")
    assert bob.run("ask", GROUP, "/wonderland/Alice").endswith('"I\'m OK"\n')

    authority.run("authority", "admit", str(here.folder / "alice.json"))
    authority.start("authority", "serve")
    assert bob.texts(2) == ["held", "new"]
    authority.public = here.folder / "anchor.json"
    carol = network.peer("/wonderland/Carol", authority, f"--scheme={scheme}")
    assert carol.run("post", GROUP, "hello") == "held for approval\n"
    assert carol.texts(1, "--from=oldest") == ["read"]
    mallory = Party(network, "/wonderland/Mallory")
    mallory.run("init", mallory.identity, f"--card={mallory.public}", f"--scheme={scheme}")
    assert "on the revocation list" in authority.fails("authority", "admit", str(mallory.public))


def test_a_mirror_serves_what_was_carried_to_it(copy):
    here = copy("moderation/ibas")
    network = here.stack.enter_context(closing(Network(here.bin_folder, here.folder)))
    Party(network, "mirror").start("mirror", GROUP, f"--dtn={here.folder}", "--peer=dtn://shelter/ndn")
    assert Party(network, "bob").texts(2, "--from=oldest") == ["read", "unread"]


@pytest.mark.parametrize(
    ("file", "command"), [("bob/peer.db", "groups"), ("authority/authority.db", "authority rotate")]
)
def test_a_later_database_is_refused(copy, file, command):
    here = copy(IBAS)
    with closing(sqlite3.connect(here.folder / file)) as database:
        database.execute("PRAGMA user_version = 9")
    assert "has format 9" in here.run("moderation", f"--dir={Path(file).parent}", *command.split(), status=1)


@pytest.mark.parametrize(
    ("file", "change", "command", "complaint"),
    [
        ("anchor.json", PRETTY, "moderation --dir=bob --trust=anchor.json groups", "has format 9"),
        ("alice.json", PRETTY, "moderation --dir=authority authority admit alice.json", "has format 9"),
    ],
)  # fmt: skip
def test_a_later_file_is_refused_and_kept(copy, file, change, command, complaint):
    assert_refused_and_kept(copy(IBAS), file, change, command, complaint)


def test_replaced_devices_a_delegate_and_a_mirrors_endorsements_go_on(copy):
    here = copy(IBAS, version=2)
    network = here.stack.enter_context(closing(Network(here.bin_folder, here.folder)))
    government, alice, bob, dave, mirror = (
        Party(network, name) for name in ("government", "alice", "bob", "dave", "mirror")
    )
    mirror.start("mirror", GROUP, f"--dtn={here.folder}", "--peer=dtn://shelter/ndn")
    assert bob.texts(1, "--from=oldest") == ["endorsed"]
    mirror.kill()
    government.start("serve")
    assert alice.run("post", GROUP, "new") == "accepted as 100000000000001\n"
    assert bob.texts(1) == ["new"]
    government.kill()

    assert "members: /wonderland/Alice" in dave.run("groups")
    dave.start("serve")
    assert bob.texts(1, "--from=oldest", group="/moderators/Government/family") == ["inherited"]


def test_a_recall_and_a_rating_go_on(copy):
    here = copy(IBAS, version=3)
    network = here.stack.enter_context(closing(Network(here.bin_folder, here.folder)))
    authority, government, alice, bob, dave, mirror = (
        Party(network, name) for name in ("authority", "government", "alice", "bob", "dave", "mirror")
    )
    assert "taken back" in dave.run("groups")
    mirror.start("mirror", GROUP, f"--dtn={here.folder}", "--peer=dtn://shelter/ndn")
    assert bob.texts(3, "--from=oldest") == ["before", "relayed", "after"]
    mirror.kill()
    authority.start("authority", "serve")
    government.start("serve")
    assert alice.run("post", GROUP, "new") == "accepted as 2000000001\n"
    assert [(it["text"], it["hops"][0]["rating"]) for it in bob.read(1)] == [("new", 80)]
    dave.start("serve", "--stand-in-for=/moderators/Government")
    government.run("delegate", GROUP, "/relays/Dave")
    assert government.run("recall", GROUP) == "recalled, with 0 of the delegate's packets\n"
