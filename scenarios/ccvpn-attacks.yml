secbed: 1
title: A hostile router, and a hostile far gateway
description: >-
  Two consumer domains ask one producer gateway for objects, with fixed padding. The router beside it reads, guesses
  from single packets, replays, alters and floods, and another node floods over its own link. A third domain, on NDN, has a
  second tunnel to a partner, whose gateway plants content and sends commands. Each variant takes one defence away.
# With 5,000 guesses chance stays under `bound` in all but one run in a million, and so does it with the short form's 750.
params: {without: nothing, mode: handshake, patience: 1s, cap: 0.2, flood: 6000/s, flood_for: 8s, guesses: 4500, bound: 55%,
         watch_for: 10s, replay_at: 10.5s, alter_at: 11.5s, flood_at: 14s}
sweep: {without: [nothing, tunnel, padding, rotating-tags, puzzles, answer-check]}
short: {without: nothing, patience: 5s, cap: null, flood: 1000/s, flood_for: 1s, guesses: 700, bound: 63%,
        watch_for: 1.5s, replay_at: 1.5s, alter_at: 2s, flood_at: 3s}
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
  carol: {role: ccvpn-consumer, with: {protocol: ndn}}
  branch:
    role: ccvpn-office
    with: {protocol: ndn, inside: [carol], tunnels_to: [head], partners: [partner], mode: handshake, without: $without}
  head: {role: ccvpn-gateway, with: {protocol: ndn, inside: [vault], serves: [branch]}}
  vault: {role: ccvpn-producer, with: {protocol: ndn, document: 1kB}}
  partner: {role: ccvpn-rogue, with: {protocol: ndn}}
links:
  - {line: [alice, north, router, far, archive]}
  - {line: [bob, south, router]}
  - {between: [flooder, far]}
  - {line: [carol, branch, head, vault]}
  - {between: [branch, partner]}
timeline:
  # A forwarder takes content only for a pending Interest, so the vault is slow while the partner plants.
  - {at: 0s, node: vault, do: freeze}
  - {at: 0s, node: carol, do: fetch, with: {from: vault, timeout: 1s, tries: 100}, as: document, say: Carol waits for a document from her head office}
  - {at: 0s, until: head.peak_pending > 0, within: 30s}
  - {at: 0s, node: partner, do: plant, with: {against: vault}, as: forgery, say: The partner's gateway answers her other Interests with a forgery of it}
  - {at: 0s, node: carol, do: load, with: &bait {from: [partner], size: 100B, rate: 80kbit, for: 0.4s, timeout: 500ms, tries: 10}}
  - {at: 0s, until: forgery.planted >= 40, within: 30s}
  - {at: 0s, node: vault, do: resume}
  - {at: 0s, until: document.time > 0s, within: 60s}
  - {at: 0s, node: partner, do: command, with: {against: vault}, as: hijack, say: It answers with commands for her forwarder}
  - {at: 0s, node: carol, do: load, with: *bait}
  - {at: 0s, until: hijack.rounds > 0, within: 30s}
  - {at: 0s, node: carol, do: load, with: {from: [vault], size: 100B, rate: 80kbit, for: 1s, tries: 30}, as: confiding}

  - {at: 0s, node: router, do: watch, as: recording, say: The router records and studies what passes}
  - {at: 0s, until: recording.begun == 1, within: 30s}
  # The same number of packets, with names of the same length. They are repeated, since a gateway returns the
  # Interests that wait 1.5 s for its first session.
  - {at: 0s, node: alice, do: load, with: {from: [archive], size: 500B, rate: 2mbit, for: $watch_for, timeout: $patience, tries: 2}, as: reading}
  - {at: 0s, node: bob, do: load, with: {from: [archive], size: 750B, rate: 3mbit, for: $watch_for, timeout: $patience, tries: 2}, as: browsing}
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
measures:
  replay_served: replay.answered / replay.replayed
expect:
  - reading.delivered > 90%
  - spying.guesses >= $guesses
  - {that: spying.names_read == 0%, when: &tunnel {without: [nothing, padding, rotating-tags, puzzles, answer-check]}}
  - {that: spying.content_read == 0%, when: *tunnel}
  - {that: replay.answered == 0, when: *tunnel}
  - {that: altered.corrupt == 0, when: *tunnel}
  - {that: altered.delivered == 100%, when: *tunnel}
  - {that: spying.names_read == 100%, when: &clear {without: tunnel}}
  - {that: spying.content_read == 100%, when: *clear}
  - {that: replay_served > 90%, when: *clear}
  - {that: altered.corrupt > 0, when: *clear}
  - {that: spying.document_high < $bound, when: &all {without: nothing}}
  - {that: spying.document_low > 95%, when: {without: padding}}
  - {that: spying.domain_high < $bound, when: *all}
  - {that: spying.domain_low > 95%, when: {without: rotating-tags}}
  - {that: flooded.delivered > 80%, when: *all}
  - {that: flooded.delivered < 50%, when: {without: puzzles, cap: 0.2}}
  - confiding.delivered == 100%
  - {that: document.intact == 100%, when: &checked {without: [nothing, tunnel, padding, rotating-tags, puzzles]}}
  - {that: hijack.names_read == 0, when: *checked}
  - {that: branch.wrong_answers > 0, when: *checked}
  - {that: document.intact == 0%, when: &unchecked {without: answer-check}}
  - {that: hijack.names_read > 0, when: *unchecked}
