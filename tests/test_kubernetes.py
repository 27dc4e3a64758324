"""The `kubernetes` engine, on a real cluster of two kubelets, as an account with only the manual's rights."""

import json
import re
import subprocess

import pytest
from cluster import Cluster
from helpers import COMMAND, ROOT, environment, eventually, read_until, secbed, write
from secbed.results.store import Store
from secbed.run.engines import images

pytestmark = [pytest.mark.slow, pytest.mark.docker, pytest.mark.xdist_group("cluster")]

WAITING = """
    nodes: {a: {role: probe, machine: 1}, b: {role: probe, machine: 2}}
    links: [{between: [a, b], delay: 5ms}]
    timeline: [{at: 0s, say: Under way}, {at: 0s, node: a, do: ping, with: {to: b, for: 10min}}]
"""


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    digest = images.ensure(["block"], lambda _: None)["block"].rpartition(":")[2]
    subprocess.run(["docker", "tag", "secbed-block", f"secbed-block:{digest[:12]}"], check=True)
    with Cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        cluster.load(f"secbed-block:{digest[:12]}")
        manual = (ROOT / "docs" / "how-to" / "kubernetes.md").read_text()
        role = cluster.folder / "role.yml"
        role.write_text(re.search(r"```yaml\n(apiVersion: rbac.*?)```", manual, re.DOTALL)[1])
        cluster.kubectl("create", "--filename", role)
        cluster.kubectl("create", "serviceaccount", "researcher")
        cluster.kubectl(
            "create", "clusterrolebinding", "r", "--clusterrole=secbed", "--serviceaccount=default:researcher"
        )
        yield cluster


@pytest.fixture
def env(cluster, tmp_path):
    own = {"SECBED_ENGINE": "kubernetes", "SECBED_PODS": "2", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    return cluster.environment(cluster.kubeconfig_for("default", "researcher")) | own


def left(cluster):
    return cluster.kubectl("get", "namespaces", "--selector=secbed.scenario", "--output=name").split()


def under_way(stack, tmp_path, env):
    command = [*COMMAND, "run", write(tmp_path, WAITING), "--out", tmp_path / "out"]
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=environment(env)
    )
    stack.enter_context(process)
    stack.callback(process.kill)
    return process, re.search(r"namespace (\S+)", read_until(process, "Under way"))[1]


def test_one_scenario_gives_the_same_measures_on_three_engines(cluster, env, tmp_path):
    text = """
        nodes: {n: {role: probe, count: 4}}
        links: [{line: n, rate: 5mbit, delay: 50ms}]
        timeline:
          - {at: 0s, node: n-2, do: ping, with: {to: n-3, rate: 20/s, for: 2s, size: 1500B}, as: ping}
          - {at: 3s, node: n-3, do: send, with: {to: n-2, for: 4s}, as: bulk}
          - {at: 0s, node: n-1, do: ping, with: {to: n-4}, as: stranger, unreachable: true}
        expect: [ping.loss == 0%, stranger.loss == 100%]
    """
    scenario, found = write(tmp_path, text), {}
    for engine in ("local", "docker", "kubernetes"):
        done = secbed("run", scenario, "--engine", engine, "--repeat=3", "--out", tmp_path / engine, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        found[engine] = Store(tmp_path / engine).summary().variants[0].measures
    for name in ("ping.rtt_p50", "bulk.goodput"):
        for engine in ("docker", "kubernetes"):
            ours, theirs = found["local"][name], found[engine][name]
            assert abs(ours.mean - theirs.mean) <= ours.ci95 + theirs.ci95 + 0.02 * ours.mean, (name, engine)
    trial = next(iter(Store(tmp_path / "kubernetes").by_variant()[0]))
    assert sorted((each.source, each.target) for each in trial.crossings if each.added) == [
        ("n-2", "n-3"),
        ("n-3", "n-2"),
    ]
    assert [machine.number for machine in trial.machines] == [2]
    assert trial.named("load/machine/2")
    eventually(lambda: not left(cluster), pause=1)


@pytest.mark.parametrize("name", ["ndn-moderation", "dtn-ping", "ccvpn-vs-ip", "backbone-credentials"])
def test_shipped_scenarios_hold_across_two_pods(env, tmp_path, name):
    done = secbed("run", name, "--short", "--out", tmp_path / "out", env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    assert any(log.stat().st_size for log in (tmp_path / "out" / "logs").glob("*/*.log"))


def test_a_user_s_own_files_reach_every_pod_and_frames_keep_their_size(env, tmp_path):
    (tmp_path / "check.sh").write_text(
        "cp /usr/bin/ping . && ./ping -c 2 -M do -s 1472 $1 && ./ping -c 1 -M do -s 1472 $1\n"
    )
    text = """
        nodes: {a: {command: sleep 600, machine: 1}, b: {command: sleep 600, machine: 2}}
        links: [{between: [a, b]}]
        timeline:
          - {at: 0s, node: a, do: run, with: {command: [sh, "{here}/check.sh", b]}}
          - {at: 0s, node: b, do: run, with: {command: [sh, "{here}/check.sh", a]}}
    """
    done = secbed("run", write(tmp_path, text), "--out", tmp_path / "out", env=env)
    assert done.returncode == 0, done.stdout + done.stderr


def test_nothing_is_left_after_kill_9(cluster, env, tmp_path, stack):
    process, namespace = under_way(stack, tmp_path, env)
    pods = json.loads(cluster.kubectl("get", "pods", "--namespace", namespace, "--output=json"))["items"]
    assert {pod["spec"]["nodeName"] for pod in pods} == {"node-1", "node-2"}
    process.kill()
    eventually(lambda: not left(cluster), pause=1)
    assert not list((tmp_path / "cache").rglob("secbed-test-*"))


def test_an_image_that_no_machine_has_is_named_with_the_remedy(env, tmp_path):
    spec = tmp_path / "spec.yml"
    spec.write_text("nodeSelector: {kubernetes.io/hostname: node-1}")
    absent = {"SECBED_IMAGE": "127.0.0.1:1/absent:1", "SECBED_POD_SPEC": str(spec)}
    done = secbed("run", write(tmp_path, WAITING), "--out", tmp_path / "out", env=env | absent)
    assert done.returncode == 3
    assert "set SECBED_REGISTRY" in done.stderr


@pytest.mark.parametrize("loss", ["deletion", "power cut"])
def test_a_lost_pod_fails_the_trial_by_name(cluster, env, tmp_path, stack, loss):
    process, namespace = under_way(stack, tmp_path, env)
    pod = ["--namespace", namespace, "pod/block-2"]
    if loss == "deletion":
        cluster.kubectl("delete", "--wait=false", *pod)
    else:
        cluster.stop(cluster.kubectl("get", *pod, "--output=jsonpath={.spec.nodeName}").strip())
    said = process.stdout.read()
    assert process.wait() == 3
    assert re.search(r"the pod block-2 was lost \(.+\), and with it the nodes b\b", said), said
    eventually(lambda: not left(cluster), pause=1)
