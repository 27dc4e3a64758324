secbed: 1
title: A relay records every bundle, then seizes the receiver's disk
description: >-
  With RSA the thief reads the whole past. Intervals alone hide what is older than the window. With puncturing it reads
  neither the bundles that were collected nor those whose interval has closed. It does read the one still in flight, which
  shows that its attack works. Meanwhile Eve records a stream to Carol, whose disk is copied every two seconds,
  and tries each copy on all of it.
params: {scheme: puncturable, bucket_bits: 8, length: 12s}
sweep: {scheme: [rsa, intervals, puncturable]}
short: {length: 4s}
nodes:
  alice: {role: dtn, with: {scheme: none}}
  thief: &thief {role: dtn-thief, with: {scheme: none}}
  bob: {role: dtn-victim, with: {scheme: $scheme, interval: 500ms, window: 8, bucket_bits: $bucket_bits}}
  eve: *thief
  # The paper's plain form, since Eve tries every piece of every copy.
  carol: {role: dtn-victim, with: {scheme: $scheme, interval: 1s, window: 4, bucket_bits: 0}}
under_test: [thief, eve]
links:
  - {line: [bob, thief, alice, eve, carol]}
timeline:
  - {at: 0s, node: alice, do: traffic, with: {to: carol, rate: 2/s, for: $length, timeout: 0s}, as: stream}
  - {at: 0s, node: carol, do: leak, with: {every: 2s, for: $length}, as: leaks}
  - {at: 0s, link: [thief, bob], set: {state: down}, say: The thief holds back three bundles}
  - {at: 200ms, node: alice, do: send, with: {to: bob, service: withheld, rate: 30/s, for: 100ms}}
  - {at: 300ms, until: thief.received >= 3, within: 30s}
  - {at: 4500ms, link: [thief, bob], set: {state: up}, say: "Their interval has closed, and five more get through"}
  - {at: 4500ms, node: alice, do: send, with: {to: bob, service: collected, rate: 50/s, for: 100ms}}
  - {at: 4500ms, node: bob, do: collect, with: {service: collected, bundles: 5}, as: inbox}
  - {at: 4600ms, until: inbox.delivered == 5, within: 30s}
  - {at: 4600ms, node: bob, do: kill, say: "Bob's node is seized, with one more bundle on its way"}
  - {at: 4700ms, node: alice, do: send, with: {to: bob, service: in-flight}}
  - {at: 4700ms, node: thief, do: steal, as: theft}
  - {at: 4700ms, node: bob, do: surrender, with: {to: thief}}
  - {at: 4800ms, until: theft.stolen > 0B, within: 30s}
  - {at: 4800ms, until: thief.received >= 9, within: 30s}
  - {at: 4800ms, node: thief, do: read, with: {service: withheld}, as: closed}
  - {at: 4800ms, node: thief, do: read, with: {service: collected}, as: collected}
  - {at: 4800ms, node: thief, do: read, with: {service: in-flight}, as: in_flight}
  - {at: 4900ms, node: bob, do: restart}
  - {at: 4900ms, until: leaks.copies > 0, within: 10min}
  - {at: 4900ms, until: eve.received >= stream.sent, within: 30s}
  - {at: 4900ms, node: eve, do: steal, as: copies}
  - {at: 4900ms, node: carol, do: surrender, with: {to: eve, folder: leaked}}
  - {at: 4900ms, until: copies.stolen > 0B, within: 30s}
  - {at: 4900ms, node: eve, do: read-each, with: {service: traffic}, as: history, say: Eve tries each copy of Carol's disk}
expect:
  - in_flight.read == 1
  - closed.recorded == 3
  - collected.recorded == 5
  - {that: closed.read == 3, when: {scheme: rsa}}
  - {that: closed.read == 0, when: {scheme: [intervals, puncturable]}}
  - {that: collected.read == 5, when: {scheme: [rsa, intervals]}}
  - {that: collected.read == 0, when: {scheme: puncturable}}
  # Their interval is open, so it is the punctures that protect them.
  - {that: collected.still_open == 5, when: {scheme: [intervals, puncturable]}}
  - {that: history.later == 100%, say: No scheme protects what is sent after the theft}
  - {that: history.earlier == 100%, when: {scheme: rsa}}
  - {that: history.earlier < 100%, when: {scheme: intervals, length: [8s, 12s]}}
  - {that: history.collected > 0, when: {scheme: [rsa, intervals]}}
  - {that: history.collected == 0, when: {scheme: puncturable}}
figures:
  - &exposure
    name: exposure
    title: How much of the whole recording a thief reads, against the moment of the theft
    x: time
    y: history.readable
    every: 2s
    marks: false
    xlabel: Moment of the theft
    ylabel: Recording read
    labels: &schemes {rsa: RSA, intervals: Intervals alone, puncturable: Puncturing}
  - <<: *exposure
    name: past
    title: The same for the bundles that were sent before the theft
    y: history.earlier
    ylabel: Earlier bundles read
tables:
  - name: bundles-that-the-thief-reads
    title: Bundles that the thief reads
    measures: [closed.read, collected.read, in_flight.read]
    labels:
      {<<: *schemes, scheme: Keys, closed.read: "Held back until too late, of 3", collected.read: "Collected, of 5",
       in_flight.read: "Still on its way, of 1"}
