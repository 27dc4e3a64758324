secbed: 1
title: A hostile router between two offices and a shared gateway
description: >-
  Two consumer domains read different documents through one producer gateway. The router beside that gateway reads,
  guesses, replays, alters and floods, and another node floods over its own link. Each variant takes one defence away.
params: {without: nothing, mode: handshake, patience: 1s, cap: 0.2, flood: 6000/s, flood_for: 8s, guesses: 1000, watch_for: 3s, replay_at: 3.5s, alter_at: 4.5s, flood_at: 7s}
sweep: {without: [nothing, tunnel, padding, rotating-tags, puzzles]}
short: {without: nothing, patience: 5s, cap: null, flood: 1000/s, flood_for: 1s, guesses: 200, watch_for: 1.5s, replay_at: 1.5s, alter_at: 2s, flood_at: 3s}
under_test: [far]
nodes:
  alice: {role: ccvpn-consumer}
  bob: {role: ccvpn-consumer}
  north:
    role: ccvpn-gateway
    with: {inside: [alice], tunnels_to: [far], padding: fixed, mode: $mode, without: $without}
  south:
    role: ccvpn-gateway
    with: {inside: [bob], tunnels_to: [far], padding: fixed, mode: $mode, without: $without}
  router: {role: ccvpn-attacker}
  flooder: {role: ccvpn-attacker}
  far:
    role: ccvpn-gateway
    with: {inside: [archive], serves: [north, south], padding: fixed, content_size: 1200B, mode: $mode, without: $without}
    cpus: $cap
  archive: {role: ccvpn-producer, with: {document: 0B}}
links:
  - {line: [alice, north, router, far, archive]}
  - {line: [bob, south, router]}
  - {between: [flooder, far]}
timeline:
  - {at: 0s, node: router, do: watch, as: recording, say: The router records and studies what passes}
  - {at: 0s, until: recording.begun == 1, within: 30s}
  # The same number of packets, with names of the same length.
  - {at: 0s, node: alice, do: load, with: {from: [archive], size: 500B, rate: 2mbit, for: $watch_for, timeout: $patience}, as: reading}
  - {at: 0s, node: bob, do: load, with: {from: [archive], size: 750B, rate: 3mbit, for: $watch_for, timeout: $patience}, as: browsing}
  - {at: $replay_at, until: reading.delivered > 0%, within: 30s}
  - {at: $replay_at, until: browsing.delivered > 0%, within: 30s}
  - {at: $replay_at, node: router, do: study, as: spying}
  - {at: $replay_at, until: spying.guesses > 0, within: 30s}
  - {at: $replay_at, node: router, do: replay, as: replay, say: It replays what it recorded}
  - {at: $alter_at, until: replay.replayed > 0, within: 30s}
  - {at: $alter_at, node: router, do: watch, with: {alter: 10%}, as: flipping, say: It flips bits}
  - {at: $alter_at, until: flipping.begun == 1, within: 30s}
  - at: $alter_at
    node: alice
    do: load
    with: {from: [archive], size: 1000B, rate: 2mbit, for: 1s, timeout: 300ms, tries: 50}
    as: altered
  - {at: $flood_at, until: altered.delivered > 0%, within: 30s}
  - {at: $flood_at, node: router, do: study, as: altering}
  - {at: $flood_at, until: altering.altered > 0, within: 30s}
  - {at: $flood_at, node: flooder, do: flood, with: {to: far, rate: $flood, for: $flood_for}, as: flood, say: Both attackers flood the gateway with handshakes}
  - {at: $flood_at, node: router, do: flood, with: {to: far, rate: 200/s, for: $flood_for}}
  - {at: $flood_at, node: alice, do: load, with: {from: [archive], size: 1000B, rate: 2mbit, for: $flood_for, timeout: $patience}, as: flooded}
expect:
  - reading.delivered > 90%
  - spying.guesses >= $guesses
  - {that: spying.names_read == 0%, when: &tunnel {without: [nothing, padding, rotating-tags, puzzles]}}
  - {that: spying.content_read == 0%, when: *tunnel}
  - {that: replay.answered == 0, when: *tunnel}
  - {that: altered.corrupt == 0, when: *tunnel}
  - {that: altered.delivered == 100%, when: *tunnel}
  - {that: spying.names_read == 100%, when: &clear {without: tunnel}}
  - {that: spying.content_read == 100%, when: *clear}
  - {that: replay.answered > 0, when: *clear}
  - {that: altered.corrupt > 0, when: *clear}
  - {that: spying.document_low < 55%, when: &all {without: nothing}}
  - {that: spying.document > 95%, when: {without: padding}}
  - {that: spying.domain_low < 55%, when: *all}
  - {that: spying.domain > 95%, when: {without: rotating-tags}}
  - {that: flooded.delivered > 80%, when: *all}
  - {that: far.challenges > 0, when: *all}
  - {that: flooded.delivered < 50%, when: {without: puzzles, cap: 0.2}}
