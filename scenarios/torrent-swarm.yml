secbed: 1
title: A flash crowd
description: >
  Every peer joins at once and leaves when it has the file. Only uplinks are limited, so no swarm can
  finish before the bound that they set.
params: {client: torrent-secure, peers: 12, size: 8MiB, block: 64KiB, generation: 32, uplink: 200kB/s, limit: 5min}
sweep:
  client: [torrent-libtorrent, torrent-plain, torrent-unsigned, torrent-secure]
short: {client: torrent-secure, peers: 4, size: 1MiB, block: 32KiB, generation: 16, uplink: 400kB/s}
nodes:
  tracker: {role: torrent-tracker, uplink: 100mbit, with: {size: $size, block: $block, generation: $generation}}
  origin: {role: $client, uplink: $uplink, with: {holds: $size}}
  peer: {role: $client, count: $peers, uplink: $uplink}
links:
  # Deep enough for TCP to lose nothing, as in a modem.
  - {mesh: [tracker, origin, peer], queue: 256kB}
timeline:
  - {at: 0s, node: origin, do: seed}
  - {at: 0s, node: tracker, do: bound, with: {crowd: $peers, uplink: $uplink, seed_uplink: $uplink}, as: bound}
  - {at: 1s, node: peer, do: get, with: {for: $limit}, as: crowd, say: The crowd arrives}
expect:
  - crowd.correct == 100%
  - {that: crowd.useless < 2%, when: {client: [torrent-unsigned, torrent-secure]}}
tables:
  - title: Finish times beside their lower bounds
    measures: [bound.plain, bound.coded, crowd.finish_min, crowd.finish_p50, crowd.finish_p90, crowd.finish_max]
    labels: {client: Client, torrent-libtorrent: libtorrent, torrent-plain: Plain pieces, torrent-unsigned: Unsigned coding,
             torrent-secure: Secure coding, bound.plain: Bound, bound.coded: Bound when coded, crowd.finish_min: First,
             crowd.finish_p50: Median, crowd.finish_p90: 90th percentile, crowd.finish_max: Last}
