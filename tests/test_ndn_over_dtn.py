"""secbed-moderation's `export` and `mirror`, between two NDN networks that share no link."""

import shutil
import sqlite3
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from dtn_nodes import TAKEN, Neighbour, Node, intercept
from helpers import eventually
from moderation_peers import GROUP, Network, Party


class Ends:
    """The shelter, where Alice posts, and the city, where Bob reads."""

    def __init__(self, bin_folder, folder):
        self.networks = []
        for place in ("south", "north"):
            (folder / place).mkdir()
            self.networks.append(Network(bin_folder, folder / place))
        south, north = self.networks
        authority = self.authority = south.authority()
        self.government = south.peer("/moderators/Government", authority)
        self.government.start("serve", "--moderate=safety")
        self.alice = south.peer("/wonderland/Alice", authority)
        self.bob = Party(north, "/wonderland/Bob")
        self.bob.run("init", self.bob.identity, f"--card={self.bob.public}", f"--trust={authority.public}")
        self.exporter, self.mirror = Party(south, "exporter"), Party(north, "mirror")
        self.exporter.dir = self.government.dir
        self.nodes = [
            Node(bin_folder / "secbed-dtn", folder, name, "--bucket-bits=0") for name in ("shelter", "city")
        ]
        self.shelter, self.city = self.nodes

    def export(self, *flags):
        link = [f"--dtn={self.shelter.state}", "--peer=dtn://city/ndn"]
        self.exporter.start("export", GROUP, *link, *flags, until="exporting")

    def serve(self):
        self.mirror.start("mirror", GROUP, f"--dtn={self.city.state}", "--peer=dtn://shelter/ndn")

    def post(self, text):
        """Gives the bundle that carries it."""
        self.alice.run("post", GROUP, text)
        return intercept(self.shelter, "dtn://city/")[0]

    def deliver(self, *bundles):
        with Neighbour(self.city, "dtn://courier/") as courier:
            assert all(courier.give(bundle) == TAKEN for bundle in bundles)


@pytest.fixture
def ends(bin_folder):
    # A socket's path must be short.
    with tempfile.TemporaryDirectory() as folder:
        ends = Ends(bin_folder, Path(folder))
        yield ends
        for node in ends.nodes:
            node.kill()
            node.reservation.close()
        for network in ends.networks:
            network.close()


def test_bundles_that_come_backwards_twice_or_never_are_read_once_and_in_order(ends):
    ends.shelter.start(), ends.city.start(), ends.export(), ends.serve()
    first, _lost, third, fourth = (ends.post(f"secret {n}") for n in range(4))
    assert b"secret" not in first
    ends.deliver(fourth, third, first, fourth)
    [line] = ends.bob.read(1, "--from=oldest")
    assert (line["text"], line["from"]) == ("secret 0", "/wonderland/Alice")
    assert [hop["signer"] for hop in line["hops"]] == ["/moderators/Government"]

    ends.exporter.kill()
    ends.export("--resend=0.5")
    ends.shelter.start(ends.city.peer)
    assert ends.bob.texts(3) == ["secret 1", "secret 2", "secret 3"]


def test_kill_9_at_either_end_loses_and_repeats_nothing(ends):
    ends.shelter.start(ends.city.peer), ends.city.start(), ends.export(), ends.serve()
    crashes = [
        lambda: (ends.exporter.kill(), ends.export()),
        ends.city.start,
        lambda: (ends.mirror.kill(), ends.serve()),
        lambda: ends.shelter.start(ends.city.peer),
    ]
    texts = [f"message {n}" for n in range(12)]
    with ThreadPoolExecutor() as pool:
        for number, text in enumerate(texts):
            posting = pool.submit(ends.alice.run, "post", GROUP, text)
            crashes[number % len(crashes)]()
            assert f"accepted as {number}" in posting.result()
    assert ends.bob.texts(len(texts), "--from=oldest") == texts

    # From the mirror's disk alone, to a forwarder with an empty cache.
    north = ends.networks[1]
    ends.mirror.kill(), ends.city.kill(), north.forwarder.kill(), north.forwarder.wait()
    north.socket.unlink()
    north.start_forwarder(), ends.serve()
    assert ends.bob.texts(len(texts), "--from=oldest") == texts


