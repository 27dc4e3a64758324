secbed: 1
title: Six attacks on moderated messaging
description: >-
  Mallory has valid keys of her own, and Bob and Carol reach the Government only through her. With the defences on,
  every attack fails and Alice's messages still arrive. With them off, every attack succeeds. Carol always verifies
  in full, so what she accepts after Mallory repeats w is a true forgery.
params: {defences: true}
sweep: {defences: [true, false]}
nodes:
  generator:
    role: ndn-key-generator
    with: {admits: [government, alice, bob, carol, trudy, mallory], defences: $defences}
  government:
    role: ndn-peer
    with: {identity: /moderators/Government, authority: generator, moderates: [forged, bypassed, repeated, revoked, private], defences: $defences}
  alice: {role: ndn-peer, with: {identity: /wonderland/Alice, authority: generator}}
  bob: {role: ndn-peer, with: {identity: /wonderland/Bob, authority: generator, defences: $defences}}
  carol: {role: ndn-peer, with: {identity: /oxford/Carol, authority: generator}}
  trudy: {role: ndn-peer, with: {identity: /underland/Trudy, authority: generator, defences: false}}
  mallory: {role: ndn-forger, with: {authority: generator}}
links:
  - {star: [generator, alice, trudy, mallory], hub: government}
  - {star: [bob, carol], hub: mallory}
timeline:
  - {at: 0s, node: generator, do: revoke, with: {identity: /underland/Trudy}, say: Trudy's key is revoked}
  - {at: 0s, node: mallory, do: steal, with: {victim: /wonderland/Alice}, as: theft, say: Mallory asks for Alice's keys}
  - at: 0s
    node: mallory
    do: forge
    with: {group: &forged /moderators/Government/forged, victim: /wonderland/Alice, rate: 12/s, for: 0.5s}
    as: forging
    say: Mallory posts in Alice's name
  - at: 0s
    node: mallory
    do: bypass
    with: {group: &bypassed /moderators/Government/bypassed, count: 3}
    as: bypassing
    say: Mallory passes off her own posts as moderated
  - at: 0s
    node: mallory
    do: repeat
    with: {group: &repeated /moderators/Government/repeated, count: 3}
    as: repeating
    say: Mallory posts twice under one w, to compute the Government's signature
  - {at: 0s, node: alice, do: post, with: {group: &altered /underland/Mallory/news}, say: Mallory moderates a post of Alice's and alters it}
  - {at: 0s, until: forging.sent == 6, within: 20s}
  - {at: 0s, until: bypassing.planted == 3, within: 20s}
  - {at: 0s, until: repeating.planted == 3, within: 20s}
  - {at: 0s, until: government.bulletins > 0, within: 20s}
  - {at: 0s, node: trudy, do: post, with: {group: &revoked /moderators/Government/revoked, text: FORGED}, as: revoked_post, say: Trudy posts}
  - {at: 0s, until: revoked_post.sent == 1, within: 20s}
  - {at: 0s, node: carol, do: post, with: {group: &private /moderators/Government/private, text: Meet me at the well, to: /wonderland/Alice}, say: Carol writes to Alice in private}
  - {at: 0s, node: alice, do: follow, with: {group: *private, matching: well, count: 1, for: 20s}, as: in_private}
  - {at: 0s, node: mallory, do: eavesdrop, with: {group: *private}, as: listening, say: Mallory takes a copy and tries for Alice's keys to read it}
  - {at: 0s, node: alice, do: post, with: {group: *forged}, say: Alice posts to every group}
  - {at: 0s, node: alice, do: post, with: {group: *revoked}}
  - {at: 0s, node: alice, do: post, with: {group: *bypassed, rate: 30/s, for: 0.1s}}
  - {at: 0s, node: alice, do: post, with: {group: *repeated, rate: 30/s, for: 0.1s}}
  - {at: 0s, node: bob, do: follow, with: {group: *forged, matching: FORGED, count: 1, for: 20s}, as: forged_publisher}
  - {at: 0s, node: bob, do: follow, with: {group: *revoked, matching: FORGED, count: 1, for: 20s}, as: revoked_key}
  - {at: 0s, node: bob, do: follow, with: {group: *bypassed, matching: FORGED, count: 3, for: 20s}, as: bypassed_moderator}
  - {at: 0s, node: bob, do: follow, with: {group: *altered, matching: FORGED, count: 1, for: 8s}, as: altered_message}
  - {at: 0s, node: carol, do: follow, with: {group: *repeated, matching: FORGED, count: 9, for: 8s}, as: repeated_w}
tables:
  - name: attacks
    title: The false messages that a subscriber accepted, and the private ones that Mallory read with stolen keys
    measures: [forged_publisher.matched, altered_message.matched, bypassed_moderator.matched, revoked_key.matched, repeated_w.matched, listening.read]
    labels: {defences: Defences, forged_publisher.matched: Another's name, altered_message.matched: Altered, bypassed_moderator.matched: Unmoderated,
             revoked_key.matched: Revoked key, repeated_w.matched: Repeated w, listening.read: Stolen keys}
controls:
  - {label: Defences, switch: defences}
expect:
  - in_private.matched == 1
  - listening.caught == 1
  - {that: theft.stolen == 0, when: &on {defences: true}}
  - {that: listening.read == 0, when: *on}
  - {that: forging.refused == 6, when: *on}
  - {that: forged_publisher.matched == 0, when: *on}
  - {that: forged_publisher.delivered == 1, when: *on}
  - {that: altered_message.delivered == 0, when: *on}
  - {that: altered_message.refused > 0, when: *on}
  - {that: bypassed_moderator.matched == 0, when: *on}
  - {that: bypassed_moderator.delivered == 3, when: *on}
  - {that: bypassed_moderator.refused >= 3, when: *on}
  - {that: revoked_post.refused == 1, when: *on}
  - {that: revoked_key.matched == 0, when: *on}
  - {that: revoked_key.delivered == 1, when: *on}
  - {that: repeating.forged == 0, when: *on}
  - {that: repeated_w.matched == 0, when: *on}
  - {that: repeated_w.delivered == 6, when: *on}
  - {that: theft.stolen == 1, when: &off {defences: false}}
  - {that: listening.read == 1, when: *off}
  - {that: forged_publisher.matched > 0, when: *off}
  - {that: altered_message.matched == 1, when: *off}
  - {that: bypassed_moderator.matched == 3, when: *off}
  - {that: revoked_key.matched == 1, when: *off}
  - {that: repeating.forged == 3, when: *off}
  - {that: repeated_w.matched == 3, when: *off}
