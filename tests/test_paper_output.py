"""Figures, tables and the report, from trials whose samples are known."""

import csv
import re
import shutil
import subprocess
from xml.etree import ElementTree

import matplotlib as mpl
import pytest
from secbed.common.errors import BadInput
from secbed.plan.compiler import Experiment
from secbed.results import export, figures, plots, report, validity
from secbed.results.store import Run, Store
from secbed.results.summary import Manifest, summarise
from secbed.results.trial import HOST, Fired, Series, Trial

quick = pytest.mark.quick

ODD = r"[50% & $x_1$] \input{no} <b>#~^é µ--"
SCENARIO = f"""\
secbed: 1
title: Caches
params: {{cache: 10, policy: lru}}
sweep: {{cache: [0, 10, 1000], policy: [lru, '{ODD}']}}
time_scale: 60
nodes: {{a: {{role: probe}}, b: {{role: probe}}, r: {{role: ndn-forwarder, with: {{cache: $cache}}}}}}
links: [{{between: [a, b]}}]
timeline: [{{at: 0s, node: a, do: ping, with: {{to: b}}, as: load, say: $policy}}]
measures:
  hit_ratio: r.cache_hits / load.sent
  traffic: sum(*.sent_bytes)
  per_hit: traffic / r.cache_hits
expect:
  - {{that: hit_ratio > 5%, say: The cache answers <some> requests}}
  - load.rtt_p50 < 10s
tables: [{{title: 'Hits: {ODD}', measures: [hit_ratio, per_hit, load.rtt_p50, a.cpu_time]}}]
"""
FIGURES = """\
figures:
  - {name: hits, x: cache, y: hit_ratio, by: policy, xlabel: Cache size, ylabel: Hit ratio}
  - {name: bars, x: policy, y: per_hit}
  - {name: trade, x: traffic, y: load.rtt_p50, by: policy, ylabel: Delay (min)}
  - {name: cdf, kind: cdf, x: load.rtt, when: {policy: lru}}
  - {name: course, x: time, y: a.sent_bytes, every: 2min, when: {policy: lru, cache: 10}}
"""
HITS = 'forwarder_interests_total{outcome="cache_hit"}'


def trial(plan, number):
    hits = (
        {0: 0, 10: 2 + number, 1000: 6 + number}[plan.params["cache"]]
        * (1 + (plan.params["policy"] == "lru"))
        / 2
    )
    samples = {
        ("a", "load", "lost"): [0] * 10,
        ("a", "load", "rtt"): [7.9] * 6 + [9] * 4,
        ("r", None, HITS): [hits],
        ("a", None, "node/sent_bytes"): [100 * (10 - hits)] * 10,
        ("a", None, "node/cpu_time"): [0.25],
    }
    series = [
        Series(
            node=node, action=action, name=name, times=[n + 0.5 for n in range(len(values))], values=values
        )
        for (node, action, name), values in samples.items()
    ]
    return Trial(plan=plan, series=series, duration=10)


def stored(folder, text):
    plans, store = Experiment("caches.yml", text=text).check(), Store(folder)
    host = {"version": "0", "engine": "local", "images": {}, "kernel": "k", "cpu": "c", "cores": 1}
    manifest = Manifest(**host, seed=1, repeat=3, scenario={})
    store.record(Run(fingerprint="", variants=len(plans), manifest=manifest))
    for index, plan in enumerate(plans):
        for number in range(3):
            store.keep(index, number, trial(plan, number))
    export.write(store)
    return store


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return stored(tmp_path_factory.mktemp("paper"), SCENARIO + FIGURES)


@pytest.fixture(scope="module")
def drawn(store):
    summary = store.summary()
    played = [
        plots.Played(variant, next(iter(trials)).plan, trials)
        for variant, trials in zip(summary.variants, store.by_variant(), strict=True)
    ]
    return {plot.name: plot for plot in plots.plots(summary, played)}


def texts(store, name):
    root = ElementTree.parse(store.folder / "figures" / f"{name}.svg").getroot()
    return [element.text for element in root.iter("{http://www.w3.org/2000/svg}text")]


@quick
def test_only_declared_figures_are_written_and_each_is_a_column_wide(store):
    assert {path.name for path in (store.folder / "figures").iterdir()} == {
        f"{name}.{kind}" for name in ("hits", "bars", "trade", "cdf", "course") for kind in ("pdf", "svg")
    }
    for path in store.folder.glob("figures/*.pdf"):
        assert re.search(rb"/MediaBox \[ 0 0 239.76 ", path.read_bytes())
        assert b"/Type3" not in path.read_bytes()
    assert {"Cache size", "Hit ratio (%)", "lru", ODD, "0", "10", "1000"} <= set(texts(store, "hits"))
    assert {"Delay (min)", "8"} <= set(texts(store, "trade"))


