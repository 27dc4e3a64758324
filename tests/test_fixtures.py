"""What earlier versions stored still works, and what a later one stores is refused by its version."""

import gzip
import json
import lzma
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from dtn_nodes import Neighbour, Node
from helpers import PATIENCE, ROOT, read_until, secbed
from moderation_peers import GROUP, Network, Party
from named_data import Daemon
from secbed.errors import BadInput
from secbed.plan.compiler import Experiment
from secbed.results.store import Store
from secbed.study.bench import Bench
from secbed.study.readings import Gauge
from secbed.study.reproduce import Reproduction, Request

FIXTURES = ROOT / "tests" / "fixtures" / "1"
ADA = {"name": "Ada", "floor": "-5", "born": "1960-02-29"}
# A node stays at its stored time while the clock is further from that than the bound, so nothing expires.
FROZEN = ["--clock-offset=1d", "--max-jump=1h"]


class Copy:
    """One folder of fixtures, private to its owner as the programs left it."""

    def __init__(self, stack, bin_folder, name):
        self.stack, self.bin_folder = stack, bin_folder
        # A socket's path must be short.
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        shutil.copytree(FIXTURES / name, self.folder, dirs_exist_ok=True)
        for packed in list(self.folder.rglob("*.xz")):
            packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
            packed.unlink()
        for path in self.folder.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)

    def run(self, program, *arguments, status=0):
        """What it printed, or its complaint."""
        command = [self.bin_folder / f"secbed-{program}", *arguments]
        done = subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    def serve(self, program, *arguments):
        """Gives the address, and what it logged before."""
        command = [self.bin_folder / f"secbed-{program}", *arguments, "--listen=127.0.0.1:0"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        daemon = self.stack.enter_context(subprocess.Popen(command, cwd=self.folder, text=True, **pipes))
        self.stack.callback(daemon.kill)
        log = read_until(daemon, "listening on")
        return "127.0.0.1:" + log.split(":")[-1].strip(), log

    def edit(self, pattern, old, new):
        [path] = self.folder.glob(pattern)
        assert old in path.read_bytes()
        path.write_bytes(path.read_bytes().replace(old, new, 1))
        return path

    def node(self, name):
        node = Node(self.bin_folder / "secbed-dtn", self.folder, name)
        self.stack.callback(node.reservation.close)
        self.stack.callback(node.kill)
        return node


@pytest.fixture
def copy(bin_folder):
    with ExitStack() as stack:
        yield lambda name: Copy(stack, bin_folder, name)


def test_gateways_fetch_through_a_tunnel_of_each_mode(copy):
    here = copy("ccvpn")

    def start(name, *arguments):
        daemon = Daemon(here.stack, here.folder / name, here.bin_folder / "secbed-ccvpn", *arguments)
        return str(daemon.ports[0])

    def gateway(name, old, port):
        path = here.folder / f"{name}.toml"
        path.write_text(path.read_text().replace(f":{old}", f":{port}"))
        assert here.run("ccvpn", "pubkey", f"{name}.key") == (here.folder / f"{name}.pub").read_text()
        return start(name, "run", path)

    flags = ["--listen=ccnx+udp://127.0.0.1:0", "--prefix=/office", f"--dir={here.folder}"]
    near = gateway("near", 9702, gateway("far", 9703, start("producer", "serve", *flags)))
    for mode in ("handshake", "public-key", "shared-key"):
        (here.folder / mode).write_text(f"through {mode}")
        here.run("ccvpn", "get", f"/office/{mode}", f"--via=ccnx+udp://127.0.0.1:{near}", "--out=got")
        assert (here.folder / "got").read_text() == f"through {mode}"


@pytest.mark.parametrize("scheme", ["uprove", "uprove-ristretto", "i2pa", "i2pa-blind", "idemix", "bbs"])
def test_a_wallet_shows_its_credential_and_the_issuer_gives_another(copy, scheme):
    here, names = copy(f"credentials/{scheme}"), [f"--disclose={name}" for name in ADA]
    flags = ["--key=issuer/public.json", "--name=127.0.0.1", "--accept-self-asserted", *names]
    door, _ = here.serve("abc", "verifier", *flags, *["--revocations=revoked.json"] * (scheme == "idemix"))
    issuer, _ = here.serve("abc", "issuer", "serve", "--dir=issuer")

    def show(holder, **options):
        return here.run("abc", "wallet", "show", f"--dir={holder}", door, *names, **options)

    def get(holder, **options):
        return here.run("abc", "wallet", "get", f"--dir={holder}", issuer, flags[0], **options)

    listed = json.loads(here.run("abc", "wallet", "list", "--dir=ada"))
    assert (listed["attributes"], listed.get("tokens")) == (ADA, 1 if "uprove" in scheme else None)
    assert json.loads(show("ada")) == {"disclosed": ADA}
    assert json.loads(get("ada"))["attributes"] == ADA
    assert json.loads(show("ada")) == {"disclosed": ADA}
    if scheme == "idemix":
        assert "revoked" in show("bob", status=1)
        assert "revoked" in get("bob", status=1)


def test_dtn_nodes_finish_their_journal_and_deliver_what_they_held(copy):
    here = copy("dtn")
    alice, bob = here.node("alice"), here.node("bob")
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
    assert all(node.do("public-key") == node.key.read_bytes() for node in (alice, bob))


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


def test_a_download_resumes_from_its_chunk(copy):
    here = copy("torrent")
    files = {"north": b"north " * 5000, "south": b"south " * 3000}
    (here.folder / "maps").mkdir()
    for name, content in files.items():
        (here.folder / "maps" / name).write_bytes(content)
    seed, _ = here.serve("torrent", "seed", "maps.torrent")
    command = [here.bin_folder / "secbed-torrent", "get", "maps.torrent", "--dir=download", f"--peer={seed}"]
    done = subprocess.run(command, cwd=here.folder, capture_output=True, text=True, timeout=PATIENCE)
    assert "chunks=2" in done.stderr
    assert {path.name: path.read_bytes() for path in here.folder.glob("download/maps/*")} == files


def test_results_give_the_same_figures_again(copy):
    folder = copy("results").folder
    stored = Store(folder).summary()
    done = secbed("report", folder)
    assert done.returncode == 0, done.stderr
    again = Store(folder).summary()
    assert (again.title, again.manifest) == (stored.title, stored.manifest)
    for old, new in zip(stored.variants, again.variants, strict=True):
        assert (new.params, new.expectations, new.notes) == (old.params, old.expectations, old.notes)
        assert old.measures["tank.level"].values == [7, 7]
        for name, estimate in old.measures.items():
            assert new.measures[name].values == pytest.approx(estimate.values), name
    assert "The desks call" in (folder / "report.html").read_text(encoding="utf-8")


def test_a_scenario_and_its_role_mean_what_they_meant():
    def meaning(plan):
        links = {
            (it.source, it.target): (it.shape.delay, it.shape.loss, it.shape.mtu, it.shape.up, it.contacts)
            for it in plan.directions
        }
        calls = [call for step in plan.steps for call in getattr(step.effect, "calls", [])]
        return (
            {name: (node.role, node.uplink) for name, node in plan.nodes.items()},
            (plan.nodes["field"].setup, plan.nodes["field"].programs),
            [call.command for call in calls if call.node == "field"],
            links,
            [(step.at, step.say, step.effect.kind) for step in plan.steps],
            (plan.measures["tank.level"], plan.expectations, plan.tables, plan.notes),
        )

    stored = [next(iter(trials)).plan for trials in Store(FIXTURES / "results").by_variant()]
    compiled = Experiment(FIXTURES / "scenario" / "campus.yml").check()
    assert [*map(meaning, compiled)] == [*map(meaning, stored)]


def test_a_paper_and_a_suite_find_their_figures():
    request = Request(full=False, figure=None, settings={}, repeat=None, seed=1)
    paper = Reproduction(FIXTURES / "scenario" / "paper.yml", request)
    [claim], [ratio] = paper.claims, Bench(FIXTURES / "scenario" / "suite.yml").suite.ratios
    plans, summary = paper.runners["delay"].plans, Store(FIXTURES / "results").summary()
    assert Gauge(plans, claim.of, claim.to).read(summary).mean > claim.holds.at_least
    assert Gauge(plans, ratio.of, ratio.to).read(summary).mean == ratio.target.at_most


JSON, PRETTY = (b'"format":1', b'"format":2,"new":0'), (b'"format": 1', b'"format": 2, "new": 0')
VAULT = b"sbd-dtn\1", b"sbd-dtn\2"
REGISTER, VERIFIER = "abc issuer revoke --dir=issuer ada", "abc verifier --name=a --listen=127.0.0.1:0"
IDEMIX, IBAS = "credentials/idemix", "moderation/ibas"


@pytest.mark.parametrize(
    ("name", "file", "change", "command", "complaint"),
    [
        ("ccvpn", "far.key", (b"ccvpn1", b"ccvpn2"), "ccvpn check far.toml", "starts with `ccvpn1-private:`"),
        ("ccvpn", "shared.key", (b"ccvpn1", b"ccvpn2"), "ccvpn check far.toml", "with `ccvpn1-shared:`"),
        ("ccvpn", "far.toml", (b"ccvpn1", b"ccvpn2"), "ccvpn check far.toml", "with `ccvpn1-public:`"),
        ("ccvpn", "far.toml", (b"version = 1", b"version = 2\nnew = 0"), "ccvpn check far.toml", "1, not 2"),
        (IDEMIX, "ada/wallet.json", JSON, "abc wallet list --dir=ada", "is format 2"),
        (IDEMIX, "ada/*.key.json", JSON, "abc wallet list --dir=ada", "is format 2"),
        (IDEMIX, "ada/*.credential.json", JSON, "abc wallet list --dir=ada", "is format 2"),
        (IDEMIX, "issuer/secret.json", JSON, REGISTER, "is format 2"),
        (IDEMIX, "issuer/holders.json", JSON, REGISTER, "is format 2"),
        (IDEMIX, "issuer/public.json", JSON, f"{VERIFIER} --key=issuer/public.json", "is format 2"),
        (IDEMIX, "revoked.json", JSON, f"{VERIFIER} --key=issuer/public.json --revocations=revoked.json", "is format 2"),
        ("dtn", "keys/eve.dtnkey", PRETTY, "dtn run --dir=bob --trust=keys", "its format is 2"),
        ("dtn", "bob/vault/key.future", VAULT, "dtn run --dir=bob", "later version: its format is 2"),
        ("dtn", "bob/vault/journal", VAULT, "dtn run --dir=bob", "later version: its format is 2"),
        (IBAS, "anchor.json", PRETTY, "moderation --dir=bob --trust=anchor.json groups", "has format 2"),
        (IBAS, "alice.json", PRETTY, "moderation --dir=authority authority admit alice.json", "has format 2"),
    ],
)  # fmt: skip
def test_a_later_file_is_refused_and_kept(copy, name, file, change, command, complaint):
    here = copy(name)
    later = (path := here.edit(file, *change)).read_bytes()
    assert complaint in here.run(*command.split(), status=1)
    assert path.read_bytes() == later


@pytest.mark.parametrize(
    ("file", "command"), [("bob/peer.db", "groups"), ("authority/authority.db", "authority rotate")]
)
def test_a_later_database_is_refused(copy, file, command):
    here = copy(IBAS)
    with closing(sqlite3.connect(here.folder / file)) as database:
        database.execute("PRAGMA user_version = 2")
    assert "has format 2" in here.run("moderation", f"--dir={Path(file).parent}", *command.split(), status=1)


def test_a_later_held_bundle_is_left_alone(copy):
    here = copy("dtn")
    path = here.edit("bob/bundles/*", *VAULT)
    assert here.node("bob").start(*FROZEN).status()["held"] == 0
    assert path.exists()


def test_a_torrent_with_a_later_code_is_shared_in_plain_pieces(copy):
    here = copy("torrent")
    here.edit("maps.torrent", b"7:versioni1e", b"7:versioni2e")
    assert "only plain pieces" in here.serve("torrent", "get", "maps.torrent")[1]


@pytest.mark.parametrize("file", ["run.json", "summary.json", "trials/variant-1-trial-1.json.gz"])
def test_later_results_are_refused(copy, file):
    store = Store(copy("results").folder)
    with (gzip.open if file.endswith(".gz") else open)(store.folder / file, "rb") as source:
        later = json.dumps(json.load(source) | {"format": 2}).encode()
    (store.folder / file).write_bytes(gzip.compress(later) if file.endswith(".gz") else later)
    with pytest.raises(BadInput, match=f"{file} has format 2, and this secbed reads 1"):
        store.summary()
        list(store.by_variant()[0])


@pytest.mark.parametrize("file", ["campus.yml", "roles/gauge.yml", "suite.yml"])
def test_later_yaml_is_refused(copy, file):
    here = copy("scenario")
    here.edit(file, b"secbed: 1", b"secbed: 2\nnew: 0")
    with pytest.raises(BadInput, match="reads format 1, not 'secbed: 2'"):
        Bench(here.folder / "suite.yml")
