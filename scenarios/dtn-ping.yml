secbed: 1
title: What forward secrecy costs a DTN ping
description: >-
  Figures 3 to 5 of "Forward Secure Delay-Tolerant Networking". In the plain form, each puncture slows the next
  decryption until the interval ends, which draws a sawtooth. Set bucket_bits to 8 to flatten it.
params: {scheme: puncturable, bucket_bits: 0, pairing: blst, length: 15s, key_pairs: 10}
sweep: {scheme: [none, rsa, puncturable]}
short: {scheme: puncturable, length: 1s, key_pairs: 1}
nodes:
  alice: &node
    role: dtn
    with: {scheme: $scheme, bucket_bits: $bucket_bits, pairing: $pairing, interval: 5s, window: 3}
  bob: *node
links:
  - {between: [alice, bob]}
timeline:
  - {at: 0s, node: alice, do: ping, with: {to: bob, rate: 10/s, for: $length}, as: ping}
  - {at: $length, node: bob, do: time-keys, with: {scheme: $scheme, bucket_bits: $bucket_bits, times: $key_pairs}, as: keys}
expect:
  - ping.loss == 0%
  - {that: bob.punctures > 0, when: {scheme: puncturable}}
tables:
  - title: Costs
    measures: [keys.generate, keys.load, alice.encrypt_time, bob.decrypt_time, ping.rtt_p50]