@quick
def test_each_kind_has_the_right_points(drawn):
    curve = drawn["hits"].lines["lru"]
    assert [(p.x, p.y) for p in curve] == [(0, 0), (10, pytest.approx(0.3)), (1000, pytest.approx(0.7))]
    assert curve[1].y_error == pytest.approx(0.4303 / 3**0.5, rel=1e-3)
    assert (drawn["bars"].kind, drawn["bars"].x.categories) == ("bars", ["lru", ODD])
    assert "2 of 6 points have no value" in " ".join(drawn["bars"].remarks)
    assert [(p.x, round(p.y)) for p in drawn["trade"].lines["lru"]] == [
        (10000, 474),
        (7000, 474),
        (3000, 474),
    ]
    assert max(p.y for p in drawn["cdf"].lines["cache = 10"] if p.x == 474) == pytest.approx(0.6)
    assert [(p.x, p.y) for p in drawn["course"].lines[""]] == [(60 + 120 * n, 1400) for n in range(5)]
    assert drawn["course"].y.per == "120 s"


@quick
def test_lines_and_bars_differ_without_colour(drawn):
    with figures.style():
        lines = figures.draw(drawn["hits"]).legends[0].legend_handles
        bars = figures.draw(drawn["bars"]).legends[0].legend_handles
    assert len({line.get_marker() for line in lines}) == len({line.get_linestyle() for line in lines}) == 2
    greys = sorted(
        sum(w * c for w, c in zip((0.3, 0.59, 0.11, 0), bar.get_facecolor(), strict=True)) for bar in bars
    )
    assert min(greys[1] - greys[0], greys[2] - greys[1]) > 0.15


@quick
def test_the_same_trials_give_the_same_bytes_whatever_the_users_style(store, tmp_path):
    with mpl.rc_context({"font.size": 30, "lines.linewidth": 9, "savefig.bbox": "tight"}):
        export.write(store, into=tmp_path)
        assert mpl.rcParams["font.size"] == 30
    again = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert len(again) == 16
    for path in again:
        assert path.read_bytes() == (store.folder / path.relative_to(tmp_path)).read_bytes(), path


@quick
def test_summary_csv_is_tidy(store):
    with (store.folder / "summary.csv").open(encoding="utf-8") as file:
        rows = {(r["param.cache"], r["param.policy"], r["measure"]): r for r in csv.DictReader(file)}
    rtt, missing = rows["10", ODD, "load.rtt_p50"], rows["0", "lru", "per_hit"]
    assert (rtt["unit"], float(rtt["mean"]), float(rtt["story_mean"])) == (
        "s",
        pytest.approx(7.9),
        pytest.approx(474),
    )
    assert (rtt["trials"], missing["trials"], missing["mean"], missing["ci95"]) == ("3", "0", "", "")


@quick
def test_a_table_has_a_row_for_each_variant_in_the_storys_units(store):
    [path] = (store.folder / "tables").iterdir()
    rows = [
        line.split(" & ") for line in path.read_text(encoding="utf-8").splitlines() if line.endswith(r"\\")
    ]
    assert path.name == "hits-50-x-1-input-no-b-e.tex"
    assert rows[0][2:5] == [r"hit\_ratio (\%)", r"per\_hit (kB)", r"load.rtt\_p50 (s)"]
    assert rows[1] == ["0", "lru", r"0.0 $\pm$ 0.0", "--", r"474 $\pm$ 0", r"250 $\pm$ 0 \\"]
    assert len(rows) == 7


@pytest.mark.slow
def test_latex_compiles_a_table_and_a_figure(store, tmp_path):
    assert shutil.which("pdflatex"), "install texlive-latex-recommended and poppler-utils"
    shutil.copy(next(store.folder.glob("tables/*.tex")), tmp_path / "table.tex")
    shutil.copy(store.folder / "figures" / "hits.pdf", tmp_path)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx}"
        r"\begin{document}\tiny\input{table}\par\includegraphics{hits}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    printed = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], cwd=tmp_path, text=True)
    assert printed.count("474 ± 0") == 6
    assert printed.count(r"\input{no} <b>#") == 4


@quick
def test_the_report_opens_with_the_verdict_and_the_figures(store, page):
    page.goto((store.folder / "report.html").as_uri())
    assert page.inner_text("h1 + #verdict").split("\n") == [
        "2 of 12 expectations failed.",
        "Failed: The cache answers <some> requests",
    ]
    assert page.locator("#verdict + #replay + #figures img").count() == 5
    assert "story's units" in page.inner_text("#story")
    assert "divides by r.cache_hits" in page.inner_text("#gaps")
    assert "(in the story, 600 s)" in page.inner_text("#expectations")
    assert page.locator("#variants tr").count() == page.locator("table[id^=table-] tr").count() == 7
    assert ODD in page.inner_text("#variants")
    assert "474 ± 0 s" in page.inner_text("#variants")
    assert page.evaluate("document.body.scrollHeight") < 3000


@quick
def test_with_none_declared_a_few_figures_are_chosen():
    played = [[trial(plan, 0)] for plan in Experiment("caches.yml", text=SCENARIO).check()]
    names = {drawing.name for drawing in report.Report(summarise(played, None), played).figures}
    assert names == {
        "hit_ratio",
        "traffic",
        "per_hit",
        "r.cache_hits",
        "distribution",
        "timeline",
        "topology",
    }


