"""Logs, drop counters, held nodes, files beside a role, and the traffic that `check` says cannot arrive."""

import json
import tarfile
import textwrap

import pytest
import secbed as api
from helpers import leftovers, secbed, slow_under_docker, write
from secbed.common import paths
from secbed.common.errors import BadInput, EnvironmentFailure
from secbed.plan.compiler import Experiment
from secbed.run.conductor import drops
from secbed.run.engines import compose, logs, staging
from secbed.run.engines.choice import ENGINES

quick = pytest.mark.quick

COUNTER = """\
    #!/usr/bin/python3
    import http.server, pathlib
    from words import GREETING

    print(GREETING, "x" * 400_000, "the end", sep="\\n", flush=True)

    class Metrics(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            count = 5 + 3 * pathlib.Path("poked").exists()
            self.wfile.write(b'my_drops_total{why="full"} %d\\nmy_drops_total{why="old"} 9\\n' % count)

        def log_message(self, *_):
            pass

    http.server.HTTPServer(("127.0.0.1", 9100), Metrics).serve_forever()
"""


@slow_under_docker
def test_a_failed_trial_points_to_its_logs_and_drops_and_can_be_held(tmp_path, engine):
    role = """
        image: node
        include: [probe]
        programs:
          counter:
            command: ["{here}/../my app/counter.py"]
            control: false
            metrics: 9100
            ready: [bash, -c, ": </dev/tcp/127.0.0.1/9100"]
        actions: {poke: {command: [touch, poked]}}
    """
    text = """
        nodes: {a: {role: mine}, b: {role: probe}}
        links: [{between: [a, b]}]
        timeline:
          - {at: 0s, link: [a, b], set: {loss: 50%}}
          - {at: 0s, node: a, do: poke}
          - {at: 0s, node: a, do: ping, with: {to: b, rate: 50/s, timeout: 100ms}, as: ping}
        expect: [ping.loss == 0%]
    """
    scenario, out = write(tmp_path, text, {"mine": role}), tmp_path / "out"
    (tmp_path / "my app").mkdir(mode=0o700)
    (tmp_path / "my app" / "counter.py").write_text(textwrap.dedent(COUNTER))
    (tmp_path / "my app" / "words.py").write_text("GREETING = 'the start'")
    try:
        done = secbed("run", scenario, "--out", out, "--engine", engine, "--repeat=2", "--hold-on-failure")
        assert done.returncode == 1, done.stderr
        inside = secbed("exec", "--scenario", scenario.stem, "a", "ls", "/run/secbed/state")
        assert inside.stdout.split() == ["poked"], inside.stderr
    finally:
        ENGINES[engine].down(scenario.stem)
    assert not leftovers(scenario, engine)
    assert [path.name for path in (out / "logs").iterdir()] == ["variant-1-trial-1"]
    assert f"Logs: {out}/logs/variant-1-trial-1/" in done.stdout
    assert 'a: my_drops_total{why="full"} +3' in done.stdout
    assert "lost_packets" in done.stdout
    assert 'why="old"' not in done.stdout
    assert "logs/variant-1-trial-1" in (out / "report.html").read_text()
    log = (out / "logs/variant-1-trial-1/a.log").read_bytes()
    assert len(log) <= logs.NODE_BYTES
    assert log.index(b"the start") < log.index(logs.GAP) < log.index(b"the end")


@pytest.mark.parametrize("hold", [pytest.param(False, marks=pytest.mark.slow), True])
def test_a_trial_that_ends_in_an_error_keeps_its_logs(tmp_path, engine, hold):
    (tmp_path / "fail.sh").write_text("echo my last words; exit 7")
    text = """
        nodes: {a: {command: [sleep, "600"]}}
        timeline: [{at: 0s, node: a, do: run, with: {command: [sh, "{here}/fail.sh"]}}]
    """
    scenario = write(tmp_path, text)
    try:
        with pytest.raises(EnvironmentFailure, match=r"Logs: .*/logs/variant-1-trial-1/"):
            api.run(scenario, tmp_path / "out", engine=engine, hold_on_failure=hold)
        held = [each.nodes for each in ENGINES[engine].running() if each.scenario == scenario.stem]
        assert held == [["a"]] * hold
    finally:
        ENGINES[engine].down(scenario.stem)
    assert "my last words" in (tmp_path / "out/logs/variant-1-trial-1/a.log").read_text()


@quick
def test_the_logs_of_many_nodes_share_one_limit(tmp_path):
    logs.keep(tmp_path / "logs", [f"n-{n}" for n in range(100)], lambda _: "é".encode() * 200_000)
    kept = list((tmp_path / "logs").iterdir())
    assert len(kept) == 100
    assert logs.TRIAL_BYTES * 0.99 < sum(len(file.read_text().encode()) for file in kept) <= logs.TRIAL_BYTES


