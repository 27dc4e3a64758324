secbed: 1
title: Moderated NDN packets, carried in DTN bundles
description: >-
  A shelter has no path to the city. A courier carries its moderator's packets there in forward-secure bundles, and Bob
  reads them as he would from the moderator: once each, and verified under both signers. Both ends are killed on the way.
params: {rate: 10/s, for: 2s, each: 20, all: 40, trip: 4s, back: 8s}
short: {for: 0.5s, each: 5, all: 10, trip: 0s, back: 0s}
nodes:
  authority: {role: ndn-key-generator, with: {admits: [alice, shelter, bob]}}
  alice: {role: ndn-peer, with: {identity: /wonderland/Alice, authority: authority}}
  shelter:
    role: ndn-exporter
    with: {identity: /relief/Shelter, authority: authority, moderates: [safety], exports: safety, mirror: city}
  courier: {role: dtn, with: {scheme: none}}
  city: {role: ndn-mirror, with: {of: shelter}}
  bob: {role: ndn-peer, with: {identity: /wonderland/Bob, authority: authority}}
links:
  - {line: [alice, shelter, authority, city, bob]}
  - {between: [shelter, courier], rate: 1mbit, state: down}
  - {between: [courier, city], rate: 1mbit, state: down}
timeline:
  - {at: 0s, link: [shelter, authority], set: {state: down}, say: The shelter is cut off}
  - {at: 0s, node: bob, do: follow, with: {group: &group /relief/Shelter/safety, count: $all, for: 3min}, as: reading}
  - {at: 0s, node: alice, do: post, with: &posting {group: *group, rate: $rate, for: $for, timeout: 30s}, say: Alice posts}
  - {at: 0s, until: shelter.exported >= $each, within: 60s}
  - {at: 0s, node: shelter, do: restart, say: "The shelter's node is killed, with its bundles unsent, and started again"}
  - {at: 0s, node: alice, do: post, with: *posting}
  - {at: 0s, link: [shelter, courier], set: {state: up}, say: The courier comes}
  - {at: $trip, until: shelter.exported >= $all, within: 60s}
  - {at: $trip, until: courier.received >= shelter.bundles, within: 60s}
  - {at: $trip, link: [shelter, courier], set: {state: down}}
  - {at: $trip, link: [courier, city], set: {state: up}, say: The courier reaches the city}
  - {at: $trip, until: reading.delivered > 0, within: 60s}
  - {at: $trip, node: city, do: restart, say: The city's node is killed and started again}
  - {at: $back, until: reading.delivered >= $all, within: 60s}
  - {at: $back, link: [shelter, courier], set: {state: up}, say: The city's confirmation goes back}
  - {at: $back, until: shelter.confirmed >= $all, within: 60s}
expect:
  - shelter.moderated == $all
  - reading.delivered == $all
  - reading.duplicates == 0
  - reading.signers == 2
  - shelter.confirmed == $all
  - city.punctures > 0
