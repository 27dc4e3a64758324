"""What earlier versions of the orchestrator stored still works, and a later format is refused."""

import gzip
import json
import zipfile

import pytest
from helpers import secbed
from secbed.common.errors import BadInput
from secbed.plan.compiler import Experiment
from secbed.results.store import Store
from secbed.study.artifact import redraw
from secbed.study.bench import Bench
from secbed.study.readings import Gauge
from secbed.study.reproduce import Reproduction, Request
from stored import FIXTURES

pytestmark = pytest.mark.quick


def test_results_give_the_same_figures_again(copy):
    folder = copy("results").folder
    stored = Store(folder).summary()
    done = secbed("report", folder)
    assert done.returncode == 0, done.stderr
    again = Store(folder).summary()
    assert (again.title, again.manifest) == (stored.title, stored.manifest)
    for old, new in zip(stored.variants, again.variants, strict=True):
        assert (new.params, new.expectations, new.notes) == (old.params, old.expectations, old.notes)
        assert old.measures["tank.level"].values == [7, 7]
        for name, estimate in old.measures.items():
            assert new.measures[name].values == pytest.approx(estimate.values), name
    assert "The desks call" in (folder / "report.html").read_text(encoding="utf-8")


def test_an_artifact_verifies_or_names_the_versions_that_drew_it():
    file = FIXTURES.parent / "2" / "artifact" / "pings.zip"
    with zipfile.ZipFile(file) as packed:
        versions = json.loads(packed.read("artifact.json"))["versions"]
    others = {name: version for name, version in versions.items() if redraw.versions().get(name) != version}
    done = secbed("verify", file)
    said = done.stdout + done.stderr
    assert done.returncode in ((0, 3) if others else (0,)), said
    if done.returncode == 3:
        assert all(name in said and version in said for name, version in others.items()), said


def test_a_scenario_and_its_role_mean_what_they_meant():
    def meaning(plan):
        links = {
            (it.source, it.target): (it.shape.delay, it.shape.loss, it.shape.mtu, it.shape.up, it.contacts)
            for it in plan.directions
        }
        calls = [call for step in plan.steps for call in getattr(step.effect, "calls", [])]
        return (
            {name: (node.role, node.uplink) for name, node in plan.nodes.items()},
            (plan.nodes["field"].setup, plan.nodes["field"].programs),
            [call.command for call in calls if call.node == "field"],
            links,
            [(step.at, step.say, step.effect.kind) for step in plan.steps],
            (plan.measures["tank.level"], plan.expectations, plan.tables, plan.notes),
        )

    stored = [next(iter(trials)).plan for trials in Store(FIXTURES / "results").by_variant()]
    compiled = Experiment(FIXTURES / "scenario" / "campus.yml").check()
    assert [*map(meaning, compiled)] == [*map(meaning, stored)]


def test_a_paper_and_a_suite_find_their_figures():
    request = Request(full=False, figure=None, settings={}, repeat=None, seed=1)
    paper = Reproduction(FIXTURES / "scenario" / "paper.yml", request)
    [claim], [ratio] = paper.claims, Bench(FIXTURES / "scenario" / "suite.yml").suite.ratios
    plans, summary = paper.runners["delay"].plans, Store(FIXTURES / "results").summary()
    assert Gauge(plans, claim.of, claim.to).read(summary).mean > claim.holds.at_least
    assert Gauge(plans, ratio.of, ratio.to).read(summary).mean == ratio.target.at_most


@pytest.mark.parametrize("file", ["run.json", "summary.json", "trials/variant-1-trial-1.json.gz"])
def test_later_results_are_refused(copy, file):
    store = Store(copy("results").folder)
    with (gzip.open if file.endswith(".gz") else open)(store.folder / file, "rb") as source:
        later = json.dumps(json.load(source) | {"format": 2}).encode()
    (store.folder / file).write_bytes(gzip.compress(later) if file.endswith(".gz") else later)
    with pytest.raises(BadInput, match=f"{file} has format 2, and this secbed reads 1"):
        store.summary()
        list(store.by_variant()[0])


@pytest.mark.parametrize("file", ["campus.yml", "roles/gauge.yml", "suite.yml"])
def test_later_yaml_is_refused(copy, file):
    here = copy("scenario")
    here.edit(file, b"secbed: 1", b"secbed: 2\nnew: 0")
    with pytest.raises(BadInput, match="reads format 1, not 'secbed: 2'"):
        Bench(here.folder / "suite.yml")
