"""What `secbed deploy` writes and refuses. test_deployed.py brings the folders up."""

import base64
import json
import os
import re
import subprocess
import tomllib

import pytest
import secbed
from helpers import ROOT, write
from helpers import secbed as command
from ruamel.yaml import YAML
from secbed.formats.role import Roles
from secbed.plan.compiler import Experiment

pytestmark = pytest.mark.quick

AWKWARD = """it's "100%" $HOME %h `id` \\ @@a/b@@ é"""
PAIR = "nodes: {a: {role: dtn}, b: {role: dtn}}\nlinks: [{between: [a, b]}]"
TWO = {"a": "192.0.2.1", "b": "192.0.2.2"}


def addresses(scenario):
    return {node: f"192.0.2.{n}" for n, node in enumerate(Experiment(scenario).default_plan().nodes, 1)}


def deploy(scenario, out, **options):
    return secbed.deploy(
        scenario, out, **({"hosts": addresses(scenario), "without_attackers": True} | options)
    )


def refusal(*arguments, **options):
    with pytest.raises(secbed.BadInput) as raised:
        deploy(*arguments, **options)
    return str(raised.value)


def run(*arguments, status=0, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def gateway(made, node):
    return tomllib.loads((made.folder / node / "config/templates/gateway.toml").read_text())


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """It has all five systems."""
    files, options = {"records": f"/srv/{AWKWARD}"}, {"courier.scheme": "puncturable"}
    return deploy("disaster-relief", tmp_path_factory.mktemp("demo"), files=files, options=options)


def test_attackers_and_weakened_defences_are_refused_by_node_and_option(tmp_path):
    settings = [
        "--set=signatures=false",
        "--set=city_keys=rsa",
        "--set=vpn_without=binding",
        "--set=coding=unsigned",
    ]
    done = command("deploy", "disaster-relief", "--out", tmp_path / "out", *settings)
    assert done.returncode == 2
    for expected in (
        "forger: the role ndn-forger is an attacker. Leave it out with --without-attackers",
        "polluter: the option pollute: noise",
        "shelter: the option defences: false",
        "city: the option scheme: rsa",
        "courier: the option scheme: none weakens a defence",
        "--with courier.scheme=puncturable",
        "hospital: the option without: binding",
        "drone: the option coding: unsigned",
    ):
        assert expected in done.stderr
    assert not (tmp_path / "out").exists()


def test_the_remedy_that_a_refusal_names_works(tmp_path):
    assert "--with near.padding=buckets" in refusal("ccvpn-load", tmp_path)
    (tmp_path / "hosts.yml").write_text(
        "\ufeff" + "".join(f"{n}: {a}\r\n" for n, a in addresses("ccvpn-load").items())
    )
    remedy = ["--with=near.padding=buckets", "--with=far.padding=fixed", "--for=systemd"]
    done = command(
        "deploy", "ccvpn-load", "--out", tmp_path / "out", "--hosts", tmp_path / "hosts.yml", *remedy
    )
    assert done.returncode == 0, done.stderr
    assert "content = 10500" in (tmp_path / "out/far/config/templates/gateway.toml").read_text()
    assert not list(tmp_path.glob("out/*/docker-compose.yml"))


def test_shipped_roles_deploy_no_lab_program_and_the_image_has_all_that_they_do():
    roles = Roles()
    deployable = [roles[it].deploy for it in roles.files if not roles[it].testbed_only]
    texts = [it.model_dump_json() for it in deployable if it.attacker is not True]
    programs = {name for text in texts for name in re.findall(r"secbed-[a-z-]+", text)}
    stage = (ROOT / "images/Dockerfile").read_text().partition(" AS deploy\n")[2].partition("\n\n")[0]
    assert programs == {*re.findall(r"/out/(\S+)", stage)}
    assert len(programs) == 7


@pytest.mark.parametrize(
    ("role", "expected"),
    [
        ("include: [dtn]\nprograms: {own: {command: [own]}}", "the role mine has no `deploy` section"),
        ("include: [dtn-thief]", "the role mine is an attacker"),
        ("programs: {own: {command: [secbed-dtn-lab, run]}}\ndeploy: {}", "secbed-dtn-lab holds attackers"),
        ("programs: {own: {command: [+own]}}\ndeploy: {}", "names no program"),
        ("deploy: {commands: {stop: {help: x, command: [x]}}}", "every node has a command 'stop'"),
        ("deploy: {only: {absent: x}}", "unknown option 'absent'"),
    ],
)
def test_a_users_role_is_checked(tmp_path, role, expected):
    scenario = write(tmp_path, "nodes: {a: {role: mine}}", {"mine": role})
    assert expected in refusal(scenario, tmp_path / "out", without_attackers=False)


def test_a_node_that_is_reached_over_ip_is_named_by_its_address(tmp_path):
    role = """
        options: {server: {type: node, direct: true, optional: true}}
        setup: [[touch, "{public}/key"]]
        programs: {own: {command: [own, "{server}:80", "{peers}/{server}/key"], control: false}}
        deploy: {}
    """
    scenario = write(tmp_path, "nodes: {a: {role: mine, with: {server: b}}, b: {role: mine}}", {"mine": role})
    host = deploy(scenario, tmp_path / "out", hosts={"b": "2001:db8::2"}, name="x").hosts["a"]
    assert host.daemons[0].argv == ["own", "[2001:db8::2]:80", "/etc/secbed/x-a/peers/b/key"]
    assert host.needs == ["b"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"hosts": {}}, "no address for a, b. Give each as --host NODE=ADDRESS"),
        ({"hosts": TWO | {"c": "192.0.2.3"}}, "unknown node 'c'"),
        ({"hosts": TWO | {"a": "a.example"}}, "--listen a=192.0.2.1"),
        ({"hosts": TWO | {"a": "192.0.2.1:4556"}}, "with no port"),
        ({"hosts": TWO | {"a": "192.0.2.256"}}, "expected an IP address"),
        ({"hosts": TWO | {"a": "fe80::1%$(id)"}}, "expected an IP address"),
        ({"hosts": TWO | {"a": "0.0.0.0"}}, "at which the other hosts reach a"),
        ({"hosts": TWO | {"a": TWO["b"]}}, "a and b would both listen on tcp port 4556"),
        ({"files": {"a": "photos"}}, "whole path"),
        ({"options": {"a.windw": 3}}, "did you mean 'window'"),
        ({"options": {"a.window": 0}}, "below the limit"),
        ({"without": ["a", "b"]}, "no node is left"),
        ({"name": "a b"}, "--name"),
        ({"monitor": "c"}, "unknown node 'c'"),
    ],
)
def test_bad_arguments_are_named(tmp_path, options, expected):
    assert expected in refusal(write(tmp_path, PAIR), tmp_path / "out", **options)


