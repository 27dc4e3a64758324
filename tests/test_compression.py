"""Compressed time must not pass off as a result. The trials here are constructed, so no test depends on speed."""

import csv

import pytest
from secbed.formats.study import Reading
from secbed.plan.compiler import Experiment
from secbed.results import compression, export, validity
from secbed.results.compare import compare
from secbed.results.store import Run, Store
from secbed.results.summary import Manifest
from secbed.results.trial import HOST, Series, Trial
from secbed.study.bisection import Bisection
from secbed.study.readings import Gauge, Target
from secbed.study.search import Search
from secbed.study.span import Span

# One worker takes them all, since each would play the same fixture.
pytestmark = [pytest.mark.quick, pytest.mark.xdist_group(__name__)]

STORY = 1200
SCENARIO = """\
secbed: 1
title: Passes
params: {speed: 60, contacts: {at: 30s, for: 12s, every: 240s}}
time_scale: $speed
nodes: {a: {role: dtn}, b: {role: dtn}}
links: [{between: [a, b], contacts: $contacts}]
timeline: [{at: 0s, node: a, do: traffic, with: {to: b, for: 20min}, as: mail}]
expect: [mail.delivery_ratio > 5%]
figures:
  - {name: delivery, y: mail.delivery_ratio}
  - {name: delays, kind: cdf, x: mail.delay}
  - {name: cost, y: b.decrypt_time}
tables: [{name: all, measures: [mail.delivery_ratio, b.decrypt_time]}]
"""


def experiment(settings):
    return Experiment("passes.yml", settings, text=SCENARIO)


def played(speed, cpu=0.0, stall=0.0, idle=0.01, delay=100, decrypt=0.005, **settings):
    """`cpu` and `stall` are what each contact costs b, in the host's seconds. `delay` is in the story's."""
    [plan] = experiment({"speed": speed, **settings}).check()
    polls = [n + 0.5 for n in range(round(STORY / speed))]
    contacts = [at / speed for at in range(31, STORY, 240)]
    used = [idle + cpu * sum(int(at) == int(poll) for at in contacts) for poll in polls]
    samples = {
        ("b", None, "node/cpu_time"): (polls, used),
        ("b", None, "load/cpu"): (polls, used),
        (HOST, None, "load/cpu"): (polls, used),
        ("b", None, "stall"): (contacts, [stall] * len(contacts)),
        ("b", None, "decrypt"): ([1], [decrypt]),
        ("a", "mail", "sent"): ([1, 2], [1, 1]),
        ("b", "mail", "delivered"): ([1], [1]),
        ("b", "mail", "delay"): ([1], [delay / speed]),
    }
    series = [
        Series(node=node, action=action, name=name, times=times, values=values)
        for (node, action, name), (times, values) in samples.items()
    ]
    return Trial(plan=plan, series=series, duration=STORY / speed, cores=2)


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        ({"cpu": 0.1}, "of the contacts of b"),
        ({"stall": 0.1}, "of the contacts of b"),
        ({"cpu": 0.04, "stall": 0.04}, "of the contacts of b"),
        ({"delay": 1, "contacts": None}, "b.decrypt_time is 30% of mail.delay"),
    ],
)
def test_a_trial_is_invalid_on_an_idle_host_and_sound_at_the_scale_that_is_named(work, cause):
    trial = played(60, **work)
    [flaw] = validity.flaws(trial)
    assert (flaw.subject, cause in flaw.detail) == (validity.DISTORTED, True)
    assert validity.bottleneck(trial) == validity.NO_BOTTLENECK
    assert flaw.advice == f"Lower time_scale from 60 to {flaw.scale:g}"
    assert validity.flaws(played(flaw.scale, **work)) == []
    assert compression.exceeded(played(1.5 * flaw.scale, **work)), "the advice is needlessly low"


def test_the_limit_follows_from_the_work_and_not_from_the_scale_that_was_tried():
    found = [compression.exceeded(played(speed, stall=0.1, idle=0)).scale for speed in (40, 60, 120)]
    assert found == pytest.approx([1 + compression.OF_CONTACTS * 12 / 0.1] * 3)


def test_what_a_node_uses_between_contacts_does_not_count_against_them():
    assert not compression.exceeded(played(60, idle=0.1))


