"""Moving nodes, held to theory and to brute force."""

import gzip
import itertools
import math
import re
from base64 import b64decode
from collections import Counter
from random import Random
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest
from helpers import means, play, record, write
from scipy import stats
from secbed.common.errors import BadInput
from secbed.plan.compiler import Experiment
from secbed.plan.mobility import meetings, models, radios, traces
from secbed.plan.mobility.picture import Picture
from secbed.plan.mobility.track import cut
from secbed.plan.model import Announcements
from secbed.plan.routes import MOST_ROUTES, Tables
from secbed.plan.shapes import FOR_EVER
from secbed.results import movement, plots
from secbed.results.report import Report
from secbed.results.summary import summarise

pytestmark = pytest.mark.quick

ROAMING = "{moving: n, model: random-waypoint, area: 1km, speed: 10m/s, range: 120m, rate: 2mbit}"
BUS = """
nodes: {bus: {role: router}, kiosk: {role: probe, count: 2}}
links:
  - {moving: bus, model: route, waypoints: [[0, 0], [1km, 0]], speed: 36km/h, range: 50m, rate: 8mbit}
  - {moving: kiosk, model: fixed, positions: [[200m, 30m], [900, -51]], range: 500m, rate: 1mbit}
timeline: [{at: 0s, node: bus, do: read}, {at: 300s, say: over}]
"""
ROUTER = "include: [probe]\nactions: {read: {command: [cat, '{contacts}']}}"
NS2 = """# two nodes
$node_(1) set X_ 0.0
$node_(1) set Y_ 0.0
$node_(1) set Z_ 0.0
$ns_ at 20.0 "$node_(1) setdest 100.0 50.0 10.0"
$ns_ at 10.0 "$node_(1) setdest 1000.0 0.0 10.0"
$ns_ at 30.0 "$god_ set-dist 1 2 1"
$ns_ at 40.0 "$node_(1) set X_ 500"
$node_(2) set X_ 100.0
$node_(2) set Y_ 60.0
"""
BONNMOTION = "10 0 0 20 100 0 25 100 50 40 100 50 40 500 50\n0.0 100.0 60.0\n"
THREE_DIMENSIONS = "#3D\n10 0 0 1 20 100 0 1 25 100 50 1 40 100 50 1 40 500 50 1\n0 100 60 1\n"


def compiled(folder, text, seed=1):
    return Experiment(write(folder, text, {"router": ROUTER})).default_plan(seed=seed)


def roaming(count=8, link=ROAMING, until="10min", role="probe"):
    return f"nodes: {{n: {{role: {role}, count: {count}}}}}\nlinks: [{link}]\ntimeline: [{{at: {until}, say: over}}]\n"


def direction(plan, *pair):
    return next((each for each in plan.directions if (each.source, each.target) == pair), None)


def windows(plan, *pair):
    return [(each.at, round(each.at + each.length, 5)) for each in direction(plan, *pair).contacts]


def first_moments(area, speed, pause, at=0):
    """The place and speed of many nodes."""
    tracks = (cut(models.random_waypoint(area, speed, pause, Random(n)), at, at + 1e-3) for n in range(3000))
    return np.array([(*a[1:], math.dist(a[1:], b[1:]) / (b.time - a.time)) for a, b, *_ in tracks]).T


@pytest.mark.parametrize("at", [0, 30])
def test_random_waypoint_has_its_stationary_speeds_and_pauses_from_the_start(at):
    _, _, speeds = first_moments([1000, 1000], [1, 20], [0, 100], at)
    # A trip across the unit square is 0.5214 long on average, and the mean of 1/speed is ln(20) / 19.
    travel = 521.4 * math.log(20) / 19
    assert np.mean(speeds == 0) == pytest.approx(50 / (50 + travel), abs=0.025)
    assert stats.kstest(speeds[speeds > 0], stats.loguniform(1, 20).cdf).pvalue > 0.01


