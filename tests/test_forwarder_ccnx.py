"""secbed-forwarder as an RFC 8569 forwarder, with packets laid out by hand."""

import socket
import time
from contextlib import ExitStack
from hashlib import sha256

import pytest
from helpers import PATIENCE
from named_data import Daemon, ccnx_content, ccnx_interest, ccnx_return, tlv, udp


class Network:
    """A consumer, the forwarder, and a producer of /p."""

    def __init__(self, stack, folder, program):
        self.producer = udp(stack)
        route = f"--route=ccnx:/p=udp://127.0.0.1:{self.producer.getsockname()[1]}"
        listen = ["--listen=ccnx+udp://127.0.0.1:0", "--listen=ccnx+tcp://127.0.0.1:0"]
        self.forwarder = Daemon(stack, folder, program, *listen, route)
        self.producer.connect(("127.0.0.1", self.forwarder.ports[0]))
        self.consumer, self.stack = udp(stack, self.forwarder.ports[0]), stack

    def from_producer(self, interest, *answers):
        """What the consumer gets when the Interest reaches the producer and that sends `answers`."""
        self.consumer.send(interest)
        assert self.producer.recv(65535) == interest[:4] + bytes([interest[4] - 1]) + interest[5:]
        for answer in answers:
            self.producer.send(answer)
        return self.consumer.recv(65535)

    def from_forwarder(self, interest):
        self.consumer.send(interest)
        return self.consumer.recv(65535)


@pytest.fixture
def net(bin_folder, tmp_path):
    with ExitStack() as stack:
        yield Network(stack, tmp_path, bin_folder / "secbed-forwarder")


def signed(path, key_id):
    return ccnx_content(path, b"x", trailer=tlv(3, tlv(5, tlv(9, tlv(1, key_id)))) + tlv(4, bytes(256)))


def test_names_match_exactly_and_unknown_tlvs_pass_untouched(net):
    interest = ccnx_interest("/p/a", tlv(0x1234, b"field"), headers=tlv(0x1001, b"header"))
    content = ccnx_content("/p/a", bytes(60_000), tlv(0x1235, b"field"))
    assert net.from_producer(interest, ccnx_content("/p/a/longer", b""), content) == content
    assert net.from_forwarder(interest) == content


def test_a_key_restriction_selects_the_signer_and_is_never_met_from_the_cache(net):
    interest, good = ccnx_interest("/p/a", tlv(2, tlv(1, b"k" * 32))), signed("/p/a", b"k" * 32)
    for _ in range(2):
        assert net.from_producer(interest, ccnx_content("/p/a", b""), signed("/p/a", b"e" * 32), good) == good


@pytest.mark.parametrize("path", ["/p/a", None])
def test_a_hash_restriction_selects_one_object_and_is_met_from_the_cache(net, path):
    good = ccnx_content(path, b"good")
    interest = ccnx_interest("/p/a", tlv(3, tlv(1, sha256(good[8:]).digest())))
    assert net.from_producer(interest, ccnx_content(path, b"evil"), good) == good
    assert net.from_forwarder(interest) == good


def test_an_expired_object_is_not_served_from_the_cache(net):
    content = ccnx_content("/p/a", b"old", tlv(6, int(time.time() * 1000 + 100).to_bytes(8)))
    assert net.from_producer(ccnx_interest("/p/a"), content) == content
    time.sleep(0.3)
    fresh = ccnx_content("/p/a", b"new")
    assert net.from_producer(ccnx_interest("/p/a"), fresh) == fresh


@pytest.mark.parametrize(
    ("interest", "code"),
    [
        (ccnx_interest("/elsewhere"), 1),
        (ccnx_interest("/p/a", hops=0), 2),
        (ccnx_interest("/p/a", hops=1), 2),
        (ccnx_interest("/p/a", tlv(3, tlv(2, bytes(64)))), 8),
    ],
    ids=["no route", "no hops", "last hop", "sha-512"],
)
def test_an_interest_that_cannot_go_on_is_returned(net, interest, code):
    assert net.from_forwarder(interest) == ccnx_return(interest, code)


def test_a_return_is_passed_down_with_its_code(net):
    interest = ccnx_interest("/p/a")
    assert net.from_producer(interest, ccnx_return(interest, 7)) == ccnx_return(interest, 7)


def test_a_stream_is_cut_by_packet_length_and_a_retransmission_is_forwarded(net):
    stream = net.stack.enter_context(
        socket.create_connection(("127.0.0.1", net.forwarder.ports[1]), PATIENCE)
    )
    stream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in ccnx_interest("/p/a") * 2:
        stream.send(bytes([byte]))
    assert [net.producer.recv(100) for _ in range(2)] == [ccnx_interest("/p/a", hops=31)] * 2
    net.producer.send(content := ccnx_content("/p/a", b"x"))
    assert stream.recv(100) == content


def test_malformed_packets_get_no_reply(net):
    interest = ccnx_interest("/elsewhere")
    for length in range(len(interest)):
        net.consumer.send(interest[:length])
    assert net.from_forwarder(interest) == ccnx_return(interest, 1)
    assert net.forwarder.metric("forwarder_drops_total", reason="malformed") == len(interest)


def test_a_flood_of_new_addresses_shuts_out_neither_old_nor_new_peers(net):
    interest, target = ccnx_interest("/elsewhere"), ("127.0.0.1", net.forwarder.ports[0])
    for number in range(5000):
        with socket.socket(type=socket.SOCK_DGRAM) as stranger:
            stranger.bind((f"127.1.{number // 250}.{1 + number % 250}", 0))
            stranger.sendto(b"x", target)
        if number % 100 == 0:
            assert net.from_forwarder(interest) == ccnx_return(interest, 1)
    net.consumer = udp(net.stack, target[1])
    assert net.from_producer(ccnx_interest("/p/a"), content := ccnx_content("/p/a", b"x")) == content
    assert net.forwarder.metric("face_faults_total", reason="too_many_faces") > 900
