"""`secbed import` of other emulators' topologies, and of simulators' movement and settings."""

import gzip
import json
import random
from pathlib import Path

import pytest
from helpers import record, write
from secbed.common.errors import BadInput
from secbed.importers.convert import Request, convert
from secbed.plan.compiler import Experiment
from secbed.plan.model import Act
from secbed.results.summary import summarise

pytestmark = pytest.mark.quick

GML = """Creator "x [ y"
graph [
  # a comment
  node [ id 0 label "S&#227;o Paulo" Latitude 0 Longitude 0 graphics [ x 1 ] ]
  node [ id 1 label "Pole" Latitude 90 Longitude 1.0E1 ]
  node [ id 2 label "Pole" ]
  edge [ source 0 target 1 LinkSpeedRaw 1000000.0 ]
  edge [ source 1 target 0 LinkLabel "E1" ]
  edge [ source 1 target 2 ]
]
"""
CONTAINERLAB = """name: lab
topology:
  defaults: {kind: linux}
  groups: {switches: {kind: ovs-bridge}}
  nodes:
    r1: {kind: nokia_srlinux}
    a:
    b:
    far:
    br: {kind: bridge}
    ovs: {group: switches}
  links:
    - endpoints: ["r1:ethernet-1/1", "br:p1"]
    - endpoints: ["a:eth1", "br:p2"]
    - endpoints: ["br:p3", "ovs:p1"]
    - endpoints: ["ovs:p2", "b:eth1"]
    - {type: veth, mtu: 9000, endpoints: [{node: r1, interface: e2}, {node: far, interface: eth1}]}
    - endpoints: ["a:eth2", "host:a-eth2"]
    - {type: macvlan, endpoint: {node: b, interface: eth2}, host-interface: eth0}
"""
KATHARA = """LAB_DESCRIPTION="A LAN [0]=behind a router"
r1[0]="A"
r1[1]=B  # uplink
r1[image]="kathara/frr"
a[0]='A/00:00:00:00:00:01'
b[0]="A"
b[1]="stub"
far[0]="B"
"""
CORE = """<scenario name="x">
<networks>
  <network id="8" name="sw" type="SWITCH"/><network id="9" name="air" type="WIRELESS_LAN"/>
  <network id="7" name="eth0" type="RJ45"/>
</networks>
<devices>
  <device id="1" name="a"><position x="0" y="0"/></device>
  <device id="2" name="b"><position x="60" y="80"/></device>
  <device id="3" name="c"><position x="0" y="101"/></device>
  <device id="4" name="d"><position x="500" y="0"/></device>
</devices>
<links>
  <link node1="9" node2="1"/><link node1="9" node2="2"/><link node1="3" node2="9"/><link node1="7" node2="1"/>
  <link node1="8" node2="1"><options delay="1000" bandwidth="2000000" loss="10.0"/></link>
  <link node1="8" node2="4"><options delay="500" bandwidth="0" loss="10.0" dup="5" jitter="100"/></link>
  <link node1="3" node2="4"><options bandwidth="64000" unidirectional="1"/></link>
  <link node1="4" node2="3"><options bandwidth="8000" delay="7000" unidirectional="1"/></link>
</links>
<mobility_configurations><mobility_configuration node="9" model="basic_range">
  <configuration name="range" value="100"/><configuration name="error" value="2"/>
</mobility_configuration></mobility_configurations>
</scenario>
"""
HDTN = """{"contacts": [
  {"contact": 0, "source": 1, "dest": 2, "startTime": 0, "endTime": 10.5, "rateBitsPerSec": 0, "owlt": 1},
  {"contact": 1, "source": 2, "dest": 1, "startTime": 5, "endTime": 20, "rate": 2, "owlt": 0.25}
]}
"""
NS2 = """$node_(0) set X_ 0
$node_(0) set Y_ 0
$node_(1) set X_ 200
$node_(1) set Y_ 30
$ns_ at 10.0 "$node_(0) setdest 400 0 10"
"""
BONNMOTION = "0 0 0 10 0 0 50 400 0\n0 200 30\n"
SETTINGS = """Scenario.endTime = 1k
Scenario.nrofHostGroups = 2
radio.type = SimpleBroadcastInterface
radio.transmitSpeed = 250k
radio.transmitRange = 100
Group.movementModel = RandomWaypoint
Group.router = SprayAndWaitRouter
Group.nrofInterfaces = 1
Group.interface1 = radio
Group.bufferSize = 5M
Group.msgTtl = 300
Group.speed = 5, 15
Group.waitTime = 0, 12
Group1.groupID = car
Group1.nrofHosts = 4
Group2.groupID = kiosk
Group2.nrofHosts = 1
Group2.movementModel = StationaryMovement
Group2.nodeLocation = 250, 100
SprayAndWaitRouter.nrofCopies = [6; 12]
SprayAndWaitRouter.binaryMode = true
MovementModel.worldSize = 500, 200
Events.nrof = 1
Events1.class = MessageEventGenerator
Events1.interval = 30
Events1.size = 10k
Events1.hosts = 0, 2
Events1.tohosts = 0, 5
Events1.time = 100, 700
Report.warmup = 50
Group.initialEnergy = 9
"""
FILES = {
    "gml": GML,
    "containerlab": CONTAINERLAB,
    "kathara": KATHARA,
    "core": CORE,
    "hdtn": HDTN,
    "ns-2": NS2,
    "bonnmotion": BONNMOTION,
    "settings": SETTINGS,
}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def converted(content, **request):
    Path("network").write_bytes(content if isinstance(content, bytes) else content.encode())
    return convert(Request(Path("network"), **request))