def test_random_waypoint_has_its_stationary_places_from_the_start():
    # On a line the density is 6x(1 - x), which is Beta(2, 2) (Bettstetter, Resta and Santi, 2003).
    x, y, _ = first_moments([1000, 0.001], [5, 5], [0, 0])
    assert stats.kstest(x / 1000, stats.beta(2, 2).cdf).pvalue > 0.01
    assert 0 <= y.min() < y.max() <= 0.001
    early, late = (first_moments([400, 200], [5, 15], [0, 5], at) for at in (0, 200))
    assert (
        min(stats.ks_2samp(*each).pvalue for each in zip(early.round(4), late.round(4), strict=True)) > 0.01
    )


def test_contacts_and_rates_agree_with_sampled_distances(tmp_path):
    link = """{moving: n, model: random-waypoint, area: 600m x 300m, speed: 2m/s..15m/s, pause: [0s, 20s],
        range: 120m, rate: 11mbit, beyond: {40m: 5mbit, 80m: 1mbit}}"""
    plan = compiled(tmp_path, roaming(link=link))
    times = np.arange(0, 600, 0.02)

    def places(node, times):
        known, x, y = np.array(plan.movement.tracks[node]).T
        return np.interp(times, known, x) + 1j * np.interp(times, known, y)

    edges = 0
    for one, other in itertools.permutations(plan.nodes, 2):
        apart, rates = abs(places(one, times) - places(other, times)), np.zeros(len(times))
        found = direction(plan, one, other)
        for window in [*found.contacts, *found.caps] if found else []:
            rates[(window.at <= times) & (times < window.at + window.length)] = getattr(window, "rate", 11e6)
        wanted = np.select([apart <= 40, apart <= 80, apart <= 120], [11e6, 5e6, 1e6])
        # The picture's tracks are rounded to centimetres.
        is_clear = abs(apart[:, None] - [40, 80, 120]).min(axis=1) > 0.03
        assert (rates == wanted)[is_clear].all()
        at = np.array([edge for each in windows(plan, one, other) for edge in each if 0 < edge < 600])
        assert abs(places(one, at) - places(other, at)) == pytest.approx(120, abs=0.03)
        edges += len(at)
    assert edges > 300


def test_movement_follows_the_seed_and_the_time_scale_and_nothing_else(tmp_path):
    plan = compiled(tmp_path, roaming())
    pair = max(plan.pairs, key=lambda pair: len(windows(plan, *pair)))
    met = windows(plan, *pair)[:-1]
    assert met
    assert compiled(tmp_path, roaming(), seed=2).movement.tracks["n-1"] != plan.movement.tracks["n-1"]
    assert windows(compiled(tmp_path, roaming(count=12, until="1h")), *pair)[: len(met)] == met
    fast = compiled(tmp_path, "time_scale: 10\n" + roaming())
    assert np.array(windows(fast, *pair)[: len(met)]) * 10 == pytest.approx(np.array(met), abs=1e-3)
    assert direction(fast, *pair).shape.rate == 20e6


def test_movement_lasts_as_long_as_actions_and_waits_can(tmp_path):
    events = """
      - {at: 1min, node: n-1, do: ping, with: {to: n-2, for: 20min, timeout: 0s}, as: a}
      - {at: 2min, until: a.sent > 5, within: 5min}"""
    plan = compiled(tmp_path, roaming().partition("timeline")[0] + "timeline:" + events)
    assert {track[-1][0] for track in plan.movement.tracks.values()} == {60 * (1 + 20 + 1 + 5)}


def test_a_bus_meets_a_kiosk_within_the_shorter_range_and_each_sends_at_its_own_rate(tmp_path):
    plan = compiled(tmp_path, BUS)
    assert plan.pairs == [("bus", "kiosk-1")]
    assert (
        windows(plan, "bus", "kiosk-1")
        == windows(plan, "kiosk-1", "bus")
        == [(16, 24), (176, 184), (216, 224)]
    )
    assert [direction(plan, *pair).shape.rate for pair in [("bus", "kiosk-1"), ("kiosk-1", "bus")]] == [
        8e6,
        1e6,
    ]
    assert "a contact +176.000 +184.000 kiosk-1 bus 125000\n" in plan.contact_plan


def test_buses_share_a_lap_evenly_and_wait_at_each_stop(tmp_path):
    link = "{moving: n, model: route, waypoints: [[0, 0], [100, 0], [100, 100], [0, 100]], speed: 10m/s, pause: 5s, range: 1}"
    tracks = compiled(tmp_path, roaming(2, link)).movement.tracks
    assert tracks["n-1"][:4] == [(0, 0, 0), (10, 100, 0), (15, 100, 0), (25, 100, 100)]
    assert tracks["n-2"][:2] == [(0, 100, 100), (10, 0, 100)]


