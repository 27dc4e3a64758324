"""Starting, stopping and cleaning up."""

import json
import os
import re
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from helpers import background, eventually, leftovers, read_until, run, secbed, slow_under_docker, write

PING = """
    params: {for: 1s}
    nodes: {a: {role: probe}, b: {role: probe}}
    links: [{between: [a, b]}]
    timeline: [{at: 0s, node: a, do: ping, with: {to: b, for: $for, timeout: 30s}, as: p, say: Pinging}]
    expect: [p.loss == 0%]
"""


def test_ctrl_c_leaves_nothing_behind(tmp_path, engine):
    scenario = write(tmp_path, PING)
    with background(
        "run", scenario, "--out", tmp_path / "out", "--set", "for=1h", "--engine", engine
    ) as process:
        read_until(process, "Pinging")
        assert leftovers(scenario, engine)
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    assert not leftovers(scenario, engine)


@slow_under_docker
def test_two_runs_at_once_do_not_collide(tmp_path, engine):
    scenario = write(tmp_path, PING)
    with ThreadPoolExecutor() as pool:
        summaries = list(pool.map(lambda name: run(scenario, tmp_path / name, "--engine", engine), "ab"))
    assert [summary["manifest"]["engine"] for summary in summaries] == [engine] * 2
    assert all(image.startswith("sha256:") for image in summaries[0]["manifest"]["images"].values())
    assert {path.stat().st_uid for path in (tmp_path / "a").rglob("*")} == {os.getuid()}
    assert not leftovers(scenario, engine)


def test_up_loops_under_prometheus_and_down_needs_no_files(tmp_path, engine):
    scenario = write(tmp_path, PING)
    try:
        started = secbed("up", scenario, "--detach", "--engine", engine)
        assert started.returncode == 0, started.stderr
        sites = dict(re.findall(r"(\S+) +(http://127\.0\.0\.1:\d+/)", started.stdout))

        def value(query):
            found = json.load(urlopen(f"{sites['Prometheus']}api/v1/query?query={query}"))["data"]["result"]
            return float(found[0]["value"][1]) if found else 0

        eventually(lambda: "Every expectation held" in urlopen(f"{sites['Console']}report").read().decode())
        eventually(lambda: value("sum(up)") == 2 and value("sum(secbed_probe_rtt_seconds_count)") > 10)
        for title, path in [
            ("Console", "api/state"),
            ("Read-only", "report"),
            ("Prometheus", "api/v1/labels"),
        ]:
            with pytest.raises(HTTPError, match="403"):
                urlopen(Request(sites[title] + path, headers={"Host": "localhost.rebound.example"}))
            reply = urlopen(Request(sites[title] + path, headers={"Origin": "http://other.example"}))
            assert "Access-Control-Allow-Origin" not in reply.headers
        for host in ("192.0.2.7:8081", "[2001:db8::7]", "laptop.local", "laptop"):
            assert urlopen(Request(sites["Read-only"], headers={"Host": host})).status == 200
    finally:
        scenario.unlink()
        first, second = secbed("down", scenario.stem), secbed("down", scenario.stem)
    assert (first.stdout, second.stdout) == ("Runs removed: 1\n", "Nothing was running.\n")
    assert not leftovers(scenario, engine)


def test_a_busy_port_names_the_remedy(engine):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        done = secbed(
            "up", "slow-link", "--engine", engine, env={"SECBED_PAGE_PORT": str(busy.getsockname()[1])}
        )
    assert done.returncode == 3
    assert "SECBED_PAGE_PORT=" in done.stderr


def test_local_is_chosen_with_a_notice_when_no_docker_answers(tmp_path):
    no_docker = {"SECBED_ENGINE": "", "DOCKER_HOST": f"unix://{tmp_path}/absent.sock"}
    done = secbed("run", write(tmp_path, PING), "--out", tmp_path / "out", env=no_docker)
    assert done.returncode == 0
    assert "Engine: local (" in done.stderr


def test_doctor_starts_real_nodes():
    done = secbed("doctor", "slow-link", "--engine", "local")
    assert done.returncode == 0
    assert re.search(r"engine local +ok +a link measured", done.stdout)
    broken = secbed("doctor", "slow-link", "--engine", "local", env={"SECBED_BIN": "/nonexistent"})
    assert broken.returncode == 3
    assert "holds no secbed-node" in broken.stdout
