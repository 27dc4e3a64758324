"""`secbed import`, judged by the plan that its scenario compiles to."""

import codecs
import functools
import random
import re
from decimal import Decimal
from pathlib import Path

import pytest
from helpers import record, secbed, write
from ruamel.yaml import YAML
from secbed.common import limits, paths
from secbed.common.errors import BadInput
from secbed.importers import document, speeds
from secbed.importers.convert import Request, convert
from secbed.plan.compiler import Experiment
from secbed.plan.model import LinkChange
from secbed.plan.shapes import FOR_EVER
from secbed.results.summary import summarise

pytestmark = pytest.mark.quick

HEADER = "source,destination,contact_start(s),contact_end(s),data_rate(bps),delay(s),link_type\n"
MININDN = """[nodes]
hub: _ radius=0.5
no:
lonely: _
far: _
[links]
hub:no delay=1.5ms bw=2.5 loss=0.5 jitter=500us max_queue_size=20
far:hub delay=40ms
"""
ION = """1 1 node.ionconfig
a range +0 +100 1 2 2
a contact +0 +30 1 2 1000
a contact +10 +30 2 1 500 0.5
"""
ONE = "0.5 CONN p1 2 up\n1 C M1 1 7 100\n4.25 CONN 2 1 down\n5 CONN 2 3 up wifi\n"
CCSDS = HEADER + "gs,mcc,0,-1,1000000,0.150,eth\nsat,gs,10.5,20.125,64000,0.057,low\n"


def graphml(body, edges="undirected"):
    return f"""<?xml version="1.0" encoding="utf-8"?>
<graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="a" for="node" attr.name="Latitude"/><key id="o" for="node" attr.name="Longitude"/>
<key id="l" for="node" attr.name="label"/><key id="s" for="edge" attr.name="LinkSpeedRaw"/>
<key id="t" for="edge" attr.name="LinkLabel"><default>Red</default></key>
<graph edgedefault="{edges}">
{body}
</graph></graphml>
"""


