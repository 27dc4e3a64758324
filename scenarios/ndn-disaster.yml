secbed: 1
title: A shelter cut off from every authority
description: >-
  Bob hears from two senders that he has never heard from: Alice while a slow link still reaches the outside, and
  Carol after the administrator and the authority are cut off. Identity-based signatures verify both at once.
  Certificates delay the first message and stop the second.
params: {scheme: ibas, rate: 64kbit, delay: 150ms, patience: 8s}
sweep: {scheme: [ibas, rsa-2048]}
short: {rate: 1mbit, delay: 10ms}
nodes:
  authority: {role: ndn-key-generator, with: {scheme: $scheme, admits: [administrator, government, alice, carol, bob]}}
  administrator:
    role: ndn-peer
    with: {identity: /service/Administrator, authority: authority, certificates: fetched}
  government:
    role: ndn-peer
    with: {identity: /moderators/Government, moderates: [safetyConfirmation], authority: authority, certificates: fetched}
  alice: {role: ndn-peer, with: {identity: /wonderland/Alice, authority: authority, certificates: fetched}}
  carol: {role: ndn-peer, with: {identity: /oxford/Carol, authority: authority, certificates: fetched}}
  bob: {role: ndn-peer, with: {identity: /wonderland/Bob, authority: authority, certificates: fetched}}
links:
  - {between: [authority, administrator]}
  - {between: [administrator, government], rate: $rate, delay: $delay}
  - {star: [alice, carol, bob], hub: government, rate: 1mbit, delay: 2ms}
timeline:
  - {at: 0s, node: bob, do: follow, with: {group: &group /moderators/Government/safetyConfirmation, count: 1, for: 20s}, as: connected}
  - {at: 1s, node: alice, do: post, with: {group: *group}, as: first, say: Alice posts for the first time}
  - {at: 1s, until: connected.delivered == 1, within: 20s}
  - {at: 1s, until: first.accepted == 1, within: 20s}
  - {at: 1s, link: [administrator, government], set: {state: down}, say: The shelter loses the administrator and the authority}
  - {at: 1s, node: bob, do: follow, with: {group: *group, count: 1, for: $patience}, as: cut_off}
  - {at: 3s, node: carol, do: post, with: {group: *group}, as: second, say: Carol posts for the first time}
expect:
  - connected.delivered == 1
  - {that: cut_off.delivered == 1, when: {scheme: ibas}}
  - {that: cut_off.delivered == 0, when: {scheme: rsa-2048}}
  - {that: government.uncertified > 0, when: {scheme: rsa-2048}}
