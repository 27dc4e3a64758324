"""configs/wireshark/secbed.lua under tshark: on the daemons' traffic, and on what no daemon would send."""

import hashlib
import json
import random
import struct
import subprocess
import zipfile
from collections import defaultdict

import pytest
import secbed as api
from dtn_nodes import NONE, Neighbour
from helpers import PATIENCE, record, write
from secbed.plan.compiler import Experiment
from secbed.results import pcap
from secbed.run.engines.choice import ENGINES

# One worker takes them all, since each would play the same fixture.
pytestmark = pytest.mark.xdist_group(__name__)

INFO = "_ws.col.Info"
OURS = ("ndn", "ndnlp", "moderation", "ccnx", "ccvpn", "sb_coding", "dtn_control")
NDN, CCNX, TORRENT, DTN = 6363, 9695, 6881, 4556
TUNNEL = """
      reader: {role: ccvpn-consumer, with: &face {protocol: $protocol, transport: $transport}}
      near: {role: ccvpn-gateway, with: {<<: *face, mode: $mode, inside: [reader], tunnels_to: [far]}}
      far: {role: ccvpn-gateway, with: {<<: *face, mode: $mode, inside: [archive], serves: [near]}}
      archive: {role: ccvpn-producer, with: {<<: *face, document: 20kB, signs_with: rsa-2048}}
"""
HEAD = "\n    params: {protocol: ccnx, transport: udp, mode: handshake}\n    nodes:" + TUNNEL
EVERYTHING = """\
      generator: {role: ndn-key-generator, with: {admits: [alice, government, mallory]}}
      alice: {role: ndn-peer, with: {identity: /wonderland/Alice, authority: generator}}
      government: {role: ndn-peer, with: {identity: /moderators/Government, authority: generator, moderates: [safety]}}
      mallory: {role: ndn-forger, with: {authority: generator}}
      tracker: {role: torrent-tracker, with: {size: 64KiB, block: 32KiB, generation: 2}}
      origin: {role: torrent-secure, with: {holds: 64KiB}}
      peer: {role: torrent-secure}
      rover: &dtn {role: dtn, with: {convergence: ltp, scheme: rsa}}
      earth: *dtn
    links:
      - {line: [reader, near, far, archive], capture: true}
      - {star: [generator, alice, mallory], hub: government, capture: true}
      - {mesh: [tracker, origin, peer], capture: true}
      - {between: [rover, earth], capture: true}
    timeline:
      - {at: 0s, node: reader, do: fetch, with: {from: archive}}
      - {at: 0s, node: alice, do: post, with: {group: &group /moderators/Government/safety, text: Safe, size: 3000B}}
      - {at: 0s, node: mallory, do: forge, with: {group: *group, victim: /wonderland/Alice, rate: 1/s, for: 1s}}
      - {at: 0s, node: origin, do: seed}
      - {at: 0s, node: peer, do: get}
      - {at: 0s, node: rover, do: send, with: {to: earth, size: 3kB, rate: 1/s, for: 1s}}
      - {at: 0s, node: earth, do: collect, with: {bundles: 1, for: 60s}}
"""


def dissect(file, *fields, options=(), script=pcap.DISSECTORS):
    """Each frame's fields, as lists. No frame may raise a Lua error."""
    wanted = [f"-e{name}" for name in (INFO, "_ws.lua.error", "_ws.expert.message", *fields)]
    command = ["tshark", "-n", f"-Xlua_script:{script}", "-r", file, "-Tjson", *wanted, *options]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=PATIENCE)
    assert (done.returncode, "Lua" in done.stderr) == (0, False), done.stderr
    frames = [defaultdict(list, frame["_source"]["layers"]) for frame in json.loads(done.stdout)]
    assert not {text for frame in frames if "_ws.lua.error" in frame for text in frame["_ws.expert.message"]}
    return frames


