secbed: 1
title: Which document was fetched?
description: >-
  Alice fetches documents from 2 kB to 1 MB, one at a time, through gateways with the default settings. The router between
  them learns from the sizes, number and times of the packets, and guesses fetches that it has not learnt from. No other
  traffic, delay or jitter disturbs it. The controls have no cover, or no padding at all. Then the costs are measured.
params: {without: nothing, protocol: ccnx, documents: 24, visits: 10, bound: 60%, costs: true}
sweep: {without: [padding, cover, nothing]}
short: {without: nothing, documents: 10, visits: 3, bound: 90%, costs: false}
under_test: [alice, near, router, far, archive]
nodes:
  alice: {role: ccvpn-consumer, with: {protocol: $protocol}}
  near: {role: ccvpn-gateway, with: {protocol: $protocol, inside: [alice], tunnels_to: [far], without: $without}}
  router: {role: ccvpn-attacker, with: {protocol: $protocol}}
  far: {role: ccvpn-gateway, with: {protocol: $protocol, inside: [archive], serves: [near], without: $without}}
  archive: {role: ccvpn-producer, with: {protocol: $protocol, library: $documents, document: 20MB}}
links:
  - {line: [alice, near, router, far, archive], mtu: 9000B}
  # Only for Alice's log, by which the router is taught and scored.
  - {between: [alice, router], cost: 100}
timeline:
  - {at: 0s, node: alice, do: load, with: {from: [archive], size: 1kB, for: 10ms, timeout: 300ms, tries: 50}, as: connecting}
  - {at: 0s, until: connecting.delivered == 100%, within: 30s}
  - {at: 0s, node: router, do: fingerprint, as: spying, say: The router studies whole fetches}
  - {at: 0s, until: spying.begun == 1, within: 30s}
  - {at: 0s, node: alice, do: browse, with: {from: archive, documents: $documents, visits: $visits, tell: router}, as: nearby}
  - {at: 0s, until: spying.guesses > 0, within: 30min}
  # The producer reads a file through when it is first asked for, so the second fetch counts.
  - {at: 0s, when: &costs {costs: true}, node: alice, do: fetch, with: &bulk {from: archive, window: 16}, as: warming}
  - {at: 0s, when: *costs, until: warming.time > 0s, within: 60s}
  - {at: 0s, when: *costs, node: alice, do: fetch, with: *bulk, as: bulk, say: Alice fetches 20 MB}
  - {at: 0s, when: *costs, until: bulk.time > 0s, within: 60s}
  - {at: 0s, when: *costs, node: alice, do: load, with: {from: [archive], size: 1200B, rate: 2mbit, for: 0.5s}, as: light}
  - {at: 0s, when: *costs, until: light.sent > 0, within: 30s}
  - {at: 0s, when: *costs, link: [router, far], set: {delay: 10ms}, say: The round trip grows by 20 ms}
  - {at: 0s, when: *costs, node: alice, do: browse, with: {from: archive, documents: $documents}, as: distant}
expect:
  - {that: spying.guessed_high < $bound, when: &covered {without: nothing}}
  - {that: spying.by_size_high < $bound, when: *covered}
  - {that: spying.by_size_low > 60%, when: {without: [padding, cover]}}
  - {that: bulk.intact == 100%, when: *costs}
figures:
  - name: guesses
    title: Right guesses of the document
    kind: bars
    x: without
    y: [spying.by_size, spying.by_timing, spying.guessed, spying.chance]
    xlabel: Defence
    ylabel: Right guesses
    labels: &labels
      without: Defence
      padding: None
      cover: Buckets
      nothing: Buckets and cover
      spying.by_size: By sizes
      spying.by_timing: By timing
      spying.guessed: By both
      spying.chance: Chance
      spying.expansion: Bytes for each byte
      nearby.time: Fetch, nearby
      distant.time: Fetch, 20 ms away
      bulk.goodput: Goodput of 20 MB
      light.rtt_p50: Round trip at light load
tables:
  - {name: leaks, title: Right guesses of the document, measures: [spying.by_size, spying.by_timing, spying.guessed, spying.chance], labels: *labels}
  - {name: costs, title: What hiding costs, measures: [spying.expansion, nearby.time, distant.time, bulk.goodput, light.rtt_p50], labels: *labels}
