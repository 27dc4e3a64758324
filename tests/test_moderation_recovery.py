"""Moderated messaging through revocations, lost devices, replays and full disks."""

import asyncio
import json
import random
import resource
import signal
import sqlite3
import subprocess
import time
from contextlib import closing
from functools import partial

import pytest
from helpers import PATIENCE
from moderation_peers import GROUP, Network, Parties, Party, make_parties, running_network, with_python_ndn
from ndn import appv2
from ndn.app_support import nfd_mgmt
from ndn.security import DigestSha256Signer


@pytest.fixture
def network(bin_folder):
    with running_network(bin_folder) as network:
        yield network


@pytest.fixture
def parties(network: Network) -> Parties:
    return make_parties(network)


def revoke_last(parties: Parties, party: Party, *flags: str) -> None:
    """Puts the entry at the end of a list that takes several round trips."""
    for number in range(3):
        other = parties.authority.network.peer(f"/others/{number}", parties.authority)
        parties.authority.run("authority", "revoke", other.identity)
    parties.authority.run("authority", "revoke", party.identity, *flags)


@pytest.mark.parametrize("means", ["list", "epoch"])
def test_follow_and_pass_read_the_whole_list_before_any_message(parties: Parties, means: str) -> None:
    parties.alice.run("post", GROUP, "stolen")
    parties.bob.run("post", GROUP, "genuine")
    revoke_last(parties, parties.alice, f"--by={means}")
    assert parties.bob.texts(1, "--from=oldest") == ["genuine"]

    carol = parties.authority.network.peer("/wonderland/Carol", parties.authority)
    parties.bob.start("serve", "--moderate=family", "--allow=/moderators/Government")
    passed = carol.run("pass", GROUP, "/wonderland/Bob/family", "--from=oldest", "--count=1")
    assert passed.startswith(f"{GROUP}/seq=1/wonderland/Bob/")


def test_a_follower_that_was_cut_off_reads_the_list_first(parties: Parties) -> None:
    follower = parties.bob.start("follow", GROUP, "--json", "--count=1", "--retry=0.05", until="following")
    follower.send_signal(signal.SIGSTOP)
    parties.alice.run("post", GROUP, "stolen")
    revoke_last(parties, parties.alice)
    parties.government.run("post", GROUP, "genuine")
    with pytest.raises(subprocess.TimeoutExpired):
        follower.wait(0.2)  # the outage outlasts its Interests
    follower.send_signal(signal.SIGCONT)
    assert json.loads(follower.communicate(timeout=PATIENCE)[0])["text"] == "genuine"


def test_a_moderator_that_was_down_reads_the_list_before_any_post(parties: Parties) -> None:
    parties.alice.run("enrol")
    parties.government.kill()
    revoke_last(parties, parties.alice)
    with subprocess.Popen(parties.alice.command("post", GROUP, "stolen"), stderr=subprocess.PIPE) as post:
        parties.government.start("serve")
        assert b"revoked" in post.communicate(timeout=PATIENCE)[1]
    assert "0 packets" in parties.government.run("groups")


def test_a_silent_authority_stops_no_reader(parties: Parties) -> None:
    parties.alice.run("post", GROUP, "news")
    parties.authority.daemon.send_signal(signal.SIGSTOP)
    done = parties.bob.attempt("follow", GROUP, "--from=oldest", "--count=1", "--timeout=1")
    assert done.stdout.endswith(b'"news"\n')
    assert b"out of reach" in done.stderr


def test_new_epochs_lose_no_message_and_no_private_one(parties: Parties) -> None:
    parties.alice.run("post", GROUP, "public")
    parties.alice.run("post", GROUP, "private", "--to=/wonderland/Bob")
    for epoch in (1, 2):
        parties.authority.run("authority", "rotate")
        parties.government.wait_for_log(f"epoch={epoch}")
        parties.alice.run("post", GROUP, f"in {epoch}")
    assert parties.bob.texts(4, "--from=oldest") == ["public", "private", "in 1", "in 2"]


