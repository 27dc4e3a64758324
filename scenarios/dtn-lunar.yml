secbed: 1
title: A stream from the far side of the moon
description: >-
  A lander sends 5 kB every 10 s through an orbiter, which sees mission control and a gateway in turn.
  Routing follows the contact plan. The keys have the paper's n = 124 s and N = 3.
params: {speed: 20, length: 10min, bundles: 60, window: 3, bucket_bits: 0}
# The wider window lets a busy host miss a pass.
short: {speed: 30, length: 1min, bundles: 6, window: 8}
time_scale: $speed
nodes:
  lander: &relay {role: dtn, with: {scheme: none}}
  orbiter: *relay
  gateway: *relay
  control: *relay
  user: {role: dtn, with: {interval: 124s, window: $window, bucket_bits: $bucket_bits}}
# The short hops have no delay. Compressed, theirs would be a millisecond, which is less than a delay line can keep.
links:
  - {between: [lander, orbiter], rate: 128kbit, contacts: {at: 80s, for: 30s, every: 120s}}
  - {between: [orbiter, control], rate: 1mbit, delay: 1.3s, contacts: {at: 135s, for: 30s, every: 240s}}
  - {between: [orbiter, gateway], rate: 1mbit, delay: 1.3s, contacts: {at: 255s, for: 30s, every: 240s}}
  - {line: [gateway, control, user]}
timeline:
  - {at: 0s, node: [lander, orbiter, gateway, control], do: follow}
  - {at: 0s, node: lander, do: send, with: {to: user, rate: 6/min, for: $length, size: 5kB}, as: stream}
  - {at: 0s, node: user, do: collect, with: {bundles: $bundles, for: 15min}, as: inbox}
  - {at: 80s, say: The orbiter rises over the lander}
  - {at: 135s, say: The orbiter sees mission control}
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
  - say: The paper gives no contact times. These keep the longest delay near its 153 s.
