"""What secbed-abc keeps from the network, from verifiers and from its own commands."""

import base64
import contextlib
import hashlib
import http.client
import json
import socket
import subprocess
import threading
import time
from types import SimpleNamespace

import pytest
from credential_sites import SCHEMES, Site, get, post, refusal, show, sites
from helpers import PATIENCE, eventually

site = pytest.fixture(sites)


def tap(here, daemon):
    """Carries one connection to `daemon`, and keeps every byte."""
    listener = here.stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    wire = SimpleNamespace(address=f"127.0.0.1:{listener.getsockname()[1]}", sent=[], received=[])

    def carry(source, sink, heard):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                heard.append(data)
                sink.sendall(data)
            sink.shutdown(socket.SHUT_WR)

    def serve():
        with listener.accept()[0] as client, socket.create_connection(daemon.address.split(":")) as server:
            back = threading.Thread(target=carry, args=(server, client, wire.received), daemon=True)
            back.start()
            carry(client, server, wire.sent)
            back.join()

    threading.Thread(target=serve, daemon=True).start()
    return wire


def move_off_loopback(here):
    """Runs the site's programs in a network namespace of their own, at an address as another host's is."""
    script = "ip link set lo up && ip address add 192.0.2.1/32 dev lo && echo ready && exec cat"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    keeper = here.stack.enter_context(subprocess.Popen(["unshare", "-rn", "sh", "-c", script], **pipes))
    assert keeper.stdout.readline() == b"ready\n"
    here.program = ["nsenter", f"--target={keeper.pid}", "-U", "-n", "--preserve-credentials", *here.program]
    here.host = "192.0.2.1"


def test_an_eavesdropper_reads_no_attribute_and_no_credential(site):
    here = site("bbs")
    issuance, showing = tap(here, here.issuer()), tap(here, here.verifier("--disclose=badge"))
    here.do(*get("ada", issuance))
    assert "088003297" in here.do(*show("ada", showing, "--disclose=badge"))
    [file] = here.folder.glob("ada/*.credential.json")
    [token] = json.loads(file.read_text())["credential"]["tokens"]
    for wire in (issuance, showing):
        heard = b"".join(wire.sent + wire.received)
        assert len(heard) > 2000
        for secret in (b"088003297", b"badge", token.encode(), base64.b64decode(token)):
            assert secret not in heard


def test_a_wallet_neither_answers_nor_leaves_before_its_hold_is_over(site):
    here = site("uprove-ristretto")
    here.do(*get("ada", here.issuer()))
    door, times = here.verifier("--disclose=badge"), {}

    def note(path, body):
        times[path] = time.monotonic()
        return body

    relay = here.relay(door, note)
    here.error(*show("ada", relay, "--disclose=badge"))
    assert times["/presentations"] - times["/challenges"] >= 0.2
    assert "--disclose" in here.error(*show("ada", relay))
    assert time.monotonic() - times["/challenges"] >= 0.2


