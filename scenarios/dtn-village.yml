secbed: 1
title: Mail by helicopter to a mountain village
description: >-
  A helicopter flies daily from Ritsem, which has the Internet, to Staloluokta, where two outdoor nodes serve 13 users.
  Each gets nine bundles of 51 kB a day. Routing is epidemic. The keys have the paper's n = 1 day and N = 3.
params: {speed: 4320, length: 3d, bundles: 27, size: 51kB, window: 3, bucket_bits: 0}
# The wider window lets a busy host miss a flight.
short: {speed: 14400, length: 160min, bundles: 1, size: 2kB, window: 20}
time_scale: $speed
nodes:
  ritsem: &relay {role: dtn, with: {scheme: none, epidemic: true}}
  helicopter: *relay
  helipad: *relay
  village: *relay
  user: {role: dtn, count: 13, with: {interval: 1d, window: $window, bucket_bits: $bucket_bits, epidemic: true}}
links:
  - {between: [ritsem, helicopter], rate: 20kbit, contacts: {at: 0h, for: 4h, every: 1d}}
  - {between: [helicopter, helipad], rate: 20kbit, contacts: {at: 16h, for: 4h, every: 1d}}
  - {between: [helipad, village]}
  - {star: user, hub: village}
timeline:
  - {at: 0s, node: ritsem, do: send, with: {to: user, rate: 117/d, for: $length, size: $size, lifetime: 20d}, as: mail}
  - {at: 0s, node: user, do: collect, with: {bundles: $bundles, for: 20d}, as: inbox}
  - {at: 16h, say: The helicopter lands in Staloluokta}
  # Or the trial would end with the last delivery, and this stop would seem to be all work.
  - {at: 44h, say: The helicopter leaves after its second stop, when: {length: 1d}}
expect:
  - inbox.delivery_ratio == 100%
  - {that: user.punctures > 0, say: The bundles were sealed and left their punctures}
tables:
  - name: delivery
    title: Delivery and its cost
    measures: [inbox.delivery_ratio, inbox.delay_mean, inbox.delay_max, user.late, user.punctures, user.key_size, user.decrypt_time]
    labels:
      {inbox.delivery_ratio: Delivered, inbox.delay_mean: Mean delay, inbox.delay_max: Longest delay, user.late: Late,
       user.punctures: Most punctures in an interval, user.key_size: Largest key, user.decrypt_time: CPU for each delivery}
notes:
  - say: >-
      Each stop of the helicopter carries 36 MB. It is stretched to four slow hours, so that it outlasts TCP's
      handshake when time is compressed.
