secbed: 1
title: Safety confirmations through a moderator
description: >-
  Bob learns that Alice is safe through the Government's group. One aggregate signature proves both the publisher
  and the moderator, with no certificate and no server to ask.
params: {phase: 5s, burst: 1000, defences: true, audit: 1min}
short: {phase: 1s, burst: 128, audit: 10s}
under_test: [government]
nodes:
  generator: {role: ndn-key-generator, with: {admits: [alice, government, bob, mallory]}}
  alice: {role: ndn-peer, with: {identity: /wonderland/Alice, authority: generator}}
  government:
    role: ndn-peer
    with: {identity: /moderators/Government, authority: generator, moderates: [safetyConfirmation, bulk, soak], defences: $defences}
  bob: {role: ndn-peer, with: {identity: /wonderland/Bob, authority: generator}}
  mallory: {role: ndn-forger, with: {authority: generator}}
links:
  - {star: [generator, alice, bob, mallory], hub: government}
timeline:
  - {at: 0s, node: government, do: open, with: {group: &visitors /moderators/Government/visitors, policy: hold}}
  - at: 0s
    node: alice
    do: join
    with: {group: &group /moderators/Government/safetyConfirmation, status: I'm OK}
    as: joining
    say: Alice joins the Government's group
  - {at: 0s, until: joining.accepted == 1, within: 15s}
  - at: 0s
    node: bob
    do: ask
    with: &asking {group: *group, member: /wonderland/Alice, rate: 10/s, for: $phase}
    as: before
    say: Bob asks after Alice, and the Government polls her and countersigns each answer
  - {at: $phase, link: [generator, government], set: {state: down}, say: The key generator goes offline}
  - {at: $phase, node: bob, do: ask, with: *asking, as: offline}
  - at: $phase
    node: mallory
    do: forge
    with: {group: *group, victim: /wonderland/Alice, rate: 10/s, for: $phase}
    as: forging
    say: Mallory posts in Alice's name
  - {at: $phase, node: bob, do: follow, with: {group: *group, for: $phase, matching: FORGED}, as: reading}
  # An answer would otherwise wait behind the burst.
  - {at: $phase, until: before.sent > all_but_one, within: 10min}
  - {at: $phase, until: offline.sent > all_but_one, within: 10min}
  - {at: $phase, until: forging.sent > all_but_one, within: 10min}
  - at: $phase
    node: alice
    do: burst
    with: {group: /moderators/Government/bulk, count: $burst}
    as: bulk
    say: Alice posts as fast as the Government can moderate
  - {at: $phase, until: bulk.accepted > 0, within: 120s}
  - {at: $phase, link: [generator, government], set: {state: up}, say: The key generator is back}
measures:
  all_but_one: {is: 10/s * $phase - 1, unit: count}
controls:
  - {label: Signature checks, switch: defences}
  - {label: Post as Alice, node: alice, do: post, with: {group: *visitors}, field: text, reply: held}
  - {label: Approve as moderator, node: government, do: review, with: {quote: true}, reply: approved}
  - {label: Read as Bob, node: bob, do: follow, with: {group: *visitors, quote: true, for: 3s}, reply: delivered}
  - {label: Forge a post, node: mallory, do: forge, with: {group: *group, victim: /wonderland/Alice, rate: 1/s}, reply: [accepted, refused]}
soak:
  load:
    - {node: alice, do: post, with: {group: &soak /moderators/Government/soak, rate: 2/s, for: 2s}, as: posted}
  audit:
    - {node: bob, do: follow, with: {group: *soak, for: $audit}, as: read}
  ledgers:
    - {of: message, acknowledged: posted, delivered: read}
expect:
  - before.loss == 0%
  - before.overhead < 350B
  - alice.post_overhead < 265B
  - offline.loss == 0%
  - reading.delivered > 0
  - {that: reading.matched == 0, when: &on {defences: true}}
  - {that: forging.refused == forging.sent, when: *on}
  - {that: government.bad_signatures == forging.sent, when: *on}
  - {that: forging.accepted > 0, when: {defences: false}}
  - reading.duplicates == 0
  - bulk.accepted == $burst
