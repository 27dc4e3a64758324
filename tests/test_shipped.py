"""Everything that ships: scenarios, papers, suites, dashboards and Compose files."""

import itertools
import json
import re
import subprocess
import sys
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from helpers import ROOT, assert_held, background, environment, eventually, read_until, secbed, write
from ruamel.yaml import YAML
from secbed.common import paths
from secbed.formats import dashboard
from secbed.plan.compiler import Experiment
from secbed.run.engines import dockerd, dockerfile, images
from secbed.run.engines.choice import ENGINES
from secbed.run.runner import Method, Runner
from secbed.study import bench, reproduce

SCENARIOS = list(paths.shipped(paths.SCENARIOS))
DASHBOARDS = dashboard.shipped()


def needs_docker(name):
    nodes = [node for plan in Experiment(name, short=True).check() for node in plan.nodes.values()]
    return any(node.cpus or node.memory or node.net_admin for node in nodes)


# Each system's dashboard names one scenario, which plays in containers.
IN_CONTAINERS = {board.scenario for board in DASHBOARDS.values()} | set(filter(needs_docker, SCENARIOS))
# One for each system, which the quick tier plays without containers.
QUICK = {"ccvpn-state", "credentials", "dtn-key-theft", "ndn-groups", "torrent-last-block"}
# Under plain Compose in test_demo.py, and with dtn7's daemon in test_dtn7.py.
PLAYED_ELSEWHERE = {paths.DEMO, "dtn-upstream"}


def marks(name):
    return [pytest.mark.docker] * (name in IN_CONTAINERS) + [pytest.mark.quick] * (name in QUICK)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=marks(name)) for name in SCENARIOS if name not in PLAYED_ELSEWHERE]
)
def test_the_short_form_holds(name, tmp_path):
    engine = ENGINES["docker" if name in IN_CONTAINERS else "local"]
    summary = Runner(Experiment(name, short=True), Method()).run(tmp_path, engine, lambda _: None)
    assert all(variant.expectations for variant in summary.variants)
    assert_held(summary)


@pytest.mark.parametrize("name", SCENARIOS)
@pytest.mark.quick
def test_the_whole_sweep_compiles_and_has_its_images(name):
    assert {node.image for plan in Experiment(name).check() for node in plan.nodes.values()} <= set(
        dockerfile.stages()
    )


@pytest.mark.quick
def test_every_claim_finds_its_measure_at_full_scale():
    """At the usual scale, `scripts/generate` reads them."""
    papers = reproduce.prepare(None, reproduce.Request(True, None, {}, None, 1))
    assert len(papers) == len(paths.shipped(reproduce.PAPERS))


@pytest.mark.quick
def test_every_benchmark_finds_its_measure():
    assert len(bench.prepare(None)) == len(paths.shipped(bench.SUITES))