ZOO = graphml("""<node id="0"><data key="l">Null Island</data><data key="a">0</data><data key="o">0</data></node>
<node id="1"><data key="l">Pole</data><data key="a">90</data><data key="o">10</data></node>
<node id="2"/>
<edge source="0" target="1"><data key="s">1.0E7</data></edge>
<edge source="1" target="0"><data key="t">E1</data></edge>
<edge source="2" target="2"/><edge source="1" target="2"/>""")
TEXTS = {"minindn": MININDN, "ion": ION, "one": ONE, "ccsds": CCSDS}


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(content, name="network"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


class Imported:
    def __init__(self, content, **request):
        self.text, remarks = convert(
            Request(content if isinstance(content, Path) else saved(content), **request)
        )
        self.remarks = "\n".join(remarks)
        self.plan = Experiment("scenario.yml", text=self.text).default_plan()
        self.directions = {(each.source, each.target): each for each in self.plan.directions}

    def windows(self, *pair):
        found = self.directions[pair].contacts
        return [(c.at, None if c.length == FOR_EVER else round(c.at + c.length, 6)) for c in found]

    def at(self, time, *pair):
        """The rate and delay, or None while the direction is closed."""
        shape = self.directions[pair].shape
        for step in self.plan.steps:
            if step.at <= time and isinstance(step.effect, LinkChange):
                shape = next((s.shape for s in step.effect.shapes if (s.source, s.target) == pair), shape)
        windows = self.windows(*pair) or [(0, None)]
        is_open = shape.up and any(start <= time < (end or FOR_EVER) for start, end in windows)
        return (shape.rate, shape.delay) if is_open else None


def test_minindn_links_have_mininets_units():
    found = Imported(MININDN)
    assert list(found.plan.nodes) == ["hub", "no", "lonely", "far"]
    shape = found.directions["no", "hub"].shape
    assert (shape.rate, shape.delay, shape.jitter) == (2.5e6, 0.0015, 0.0005)
    assert (shape.loss, shape.queue) == (0.005, 20 * 1514)
    assert found.at(0, "hub", "far") == (None, 0.04)
    assert "kept nodes that have no link (1): lonely" in found.remarks


def test_minindn_switches_parallel_links_and_bare_times():
    found = Imported(
        "[links]\nA:s delay=300 bw=1\ns:a delay=5ms bw=2\n[switches]\ns: _\n[nodes]\na:\n[faces]\na:s _"
    )
    assert found.at(0, "a", "s") == found.at(0, "s", "a") == (3e6, 0.0003)
    for remark in ("switches became nodes", "as microseconds", "merged parallel links", "[faces]"):
        assert remark in found.remarks


def test_graphml_delays_come_from_coordinates_and_the_rest_from_parameters():
    found = Imported(ZOO)
    assert found.at(0, "pole", "null-island") == (12_048_000, pytest.approx(10_007_543 / 2e8, abs=1e-6))
    assert found.plan.params == {"rate": "unlimited", "delay": "5ms"}
    slower = Experiment("scenario.yml", {"delay": "9ms"}, text=found.text).default_plan()
    assert [each.shape.delay for each in slower.directions if each.source == "n2"] == [0.009]
    assert "from a node to itself (1): line 12" in found.remarks


@pytest.mark.parametrize("text", [ZOO, *TEXTS.values()], ids=["graphml", *TEXTS])
@pytest.mark.parametrize(("rate", "bits"), [("8 Mbit/s", 8e6), ("unlimited", None)])
def test_an_imposed_rate_and_delay_are_parameters_of_every_link(text, rate, bits):
    found = Imported(text, rate=rate, delay="3ms")
    assert {(each.shape.rate, each.shape.delay) for each in found.plan.directions} == {(bits, 0.003)}
    assert not any(isinstance(step.effect, LinkChange) for step in found.plan.steps)
    plans = Experiment("scenario.yml", text=found.text + "sweep: {delay: [1ms, 9ms]}\n").check()
    assert [{each.shape.delay for each in plan.directions} for plan in plans] == [{0.001}, {0.009}]


def test_an_imposed_delay_needs_its_unit():
    done = secbed("import", saved(MININDN), "--delay", "5")
    assert (done.returncode, "--delay: '5' has no unit" in done.stderr) == (2, True)


def test_graphml_directions_and_nested_graphs():
    body = """<node id="a"><graph><node id="b"/></graph></node><node id="c"/>
    <edge source="a" target="b"/><edge source="a" target="c" directed="false"/>"""
    assert set(Imported(graphml(body, "directed")).directions) == {("a", "b"), ("a", "c"), ("c", "a")}


@pytest.mark.parametrize(
    ("label", "megabits"),
    {"OC-3c": "155.52", "OC12/STM4": "622.08", "4x155Mbps": "620", "STM-1x2": "311.04", "10GE": "10000",
     "9600 bit/s": "0.0096", "1-10Gbps": None, "< 1 Gbps": None, "N*10Gbit/s": None, "TAT-14": None,
     "3x10GE + 2 x STM-1": "30311.04", "GE & GE": "2000", "E1 and E1": "4.096", "2\u00d710 Gbps": "20000",
     "10GE + 2.5G": None, "10 Gbps+": None, "3 OC-48": None, "Dual OC-48": None, "STM-1, STM-1": None,
     "10 MB/s": None, "AT&T OC-3": "155.52", "45 Mbps DS-3": "45"}.items(),
)  # fmt: skip
def test_a_label_gives_a_rate_only_if_it_names_one(label, megabits):
    assert speeds.of_label(label) == (megabits and Decimal(megabits) * 10**6)


@pytest.mark.parametrize(
    ("attributes", "megabits"),
    [
        ({"LinkLabel": "4x1 Gbps + STM-1", "LinkType": "STM-1"}, 4155.52),
        ({"LinkLabel": "2x10 Gbps", "LinkSpeedRaw": "1e10"}, 20_000),
        ({"LinkLabel": "1 Gbps", "LinkSpeedRaw": "5e8"}, 500),
        ({"LinkLabel": "Leased", "LinkType": "E1"}, 2.048),
        ({"LinkLabel": "N x STM-1", "LinkType": "STM-1"}, None),
        ({"LinkLabel": "2x10G", "LinkType": "STM-1"}, None),
    ],
)
def test_one_line_never_stands_for_a_link_of_several(attributes, megabits):
    data = "".join(f'<data key="{key}">{value}</data>' for key, value in attributes.items())
    found = Imported(graphml(f'<node id="a"/><node id="b"/><edge source="a" target="b">{data}</edge>'))
    assert found.at(0, "a", "b")[0] == (megabits and pytest.approx(megabits * 1e6))


def test_nodes_that_cannot_reach_the_key_generator_only_forward():
    nodes = "".join(f"{name}:\n" for name in ["a", "b", "c", "alone", "isle", "islet", "deaf"])
    found = Imported(f"[nodes]\n{nodes}[links]\na:b\nb:c\nisle:islet\nc:deaf loss=100", role="ndn-peer")
    assert [name for name, node in found.plan.nodes.items() if node.role == "ndn-peer"] == ["a", "b", "c"]
    assert "run only ndn-forwarder (4): alone, isle, islet, deaf" in found.remarks
    late = Imported(HEADER + "a,b,0,-1,8000,0\nb,c,50,-1,8000,0", role="ndn-peer", both_ways=True)
    assert "run only ndn-forwarder (1): c" in late.remarks


def test_names_are_mapped_without_collisions_and_read_as_text_in_yaml_1_1():
    labels = [
        "São Paulo",
        "sao-paulo",
        "SAO-PAULO",
        "sao-paulo-2",
        "NO",
        "null",
        "7",
        "n7",
        "Grafana",
        "first",
    ]
    labels += ["東京", "大阪", "x" * 80, "x" * 81, "a&#10;b: {$c} #"]
    body = "".join(f'<node id="{n}"><data key="l">{label}</data></node>' for n, label in enumerate(labels))
    found = Imported(saved(graphml(body), "$a #é.xml"))
    assert list(found.plan.nodes) == [
        *["sao-paulo-3", "sao-paulo", "sao-paulo-4", "sao-paulo-2", "no", "null", "n7-2", "n7", "grafana-2"],
        *["first-2", "node", "node-2", "x" * 42, "x" * 42 + "-2", "a-b-c"],
    ]
    assert list(YAML(typ="safe", pure=True).load("%YAML 1.1\n---\n" + found.text)["nodes"]) == list(
        found.plan.nodes
    )
    assert Imported(saved(ONE, "$rate")).plan.title == "$rate"


@pytest.mark.parametrize("version", ["1.1", "1.2"])
def test_any_text_is_written_as_text_with_a_node_on_a_line(version):
    texts = [
        "no",
        "09",
        "0o17",
        "1e3",
        "1:30",
        "~",
        "",
        " a",
        "a: b",
        "a #b",
        "[a]",
        "*a",
        "a\nb",
        "\x85\u2028\x1b",
        "é",
        "<<",
    ]
    scenario = {
        "nodes": {"no": {"with": {"texts": texts}}, "b": {"role": "probe"}},
        "links": [{"between": texts * 4}],
    }
    written = document.dump(scenario, {"no": "one\ntwo", "b": "B"})
    assert YAML(typ="safe", pure=True).load(f"%YAML {version}\n---\n{written}") == scenario
    assert written.splitlines()[1].endswith("]}} # one two")
    assert written.splitlines()[2] == "  b: {role: probe} # B"


def test_ion_rates_are_bytes_and_only_a_range_from_the_lower_node_covers_both_directions():
    more = "a range +0 +99 3 2 7\na contact +0 +9 2 3 1000\na contact +0 +9 3 2 1000\na range +20 +25 2 1 5\n"
    found = Imported(ION + more)
    assert [found.at(time, "n2", "n1") for time in (5, 15, 22, 27)] == [None, (4000, 2), (4000, 5), (4000, 2)]
    assert found.at(22, "n1", "n2") == (8000, 2)
    assert (found.at(1, "n3", "n2"), found.at(1, "n2", "n3")) == ((8000, 7), (8000, 0))


def test_ion_commands_play_in_order():
    found = Imported("""## begin ionadmin
1 9 ''
a contact -1 -1 8 8 0
a contact 0 0 1 7 0 0.0
a contact +0 +10 1 1 1000
@ +100
@ +100
a contact +0 +10 1 2 1000
a contact +20 +30 1 2 1000
a contact +40 +50 1 2 1000
a contact +0 +10 2 1 1000
c contact +20 1 2 2000
d contact +40 1 2
d contact * 2 1
a range +0 +10 1 2 3
## end ionadmin
## begin ltpadmin
1 32
a span 2 32 32 1400 10000 1 'udplso localhost:1113'
""")
    assert list(found.plan.nodes) == ["n1", "n2", "n7", "n8", "n9"]
    assert list(found.directions) == [("n1", "n2")]
    assert found.windows("n1", "n2") == [(200, 210), (220, 230)]
    assert found.at(225, "n1", "n2") == (16000, 3)
    for remark in ("registration", "hypothetical", "to itself", "outside every range", "other tools"):
        assert remark in found.remarks


def test_ion_dates_count_from_the_earliest_in_either_file():
    actual = "a contact 2030/01/01-00:01:00 2030/01/01-00:02:00 1 2 1000"
    planned = saved("@ 2029/12/31-23:59:50\na contact +10 +130 1 2 1000", "planned")
    assert Imported(actual).windows("n1", "n2") == [(0, 60)]
    found = Imported(actual, planned=planned)
    assert found.windows("n1", "n2") == [(70, 130)]
    assert "planned: [{at: 10s, for: 120s}]" in found.text
    assert Imported("a contact +5 2009/01/01-00:00:00 1 2 1000").windows("n1", "n2") == [(5, None)]


def test_one_hosts_go_by_their_numbers_and_open_contacts_stay_open():
    found = Imported(ONE)
    assert list(found.plan.nodes) == ["n1", "n2", "n3", "n7"]
    assert found.windows("n1", "n2") == found.windows("n2", "n1") == [(0.5, 4.25)]
    assert found.windows("n3", "n2") == [(5, None)]


@pytest.mark.parametrize(
    ("events", "windows"),
    [
        ("1 up, 2 up, 3 down, 4 up, 5 down, 6 down", [(1, 6)]),
        ("1 up, 2 up, 3 down, 5 up, 6 down", [(1, 3), (5, 6)]),
        ("1 down, 2 up, 2 down", [(2, 2.01)]),
        ("5 up, 6 down, 1 up, 5 down", [(1, 6)]),
        ("1300000000 up, 1300000009 down", [(0, 9)]),
    ],
)
def test_one_events_become_contacts(events, windows):
    text = re.sub(r"(\d+) (\w+),? ?", r"\1 CONN 1 2 \2\n", events)
    assert Imported(text).windows("n1", "n2") == windows


@pytest.mark.parametrize("seed", range(6))
def test_a_link_does_at_every_moment_what_the_rows_say(seed):
    draw = random.Random(seed)
    qualities = [[8000, 16000], [1, 2], "xy"]
    rows = [
        (*draw.sample("ab", 2), start, start + draw.randint(1, 9), *map(draw.choice, qualities))
        for start in draw.choices(range(40), k=14)
    ]
    rows += [("a", "b", 49, 50, 8000, 1, "x"), ("b", "a", 49, 50, 8000, 1, "x")]
    first, scale, both_ways = draw.randint(0, 9), draw.choice([1, 4]), seed % 2 == 1
    text = HEADER + "\n".join(",".join(map(str, row)) for row in rows)
    found = Imported(text, window=f"{first}..{first + 30}s", time_scale=scale, both_ways=both_ways)

    def stated(time, *pair):
        now = [row for row in rows if row[:2] == pair and row[2] <= time < row[3]]
        rate = sum(max((row[4] for row in now if row[6] == kind), default=0) for kind in "xy")
        return (rate * scale, min(row[5] for row in now) / scale) if now else None

    for time in (second + 0.5 for second in range(30)):
        for pair in [("a", "b"), ("b", "a")]:
            wanted = stated(first + time, *pair) or (stated(first + time, *pair[::-1]) if both_ways else None)
            assert found.at(time / scale, *pair) == wanted
    assert found.plan.steps[-1].at == 30 / scale


def test_a_window_keeps_every_pair_and_a_scale_keeps_rates_and_contacts_playable():
    text = CCSDS + "gs,sat,100,101,10,0,x\nmcc,gs,0,-1,10000000000,0,x\n"
    found = Imported(text, window="1min..", time_scale=70)
    assert found.at(0, "sat", "gs") is None
    assert found.at(0, "mcc", "gs") == (None, 0)
    assert found.directions["gs", "sat"].shape.rate == pytest.approx(1000, rel=1e-3)
    assert Imported(text, time_scale=7000).directions["gs", "sat"].contacts[0].length == pytest.approx(0.01)
    for remark in ("dropped 1 of 4", "declared as down", "are unlimited", "raised rates"):
        assert remark in found.remarks


def test_a_plan_longer_than_any_timeline_is_still_accepted():
    found = Imported(HEADER + "a,b,0,9000000,8000,1,x\na,b,9000000,9999999,8000,2,x")
    assert found.plan.steps[-1].at == 30 * 86400
    assert "a run stops after 30 d" in found.remarks


def test_routers_of_a_users_role_are_told_the_planned_file():
    role = "options: {id: {type: text}}\nprograms: {p: {command: [route, '{id}', '{contacts}']}}"
    write(Path(), "", {"router": role})
    planned = saved(HEADER + "SAT,gs,10,30,64000,0.057,low\nsat,spare,1,2,8000,0,low", "planned")
    nodes = saved('[{"node_label": "Idle"}, {"node_label": "sat"}]', "nodes.json")
    found = Imported(CCSDS, role="router", options={"id": "dtn://{node}"}, planned=planned, nodes=nodes)
    assert list(found.plan.nodes) == ["gs", "mcc", "sat", "spare", "idle"]
    assert found.plan.nodes["gs"].programs[0].command.argv[1] == "dtn://gs"
    assert found.windows("sat", "gs") == [(10.5, 20.125)]
    assert found.at(1.5, "sat", "spare") is None
    assert found.plan.contact_plan.splitlines()[1:] == [
        "a contact +10.000 +30.000 sat gs 8000",
        "a contact +1.000 +2.000 sat spare 1000",
        "a range +0.000 +1000000000.000 sat gs 0.057000",
        "a range +0.000 +1000000000.000 sat spare 0.000000",
    ]
    with pytest.raises(BadInput, match="needs --with id=VALUE"):
        Imported(CCSDS, role="router")


@pytest.mark.parametrize("role", paths.shipped(paths.CONFIGS / "starters"))
def test_every_starter_compiles_with_and_without_an_exchange(role):
    assert Imported(MININDN, role=role).plan.expectations
    assert not Imported(HEADER + "a,b,10,10.5,64000,0,x", role=role).plan.expectations


def test_the_first_ping_takes_the_link_that_answers_soonest():
    rows = ["a,far,0,-1,8000,600", "a,brief,1,1.5,8000,0", "a,near,9,20,8000,1"]
    [ping, _] = Imported(HEADER + "\n".join(rows), both_ways=True).plan.steps
    assert (ping.at, ping.effect.calls[0].options["to"]) == (9.2, "near")
    assert "a run takes 20 min" in Imported(HEADER + rows[0], both_ways=True).remarks


@functools.cache
def printed(content):
    return convert(Request(saved(content))).scenario


def cells(text, separator):
    return re.sub(r"[ ,]", separator, text)


SAVINGS = {
    "CRLF and a byte-order mark": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: cells(text, "\t"),
    "comments and blank lines": lambda text: "# Mine; a, b\n\n" + text.replace("\n", " # so\n \n"),
    "upper case": str.upper,
    "semicolons": lambda text: cells(text, ";").replace("\n", ";;\n;;;\n"),
    "quoted cells": lambda text: re.sub(r"[^;\n]+", r'"\g<0>"', cells(text, ";")),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", TEXTS)
def test_a_file_as_people_save_it_gives_the_same_scenario(kind, saving):
    assert printed(SAVINGS[saving](TEXTS[kind])) == printed(TEXTS[kind])


@pytest.mark.parametrize(
    ("clean", "other"),
    [
        (CCSDS, "sep=;\nMy plan;;\n" + cells(CCSDS, ";").replace(".", ",")),
        (CCSDS, CCSDS.removeprefix(HEADER).replace("1000000", "1.00E+06")),
        (CCSDS, "\n".join(",".join(line.split(",")[::-1]) for line in CCSDS.replace("_", " ").splitlines())),
        (ONE, ONE.replace(".", ",")),
        (
            MININDN,
            MININDN.replace("hub:no delay=1.5ms", "hub : no  delay = 1.5 ms").replace("=0.5 j", "=0.5% j"),
        ),
        (ZOO, codecs.BOM_UTF8 + ZOO.replace("\n", "\r\n").replace("Latitude", "LATITUDE").encode()),
    ],
    ids=["decimal commas", "no header", "other column order", "ONE in a locale", "spaces", "GraphML"],
)
def test_other_spellings_give_the_same_scenario(clean, other):
    assert printed(other) == printed(clean)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "1: the file is empty"),
        ("Dear all,\n", "1: the format is not recognised"),
        (ION.encode("utf-16"), "1: not plain UTF-8"),
        ("[nodes]\na:\n[stations]\n", "3: .*Mini-NDN-Wifi"),
        ("a contact +0 +9 1 2 1000 0.0 5 0", "1: .*PONS"),
        ("a contact +0 +9 1 2 1000 30", "1: .*DtnSim"),
        ("a ocontact +0 +9 1 2 1000", "1: .*DtnSim"),
        ("# zoo\ngraph [\n", "2: broken GML"),
        ("router\nA x 1 1\nlink\n", "1: ndnSIM"),
        ("1 C M1 1 2 100", "1: no contacts found"),
        (HEADER, "1: no contacts found"),
        (MININDN + "hub:lonly", "9: unknown node 'lonly'; did you mean 'lonely'"),
        (MININDN + "hub:far bw=1,5", "9: the bw '1,5' .*decimal point"),
        (MININDN + "hub:far delay=3kg", "9: delay: '3kg' has the wrong unit"),
        (ION + "a contact +9 +1 1 2 1000", "5: .*ends before it starts"),
        (ION + "a contact +0 +9 1 2", "5: expected 'a contact START"),
        (ION + "a range +0 2030/02/30-00:00:00 1 2 1", "5: .*is no date"),
        (ONE + "6 CONN 1 2 sideways", "5: expected up or down"),
        (ONE + "#N/A\tCONN\t1\t2\tup", "5: #N/A is a spreadsheet's error"),
        (CCSDS + 'a,b,"1,500",2000,8000,0,x', "4: the contact_start '1,500' is not a plain number"),
        (cells(HEADER, ";") + "a;b;0;9;64.000;0,15;x", "2: the data_rate '64.000' has a point"),
        (CCSDS + "a,b,0,9,8000,0,150,x", "4: the row has 8 cells"),
        (CCSDS.replace("(bps)", "(kbps)"), "1: data_rate is in 'kbps'"),
        (CCSDS + "a,b,0,9,8000,4000,x", " the scenario would be refused .*4000s.*--time-scale"),
        (ZOO.replace('target="1"', 'target="9"'), "10: the edge leads to '9'"),
        (ZOO.replace("</graph>", ""), "13: broken XML"),
        ('<!DOCTYPE g [<!ENTITY a "aa">]><graphml/>', "1: XML entity"),
        ("[nodes]\n" + "".join(f"n{n}:\n" for n in range(10_001)), "1: its 10001 nodes are past the limit"),
        ("[nodes]\na:\nb:\n[links]\n" + "a:b\n" * 257, " a:b is past the limit of 256"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_its_line_and_cause(content, message):
    with pytest.raises(BadInput, match=f"^network:{message}"):
        convert(Request(saved(content)))


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"window": "1:30"}, "Write START..END"),
        ({"window": "9s..2s"}, "must come after"),
        ({"window": "1h..2h"}, "the plan ends at 20.125s"),
        ({"time_scale": 0}, "choose from"),
        ({"role": "prob"}, "did you mean 'probe'"),
        ({"options": {"x": 1}}, "unknown option 'x'"),
        ({"planned": Path("absent")}, "absent: No such file"),
    ],
)
def test_a_bad_option_is_refused(request_, message):
    with pytest.raises(BadInput, match=message):
        convert(Request(saved(CCSDS), **request_))


