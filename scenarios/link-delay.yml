secbed: 1
title: The delay and loss that a link really has
description: ping and the probe each measure a link that delays both ways and loses packets one way.
params: {delay: 20ms, loss: 0%, rate: 20/s, for: 3s}
nodes:
  iperf: {role: iperf, count: 2}
  probe: {role: probe, count: 2}
links:
  - {line: iperf, delay: $delay}
  - {line: probe, delay: $delay}
  - {from: iperf-1, to: iperf-2, loss: $loss}
  - {from: probe-1, to: probe-2, loss: $loss}
timeline:
  - {at: 0s, node: iperf-1, do: ping, with: {to: iperf-2, rate: $rate, for: $for}, as: icmp}
  - {at: 0s, node: probe-1, do: ping, with: {to: probe-2, rate: $rate, for: $for}, as: udp}
measures:
  icmp_excess: icmp.rtt_p50 - 2 * $delay
  udp_excess: udp.rtt_p50 - 2 * $delay
  # It leaves room for a busy host. `secbed bench links` allows 1 ms or 3%.
  allowed: max($delay / 2, 20ms)
expect:
  - {that: icmp_excess >= 0ms, say: A round trip takes at least twice the delay}
  - udp_excess >= 0ms
  - {that: icmp_excess < allowed, say: It takes little more}
  - udp_excess < allowed
  - {that: icmp.loss == 0%, when: {loss: 0%}}
  - {that: udp.loss == 0%, when: {loss: 0%}}
short: {for: 1s}
