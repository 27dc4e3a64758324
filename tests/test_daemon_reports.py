"""What the DTN node and the forwarder report for the console."""

import json
import subprocess

import named_data as nd
import pytest
from dtn_nodes import INBOX
from helpers import PATIENCE, eventually


@pytest.fixture
def reports(monkeypatch, tmp_path):
    """The details of one series, from all programs that the test starts."""
    file = tmp_path / "samples"
    for name, value in {"SECBED_INSPECT": "1", "SECBED_SAMPLES": str(file), "SECBED_ACTION": "a"}.items():
        monkeypatch.setenv(name, value)

    def reports(series, **wanted):
        samples = map(json.loads, file.read_text().split("\n")[:-1])
        details = [it["detail"] for it in samples if it["series"] == f"inspect/{series}"]
        return [it for it in details if it.items() >= wanted.items()]

    return reports


@pytest.mark.parametrize("scheme", ["puncturable", "rsa"])
def test_the_thief_reads_a_delivered_message_only_without_forward_secrecy(make, reports, tmp_path, scheme):
    alice, thief, bob = make("alice", "--scheme=rsa"), make("thief"), make("bob", f"--scheme={scheme}")
    bob.start(lab=True)
    thief.start(bob.peer, f"--record={tmp_path / 'copies'}", lab=True)
    alice.start(thief.peer, "--route=default=thief", lab=True)
    name = alice.do("send", INBOX, data=b"Meet at noon").decode().strip()
    assert bob.collect(1) == [b"Meet at noon"]
    eventually(lambda: reports("packet", verdict="for this node; its source's signature verifies"))
    if scheme == "puncturable":
        eventually(
            lambda: [it for it in reports("strip") if "puncture" in it["title"] and "1" in it["cells"]]
        )
    bob.kill()
    loot = [f"--loot={bob.state}", f"--recorded={tmp_path / 'copies'}", f"--trust={bob.key.parent}"]
    read = [f"{bob.binary}-lab", "theft", "read", "--service=inbox", *loot]
    subprocess.run(read, check=True, timeout=PATIENCE)

    for party in ("sender", "receiver"):
        assert [it["text"] for it in reports("message", id=name, party=party)] == ["Meet at noon"]
    copied, tried = reports("message", id=name, party="eavesdropper")
    assert not copied["readable"]
    assert tried["text"] == ("Meet at noon" if scheme == "rsa" else copied["text"])
    assert "noon" not in str(reports("packet"))


def test_a_forwarder_decodes_what_crosses_its_links_and_says_why_it_drops(
    reports, stack, tmp_path, bin_folder
):
    listeners = [f"--listen={protocol}+udp://127.0.0.1:0" for protocol in ("ndn", "ccnx")]
    forwarder = nd.Forwarder(stack, tmp_path / "f", bin_folder, *listeners)
    producer, (ndn, ccnx) = forwarder.app(stack), (nd.udp(stack, port) for port in forwarder.ports)
    producer.register("/a")
    ndn.send(nd.ndn_interest("/a/b"))
    producer.receive()
    producer.send(nd.ndn_data("/a/b", b"hello"))
    [data] = eventually(lambda: reports("packet", kind="Data"))
    assert data["fate"] == "sent" and data["fields"][:2] == [["name", "/a/b"], ["content", "hello"]]
    assert data["peer"].endswith(f":{ndn.getsockname()[1]}")

    ccnx.send(nd.ccnx_interest("/nobody"))
    [dropped] = eventually(lambda: reports("packet", fate="dropped"))
    assert (dropped["fields"], dropped["verdict"]) == (
        [["name", "ccnx:/nobody"]],
        "no route leads to its name",
    )