@quick
def test_only_drop_counters_that_grew_are_kept():
    before = drops.parse("a_drops_total 2\nb_refused_total 9\nc_drops_total 4\nsent_total 1\n")
    after = drops.parse(
        "# HELP a_drops_total 5\na_drops_total 7 1700000000\nb_refused_total 1\nc_drops_total 4\nsent_total 8\n"
        'a_drops_created 17\nd_drops_total NaN\nsecbed_link_dropped_total{peer="b"} 3\n'
    )
    assert drops.moved({"n": before}, {"n": after}) == {"n": {"a_drops_total": 5, "b_refused_total": 1}}


@quick
@pytest.mark.parametrize(
    ("path", "cause"),
    [("gone.py", "names .*roles/gone.py, and there is no such file"), ("../../x", "leads out")],
)
def test_a_file_that_is_not_beside_the_role_gets_its_line(tmp_path, path, cause):
    role = f'programs:\n  main:\n    command: [python3, "{{here}}/{path}"]'
    with pytest.raises(BadInput, match=rf"roles/mine.yml:4: {{here}} {cause}"):
        api.check(write(tmp_path, "nodes: {a: {role: mine}}", {"mine": role}))


@quick
def test_containers_get_only_the_named_files_and_their_neighbours(tmp_path):
    role = 'programs: {main: {command: [sh, -c, "sh {here}/go.sh; echo $HOME"]}}'
    scenario = write(tmp_path, "nodes: {a: {role: mine}}", {"mine": role})
    (tmp_path / "roles/go.sh").write_text("cat ../rates.csv")
    for name in ("rates.csv", "roles/notes.txt"):
        (tmp_path / name).write_text("1")
    [plan] = Experiment(scenario).check()
    staging.copy(staging.files([plan]), tmp_path / "staged")
    with (tmp_path / "files.tar").open("wb") as out:
        staging.write_tar(tmp_path / "staged", out)
    with tarfile.open(tmp_path / "files.tar") as tar:
        modes = {entry.name.removeprefix("run/secbed/project"): entry.mode for entry in tar}
    assert modes == {"": 0o755, "/roles": 0o755, "/roles/go.sh": 0o444, "/rates.csv": 0o444}
    assert "target: /run/secbed/project/rates.csv" in compose.standalone(plan, scenario, [], None)


PEERS = """
    nodes:
      kgc: {role: ndn-key-generator, with: {admits: [a, b]}}
      a: {role: ndn-peer, with: {identity: /x/a, authority: kgc}}
      b: {role: ndn-peer, with: {identity: /x/b, authority: kgc, moderates: news}}
      r: {role: ROUTER}
    links: [{line: [kgc, a, r, b]}]
    timeline: [{at: 0s, node: a, do: post, with: {group: GROUP}}]
"""
LINE = """
    nodes: {a: {role: ROLE}, b: {role: MIDDLE}, c: {role: ROLE}}
    links: [LINKS]
    timeline: [{at: 0s, node: a, do: ping, with: {to: c}}]
"""
CCN = """
    sweep: {protocol: [ccnx, ndn]}
    nodes: {c: {role: ccvpn-consumer, with: {protocol: $protocol}}, p: {role: ccvpn-producer}}
    links: [{between: [c, p]}]
"""


def peers(router, group):
    return PEERS.replace("ROUTER", router).replace("GROUP", group)


def line(role, middle, links="{line: [a, b, c]}"):
    return LINE.replace("ROLE", role).replace("MIDDLE", middle).replace("LINKS", links)


@quick
@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (peers("ndn-forwarder", "/x/b/news"), None),
        (
            peers("ndn-forwarder", "/x/bb/news"),
            ":9: no route from a reaches ndn:/x/bb/news: no node announces",
        ),
        (peers("ccvpn-router", "/x/b/news"), "a (role ndn-peer) and r (role ccvpn-router) cannot talk"),
        (line("dtn", "dtn"), None),
        (line("dtn", "iperf"), "reaches dtn://c/: the way to c leads through b (role iperf), which does not"),
        (
            line("dtn", "dtn", "{between: [a, b]}"),
            ":5: no route from a reaches dtn://c/: c announces it, but",
        ),
        (line("probe", "probe"), ":5: a cannot reach c: they share no link"),
        (line("probe", "probe", "{from: a, to: c}"), "their link is open only from a to c"),
        (line("probe", "probe", "{between: [a, c], state: down}"), "their link is never up"),
        (CCN, "c speaks ndn+udp:9695, and p speaks ccnx+udp:9695 (with protocol=ndn)"),
    ],
)
def test_check_names_what_cannot_arrive(tmp_path, text, warning):
    warnings = api.check(write(tmp_path, text)).warnings
    assert any(warning in each for each in warnings) if warning else not warnings, warnings


@quick
def test_check_prints_its_warnings_and_still_passes(tmp_path):
    done = secbed("check", write(tmp_path, line("probe", "probe")), "--json")
    assert (done.returncode, len(json.loads(done.stdout)["warnings"])) == (0, 1)


@quick
def test_no_shipped_scenario_gets_a_warning():
    assert [warning for name in paths.shipped(paths.SCENARIOS) for warning in api.check(name).warnings] == []
