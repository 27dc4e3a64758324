secbed: 1
title: The state of a gateway
description: The paper's section V-A estimates the size of table entries for names of 64 bytes. This measures them.
params: {entries: 100000}
sweep: {entries: [10000, 50000, 100000]}
short: {entries: 10000}
under_test: [scales]
nodes:
  scales: {role: ccvpn-scales}
timeline:
  - {at: 0s, node: scales, do: weigh-pending, with: {entries: $entries}, as: pending}
  - {at: 0s, node: scales, do: weigh-routes, as: fib}
expect:
  - pending.consumer_side <= 512B
  - pending.producer_side <= 512B
