secbed: 1
title: What forward secrecy costs a DTN ping
description: >-
  Figures 3 to 5 of "Forward Secure Delay-Tolerant Networking". In the plain form, each puncture slows the next
  decryption until the interval ends, which draws a sawtooth. Set bucket_bits to 8 to flatten it. Afterwards Carol times
  the making of keys, and a decryption at the 120 and 1,560 punctures of the paper's vehicular cases.
params: {scheme: puncturable, bucket_bits: 0, pairing: blst, interval: 5s, rate: 10/s, length: 15s, key_pairs: 10, few: 120, many: 1560}
sweep: {scheme: [none, rsa, puncturable]}
short: {scheme: puncturable, length: 1s, key_pairs: 1, few: 1, many: 2}
nodes:
  alice: &node
    role: dtn
    with: {scheme: $scheme, bucket_bits: $bucket_bits, pairing: $pairing, interval: $interval, window: 3}
  bob: *node
  carol: {role: dtn, with: {scheme: none, pairing: $pairing}}
# Her work fills a core, which must not pass for a flaw of the pings.
under_test: [carol]
links:
  - {between: [alice, bob]}
timeline:
  - {at: 0s, node: alice, do: ping, with: {to: bob, rate: $rate, for: $length}, as: ping}
  - {at: $length, node: carol, do: time-decryption, with: {punctures: $few, bucket_bits: $bucket_bits}, as: light, when: &worn {scheme: puncturable}}
  - {at: $length, until: light.time > 0s, within: 5min, when: *worn}
  - {at: $length, node: carol, do: time-decryption, with: {punctures: $many, bucket_bits: $bucket_bits}, as: heavy, when: *worn}
  - {at: $length, until: heavy.time > 0s, within: 5min, when: *worn}
  - {at: $length, node: carol, do: time-keys, with: {scheme: $scheme, bucket_bits: $bucket_bits, times: $key_pairs}, as: keys}
expect:
  - ping.loss == 0%
  - {that: bob.punctures > 0, when: {scheme: puncturable}, say: The pings were sealed and left their punctures}
tables:
  - name: costs
    title: Costs
    measures: [keys.generate, keys.load, alice.encrypt_time, bob.decrypt_time, ping.rtt_p50]
    labels: &words
      {scheme: Keys, none: None, rsa: RSA-2048, puncturable: Puncturable, keys.generate: Making a key, keys.load: Loading it,
       alice.encrypt_time: Encrypting, bob.decrypt_time: Decrypting, ping.rtt_p50: Median round trip,
       light.time: "Decrypting, few punctures", heavy.time: "Decrypting, many", light.size: "Key, few punctures", heavy.size: "Key, many"}
  - name: wear
    title: A key after few and after many punctures in one interval
    measures: [light.time, heavy.time, light.size, heavy.size]
    labels: *words