@pytest.mark.quick
def test_generated_files_are_fresh():
    command = [sys.executable, ROOT / "scripts" / "generate", "--check"]
    done = subprocess.run(command, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def panels(name):
    return json.loads((ROOT / "dashboards" / f"{name}.json").read_text(encoding="utf-8"))["panels"]


@pytest.mark.parametrize("name", DASHBOARDS)
def test_every_panel_gets_data_from_a_live_prometheus(name):
    scenario = DASHBOARDS[name].scenario
    with background(
        "up", scenario, "--short", "--engine", "docker" if needs_docker(scenario) else "local"
    ) as up:
        address = re.search(r"Prometheus +(http\S+)", read_until(up, "Ctrl-C"))[1]

        def has_data(panel):
            query = panel["targets"][0]["expr"].replace("$__rate_interval", "4s")
            # Over the whole run so far, as a panel asks.
            url = f"{address}api/v1/query?{urlencode({'query': f'({query})[5m:1s]'})}"
            found = json.load(urlopen(url))["data"]["result"]
            return any(value != "NaN" for series in found for _, value in series["values"])

        # Prometheus takes up new targets only every five seconds, so the first rounds may pass unseen.
        for _ in range(5):
            read_until(up, "The round is over")
            if not (empty := [panel["title"] for panel in panels(name) if not has_data(panel)]):
                break
        assert not empty


@pytest.mark.parametrize("name", DASHBOARDS)
def test_panels_name_the_provisioned_source_and_do_not_overlap(name):
    [source] = YAML().load(ROOT / "configs/grafana/datasources/prometheus.yml")["datasources"]
    scrape = YAML().load(ROOT / "configs/prometheus/prometheus.yml")["global"]["scrape_interval"]
    assert source["jsonData"]["timeInterval"] == scrape
    found = panels(name)
    assert {panel["datasource"]["uid"] for panel in found} == {source["uid"]}
    assert len({panel["id"] for panel in found}) == len(found)
    for a, b in itertools.combinations((panel["gridPos"] for panel in found), 2):
        assert abs(a["x"] - b["x"]) >= a["w"] or abs(a["y"] - b["y"]) >= a["h"]


@pytest.mark.parametrize("name", DASHBOARDS)
@pytest.mark.quick
def test_links_to_the_other_dashboards_are_in_plain_sight(name):
    board = json.loads((ROOT / "dashboards" / f"{name}.json").read_text(encoding="utf-8"))
    [link] = board["links"]
    # Grafana puts a link above the panels only if the key is absent: null is not enough.
    assert "placement" not in link
    assert (link["type"], link["asDropdown"]) == ("dashboards", False)
    assert link["tags"] == board["tags"] == ["secbed"]


@pytest.mark.parametrize(
    "file", [ROOT / "docker-compose.yml", *sorted(ROOT.glob("compose/*/*.yml"))], ids=lambda f: f.parent.name
)
def test_compose_files_ask_for_little(file):
    project = YAML(typ="safe", pure=True).load(file)
    assert project["networks"].keys() == {"lab", "control"}
    assert not re.search("subnet|privileged|docker.sock", file.read_text(encoding="utf-8"))
    for service in project["services"].values():
        # Only the read-only page can be published more widely, and only on request.
        ports = set(service.get("ports", [])) - {"${SECBED_AUDIENCE:-127.0.0.1:0}:8081"}
        assert all(port.startswith("127.0.0.1:") for port in ports)
        for mount in service.get("volumes", []):
            if isinstance(mount, dict):
                source = (file.parent / mount["source"]).resolve()
                assert source.is_relative_to(ROOT)
                assert source.exists()


@pytest.mark.docker
def test_plain_compose_plays_a_users_scenario(tmp_path):
    folder = tmp_path / "with $pace"
    folder.mkdir()
    text = """
        params: {words: unset}
        nodes: {a: {role: probe}, no: {role: probe}}
        links: [{between: [a, no], delay: 5ms}]
        timeline: [{at: 0s, node: a, do: ping, with: {to: no, timeout: 30s}, as: p, say: $words}]
        expect: [p.loss == 0%]
    """
    scenario = write(folder, text)
    images.ensure(["conductor", "prometheus", "probe"], lambda _: None)
    file = folder / "docker-compose.yml"
    file.write_text(secbed("compose", scenario, "--set", "words=It costs ${HOME}").stdout)
    compose = [*dockerd.compose_command(), "--project-name", scenario.stem, "--file", file]
    try:
        # Nodes come up before their conductor here, and after it in other tests.
        for services in (["a", "no", "prometheus"], ["conductor"]):
            subprocess.run([*compose, "up", "--detach", *services], env=environment(), check=True)

        def logs():
            return subprocess.check_output([*compose, "logs", "conductor"], env=environment(), text=True)

        eventually(lambda: "held    p.loss == 0%" in logs())
        assert "It costs ${HOME}" in logs()
    finally:
        secbed("down", scenario.stem)