def imported(content, **request):
    """The plan, and the remarks."""
    text, remarks = converted(content, **request)
    return Experiment("scenario.yml", text=text).default_plan(), "\n".join(remarks)


def needs(content):
    return {"range": "50m"} if content in (NS2, BONNMOTION) else {}


def direction(plan, *pair):
    return next(each for each in plan.directions if (each.source, each.target) == pair)


def test_gml_has_the_zoos_attributes_with_parallel_edges_and_repeated_labels():
    plan, _ = imported(GML)
    assert plan.pairs == [("pole", "pole-2"), ("pole", "sao-paulo")]
    shape = direction(plan, "pole", "sao-paulo").shape
    assert (shape.rate, shape.delay) == (3_048_000, pytest.approx(10_007_543 / 2e8, abs=1e-6))
    assert len(imported(GML.replace("# a comment", "directed 1"))[0].directions) == 3


@pytest.mark.parametrize("content", [CONTAINERLAB, KATHARA], ids=["containerlab", "kathara"])
def test_a_shared_segment_links_every_two_nodes_on_it(content):
    plan, remarks = imported(content)
    assert list(plan.nodes) == ["r1", "a", "b", "far"]
    assert plan.pairs == [("a", "b"), ("a", "r1"), ("b", "r1"), ("far", "r1")]
    assert len(plan.directions) == 8
    assert "shared segments became" in remarks


def test_core_links_add_up_through_a_switch_and_radios_have_a_range():
    plan, remarks = imported(CORE)
    assert plan.pairs == [("a", "b"), ("a", "d"), ("b", "c"), ("c", "d")]
    air, switched, up, down = (direction(plan, *pair).shape for pair in ["ab", "da", "cd", "dc"])
    assert (air.rate, air.delay, air.loss) == (54e6, 0.005, 0.02)
    assert (switched.rate, switched.delay, switched.jitter) == (2e6, 0.0015, 0.0001)
    assert (switched.loss, switched.duplicate) == (0.19, 0.05)
    assert (up.rate, up.delay, down.rate, down.delay) == (64000, 0, 8000, 0.007)
    assert plan.places["b"] == (60, 80)
    assert "dropped links that leave the lab (1): line 13" in remarks


def test_only_a_topology_whose_role_has_no_routes_forwards_ip():
    def routing(content, **request):
        plan, _ = imported(content, **request)
        return plan.routing and plan.routing.protocol, plan.route_cost

    assert routing(GML) == ("shortest-path", "delay")
    assert routing(GML, role="dtn") == (None, "delay")
    assert routing(KATHARA) == ("shortest-path", "cost")
    assert routing(HDTN) == (None, "cost")


def test_the_first_pings_cross_a_router(tmp_path):
    scenario = write(tmp_path, converted(KATHARA).scenario.removeprefix("secbed: 1\n"))
    trial = record(scenario)
    [[call]] = (act.calls for act in trial.plan.effects(Act))
    assert tuple(sorted([call.node, call.options["to"]])) not in trial.plan.pairs
    assert summarise([[trial]], None).ok


def test_hdtn_contacts_are_directed_and_have_its_units():
    plan, _ = imported(HDTN)
    found = [(d.shape.rate, d.shape.delay, d.contacts[0].at, d.contacts[0].length) for d in plan.directions]
    assert found == [(None, 1, 0, 10.5), (2e6, 0.25, 5, 15)]
    assert converted(json.dumps(json.loads(HDTN))).scenario == converted(HDTN).scenario


@pytest.mark.parametrize("content", [NS2, gzip.compress(BONNMOTION.encode())], ids=["ns-2", "bonnmotion"])
def test_a_trace_needs_a_range_and_follows_the_window_and_the_time_scale(content):
    def contacts(**request):
        plan, _ = imported(content, range="50m", **request)
        return [(each.at, each.length) for each in direction(plan, "n0", "n1").contacts], plan.steps[0].at

    assert contacts() == ([(26, 8)], 26.2)
    assert contacts(window="20s..40s", time_scale=2) == ([(3, 4)], 3.2)
    with pytest.raises(BadInput, match="--range 100m"):
        converted(content)