@pytest.mark.parametrize("authority_stays", [True, False])
def test_subscribers_follow_a_moderator_to_its_new_device(parties: Parties, authority_stays: bool) -> None:
    for text in ("first", "second"):
        parties.alice.run("post", GROUP, text)
    assert parties.bob.texts(2, "--from=oldest") == ["first", "second"]
    government = parties.government
    for device in ("second", "third"):
        government.kill()
        government = government.replaced(parties.authority, device)
        government.start("serve", "--moderate=safety")
    for text in ("one", "two", "three"):
        parties.alice.run("post", GROUP, text)
    if not authority_stays:
        parties.authority.kill()

    assert parties.bob.texts(3) == ["one", "two", "three"]


def test_a_new_device_takes_its_group_back_from_the_lost_ones_delegate(
    network: Network, parties: Parties
) -> None:
    dave = network.peer("/relays/Dave", parties.authority)
    dave.start("serve", "--stand-in-for=/moderators/Government")
    parties.government.run("delegate", GROUP, dave.identity)
    parties.government.kill()
    parties.government.replaced(parties.authority).start("serve", "--moderate=safety")
    dave.wait_for_log("epoch=1")
    parties.alice.run("post", GROUP, "back")
    [line] = parties.bob.read(1, "--from=oldest")
    assert (line["text"], line["hops"][0]["signer"]) == ("back", "/moderators/Government")


@pytest.mark.parametrize("scheme", ["ibas", "ed25519"])
def test_a_delegate_serves_the_moderators_log_and_members(network: Network, scheme: str) -> None:
    authority, government, alice, bob = make_parties(network, f"--scheme={scheme}")
    government.run("open", GROUP, "--policy=members")
    alice.run("join", GROUP)
    long = "0123456789" * 3000
    alice.run("post", GROUP, long)
    dave = network.peer("/relays/Dave", authority, f"--scheme={scheme}")
    dave.start("serve", "--stand-in-for=/moderators/Government")
    government.run("delegate", GROUP, dave.identity)
    government.kill()

    alice.run("post", GROUP, "still a member")
    assert bob.texts(2, "--from=oldest") == [long, "still a member"]


@pytest.mark.parametrize("scheme", ["ibas", pytest.param("ed25519", marks=pytest.mark.slow)])
def test_a_recalled_group_keeps_its_delegates_messages_and_its_ratings(network: Network, scheme: str) -> None:
    authority, government, alice, bob = make_parties(network, f"--scheme={scheme}")
    assert "has no delegate" in government.fails("recall", GROUP)
    assert "from 0 to 100" in government.fails("rate", GROUP, alice.identity, "101")
    government.run("rate", GROUP, alice.identity, "80")
    alice.run("post", GROUP, "before")
    dave = network.peer("/relays/Dave", authority, f"--scheme={scheme}")
    dave.start("serve", f"--stand-in-for={government.identity}")
    government.run("delegate", GROUP, dave.identity)
    alice.run("post", GROUP, "relayed")
    assert bob.run("follow", GROUP, "--from=oldest", "--count=2").endswith(
        'via /relays/Dave for /moderators/Government (rating 80): "relayed"\n'
    )

    assert government.run("recall", GROUP) == "recalled, with 1 of the delegate's packets\n"
    assert "taken back" in dave.run("groups")
    assert government.run("groups").endswith("  rated 80: /wonderland/Alice\n")
    government.run("rate", GROUP, alice.identity, "--clear")
    assert alice.run("post", GROUP, "after") == "accepted as 2000000000\n"
    assert bob.texts(1) == ["after"]
    lines = [(line["text"], line["hops"][0]["rating"]) for line in bob.read(3, "--from=oldest")]
    assert lines == [("before", 80), ("relayed", 80), ("after", None)]

    government.run("delegate", GROUP, dave.identity)
    assert alice.run("post", GROUP, "lost") == "accepted as 2000000001\n"
    dave.kill()
    assert "--discard" in government.fails("recall", GROUP, "--timeout=2")
    government.run("recall", GROUP, "--discard")
    alice.run("post", GROUP, "last")
    assert bob.texts(1) == ["last"]


