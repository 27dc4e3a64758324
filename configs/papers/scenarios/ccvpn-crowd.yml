secbed: 1
title: Many consumers, with a producer each or with one for all
description: >-
  The paper's figures 6 and 5, in turn. Every object is new and signed. Each gateway and the lone producer have the same
  cap, as each had a core in the paper, so their own costs decide which is the bottleneck. A consumer's own producer
  has no cap, since it has only that consumer's load.
params: {mode: public-key, consumers: 16, rate: 6mbit, cap: 0.05, for: 1.5s}
sweep: {mode: [public-key, shared-key], consumers: [1, 4, 16]}
under_test: [near, far, lone]
nodes:
  consumers: {role: ccvpn-consumer}
  near: {role: ccvpn-gateway, with: {mode: $mode, padding: "off", inside: [consumers], tunnels_to: [far]}, cpus: $cap}
  far: {role: ccvpn-gateway, with: {mode: $mode, padding: "off", inside: [producer, lone], serves: [near]}, cpus: $cap}
  producer: {role: ccvpn-producer, count: $consumers, with: &signing {signs_with: rsa-2048, document: 0B}}
  lone: {role: ccvpn-producer, with: *signing, cpus: $cap}
links:
  - {line: [consumers, near, far, lone]}
  - {between: [far, producer]}
timeline:
  - {at: 0s, node: consumers, do: load, with: &one {from: [lone], for: 10ms, timeout: 500ms, tries: 50}, as: connecting}
  - {at: 0s, until: connecting.delivered == 100%, within: 30s}
  # With a timeout as long as the load, objects count until the last one that comes in time.
  - {at: 0s, node: consumers, do: load, with: {from: [producer], consumers: $consumers, rate: $rate, for: $for, timeout: $for}, as: own}
  - {at: 0s, until: own.sent > 0, within: 30s}
  # This object comes once the queues are empty.
  - {at: 0s, node: consumers, do: load, with: *one, as: draining}
  - {at: 0s, until: draining.delivered == 100%, within: 30s}
  - {at: 0s, node: consumers, do: load, with: {from: [lone], consumers: $consumers, rate: $rate, for: $for, timeout: $for}, as: shared}
expect:
  - own.corrupt == 0
  - shared.corrupt == 0
  - {that: own.delivered == 100%, when: {consumers: 1}}
figures:
  - name: goodput
    title: The goodput of each consumer
    x: consumers
    y: [own.goodput_each, shared.goodput_each]
    by: mode
    xlabel: Consumers
    ylabel: Goodput of each
    labels: {own.goodput_each: A producer each, shared.goodput_each: One producer}
  - name: round-trip
    title: The mean round trip
    x: consumers
    y: [own.rtt, shared.rtt]
    by: mode
    yscale: log
    xlabel: Consumers
    ylabel: Round trip
    labels: {own.rtt: A producer each, shared.rtt: One producer}
