secbed: 1
title: The rate that a link really has
description: iperf3 floods one link with UDP. The probe sends TCP over a second link of the same rate.
params: {rate: 10mbit, offered: 12mbit, for: 6s}
nodes:
  iperf: {role: iperf, count: 2}
  probe: {role: probe, count: 2}
links:
  - {line: iperf, rate: $rate, delay: 1ms}
  - {line: probe, rate: $rate, delay: 1ms}
timeline:
  - {at: 0s, node: iperf-1, do: flood, with: {to: iperf-2, rate: $offered, for: $for}, as: udp}
  - {at: 0s, node: probe-1, do: send, with: {to: probe-2, for: $for}, as: tcp}
expect:
  - udp.rate > 0bit
  - tcp.goodput > 0bit
  # A faster link's queue outgrows iperf3's socket buffer, which then holds the sender back instead.
  - {that: iperf-1.queue_drops > 0, when: {rate: [100kbit, 1mbit, 10mbit]}}
  - iperf-1.lost_packets == 0
short: {rate: 1mbit, offered: 4mbit, for: 2s}