def test_routers_are_told_each_rate_along_the_way(tmp_path):
    plan = compiled(tmp_path, BUS.replace("8mbit", "8mbit, beyond: {34m: 80kbit}"))
    assert plan.contact_plan.splitlines()[1:4] == [
        "a contact +16.000 +18.400 bus kiosk-1 10000",
        "a contact +18.400 +21.600 bus kiosk-1 1000000",
        "a contact +21.600 +24.000 bus kiosk-1 10000",
    ]


def test_routers_are_told_of_random_movement_only_on_request(tmp_path):
    def told(link):
        text = roaming(link=link, role="router").replace("say: over", "node: n, do: read")
        return compiled(tmp_path, text).contact_plan.count("a contact")

    assert told(ROAMING) == 0
    assert told(ROAMING.replace("}", ", planned: true}")) > 50


def test_a_cable_stays_and_the_timeline_may_name_nodes_that_never_meet(tmp_path):
    text = BUS.replace(
        "timeline: [",
        "  - {between: [bus, kiosk-1]}\ntimeline: [{at: 1s, link: [bus, kiosk-2], set: {loss: 1%}}, ",
    )
    [there, back] = compiled(tmp_path, text).directions
    assert (there.contacts, back.contacts, there.shape.rate) == ([], [], None)


def test_fixed_nodes_in_range_stay_linked_for_ever(tmp_path):
    plan = compiled(tmp_path, roaming(30, "{moving: n, model: fixed, area: 500m, range: 100m}"))
    places = {name: track[0][1:] for name, track in plan.movement.tracks.items()}
    near = [
        pair for pair in itertools.combinations(sorted(places), 2) if math.dist(*map(places.get, pair)) <= 100
    ]
    assert plan.pairs == near != []
    assert {tuple(windows(plan, *pair)) for pair in near} == {((0, FOR_EVER),)}


@pytest.mark.parametrize(
    "content",
    [
        NS2.encode(),
        b"\xef\xbb\xbf" + NS2.replace("\n", "\r\n").replace(" ", "\t").replace('"$', '"\\$').encode(),
        BONNMOTION.encode(),
        gzip.compress(THREE_DIMENSIONS.encode()),
    ],
    ids=["ns-2", "ns-2 from Windows", "BonnMotion", "packed in 3D"],
)
def test_a_trace_moves_its_nodes_and_goes_with_the_scenario(tmp_path, content):
    (tmp_path / "moves").write_bytes(content)
    plan = compiled(tmp_path, roaming(2, "{moving: n, model: trace, file: moves, range: 20m}"))
    # The second order turns the first node at (100, 0), and at 40 s it jumps away.
    assert windows(plan, "n-1", "n-2") == [(24, 40)]
    assert plan.nodes["n-1"].files == ["moves"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "1: the file has no node"),
        (NS2.replace('10.0"', '-1"'), "5: the speed '-1' is negative"),
        (NS2.replace("60.0", "60,5"), "10: .*decimal point"),
        (NS2 + '$ns_ at 1 "$node_(3) setdest 1 1 1"', "11: node 3 has no start"),
        (NS2 + "$node_(2) fly", "11: expected"),
        ("0 1 1 5 2", "1: .*not 5 numbers"),
        ("0 1 1\n5 2 2 4 3 3", "2: .*times must rise"),
        ("0 1 nan", "1: .*not a plain number"),
    ],
)
def test_a_bad_trace_is_refused_with_its_line(content, message):
    with pytest.raises(traces.TraceError, match=f"^{message}"):
        traces.read(content)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10m/s", "0m/s..10m/s", "speed must be above 0"),
        ("10m/s", "10", "a speed such as"),
        ("10m/s", "[9m/s, 2m/s]", "lower bound comes first"),
        ("120m", "-1m", "greater than 0"),
        ("120m", "1h", "a distance such as"),
        ("area: 1km, ", "", "needs 'area'"),
        ("range:", "rnage:", "did you mean 'range'"),
        ("random-waypoint", "fixed", "has no 'speed'"),
        (
            "random-waypoint, area: 1km, speed: 10m/s",
            "fixed, positions: [[0, 0]]",
            "names 8 nodes, but 'positions' has 1",
        ),
        ("random-waypoint, area: 1km, speed: 10m/s", "trace, file: absent", "absent: No such file"),
        ("random-waypoint, area: 1km", "route, waypoints: [[1, 1], [1, 1]]", "two different waypoints"),
        ("2mbit", "2mbit, beyond: {1m: 1bit}", "outside the limit"),
        ("}", "}, " + ROAMING, "n-1 already moves"),
        ("1km", "1cm", "past the limit of 5000 waypoints"),
        ("area: 1km, speed: 10m/s", "area: 300m, speed: 30m/s", "meet past the limit of 500 times"),
    ],
)
def test_a_bad_entry_is_refused_with_its_line(tmp_path, monkeypatch, old, new, message):
    monkeypatch.setattr(meetings, "WAYPOINTS", 5000)
    monkeypatch.setattr(radios, "MEETINGS", 500)
    with pytest.raises(BadInput, match=f"yml:3: .*{message}"):
        compiled(tmp_path, roaming(link=ROAMING.replace(old, new)))


