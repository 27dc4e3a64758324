secbed: 1
title: Two hosts on a slow link
description: Round-trip time and TCP goodput on one shaped link, which is then cut.
params: {rate: 10mbit, delay: 20ms, time_scale: 1}
time_scale: $time_scale
nodes:
  a: {role: probe}
  b: {role: probe}
links:
  - {between: [a, b], rate: $rate, delay: $delay}
timeline:
  - {at: 0s, node: a, do: ping, with: {to: b, rate: 50/s, for: 3s}, as: before}
  - {at: 4s, node: a, do: send, with: {to: b, for: 4s}, as: bulk}
  - {at: 9s, link: [a, b], set: {state: down}, say: The cable is cut}
  - {at: 10s, node: a, do: ping, with: {to: b, rate: 50/s, for: 2s}, as: after}
measures:
  utilisation: bulk.goodput / $rate
  excess: before.rtt_p50 - 2 * $delay
expect:
  - before.loss == 0%
  - {that: excess >= 0ms, say: A round trip takes at least twice the delay}
  - {that: utilisation <= 100%, say: TCP gets no more than the link's rate}
  - {that: utilisation > 50%, when: {rate: [2mbit, 5mbit, 10mbit], delay: 20ms}, say: TCP fills most of the link}
  - after.loss == 100%
sweep: {rate: [2mbit, 5mbit, 10mbit]}
short: {rate: 2mbit, time_scale: 3}
