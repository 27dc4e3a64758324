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
measures:
  carried: udp.rate / min($rate, $offered)
  # TCP carries 1,448 bytes in each frame of 1,514.
  filled: tcp.goodput / ($rate * 1448 / 1514)
expect:
  # These leave room for a busy host. `secbed bench links` holds them to 5%.
  - {that: carried < 110%, say: The link carries no more than its rate}
  - {that: carried > 80%, say: The link carries most of its rate}
  - filled < 110%
  - filled > 70%
  # A faster link's queue outgrows iperf3's socket buffer, which then holds the sender back instead.
  - {that: iperf-1.queue_drops > 0, when: {rate: [100kbit, 1mbit, 10mbit]}}
  - iperf-1.lost_packets == 0
short: {rate: 1mbit, offered: 4mbit, for: 2s}