def test_uncompressed_time_is_never_distorted():
    assert not compression.exceeded(played(1, cpu=0.9, stall=11, idle=0.9, delay=0.005))


def test_a_nearly_full_node_is_caught_without_contacts():
    assert not compression.exceeded(played(60, idle=0.5, contacts=None))
    assert compression.exceeded(played(60, idle=0.85, contacts=None)).cause == "b used 85% of its CPU"


def test_nodes_that_fill_the_host_together_are_caught():
    trial = played(60, idle=0.5, contacts=None)
    trial.series.append(Series(node="a", action=None, name="load/cpu", times=[1], values=[0.4]))
    assert not compression.exceeded(trial)
    trial.cores = 1
    assert compression.exceeded(trial).cause == "the nodes used 90% of the host's CPU"


def stored(folder, stalls):
    store = Store(folder)
    host = {"version": "0", "engine": "local", "images": {}, "kernel": "k", "cpu": "c", "cores": 2}
    manifest = Manifest(**host, seed=1, repeat=len(stalls), scenario={})
    store.record(Run(fingerprint="", variants=1, manifest=manifest))
    for number, stall in enumerate(stalls):
        store.keep(0, number, played(60, stall=stall, idle=0, delay=100 + 100 * max(stalls)))
    export.write(store)
    return store


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """A sound run, and one with two distorted trials."""
    return [stored(tmp_path_factory.mktemp("run"), stalls) for stalls in ([0, 0, 0], [0, 0.1, 0.2])]


def test_the_verdict_names_the_scale_of_the_worst_trial(runs):
    sound, spoilt = (store.summary() for store in runs)
    assert (sound.verdict, sound.variants[0].valid) == ("Every expectation held.", True)
    assert spoilt.verdict.endswith("2 of 3 trials invalid. This host can hold a time_scale of 12.")
    [variant] = spoilt.variants
    assert (variant.valid, variant.distorted, variant.safe_scale) == (False, 2, 12)
    assert variant.warnings[0].endswith("in 2 of 3 trials. Lower time_scale from 60 to 12")


@pytest.mark.parametrize(
    ("file", "mark"),
    [
        ("figures/delivery.svg", "INVALID"),
        ("figures/delays.svg", "INVALID"),
        ("tables/all.tex", r"50 $\pm$ 0 (invalid) & 5 $\pm$ 0 \\"),
        ("report.html", "This is no result"),
        ("report.html", "(invalid)</td>"),
    ],
)
def test_every_file_for_a_reader_is_marked(runs, file, mark):
    assert [mark in (store.folder / file).read_text("utf-8") for store in runs] == [False, True]


def test_computing_times_stay_results(runs):
    folder = runs[1].folder
    assert "INVALID" not in (folder / "figures/cost.svg").read_text("utf-8")
    with (folder / "summary.csv").open(encoding="utf-8") as file:
        marks = {row["measure"]: row["distorted"] for row in csv.DictReader(file)}
    assert (marks["mail.delivery_ratio"], marks["b.decrypt_time"]) == ("1", "0")


def test_claims_are_not_tested_and_comparisons_are_inconclusive(runs):
    gauge = Gauge(experiment({}).check(), Reading(measure="mail.delivery_ratio"), None)
    measured = [gauge.read(store.summary()) for store in runs]
    assert [Target("ratio", at_least=0.1).judge(each) for each in measured] == ["holds", "not tested"]
    assert "compressed" in measured[1].doubt
    [match], _ = compare(*runs)
    delay = next(each for each in match.differences if each.measure == "mail.delay_mean")
    assert (delay.interval.low > 0, delay.verdict) == (True, "inconclusive")


@pytest.mark.parametrize(("distorted", "outcome"), [(False, "found"), (True, "inconclusive")])
def test_a_search_finds_no_edge_in_distorted_trials(distorted, outcome):
    search = Search(experiment, "speed", Span.parse(10, 60).to_within(None), None, 1)
    bisection, points = Bisection(search.span, 1), {}
    while (value := bisection.next()) is not None:
        points[value] = search._point(value).model_copy(update={"distorted": distorted and value > 30})
        bisection.held[value].append(value <= 30)
    assert search._conclude(bisection, points).outcome == outcome
