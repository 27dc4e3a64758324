"""secbed-ccvpn on its own, as its manual describes it, and the controls of its attacks."""

import json
import os
import subprocess
import textwrap
from contextlib import ExitStack

import pytest
from helpers import PATIENCE, ROOT, eventually, judge, play, record, write
from named_data import Daemon, ccnx_interest, ccnx_return, udp
from ruamel.yaml import YAML
from secbed.results import measures

LOOPBACK = "127.0.0.1"


class Lab:
    """Daemons and their files in one folder."""

    def __init__(self, stack, folder, bin_folder):
        self.stack, self.folder, self.bin_folder = stack, folder, bin_folder
        self.protocol, self.transport = "ccnx", "udp"
        self.host = self.listening_host = LOOPBACK
        (folder / "files").mkdir()
        self.keys = {name: self.tool("keygen", f"{name}.key").stdout.strip() for name in ("a", "b", "c")}
        self.tool("keygen", "--shared", "ab.key")

    def tool(self, *arguments):
        command = [self.bin_folder / "secbed-ccvpn", *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE)

    def uri(self, daemon=None):
        """Where a daemon is asked, or without one, where a new one listens."""
        if isinstance(daemon, str):
            return daemon
        address = f"{self.host}:{daemon.ports[0]}" if daemon else f"{self.listening_host}:0"
        return f"{self.transport}://{address}"

    def start(self, name, program, *arguments):
        return Daemon(self.stack, self.folder / name, self.bin_folder / program, *arguments)

    def producer(self, *flags):
        listen, files = f"--listen={self.protocol}+{self.uri()}", f"--dir={self.folder / 'files'}"
        return self.start("producer", "secbed-ccvpn", "serve", listen, files, "--prefix=/office", *flags)

    def gateway(self, name, key, text, workers=1):
        head = f"version = 1\nprotocol = '{self.protocol}'\nprivate_key = '{key}.key'\nworkers = {workers}\n"
        (self.folder / f"{name}.toml").write_text(head + textwrap.dedent(text))
        return self.start(name, "secbed-ccvpn", "run", self.folder / f"{name}.toml")

    def far(self, upstream, name="far", prefix="/office", **options):
        text = f"""
            [serve]
            name = "/{name}"
            listen = ["{self.uri()}"]
            routes = {{ "{prefix}" = "{self.uri(upstream)}" }}
            allow = ["{self.keys["a"]}"]
            shared_keys = ["ab.key"]
        """
        return self.gateway(name, "b", text, **options)

    def near(
        self, via, mode="handshake", name="near", to="far", prefix="/office", key="a", more="", **options
    ):
        keying = "shared_key = 'ab.key'" if mode == "shared-key" else f"public_key = '{self.keys['b']}'"
        text = f"""
            [inside]
            listen = ["{self.uri()}"]
            [[tunnel]]
            prefixes = ["{prefix}"]
            gateway = "/{to}"
            via = "{self.uri(via)}"
            mode = "{mode}"
            {keying}
            {more}
        """
        return self.gateway(name, key, text, **options)

    def ask(self, daemon, *command):
        return self.tool(*command, f"--control={daemon.control}")

    def status(self, daemon):
        return json.loads(self.ask(daemon, "status", "--json").stdout)

    def is_healthy(self, daemon):
        return self.ask(daemon, "health").returncode == 0

    def edit(self, name, old, new):
        path = self.folder / f"{name}.toml"
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def publish(self, size, name="report"):
        (self.folder / "files" / name).write_bytes(content := os.urandom(size))
        return content

    def get(self, via, name="report", *flags):
        """The file, or the error."""
        via = f"--via={self.protocol}+{self.uri(via)}"
        done = self.tool("get", f"/office/{name}", via, "--out=got", "--force", *flags)
        return done.stderr if done.returncode else (self.folder / "got").read_bytes()


@pytest.fixture
def lab(bin_folder, tmp_path):
    with ExitStack() as stack:
        yield Lab(stack, tmp_path, bin_folder)


