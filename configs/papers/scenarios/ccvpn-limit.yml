secbed: 1
title: One consumer and one producer, up to the gateways' limit and past it
description: >-
  The paper's figure 4 at three loads: light, as much as the gateways carry, and more than that. Both modes have the same cap.
params: {mode: public-key, cap: 0.1, light: 10mbit, heavy: 600mbit, for: 1.5s}
sweep: {mode: [public-key, shared-key]}
under_test: [near, far]
nodes:
  consumer: {role: ccvpn-consumer}
  near: {role: ccvpn-gateway, with: {mode: $mode, padding: "off", inside: [consumer], tunnels_to: [far]}, cpus: $cap}
  far: {role: ccvpn-gateway, with: {mode: $mode, padding: "off", inside: [producer], serves: [near]}, cpus: $cap}
  producer: {role: ccvpn-producer, with: {document: 0B}}
links:
  - {line: [consumer, near, far, producer]}
timeline:
  - {at: 0s, node: consumer, do: load, with: {from: [producer], for: 10ms, timeout: 300ms, tries: 50}, as: connecting}
  - {at: 0s, until: connecting.delivered == 100%, within: 30s}
  - {at: 0s, node: consumer, do: load, with: {from: [producer], rate: $light, for: 0.5s}, as: light}
  - {at: 0s, until: light.sent > 0, within: 30s}
  - {at: 0s, node: consumer, do: saturate, with: {from: [producer], window: 32, timeout: 1s, for: $for}, as: peak}
  - {at: 0s, until: peak.sent > 0, within: 30s}
  # With a timeout as long as the load, objects count until the last one that comes in time.
  - {at: 0s, node: consumer, do: load, with: {from: [producer], rate: $heavy, for: 1s, timeout: 1s}, as: heavy}
expect:
  - light.delivered == 100%
  - peak.delivered == 100%
  - heavy.corrupt == 0
tables:
  - name: limit
    title: One consumer, through gateways with a tenth of a core each
    measures: [peak.goodput, heavy.goodput, light.rtt, heavy.rtt]
    labels:
      mode: Mode
      peak.goodput: Peak goodput
      heavy.goodput: Goodput, overloaded
      light.rtt: Round trip, light load
      heavy.rtt: Round trip, overloaded
