secbed: 1
title: Every node pings a neighbour
description: >-
  A random network, in which every node measures one of its links. With `--set nodes=2000` it shows whether a host
  holds that many. With `--set pings=false` the nodes are idle, and all that the host does is secbed's own work.
params: {nodes: 20, pings: true, rate: 6/min, spread: 60s, for: 30s}
short: {nodes: 10, spread: 1s, for: 1s}
nodes:
  n: {role: probe, count: $nodes}
links:
  - {random: n, degree: 3, rate: 10mbit, delay: 5ms}
timeline:
  - {at: 0s, node: n, do: ping, with: {to: a neighbour, rate: $rate, for: $for}, spread: $spread, as: ping, when: {pings: true}}
  - {at: $for, say: The first node has finished}
expect:
  - {that: ping.loss == 0%, when: {pings: true}}
