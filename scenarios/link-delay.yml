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
expect:
  - icmp.rtt_p50 > $delay
  - udp.rtt_p50 > $delay
short: {for: 1s}