@quick
def test_figures_of_a_trial_with_no_samples_are_drawn_empty():
    played = [[Trial(plan=plan)] for plan in Experiment("caches.yml", text=SCENARIO + FIGURES).check()]
    drawings = report.Report(summarise(played, None), played).figures
    assert [b"no values" in drawing.svg for drawing in drawings] == [True] * 5


@quick
@pytest.mark.parametrize(
    ("figure", "cause"),
    [
        ("name: f, x: cash, y: traffic", "did you mean 'cache'"),
        ("name: f, x: cache, y: trafic", "did you mean 'traffic'"),
        ("name: f, x: cache, y: traffic, by: polcy", "did you mean 'policy'"),
        ("name: f, x: cache, y: traffic, by: cache", "already 'x'"),
        ("name: f, x: cache", "'y' is missing"),
        ("name: f, x: cache, y: [traffic, hit_ratio]", "both B and ratio"),
        ("name: f, x: cache, y: a.sent_bytes / 2", "give it a name under 'measures'"),
        ("name: f, kind: pie, y: traffic", "expected 'curve', 'bars', 'cdf' or 'time'"),
        ("name: f, kind: cdf, y: load.rt", "unknown measure"),
        ("name: f, x: time, y: traffic, every: 0s", "greater than 0"),
        ("name: ../f, y: traffic", "is no name"),
        ("name: HITS, y: traffic", "two figures are called"),
    ],
)
def test_a_bad_figure_gets_its_line_and_cause(figure, cause):
    with pytest.raises(BadInput, match=f"^caches.yml:23: .*{cause}"):
        Experiment("caches.yml", text=f"{SCENARIO}{FIGURES}  - {{{figure}}}").check()


@quick
def test_an_error_names_a_variant_only_if_the_sweep_is_to_blame():
    with pytest.raises(BadInput, match=r"did you mean 'traffic'\?$"):
        Experiment("caches.yml", text=SCENARIO.replace("traffic / r", "trafic / r")).check()
    with pytest.raises(BadInput, match=r"\(with cache=many, policy=lru\)$"):
        Experiment("caches.yml", text=SCENARIO.replace("[0, 10,", "[many, 10,")).check()


@quick
@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("when: {cache: 11}", "unknown value of cache '11'"),
        ("when: {policy: [lru, lur]}", "did you mean 'lru'"),
        ("labels: {trafic: Bytes}", "did you mean 'traffic'"),
        ("when: {cache: 1000}, labels: {traffic: Bytes, cache: Size, lru: LRU, '1000': Large}", None),
    ],
)
def test_a_condition_or_label_that_names_nothing_gets_a_warning(keys, cause):
    text = f"{SCENARIO}{FIGURES}  - {{name: f, x: cache, y: traffic, {keys}}}"
    experiment = Experiment("caches.yml", {"cache": 10}, text=text)
    warnings = experiment.warnings(experiment.check())
    assert [w.startswith("caches.yml:23: ") and cause in w for w in warnings] == ([True] if cause else [])


@quick
def test_a_table_takes_labels(tmp_path):
    labels = "name: t, labels: {hit_ratio: Hits & more, cache: Size, lru: Least recent}, title:"
    figure = "figures: [{name: f, x: cache, y: traffic}]"
    folder = stored(tmp_path, SCENARIO.replace("[{title:", "[{" + labels) + figure).folder
    latex, page = ((folder / name).read_text("utf-8") for name in ("tables/t.tex", "report.html"))
    assert r"Size & policy & Hits \& more (\%) & per\_hit" in latex
    assert "10 & Least recent & " in latex
    assert all(f">{words}</t" in page for words in ("Size", "Hits &amp; more", "Least recent"))


@quick
@pytest.mark.parametrize("scale", [60, 1])
def test_every_warning_says_what_to_change(scale):
    plan = Experiment("caches.yml", text=SCENARIO.replace("time_scale: 60", f"time_scale: {scale}")).check()[
        0
    ]
    drops = ("socket_drops", "line_drops", "line_late", "line_passed", "uncaptured", "refused")
    spoilt = [(HOST, "load/cpu"), (HOST, "load/steal"), ("a", "load/cpu"), ("a", "lag")]
    spoilt += [("a", f"node/{name}") for name in drops]
    series = [Series(node=node, action=None, name=name, times=[1], values=[9]) for node, name in spoilt]
    played = Trial(plan=plan, series=series, events=[Fired(step=0, due=0, fired=1)])
    warnings = summarise([[played]], None).variants[0].warnings
    assert len(warnings) == len(validity.flaws(played)) == 10 + (scale > 1)
    assert all(re.search(r"\. (Lower|Stop|Run|Set|Write|Leave) ", warning) for warning in warnings)
    advised = re.findall(r"Lower time_scale from 60(?:, say)? to ([\d.]+)", " ".join(warnings))
    assert (len(advised), len(set(advised))) == ((8, 1) if scale > 1 else (0, 0))