def test_packets_cross_only_while_nodes_are_in_range(tmp_path):
    text = """
    nodes: {n: {role: probe, count: 3}}
    links:
      - {moving: n, model: trace, range: 10m, tracks: ["0 0 0", "0 500 0  1 5 0", "0.1 0 5  0.2 0 900"]}
    timeline:
      - {at: 1.5s, node: n-1, do: ping, with: {to: n-2, for: 0.2s, timeout: 30s}, as: arrived}
      - {at: 1.5s, node: n-1, do: ping, with: {to: n-3, for: 0.2s, timeout: 0.2s}, as: left}
    """
    found = means(play(tmp_path, text))
    assert (found["arrived.loss"], found["left.loss"]) == (0, 1)


def test_a_crowd_keeps_every_neighbour_but_only_the_cheapest_routes():
    crowd = nx.relabel_nodes(nx.complete_graph(100), str)
    told = Announcements(prefixes={name: [f"/{name}"] for name in crowd}, relays={"*": list(crowd)})
    routes = Tables(crowd, dict.fromkeys(crowd.edges, 1), told).routes("0", "*")
    assert {route.via for route in routes if route.cost == 1} == set(crowd["0"])
    assert len(routes) <= MOST_ROUTES


def test_the_film_of_a_long_run_is_cut_to_its_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(movement, "CONTACTS", 50)
    plan = compiled(tmp_path, roaming(until="2h"))
    film = movement.Film(plan, Picture(plan, plan.movement), 7200)
    assert 45 <= len(film.links()) <= 50 < sum(len(each.contacts) for each in plan.directions) / 10
    assert film.caption.startswith(f"The first {film.span} of")


def test_the_report_plays_the_movement_and_draws_ranges_in_metres(tmp_path):
    text = """
    params: {range: 50m}
    sweep: {range: [50m, 0.1km]}
    nodes: {n: {role: probe, count: 2}}
    links: [{moving: n, model: route, waypoints: [[0, 0], [30, 0]], speed: 10m/s, range: $range}]
    timeline: [{at: 0s, node: n-1, do: ping, with: {to: n-2, for: 0.1s}, as: near}]
    figures: [{name: reach, kind: curve, x: range, y: near.sent}]
    """
    scenario = write(tmp_path, text)
    trial = record(scenario, settings={"range": "50m"})
    trials = [[trial.model_copy(update={"plan": plan})] for plan in Experiment(scenario).check()]
    report = Report(summarise(trials, None), trials)
    [plot] = plots.plots(report.summary, report.played)
    assert (plot.x.label, [point.x for line in plot.lines.values() for point in line]) == (
        "range (m)",
        [50, 100],
    )
    film = re.search(r'as they move" src="[^,]*,([^"]*)', report.html())[1]
    tags = Counter(each.tag.rpartition("}")[2] for each in ElementTree.fromstring(b64decode(film)).iter())
    assert (tags["animateTransform"], tags["polyline"], tags["script"]) == (4, 1, 0)