@pytest.mark.parametrize(
    ("protocol", "transport", "mode"),
    [
        ("ccnx", "udp", "public-key"),
        ("ccnx", "tcp", "handshake"),
        ("ndn", "udp", "shared-key"),
        ("ndn", "tcp", "public-key"),
    ],
)
def test_a_file_crosses_a_router_between_gateways_with_two_workers(lab, protocol, transport, mode):
    lab.protocol, lab.transport = protocol, transport
    far = lab.far(lab.producer(), workers=2)
    flags = [f"--listen={protocol}+{lab.uri()}", f"--route={protocol}:/far={lab.uri(far)}", "--mtu=1400"]
    router = lab.start("router", "secbed-forwarder", *flags)
    near = lab.near(router, mode, workers=2)
    for name, size in [("report", 300_001), ("empty", 0), ("état 1", 8000)]:
        content = lab.publish(size, name)
        assert lab.get(near, name) == content
    assert "no route" in lab.get(near, "missing")
    assert "no route" in lab.get(router)


def test_a_short_file_is_filled_up_with_cover_unless_that_is_turned_off(lab):
    far, content = lab.far(lab.producer()), lab.publish(20_000)
    plain = lab.near(far, name="plain", more="cover = false")
    assert lab.get(plain, "report", "--timeout=60") == content
    assert far.metric("ccvpn_events_total", event="cover") == 0
    assert lab.get(lab.near(far), "report", "--timeout=60") == content
    eventually(lambda: far.metric("ccvpn_events_total", event="cover") == 6)


def test_tunnels_nest(lab):
    inner_far = lab.far(lab.producer())
    outer_far = lab.far(inner_far, name="outer", prefix="/far")
    outer_near = lab.near(outer_far, "public-key", name="outer-near", to="outer", prefix="/far")
    content = lab.publish(100_000)
    assert lab.get(lab.near(outer_near)) == content
    assert outer_far.metric("ccvpn_events_total", event="content_encrypted") > 13


@pytest.mark.parametrize("mode", ["public-key", "handshake"])
def test_two_far_gateways_share_the_load_and_one_carries_on_alone(lab, mode):
    producer, content = lab.producer(), lab.publish(400_000)
    first, second = lab.far(producer), lab.far(producer, name="second")
    text = f"[inside]\nlisten = ['{lab.uri()}']\n"
    for name, far in [("far", first), ("second", second)]:
        text += f"[[tunnel]]\nprefixes = ['/office']\ngateway = '/{name}'\nvia = '{lab.uri(far)}'\n"
        text += f"mode = '{mode}'\npublic_key = '{lab.keys['b']}'\n"
    near = lab.gateway("near", "a", text)
    assert lab.get(near) == content
    eventually(
        lambda: (
            lab.get(near) == content
            and all(
                far.metric("ccvpn_events_total", event="content_encrypted") > 5 for far in (first, second)
            )
        )
    )
    first.kill()
    assert lab.get(near) == content


def test_an_object_too_large_to_wrap_is_returned_at_once(lab):
    producer = lab.producer("--chunk=65400")
    content = lab.publish(65_400)
    assert lab.get(producer) == content
    assert "returned: too large" in lab.get(lab.near(lab.far(producer)), "report", "--timeout=60")


def test_a_gateway_that_is_not_allowed_gets_nothing_and_fails_closed(lab):
    far = lab.far(lab.producer())
    consumer = udp(lab.stack, lab.near(far, key="c").ports[0])
    consumer.send(interest := ccnx_interest("/office/report"))
    assert consumer.recv(9000) == ccnx_return(interest, 4)
    assert far.metric("ccvpn_drops_total", reason="unauthorised") > 0
    assert far.metric("ccvpn_events_total") == 0


def test_a_shared_key_works_only_towards_the_name_that_it_was_meant_for(lab):
    far = lab.far(lab.producer())
    lab.publish(10)
    assert "path error" in lab.get(
        lab.near(far, "shared-key", to="far/other"), "report", "--tries=1", "--timeout=9"
    )
    assert far.metric("ccvpn_drops_total", reason="unknown_tag") > 0


