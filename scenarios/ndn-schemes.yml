secbed: 1
title: The cost of each signature scheme
description: >-
  The paper's experiment: Bob asks the Government for Alice's status over links with no delay, with certificates
  already cached. It gives packet sizes, signing and verifying times, the round trip and the moderator's throughput.
params: {scheme: ibas, backend: blst, size: 100B, phase: 4s, burst: 1000}
sweep:
  scheme: [ibas, rsa-1024-insecure, rsa-2048, rsa-3072, rsa-4096, ecdsa-p256, ecdsa-p384, ecdsa-p521, ed25519]
short: {scheme: ecdsa-p256, phase: 0.5s, burst: 64}
# Alice signs the whole burst before she sends it, as fast as her core allows.
under_test: [government, alice]
nodes:
  authority: {role: ndn-key-generator, with: {scheme: $scheme, admits: [alice, government, bob]}}
  alice: {role: ndn-peer, with: {identity: /wonderland/Alice, authority: authority, backend: $backend, retry: 5s}}
  government:
    role: ndn-peer
    with: {identity: /moderators/Government, authority: authority, backend: $backend, moderates: [safetyConfirmation]}
  bob: {role: ndn-peer, with: {identity: /wonderland/Bob, authority: authority, backend: $backend}}
links:
  - {star: [authority, alice, bob], hub: government}
timeline:
  - {at: 0s, node: alice, do: join, with: {group: &group /moderators/Government/safetyConfirmation, status: I'm OK, size: $size}, as: joining}
  - {at: 0s, until: joining.accepted == 1, within: 15s}
  - {at: 0s, node: bob, do: ask, with: {group: *group, member: /wonderland/Alice, rate: 20/s, for: $phase}, as: relay}
  - {at: $phase, until: relay.sent > all_but_one, within: 15s}
  - {at: $phase, node: alice, do: burst, with: {group: *group, count: $burst, size: $size}, as: bulk}
measures:
  all_but_one: {is: 20/s * $phase - 1, unit: count}
expect:
  - relay.loss == 0%
  - bulk.accepted == $burst
figures:
  - {name: overhead, x: scheme, y: relay.overhead, xlabel: Scheme, ylabel: Overhead of a packet}
  - {name: cpu, x: scheme, y: [alice.sign_time, government.moderate_time, relay.verify_time], xlabel: Scheme, ylabel: CPU time,
     yscale: log, labels: {alice.sign_time: Sign, government.moderate_time: Moderate, relay.verify_time: Verify}}
  - {name: throughput, x: scheme, y: bulk.throughput, xlabel: Scheme, ylabel: Throughput (messages/s)}
tables:
  - name: schemes
    title: Overhead, CPU time and the round trip of each scheme
    measures: [alice.post_overhead, relay.overhead, alice.sign_time, government.moderate_time, relay.verify_time, relay.rtt_p50]
    labels: {scheme: Scheme, alice.post_overhead: Post overhead, relay.overhead: Moderated overhead, alice.sign_time: Publisher,
             government.moderate_time: Moderator, relay.verify_time: Subscriber, relay.rtt_p50: Round trip,
             ibas: IBAS, rsa-1024-insecure: "RSA-1024, insecure", rsa-2048: RSA-2048, rsa-3072: RSA-3072, rsa-4096: RSA-4096,
             ecdsa-p256: ECDSA P-256, ecdsa-p384: ECDSA P-384, ecdsa-p521: ECDSA P-521, ed25519: Ed25519}