def test_the_neighbours_of_a_relay_that_is_left_out_reach_each_other(tmp_path):
    made = deploy(
        "ccvpn", tmp_path, hosts=addresses("ccvpn") | {"far": "far.example"}, listen={"far": "10.0.0.2"}
    )
    near, far = gateway(made, "near"), gateway(made, "far")
    assert made.left_out == {"router": "an attacker"}
    assert [tunnel["via"] for tunnel in near["tunnel"]] == ["udp://far.example:9696"]
    assert near["inside"] == {"listen": ["udp://192.0.2.4:9695"], "from": ["192.0.2.3"]}
    assert far["serve"]["listen"] == ["udp://10.0.0.2:9696"]
    assert "inside" not in far
    assert "the option inside names office, which is left out" in refusal("ccvpn", tmp_path, without="office")


def test_a_scenarios_time_scale_does_not_shorten_real_keys(tmp_path):
    keyed = {f"{node}.scheme": "puncturable" for node in addresses("dtn-lunar")}
    assert "--interval=124s" in deploy("dtn-lunar", tmp_path, options=keyed).hosts["user"].keys[0].argv


def test_text_stays_text_in_configuration_files(tmp_path):
    made = deploy("ccvpn", tmp_path, options={"near.private": [f"/{AWKWARD}"]})
    assert gateway(made, "near")["tunnel"][0]["prefixes"] == [f"/{AWKWARD}"]


def test_a_host_needs_only_the_public_files_that_its_programs_read(demo):
    assert demo.hosts["shelter"].needs == ["authority", "school", "shelter", "courier", "city"]
    assert demo.hosts["hospital"].needs == ["agency"]


def test_nothing_listens_on_every_address_or_has_a_privilege(demo):
    assert len(demo.hosts) == 12
    for node, host in demo.hosts.items():
        texts = [path.read_text() for path in (demo.folder / node).rglob("*") if path.is_file()]
        assert not [text for text in texts if re.search(r"0\.0\.0\.0|\[::\]|secbed-\w+-lab", text)]
        assert all(target.address.startswith("127.0.0.1:") for target in host.monitor.targets)
        for service in (
            YAML(typ="safe", pure=True).load(demo.folder / node / "docker-compose.yml")["services"].values()
        ):
            assert service["cap_drop"] == ["ALL"]
            assert not {"cap_add", "privileged", "ports"} & service.keys()
        run("sh", "-n", demo.folder / node / "node")
        run("sh", "-n", demo.folder / node / "config/tasks")


def test_systemd_accepts_the_units_and_finds_them_confined(demo, bin_folder):
    units = [
        path for node in ("shelter", "school", "records") for path in demo.folder.glob(f"{node}/systemd/*")
    ]
    # It looks for the programs where systemd would.
    script = 'mount --bind "$0" /usr/local/bin && exec systemd-analyze verify --man=no "$@"'
    assert "secbed" not in run(
        "unshare", "--map-root-user", "--mount", "sh", "-c", script, bin_folder, *units
    )
    [unit] = demo.folder.glob("records/systemd/*.producer.service")
    run("systemd-analyze", "security", "--offline=true", "--threshold=20", unit)


