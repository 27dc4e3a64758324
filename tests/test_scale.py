"""What large networks need. Their speed is `secbed bench scale`."""

import platform
import random
import resource
from collections import Counter

import networkx as nx
import pytest
from helpers import means, play, record, write
from hypothesis import given, settings
from hypothesis import strategies as st
from secbed.common.errors import BadInput, EnvironmentFailure
from secbed.formats import source
from secbed.formats.source import Source
from secbed.importers import document
from secbed.plan import nodes as planned_nodes
from secbed.plan.compiler import Experiment
from secbed.plan.context import Context
from secbed.plan.placement import placed
from secbed.plan.routes import Tables
from secbed.results import validity
from secbed.results.trial import HOST, WINDOW, Crossing, Machine, Series, Trial
from secbed.run.engines import capacity, pods

quick = pytest.mark.quick
PROBES = "nodes: {n: {role: probe, count: %d}}\n"


def plan_of(text, seed=1):
    return Experiment("large.yml", text=f"secbed: 1\n{text}").check(seed)[0]


@quick
@pytest.mark.parametrize("role", ["dtn", "ndn-traffic, with: {serves: '/a{b}'}"])
def test_routes_that_the_conductor_fills_are_those_that_a_small_plan_spells_out(role, monkeypatch):
    text = f"nodes: {{n: {{role: {role}, count: 12}}}}\nlinks: [{{random: n, degree: 3, cost: 2}}]"
    spelt = plan_of(text)
    monkeypatch.setattr(planned_nodes, "SPELT_ROUTES", 0)
    deferred = plan_of(text)
    assert deferred.announcements and not spelt.announcements
    costs = {(d.source, d.target): d.shape.cost for d in deferred.directions}
    tables = Tables(deferred.nodes, costs, deferred.announcements)
    for name, node in deferred.nodes.items():
        filled = node.programs[0].command.at("10.0.0.1", lambda scheme, n=name: tables.routes(n, scheme))
        assert filled == spelt.nodes[name].programs[0].command.at("10.0.0.1")
        assert any(argument.startswith("--route=") for argument in filled["argv"])


@quick
def test_next_hops_keeps_only_the_cheapest_routes():
    text = "nodes: {n: {role: dtn, count: 3}}\nlinks: [{mesh: n}]\n"

    def routes(more):
        return [
            each for each in plan_of(text + more).nodes["n-1"].programs[0].command.argv if "--route=" in each
        ]

    assert len(routes("")) == 4
    assert routes("next_hops: 1") == ["--route=dtn://n-2/=dtn://n-2/,1", "--route=dtn://n-3/=dtn://n-3/,1"]


@quick
def test_a_plan_grows_only_as_its_nodes_do():
    text = "nodes: {n: {role: dtn, count: %d}}\nlinks: [{line: n}]"
    small, large = (len(plan_of(text % count).model_dump_json()) for count in (110, 440))
    assert large < 4.2 * small


