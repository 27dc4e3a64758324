"""`secbed publish`: what it measures, what it keeps, and what it refuses to print."""

import itertools
import json
import shutil

import pytest
import secbed
from helpers import write
from secbed.formats.study import Bound, Reading
from secbed.plan.compiler import Experiment
from secbed.results import validity
from secbed.results.summary import Summary, Variant, estimate
from secbed.study.published import cells, machine
from secbed.study.published.page import Places, Publication
from secbed.study.readings import Gauge, Measured, Target

pytestmark = pytest.mark.quick

DELAY = Reading(measure="reports.delay_mean")
SCENARIO = """
    params: {count: 0.1s}
    sweep: {count: [0.1s, 0.2s]}
    nodes: {a: {role: probe}, b: {role: probe}}
    links: [{between: [a, b]}]
    timeline: [{at: 0s, node: a, do: ping, with: {to: b, rate: 50/s, for: $count, timeout: 30s}, as: p}]
    figures: [{name: sent, x: count, y: p.sent}]
    tables: [{name: counts, title: Counts, measures: [p.sent], labels: {p.sent: "Sent | <b>"}}]
"""


def saved(folder, name, **content):
    (folder / name).write_text(json.dumps({"secbed": 1, **content}))
    return folder / name


def section_of(folder, script):
    saved(folder, "suite.yml", summary="S", programs=[["sh", "-c", script]])
    return saved(folder, "own.yml", title="Own", parts=[{"suite": "suite.yml"}], headlines={"Speed": "ratio"})


def counting(folder, then="true"):
    """Prints 2, 3, 4 and so on."""
    row = """'{"name": "ratio", "at_least": 1, "ratio":' $((n + 1)) }"""
    return f"echo >> {folder}/n; n=$(wc -l < {folder}/n); {then}; echo {row}"


def test_an_invalid_trial_is_replaced_and_the_page_follows_from_the_data(tmp_path, monkeypatch):
    spoilt = []

    def flaws(trial):
        """The first trial that is summed up stays invalid."""
        mark = (trial.plan.seed, trial.plan.params["count"])
        spoilt[:] = spoilt or [mark]
        return [validity.Flaw("the host's CPU was saturated", "", "Wait")] * (mark in spoilt)

    monkeypatch.setattr(validity, "flaws", flaws)
    scenario = write(tmp_path, SCENARIO)
    sent = [{"measure": "p.sent", "where": {"count": count}} for count in ("0.2s", "0.1s")]
    claim = {"text": "Twice", "figure": "f", "of": sent[0], "to": sent[1], "holds": {"at_least": 2}}
    paper = {"title": "P", "figures": {"f": {"scenario": scenario.name, "repeat": 3}}, "claims": [claim]}
    saved(tmp_path, "paper.yml", **paper)
    parts = [{"paper": "paper.yml"}, {"scenario": scenario.name, "show": ["sent", "counts"]}]
    section, out = saved(tmp_path, "own.yml", title="Own", parts=parts, not_run=["Mars."]), tmp_path / "out"
    done = secbed.publish(section, out=out, progress=False)
    page = done.page.read_text()
    assert done.lacking == {"own": {}}
    assert "| Twice | 2 (no spread) | 3 of 4 | at least 2 | holds |" in page
    assert "| count | Sent \\| &lt;b> | Valid trials |" in page
    assert "| 0.1s | 5 (no spread) | 3 of 4 |\n| 0.2s | 10 (no spread) | 4 |" in page
    [data], [plot] = (out / "data").glob("*.json"), (out / "plots").glob("*.svg")
    assert f"(plots/{plot.name})" in page and "- Mars." in page and ".md" not in page

    def made():
        return Publication(Places.of(out), [section]).files()

    shutil.rmtree(out / "data" / "trials")
    assert made() == {done.page: page, plot: plot.read_text()}
    data.write_text(data.read_text().replace("[10.0,10.0,10.0,10.0]", "[9,9,9,9]"))
    assert "| 1.8 (no spread) | 3 of 4 | at least 2 | does not hold |" in made()[done.page]
    assert made()[plot] != plot.read_text()
    scenario.write_text(scenario.read_text().replace("title: Counts", "title: Totals"))
    assert "Totals:" in made()[done.page]
    scenario.write_text(scenario.read_text().replace("50/s", "60/s"))
    assert "not measured yet" in made()[done.page]
    assert Publication(Places.of(out), [section]).leftovers() == [data, plot]


def test_invalid_trials_give_no_figure_and_are_tried_again(tmp_path, monkeypatch):
    flaws = [validity.Flaw("the host's CPU was saturated", "", "Wait")]
    monkeypatch.setattr(validity, "flaws", lambda _: flaws)
    part = {"scenario": write(tmp_path, SCENARIO).name, "set": {"count": "0.1s"}, "show": "counts"}
    section, out = saved(tmp_path, "own.yml", title="Own", parts=[part]), tmp_path / "out"
    done = secbed.publish(section, out=out, progress=False)
    assert [*done.lacking["own"].values()] == ["fewer than 3 trials are valid"]
    assert "| not tested | 0 of 3 |" in done.page.read_text()
    flaws.clear()
    assert "| 5 (no spread) | 3 |" in secbed.publish(section, out=out, progress=False).page.read_text()
    done.page.write_text("# Results\n\nMy own")
    with pytest.raises(secbed.BadInput, match="already holds"):
        secbed.publish(section, out=out, progress=False)


