"""secbed-abc as an operator uses it: real processes on loopback, and the API as documented."""

import base64
import contextlib
import json
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from credential_sites import RECORD, SCHEMA, SCHEMES, connect, get, post, refusal, show, sites
from helpers import PATIENCE, eventually, judge, means, record

site = pytest.fixture(sites)


def test_the_issuers_role_offers_every_scheme(site):
    lines = site("bbs").do("schemes").splitlines()
    assert [line.split(":")[0] for line in lines if not line.startswith(" ")] == SCHEMES


@pytest.mark.parametrize("scheme", SCHEMES)
def test_ordinary_values_reach_a_verifier_with_the_issuer_offline(site, scheme):
    here = site(scheme)
    issuer = here.issuer()
    here.do(*get("ada", issuer))
    issuer.kill()
    names = [f"--disclose={name.upper()}" for name in reversed(SCHEMA)]
    door = here.verifier(*names, "--accept-self-asserted", "--print-accepted")
    assert json.loads(here.do(*show("ada", door, *names))) == {"disclosed": RECORD}
    assert json.loads(door.stdout.readline()) == {"disclosed": RECORD}
    private = [
        here.folder / "issuer/secret.json",
        here.folder / "issuer/holders.json",
        *here.folder.glob("ada/*"),
    ]
    assert {path.stat().st_mode & 0o077 for path in private} == {0}


def test_self_asserted_values_are_refused_by_default(site):
    here = site("i2pa-blind")
    here.do(*get("ada", here.issuer()))
    assert "choose their own values" in here.error(*show("ada", here.verifier()))


def test_a_wallet_shows_nothing_without_consent_or_to_another_name(site):
    here = site("uprove-ristretto")
    here.do(*get("ada", here.issuer(), "--tokens=2"))
    door = here.verifier("--require=zero = 0", "--pseudonym=badge")
    consent = ["--disclose=zero", "--prove=badge"]
    assert '--disclose "zero" and --prove "badge"' in here.error(*show("ada", door, "--prove=zero"))
    assert "may be relayed" in here.error(*show("ada", door, *consent, "--name=bank"))
    assert "does not meet" in here.error(*show("ada", here.verifier("--require=zero = 1"), *consent))
    first, second = (json.loads(here.do(*show("ada", door, *consent))) for _ in range(2))
    assert first == second and first["pseudonym"]


def test_wallets_that_run_at_once_never_share_a_token(site):
    here, tokens = site("uprove-ristretto"), []
    here.do(*get("ada", here.issuer(), "--tokens=6"))

    def watch(path, body):
        if path == "/presentations":
            tokens.append(base64.b64decode(body["proof"])[:32])
        return body

    door = here.relay(here.verifier(), watch)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: here.attempt(*show("ada", door)), range(6)))
    assert "every token has been shown" in here.error(*show("ada", door))
    here.attempt(*show("ada", door, "--reuse"))
    assert (len(tokens), len(set(tokens))) == (7, 6)


def test_revocation_reaches_a_verifier_and_outlasts_its_restart(site):
    here = site("idemix")
    issuer = here.issuer()
    for holder in ("ada", "bob"):
        here.do(*get(holder, issuer))
    options = [f"--issuer={issuer.address}", "--revocations=list.json", "--refresh=1"]
    door = here.verifier(*options)
    here.do(*show("bob", door))
    here.do("issuer", "revoke", "--dir=issuer", "Bob")
    assert "revoked" in here.error(*get("bob", issuer))
    eventually(lambda: json.loads((here.folder / "list.json").read_text())["list"]["revoked"])
    issuer.kill()
    door.kill()
    door = here.verifier(*options, "--require=born < 1970-01-01")
    assert "revoked" in here.error(*show("bob", door, "--prove=born"))
    assert json.loads(here.do(*show("ada", door, "--prove=born"))) == {"disclosed": {}}


def test_an_issuer_serves_only_enrolled_holders_and_follows_its_records(site):
    here = site("bbs")
    issuer = here.issuer()
    here.do("wallet", "init", "--dir=eve")
    assert "is not enrolled" in here.error(*get("eve", issuer))
    here.enrol({"eve": RECORD | {"badge": "3"}})
    assert json.loads(here.do(*get("eve", issuer)))["attributes"]["badge"] == "3"
    ada = here.do("wallet", "init", "--dir=ada").strip()
    opening = here.opening("eve", post(issuer, "/nonces")[1])
    for change in ({"holder": ada}, {"period": 1}):
        assert refusal(issuer, "/offers", opening | change) == (403, "holder")
    assert post(issuer, "/offers", opening)[0] == 200


def test_an_issuer_answers_once_also_across_a_restart(site):
    here = site("uprove")
    issuer = here.issuer("--lifetime=1h")

    def steps():
        invitation = post(issuer, "/nonces")[1]
        closing = here.closing("ada", invitation, b"\1" * 32)
        return {"/offers": here.opening("ada", invitation), "/credentials": closing}

    for path, body in steps().items():
        assert post(issuer, path, body)[0] == 200
        assert refusal(issuer, path, body) == (403, "nonce")
    assert "another issuer" in here.error("issuer", "serve", "--dir=issuer", "--listen=127.0.0.1:0")

    unfinished = steps()
    assert post(issuer, "/offers", unfinished["/offers"])[0] == 200
    issuer.kill()
    issuer.wait()
    restarted = here.issuer()
    for path, body in unfinished.items():
        assert refusal(restarted, path, body) == (403, "nonce")