@pytest.mark.slow
def test_what_a_delegate_accepted_is_read_after_its_warrant_with_the_moderator_gone(
    network: Network, parties: Parties
) -> None:
    authority, government, alice, bob = parties
    alice.run("enrol")
    dave = network.peer("/relays/Dave", authority)
    dave.start("serve", f"--stand-in-for={government.identity}")
    government.run("delegate", GROUP, dave.identity, "--lasts=5")
    government.kill()
    alice.run("post", GROUP, "early")
    time.sleep(5)
    assert bob.texts(1, "--from=oldest") == ["early"]


@pytest.mark.slow
def test_a_renewed_warrant_vouches_for_the_packets_of_one_that_has_lapsed(
    network: Network, parties: Parties
) -> None:
    authority, government, alice, bob = parties
    alice.run("enrol")
    dave = network.peer("/relays/Dave", authority)
    dave.start("serve", f"--stand-in-for={government.identity}")
    government.run("delegate", GROUP, dave.identity, "--lasts=5", "--strict")
    alice.run("post", GROUP, "early")
    time.sleep(5)
    follower = bob.start("follow", GROUP, "--from=oldest", "--count=1", until="following")
    with pytest.raises(subprocess.TimeoutExpired):
        follower.wait(1)
    government.run("delegate", GROUP, dave.identity)
    assert follower.communicate(timeout=PATIENCE)[0].endswith(b'"early"\n')


def test_a_replayed_packet_of_a_delegates_new_device_makes_nobody_skip_the_log(
    network: Network, parties: Parties
) -> None:
    authority, government, alice, bob = parties
    alice.run("post", GROUP, "early")
    dave = network.peer("/relays/Dave", authority)
    dave.start("serve", f"--stand-in-for={government.identity}")
    government.run("delegate", GROUP, dave.identity)
    dave.kill()
    dave.replaced(authority).start("serve", f"--stand-in-for={government.identity}")
    government.run("delegate", GROUP, dave.identity)
    government.kill()
    assert alice.run("post", GROUP, "late") == "accepted as 1000000001\n"
    prefix, replays = f"{GROUP}/32=reread/seq=0", []

    async def replay(app: appv2.NDNApp) -> list[str | None]:
        _, genuine, _ = await app.express(f"{prefix}/v=1", appv2.pass_all)
        _, newest, _ = await app.express(f"{GROUP}/32=head/v=1", appv2.pass_all)

        def answer(name, _parameters, reply, _context) -> None:
            replays.append(name)
            content = newest if len(replays) == 1 else genuine
            reply(app.make_data(name, content, signer=DigestSha256Signer()))

        app.attach_handler(prefix, answer)
        # The route captures, or the forwarder would go on preferring the delegate.
        command = nfd_mgmt.make_command_v2("rib", "register", app.face, name=prefix, flags=2)
        await app.express(command, appv2.pass_all, app_param=b"", signer=DigestSha256Signer(True))
        return await asyncio.to_thread(bob.texts, 2, "--from=oldest")

    assert with_python_ndn(network, replay) == ["early", "late"]
    assert len(replays) > 1


def test_a_huge_counter_from_a_lost_device_does_not_lock_its_owner_out(parties: Parties) -> None:
    parties.alice.run("post", GROUP, "first")
    with closing(sqlite3.connect(parties.alice.dir / "peer.db")) as state, state:
        state.execute("UPDATE counters SET next = 1 << 60")
    parties.alice.run("post", GROUP, "from the thief")
    assert parties.alice.replaced(parties.authority).run("post", GROUP, "mine again") == "accepted as 2\n"
    assert parties.bob.texts(1, "--from=oldest") == ["mine again"]


