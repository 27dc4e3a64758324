secbed: 1
title: The cost of each algorithm, and the latency that they add
description: >-
  The paper's figure 3 and section V-B. Two like chains carry a light load in turn, one in the clear and one through a tunnel.
  The model says that the tunnel adds the times of its four algorithms, which the gateways measure in the same trial.
params: {mode: public-key, size: 10kB, rate: 40mbit, for: 2s}
sweep: {mode: [public-key, shared-key]}
nodes:
  clear: {role: ccvpn-consumer}
  clear-near: {role: ccvpn-plain, with: {inside: [clear], tunnels_to: [clear-far]}}
  clear-far: {role: ccvpn-plain, with: {inside: [clear-producer], serves: [clear-near]}}
  clear-producer: {role: ccvpn-producer, with: {document: 0B}}
  consumer: {role: ccvpn-consumer}
  near: {role: ccvpn-gateway, with: {mode: $mode, padding: "off", inside: [consumer], tunnels_to: [far]}}
  far: {role: ccvpn-gateway, with: {mode: $mode, padding: "off", inside: [producer], serves: [near]}}
  producer: {role: ccvpn-producer, with: {document: 0B}}
links:
  - {line: [clear, clear-near, clear-far, clear-producer]}
  - {line: [consumer, near, far, producer]}
timeline:
  - {at: 0s, node: consumer, do: load, with: {from: [producer], size: $size, for: 10ms, timeout: 300ms, tries: 50}, as: connecting}
  - {at: 0s, until: connecting.delivered == 100%, within: 30s}
  - {at: 0s, node: clear, do: load, with: {from: [clear-producer], size: $size, rate: $rate, for: 1s}, as: plain}
  - {at: 0s, until: plain.sent > 0, within: 30s}
  - {at: 0s, node: consumer, do: load, with: {from: [producer], size: $size, rate: $rate, for: $for}, as: tunnelled}
measures:
  predicted: near.encapsulation + far.decapsulation + far.encryption + near.decryption
  added: tunnelled.rtt_p50 - plain.rtt_p50
expect:
  - plain.delivered == 100%
  - tunnelled.delivered == 100%
tables:
  - name: model
    title: The four algorithms, their sum, and what the tunnel adds to the median round trip
    measures: [near.encapsulation, far.decapsulation, far.encryption, near.decryption, predicted, added]
    labels:
      mode: Mode
      near.encapsulation: Encapsulation
      far.decapsulation: Decapsulation
      far.encryption: Encryption
      near.decryption: Decryption
      predicted: Predicted
      added: Measured