def test_half_done_issuances_hold_back_only_their_holder(site):
    here = site("i2pa")
    issuer = here.issuer("--lifetime=1h")
    statuses = [post(issuer, "/offers", here.opening("bob", post(issuer, "/nonces")[1]))[0] for _ in range(5)]
    assert statuses == [200, 200, 429, 429, 429]
    here.do(*get("ada", issuer))


def test_bad_requests_are_refused_and_the_verifier_goes_on(site):
    here = site("i2pa")
    here.do(*get("ada", here.issuer()))
    door = here.verifier()
    nonce = post(door, "/challenges")[1]["nonce"]
    no_point = {
        "nonce": nonce,
        "disclosed": {},
        "period": 0,
        "proof": base64.b64encode(b"\xff" * 96 + bytes(288)).decode(),
    }
    assert post(door, "/presentations", no_point) == (
        400,
        {"reason": "malformed", "error": "malformed point"},
    )
    assert refusal(door, "/presentations", no_point) == (403, "nonce")
    assert refusal(door, "/presentations", "{") == (400, "malformed")
    with connect(door) as connection:
        for method, path, status in [
            ("GET", "/x", 404),
            ("GET", "/challenges", 405),
            ("HEAD", "/health", 200),
        ]:
            connection.request(method, path)
            reply = connection.getresponse()
            assert (reply.status, reply.read()) == (status, b"")
    assert refusal(door, "/presentations", headers={"Content-Length": str(1 << 30)}) == (413, "too-large")
    chunk = b"20001\r\n" + b" " * 0x20001
    assert refusal(door, "/presentations", chunk, headers={"Transfer-Encoding": "chunked"}) == (
        413,
        "too-large",
    )
    assert "expired" in here.error(*show("ada", here.relay(here.verifier("--lifetime=1ms"), dawdle)))

    host, port = door.address.split(":")
    with contextlib.ExitStack() as stack:
        crowd = [socket.create_connection((host, int(port)), 5, ("127.0.0.2", 0)) for _ in range(65)]
        assert [stack.enter_context(each) for each in crowd][-1].recv(1) == b""
        here.do(*show("ada", door))


def dawdle(_, body):
    time.sleep(0.01)
    return body


def test_mistakes_are_explained_and_lose_nothing(site):
    here = site("bbs")
    before = {path: path.read_bytes() for path in here.folder.glob("issuer/*")}
    verifier = ["verifier", "--key=issuer/public.json", "--name=door", "--listen=127.0.0.1:0"]
    records = here.folder / "records.csv"
    records.write_bytes(records.read_bytes().replace(b";2;1.0;;0;-5;1960-02-29", b";2;1.0;;0;-5;01/02/1960"))
    for arguments, expected in [
        (["issuer", "init", "--dir=issuer", "--scheme=bbs", "--attribute=a:text"], "already has a key"),
        (["issuer", "enrol", "--dir=issuer", "records.csv"], "records.csv: line 3: born"),
        (["issuer", "revoke", "--dir=issuer", "eve"], 'no holder is named "eve"'),
        (["issuer", "revocations", "--dir=issuer"], "schemes with that feature: idemix"),
        ([*verifier, "--lifetime=2h"], "use 1ms to 1h"),
        ([*verifier, "--refresh=5kB"], "write a duration"),
        ([*verifier, "--require=balance > 0"], "schemes with that feature: idemix"),
        ([*verifier, "--pseudonym=badge"], 'write "holder" in place of "badge"'),
        ([*verifier, "--disclose=colour"], 'no attribute is named "colour"'),
        (["wallet", "list", "--dir=nobody"], "wallet init"),
    ]:
        assert expected in here.error(*arguments)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("scheme", ["i2pa", "i2pa-blind"])
@pytest.mark.slow
def test_the_scenarios_show_what_i2pa_lacks(scheme):
    measures = means(judge("credentials-attacks", settings={"scheme": scheme}))
    assert measures["asserted.accepted"] == (scheme == "i2pa-blind")
    assert linked(scheme=scheme, showings=120) > 0.95


def linked(**settings):
    settings = {"leak": "none", "hold": False, "spare": 0, "ceiling": "90%"} | settings
    return means(judge("credentials-linking", settings=settings))["pooled.linked"]


def test_the_linker_finds_a_hidden_length_in_a_showings_size():
    assert linked(scheme="uprove-ristretto", leak="size", showings=100) > 0.9


@pytest.mark.parametrize(
    ("settings", "least"),
    [
        ({"leak": "byte", "showings": 1000}, 0.55),
        ({"leak": "delay", "showings": 600}, 0.55),
        ({"leak": "reuse", "scheme": "uprove-ristretto", "showings": 120}, 0.95),
        ({"disclose": "role", "hold": True, "showings": 400}, 0.7),
    ],
    ids=["byte", "delay", "reuse", "role"],
)
@pytest.mark.slow
def test_the_linker_finds_each_other_leak(settings, least):
    assert linked(**settings) > least


def test_each_sample_has_the_time_of_its_own_exchange():
    trial = record("credentials", settings={"scheme": "i2pa", "showings": 5})
    [laps] = [it for it in trial.series if (it.action, it.name) == ("entry", "time")]
    assert len(laps.times) == 5
    assert laps.times[-1] - laps.times[0] >= sum(laps.values[2:-1])


def test_the_benchmark_reports_every_party(bin_folder):
    command = [
        bin_folder / "secbed-credentials-lab",
        "bench",
        "--scheme=i2pa",
        "--scheme=bbs",
        "--rounds=1",
        "--presentations=16",
    ]
    rows = [json.loads(line) for line in subprocess.check_output(command, timeout=PATIENCE).splitlines()]
    assert len(rows) == 10 and all(row["ratio"] > 0 for row in rows)
