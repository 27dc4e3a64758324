secbed: 1
title: A receiver forgets a subject, and its disk is seized
description: >-
  Bob punctures his key on the subject "plans" while two such messages lie in his inbox and a relay holds back two more.
  He is killed at once, and the relay takes his disk. Two more follow, in an interval that his key has not opened.
  The thief reads none of the six. It reads all that is on the weather, and without the puncture all the plans too.
params: {puncture: true, bucket_bits: 8}
sweep: {puncture: [false, true]}
short: {puncture: true}
nodes:
  alice: {role: dtn, with: {scheme: none}}
  thief: {role: dtn-thief, with: {scheme: none}}
  # No interval closes, so only the puncture protects anything.
  bob: {role: dtn-victim, with: {tags: 3, interval: 1s, window: 1024, bucket_bits: $bucket_bits}}
under_test: [thief]
links:
  - {line: [alice, thief, bob]}
timeline:
  - {at: 0s, node: alice, do: send, with: {<<: &plans {to: bob, subject: plans, rate: 10/s, for: 200ms}, service: waiting}}
  - {at: 0s, node: alice, do: send, with: &weather {<<: *plans, subject: weather, service: other}}
  - {at: 200ms, until: bob.received >= 4, within: 30s}
  - {at: 200ms, link: [thief, bob], set: {state: down}, say: The thief holds back what follows}
  - {at: 300ms, node: alice, do: send, with: {<<: *plans, service: withheld}}
  - {at: 300ms, node: alice, do: send, with: *weather}
  - {at: 500ms, until: thief.received >= 8, within: 30s}
  - {at: 500ms, node: bob, do: puncture-subject, with: {subject: plans}, as: forget, when: {puncture: true}, say: Bob forgets the plans}
  - {at: 500ms, until: forget.wiped >= 0, within: 30s, when: {puncture: true}}
  - {at: 500ms, node: bob, do: kill, say: Bob's node is seized}
  - {at: 600ms, link: [thief, bob], set: {state: up}}
  - {at: 700ms, node: thief, do: steal, as: theft}
  - {at: 700ms, node: bob, do: surrender, with: {to: thief}}
  - {at: 800ms, until: theft.stolen > 0B, within: 30s}
  - {at: 2000ms, node: alice, do: send, with: {<<: *plans, service: later}}
  - {at: 2000ms, node: alice, do: send, with: *weather}
  - {at: 2200ms, until: thief.received >= 12, within: 30s}
  - {at: 2200ms, node: thief, do: read, with: {service: waiting}, as: waiting}
  - {at: 2400ms, node: thief, do: read, with: {service: withheld}, as: withheld}
  - {at: 2600ms, node: thief, do: read, with: {service: later}, as: later}
  - {at: 2800ms, node: thief, do: read, with: {service: other}, as: other}
  - {at: 2800ms, node: bob, do: restart}
measures:
  tried: waiting.recorded + withheld.recorded + later.recorded
  plans: waiting.read + withheld.read + later.read
expect:
  - tried == 6
  - {that: plans == 0, when: {puncture: true}}
  - {that: plans == 6, when: {puncture: false}}
  - {that: other.read == 6, say: Other subjects are untouched}
  - {that: waiting.still_open == 2, say: The first bundles' interval is open}
  - {that: later.still_open == 0, say: The later bundles' interval was still to come}
  - {that: forget.wiped == 2, when: {puncture: true}}
tables:
  - name: subjects
    title: Bundles that the thief reads
    measures: [waiting.read, withheld.read, later.read, other.read]
    labels:
      {puncture: Subject punctured, waiting.read: "In the inbox, of 2", withheld.read: "Held back, of 2",
       later.read: "Sent afterwards, of 2", other.read: "On another subject, of 6"}
