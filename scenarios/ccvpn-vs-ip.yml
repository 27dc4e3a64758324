secbed: 1
title: CCVPN against IP VPNs
description: >-
  The same CCNx transfer between two gateways: in the clear, through CCVPN, and through wireguard-go and OpenVPN. The
  link between them has a 1,500-byte MTU and no rate limit, so CPU time sets the goodput.
params: {gateway: ccvpn-gateway, size: 10kB, window: 16, transport: udp, for: 5s}
sweep: {gateway: [ccvpn-plain, ccvpn-gateway, ccvpn-wireguard, ccvpn-openvpn]}
short: {for: 0.3s}
under_test: [consumer, near, far, producer]
nodes:
  consumer: {role: ccvpn-consumer, with: {transport: $transport}}
  near: {role: $gateway, with: {transport: $transport, inside: [consumer], tunnels_to: [far]}}
  far: {role: $gateway, with: {transport: $transport, inside: [producer], serves: [near]}}
  producer: {role: ccvpn-producer, with: {transport: $transport, document: 0B}}
links:
  - {line: [consumer, near, far, producer]}
timeline:
  - {at: 0s, node: consumer, do: load, with: {from: [producer], for: 100ms, timeout: 300ms, tries: 50}, as: connecting}
  - {at: 0s, until: connecting.delivered > 0%, within: 30s}
  - {at: 0s, node: consumer, do: saturate, with: {from: [producer], size: $size, window: $window, for: $for}, as: transfer}
expect:
  - transfer.delivered == 100%
  - transfer.corrupt == 0
