secbed: 1
title: Four routing protocols among moving nodes, with and without forward secrecy
description: >-
  Twelve nodes roam a square kilometre, and each writes to a random other twice a minute. Every variant of a round has the
  same movement and the same messages. What has not arrived a minute after the last message counts as lost.
params: {routing: spray-and-wait, scheme: puncturable, nodes: 12, area: 1km, range: 80, copies: 4, length: 10min, grace: 1min, speed: 10}
sweep: {routing: [direct, spray-and-wait, prophet, epidemic], scheme: [rsa, puncturable]}
short: {routing: spray-and-wait, scheme: puncturable, nodes: 6, area: 200m, length: 1min, grace: 20s, speed: 10}
time_scale: $speed
nodes:
  n: {role: dtn, count: $nodes, with: {routing: $routing, copies: $copies, scheme: $scheme}}
links:
  - {moving: n, model: random-waypoint, area: $area, speed: 5m/s, range: $range, rate: 2mbit}
timeline:
  - {at: 0s, node: n, do: traffic, with: {to: n, rate: 2/min, size: 10kB, for: $length, timeout: $grace}, as: mail}
measures:
  per_message: {is: mail.transmissions / mail.sent, unit: number}
  computing: sum(n.cpu_time) / mail.delivered
expect:
  - mail.delivered > 0
  - {that: n.punctures > 0, when: {scheme: puncturable}}
  - {that: mail.hops == 1, when: {routing: direct}, say: Direct delivery uses no relay}
  - {that: mail.hops > 1, when: {routing: [prophet, epidemic]}, say: Relays carry mail}
  - {that: per_message <= $copies, when: {routing: spray-and-wait}, say: Spraying keeps within its copies}
  - {that: per_message < $nodes, when: {routing: epidemic}, say: Flooding costs less than a transfer for each node}
  - {that: mail.delivery_ratio < 50%, when: {routing: direct, <<: &sparse {nodes: 12, area: 1km, range: 80, length: 10min}}}
  - {that: mail.delivery_ratio > 50%, when: {routing: epidemic, <<: *sparse}}
figures:
  - &bars
    name: delivery
    x: routing
    y: mail.delivery_ratio
    by: scheme
    labels: &words
      {routing: Routing, scheme: Keys, direct: Direct, spray-and-wait: Spray and wait, prophet: PRoPHET, epidemic: Epidemic,
       rsa: RSA, puncturable: Forward-secure, mail.delivery_ratio: Delivered, mail.delay_mean: Mean delay,
       mail.overhead: Overhead, mail.hops: Hops, computing: CPU for each delivery, n.key_size: Largest key}
  - {<<: *bars, name: delay, y: mail.delay_mean, title: The delay of the messages that arrive}
  - {<<: *bars, name: overhead, y: mail.overhead, title: "Transfers that delivered nothing, for each delivery"}
tables:
  - name: routing
    title: Delivery and its cost
    measures: [mail.delivery_ratio, mail.delay_mean, mail.overhead, mail.hops, computing, n.key_size]
    labels: *words