def well_formed(file, *fields, **options):
    faults = ["_ws.malformed", *(f"{name}.malformed" for name in OURS)]
    frames = dissect(file, *fields, *faults, **options)
    assert not [frame for frame in frames if frame.keys() & faults]
    return frames


def values(frames, field):
    return [value for frame in frames for value in frame[field]]


def having(frames, field, value):
    return [frame for frame in frames if value in frame[field]]


def ip_frame(protocol, segment, is_reply=False):
    ends = [bytes([10, 0, 0, 1]), bytes([10, 0, 0, 2])][:: -1 if is_reply else 1]
    header = struct.pack("!BBHIBBH4s4s", 0x45, 0, 20 + len(segment), 0, 64, protocol, 0, *ends)
    return bytes(12) + b"\x08\x00" + header + segment


def udp(port, payload, source=40000):
    return ip_frame(17, struct.pack("!HHHH", source, port, 8 + len(payload), 0) + payload)


def tcp(port, segments, source=40000):
    """`segments` are pairs of whether the server sends it, and the bytes."""
    sent = [1, 1]
    for is_reply, payload in segments:
        ports = [source, port][:: -1 if is_reply else 1]
        header = struct.pack("!HHIIBBHI", *ports, sent[is_reply], sent[not is_reply], 0x50, 0x18, 65535, 0)
        sent[is_reply] += len(payload)
        yield ip_frame(6, header + payload, is_reply)


@pytest.fixture
def capture(tmp_path):
    def capture(frames):
        records = (struct.pack("<IIII", 1, 0, len(frame), len(frame)) + frame for frame in frames)
        (tmp_path / "made.pcap").write_bytes(pcap.HEADER + b"".join(records))
        return tmp_path / "made.pcap"

    return capture


def tlv(kind, *values):
    value = b"".join(values)
    numbers = (bytes([n]) if n < 253 else struct.pack("!BH", 253, n) for n in (kind, len(value)))
    return b"".join(numbers) + value


def ccnx_tlv(kind, value):
    return struct.pack("!HH", kind, len(value)) + value


def data(name, content=b""):
    return tlv(6, tlv(7, tlv(8, name)), tlv(21, content), tlv(22, tlv(27, b"\0")), tlv(23, bytes(32)))


def fragment(sequence, index, count, piece, *fields):
    numbers = tlv(81, struct.pack("!Q", sequence % 2**64)), tlv(82, bytes([index])), tlv(83, bytes([count]))
    return tlv(100, *numbers, *fields, tlv(80, piece))


def coded(body, extension=1):
    return struct.pack("!IBB", 2 + len(body), 20, extension) + body


def announcing(extension):
    return coded(b"d1:md10:sb_coding1i%deee" % extension, 0)


def control_bundle(payload):
    """BPv7 without CRCs (RFC 9171, section 4)."""
    end = b"\x82\x01\x72//a/secbed-contact"
    primary = b"\x88\x07\x00\x00" + 3 * end + b"\x82\x01\x01\x01"
    return (
        b"\x9f" + primary + b"\x85\x01\x01\x00\x00\x59" + struct.pack("!H", len(payload)) + payload + b"\xff"
    )


def tcpcl(bundles):
    """A session without TLS (RFC 9174), in which the server sends the bundles."""
    init = struct.pack("!BHQQH", 7, 0, 1 << 24, 1 << 24, 8) + b"dtn://a/" + bytes(4)
    opening = [(is_reply, part) for part in (b"dtn!\4\0", init) for is_reply in (False, True)]
    transfers = [(True, struct.pack("!BBQIQ", 1, 3, n, 0, len(it)) + it) for n, it in enumerate(bundles)]
    return tcp(DTN, opening + transfers)


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    """Gives a link's capture, from one trial of every system."""
    folder = tmp_path_factory.mktemp("traffic")
    pcap.write(record(write(folder, HEAD + EVERYTHING)), folder, "trial")
    pcap.write_dissectors(folder)
    return lambda link: folder / f"trial.{link}.pcap"


