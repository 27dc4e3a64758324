secbed: 1
title: Two offices across an untrusted router
description: >-
  Alice fetches a signed document from the other office through a tunnel. The far gateway is killed in the middle
  and starts again with no state. Bob then gets the document from his own office's cache.
params: {protocol: ccnx, transport: udp, mode: handshake, padding: buckets, document: 8MB, loss: 0%, crash: 2s, back: 3s}
short: {document: 3MB, crash: 0.4s, back: 1s}
nodes:
  alice: &consumer {role: ccvpn-consumer, with: {protocol: $protocol, transport: $transport}}
  bob: *consumer
  office: {role: ccvpn-router, with: {protocol: $protocol, transport: $transport}}
  near:
    role: ccvpn-gateway
    with: {protocol: $protocol, transport: $transport, mode: $mode, padding: $padding, inside: [office], tunnels_to: [far]}
  router: {role: ccvpn-attacker, with: {protocol: $protocol, transport: $transport}}
  far:
    role: ccvpn-gateway
    with: {protocol: $protocol, transport: $transport, mode: $mode, padding: $padding, inside: [archive], serves: [near]}
  archive:
    role: ccvpn-producer
    with: {protocol: $protocol, transport: $transport, document: $document, signs_with: rsa-2048}
links:
  - {star: [alice, bob, near], hub: office}
  - {line: [near, router, far], rate: 10mbit, delay: 5ms, loss: $loss}
  - {between: [far, archive]}
timeline:
  - {at: 0s, node: router, do: watch, with: {secret: archive}, as: recording}
  - {at: 0s, until: recording.begun == 1, within: 30s}
  - {at: 0s, node: alice, do: fetch, with: {from: archive}, as: first, say: Alice fetches a document from the other office}
  - {at: $crash, node: far, do: kill, say: The far gateway crashes}
  - {at: $back, node: far, do: restart, say: "It is back, and has forgotten every session"}
  - {at: $back, until: first.time > 0s, within: 120s}
  - {at: $back, node: router, do: study, as: spying}
  - {at: $back, node: bob, do: fetch, with: {from: archive}, as: second, say: Bob fetches it too}
measures:
  cached: office.cache_hits * 8000B / $document
expect:
  - first.intact == 100%
  - first.retransmissions > 0
  - {that: spying.names_read == 0%, when: {mode: [handshake, public-key, shared-key]}}
  - second.intact == 100%
  # Bob gets the chunks, of 8,000 B each, from the office.
  - cached > 90%
  - second.time < first.time
