"""What links do to real packets. Their accuracy is `secbed bench links`; these hold on a busy host too."""

from helpers import means, play

PAIR = "nodes: {a: {role: probe}, b: {role: probe}}\n"

SHELL = """
    programs:
      web: {command: [/usr/bin/python3, -m, http.server, "8000"], control: false, ready: [sh, -c, "ss -Hltn sport = 8000 | grep -q ."]}
    actions:
      try:
        options: {code: {type: text}}
        command:
          - sh
          - -c
          - >-
            /usr/bin/python3 -c "$0" && ok=1 || ok=0;
            echo "{{\\"series\\": \\"ok\\", \\"value\\": $ok, \\"action\\": \\"$SECBED_ACTION\\"}}" > "$SECBED_SAMPLES"
          - "{code}"
        measures: {ok: {unit: count, last: ok}}
"""

# Every address of the network that is not `lab`, as far as a small run uses them.
SCAN_CONTROL = """
import ipaddress, json, socket, subprocess
lab = socket.gethostbyname(socket.gethostname())
found = [a["local"] for i in json.loads(subprocess.check_output(["ip", "-j", "-4", "address"])) for a in i["addr_info"]]
# A node of the local engine has no other address, and its hub is on a loopback of its own.
others = [str(a) for own in set(found) - {lab, "127.0.0.1"} for a in ipaddress.ip_network(own + "/29", strict=False).hosts() if str(a) != own]
def opens(address, port):
    with socket.socket() as s:
        s.settimeout(0.2)
        return s.connect_ex((address, port)) == 0
print(others)
assert not any(opens(a, port) for a in others for port in (7000, 8000))
assert not any(opens("127.0.0.1", port) for port in (7000, 10001, 10002))
"""


def test_only_declared_links_carry_traffic_and_control_is_no_way_around(tmp_path, engine):
    connect = "import socket; socket.create_connection(('%s', 8000), 2)"
    scan = SCAN_CONTROL.replace("\n", "\\n").replace('"', '\\"')
    text = f"""
        nodes: {{a: {{role: shell}}, no: {{role: shell}}, c: {{role: shell}}}}
        links: [{{line: [a, no, c]}}]
        timeline:
          - {{at: 0s, node: a, do: try, with: {{code: "{connect % "no"}"}}, as: neighbour}}
          - {{at: 0s, node: a, do: try, with: {{code: "{connect % "c"}"}}, as: stranger}}
          - {{at: 0s, node: a, do: try, with: {{code: "{scan}"}}, as: sealed}}
          - {{at: 0s, node: a, do: try, with: {{code: "import os; os.execlp('nft', 'nft', 'flush ruleset')"}}, as: unlock}}
    """
    found = means(play(tmp_path, text, engine, roles={"shell": SHELL}))
    outcomes = {name: found[f"{name}.ok"] for name in ("neighbour", "stranger", "sealed", "unlock")}
    assert outcomes == {"neighbour": 1, "stranger": 0, "sealed": 1, "unlock": 0}


def test_a_role_may_keep_net_admin_and_tun(tmp_path, engine):
    text = """
        nodes: {plain: {role: shell}, vpn: {role: vpn}}
        timeline:
          - {at: 0s, node: plain, do: try, with: &tun {code: "import os; os.execlp('ip', *'ip tuntap add mode tun'.split())"}, as: refused}
          - {at: 0s, node: vpn, do: try, with: *tun, as: allowed}
        expect: [refused.ok == 0, allowed.ok == 1]
    """
    roles = {"shell": SHELL, "vpn": "include: [shell]\nnet_admin: true"}
    assert len(play(tmp_path, text, engine, roles=roles)["expectations"]) == 2


def test_delay_is_one_way_and_each_peer_and_direction_has_its_own(tmp_path):
    text = """
        nodes: {a: {role: probe}, b: {role: probe}, c: {role: probe}}
        links:
          - {between: [a, b], delay: 200ms}
          - {between: [a, c]}
          - {from: c, to: a, delay: 100ms, jitter: 50ms}
        timeline:
          - {at: 0s, node: a, do: ping, with: {to: b}, as: both}
          - {at: 0s, node: a, do: ping, with: {to: c, rate: 8/s, for: 2s}, as: one}
    """
    found = means(play(tmp_path, text))
    assert found["both.rtt_p50"] >= 0.4
    assert 0.05 <= found["one.rtt_p50"] < found["both.rtt_p50"]
    assert found["one.rtt_p99"] > 0.11


