"""Routers are told the planned contacts, while links follow the actual ones."""

import pytest
from helpers import means, play, write
from secbed.common.errors import BadInput
from secbed.plan.compiler import Experiment

pytestmark = pytest.mark.quick

ROUTER = """
include: [probe]
actions:
  read:
    command: [grep, -qx, "a contact +0.000 +1000000000.000 a b 125000", "{contacts}"]
"""
NODES = "nodes: {a: {role: router}, b: {role: probe}, c: {role: probe}}\n"
READ = "timeline: [{at: 0s, node: a, do: read}]\n"


def told(folder, text, kind="a contact "):
    plan = Experiment(write(folder, NODES + text, {"router": ROUTER})).default_plan()
    return [line.removeprefix(kind) for line in plan.contact_plan.splitlines() if line.startswith(kind)]


def test_a_program_reads_of_a_contact_that_does_not_take_place(tmp_path):
    text = """links:
  - {between: [a, b], rate: 1mbit, contacts: {at: 1h, for: 1s}, planned: {for: unlimited}}
  - {between: [a, c], contacts: {for: unlimited}, planned: []}
timeline:
  - {at: 0s, node: a, do: read}
  - {at: 0s, node: a, do: ping, with: {to: b, for: 0.1s, timeout: 0.1s}, as: promised}
  - {at: 0s, node: a, do: ping, with: {to: c, for: 0.1s, timeout: 30s}, as: unplanned}"""
    found = means(play(tmp_path, NODES + text, roles={"router": ROUTER}))
    assert (found["promised.loss"], found["unplanned.loss"]) == (1, 0)


def test_the_plan_defaults_to_what_is_declared_and_follows_the_time_scale(tmp_path):
    text = """time_scale: 10
links:
  - {from: a, to: b, rate: 8kbit, contacts: {at: 10s, for: 5s, every: 5min}}
  - {from: b, to: a, rate: 8kbit, contacts: {at: 10s, for: 5s}, planned: {at: 20s, for: 1s}}
  - {from: a, to: c, state: down}
  - {from: c, to: a, planned: []}
  - {from: b, to: c, rate: 8kbit, state: down, planned: {for: 1s}}
"""
    assert told(tmp_path, text + READ) == [
        "+1.000 +1.500 a b 10000",
        "+31.000 +31.500 a b 10000",
        "+2.000 +2.100 b a 10000",
        "+0.000 +0.100 b c 10000",
    ]


def test_a_plan_that_repeats_past_the_limit_is_refused_only_if_a_role_reads_it(tmp_path):
    links = "links: [{between: [a, b], contacts: {for: 1s, every: 2s}}]\n"
    assert told(tmp_path, links + "timeline: [{at: 9d, say: over}]") == []
    with pytest.raises(BadInput, match="limit of 250000 contacts"):
        told(tmp_path, links + READ.replace("0s", "9d"))


def test_each_contact_is_told_with_its_own_rate_and_each_direction_with_its_own_delay(tmp_path):
    text = """time_scale: 10
links:
  - {from: a, to: b, rate: 8kbit, delay: 7s, contacts: [{at: 10s, for: 10s}, {at: 30s, for: 20s}]}
  - {from: b, to: a, rate: 8kbit, contacts: {at: 10s, for: 10s}}
timeline:
  - {at: 0s, node: a, do: read}
  - {at: 15s, link: [a, b], set: {state: down}}
  - {at: 30s, link: {from: a, to: b}, set: {rate: 16kbit, delay: 15ms}}
  - {at: 40s, link: {from: a, to: b}, set: {rate: 24kbit}}"""
    assert told(tmp_path, text) == [
        "+1.000 +2.000 a b 10000",
        "+3.000 +4.000 a b 20000",
        "+4.000 +5.000 a b 30000",
        "+1.000 +2.000 b a 10000",
    ]
    assert told(tmp_path, text, "a range ") == [
        "+0.000 +3.000 a b 0.700000",
        "+3.000 +1000000000.000 a b 0.001500",
        "+0.000 +1000000000.000 b a 0.000000",
    ]