def test_a_plan_too_large_for_a_scenario_fits_through_a_window(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 2000)
    text = HEADER + "".join(f"a,b,{2 * n},{2 * n + 1},8000,0,x\n" for n in range(100))
    with pytest.raises(BadInput, match=r"size limit of 2000 bytes.*--window"):
        Imported(text)
    assert len(Imported(text, window="20s").windows("a", "b")) == 10


@pytest.mark.parametrize("text", [*TEXTS.values(), ZOO], ids=[*TEXTS, "graphml"])
def test_a_damaged_file_is_read_or_refused(text):
    draw = random.Random(1)
    pieces = ["", "-", "0", "9999999", "1e-99", "1e99", " ", "\n", ",", ":", "=", '"', "#", "é", "*", "@"]
    refused = 0
    for _ in range(12):
        at = draw.randrange(len(text))
        try:
            convert(Request(saved(text[:at] + draw.choice(pieces) + text[at + draw.randrange(4) :])))
        except BadInput:
            refused += 1
    assert 0 < refused < 12


def test_the_command_prints_a_scenario_that_plays_and_reports_on_standard_error():
    trace = saved("3 CONN 1 2 up\n4 CONN 3 3 up\n16 CONN 1 2 down\n").resolve()
    done = secbed("import", trace, "--time-scale", "10")
    assert (done.returncode, "to itself (1): line 2" in done.stderr) == (0, True)
    summary = summarise([[record(write(Path.cwd(), done.stdout.removeprefix("secbed: 1\n")))]], None)
    assert [each.ok for each in summary.variants[0].expectations] == [True]