def test_the_seed_fixes_the_loss_which_is_counted_apart_from_queue_drops(tmp_path):
    text = """links: [{between: [a, b]}, {from: a, to: b, loss: 30%}]
timeline: [{at: 0s, node: a, do: ping, with: {to: b, rate: 200/s}, as: p}]"""
    first, again, other = (means(play(tmp_path, PAIR + text, seed=seed)) for seed in (1, 1, 2))
    assert first["p.loss"] == again["p.loss"] != other["p.loss"]
    assert 0.2 < first["p.loss"] < 0.4
    assert first["a.lost_packets"] == first["p.sent"] - first["p.answered"]
    assert first["a.queue_drops"] == 0


def test_a_rate_and_an_uplink_are_never_exceeded_and_change_on_the_timeline(tmp_path):
    text = """
        nodes: {a: {role: probe, uplink: 2mbit}, b: {role: probe}, c: {role: probe}}
        links: [{star: [b, c], hub: a, rate: 50mbit}]
        timeline:
          - {at: 0s, node: a, do: send, with: {to: b, for: 2s}, as: one}
          - {at: 0s, node: a, do: send, with: {to: c, for: 2s}, as: two}
          - {at: 3s, node: a, set: {uplink: unlimited}}
          - {at: 3s, link: [a, b], set: {rate: 8mbit}}
          - {at: 3s, node: a, do: send, with: {to: b, for: 2s}, as: later}
    """
    found = means(play(tmp_path, text))
    assert 0 < found["one.goodput"] + found["two.goodput"] < 2.2e6 < found["later.goodput"] < 8.4e6


def test_a_queue_holds_a_whole_bandwidth_delay_product_and_a_small_one_drops(tmp_path):
    text = """
        nodes: {a: {role: probe}, b: {role: probe}, c: {role: probe}}
        links: [{between: [a, b], rate: 50mbit, delay: 1s}, {between: [c, b], rate: 100kbit, queue: 3000B}]
        timeline:
          - {at: 0s, node: a, do: ping, with: {to: b, rate: 1500/s, timeout: 3s}, as: long}
          - {at: 0s, node: c, do: ping, with: {to: b, rate: 100/s, size: 1000B}, as: tight}
    """
    found = means(play(tmp_path, text))
    assert found["a.queue_drops"] == found["a.lost_packets"] == found["c.lost_packets"] == 0
    assert found["long.answered"] > 1000
    assert found["c.queue_drops"] > 0


def test_the_mtu_fragments_larger_packets(tmp_path):
    text = """params: {mtu: 9000B}
links: [{between: [a, b], mtu: $mtu, delay: 1ms}]
timeline: [{at: 0s, node: a, do: ping, with: {to: b, size: 8000B, timeout: 30s}, as: p}]
expect: [p.loss == 0%]"""
    whole, pieces = (means(play(tmp_path, PAIR + text, settings={"mtu": mtu})) for mtu in ("9000B", "576B"))
    assert whole["a.sent_bytes"] == 10 * 8014
    assert pieces["a.sent_bytes"] == 10 * (7980 + 15 * 34)


def test_packets_in_flight_are_lost_when_the_link_closes(tmp_path):
    text = """links: [{between: [a, b]}, {from: a, to: b, delay: 5s}]
timeline:
  - {at: 0s, node: a, do: ping, with: {to: b, for: 0.3s}, as: p}
  - {at: 3s, link: [a, b], set: {state: down}}
  - {at: 3.2s, link: [a, b], set: {state: up}}
  - {at: 3.2s, node: a, do: ping, with: {to: b, for: 0.3s}, as: later}"""
    found = means(play(tmp_path, PAIR + text))
    assert (found["p.loss"], found["later.loss"]) == (1, 0)


def test_contacts_repeat_and_time_scale_compresses_them_with_the_traffic(tmp_path):
    text = """time_scale: 20
links: [{between: [a, b], contacts: {at: 1min, for: 1min, every: 2min}}]
timeline:
  - {at: 0s, node: a, do: ping, with: &brief {to: b, rate: 1/s, for: 10s}, as: early}
  - {at: 80s, node: a, do: ping, with: *brief, as: first}
  - {at: 140s, node: a, do: ping, with: *brief, as: gap}
  - {at: 200s, node: a, do: ping, with: *brief, as: second}"""
    found = means(play(tmp_path, PAIR + text))
    assert [found[f"{name}.answered"] for name in ("early", "first", "gap", "second")] == [0, 10, 0, 10]