@quick
@pytest.mark.parametrize(("count", "degree"), [(2, 1), (5, 4), (12, 3), (40, 6)])
def test_a_seed_gives_the_random_graph_that_listing_every_free_pair_gives(count, degree):
    experiment = Experiment(
        "r.yml", text=f"secbed: 1\n{PROBES % count}links: [{{random: n, degree: {degree}}}]"
    )
    generator = random.Random(Context.derive_seed(type("Seeded", (), {"seed": 7}), "graph", "links", 0))
    graph = nx.random_labeled_tree(count, seed=generator)
    graph.add_edges_from(generator.sample(sorted(nx.non_edges(graph)), count * degree // 2 - count + 1))
    wanted = {frozenset(f"n-{end + 1}" for end in edge) for edge in graph.edges}
    assert set(map(frozenset, experiment.check(7)[0].pairs)) == wanted


@quick
def test_each_node_of_a_group_gets_a_neighbour_of_its_own_and_its_own_start():
    event = "timeline: [{at: 0s, node: n, do: ping, with: {to: a neighbour}, spread: 8s}]"
    plan = plan_of(f"{PROBES % 4}time_scale: 2\nlinks: [{{line: n}}]\n{event}")
    calls = plan.steps[0].effect.calls
    assert [call.after for call in calls] == [0, 1, 2, 3]
    assert all(tuple(sorted([call.node, call.options["to"]])) in plan.pairs for call in calls)
    with pytest.raises(BadInput, match=r"large\.yml:3: n-1 has no neighbour with the role probe"):
        plan_of(PROBES % 2 + event)


@quick
def test_a_group_that_is_judged_as_one_still_has_its_cut_off_member_named():
    text = """secbed: 1
nodes: {n: {role: dtn, count: 5}, far: {role: dtn}, gap: {role: probe}}
links: [{line: [n, gap, far]}]
timeline: [{at: 0s, node: [n, far], do: send, with: {to: n-1}}]"""
    experiment = Experiment("cut.yml", text=text)
    assert any(
        "no route from far reaches dtn://n-1/" in each for each in experiment.warnings(experiment.check())
    )


@quick
def test_blocks_are_even_and_few_links_cross_between_them():
    """Four cliques in a ring, whose nodes the file lists in no useful order."""
    names = [f"{letter}{number}" for number in range(6) for letter in "abcd"]
    meshes = [f"{{mesh: [{', '.join(n for n in names if n[0] == letter)}]}}" for letter in "abcd"]
    ring = "{line: [a0, b0]}, {line: [b1, c0]}, {line: [c1, d0]}, {line: [d1, a1]}"
    listed = ", ".join(f"{name}: {{role: probe{', machine: 4' * (name == 'a3')}}}" for name in names)
    plan = placed(plan_of(f"nodes: {{{listed}}}\nlinks: [{', '.join(meshes)}, {ring}]"), 4)
    machine = {name: node.machine for name, node in plan.nodes.items()}
    assert Counter(machine.values()) == dict.fromkeys([1, 2, 3, 4], 6)
    assert sum(machine[a] != machine[b] for a, b in plan.pairs) == 4
    assert machine["a0"] == 4


@quick
def test_a_host_that_is_too_small_is_refused_with_what_it_lacks(monkeypatch):
    plan = plan_of(PROBES % 500)
    monkeypatch.setattr(capacity, "_free_memory", lambda: capacity.memory(plan, [*plan.nodes.values()]) - 3e8)
    monkeypatch.setattr(
        resource, "getrlimit", lambda kind: (1024, 1024) if kind == resource.RLIMIT_NOFILE else (-1, -1)
    )
    with pytest.raises(EnvironmentFailure) as refusal:
        capacity.refuse(plan)
    assert "so it lacks 300 MB" in str(refusal.value)
    assert "open files: it needs 1200 and has 1024, so it lacks 176. Raise `ulimit -Hn` to 1200" in str(
        refusal.value
    )


@quick
def test_other_machines_and_the_network_between_them_count_toward_validity():
    def subjects(offset, added, load):
        trial = Trial(
            plan=plan_of(PROBES % 2),
            machines=[Machine(number=2, clock_offset=offset, underlay_delay=0.0002)],
            crossings=[Crossing(source="n-1", target="n-2", delay=0.1, added=added)],
            series=[Series(node=HOST, action=None, name="load/machine/2", times=[1], values=[load])],
        )
        return [flaw.subject for flaw in validity.flaws(trial)]

    assert subjects(0.003, 0.002, 0.9) == []
    assert subjects(-0.004, 0.002, 0.9) == ["the clock of machine 2 differs from the first one's"]
    assert subjects(0, 0.002, 0.99) == ["the CPU of machine 2 was saturated"]
    for added in (0.004, None):
        assert subjects(0, added, 0) == ["the network between two machines distorts the link n-1 > n-2"]


@quick
def test_a_short_burst_that_is_polled_often_does_not_outweigh_a_long_quiet_poll():
    def flaws(quiet):
        times, windows = [quiet / 2, quiet + 0.5, quiet + 1.5], [quiet, 1, 1]
        series = [
            Series(node="n-1", action=None, name="load/cpu", times=times, values=[0.2, 1, 1]),
            Series(node="n-1", action=None, name=WINDOW, times=times, values=windows),
        ]
        return [str(flaw) for flaw in validity.flaws(Trial(plan=plan_of(PROBES % 1), series=series))]

    assert flaws(40) == []
    assert flaws(4) == ["n-1 saturated its CPU, and is not under test (in 2 of 6 polls)"]


@quick
def test_nodes_keep_moving_until_the_last_of_a_spread_action():
    moving = "links: [{line: n}, {moving: [m], model: random-waypoint, area: [100m, 100m], speed: 1m/s, range: 10m}]"
    event = "timeline: [{at: 0s, node: n, do: ping, with: {to: a neighbour}, spread: 600s}]"
    plan = plan_of(
        f"nodes: {{n: {{role: probe, count: 2}}, m: {{role: probe, count: 2}}}}\n{moving}\n{event}"
    )
    assert plan.movement.tracks["m-1"][-1][0] > 600


@quick
def test_one_flaw_on_many_nodes_is_told_a_few_times():
    plan = plan_of(PROBES % 50)
    drops = [
        Series(node=name, action=None, name="node/line_drops", times=[1], values=[2]) for name in plan.nodes
    ]
    *_, last = found = validity.flaws(Trial(plan=plan, series=drops))
    assert len(found) == 3
    assert "likewise on 47 more nodes" in str(last)


@quick
def test_a_pod_that_is_evicted_or_whose_machine_is_silent_is_in_trouble():
    def trouble(**status):
        return pods.trouble({"metadata": {}, "status": status})

    assert trouble(phase="Running", conditions=[{"type": "Ready", "status": "True"}]) is None
    assert trouble(phase="Running", conditions=[{"type": "Ready", "status": "False"}]) == "NotReady"
    assert trouble(phase="Failed", reason="Evicted", message="low on memory") == "Evicted: low on memory"


VALUES = st.recursive(
    st.text()
    | st.sampled_from(["no", "~", "1e3", "0o7", "a: b", "- a", "1_0", "=", "<<"])
    | st.integers()
    | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=8), inner, max_size=3),
    max_leaves=8,
)


