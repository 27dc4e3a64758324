"""What an operator does with running gateways: logs, status, health, reloads and signals."""

import json
import os
import shutil
import signal
import subprocess
from contextlib import ExitStack

import pytest
from helpers import PATIENCE, eventually
from named_data import ccnx_interest, udp
from test_ccvpn import LOOPBACK, Lab

QUICKLY = "keepalive_seconds = 0.5"


@pytest.fixture
def lab(bin_folder, tmp_path):
    with ExitStack() as stack:
        yield Lab(stack, tmp_path, bin_folder)


def logs(daemon, *phrases):
    eventually(lambda: all(phrase in daemon.log.read_text() for phrase in phrases))


def test_a_wrong_key_is_named_at_both_ends_while_idle_and_a_reload_mends_it(lab):
    far, content = lab.far(lab.producer()), lab.publish(10)
    near, key = lab.near(far, key="c", workers=2, more=QUICKLY), lab.keys["c"]
    logs(far, f"the key {key} is not allowed", "`serve.allow`")
    assert "`secbed-ccvpn health`" in lab.get(near, "report", "--tries=1", "--timeout=60")
    logs(near, "the tunnel to /far is down", f"`allow` has {key}")
    health = lab.ask(near, "health")
    assert health.returncode == 1
    assert f"`allow` has {key}" in health.stderr
    assert near.metric("ccvpn_tunnels_down") == 1
    seen = lab.status(far)
    assert (seen["healthy"], seen["sessions"]) == (True, [])
    assert [error["cause"] for error in seen["last_errors"]] == ["unauthorised"]
    assert far.log.read_text().count("is not allowed") < seen["last_errors"][0]["count"]

    lab.edit("far", lab.keys["a"], key)
    far.process.send_signal(signal.SIGHUP)
    eventually(lambda: lab.is_healthy(near))
    assert [(it["gateway"], it["state"]) for it in lab.status(near)["tunnels"]] == [("/far", "up")]
    seen = lab.status(far)
    assert [(it["peer"], it["sessions"] > 0) for it in seen["peers"]] == [
        (key, True),
        ("shared key ab.key", False),
    ]
    assert {it["peer"] for it in seen["sessions"]} == {key}
    assert lab.get(near) == content


def test_each_mistake_of_a_near_gateway_has_its_own_line_and_leaves_the_far_one_healthy(lab):
    producer = lab.producer()
    far = lab.far(producer)
    lab.near(far, name="misnamed", to="elsewhere")
    lab.near(far, "shared-key", name="misspelt", to="far/x")
    wide = lab.near(far, name="wide", prefix="/")
    right, lab.keys["b"] = lab.keys["b"], lab.keys["c"]
    lab.near(far, name="miskeyed")
    udp(lab.stack, far.ports[0]).send(os.urandom(99))
    udp(lab.stack, wide.ports[0]).send(ccnx_interest("/payroll/ada"))
    assert "no such file" in lab.get(wide, "missing")
    logs(
        far,
        "this gateway is /far",
        "fits no shared key",
        f"must be {right}",
        "no ccnx packet",
        "/payroll/… is not served",
    )
    logs(producer, "/office/missing/Chunk=0 was returned: no such file")
    logs(wide, "was returned: no route")
    assert all(map(lab.is_healthy, (far, producer, wide)))


@pytest.mark.parametrize(("level", "shown"), [("info", "/office/…"), ("debug", "/office/missing/Chunk=0")])
def test_a_gateway_logs_a_whole_private_name_only_at_debug(lab, monkeypatch, level, shown):
    monkeypatch.setenv("SECBED_LOG", level)
    far = lab.far(lab.producer())
    near = lab.near(far)
    assert "no such file" in lab.get(near, "missing")
    for gateway in (near, far):
        logs(gateway, f"the Interest for {shown} was returned")
        assert ("missing" in json.dumps(lab.status(gateway)["last_errors"])) == (level == "debug")