def test_it_resumes_and_keeps_to_one_machine(tmp_path, idle_host, monkeypatch):
    section, out = section_of(tmp_path, counting(tmp_path, "[ $n != 2 ] || exit 1")), tmp_path / "out"
    assert secbed.publish(section, out=out, check=True).lacking["own"] and not out.exists()
    assert "failed" in "".join(secbed.publish(section, out=out, progress=False).lacking["own"].values())
    assert "not measured" in (out / "results.md").read_text()
    with monkeypatch.context() as elsewhere, pytest.raises(secbed.BadInput, match="another machine"):
        elsewhere.setattr(machine, "describe", lambda: "An abacus")
        secbed.publish(section, out=out, progress=False)
    for again, median in [(False, "4.00"), (False, "4.00"), (True, "7.00")]:
        secbed.publish(section, out=out, again=again, progress=False)
        assert f"| ratio | {median} (" in (out / "results.md").read_text()
    assert "| Own | Speed | 7.00 (" in Publication(Places.of(out), [section])._headlines()


def test_a_benchmark_beside_other_work_is_run_again_or_not_published(tmp_path, monkeypatch):
    flaws = itertools.chain(["busy", "", "", ""], itertools.repeat("busy"))
    monkeypatch.setattr(machine, "watched", lambda measure: (measure(), next(flaws)))
    section = section_of(tmp_path, counting(tmp_path))
    assert "| ratio | 4.00 (" in secbed.publish(section, out=tmp_path / "a", progress=False).page.read_text()
    done = secbed.publish(section, out=tmp_path / "b", progress=False)
    assert "| not measured |" in done.page.read_text()
    assert [*done.lacking["own"].values()] == ["busy. Stop other work on the host"]


@pytest.mark.parametrize(
    ("others", "stolen", "flaw"),
    [
        (9, 3, ""),
        (10, 0, "other work took 25% of the host's CPU"),
        (0, 4, "a hypervisor took 10% of the host's CPU"),
    ],
)
def test_a_benchmark_needs_an_idle_host(others, stolen, flaw, monkeypatch):
    monkeypatch.setattr(machine, "_times", iter([(5, 100, 100), (15, 100 + others, 100 + stolen)]).__next__)
    monkeypatch.setattr("os.cpu_count", lambda: 4)
    assert machine.watched(lambda: 7) == (7, flaw)


@pytest.mark.parametrize(
    ("values", "invalid", "verdict", "shown"),
    [
        ([1, 1, 1], [], "holds", "1 (no spread)"),
        ([1, 1], [], "holds", ""),
        ([1, 1, 9], [2], "not tested", ""),
        ([9, 9, 9], [0, 1, 2], "not tested", ""),
        ([None, None, None], [0, 1, 2], "not tested", ""),
        ([1, 9, 1, 1], [1], "holds", "1 (no spread)"),
        ([1, 2, 3], [], "inconclusive", "2.00 (-0.48 to 4.48)"),
    ],
)
def test_invalid_trials_test_nothing(values, invalid, verdict, shown):
    gauge = Gauge(Experiment("link-delay").check(), Reading(measure="udp.sent"), None)
    variant = Variant.model_construct(measures={"udp.sent": estimate("count", values)}, invalid=invalid)
    measured = gauge.read(Summary.model_construct(variants=[variant]))
    assert (Target("count", at_most=2).judge(measured), cells.figure(measured)) == (verdict, shown)


def test_a_claim_is_shown_in_the_units_of_the_story():
    gauge = Gauge(Experiment("dtn-vehicular", {"speed": 30}, {"interval": ["13min"]}).check(), DELAY, None)
    variant = Variant.model_construct(measures={DELAY.measure: estimate("s", [40, 40, 40])}, invalid=[])
    measured = gauge.read(Summary.model_construct(variants=[variant]))
    assert measured.mean == pytest.approx(1200)
    assert gauge.target(Bound(at_most="41s")) == Target("s", at_most=1230)


@pytest.mark.parametrize(
    ("unit", "centre", "half", "shown"),
    [
        ("s", 0.02012, 0.00003, "20.12 ms (20.09 to 20.15)"),
        ("ratio", 0.5, 0.031, "50.0% (46.9 to 53.1)"),
        ("number", 1229, 120, "1,229 (1,109 to 1,349)"),
        ("number", 0.0123, 0.002, "0.0123 (0.0103 to 0.0143)"),
        ("B", 1234567, 0, "1.235 MB (no spread)"),
    ],
)
def test_a_figure_shows_its_interval(unit, centre, half, shown):
    found = Measured(
        unit=unit, mean=centre, ci95=half, low=centre - half, high=centre + half, values=[centre] * 3
    )
    assert cells.figure(found) == shown


@pytest.mark.parametrize(
    ("part", "cause"),
    [
        ({"suite": "links", "paper": "ccvpn"}, "a part has one of"),
        ({"scenario": "slow-link"}, "needs 'show'"),
        ({"scenario": "slow-link", "show": "nothing"}, "unknown table, curve or bars 'nothing'"),
        ({"suite": "lnks"}, "did you mean 'links'"),
    ],
)
def test_a_wrong_part_is_refused_before_anything_starts(tmp_path, part, cause):
    with pytest.raises(secbed.BadInput, match=cause):
        secbed.publish(saved(tmp_path, "own.yml", title="Own", parts=[part]), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