def test_only_what_is_public_is_served_without_tls(site):
    here = site("idemix")
    issuer, door = here.issuer(), here.verifier()

    def plain(daemon, method, path):
        with contextlib.closing(http.client.HTTPConnection(daemon.address, timeout=PATIENCE)) as connection:
            connection.request(method, path)
            return json.load(connection.getresponse())

    assert plain(issuer, "GET", "/key") == json.loads((here.folder / "issuer/public.json").read_text())
    lifetime = plain(issuer, "GET", "/revocations")["lifetime"]
    assert lifetime["expires"] - lifetime["issued"] == 86_400
    for daemon, path in [(issuer, "/nonces"), (issuer, "/offers"), (door, "/challenges")]:
        assert "needs TLS" in plain(daemon, "POST", path)["error"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_wallet_tells_nothing_to_one_who_stands_in_for_the_issuer(site, scheme):
    here, paths = site(scheme), []
    relay = here.relay(here.issuer(), lambda path, body: paths.append(path) or body)
    assert "is not the issuer" in here.error(*get("ada", relay))
    assert paths == ["/endorsement"]


def test_a_verifier_on_another_host_needs_an_endorsement_or_a_fingerprint(site):
    here = site("bbs")
    move_off_loopback(here)
    here.do(*get("ada", here.issuer()))
    fingerprint = here.do("tls-key", "door.key").strip()
    door = here.verifier("--tls-key=door.key")
    assert "has not endorsed this verifier" in here.error(*show("ada", door))
    assert "another TLS key" in here.error(*show("ada", door, f"--fingerprint={'0' * 64}"))
    here.do(*show("ada", door, f"--fingerprint={fingerprint}"))

    (here.folder / "door.json").write_text(
        here.do("issuer", "endorse", "--dir=issuer", here.host, fingerprint)
    )
    here.do(*show("ada", here.verifier("--tls-key=door.key", "--endorsement=door.json")))

    pkcs8 = json.loads((here.folder / "door.key").read_text())["pkcs8"]
    (here.folder / "door.der").write_bytes(base64.b64decode(pkcs8))
    public = here.openssl("pkey", "-inform=DER", "-in=door.der", "-pubout", "-outform=DER")
    assert hashlib.sha256(public).hexdigest() == fingerprint


def test_an_endorsement_fits_one_key_name_issuer_and_time(site):
    here, other, paths = site("i2pa"), site("bbs"), []
    here.do(*get("ada", here.issuer()))
    fingerprint, flags = (
        here.do("tls-key", "door.key").strip(),
        ["--tls-key=door.key", "--endorsement=door.json"],
    )

    def endorse(issuer, *arguments):
        (here.folder / "door.json").write_text(issuer.do("issuer", "endorse", "--dir=issuer", *arguments))

    for issuer, arguments, cause in [
        (here, ["bank", fingerprint], 'is for "bank"'),
        (here, ["door", "0" * 64], "another TLS key"),
        (other, ["door", fingerprint], "not from this issuer"),
        (here, ["door", fingerprint, "--for=1s"], "expired"),
    ]:
        endorse(issuer, *arguments)
        time.sleep(cause == "expired")
        assert cause in here.error(
            "verifier", "--key=issuer/public.json", "--name=door", "--listen=127.0.0.1:0", *flags
        )

    endorse(here, here.host, fingerprint)
    relay = here.relay(here.verifier(*flags), lambda path, body: paths.append(path) or body)
    assert "another TLS key" in here.error(*show("ada", relay))
    assert paths == ["/challenges"]


def test_a_showing_cannot_be_passed_on_to_a_verifier_of_the_same_name(site):
    here = site("i2pa")
    here.do(*get("ada", here.issuer()))
    assert "proof is invalid" in here.error(*show("ada", here.relay(here.verifier(), lambda _, body: body)))


def test_a_verifier_accepts_nobody_without_a_current_list(site):
    here = site("idemix")
    issuer = here.issuer("--list-lifetime=1s")
    here.do(*get("ada", issuer))
    assert "needs its list" in here.error(
        "verifier", "--key=issuer/public.json", "--name=a", "--listen=127.0.0.1:0"
    )
    door = here.verifier(f"--issuer={issuer.address}", "--revocations=list.json", "--control=control")
    eventually(lambda: json.loads((here.folder / "list.json").read_text())["list"])
    issuer.kill()
    eventually(lambda: refusal(door, "/challenges") == (503, "stale-list"))
    assert "no current revocation list" in here.error("health", "--control=control")

    door.kill()
    door = here.verifier("--revocations=list.json", "--refresh=1s")
    assert "no current revocation list" in here.error(*show("ada", door))
    here.carry_list()
    eventually(lambda: post(door, "/challenges")[0] == 200)
    here.do(*show("ada", door))


@pytest.mark.parametrize("scheme", SCHEMES)
def test_an_issuer_stops_serving_a_revoked_holder_and_signs_no_later_period(site, scheme):
    here = site(scheme)
    issuer = here.issuer()
    said = here.do("issuer", "revoke", "--dir=issuer", "bob")
    assert ("new list" if scheme == "idemix" else "stay valid until") in said
    assert "revoked" in here.error(*get("bob", issuer))
    status, reply = post(issuer, "/offers", here.opening("ada", post(issuer, "/nonces")[1], period=2))
    assert status == 400 and "too far" in reply["error"]

    here.do(*get("ada", issuer))
    [file] = here.folder.glob("ada/*.credential.json")
    stored = json.loads(file.read_text())
    assert (stored["credential"]["period"], stored["next"]["period"]) == (0, 1)
    assert json.loads((here.folder / "issuer/public.json").read_text())["calendar"]["period"] == 30 * 86_400


def test_a_credential_expires(bin_folder, tmp_path):
    with contextlib.ExitStack() as stack:
        here = Site(bin_folder / "secbed-abc", tmp_path, stack)
        here.create("i2pa", "--period=1s")
        issuer, door = here.issuer(), here.verifier()
        eventually(lambda: here.attempt(*get("ada", issuer)).returncode == 0)
        time.sleep(2)
        assert "has expired" in here.error(*show("ada", door))


def test_a_verifier_cannot_move_its_bound_without_the_holders_word(site):
    here = site("idemix")
    here.do(*get("ada", here.issuer()))
    first, moved = (here.verifier(f"--require=born <= {year}-01-01") for year in (1950, 1970))
    assert "does not meet" in here.error(*show("ada", first, "--prove=born"))
    assert '--prove "born <= 1970-01-01"' in here.error(*show("ada", moved, "--prove=born"))
    assert "nothing was shown" in here.error(*show("ada", moved, "--prove=born <= 1980-01-01"))
    here.do(*show("ada", moved, "--prove=BORN<=1970-01-01"))
    here.do(*show("ada", moved, "--prove=born"))


@pytest.mark.parametrize("kept", ["secret.json", "holders.json", "public.json"])
def test_init_leaves_what_remains_of_an_issuer(site, kept):
    here = site("bbs")
    for path in here.folder.glob("issuer/*.json"):
        if path.name != kept:
            path.unlink()
    before = (here.folder / "issuer" / kept).read_bytes()
    assert kept in here.error("issuer", "init", "--dir=issuer", "--scheme=bbs", "--attribute=a:text")
    assert [path.read_bytes() for path in here.folder.glob("issuer/*.json")] == [before]


def test_no_command_replaces_a_file_that_is_not_its_own(site):
    here = site("idemix")
    issuer = here.issuer()
    here.do(*get("ada", issuer))
    [credential] = here.folder.glob("ada/*.credential.json")
    credential.write_text(credential.read_text().replace('"format":2', '"format":9'))
    (here.folder / "null.json").write_text("null")
    before = {path: path.read_bytes() for path in here.folder.rglob("*.*")}

    assert "is format 9" in here.error(*get("ada", issuer))
    verifier = ["verifier", "--key=issuer/public.json", "--name=a", "--listen=127.0.0.1:0"]
    for file in ["issuer/public.json", "issuer/holders.json", "ada/wallet.json", "records.csv", "null.json"]:
        assert file in here.error(*verifier, f"--issuer={issuer.address}", f"--revocations={file}")
        assert file in here.error("tls-key", file)
    assert {path: path.read_bytes() for path in before} == before


def test_the_deployed_program_has_no_attacker_and_no_check_to_skip(site):
    here = site("bbs")
    for command in ["lab", "bench"]:
        assert "unrecognized subcommand" in here.error(command)
    for flag in ["--skip=proofs", "--colludes=true"]:
        assert "unexpected argument" in here.error("verifier", flag)
