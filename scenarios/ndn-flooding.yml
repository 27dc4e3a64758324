secbed: 1
title: Interest flooding, and a defence by satisfaction ratio
description: >-
  An attacker asks for names that do not exist, so each of its Interests holds an entry in the router's PIT until it
  expires. With the satisfaction-based acceptance of Afanasyev and others (IFIP Networking 2013), the router refuses
  Interests from a face in the measure that its earlier ones went unanswered.
params: {defence: satisfaction, attack: 400/s, lifetime: 1s, pit: 100, flood: 12s, learnt: 8s, for: 4s}
sweep: {defence: [none, satisfaction]}
short: {flood: 9s, for: 2s}
nodes:
  user: {role: ndn-traffic, with: {cache: 0}}
  attacker: {role: ndn-traffic}
  router: {role: ndn-forwarder, with: {pit_size: $pit, flood_defence: $defence}}
  producer: {role: ndn-traffic, with: {serves: /data}}
links:
  - {star: [user, attacker, producer], hub: router, delay: 5ms}
picture: {attackers: [attacker]}
timeline:
  - {at: 0s, node: user, do: request, with: {prefix: /data, rate: 50/s, for: 0.8s, timeout: 10s}, as: before}
  - {at: 0s, node: user, do: request, with: {prefix: /data, rate: 50/s, for: $flood, timeout: 10s}, as: load}
  - {at: 1s, node: attacker, do: flood, with: {prefix: /data, rate: $attack, for: $flood, timeout: $lifetime}, as: flood, say: The flood begins}
  - {at: $learnt, node: user, do: request, with: {prefix: /data, rate: 50/s, for: $for, timeout: 10s}, as: attacked}
figures:
  - {name: course, x: time, y: load.satisfied, by: defence, every: 0.5s, ylabel: The user's requests satisfied}
  - {name: satisfied, kind: bars, x: defence, y: attacked.satisfied, ylabel: Satisfied under attack}
tables:
  - {name: flooding, title: Under attack, measures: [attacked.satisfied, flood.sent, router.pit_full, router.flood_refused, router.peak_pending]}
expect:
  - before.satisfied == 100%
  - {that: attacked.satisfied < 80%, when: {defence: none}, say: "With no defence, the flood takes the place of many of the user's Interests"}
  - {that: router.pit_full > 0, when: {defence: none}}
  - {that: attacked.satisfied > 90%, when: {defence: satisfaction}, say: "With the defence, the user is served"}
  - {that: router.flood_refused > 0, when: {defence: satisfaction}}
