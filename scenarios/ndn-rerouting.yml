secbed: 1
title: Re-routing after a cut
description: >-
  Three paths lead to the producer, with round trips of 20, 80 and 150 ms. The fastest is cut behind its first router,
  so only silence or a routing protocol tells the consumer's forwarder. The second fastest has the most hops.
params: {strategy: best-route, routing: static, route_cost: delay, outage: 8s, settled: 10s, dead: 4s}
sweep:
  strategy: [best-route, multicast, random, asf]
  routing: [static, dv]
short: {strategy: best-route, routing: dv, outage: 4s, settled: 6s, dead: 2.5s}
route_cost: $route_cost
nodes:
  consumer: {role: ndn-traffic, with: {routing: $routing, dv_dead_interval: $dead, strategy: {/data: $strategy}}}
  fast: &router {role: ndn-forwarder, with: {routing: $routing, dv_dead_interval: $dead}}
  middle: {role: ndn-forwarder, count: 2, with: {routing: $routing, dv_dead_interval: $dead}}
  slow: *router
  producer: {role: ndn-traffic, with: {routing: $routing, dv_dead_interval: $dead, serves: /data}}
links:
  - {line: [consumer, fast, producer], delay: 5ms}
  - {line: [consumer, middle-1, middle-2], delay: 15ms}
  - {between: [middle-2, producer], delay: 10ms}
  - {line: [consumer, slow, producer], delay: 37.5ms}
timeline:
  - {at: 0s, node: consumer, do: request, with: &steady {prefix: /data, rate: 50/s, for: 1.5s}, as: before}
  - {at: 1.5s, node: consumer, do: request, with: {prefix: /data, rate: 50/s, for: $outage}, as: during}
  - {at: 2s, link: [fast, producer], set: {state: down}, say: The fastest path is cut}
  - {at: $settled, node: consumer, do: request, with: *steady, as: after}
figures:
  - {name: gap, kind: bars, x: strategy, y: during.longest_gap, by: routing, ylabel: Longest gap}
  - {name: settled, kind: bars, x: strategy, y: after.rtt_p90, by: routing, ylabel: 90th percentile of the round trip afterwards}
  - {name: course, x: time, y: during.rtt, every: 0.5s, when: {routing: dv}, ylabel: Round trip}
tables:
  - {name: rerouting, title: Across the cut, measures: [before.rtt_p50, during.satisfied, during.longest_gap, after.satisfied, after.rtt_p50, consumer.forwarded]}
expect:
  - before.satisfied == 100%
  - {that: before.hops == 2, when: {strategy: best-route}}
  - {that: after.satisfied == 100%, when: {routing: dv}}
  - {that: consumer.route_changes > 0, when: {routing: dv}}
  - {that: after.satisfied == 100%, when: {routing: static, strategy: [best-route, multicast, asf]}}
  - {that: after.satisfied < 90%, when: {routing: static, strategy: random}, say: Random choice keeps using the dead path}
  - {that: after.hops > 2.5, when: {route_cost: delay, strategy: [best-route, multicast]}, say: "Traffic settles on the 80 ms path, which has three hops"}