def test_a_fragmented_post_and_its_receipt_are_read_with_a_copy_of_the_script(traffic):
    file = traffic("alice.government")
    own = ["publisher", "group", "hops", "body", "receipt", "kind"]
    fields = ["ndn.name", "ndn.signature_type", "ndnlp.fragment_in", "udp.length"]
    script = file.with_name("secbed.lua")
    frames = well_formed(file, *fields, *(f"moderation.{name}" for name in own), script=script)
    post, moderated = (having(frames, "moderation.hops", hops)[0] for hops in "01")
    for frame in (post, moderated):
        assert frame["moderation.publisher"] == ["/wonderland/Alice"]
        assert frame["moderation.group"] == ["/moderators/Government/safety"]
        assert frame["moderation.kind"] == ["0"]
        body = bytes.fromhex(frame["moderation.body"][0])
        assert (body[:4], len(body)) == (b"Safe", 3000)
        first, _, _ = frame["ndnlp.fragment_in"]
        assert frames[int(first) - 1][INFO] == ["Fragment 1 of 3"]
    assert max(map(int, values(frames, "udp.length"))) <= 1472 + 8
    assert post[INFO][0].startswith("Interest /moderators/Government/safety/32=submit/v=")
    assert post["ndn.name"][1].startswith("/wonderland/Alice/safety/moderators/Government/seq=")
    assert moderated[INFO][0].endswith(", receipt, moderated message by /wonderland/Alice")
    assert (moderated["moderation.receipt"], moderated["ndn.signature_type"]) == (["0"], ["0", "201"])


def test_a_forgery_is_refused_with_its_reason(traffic):
    frames = well_formed(traffic("government.mallory"), options=["-Y", 'moderation.refusal == "signature"'])
    assert frames[0][INFO][0].endswith(", receipt, refused: signature")