def test_plain_and_broken_packets_from_outside_get_no_reply(lab):
    far = lab.far(lab.producer())
    content, outsider = lab.publish(10), udp(lab.stack, far.ports[0])
    for packet in [b"", os.urandom(100), ccnx_interest("/far/x"), ccnx_interest("/office/report")]:
        outsider.send(packet)
    assert lab.get(lab.near(far)) == content
    assert far.metric("ccvpn_drops_total", reason="malformed") == 3
    assert far.metric("ccvpn_drops_total", reason="not_tunnelled") == 1
    outsider.setblocking(False)
    with pytest.raises(BlockingIOError):
        outsider.recv(9000)


@pytest.mark.parametrize("protocol", ["ccnx", "ndn"])
def test_signatures_are_checked_and_only_the_folder_is_published(lab, protocol):
    lab.protocol = protocol
    for name in ("right", "wrong"):
        for command in (f"genrsa -out {name}.pem 2048", f"rsa -in {name}.pem -pubout -out {name}.pub"):
            subprocess.run(["openssl", *command.split()], cwd=lab.folder, check=True, capture_output=True)
    producer, content = lab.producer(f"--sign={lab.folder / 'right.pem'}"), lab.publish(20_000)
    assert lab.get(producer, "report", "--verify=right.pub") == content
    assert "signature is not valid" in lab.get(producer, "report", "--verify=wrong.pub", "--tries=1")
    assert (lab.folder / "got").read_bytes() == content
    (lab.folder / "files" / "link").symlink_to(lab.folder / "a.key")
    for name in ("link", "x%2F..%2F..%2Fa.key", "...../a.key" if protocol == "ndn" else "../a.key"):
        assert "no route" in lab.get(producer, name)


def test_the_deployable_command_has_no_attacker_and_serves_only_files(lab):
    for command in ("lab", "bench"):
        assert "unrecognized subcommand" in lab.tool(command).stderr
    consumer = udp(lab.stack, lab.producer().ports[0])
    consumer.send(interest := ccnx_interest("/office/synthetic/60000/x"))
    assert consumer.recv(65_535) == ccnx_return(interest, 1)


def test_a_recorded_sealed_interest_reaches_no_producer_after_a_restart(lab):
    producer, router = udp(lab.stack), udp(lab.stack)
    upstream, via = (f"udp://{LOOPBACK}:{each.getsockname()[1]}" for each in (producer, router))
    far, consumer = (
        lab.far(upstream),
        udp(lab.stack, lab.near(via, "public-key", more="keepalive_seconds = 0").ports[0]),
    )
    consumer.send(ccnx_interest("/office/pay"))
    onward = udp(lab.stack, far.ports[0])
    first, near = router.recvfrom(9000)
    onward.send(first)
    router.sendto(onward.recv(9000), near)
    onward.send(served := router.recv(9000))
    assert b"pay" in producer.recv(9000)
    far.kill()
    far = lab.far(upstream)
    for recorded in (first, served):
        udp(lab.stack, far.ports[0]).send(recorded)
    eventually(lambda: far.metric("ccvpn_events_total", event="new_epoch") == 2)
    assert far.metric("ccvpn_events_total") == 2


@pytest.mark.parametrize("mode", ["public-key", "handshake"])
def test_a_file_crosses_a_gateway_that_always_demands_puzzles(lab, mode):
    text = f"""
        [serve]
        name = "/far"
        listen = ["{lab.uri()}"]
        routes = {{ "/office" = "{lab.uri(lab.producer())}" }}
        allow_anyone = true
        puzzle_free_rate = 0
    """
    far, content = lab.gateway("far", "b", text), lab.publish(50_000)
    assert lab.get(lab.near(far, mode)) == content
    assert far.metric("ccvpn_events_total", event="challenge") > 0


