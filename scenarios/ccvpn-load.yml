secbed: 1
title: Consumers and producers behind two gateways
description: The testbed of the paper's figure 2. Every Interest asks for a new object, and each gateway has one thread.
params:
  mode: public-key
  consumers: 60
  producers: 1
  rate: 1mbit
  size: 10kB
  signs_with: null
  padding: "off"
  protocol: ccnx
  transport: udp
  loss: 0%
  tries: 1
  for: 5s
sweep: {mode: [public-key, shared-key]}
short: {mode: public-key, consumers: 10, for: 1s}
under_test: [near, far, producer]
nodes:
  consumers: {role: ccvpn-consumer, with: {protocol: $protocol, transport: $transport}}
  near:
    role: ccvpn-gateway
    with: {protocol: $protocol, transport: $transport, mode: $mode, padding: $padding, inside: [consumers], tunnels_to: [far]}
  far:
    role: ccvpn-gateway
    with: {protocol: $protocol, transport: $transport, mode: $mode, padding: $padding, inside: [producer], serves: [near]}
  producer:
    role: ccvpn-producer
    count: $producers
    with: {protocol: $protocol, transport: $transport, signs_with: $signs_with, document: 0B}
links:
  - {between: [consumers, near]}
  - {between: [near, far], loss: $loss}
  - {between: [far, producer]}
timeline:
  - {at: 0s, node: consumers, do: saturate, with: {from: [producer], size: 64B, for: 100ms, window: 1, tries: 50}, as: connecting}
  - {at: 0s, until: connecting.delivered > 0%, within: 30s}
  - at: 0s
    node: consumers
    do: load
    with: {from: [producer], consumers: $consumers, rate: $rate, size: $size, for: $for, tries: $tries}
    as: load
expect:
  # Heavier loads are meant to find the limit.
  - {that: load.delivered > 50%, when: {consumers: [1, 10], rate: 1mbit, loss: 0%}}
  - load.corrupt == 0
