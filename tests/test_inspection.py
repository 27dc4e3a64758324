"""Which runs report packets to the console, and what the conductor keeps of them."""

from types import SimpleNamespace

import pytest
from helpers import write
from secbed.common import limits
from secbed.formats import dashboard
from secbed.plan import inspection
from secbed.plan.compiler import Experiment
from secbed.results.trial import Series, Trial
from secbed.results.view import scene, traffic
from secbed.run.conductor.inspector import NEWS, Inspector

pytestmark = pytest.mark.quick

NODES = {"a": SimpleNamespace(address="10.1.0.1"), "b-2": SimpleNamespace(address="10.1.0.12")}


@pytest.fixture
def trial():
    return Trial(plan=Experiment("slow-link").default_plan())


@pytest.fixture
def inspector(trial):
    inspector = Inspector()
    inspector.follow(trial, NODES)
    return inspector


def tell(inspector, kind, detail, at=0, node="a"):
    inspector.take(node, {"series": f"inspect/{kind}", "at": at, "value": 1, "detail": detail})


def test_measurements_and_large_networks_are_left_alone():
    def plan(name, **settings):
        return Experiment(name, settings).default_plan()

    assert inspection.is_harmless(plan("slow-link"))
    assert inspection.is_inspected(inspection.inspected(plan("slow-link")))
    assert not inspection.is_inspected(plan("slow-link"))
    assert not inspection.is_harmless(plan("ccvpn-load"))
    assert not inspection.is_harmless(plan("ndn-caching"))
    large = plan("many-nodes", nodes=limits.INSPECTED_NODES + 1)
    assert not inspection.is_inspected(inspection.inspected(large))


def test_a_flood_keeps_the_drops_the_start_and_the_latest(inspector, trial):
    tell(inspector, "packet", {"fate": "dropped", "kind": "Data", "peer": "udp4://10.1.0.12:6363"})
    tell(inspector, "message", {"id": "rare", "party": "sender", "readable": True, "text": ""}, node="b-2")
    tell(inspector, "packet", {"fate": "dropped", "kind": "Data", "verdict": "forged"})
    for at in range(3000):
        tell(inspector, "packet", {"fate": "dropped", "kind": "Data", "verdict": "a loop"}, at)
        tell(inspector, "packet", {"fate": "sent", "kind": "Data", "verdict": str(at)}, at)
        tell(inspector, "packet", {"fate": "accepted", "kind": "Data", "peer": "dtn://b-2/inbox"}, at)
        tell(inspector, "message", {"id": str(at), "party": "sender", "readable": True, "text": ""}, at)
        tell(inspector, "strip", {"title": str(at % 9), "legend": ["none"], "cells": "0"}, at)
    kept = trial.inspection
    [drop, rare, *_], accepted = kept.packets["a"]["dropped"], kept.packets["a"]["accepted"]
    assert drop.peer == accepted[0].peer == "b-2"
    assert rare.verdict == "forged"
    assert max(map(len, kept.packets["a"].values())) <= limits.PACKETS_OF_A_FATE
    assert [each.at for each in accepted[:1] + accepted[-NEWS:]] == [0, *range(3000 - NEWS, 3000)]
    assert len(kept.messages) <= limits.MESSAGES
    assert {"rare", "2999"} <= kept.messages.keys()
    assert [len(each) <= limits.STRIP_STATES for each in kept.strips["a"].values()] == [True] * limits.STRIPS


def test_a_page_is_told_each_report_once_and_a_new_round_keeps_only_strips(inspector, trial):
    for malformed in [None, [], {"fate": "lost", "kind": "Data"}, {"fate": "sent", "kind": "x" * 501}]:
        tell(inspector, "packet", malformed)
    tell(inspector, "packet", {"fate": "sent", "kind": "Data", "node": "another"})
    tell(inspector, "strip", {"title": "Key", "legend": ["open"], "cells": "00"})
    first = inspector.news("", 0)
    assert [each["node"] for each in first["packets"]] == ["a"]
    assert inspector.news(first["era"], first["after"])["packets"] == []

    inspector.follow(Trial(plan=trial.plan), NODES)
    second = inspector.news(first["era"], first["after"])
    assert (second["packets"], second["strips"]) == ([], first["strips"])
    inspector.forget()
    assert inspector.news(second["era"], second["after"])["strips"] == []
    assert trial.inspection.packets and trial.inspection.strips


def test_no_two_charts_share_a_title_and_none_lies_at_zero():
    titles = [panel.title for board in dashboard.shipped().values() for panel in board.panels]
    assert len(set(titles)) == len(titles)
    assert scene.chart("Drops", "1/s", [0, 1], {"a": [0, None]}) is None
    drawn = scene.chart("Sent", "B", [0, 1], {"a": [0, 0], "b": [None, 1500]})
    assert (drawn["title"], drawn["lines"]) == ("Sent (kB)", {"b": [None, 1.5]})


def test_traffic_that_no_link_counted_comes_from_a_leaf_or_from_the_reports(tmp_path):
    story = """
    nodes: {n: {role: probe, count: 4}}
    links: [{line: [n-1, n-2, n-3, n-4]}]
    """
    trial, inspector = Trial(plan=Experiment(write(tmp_path, story)).default_plan(), began=100), Inspector()
    inspector.follow(trial, {})
    trial.series = [
        Series(node=node, action=None, name=name, times=[0.5], values=[value])
        for node, name, value in [
            ("n-1", "load/sent", 800),
            ("n-2", "load/sent", 9),
            ("n-4", "node/received_bytes", 50),
        ]
    ]
    for node, fate, peer in [("n-2", "sent", "n-3"), ("n-3", "accepted", "n-2"), ("n-1", "sent", "n-2")]:
        tell(inspector, "packet", {"fate": fate, "kind": "Data", "peer": peer, "size": 10}, 100.2, node)
    assert traffic.by_direction(trial, 1) == {
        ("n-1", "n-2"): {"traffic": [(0.5, 800)], "is_sampled": False},
        ("n-2", "n-3"): {"traffic": [(0.5, 80)], "is_sampled": True},
        ("n-3", "n-4"): {"traffic": [(0.5, 400)], "is_sampled": False},
    }
