"""A credential from secbed-abc admits a gateway of secbed-ccvpn, and the controls of the attacks on that."""

import json
import shutil
import subprocess
import time
import urllib.request
from contextlib import ExitStack

import pytest
from helpers import PATIENCE, ROOT, judge
from named_data import eventually
from test_ccvpn import Lab


class Hospital(Lab):
    """A far gateway that admits medics, and an issuer that knows Ada as one and Bob as a driver."""

    attribute = "role"

    def abc(self, *arguments):
        command = [self.bin_folder / "secbed-abc", *arguments]
        return subprocess.check_output(command, cwd=self.folder, text=True, timeout=PATIENCE).strip()

    def found(self, scheme, *flags):
        self.abc("issuer", "init", "--dir=agency", f"--scheme={scheme}", "--attribute=role:text", *flags)
        roles = {"ada": "medic", "bob": "driver"}
        rows = [f"{name},{self.abc('wallet', 'init', f'--dir={name}')},{roles[name]}\n" for name in roles]
        (self.folder / "staff.csv").write_text("holder,key,role\n" + "".join(rows))
        self.abc("issuer", "enrol", "--dir=agency", "staff.csv")
        serve = ["issuer", "serve", f"--dir={self.folder / 'agency'}", "--listen=127.0.0.1:0"]
        self.issuer = f"127.0.0.1:{self.start('issuer', 'secbed-abc', *serve).ports[0]}"

    def issue(self, name):
        self.abc("wallet", "get", f"--dir={name}", self.issuer, "--key=agency/public.json")

    def fetch_revocations(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        (self.folder / "draft").write_bytes(direct.open(f"http://{self.issuer}/revocations").read())
        (self.folder / "draft").replace(self.folder / "revoked.json")

    def admitting(self, extra="", role="medic", **options):
        text = f"""
            [serve]
            name = "/far"
            listen = ["{self.uri()}"]
            routes = {{ "/office" = "{self.uri(self.producer())}" }}
            allow = ["{self.keys["a"]}"]
            admit = {{ issuer = "agency/public.json", require = ["{self.attribute} = {role}"] {extra} }}
        """
        return self.gateway("far", "b", text, **options)

    def showing(self, via, wallet, role="medic", extra="", name=None, **options):
        text = f"""
            [inside]
            listen = ["{self.uri()}"]
            [[tunnel]]
            prefixes = ["/office"]
            gateway = "/far"
            via = "{self.uri(via)}"
            mode = "credential"
            public_key = "{self.keys["b"]}"
            wallet = "{wallet}"
            show = {{ issuer = "agency/public.json", require = ["{self.attribute} = {role}"] {extra} }}
        """
        return self.gateway(name or f"{wallet}-gateway", "c", text, **options)

    def reads(self, near):
        content = self.publish(30_000)
        return self.get(near, "report", "--tries=100") == content

    def is_shut_out(self, near):
        self.publish(10)
        return "path error" in self.get(near, "report", "--tries=1", "--timeout=60")


@pytest.fixture
def lab(bin_folder, tmp_path):
    with ExitStack() as stack:
        yield Hospital(stack, tmp_path, bin_folder)


@pytest.mark.parametrize(("protocol", "transport"), [("ccnx", "udp"), ("ndn", "tcp")])
def test_a_medic_is_admitted_once_she_has_a_credential_and_a_driver_never(lab, protocol, transport):
    lab.protocol, lab.transport = protocol, transport
    lab.found("bbs")
    far = lab.admitting(workers=2)
    medic = lab.showing(far, "ada", workers=2)
    assert lab.is_shut_out(medic)
    eventually(lambda: "no credential from this issuer" in medic.log.read_text())
    lab.issue("ada")
    assert lab.reads(medic)

    lab.issue("bob")
    assert lab.is_shut_out(lab.showing(far, "bob", "driver"))
    eventually(lambda: far.metric("ccvpn_admissions_total", outcome="policy"))


def test_a_reload_keeps_the_admitted_until_the_terms_change(lab):
    lab.found("bbs")
    lab.issue("ada")
    far = lab.admitting()
    medic = lab.showing(far, "ada")
    assert lab.reads(medic)
    assert lab.ask(far, "reload").returncode == 0
    assert {it["peer"] for it in lab.status(far)["sessions"]} == {"by credential"}
    lab.edit("far", "= medic", "= driver")
    assert lab.ask(far, "reload").returncode == 0
    assert lab.status(far)["sessions"] == []
    assert not isinstance(lab.get(medic, "report", "--tries=3"), bytes)
    eventually(lambda: "refused the credential" in lab.ask(medic, "health").stderr)
    assert "does not meet the terms" in far.log.read_text()
    assert lab.is_healthy(far)


def test_known_gateways_may_shake_hands_there_but_not_send_sealed_boxes(lab):
    lab.found("bbs")
    far = lab.admitting()
    lab.publish(10)
    assert isinstance(lab.get(lab.near(far, "public-key", name="boxes"), "report", "--tries=1"), str)
    eventually(lambda: far.metric("ccvpn_drops_total", reason="sealed_box"))
    assert far.metric("ccvpn_public_key_operations_total") == 0
    assert lab.reads(lab.near(far))


def test_a_gateway_that_admits_nobody_does_no_work_for_a_stranger(lab):
    lab.found("bbs")
    lab.issue("ada")
    far = lab.far(lab.producer())
    assert lab.is_shut_out(lab.showing(far, "ada"))
    eventually(lambda: far.metric("ccvpn_drops_total", reason="unauthorised"))
    assert far.metric("ccvpn_public_key_operations_total") == 0


def test_an_idemix_credential_admits_until_it_is_revoked(lab):
    lab.found("idemix", "--revocable=2")
    lab.issue("ada")
    lab.fetch_revocations()
    shutil.copy(lab.folder / "revoked.json", lab.folder / "old.json")
    far, old = lab.admitting(", revocations = 'revoked.json'"), ", revocations = 'old.json'"
    assert lab.reads(lab.showing(far, "ada", extra=old))

    lab.abc("issuer", "revoke", "--dir=agency", "ada")
    lab.fetch_revocations()
    assert lab.is_shut_out(lab.showing(far, "ada", extra=old, name="later"))
    eventually(lambda: far.metric("ccvpn_admissions_total", outcome="proof"))


def test_nobody_is_admitted_under_an_expired_list_and_no_older_one_comes_back(lab):
    lab.found("idemix", "--revocable=2")
    lab.issue("ada")
    terms, path = ", revocations = 'revoked.json'", lab.folder / "revoked.json"
    path.write_text(lab.abc("issuer", "revocations", "--dir=agency", "--list-lifetime=1s"))
    time.sleep(1)
    far = lab.admitting(terms)
    assert lab.is_shut_out(lab.showing(far, "ada", extra=terms))
    eventually(lambda: far.metric("ccvpn_admissions_total", outcome="stale_list"))
    assert "nobody can be admitted" in lab.ask(far, "health").stderr

    lab.fetch_revocations()
    before = path.read_text()
    lab.abc("issuer", "revoke", "--dir=agency", "bob")
    lab.fetch_revocations()
    assert lab.reads(lab.showing(far, "ada", extra=terms, name="later"))
    path.write_text(before)
    for old, new in [("", ""), ("admit =", "# admit ="), ("# admit =", "admit =")]:
        config = lab.folder / "far.toml"
        config.write_text(config.read_text().replace(old, new))
        assert lab.ask(far, "reload").returncode == 0
    assert lab.is_shut_out(lab.showing(far, "ada", extra=terms, name="last"))
    eventually(lambda: far.metric("ccvpn_admissions_total", outcome="proof"))


def test_a_released_key_admits_with_its_list_and_never_without_one(lab):
    shutil.copytree(ROOT / "tests/fixtures/1/credentials/idemix", lab.folder, dirs_exist_ok=True)
    (lab.folder / "issuer").rename(lab.folder / "agency")
    path = lab.folder / "revoked.json"
    path.write_text(json.dumps(json.loads(path.read_text())["list"]))
    lab.attribute, terms = "name", ", revocations = 'revoked.json'"
    assert lab.reads(lab.showing(lab.admitting(terms, role="Ada"), "ada", "Ada", extra=terms))

    (lab.folder / "c.toml").write_text(CONFIG.replace("bbs/", "agency/").replace("role =", "name ="))
    assert "`revocations` must name" in lab.tool("check", "c.toml").stderr


CONFIG = """\
version = 1
private_key = "a.key"
[serve]
name = "/far"
listen = ["udp://127.0.0.1:0"]
routes = { "/office" = "udp://127.0.0.1:9" }
admit = { issuer = "bbs/public.json", require = ["role = medic"] }
"""


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("bbs/", "uprove/", "schemes with that feature: idemix, bbs"),
        ("bbs/", "gone/", "gone/public.json"),
        ("role =", "rank =", "rank"),
        ("role = medic", "medic", "is not a condition"),
        ("require", "revocations = 'list.json', require", "bbs has no revocation"),
        ("admit", "allow_anyone = true\nadmit", "no effect beside `allow_anyone`"),
    ],
)
def test_wrong_terms_are_refused_with_the_cause(lab, old, new, cause):
    for scheme in ("bbs", "uprove"):
        lab.abc("issuer", "init", f"--dir={scheme}", f"--scheme={scheme}", "--attribute=role:text")
    (lab.folder / "c.toml").write_text(CONFIG.replace(old, new))
    done = lab.tool("check", "c.toml")
    assert done.returncode == 1
    assert cause in done.stderr


@pytest.mark.parametrize("without", ["policy", "box-refusal", "proofs", "binding"])
def test_each_attack_succeeds_without_its_defence(without):
    patience = "60s" if without == "box-refusal" else "1s"
    assert judge("ccvpn-admission", settings={"without": without, "patience": patience})["expectations"]