def test_an_old_status_answers_no_new_question(network: Network, parties: Parties) -> None:
    parties.alice.run("join", GROUP, "--status=I'm OK")
    parties.alice.start("serve")
    poll, ask = "/wonderland/Alice/safety/moderators/Government", f"{GROUP}/32=ask/wonderland/Alice"

    async def replay(app: appv2.NDNApp, prefix: str, absent: Party) -> str:
        _, old, _ = await app.express(f"{prefix}/v=7", appv2.pass_all)
        assert bytes(old)[0] == 0, "a packet"
        absent.kill()

        def answer(name, _parameters, reply, _context) -> None:
            reply(app.make_data(name, old, signer=DigestSha256Signer()))

        app.attach_handler(prefix, answer)
        assert await app.register(prefix)
        return await asyncio.to_thread(parties.bob.fails, "ask", GROUP, parties.alice.identity)

    for prefix, absent in ((poll, parties.alice), (ask, parties.government)):
        complaint = with_python_ndn(network, partial(replay, prefix=prefix, absent=absent))
        assert "not the one that was asked for" in complaint
        absent.start("serve")
    assert parties.bob.run("ask", GROUP, parties.alice.identity).endswith('"I\'m OK"\n')


def limit_files(party: Party, size: int) -> None:
    resource.prlimit(party.daemon.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def test_with_no_room_on_disk_daemons_refuse_work_and_go_on(network: Network) -> None:
    # With this signal ignored, a write past the limit fails as it does on a full disk.
    network.launcher = ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh"]
    authority, government, alice, bob = make_parties(network)
    alice.run("post", GROUP, "before")
    for daemon in (authority, government):
        limit_files(daemon, 4000)  # room for the log, and not for a page of the database
    assert "cannot write to its disk" in alice.fails("post", GROUP, "refused")
    assert "cannot write to its disk" in bob.fails("enrol")
    assert bob.texts(1, "--from=oldest") == ["before"]
    limit_files(authority, resource.RLIM_INFINITY)
    authority.run("authority", "rotate")
    government.wait_for_log("epoch=1")

    limit_files(government, resource.RLIM_INFINITY)
    assert alice.run("post", GROUP, "after") == "accepted as 1\n"
    government.kill()
    government.start("serve")
    alice.run("post", GROUP, "restarted")
    assert bob.texts(2) == ["after", "restarted"]


def test_no_command_replaces_a_file(network: Network) -> None:
    notes = network.folder / "notes.txt"
    notes.write_bytes(content := random.Random(4).randbytes(100))
    for party, init, flag in (
        (Party(network, "/a/Authority"), ["authority", "init", "/a/Authority"], "--anchor"),
        (Party(network, "/a/Peer"), ["init", "/a/Peer"], "--card"),
    ):
        assert "holds something else" in party.fails(*init, f"{flag}={notes}")
        party.run(*init, f"{flag}={party.public}")
        party.run(*init, f"{flag}={party.public}")
        published = party.public.read_bytes()
        assert "holds something else" in Party(network, "/a/Twin").fails(*init, f"{flag}={party.public}")
        assert (notes.read_bytes(), party.public.read_bytes()) == (content, published)

    stranger = Party(network, "/a/Stranger")
    stranger.dir.mkdir()
    with closing(sqlite3.connect(stranger.dir / "peer.db")) as other:
        other.execute("CREATE TABLE contacts (name)")
    before = (stranger.dir / "peer.db").read_bytes()
    assert "another program's" in stranger.fails("init", "/a/Stranger", f"--card={stranger.public}")
    assert (stranger.dir / "peer.db").read_bytes() == before


def test_times_have_units_as_in_a_scenario(parties: Parties) -> None:
    assert "in 0.3 s" in parties.government.fails(
        "delegate", GROUP, "/no/body", "--timeout=300ms", "--lasts=2d"
    )
    assert "at least 1ms" in parties.alice.fails("enrol", "--retry=0s")