def test_each_alert_fires_for_its_fault_and_none_for_a_healthy_daemon(demo, tmp_path):
    folder = demo.folder / "shelter/config/monitoring"
    run("promtool", "check", "config", folder / "prometheus.yml")
    healthy = {'up{job="secbed"}': "1x20", "secbed_healthy": "1x20", 'secbed_errors_total{cause="x"}': "3x20"}
    faults = {
        None: {},
        "DaemonDown": {'up{job="secbed"}': "1x15 0x5"},
        "DaemonRestarting": {'up{job="secbed"}': "1 0 " * 9 + "1 1 1"},
        "DaemonUnhealthy": {"secbed_healthy": "1x5 0x15"},
        "ErrorsRising": {'secbed_errors_total{cause="x"}': "0+60x20"},
        "ReloadFailed": {'secbed_errors_total{cause="reload"}': "_x18 1x2"},
    }
    assert {*re.findall(r"alert: (\w+)", (folder / "alerts.yml").read_text())} == faults.keys() - {None}
    cases = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": it} for name, it in (healthy | series).items()],
            "promql_expr_test": [
                {
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "20m",
                    "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
                }
            ],
        }
        for alert, series in faults.items()
    ]
    (tmp_path / "cases.yml").write_text(
        json.dumps({"rule_files": [str(folder / "alerts.yml")], "tests": cases})
    )
    run("promtool", "test", "rules", tmp_path / "cases.yml")


def test_a_second_deploy_keeps_all_that_it_did_not_write(tmp_path):
    scenario, out = write(tmp_path, PAIR), tmp_path / "out"
    deploy(scenario, out)
    (out / "b/b.public").write_text("mine")
    with (out / "a/docker-compose.yml").open("a") as file:
        file.write("# mine\n")
    assert "docker-compose.yml would lose changes" in refusal(scenario, out, without="b")
    assert (out / "b/node").exists()
    deploy(scenario, out, without="b", force=True)
    assert [path.name for path in (out / "b").iterdir()] == ["b.public"]
    assert "# mine" not in (out / "a/docker-compose.yml").read_text()


def test_node_says_where_files_belong_and_asks_daemons_that_it_cannot_list(tmp_path):
    deploy(write(tmp_path, PAIR), tmp_path / "out", manager="compose")
    (tmp_path / "out/a/a.public").touch()
    (tmp_path / "rep.pdf").touch()
    # In this Docker's place only the task `status` succeeds.
    (tmp_path / "docker").write_text(
        '#!/bin/sh\ncase "$*" in *version) ;; *status) echo healthy ;; *) exit 7 ;; esac\n'
    )
    (tmp_path / "docker").chmod(0o755)
    node = tmp_path / "out/a/node"
    place = {"cwd": tmp_path, "env": os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}}
    said = run(node, "send", "b", "rep.pdf", status=7, **place)
    assert f"in {tmp_path}/out/a/files, not in the current folder. Copy rep.pdf there" in said
    assert run(node, "send", "b", status=7, **place) == ""
    assert run(node, "status", **place).startswith("healthy\nwarning: compose cannot list")


def test_trust_takes_only_whole_files_of_its_own_deployment_and_replaces_none_unasked(tmp_path):
    deploy(write(tmp_path, PAIR), tmp_path / "out", manager="compose", name="mail")
    taken = tmp_path / "out/a/config/peers/b/node.dtnkey"

    def trust(text, *flags, status=0):
        (tmp_path / "b's file").write_text(text, newline="")
        return run(tmp_path / "out/a/node", "trust", *flags, "b's file", cwd=tmp_path, status=status)

    def public(content, name="node.dtnkey"):
        return f"secbed-public 1 mail b\n{name} {base64.b64encode(content).decode()}\nend\n"

    key = os.urandom(500)
    said = trust(public(key))
    assert trust("\ufeff" + public(key).replace("\n", " \r\n") + "\r\n") == said
    assert "cut short" in trust(public(key)[:-20], status=2)
    assert "belongs to the deployment other" in trust(public(key).replace("mail", "other", 1), status=2)
    assert "damaged" in trust(public(key, "../../tasks"), status=2)
    assert "not what ./node keys writes" in trust("", status=2)
    assert "this node's own file" in trust(public(key).replace("mail b", "mail a", 1))
    assert "needs nothing of c" in trust(public(key).replace("mail b", "mail c", 1))
    assert "--replace" in trust(public(b"new"), status=2)
    assert taken.read_bytes() == key
    assert trust(public(b"new"), "--replace") != said
    assert taken.read_bytes() == b"new"
