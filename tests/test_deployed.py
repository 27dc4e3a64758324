"""Each system between sites that have only their folders from `secbed deploy`, with data of the user's own."""

import json
import os
import re
import shutil
from urllib.parse import quote

import pytest
from deployed import UnderCompose, UnderSystemd, call, machine_image
from helpers import eventually, write

pytestmark = [pytest.mark.docker, pytest.mark.xdist_group("deployed")]  # all use the same ports for metrics
slow = pytest.mark.slow

AWKWARD = """it's "100%" $HOME ${x} %h `id` \\n; é"""
DATA = os.urandom(300_000)


@pytest.fixture(scope="session")
def machine(bin_folder):
    if not shutil.which("cargo-deb"):
        pytest.skip("cargo-deb is missing: cargo install --locked cargo-deb")
    return machine_image(bin_folder)


@pytest.fixture
def compose(stack, tmp_path):
    return UnderCompose(stack, tmp_path)


@pytest.fixture
def systemd(stack, tmp_path, machine):
    return UnderSystemd(stack, tmp_path, machine)


@pytest.fixture(params=["compose", "systemd"])
def sites(request):
    return request.getfixturevalue(request.param)


def watched(sites, node):
    """The programs that the node's Prometheus finds healthy."""
    reply = sites.fetch(
        node, f"http://{sites.made.hosts[node].monitor.prometheus}/api/v1/query?query=secbed_healthy==1"
    )
    found = json.loads(reply)["data"]["result"] if reply else []
    return {(series["metric"]["node"], series["metric"]["program"]) for series in found}


MAIL = """
    nodes: {alice: {role: dtn}, bob: {role: dtn}}
    links: [{between: [alice, bob]}]
"""


@pytest.mark.slow
def test_a_file_goes_by_dtn(compose, tmp_path):
    compose.deploy(write(tmp_path, MAIL), ["alice", "bob"], monitor="bob")
    compose.start()
    compose.soon("alice", "send", "bob", input=DATA)
    assert compose.soon("bob", "recv", "--timeout=60s") == DATA
    eventually(lambda: watched(compose, "bob") == {("alice", "dtn"), ("bob", "dtn")}, pause=1)


@slow
def test_keys_and_mail_outlast_a_second_run_of_every_step(sites, tmp_path):
    sites.deploy(write(tmp_path, MAIL), ["alice", "bob"])
    sites.start()
    public = sites.shell("bob", "cat", "bob.public")
    sites.node("bob", "stop")
    sites.soon("alice", "send", "bob", input=DATA)
    sites.start()
    assert sites.shell("bob", "cat", "bob.public") == public
    assert sites.soon("bob", "recv", "--timeout=60s") == DATA
    assert b"healthy" in sites.node("bob", "status")


@slow
def test_a_folder_is_served_through_ccvpn(sites):
    files = {"archive": sites.own_folder(AWKWARD), "alice": sites.own_folder("copies")}
    machines = ["near office alice", "far archive"]
    sites.deploy("ccvpn", machines, files=files, without=["bob"], without_attackers=True)
    sites.write("archive", f"{files['archive']}/reports/{AWKWARD}.pdf", DATA)
    sites.start()
    sites.soon("alice", "fetch", "archive", f"reports/{AWKWARD}.pdf", "--tries=5")
    assert sites.shell("alice", "cat", f"{files['alice']}/{AWKWARD}.pdf") == DATA
    sites.node("far", "reload")
    sites.shell("far", "sh", "-c", "echo nonsense >> config/templates/gateway.toml")
    assert b"gateway.toml" in sites.node("far", "reload", status=1)
    assert b"nonsense" not in sites.node(
        "far", "run", "cat", f"{sites.made.hosts['far'].places.state}/config/gateway.toml"
    )
    sites.soon("near", "health")
    eventually(lambda: watched(sites, "near") == {("near", "gateway")}, pause=1)
    listening = sites.shell("far", "ss", "-Hlntu").decode() if sites.manager == "systemd" else ""
    assert not {"0.0.0.0", "*", "[::]"} & {
        line.split()[4].rpartition(":")[0] for line in listening.splitlines()
    }