def test_a_long_message_and_the_head_of_the_group_come_through(ends):
    ends.shelter.start(ends.city.peer), ends.city.start(), ends.export(), ends.serve()
    text = "0123456789" * 1500
    ends.alice.run("post", GROUP, text)
    assert ends.bob.texts(1, "--from=oldest") == [text]
    with ThreadPoolExecutor() as pool:
        reading = pool.submit(ends.bob.texts, 1, "--from=new")
        eventually(lambda: ends.alice.run("post", GROUP, "later") and reading.done())
        assert reading.result() == ["later"]


def test_the_mirror_takes_only_parcels_that_its_peer_has_signed(ends):
    ends.shelter.start(), ends.city.start("--accept-plain"), ends.serve()
    ends.shelter.send("dtn://city/ndn", b"\1\0", "--from=ndn", "--plain")
    ends.shelter.send("dtn://city/ndn", b"\1\0", "--from=other")
    ends.shelter.send("dtn://city/ndn", b"\1\0\6\377", "--from=ndn")
    ends.deliver(*intercept(ends.shelter, "dtn://city/", 3))
    ends.mirror.wait_for_log("no parcel")
    assert ends.mirror.log.read_text().count("the peer has not signed") == 2

    ends.export()
    ends.deliver(ends.post("I'm OK"))
    assert ends.bob.texts(1, "--from=oldest") == ["I'm OK"]


def test_a_mirror_that_lost_its_folder_is_sent_everything_again(ends):
    ends.shelter.start(ends.city.peer), ends.city.start(), ends.export(), ends.serve()
    ends.alice.run("post", GROUP, "first")
    confirmed = "SELECT next FROM cursors WHERE reader LIKE 'confirmed %'"
    with closing(sqlite3.connect(ends.government.dir / "peer.db")) as state:
        eventually(lambda: state.execute(confirmed).fetchall() == [(1,)])
    ends.mirror.kill()
    shutil.rmtree(ends.mirror.dir)
    ends.serve()
    ends.alice.run("post", GROUP, "second")
    assert ends.bob.texts(2, "--from=oldest") == ["first", "second"]


def test_a_mirror_serves_across_a_new_epoch_and_a_new_device(ends):
    ends.shelter.start(ends.city.peer), ends.city.start(), ends.export(), ends.serve()
    ends.alice.run("post", GROUP, "old")
    ends.authority.run("authority", "rotate")
    ends.government.wait_for_log("epoch=1")
    ends.alice.run("post", GROUP, "new")
    # Bob hears of the epoch on a visit to the authority, and never of the new device.
    assert ends.bob.texts(1, "--from=oldest", f"--socket={ends.networks[0].socket}") == ["old"]
    assert ends.bob.texts(2, "--from=oldest") == ["old", "new"]

    ends.government.kill(), ends.exporter.kill()
    government = ends.government.replaced(ends.authority)
    government.start("serve", "--moderate=safety")
    ends.exporter.dir = government.dir
    ends.export()
    ends.alice.run("post", GROUP, "newest")
    assert ends.bob.texts(1) == ["newest"]


def test_a_mirror_serves_across_a_recall(ends):
    ends.shelter.start(ends.city.peer), ends.city.start(), ends.export(), ends.serve()
    ends.alice.run("post", GROUP, "before")
    dave = ends.networks[0].peer("/relays/Dave", ends.authority)
    dave.start("serve", f"--stand-in-for={ends.government.identity}")
    for text, flags in [("relayed", []), ("discarded", ["--discard"])]:
        ends.government.run("delegate", GROUP, dave.identity)
        ends.alice.run("post", GROUP, text)
        ends.government.run("recall", GROUP, *flags)
    ends.alice.run("post", GROUP, "after")
    texts = ["before", "relayed", "after"]
    assert ends.bob.texts(3, "--from=oldest") == texts
    # Once Bob has heard of the recalls on a visit to the authority, he needs the endorsements.
    assert ends.bob.texts(1, "--from=oldest", f"--socket={ends.networks[0].socket}") == ["before"]
    assert ends.bob.texts(3, "--from=oldest") == texts


def test_a_wrong_group_or_endpoint_is_refused(ends):
    export = ["export", f"--dtn={ends.shelter.state}"]
    assert "not moderated here" in ends.exporter.fails(*export, "/a/b/c", "--peer=dtn://city/ndn")
    assert "name a service" in ends.exporter.fails(*export, GROUP, "--peer=dtn://city")