def test_the_ones_groups_become_moving_nodes_under_any_role():
    plan, remarks = imported(SETTINGS)
    assert list(plan.nodes) == ["car-1", "car-2", "car-3", "car-4", "kiosk-1"]
    assert {point[1:] for point in plan.movement.tracks["kiosk-1"]} == {(250, 100)}
    _, x, y = zip(*plan.movement.tracks["car-1"], strict=True)
    assert 0 <= min(x + y) < max(y) <= 200 < max(x) <= 500
    assert (direction(plan, "car-1", "kiosk-1").shape.rate, plan.movement.ranges["car-1"]) == (2e6, 100)
    assert (plan.warmup, plan.steps[-1].at) == (50, 1000)
    assert "dropped settings (1): Group.initialEnergy" in remarks
    assert "dropped the routers and the messages" in remarks


def test_the_ones_routers_and_messages_become_the_roles():
    text = converted(SETTINGS, role="dtn").scenario
    assert "store: 5000000B, drop_policy: oldest, routing: spray-and-wait, copies: 6" in text
    step = Experiment("scenario.yml", text=text).default_plan().steps[0]
    assert (step.at, [call.node for call in step.effect.calls]) == (100, ["car-1", "car-2"])
    options = step.effect.calls[0].options
    assert [options[key] for key in ("rate", "size", "for", "lifetime")] == pytest.approx(
        [1 / 60, 1e4, 600, 18000]
    )
    assert len(options["to"]) == 5
    with pytest.raises(BadInput, match="network:7: the router 'MaxPropRouter' is not supported"):
        converted(SETTINGS.replace("= SprayAndWaitRouter", "= MaxPropRouter"), role="dtn")
    prophets = SETTINGS.replace("= SprayAndWaitRouter", "= ProphetV2Router")
    assert "prophet_gamma: 0.999885791" in converted(prophets, role="dtn").scenario


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_a_file_from_windows_reads_the_same(content):
    windows = b"\xef\xbb\xbf" + content.replace("\n", " \r\n").encode()
    assert converted(windows, **needs(content)) == converted(content, **needs(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (GML.replace("target 2", "target 7"), "9: the edge leads to '7'"),
        (GML.replace("id 2 ", ""), "6: .*lacks its 'id'"),
        ("graph [" + "a [" * 40, "1: lists nest past the limit"),
        (CONTAINERLAB.replace('"b:eth1"', '"bb:eth1"'), "16: unknown node 'bb'; did you mean"),
        (CONTAINERLAB.replace(', "br:p2"', ""), "14: a link needs two endpoints"),
        (CONTAINERLAB + "{{- range $i := seq 3 }}", "20: .*Go templates"),
        (KATHARA + "b[1]=C", "9: b has its interface 1 twice"),
        (KATHARA + "c[0] A", "9: expected 'DEVICE"),
        ("".join(f"n{n}[0]=A\n" for n in range(320)), "1: .*past the limit of 50000"),
        (CORE.replace("WIRELESS_LAN", "EMANE"), "3: EMANE"),
        (CORE.replace('node2="4"', 'node2="5"'), "15: the link leads to '5'"),
        (HDTN.replace('"endTime": 20,', ""), "3: the endTime is missing"),
        (HDTN.replace("]}", ""), "5: broken JSON"),
        (NS2.replace("400", "4OO"), "5: the coordinate"),
        (SETTINGS + "Group1.movementModel = MapRouteMovement", "32: the movement model 'MapRouteMovement'"),
        (SETTINGS + "Group2.nrofInterfaces = 2", "32: only groups with one interface"),
        (SETTINGS + "radio.type = DistanceCapacityInterface", "32: .*'DistanceCapacityInterface'"),
        (SETTINGS + "Events1.class = MessageBurstGenerator", "32: .*'MessageBurstGenerator'"),
        (SETTINGS + "Events1.hosts = 0, 9", "32: .*there are 5 hosts"),
        ("Group.router = EpidemicRouter", "1: .*default_settings.txt"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(content, message):
    with pytest.raises(BadInput, match=f"^network:{message}"):
        converted(content)


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_a_damaged_file_is_read_or_refused(content):
    draw = random.Random(1)
    pieces = ["", "-", "0", "9999999", "1e-99", "1e99", " ", "\n", ",", ":", "=", '"', "#", "é", "[", "]"]
    refused = 0
    for _ in range(8):
        at = draw.randrange(len(content))
        try:
            converted(
                content[:at] + draw.choice(pieces) + content[at + draw.randrange(9) :], **needs(content)
            )
        except BadInput:
            refused += 1
    assert refused