def test_ccnx_content_has_its_chunks_and_signature(traffic):
    fields = ["ccnx.type", "ccnx.name", "ccnx.end_chunk", "ccnx.algorithm", "ccnx.signature", "ccnx.payload"]
    frames = well_formed(traffic("archive.far"), *fields, "ccvpn")
    chunks = {frame["ccnx.name"][0]: frame for frame in having(frames, "ccnx.type", "1")}
    sizes = {name: len(frame["ccnx.payload"][0]) // 2 for name, frame in chunks.items()}
    assert sizes == {
        f"/private/archive/document/Chunk={n}": size for n, size in enumerate([8000, 8000, 4000])
    }
    for frame in chunks.values():
        assert (frame["ccnx.end_chunk"], frame["ccnx.algorithm"]) == (["2"], ["5"])
        assert len(frame["ccnx.signature"][0]) == 2 * 256
    assert not values(frames, "ccvpn")


def test_a_tunnel_shows_its_handshake_and_no_private_name(traffic):
    fields = ["ccnx.name", "ccnx.payload", "ccvpn.request", "ccvpn.reply", "ccvpn.tag", "ccvpn.nonce"]
    frames = well_formed(traffic("far.near"), *fields, "ccvpn.offer", "ccvpn.grant")
    assert [len(values(frames, f"ccvpn.{it}")[0]) // 2 for it in ("offer", "grant")] == [1208, 1136]
    assert set(values(frames, "ccvpn.request")) == {"2", "3"}
    assert set(values(frames, "ccvpn.reply")) >= {"1", "2"}
    assert {name.partition("=")[0] for name in values(frames, "ccnx.name")} == {"/gateway/far/IPID"}
    for frame in having(frames, "ccvpn.request", "2"):
        [payload] = frame["ccnx.payload"]
        digest = hashlib.sha256(bytes.fromhex(payload)).hexdigest()
        assert frame["ccnx.name"] == [f"/gateway/far/IPID={digest}"]
        assert frame[INFO] == [f"Interest /gateway/far/IPID={digest[:8]}..., CCVPN Session Interest"]
        assert (frame["ccvpn.tag"], frame["ccvpn.nonce"]) == ([payload[2:34]], [payload[34:58]])


def test_coded_chunks_are_followed_across_segments(traffic):
    fields = ["sb_coding.kind", "sb_coding.coefficients", "sb_coding.data", "bittorrent.info_hash"]
    frames = well_formed(traffic("origin.peer"), *fields, options=["-otcp.reassemble_out_of_order:TRUE"])
    assert set(values(frames, "sb_coding.kind")) >= {"0", "1", "2", "5", "8"}
    assert {len(it) // 2 for it in values(frames, "sb_coding.coefficients")} == {2 * 32}
    # Two blocks of 32 KiB, in elements that hold 31 bytes and take 32.
    assert len("".join(values(frames, "sb_coding.data"))) // 2 == 2 * 32 * -(-32768 // 31)
    assert len(set(values(frames, "bittorrent.info_hash"))) == 1
    infos = " ".join(values(frames, INFO))
    assert "Coded Offer 0 of generation 0" in infos
    assert "Continuation" not in infos


def test_signed_ltp_gives_up_its_bundle(traffic):
    fields = ["ltp.type", "secbed_ltp.signature", "bpv7.primary.dst_uri", "bpsec.asb.ctxid"]
    frames = well_formed(traffic("earth.rover"), *fields, options=["-Y", "ltp && !icmp"])
    assert set(values(frames, "bpv7.primary.dst_uri")) == {"dtn://earth/inbox"}
    assert set(values(frames, "bpsec.asb.ctxid")) == {"32512"}
    assert [len(it) // 2 for it in values(frames, "secbed_ltp.signature")] == [64] * len(frames)
    assert "Protocol Error" not in values(frames, INFO)


CONTROL = {
    "Summary (2)": b"\1\1" + bytes(32),
    "Known keys (1)": b"\1\2" + bytes(16),
    "Key": b"\1\3{}",
    "No copies": b"\1\4",
    "Offer (1)": b"\1\5" + bytes(32),
    "Answer (1)": b"\1\6" + bytes(16) + b"\2",
    "Receipts (1)": b"\1\7" + bytes(16) + struct.pack("!Q", 77) + bytes(96),
    "Predictabilities (1)": b"\1\x08" + bytes(16) + b"\xc0\0",
    "Copies (1)": b"\1\x09" + bytes(16) + struct.pack("!I", 4),
}


def test_control_bundles_from_a_daemon_and_of_every_kind(make, capture):
    node = make("alice", NONE).start("--routing=epidemic")
    node.send("dtn://far/inbox", b"held", "--plain")
    with Neighbour(node, "dtn://courier/") as neighbour:
        summary = neighbour.take()
    bundles = [summary, *map(control_bundle, CONTROL.values())]
    numbers = {"answer": "2", "expiry": "77", "predictability": "49152", "copies": "4"}
    fields = [f"dtn_control.{name}" for name in ("id", *numbers)]
    frames = well_formed(capture(tcpcl(bundles)), *fields, options=["-Y", "dtn_control"])
    summaries = [info.partition("Control: ")[2].partition(",")[0] for info in values(frames, INFO)]
    assert summaries == ["Summary (1)", *CONTROL]
    assert bytes.fromhex(frames[0]["dtn_control.id"][0]) in summary
    assert {name: "".join(values(frames, f"dtn_control.{name}")) for name in numbers} == numbers


@pytest.mark.parametrize("passes", [[], ["-2"]], ids=["one pass", "two passes"])
def test_fragments_join_in_any_order_and_keep_to_their_face(capture, passes):
    one, other = tlv(5, tlv(7, tlv(8, b"one"))), data(b"other")
    frames = [
        udp(NDN, fragment(0, 1, 2, one[4:])),
        udp(NDN, fragment(-1, 0, 2, other[:4]), source=40001),
        udp(NDN, fragment(0, 1, 2, one[4:])),
        udp(NDN, fragment(-1, 0, 2, one[:4], tlv(800, tlv(801, bytes([150]))))),
        udp(NDN, fragment(0, 1, 2, other[4:]), source=40001),
        udp(NDN, fragment(9, 2, 2, b"x")),
    ]
    found = dissect(capture(frames), "ndnlp.reassembled_in", options=passes)
    assert values(found, INFO) == [
        *["Fragment 2 of 2", "Fragment 1 of 2", "Fragment 2 of 2"],
        *["Nack (NoRoute) of Interest /one", "Data /other", "[malformed]"],
    ]
    assert values(found, "ndnlp.reassembled_in") == (["4", "5", "4"] if passes else [])


def test_streams_are_cut_into_packets_wherever_segments_end(capture):
    message = ccnx_tlv(1, ccnx_tlv(0, ccnx_tlv(1, b"a b") + ccnx_tlv(5, b"\1\0")))
    returned = struct.pack("!BBHBBBB", 1, 2, 8 + len(message), 9, 1, 0, 8) + message
    streams = {NDN: data(b"a", bytes(300)) + data(b"b"), CCNX: 2 * returned}
    cuts = [(port, stream, cut) for port, stream in streams.items() for cut in (1, 3, 20, len(stream) - 1)]
    frames = [
        frame
        for number, (port, stream, cut) in enumerate(cuts)
        for frame in tcp(port, [(False, stream[:cut]), (False, stream[cut:])], 40000 + number)
    ]
    found = well_formed(capture(frames), "ndn.name", "ccnx.name", "ccnx.return_code")
    assert values(found, "ndn.name") == 4 * ["/a", "/b"]
    assert values(found, "ccnx.name") == 8 * ["/a%20b/Chunk=256"]
    assert "Interest Return (no route) /a%20b/Chunk=256" in found[-1][INFO][0]


def test_the_coding_extension_has_the_number_that_its_receiver_chose(capture):
    busy = b"\4" + struct.pack("!II", 7, 3)
    segments = [
        (False, announcing(5)),
        (True, announcing(9)),
        (False, coded(busy, 5)),
        (False, coded(busy, 9)),
    ]
    found = well_formed(capture(tcp(TORRENT, segments)), "sb_coding.rank")
    assert [frame["sb_coding.rank"] for frame in found] == [[], [], [], ["3"]]
    assert found[-1][INFO][0].strip() == "Coded Busy 7 at rank 3"


def test_nesting_is_bounded(capture):
    packet = data(b"core")
    for _ in range(1000):
        packet = data(b"shell", packet)
    [frame] = dissect(capture([udp(NDN, packet)]), "ndn.name")
    assert frame["ndn.name"] == 8 * ["/shell"]
    assert frame["_ws.expert.message"] == ["Packets are nested too deeply"]


def ndn_elements(wire):
    while wire:
        numbers = []
        for _ in range(2):
            start, stop = (1, 3) if wire[0] == 253 else (0, 1)
            numbers, wire = [*numbers, int.from_bytes(wire[start:stop])], wire[stop:]
        yield numbers[0], wire[: numbers[1]]
        wire = wire[numbers[1] :]


def ccnx_elements(wire):
    while wire:
        kind, length = struct.unpack_from("!HH", wire)
        yield kind, wire[4 : 4 + length]
        wire = wire[4 + length :]


def spoil(rng, wire):
    at = rng.randrange(len(wire) + 1) if rng.random() < 0.3 else rng.randrange(min(len(wire), 120) + 1)
    noise = rng.choice([b"\0", b"\xff", b"\xfd", b"\xff" * 9, rng.randbytes(rng.randrange(1, 10))])
    return rng.choice([wire[:at], wire[:at] + noise + wire[at + len(noise) :], noise, b""])


def spoil_inside(rng, wire, elements, put):
    """Keeps the lengths around the damage right, so that it reaches the inner dissectors."""
    try:
        parts = list(elements(wire))
    except (IndexError, struct.error):
        parts = []
    if not parts or b"".join(put(*part) for part in parts) != wire or rng.random() < 0.1:
        return spoil(rng, wire)
    index = rng.randrange(len(parts))
    kind, value = parts[index]
    spoilt = [(kind, spoil_inside(rng, value, elements, put))]
    parts[index : index + 1] = rng.choices([spoilt, [], 2 * [(kind, value)]], [8, 1, 1])[0]
    return b"".join(put(*part) for part in parts)


def spoilt_frames(rng, samples, count):
    announced = [(False, announcing(1)), (True, announcing(1))]
    for number in range(count):
        [wire] = rng.choices(samples["ndn"], [min(len(it), 500) for it in samples["ndn"]])
        yield udp(NDN, spoil_inside(rng, wire, ndn_elements, tlv))
        yield from tcp(NDN, [(False, spoil(rng, wire)), (False, wire[:50])], 20000 + number)
        wire = rng.choice(samples["ccnx"])
        body = spoil_inside(rng, wire[wire[7] :], ccnx_elements, ccnx_tlv)
        yield udp(CCNX, wire[:2] + struct.pack("!H", wire[7] + len(body)) + wire[4 : wire[7]] + body)
        yield udp(CCNX, spoil(rng, wire))
        yield from tcp(CCNX, [(False, spoil(rng, wire))], 20000 + number)
        yield udp(DTN, spoil(rng, rng.choice(samples["ltp"])))
        yield udp(DTN, control_bundle(spoil(rng, rng.choice(list(CONTROL.values())))))
        message = coded(bytes([rng.randrange(10)]) + rng.randbytes(rng.choice([0, 3, 4, 8, 9, 39, 72])))
        yield from tcp(TORRENT, [*announced, (False, message), (False, spoil(rng, message))], 20000 + number)


def whole_packets(files):
    """The datagrams of each protocol, and NDN's packets once reassembled."""
    samples = defaultdict(list)
    for file in files:
        frames = dissect(file, "udp.payload", "udp.dstport", "ndnlp.fragment", "ndnlp.fragment_in", "icmp")
        for frame in frames:
            if frame["udp.payload"] and not frame["icmp"]:
                wire = bytes.fromhex(frame["udp.payload"][0])
                pieces = [frames[int(n) - 1]["ndnlp.fragment"][0] for n in frame["ndnlp.fragment_in"]]
                kind = "ltp" if frame["udp.dstport"] == [str(DTN)] else "ccnx" if wire[0] == 1 else "ndn"
                samples[kind].append(bytes.fromhex("".join(pieces)) or wire)
    return samples


@pytest.mark.parametrize("count", [150, pytest.param(5000, marks=pytest.mark.slow)])
def test_truncations_and_garbage_are_marked_and_raise_no_error(traffic, capture, count):
    links = ["alice.government", "government.mallory", "archive.far", "far.near", "earth.rover"]
    frames = spoilt_frames(random.Random(count), whole_packets(map(traffic, links)), count)
    faults = [f"{name}.malformed" for name in ("ndn", "ccnx", "sb_coding", "dtn_control")]
    found = dissect(capture(frames), *faults)
    assert all(values(found, fault) for fault in faults)


def test_damage_inside_a_sound_packet_is_named(capture):
    challenge = tlv(6, tlv(7, tlv(2, bytes(32))), tlv(21, b"\3\x10"), tlv(22, tlv(27, bytes([200]))))
    misnamed = data(b"short", tlv(129, b"\1") + tlv(141))
    found = dissect(capture(udp(NDN, wire) for wire in (challenge, misnamed)))
    assert found[0][INFO] == ["Data /params-sha256=00000000..., CCVPN Challenge [malformed]"]
    assert values(found, "_ws.expert.message") == [
        "The message has the wrong length",
        "The name does not fit the stamps",
    ]


@pytest.mark.slow
def test_babels_multicast_is_captured(tmp_path):
    text = """
        nodes: {a: {role: probe}, b: {role: probe}, r: {role: router}}
        routing: babel
        links: [{line: [a, r, b], capture: true}]
        timeline: [{at: 0s, node: a, do: ping, with: {to: b, for: 3s}}]
    """
    pcap.write(record(write(tmp_path, text)), tmp_path, "trial")
    for link in ("a.r", "b.r", "r"):
        frames = well_formed(
            tmp_path / f"trial.{link}.pcap", "eth.src", options=["-Y", "babel && eth.ig == 1"]
        )
        assert len(set(values(frames, "eth.src"))) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("protocol", "transport", "mode", "requests"),
    [
        ("ndn", "udp", "handshake", {"2", "3"}),
        ("ndn", "tcp", "public-key", {"1"}),
        ("ccnx", "tcp", "shared-key", {"2", "4"}),
    ],
)
def test_tunnels_of_each_mode_format_and_transport(tmp_path, protocol, transport, mode, requests):
    rest = """\
    links: [{line: [reader, near, far, archive], capture: true}]
    timeline: [{at: 0s, node: reader, do: fetch, with: {from: archive}}]
    """
    settings = {"protocol": protocol, "transport": transport, "mode": mode}
    pcap.write(record(write(tmp_path, HEAD + rest), settings=settings), tmp_path, "trial")
    frames = well_formed(tmp_path / "trial.far.near.pcap", "ccvpn.request", "ccvpn.reply", f"{protocol}.name")
    assert set(values(frames, "ccvpn.request")) == requests
    assert "1" in values(frames, "ccvpn.reply")
    assert {name.rpartition("/")[0] for name in values(frames, f"{protocol}.name")} == {"/gateway/far"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ndn-groups", {"moderation.hops": "2", "moderation.refusal": "18", "ndnlp.nack_reason": "100"}),
        ("ccvpn-admission", {"ccvpn.request": "6"}),
    ],
)
def test_shipped_scenarios_are_well_formed(tmp_path, name, expected):
    plan = Experiment(name, short=True).check()[0]
    directions = [direction.model_copy(update={"capture": True}) for direction in plan.directions]
    trial = ENGINES["local"].play_once(plan.model_copy(update={"directions": directions}), lambda _: None)
    pcap.write(trial, tmp_path, name)
    frames = [frame for file in tmp_path.glob("*.pcap") for frame in well_formed(file, *expected)]
    assert all(having(frames, field, value) for field, value in expected.items())


@pytest.mark.slow
def test_the_script_survives_resuming_and_stays_out_of_artifacts(tmp_path):
    text = """
        nodes: {a: {role: probe}, b: {role: probe}}
        links: [{between: [a, b], capture: true}]
        timeline: [{at: 0s, node: a, do: ping, with: {to: b}}]
    """
    scenario, results, artifact = write(tmp_path, text), tmp_path / "results", tmp_path / "packed.zip"
    for repeat in (1, 2):
        api.run(scenario, results, repeat=repeat, engine="local")
    captures = [f"captures/variant-1-trial-{number}.a.b.pcap" for number in (1, 2)]
    assert (results / "captures/secbed.lua").read_bytes() == pcap.DISSECTORS.read_bytes()
    api.pack(results, artifact)
    assert api.verify(artifact).ok
    with zipfile.ZipFile(artifact) as files:
        assert [name for name in files.namelist() if name.startswith("captures/")] == captures
        files.extractall(tmp_path / "unpacked")
    api.report(tmp_path / "unpacked")
    assert (tmp_path / "unpacked/captures/secbed.lua").read_bytes() == pcap.DISSECTORS.read_bytes()