@slow
def test_a_folder_is_shared_by_torrent(sites):
    files = {"tracker": sites.own_folder("my photos"), "peer-1": sites.own_folder(AWKWARD)}
    sites.deploy("torrent-swarm", ["tracker", "peer-1"], set={"peers": 1}, without="origin", files=files)
    sites.write("tracker", f"{files['tracker']}/2026/a.jpg", DATA)
    sites.start()
    copy = f"{files['peer-1']}/my photos/2026/a.jpg"
    eventually(lambda: sites.shell("peer-1", "cat", copy, status=None) == DATA, pause=1)
    infohash = bytes.fromhex(sites.shell("peer-1", "cat", "config/peers/tracker/whitelist").decode())
    scrape = f"http://{sites.addresses['tracker']}:6969/scrape?info_hash={quote(infohash, safe='')}"

    def tracked():
        return sum(map(int, re.findall(rb"completei(\d+)e", sites.fetch("tracker", scrape) or b"")))

    eventually(lambda: tracked() == 2, pause=1)

    sites.write("tracker", f"{files['tracker']}/b.jpg", b"later")
    sites.node("tracker", "withdraw")
    sites.start("--replace")
    later = f"{files['peer-1']}/my photos/b.jpg"
    eventually(lambda: sites.shell("peer-1", "cat", later, status=None) == b"later", pause=1)


@slow
def test_a_credential_opens_a_door(systemd):
    options = {"issuer.scheme": "idemix", "issuer.revocable": 10}
    systemd.deploy("credentials", ["issuer", "door badge"], options=options)
    systemd.start()
    systemd.soon("badge", "get", "issuer")
    shown = systemd.soon("badge", "show", "door", "--disclose=role")
    assert json.loads(shown) == {"disclosed": {"role": "staff"}}
    systemd.node("issuer", "revoke", "badge")
    systemd.node("issuer", "start")
    eventually(lambda: not systemd.node("badge", "show", "door", "--disclose=role", status=None), pause=1)


@slow
def test_a_credential_admits_a_gateway(systemd):
    machines = ["agency", "medic tablet", "hospital records"]
    files = {"records": "/srv/records"}
    systemd.deploy("ccvpn-admission", machines, without="router", without_attackers=True, files=files)
    systemd.write("records", "/srv/records/chart", DATA)
    systemd.start()
    systemd.soon("medic", "get", "agency")
    systemd.soon("tablet", "fetch", "records", "chart", "--tries=5")
    assert systemd.node("tablet", "run", "cat", "chart") == DATA


@slow
def test_a_moderated_post_crosses_a_dtn(systemd):
    machines = ["authority", "alice", "shelter", "city", "bob"]
    systemd.deploy("ndn-over-dtn", machines, without="courier", options={"shelter.policy": "hold"})
    systemd.start()
    systemd.soon("alice", "post", "/relief/Shelter/safety", AWKWARD)
    systemd.node("shelter", "approve", "1")
    read = systemd.soon("bob", "follow", "/relief/Shelter/safety", "--from=oldest", "--count=1", "--json")
    assert AWKWARD in json.loads(read).values()
    systemd.soon("city", "health")
    systemd.node("shelter", "reload")


@slow
def test_routes_spread_by_distance_vector(compose, tmp_path):
    text = """
        nodes:
          reader: {role: ndn-traffic, with: {routing: dv}}
          middle: {role: ndn-forwarder, with: {routing: dv}}
          library: {role: ndn-traffic, with: {routing: dv, serves: /books}}
        links: [{line: [reader, middle, library]}]
    """
    files = {"library": compose.own_folder("books")}
    compose.deploy(write(tmp_path, text), ["reader", "middle", "library"], files=files, monitor="middle")
    compose.write("library", f"{files['library']}/one", DATA)
    compose.start()
    compose.soon("reader", "fetch", "library", "one", "--tries=5")
    assert compose.shell("reader", "cat", "files/one") == DATA


