secbed: 1
title: The seed leaves early
description: >
  The seed uploads little more than one copy and goes. Visitors come, take some of it and go too, so what
  only they held is lost. If the rest cannot finish from one another, they wait until the seed is back.
params:
  client: torrent-secure
  peers: 10
  visitors: 3
  size: 8MiB
  block: 64KiB
  generation: 32
  uplink: 200kB/s
  copies: 1.05
  visit: 10s
  spread: 25s
  back: 80s
sweep:
  client: [torrent-libtorrent, torrent-plain, torrent-unsigned, torrent-secure]
short: {client: torrent-secure, peers: 3, visitors: 1, size: 1MiB, block: 32KiB, uplink: 400kB/s, visit: 1s, spread: 1s, back: 5s}
nodes:
  tracker: {role: torrent-tracker, uplink: 100mbit, with: {size: $size, block: $block, generation: $generation}}
  origin: {role: $client, uplink: $uplink, with: {holds: $size}}
  peer: {role: $client, count: $peers, uplink: $uplink}
  visitor: {role: $client, count: $visitors, uplink: $uplink}
links:
  # Deep enough for TCP to lose nothing, as in a modem.
  - {mesh: [tracker, origin, peer, visitor], queue: 256kB}
timeline:
  - {at: 0s, node: origin, do: seed, with: {copies: $copies, for: $back}, as: first}
  - {at: 0s, node: tracker, do: bound, with: {crowd: $peers, uplink: $uplink, seed_uplink: $uplink}, as: bound}
  - {at: 1s, node: peer, do: get, with: {stay: true, for: 2h}, as: crowd, say: The crowd arrives}
  - {at: 1s, node: visitor, do: get, with: {for: $visit, spread: $spread}}
  - {at: $back, until: first.stayed > 0, within: 30s}
  - {at: $back, node: origin, do: seed, say: The seed is back}
expect:
  - crowd.correct == 100%
tables:
  - title: Finish times beside their lower bounds
    measures: [bound.plain, bound.coded, first.stayed, crowd.finish_min, crowd.finish_p50, crowd.finish_max]
    labels: {client: Client, torrent-libtorrent: libtorrent, torrent-plain: Plain pieces, torrent-unsigned: Unsigned coding,
             torrent-secure: Secure coding, bound.plain: Bound, bound.coded: Bound when coded, first.stayed: The seed left,
             crowd.finish_min: First, crowd.finish_p50: Median, crowd.finish_max: Last}
