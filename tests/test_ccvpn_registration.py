"""Gateways that register their own prefixes with NDN forwarders."""

from contextlib import ExitStack

import pytest
from helpers import eventually
from named_data import Forwarder, udp
from test_ccvpn import LOOPBACK, Lab


class Domains(Lab):
    def forwarder(self, name, *flags):
        return Forwarder(self.stack, self.folder / name, self.bin_folder, "--cache=0", *flags)

    def far_at(self, forwarder):
        text = f"""
            [serve]
            name = "/far"
            register = "{forwarder}"
            routes = {{ "/office" = "{self.uri(self.producer())}" }}
            allow = ["{self.keys["a"]}"]
        """
        return self.gateway("far", "b", text)


@pytest.fixture
def lab(bin_folder, tmp_path):
    with ExitStack() as stack:
        lab = Domains(stack, tmp_path, bin_folder)
        lab.protocol = "ndn"
        yield lab


def test_both_gateways_register_again_after_restarts_and_follow_a_reload(lab):
    inside, public = (f"unix://{lab.folder / name / 's'}" for name in ("in", "out"))
    far, content, uplink = lab.far_at(public), lab.publish(20_000), udp(lab.stack)
    text = f"""
        [inside]
        register = "{inside}"
        [[tunnel]]
        prefixes = ["/office/report"]
        gateway = "/far"
        via = "{public}"
        public_key = "{lab.keys["b"]}"
        keepalive_seconds = 0.5
    """
    near = lab.gateway("near", "a", text, workers=2)
    # The default route is as cheap as the gateway's, so only capture keeps private names off it.
    default = f"--route=ndn:/=udp://{LOOPBACK}:{uplink.getsockname()[1]}"
    forwarders = []
    for _ in range(2):
        for forwarder in forwarders:
            forwarder.kill()
        for gateway, prefix in [(near, "/office/report"), (far, "/far")]:
            eventually(lambda g=gateway, p=prefix: f"{p} is not registered" in lab.ask(g, "health").stderr)
        forwarders = [lab.forwarder("in", default), lab.forwarder("out")]
        eventually(lambda: lab.is_healthy(near) and lab.is_healthy(far))
        assert lab.get(inside, "report") == content
    uplink.setblocking(False)
    with pytest.raises(BlockingIOError):
        uplink.recv(9000)

    memo = lab.publish(10, "memo")
    lab.edit("near", "/office/report", "/office/memo")
    lab.edit("near", '"/far"', '"/moved"')
    lab.edit("far", '"/far"', '"/moved"')
    assert [lab.ask(each, "reload").returncode for each in (far, near)] == [0, 0]
    eventually(lambda: lab.is_healthy(near) and lab.is_healthy(far))
    assert [it["prefix"] for it in lab.status(near)["registrations"]] == ["/office/memo"]
    assert lab.get(inside, "memo") == memo
    assert "no answer" in lab.get(inside, "report", "--tries=1")
    assert b"report" in uplink.recv(9000)


@pytest.mark.slow
def test_a_remote_forwarder_must_allow_it_and_is_asked_again_after_a_silent_restart(lab):
    router = lab.forwarder("router", f"--listen=ndn+{lab.uri()}")
    far, content = lab.far_at(uri := lab.uri(router)), lab.publish(10)
    near = lab.near(router)
    eventually(lambda: "--localhop-registration" in lab.ask(far, "health").stderr)
    eventually(lambda: "returns its requests: no route" in lab.ask(near, "health").stderr)
    for _ in range(2):
        router.kill()
        router = lab.forwarder("router", f"--listen=ndn+{uri}", "--localhop-registration=true")
        eventually(lambda: lab.get(near) == content)
        assert lab.is_healthy(far)