@quick
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=3))
def test_what_import_writes_is_read_back_alike_by_both_parsers(values):
    text = document.dump({"links": values}, {})
    assert Source.parse("slow", text).data == {"links": values}
    assert Source.parse("quick", text + "#" * source.LARGE).data == {"links": values}


@quick
def test_a_large_file_has_the_same_errors_as_a_small_one():
    for text in ["a: 1\na: 2\n", "a: [1}\n", "a:\n\tb: 1\n", "a: " + "[" * 200_000]:
        errors = []
        for padding in ("", "#" * source.LARGE + "\n"):
            with pytest.raises(BadInput) as error:
                Source.parse("x", text[: len(text) if padding else 500] + padding)
            errors.append(str(error.value).partition(": ")[2])
        assert errors[0] == errors[1]


def test_nodes_cannot_change_the_files_that_they_share(tmp_path):
    role = """
        setup: [[sh, -c, "echo key > {public}/key"]]
        actions:
          try:
            command: [sh, -c, "grep -q key {peers}/b/key && ! touch {peers}/b/key && ! touch /etc/hosts"]
    """
    text = "nodes: {a: {role: sharer}, b: {role: sharer}}\ntimeline: [{at: 0s, node: a, do: try}]"
    assert record(write(tmp_path, text, {"sharer": role})).actions


@pytest.mark.slow
def test_more_nodes_than_a_bridge_has_ports_all_reach_a_neighbour(tmp_path):
    text = f"""
        {PROBES % 1100}        links: [{{random: n, degree: 3, delay: 1ms}}]
        timeline: [{{at: 0s, node: n, do: ping, with: {{to: a neighbour, rate: 1/s, timeout: 30s}}, spread: 5s, as: ping}}]
    """
    found = means(play(tmp_path, text))
    assert (found["ping.sent"], found["ping.answered"]) == (1100, 1100)


@quick
def test_docker_is_refused_what_its_bridge_and_the_neighbour_table_cannot_hold(monkeypatch):
    monkeypatch.setattr(capacity, "_sysctl", lambda _: 1024)
    monkeypatch.setattr(capacity, "_free_memory", lambda: 1e12)
    here = {"Name": platform.node()}
    capacity.refuse_containers(plan_of(PROBES % 300), here, watched=False)
    with pytest.raises(EnvironmentFailure, match="gc_thresh3=2666"):
        capacity.refuse_containers(plan_of(PROBES % 300), here, watched=True)
    with pytest.raises(EnvironmentFailure, match="ports of a bridge: it needs 1102 and has 1023"):
        capacity.refuse_containers(plan_of(PROBES % 1100), {"Name": "", "MemTotal": 1e12}, watched=False)