def test_a_pasted_secret_key_is_not_quoted_wherever_it_stands(lab):
    secret = (lab.folder / "b.key").read_text().strip()
    for line in (f'workers = "{secret}"', f'"{secret}" = 1', secret):
        (lab.folder / "pasted.toml").write_text(f"version = 1\n{line}\n")
        said = lab.tool("check", "pasted.toml").stderr
        assert "line 2: it holds a secret key" in said and secret[-64:] not in said


def test_an_idle_gateway_notices_that_its_peer_has_gone_and_that_it_is_back(lab):
    lab.transport = "tcp"
    producer = lab.producer()
    far = lab.far(producer)
    near = lab.near(far, more=QUICKLY)
    eventually(lambda: lab.is_healthy(near) and lab.is_healthy(far))
    producer.kill()
    eventually(lambda: "/office cannot be served" in lab.ask(far, "health").stderr)
    far.kill()
    eventually(lambda: "takes no connection" in lab.ask(near, "health").stderr)
    lab.edit("far", f"{LOOPBACK}:0", f"{LOOPBACK}:{far.ports[0]}")
    lab.start("again", "secbed-ccvpn", "run", lab.folder / "far.toml")
    eventually(lambda: lab.is_healthy(near))


def test_a_transfer_survives_reloads_and_a_removed_peer_is_out_at_once(lab):
    producer, content = lab.producer("--chunk=1kB"), lab.publish(300_000)
    far = lab.far(producer, workers=2)
    near, other = lab.near(far), lab.near(far, "shared-key", name="other")
    eventually(lambda: lab.is_healthy(near) and lab.is_healthy(other))
    # With one try, a lost session or Interest would end it.
    flags = [f"--via=ccnx+{lab.uri(near)}", "--out=got", "--tries=1", "--timeout=60"]
    command = [lab.bin_folder / "secbed-ccvpn", "get", "/office/report", *flags]
    producer.process.send_signal(signal.SIGSTOP)
    with subprocess.Popen(command, cwd=lab.folder) as get:
        eventually(lambda: far.metric("ccvpn_pending_interests"))
        lab.edit("far", 'shared_keys = ["ab.key"]', "")
        lab.edit("near", '["/office"]', '["/new", "/office"]')
        assert [lab.ask(each, "reload").returncode for each in (far, near)] == [0, 0]
        assert {it["peer"] for it in lab.status(far)["sessions"]} == {lab.keys["a"]}
        producer.process.send_signal(signal.SIGCONT)
        assert get.wait(PATIENCE) == 0
    assert (lab.folder / "got").read_bytes() == content
    assert lab.status(near)["tunnels"][0]["prefixes"] == ["/new", "/office"]
    assert "no answer" in lab.get(other, "report", "--tries=1", "--timeout=0.3")
    assert far.metric("ccvpn_drops_total", reason="unknown_tag") > 0


def test_an_empty_allow_cuts_off_the_last_peer_and_a_missing_one_is_an_error(lab):
    far, content = lab.far(lab.producer()), lab.publish(10)
    near = lab.near(far)
    assert lab.get(near) == content
    lab.edit("far", f'allow = ["{lab.keys["a"]}"]', "")
    lab.edit("far", 'shared_keys = ["ab.key"]', "# nobody")
    assert "write `allow = []`" in lab.ask(far, "reload").stderr
    assert lab.ask(far, "status").stdout.startswith("healthy\nlast reload failed: ")
    lab.edit("far", "# nobody", "allow = []")
    assert lab.tool("check", "far.toml").stderr == "far.toml is valid\n"
    assert lab.ask(far, "reload").stderr == "reloaded\n"
    status = lab.status(far)
    assert (status["sessions"], "last_reload_failed" in status) == ([], False)
    assert "no answer" in lab.get(near, "report", "--tries=1", "--timeout=0.3")
    closed = lab.start("closed", "secbed-ccvpn", "run", lab.folder / "far.toml")
    assert "path error" in lab.get(lab.near(closed, name="new"), "report", "--tries=1", "--timeout=9")