def test_get_replaces_a_file_only_when_told_to(lab):
    via, content = f"--via=ccnx+{lab.uri(lab.producer('--chunk=1kB'))}", lab.publish(2500)
    out = lab.folder / "mine"

    def get(*flags):
        return lab.tool("get", "/office/report", via, "--timeout=2s", *flags)

    for other in (b"", b"thesis", content[:-1], content + b"!", content[:-1] + bytes([content[-1] ^ 1])):
        out.write_bytes(other)
        assert "add --force" in get("--out=mine").stderr
        assert out.read_bytes() == other
    out.chmod(0o600)
    (lab.folder / "link").symlink_to("mine")
    assert [get("--out=link", "--force").returncode, get("--out=mine").returncode] == [0, 0]
    assert (out.read_bytes(), out.stat().st_mode & 0o777) == (content, 0o600)
    os.mkfifo(lab.folder / "pipe")
    for special in ("pipe", "files"):
        assert "not a regular file" in get(f"--out={special}", "--force").stderr
    assert not list(lab.folder.glob(".tmp*"))


@pytest.mark.parametrize("protocol", ["ccnx", "ndn"])
def test_chunks_of_two_versions_never_make_a_file(lab, protocol):
    lab.protocol = protocol
    subprocess.run(["openssl", "genrsa", "-out", "key.pem"], cwd=lab.folder, check=True, capture_output=True)
    producer = udp(lab.stack, lab.producer(f"--sign={lab.folder / 'key.pem'}").ports[0])
    for changes in (False, True):
        router, content = udp(lab.stack), lab.publish(9000)
        via = f"--via={protocol}+udp://{LOOPBACK}:{router.getsockname()[1]}"
        command = [lab.bin_folder / "secbed-ccvpn", "get", "/office/report", via, "--timeout=60"]
        out = lab.folder / f"got-{changes}"
        with subprocess.Popen([*command, f"--out={out}"], stderr=subprocess.PIPE, text=True) as get:
            for _ in range(2):
                interest, consumer = router.recvfrom(9000)
                producer.send(interest)
                chunk = producer.recv(9000)
                # A new file either way, as on a second producer.
                (lab.folder / "files/new").write_bytes(os.urandom(9000) if changes else content)
                (lab.folder / "files/new").replace(lab.folder / "files/report")
                router.sendto(chunk, consumer)
            assert ("two versions" in get.communicate(timeout=PATIENCE)[1]) == changes
        assert not out.exists() if changes else out.read_bytes() == content


CONFIG = """\
version = 1
private_key = "a.key"
[inside]
listen = ["udp://127.0.0.1:0"]
[[tunnel]]
prefixes = ["/büro"]
gateway = "/far"
via = "udp://127.0.0.1:9"
public_key = "FAR"
"""


def test_a_config_saved_on_windows_is_read_and_no_key_is_overwritten(lab):
    text = CONFIG.replace("FAR", lab.keys["b"])
    (lab.folder / "c.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert lab.tool("check", "c.toml").returncode == 0
    assert "cannot create a.key" in lab.tool("keygen", "a.key").stderr
    assert lab.tool("pubkey", "a.key").stdout.strip() == lab.keys["a"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("version = 1", "version = 2", "reads version 1"),
        ("via", "through", "line 8: unknown field `through`"),
        ("a.key", "ab.key", "ab.key: this is not a key that starts with `ccvpn1-private:`"),
        ("a.key", "b.key", "this gateway's own"),
        ("a.key", "gone.key", "gone.key: No such file"),
        ("FAR", "ccvpn1-public:00", "64 hexadecimal digits"),
        ("FAR", "ccvpn1-private:" + "5" * 64, "it holds a secret key"),
        ("[inside]", "padding = 5\n[inside]", 'padding is "off", "buckets" or'),
        ('"/far"', '"far"', "is not a CCNx name"),
        ("listen =", "register = 'unix:///run/nfd.sock'\nlisten =", 'needs `protocol = "ndn"`'),
        ("public_key", "keepalive_seconds = -1\npublic_key", "must be 0, or from 0.5"),
        ("FAR", 'FAR"\ncover = "some', "expected a boolean"),
        ("public_key", "mode = 'shared-key'\npublic_key", "takes `shared_key`"),
    ],
)
def test_a_wrong_config_is_refused_with_the_cause(lab, old, new, cause):
    (lab.folder / "c.toml").write_text(
        CONFIG.replace(old, new).replace("FAR", lab.keys["b"]), encoding="utf-8"
    )
    done = lab.tool("run", "c.toml")
    assert done.returncode == 1
    assert cause in done.stderr
    assert "5555" not in done.stderr