# Nodes, linked pairs and the sum of their delays in ms, as shared/inputs/SOURCES.md counts them.
REAL = {
    "minindn/default-topology.conf": (4, 3, 30),
    "minindn/minindn.ucla.conf": (10, 23, 920),
    "minindn/geant.conf": (45, 71, 710),
    "minindn/ndnd-topo.sprint.conf": (52, 84, 4200),
    "ion/bench-cgr.ionrc": (4, 4, 0),
    "ion/prob-cgr.ionrc": (5, 2, 0),
    "ion/absolute-time.ionrc": (3, 2, 601_000),
    "one/tum-building-first60s.txt": (50, 529, 0),
    "one/backbone.txt": (4, 4, 0),
    "topology-zoo/Arpanet196912.graphml": (4, 4, None),
    "topology-zoo/Nordu1989.graphml": (7, 6, None),
    "topology-zoo/Abilene.graphml": (11, 14, None),
    "topology-zoo/Padi.graphml": (15, 6, None),
    "topology-zoo/Geant2012.graphml": (40, 61, None),
    "ccsds/mars-actual_contacts.csv": (12, 17, None),
}


@pytest.mark.parametrize("name", REAL)
def test_real_files_keep_their_nodes_and_pairs(shared, name):
    found = Imported(shared / "inputs" / name)
    nodes, pairs, delays = REAL[name]
    assert (len(found.plan.nodes), len(found.plan.pairs)) == (nodes, pairs)
    if delays is not None:
        assert round(1000 * sum(found.directions[pair].shape.delay for pair in found.plan.pairs)) == delays