@slow
def test_a_users_role_gets_its_text_as_it_was_written(sites, tmp_path):
    role = """
        options: {motto: {type: text}}
        setup: [[sh, -c, 'head -c 16 /dev/urandom > secret && sha256sum secret > "$0"', "{public}/digest"]]
        programs:
          writer: {command: ["{here}/write.sh", "{motto}"], env: {MOTTO: "{motto}"}, control: false}
        deploy:
          commands: {recite: {help: Print the motto, command: [printf, "%s", "{motto}"]}}
    """
    motto = f"{AWKWARD}\n{{a}} \\"
    scenario = write(
        tmp_path, f"nodes: {{a: {{role: mine, with: {{motto: {json.dumps(motto)}}}}}}}", {"mine": role}
    )
    (tmp_path / "roles/write.sh").write_text(
        '#!/bin/sh\nprintf "%s|%s" "$1" "$MOTTO" > seen\nexec sleep 999\n'
    )
    sites.deploy(scenario, ["a"])
    sites.start()
    state = sites.made.hosts["a"].places.state
    assert sites.soon("a", "run", "cat", f"{state}/seen").decode() == f"{motto}|{motto}"
    assert sites.node("a", "recite").decode() == motto
    secret = sites.node("a", "run", "cat", f"{state}/secret")
    sites.node("a", "keys")
    assert sites.node("a", "run", "cat", f"{state}/secret") == secret


@slow
def test_a_users_image_is_built_on_its_host_and_runs_as_its_user(compose, tmp_path, monkeypatch):
    role = """
        image: ../app
        programs: {own: {command: [sh, -c, "echo $(cat /mark) $(id -u) > seen; exec sleep 999"], control: false}}
        deploy: {}
    """
    scenario = write(tmp_path, "nodes: {a: {role: mine}}", {"mine": role})
    (tmp_path / "app").mkdir()
    (tmp_path / "app/Dockerfile").write_text("FROM secbed-deploy\nCOPY mark /\n")
    (tmp_path / "app/mark").write_text("mine")
    monkeypatch.setenv("SUDO_UID", "4321")
    compose.stack.callback(call, "docker", "rmi", f"secbed-{compose.name}-a-own", status=None)
    compose.deploy(scenario, ["a"])
    compose.start()
    assert compose.soon("a", "run", "cat", f"{compose.made.hosts['a'].places.state}/seen") == b"mine 4321\n"


@slow
def test_the_debian_package_has_the_daemons_their_manuals_and_completions(machine):
    def inside(*command):
        return call("docker", "run", "--rm", "--network=none", machine, *command).decode()

    programs = {line for line in inside("dpkg", "-L", "secbed-daemons").splitlines() if "/bin/" in line}
    names = ["abc", "ccvpn", "dtn", "dv", "forwarder", "moderation", "torrent"]
    assert programs == {f"/usr/bin/secbed-{name}" for name in names}
    assert "forward secrecy" in " ".join(inside("man", "secbed-dtn-init").split())
    assert inside("fish", "-c", "complete -C 'secbed-ccvpn keyg'").startswith("keygen")
    completing = "COMP_WORDS=(secbed-dtn pi) COMP_CWORD=1; $(complete -p secbed-dtn | grep -oP '(?<=-F )\\S+') secbed-dtn pi secbed-dtn"
    loading = ". /usr/share/bash-completion/bash_completion; _completion_loader secbed-dtn"
    assert inside("bash", "-c", f"{loading}; {completing}; echo $COMPREPLY") == "ping\n"
    assert inside("zsh", "-c", "autoload compinit; compinit -u; echo $_comps[secbed-abc]") == "_secbed-abc\n"