@pytest.mark.parametrize("without", ["tunnel", "rotating-tags", "padding", "answer-check"])
def test_each_attack_succeeds_without_its_defence(without):
    short = YAML(typ="safe", pure=True).load(ROOT / "scenarios/ccvpn-attacks.yml")["short"]
    assert judge("ccvpn-attacks", settings=short | {"without": without})["expectations"]


def test_without_cover_the_observer_tells_the_documents_apart():
    short = YAML(typ="safe", pure=True).load(ROOT / "scenarios/ccvpn-observer.yml")["short"]
    assert judge("ccvpn-observer", settings=short | {"without": "cover"})["expectations"]


def test_the_attacks_outlast_a_gateway_that_is_slow_to_start(tmp_path):
    scenario = YAML(typ="safe", pure=True).load(ROOT / "scenarios/ccvpn-attacks.yml")
    steps = scenario["timeline"]
    first = next(index for index, step in enumerate(steps) if step.get("as") == "reading")
    steps.insert(first + 2, {"at": "2.2s", "node": "far", "do": "resume"})
    steps.insert(first, {"at": "0s", "node": "far", "do": "freeze"})
    YAML().dump(scenario, tmp_path / "slow.yml")
    later = {"replay_at": "2.2s", "alter_at": "2.2s", "patience": "2s"}
    assert judge(tmp_path / "slow.yml", settings=scenario["short"] | later)["expectations"]


def test_samples_bear_the_time_that_they_tell_of_so_a_warmup_leaves_them_out(tmp_path):
    text = """
        nodes:
          alice: {role: ccvpn-consumer}
          router: {role: ccvpn-attacker}
          shop: {role: ccvpn-producer, with: {document: 0B}}
        links: [{line: [alice, router, shop]}]
        timeline:
          - {at: 0s, node: router, do: watch, as: watch}
          - {at: 0s, until: watch.begun == 1, within: 30s}
          - {at: 0s, node: alice, do: load, with: {from: [shop], size: 1kB, rate: 400kbit, for: 2s, tries: 50}, as: load}
          - {at: 0s, until: load.delivered > 0%, within: 60s}
          - {at: 0s, node: router, do: study, as: study}
    """
    trial = record(write(tmp_path, text))
    span = trial.actions["load"]
    for name in ("rtt", "lag", "goodput", "delivered", "retransmissions", "name_read"):
        [series] = trial.named(name)
        assert span.start - 0.1 < min(series.times) < max(series.times) < span.end + 0.1
        assert max(series.times) - min(series.times) > 1, name
    halfway = sorted(trial.named("rtt")[0].times)[49:51]
    trial.plan = trial.plan.model_copy(update={"warmup": sum(halfway) / 2})
    assert len(measures.samples(trial, trial.plan.measures["load.rtt"])) == 50


@pytest.mark.parametrize(
    ("protocol", "transport", "largest"), [("ccnx", "udp", 65_300), ("ndn", "tcp", 8600)]
)
def test_small_and_large_objects_cross_a_lossy_link(tmp_path, protocol, transport, largest):
    network = f"protocol: {protocol}, transport: {transport}"
    load = "node: alice, do: load, at: 0s, with: {from: [shop], for: 0.5s, timeout: 200ms, tries: 50"
    text = f"""
        nodes:
          alice: {{role: ccvpn-consumer, with: {{{network}}}}}
          near: {{role: ccvpn-gateway, with: {{{network}, inside: [alice], tunnels_to: [far]}}}}
          far: {{role: ccvpn-gateway, with: {{{network}, inside: [shop], serves: [near]}}}}
          shop: {{role: ccvpn-producer, with: {{{network}, document: 0B}}}}
        links: [{{line: [alice, near, far, shop]}}, {{between: [near, far], loss: 1%, mtu: 1500B}}]
        timeline:
          - {{{load}, size: 64B, rate: 100kbit}}, as: small}}
          - {{{load}, size: {largest}B, rate: 20mbit}}, as: large}}
        expect: [small.delivered == 100%, large.delivered == 100%]
    """
    assert len(play(tmp_path, text)["expectations"]) == 2
