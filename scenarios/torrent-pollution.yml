secbed: 1
title: Polluters in the swarm
description: >
  A tenth of the peers pose as seeds and spoil all that they send. One kind adds noise to each chunk. The
  other sends pairs whose errors cancel if a batch is summed with equal weights. Plain pieces are spoilt too.
params: {client: torrent-secure, peers: 18, each_kind: 1, size: 4MiB, block: 64KiB, generation: 32, uplink: 150kB/s, limit: 70s}
sweep:
  client: [torrent-libtorrent, torrent-plain, torrent-unsigned, torrent-secure]
short: {client: torrent-secure, peers: 3, size: 512KiB, block: 16KiB, generation: 16, uplink: 400kB/s}
nodes:
  tracker: {role: torrent-tracker, uplink: 100mbit, with: {size: $size, block: $block, generation: $generation}}
  origin: {role: $client, uplink: $uplink, with: {holds: $size}}
  peer: {role: $client, count: $peers, uplink: $uplink}
  noise: {role: torrent-secure, count: $each_kind, uplink: $uplink, with: {holds: $size, pollute: noise}}
  pairs: {role: torrent-secure, count: $each_kind, uplink: $uplink, with: {holds: $size, pollute: pairs}}
links:
  # Deep enough for TCP to lose nothing, as in a modem.
  - {mesh: [tracker, origin, peer, noise, pairs], queue: 256kB}
timeline:
  - {at: 0s, node: [origin, noise, pairs], do: seed}
  - {at: 0s, node: tracker, do: bound, with: {crowd: $peers, uplink: $uplink, seed_uplink: $uplink}, as: bound}
  - {at: 1s, node: peer, do: get, with: {for: $limit, polluters: [noise, pairs]}, as: crowd, say: The crowd arrives}
expect:
  - {that: crowd.ruined > 0, when: {client: torrent-unsigned}}
  - {that: crowd.correct == 0%, when: {client: torrent-unsigned}}
  - {that: crowd.correct == 100%, when: {client: [torrent-plain, torrent-secure]}}
  - {that: crowd.polluters_banned == 100%, when: {client: [torrent-plain, torrent-secure]}}
  - {that: crowd.honest_banned == 0, when: {client: [torrent-plain, torrent-secure]}}
  - {that: crowd.polluted > 0, when: {client: torrent-secure}}
tables:
  - title: Finish times beside their lower bounds
    measures: [bound.plain, bound.coded, crowd.correct, crowd.finish_min, crowd.finish_p50, crowd.finish_max]
  - title: Pollution
    measures: [crowd.correct, crowd.polluted, crowd.ruined, crowd.polluters_met, crowd.polluters_banned, crowd.honest_banned]
    labels: {client: Client, torrent-libtorrent: libtorrent, torrent-plain: Plain pieces, torrent-unsigned: Unsigned coding,
             torrent-secure: Secure coding, crowd.correct: Right file, crowd.polluted: Bad chunks caught,
             crowd.ruined: Ruined generations, crowd.polluters_met: Polluters met, crowd.polluters_banned: Banned,
             crowd.honest_banned: Honest peers banned}
