"""Sweeps, their statistics and what they write."""

import csv
import json
import shutil
import signal

import pytest
from helpers import background, read_until, run, secbed, secbed_here, write
from secbed.common import units
from secbed.results import validity
from secbed.results.summary import estimate
from secbed.results.trial import Calibration, Fired, Series, Trial
from secbed.run.runner import Method
from secbed.study import reproduce
from secbed.study.reproduce import Finding, Findings, Outcome

HOSTILE = "=1+1 <script>document.title='run'</script> $x$ `id` [bold]"
SWEEP = f"""
    title: "{HOSTILE}"
    params: {{note: "{HOSTILE}", delay: 5ms}}
    sweep: {{delay: [5ms, 200ms], note: ["{HOSTILE}"]}}
    nodes: {{a: {{role: probe}}, b: {{role: probe}}}}
    links: [{{between: [a, b], delay: $delay}}]
    timeline: [{{at: 0s, node: a, do: ping, with: {{to: b, rate: 50/s, for: 0.4s, timeout: 30s}}, as: p, say: $note}}]
    expect: [p.loss == 0%]
"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """Interrupted after two trials, then resumed."""
    folder = tmp_path_factory.mktemp("sweep")
    scenario, out = write(folder, SWEEP), folder / "out"
    with background("run", scenario, "--out", out, "--repeat", 3) as process:
        assert "left" in read_until(process, "Trial 3 of 6")
        process.send_signal(signal.SIGKILL)
    kept = {path: path.read_bytes() for path in (out / "trials").glob("*.gz")}
    assert 2 <= len(kept) < 6
    summary = run(scenario, out, "--repeat", 3)
    assert all(path.read_bytes() == content for path, content in kept.items())
    return scenario, out, summary


@pytest.mark.xdist_group("sweep")
class TestSweep:
    def test_the_summary_has_intervals_and_a_manifest(self, sweep):
        _, _, summary = sweep
        assert (summary["format"], summary["ok"]) == (1, True)
        assert summary["manifest"].keys() >= {
            "scenario",
            "seed",
            "version",
            "images",
            "engine",
            "kernel",
            "cpu",
        }
        near, far = (variant["measures"]["p.rtt_p50"] for variant in summary["variants"])
        assert 0.01 <= near["mean"] < 0.4 <= far["mean"]
        assert (near["unit"], len(near["values"])) == ("s", 3)
        assert near["ci95"] > 0

    def test_samples_are_all_there_and_no_cell_is_a_formula(self, sweep, tmp_path):
        scenario, out, _ = sweep
        with (out / "samples.csv").open(encoding="utf-8") as file:
            assert sum(row["series"] == "rtt" for row in csv.DictReader(file)) == 6 * 20
        other = tmp_path / "two.yml"
        other.write_text(scenario.read_text().replace("[5ms, 200ms], note: [", "[5ms], note: [plain, "))
        variants = run(other, tmp_path / "out")["variants"]
        assert variants[0]["measures"]["p.rtt_p50"]["ci95"] is None
        with (tmp_path / "out" / "samples.csv").open(encoding="utf-8") as file:
            assert {row["param.note"] for row in csv.DictReader(file)} == {"plain", f"'{HOSTILE}"}

    def test_the_report_works_offline_in_chromium(self, sweep, page):
        _, out, _ = sweep
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((out / "report.html").as_uri())
        assert page.inner_text("h1") == HOSTILE
        assert page.locator("script").count() == 0
        assert "Every expectation held" in page.inner_text(".verdict >> nth=0")
        widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
        assert len(widths) >= 4
        assert all(widths)
        assert all(url.startswith(("data:", out.as_uri())) for url in requests)
        assert (out / "figures" / "p.rtt_p50.pdf").read_bytes().startswith(b"%PDF")
        assert "LineCollection" in (out / "figures" / "p.rtt_p50.svg").read_text()  # the error bars

    def test_results_are_never_overwritten(self, sweep):
        scenario, out, _ = sweep
        before = (out / "summary.json").read_bytes()
        for arguments in (["--repeat", 3], ["--repeat", 3, "--seed", 2]):
            done = secbed("run", scenario, "--out", out, *arguments)
            assert done.returncode == 2
            assert "choose another --out" in done.stderr
        assert (out / "summary.json").read_bytes() == before

    def test_report_draws_again_from_the_trials(self, sweep, tmp_path):
        _, out, summary = sweep
        copy = shutil.copytree(
            out, tmp_path / "copy", ignore=shutil.ignore_patterns("summary.json", "*.html")
        )
        assert secbed("report", copy).returncode == 0
        assert json.loads((copy / "summary.json").read_text()) == summary

    def test_results_outlive_their_trials(self, sweep, tmp_path):
        scenario, out, _ = sweep
        copy = shutil.copytree(out, tmp_path / "copy")
        (copy / "trials" / "variant-1-trial-1.json.gz").unlink()
        assert "only 5 are left" in secbed("report", copy).stderr
        assert secbed("run", scenario, "--out", copy, "--repeat", 3).returncode == 2
        shutil.rmtree(copy / "trials")
        assert "already holds summary.json" in secbed("run", scenario, "--out", copy).stderr
        for name in ("run.json", "summary.json", "samples.csv"):
            assert (copy / name).read_bytes() == (out / name).read_bytes()

    def test_half_a_sweep_has_no_verdict_and_keeps_its_numbers(self, sweep, tmp_path):
        half = shutil.ignore_patterns("summary.json", "variant-1-*", "variant-2-trial-1*")
        copy = shutil.copytree(sweep[1], tmp_path / "copy", ignore=half)
        done = secbed("report", copy)
        assert (done.returncode, "with 2 of its 6 trials" in done.stdout) == (1, True)
        assert "Every expectation held" not in done.stdout + (copy / "report.html").read_text()
        assert json.loads((copy / "summary.json").read_text())["ok"] is False
        with (copy / "samples.csv").open(encoding="utf-8") as file:
            assert {(row["variant"], row["trial"]) for row in csv.DictReader(file)} == {
                ("2", "2"),
                ("2", "3"),
            }

    def test_a_full_disk_leaves_no_torn_file_and_the_run_resumes(self, sweep, tmp_path):
        scenario, out, summary = sweep
        copy = shutil.copytree(out, tmp_path / "copy", ignore=shutil.ignore_patterns("summary.json"))
        (copy / ".samples.csv.partial").symlink_to("/dev/full")
        done = secbed("run", scenario, "--out", copy, "--repeat", 3)
        assert (done.returncode, "samples.csv: No space left" in done.stderr) == (3, True)
        assert (copy / "samples.csv").read_bytes() == (out / "samples.csv").read_bytes()
        # As version 0.1.0 left it.
        (copy / "summary.json").touch(exist_ok=False)
        assert run(scenario, copy, "--repeat", 3) == summary

    def test_compare_names_what_differs(self, sweep, tmp_path):
        _, out, summary = sweep
        assert secbed("compare", out, out).stdout.endswith("intervals: 0\n")
        changed = json.loads(json.dumps(summary))
        changed["variants"][0]["measures"]["p.rtt_p50"] |= {"mean": 100, "values": [100] * 3}
        (tmp_path / "summary.json").write_text(json.dumps(changed))
        lines = secbed("compare", out, tmp_path).stdout.splitlines()
        assert [line.split()[0] for line in lines if "differs" in line] == ["p.rtt_p50"]

    @pytest.mark.parametrize(
        ("series", "value", "words"),
        [
            ("lag", 1, "fell behind"),
            ("node/socket_drops", 5, "dropped packets"),
            ("load/cpu", 1, "saturated its CPU"),
        ],
    )
    def test_a_flaw_of_a_node_is_a_warning(self, sweep, series, value, words):
        trial = Trial(plan=Trial.load(next((sweep[1] / "trials").glob("*.gz"))).plan)
        assert validity.flaws(trial) == []
        trial.series.append(Series(node="a", action=None, name=series, times=[0.1], values=[value]))
        assert [words in str(flaw) for flaw in validity.flaws(trial)] == [True]

    def test_a_late_event_and_a_missed_calibration_are_warnings(self, sweep):
        trial = Trial(plan=Trial.load(next((sweep[1] / "trials").glob("*.gz"))).plan)
        trial.events.append(Fired(step=0, due=0, fired=0.5))
        slow = Calibration(source="a", target="b", rate=1e9, measured_rate=2e8, delay=0, measured_delay=None)
        trial.calibrations.append(slow)
        subjects = [flaw.subject for flaw in validity.flaws(trial)]
        assert subjects == ["an event fired late", "the link a > b missed its calibration"]


def test_the_interval_is_students():
    # t(0.975, 2) is 4.303 in any table.
    assert estimate("s", [1, 2, 3]).ci95 == pytest.approx(4.303 / 3**0.5, rel=1e-3)
    assert estimate("s", [1]).ci95 is None


def test_trials_are_interleaved():
    order = Method(repeat=3).order(4)
    assert [trial for _, trial in order] == [0] * 4 + [1] * 4 + [2] * 4
    assert len(set(order)) == 12


def test_reproduce_reports_a_claim_that_does_not_hold_as_a_finding(tmp_path, idle_host):
    scenario = write(tmp_path, SWEEP)
    paper = tmp_path / "paper.yml"
    sent = {"measure": "p.sent", "where": {"delay": "0.2s"}}
    claims = [
        {"text": "It is even", "figure": "rtt", "of": sent, "to": sent, "holds": {"at_least": 1}},
        {"text": "Few are sent", "figure": "rtt", "of": sent, "holds": {"at_most": 3}},
        {"text": "It is pretty", "not_comparable": "taste"},
    ]
    paper.write_text(
        json.dumps(
            {"secbed": 1, "title": "T", "figures": {"rtt": {"scenario": scenario.name}}, "claims": claims}
        )
    )
    status, said = secbed_here("reproduce", paper, "--out", tmp_path / "out")
    assert (status, said.count("inconclusive")) == (0, 2)
    assert secbed_here("reproduce", paper, "--out", tmp_path / "out", "--repeat", 2)[0] == 0
    [outcome] = json.loads((tmp_path / "out" / "claims.json").read_text())["papers"]
    assert [finding["verdict"] for finding in outcome["findings"]] == [
        "holds",
        "does not hold",
        "not comparable",
    ]
    assert "paper/rtt/report.html" in (tmp_path / "out" / "claims.html").read_text()


def test_bench_prints_ratios_and_exits_1_on_a_missed_target(tmp_path, idle_host):
    scenario = write(tmp_path, SWEEP)
    sent = {"scenario": scenario.name, "set": {"delay": "5ms"}, "of": {"measure": "p.sent"}, "per": 10}
    ratios = [
        sent | {"name": name, "target": {"at_least": bound}} for name, bound in [("met", 2), ("missed", 3)]
    ]
    suite = tmp_path / "suite.yml"
    suite.write_text(json.dumps({"secbed": 1, "summary": "S", "ratios": ratios}))
    status, said = secbed_here("bench", suite, "--json", "--repeat", 2)
    assert status == 1
    assert json.loads(said) == [
        {"name": "met", "ratio": 2, "interval": [2, 2], "target": 2, "verdict": "holds", "ok": True},
        {
            "name": "missed",
            "ratio": 2,
            "interval": [2, 2],
            "target": 3,
            "verdict": "does not hold",
            "ok": False,
        },
    ]


def test_a_skipped_benchmark_is_listed_and_not_met(tmp_path):
    rows = [{"name": "met", "ratio": 2, "at_least": 1}, {"name": "absent", "skipped": "no baseline"}]
    programs = [["echo", json.dumps(row)] for row in rows]
    suite = tmp_path / "suite.yml"
    suite.write_text(json.dumps({"secbed": 1, "summary": "S", "programs": [*programs, ["true"]]}))
    done = secbed("bench", suite, "--json")
    assert done.returncode == 3
    assert [(row["name"], row["ok"], row.get("skipped")) for row in json.loads(done.stdout)] == [
        ("met", True, None),
        ("absent", False, "no baseline"),
        ("true", False, "it printed no ratio"),
    ]


@pytest.mark.quick
def test_a_printed_ratio_is_one_trial(tmp_path):
    """The program prints 2, then 3, then 4. Their median meets the target, and their interval does not."""
    script = f"""echo >> {tmp_path}/n; echo '{{"name": "in process '$$'", "at_least": 1.9, "ratio":' $(($(wc -l < {tmp_path}/n) + 1)) }}"""
    suite = tmp_path / "suite.yml"
    suite.write_text(json.dumps({"secbed": 1, "summary": "S", "programs": [["sh", "-c", script]]}))
    done = secbed("bench", suite, "--json")
    [row] = json.loads(done.stdout)
    assert (done.returncode, row["verdict"], row["ok"]) == (3, "inconclusive", False)
    assert row["interval"][0] < 1.9 < row["ratio"] == 3
    assert "one trial gives no interval" in secbed("bench", suite, "--repeat", 1).stdout


def test_reproduce_keeps_a_users_file_and_earlier_findings(tmp_path):
    (tmp_path / "claims.html").write_text("mine")
    assert "already holds claims.html" in secbed("reproduce", "ccvpn", "--out", tmp_path).stderr

    def save(verdict, figures, failures):
        finding = Finding(claim="C", figure="f", paper="1", verdict=verdict)
        paper = Outcome(name="p", title="T", notes=[], figures=figures, failures=failures, findings=[finding])
        reproduce.save(Findings(full=False, papers=[paper]), tmp_path / "out")

    save("holds", {"f": True}, {})
    save("not measured", {}, {"f": "no engine"})
    assert reproduce.stored(tmp_path / "out").papers[0].findings[0].verdict == "holds"


def test_rounding_error_is_no_interval():
    assert units.show(-81090, "bit/s", 3e-9) == "-81.09 ± 0 kbit/s"
    assert units.show(1, "s", 1e-6) == "1 ± 1e-06 s"