def test_ions_moving_reference_time_leaves_no_overlap(shared):
    found = Imported(shared / "inputs/ion/cgr-test.ionrc")
    assert (len(found.plan.nodes), len(found.directions), found.plan.steps[-1].at) == (9, 34, 171_900)
    assert "merged" not in found.remarks
    assert "outside every range have the delay of the nearest (532)" in found.remarks


def test_the_low_orbit_plan_has_its_actual_and_its_planned_contacts(shared):
    folder = shared / "inputs/ccsds"
    write(Path(), "", {"router": "programs: {p: {command: [route, '{contacts}']}}"})
    planned, nodes = folder / "leo-planned_contacts.csv", folder / "leo-nodes.json"
    found = Imported(folder / "leo-actual_contacts.csv", role="router", planned=planned, nodes=nodes)
    assert (len(found.plan.nodes), len(found.directions)) == (5, 13)
    assert sum(len(each.contacts) or 1 for each in found.plan.directions) == 307
    assert found.plan.contact_plan.count("a contact") == 294


@pytest.mark.parametrize(
    ("name", "cause"),
    {"minindn/nlsr_wifi_example.conf": "Mini-NDN-Wifi", "one/messages-only.txt": "no contacts found"}.items(),
)
def test_real_files_of_other_dialects_are_refused(shared, name, cause):
    with pytest.raises(BadInput, match=cause):
        convert(Request(shared / "inputs" / name))
