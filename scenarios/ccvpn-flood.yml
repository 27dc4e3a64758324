secbed: 1
title: A flooder that solves puzzles
description: >-
  A gateway with a tenth of a core carries one tunnel as fast as it can, and another gateway keeps shaking hands with it.
  A flooder sends random handshakes, and spends the rest of its budget of CPU time on true ones with solved puzzles.
  The controls have puzzles at a fixed price, or none.
params: {without: nothing, budget: 1, cap: 0.1, open: false, junk: 3000/s, calm_for: 1s, for: 3s, patience: 1s}
sweep: {without: [puzzles, rising-price, nothing], budget: [0.05, 0.3, 1]}
short: {without: nothing, budget: 0.5, cap: null, junk: 500/s, calm_for: 0.2s, for: 1.5s, patience: 20s}
under_test: [far, flooder]
nodes:
  alice: {role: ccvpn-consumer}
  near: {role: ccvpn-gateway, with: {inside: [alice], tunnels_to: [far]}}
  caller: {role: ccvpn-caller}
  flooder: {role: ccvpn-attacker}
  far: {role: ccvpn-gateway, with: {inside: [archive], serves: [near, caller], open: $open, without: $without}, cpus: $cap}
  archive: {role: ccvpn-producer, with: {document: 0B}}
links:
  - {star: [near, caller, flooder, archive], hub: far}
  - {between: [alice, near]}
timeline:
  - {at: 0s, node: alice, do: load, with: {from: [archive], size: 1kB, for: 10ms, timeout: 300ms, tries: 50}, as: connecting}
  - {at: 0s, until: connecting.delivered == 100%, within: 30s}
  - {at: 0s, node: alice, do: saturate, with: {from: [archive], window: 32, timeout: $patience, tries: 1, for: $calm_for}, as: calm}
  - {at: 0s, until: calm.sent > 0, within: 60s}
  - {at: 0s, node: flooder, do: flood, with: {to: far, rate: $junk, budget: $budget, for: $for}, as: flood, say: The flood begins}
  - {at: 0s, node: alice, do: saturate, with: {from: [archive], window: 32, timeout: $patience, tries: 1, for: $for}, as: flooded}
  - {at: 0s, node: caller, do: call, with: {to: far, from: archive, rate: 8/s, for: $for, timeout: $patience}, as: calls}
measures:
  kept: flooded.goodput / calm.goodput
  solved_rate: flood.solved / $for
expect:
  - {that: calls.connected_low > 50%, when: {without: nothing}}
  - {that: flooded.delivered > 90%, when: {without: nothing}}
  - {that: kept < 25%, when: {without: puzzles, cap: 0.1, budget: 1}}
figures:
  - name: goodput
    title: Honest goodput during the flood
    x: budget
    y: flooded.goodput
    by: without
    xlabel: The flooder's budget in cores
    ylabel: Honest goodput
    labels: &labels
      without: Puzzles
      puzzles: None
      rising-price: Fixed price
      nothing: Rising price
      budget: Flooder's cores
      solved_rate: Puzzles solved
      flooded.goodput: Honest goodput
      kept: Of that before the flood
      calls.connected: Handshakes in time
      calls.time: Median time to connect
  - name: handshakes
    title: Honest handshakes that succeed within the patience
    x: budget
    y: calls.connected
    by: without
    xlabel: The flooder's budget in cores
    ylabel: Handshakes in time
    labels: *labels
tables:
  - {name: flood, title: The flood and what it leaves, measures: [solved_rate, flooded.goodput, kept, calls.connected, calls.time], labels: *labels}