def test_a_reload_takes_new_keys_and_routes(lab):
    far, content = lab.far(nowhere := f"udp://{LOOPBACK}:{udp(lab.stack).getsockname()[1]}"), lab.publish(10)
    near = lab.near(far)
    shutil.copy(lab.folder / "c.key", lab.folder / "b.key")
    lab.edit("far", nowhere, lab.uri(lab.producer()))
    lab.edit("near", lab.keys["b"], lab.keys["c"])
    assert [lab.ask(each, "reload").returncode for each in (far, near)] == [0, 0]
    assert (lab.status(far)["public_key"], lab.get(near)) == (lab.keys["c"], content)


def test_a_bad_or_unchangeable_setting_is_refused_by_name_and_changes_nothing(lab):
    far, content = lab.far(lab.producer()), lab.publish(10)
    near, path = lab.near(far), lab.folder / "far.toml"
    good = path.read_text()
    for old, new, cause in [
        ("routes", "roads", "unknown field `roads`"),
        ("b.key", "gone.key", "gone.key"),
        ("workers = 1", "workers = 2", "`workers` cannot change"),
        ("'ccnx'", "'ndn'", "`protocol` cannot change"),
        (f"{LOOPBACK}:0", "127.0.0.2:0", "`serve.listen` cannot change"),
    ]:
        path.write_text(good.replace(old, new).replace(lab.keys["a"], lab.keys["c"]))
        done = lab.ask(far, "reload")
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
        logs(far, cause, "the old configuration stays")
    assert lab.get(near) == content


def test_serve_takes_a_new_signing_key_and_misses_its_folder(lab):
    def new_key():
        for command in ("genrsa -out key.pem 1024", "rsa -in key.pem -pubout -out key.pub"):
            subprocess.run(["openssl", *command.split()], cwd=lab.folder, check=True, capture_output=True)

    new_key()
    producer, content = lab.producer(f"--sign={lab.folder / 'key.pem'}"), lab.publish(10)
    new_key()
    assert lab.ask(producer, "reload").returncode == 0
    (lab.folder / "key.pem").write_text("nonsense")
    assert "cannot read an RSA private key" in lab.ask(producer, "reload").stderr
    assert lab.get(producer, "report", "--verify=key.pub") == content
    (lab.folder / "files").rename(lab.folder / "moved")
    assert "cannot be read" in lab.ask(producer, "health").stderr


def test_sigterm_ends_both_with_0_and_leaves_no_socket(lab):
    path = lab.folder / "inside"
    near = lab.near(lab.far(producer := lab.producer()))
    near.kill()
    lab.edit("near", f"udp://{LOOPBACK}:0", f"unix://{path}")
    near = lab.start("near", "secbed-ccvpn", "run", lab.folder / "near.toml")
    assert path.exists()
    for daemon in (near, producer):
        daemon.process.terminate()
        assert (daemon.process.wait(PATIENCE), daemon.control.exists()) == (0, False)
    assert not path.exists()


def test_a_gateway_shows_its_packets_with_their_verdicts_and_no_message(lab, monkeypatch):
    producer, samples = lab.producer(), lab.folder / "samples"
    with monkeypatch.context() as patch:
        patch.setenv("SECBED_INSPECT", "1")
        patch.setenv("SECBED_SAMPLES", str(samples))
        far = lab.far(producer)
    lab.near(far, name="stranger", key="c")
    content = lab.publish(10)
    assert lab.get(lab.near(far)) == content
    logs(far, "is not allowed")
    far.process.terminate()
    far.process.wait(PATIENCE)
    shown = [it for it in map(json.loads, samples.read_text().splitlines()) if "detail" in it]
    assert {it["series"] for it in shown} == {"inspect/packet"}
    verdicts = {(it["detail"]["fate"], it["detail"]["kind"]): it["detail"]["verdict"] for it in shown}
    assert "is not allowed" in verdicts["dropped", "Handshake"]
    accepted = " ".join(
        it["detail"]["verdict"]
        for it in shown
        if it["detail"]["fate"] == "accepted" and it["detail"]["kind"] == "Session Interest"
    )
    assert "AES-GCM verifies" in accepted and "an authentic cover request" in accepted
    assert {("sent", "Welcome"), ("sent", "Interest"), ("sent", "Encrypted reply")} <= set(verdicts)
