secbed: 1
summary: The gateway's goodput, CPU time, latency and pending state, beside userspace WireGuard, and the cost of ML-KEM
peers:
  boringtun-cli: {crate: boringtun-cli, version: 0.7.1}
  gotatun: {crate: gotatun-cli, version: 0.10.2}
programs:
  - [secbed-ccvpn-lab, bench]
  - [secbed-ccvpn-lab, bench-handshake]
ratios:
  - name: Symmetric goodput, against the same chain in the clear
    scenario: ccvpn-vs-ip
    set: {for: 2s}
    sweep: {gateway: [ccvpn-plain, ccvpn-gateway]}
    of: &goodput {measure: transfer.goodput, where: {gateway: ccvpn-gateway}}
    to: {measure: transfer.goodput, where: {gateway: ccvpn-plain}}
    target: {at_least: 0.7}

  # The largest windows that fit boringtun's socket buffer.
  - &boringtun-1200B
    name: Goodput with 1,200 B, against boringtun
    peer: boringtun-cli
    scenario: scenarios/tunnel-goodput.yml
    repeat: 5
    set: {size: 1200B, window: 64}
    sweep: {gateway: [ccvpn-gateway, ccvpn-boringtun]}
    of: *goodput
    to: {measure: transfer.goodput, where: {gateway: ccvpn-boringtun}}
    target: {at_least: 1.2}
  - <<: *boringtun-1200B
    name: CPU for each byte with 1,200 B, against boringtun
    of: &cpu {measure: cpu_per_byte, where: {gateway: ccvpn-gateway}}
    to: {measure: cpu_per_byte, where: {gateway: ccvpn-boringtun}}
    target: {}
  - &boringtun-8000B
    name: Goodput with 8,000 B, against boringtun
    peer: boringtun-cli
    scenario: scenarios/tunnel-goodput.yml
    repeat: 5
    set: {size: 8000B, window: 12}
    sweep: {gateway: [ccvpn-gateway, ccvpn-boringtun]}
    of: *goodput
    to: {measure: transfer.goodput, where: {gateway: ccvpn-boringtun}}
    target: {at_least: 1.2}
  - <<: *boringtun-8000B
    name: CPU for each byte with 8,000 B, against boringtun
    of: *cpu
    to: {measure: cpu_per_byte, where: {gateway: ccvpn-boringtun}}
    target: {}
  - &boringtun-latency
    name: Round trip at light load, against boringtun
    peer: boringtun-cli
    scenario: scenarios/tunnel-latency.yml
    repeat: 5
    set: {vpn: ccvpn-boringtun}
    of: {measure: ccvpn_load.rtt_p50}
    to: {measure: ip_load.rtt_p50}
    target: {at_most: 1}
  - {<<: *boringtun-latency, name: Round trip added by boringtun, of: {measure: added_by_ip}, to: null, target: {}}
  - {<<: *boringtun-latency, name: Round trip added by CCVPN beside boringtun, of: {measure: added_by_ccvpn}, to: null, target: {}}

  # gotatun has large buffers, and gains from large windows.
  - &gotatun-1200B
    name: Goodput with 1,200 B, against gotatun
    peer: gotatun
    scenario: scenarios/tunnel-goodput.yml
    repeat: 5
    set: {size: 1200B, window: 256}
    sweep: {gateway: [ccvpn-gateway, ccvpn-gotatun]}
    of: *goodput
    to: {measure: transfer.goodput, where: {gateway: ccvpn-gotatun}}
    target: {at_least: 1.2}
  - <<: *gotatun-1200B
    name: CPU for each byte with 1,200 B, against gotatun
    of: *cpu
    to: {measure: cpu_per_byte, where: {gateway: ccvpn-gotatun}}
    target: {}
  - &gotatun-8000B
    name: Goodput with 8,000 B, against gotatun
    peer: gotatun
    scenario: scenarios/tunnel-goodput.yml
    repeat: 5
    set: {size: 8000B, window: 64}
    sweep: {gateway: [ccvpn-gateway, ccvpn-gotatun]}
    of: *goodput
    to: {measure: transfer.goodput, where: {gateway: ccvpn-gotatun}}
    target: {at_least: 1.2}
  - <<: *gotatun-8000B
    name: CPU for each byte with 8,000 B, against gotatun
    of: *cpu
    to: {measure: cpu_per_byte, where: {gateway: ccvpn-gotatun}}
    target: {}
  - &gotatun-latency
    name: Round trip at light load, against gotatun
    peer: gotatun
    scenario: scenarios/tunnel-latency.yml
    repeat: 5
    set: {vpn: ccvpn-gotatun}
    of: {measure: ccvpn_load.rtt_p50}
    to: {measure: ip_load.rtt_p50}
    target: {at_most: 1}
  - {<<: *gotatun-latency, name: Round trip added by gotatun, of: {measure: added_by_ip}, to: null, target: {}}
  - {<<: *gotatun-latency, name: Round trip added by CCVPN beside gotatun, of: {measure: added_by_ccvpn}, to: null, target: {}}
