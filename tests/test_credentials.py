"""secbed-abc as an operator uses it: real processes on loopback, and the API as documented."""

import base64
import contextlib
import csv
import http.client
import http.server
import json
import shutil
import socket
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import PATIENCE, eventually, judge, means

SCHEMES = ["uprove", "uprove-ristretto", "i2pa", "i2pa-blind", "idemix", "bbs"]
SCHEMA = {"Given Name": "text", "badge": "text", "version": "text", "note": "text"}
SCHEMA |= {"zero": "integer", "balance": "integer", "born": "date"}
RECORD = dict(zip(SCHEMA, ["W\u00fcrth, A", "088003297", "1.0", "", "0", "-5", "1960-02-29"], strict=True))


class Site:
    """An issuer's folder, with Ada and Bob enrolled from a spreadsheet's file."""

    def __init__(self, program, folder, stack):
        self.program, self.folder, self.stack = program, folder, stack

    def attempt(self, *arguments):
        command = [self.program, *arguments]
        return subprocess.run(command, cwd=self.folder, capture_output=True, text=True, timeout=PATIENCE)

    def do(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def error(self, *arguments):
        done = self.attempt(*arguments)
        assert done.returncode != 0 and "panicked" not in done.stderr, done
        return done.stderr

    def create(self, scheme):
        options = [f"--attribute={name}:{kind}" for name, kind in SCHEMA.items()]
        options += ["--revocable=2"] * (scheme == "idemix")
        self.do("issuer", "init", "--dir=issuer", f"--scheme={scheme}", *options)
        self.enrol({"ada": RECORD | {"Given Name": "Wu\u0308rth, A"}, "bob": RECORD | {"badge": "2"}})

    def enrol(self, records):
        with (self.folder / "records.csv").open("w", encoding="utf-8-sig", newline="") as file:
            writer = csv.writer(file, delimiter=";")
            writer.writerow(["Holder", "Key", *SCHEMA])
            for name, record in records.items():
                writer.writerow([name, self.do("wallet", "init", f"--dir={name}").strip(), *record.values()])
        self.do("issuer", "enrol", "--dir=issuer", "records.csv")

    def serve(self, *arguments):
        command = [self.program, *arguments, "--listen=127.0.0.1:0"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        daemon = self.stack.enter_context(subprocess.Popen(command, cwd=self.folder, text=True, **pipes))
        self.stack.callback(daemon.kill)
        daemon.address = next(line for line in daemon.stderr if "listening on" in line).split("//")[1].strip()
        return daemon

    def issuer(self):
        return self.serve("issuer", "serve", "--dir=issuer")

    def verifier(self, *options):
        return self.serve("verifier", "--key=issuer/public.json", "--name=127.0.0.1", *options)

    def relay(self, daemon, intercept):
        """A proxy to `daemon`. `intercept` is given each request's path and body, and gives the body to send."""

        class Handler(http.server.BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
                status, reply = post(daemon, self.path, intercept(self.path, body))
                text = json.dumps(reply).encode()
                self.send_response(status)
                self.send_header("Content-Length", str(len(text)))
                self.end_headers()
                self.wfile.write(text)

        server = self.stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        self.stack.callback(server.shutdown)
        server.address = f"127.0.0.1:{server.server_port}"
        return server


def get(holder, issuer, *options):
    return "wallet", "get", f"--dir={holder}", issuer.address, "--key=issuer/public.json", *options


def show(holder, verifier, *options):
    return "wallet", "show", f"--dir={holder}", verifier.address, *options


def post(daemon, path, body=None, **options):
    with contextlib.closing(http.client.HTTPConnection(daemon.address, timeout=PATIENCE)) as connection:
        connection.request("POST", path, json.dumps(body) if isinstance(body, dict) else body, **options)
        reply = connection.getresponse()
        return reply.status, json.load(reply)


def refusal(*arguments, **options):
    status, reply = post(*arguments, **options)
    return status, reply.get("reason")


@pytest.fixture(scope="module")
def templates(tmp_path_factory):
    return tmp_path_factory.mktemp("sites")


@pytest.fixture
def site(bin_folder, templates, tmp_path):
    """Each scheme's keys are made once, and copied for each test."""
    with contextlib.ExitStack() as stack:

        def of(scheme):
            program, template = bin_folder / "secbed-abc", templates / scheme
            if not template.exists():
                template.mkdir()
                Site(program, template, stack).create(scheme)
            return Site(program, shutil.copytree(template, tmp_path / scheme), stack)

        yield of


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
        list(pool.map(lambda _: here.do(*show("ada", door)), range(6)))
    assert "every token has been shown" in here.error(*show("ada", door))
    here.do(*show("ada", door, "--reuse"))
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
    eventually(lambda: json.loads((here.folder / "list.json").read_text())["list"])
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
    impostor = here.relay(issuer, lambda _, body: body and body | {"holder": ada})
    assert "signature is invalid" in here.error(*get("eve", impostor))


def test_an_issuer_answers_once_also_across_a_restart(site):
    here, sent = site("uprove"), {}
    issuer = here.issuer()
    here.do(*get("ada", here.relay(issuer, lambda path, body: sent.setdefault(path, body))))
    for path in ("/offers", "/credentials"):
        assert refusal(issuer, path, sent[path]) == (403, "nonce")
    assert "another issuer" in here.error("issuer", "serve", "--dir=issuer", "--listen=127.0.0.1:0")

    def withhold(path, body):
        sent[path] = body
        return None if path == "/credentials" else body

    here.error(*get("ada", here.relay(issuer, withhold)))
    issuer.kill()
    issuer.wait()
    restarted = here.issuer()
    for path in ("/offers", "/credentials"):
        assert refusal(restarted, path, sent[path]) == (403, "nonce")


def test_half_done_issuances_hold_back_only_their_holder(site):
    here, statuses = site("i2pa"), []
    issuer = here.issuer()

    def abandon(path, body):
        if path == "/offers":
            statuses.append(post(issuer, path, body)[0])
        return body

    relay = here.relay(issuer, abandon)
    for _ in range(5):
        here.error(*get("bob", relay))
    assert statuses == [200, 200, 429, 429, 429]
    here.do(*get("ada", issuer))


def test_bad_requests_are_refused_and_the_verifier_goes_on(site):
    here = site("i2pa")
    here.do(*get("ada", here.issuer()))
    door = here.verifier()
    nonce = post(door, "/challenges")[1]["nonce"]
    no_point = {"nonce": nonce, "disclosed": {}, "proof": base64.b64encode(b"\xff" * 384).decode()}
    assert post(door, "/presentations", no_point) == (
        400,
        {"reason": "malformed", "error": "malformed point"},
    )
    assert refusal(door, "/presentations", no_point) == (403, "nonce")
    assert refusal(door, "/presentations", "{") == (400, "malformed")
    with contextlib.closing(http.client.HTTPConnection(door.address, timeout=PATIENCE)) as connection:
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
    assert "expired" in here.error(*show("ada", here.relay(here.verifier("--lifetime=0.001"), dawdle)))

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
        (["issuer", "revoke", "--dir=issuer", "ada"], "schemes with that feature: idemix"),
        ([*verifier, "--require=balance > 0"], "schemes with that feature: idemix"),
        ([*verifier, "--pseudonym=badge"], "schemes with that feature: uprove, uprove-ristretto"),
        ([*verifier, "--disclose=colour"], 'no attribute is named "colour"'),
        (["wallet", "list", "--dir=nobody"], "wallet init"),
    ]:
        assert expected in here.error(*arguments)
    assert {path: path.read_bytes() for path in before} == before


@pytest.mark.parametrize("scheme", ["i2pa", "i2pa-blind"])
def test_the_attacks_scenario_shows_what_i2pa_lacks(scheme):
    measures = means(judge("credentials-attacks", settings={"scheme": scheme, "reuses": 25}))
    assert measures["pooled.linked"] == 1
    assert measures["asserted.accepted"] == (scheme == "i2pa-blind")


def test_the_benchmark_reports_every_party(bin_folder):
    command = [
        bin_folder / "secbed-abc",
        "bench",
        "--scheme=i2pa",
        "--scheme=bbs",
        "--rounds=1",
        "--presentations=16",
    ]
    rows = [json.loads(line) for line in subprocess.check_output(command, timeout=PATIENCE).splitlines()]
    assert len(rows) == 19 and all(row["ratio"] > 0 for row in rows)
