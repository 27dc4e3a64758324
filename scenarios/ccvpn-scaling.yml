secbed: 1
title: More cores, more gateways and caches
description: >-
  The three remedies of the paper's section VI-A, in public-key mode with the producer's gateways as the bottleneck.
  Then a video plays through the tunnel.
params: {cores: 0.2, workers: 1, gateways: 1, for: 4s, popular_at: 4.5s, video_at: 9s, video: 8mbit}
sweep: {cores: [0.1, 0.2, 0.4], gateways: [1, 2]}
short: {cores: null, workers: 2, gateways: 2, for: 0.8s, popular_at: 0.8s, video_at: 1.6s}
under_test: [far]
nodes:
  consumers: {role: ccvpn-consumer}
  office: {role: ccvpn-router}
  near: {role: ccvpn-gateway, with: {mode: public-key, workers: $workers, inside: [office], tunnels_to: [far]}}
  far:
    role: ccvpn-gateway
    count: $gateways
    cpus: $cores
    with: {mode: public-key, workers: $workers, inside: [producer], serves: [near]}
  producer: {role: ccvpn-producer, with: {document: 0B}}
links:
  - {line: [consumers, office, near]}
  - {between: [near, far]}
  - {between: [far, producer]}
timeline:
  - {at: 0s, node: consumers, do: saturate, with: {from: [producer], window: 32, timeout: 1s, for: $for}, as: unique, say: Every object is new}
  - {at: $popular_at, until: unique.delivered > 0%, within: 30s}
  - at: $popular_at
    node: consumers
    do: saturate
    with: {from: [producer], window: 32, timeout: 1s, catalogue: 10000, for: $for}
    as: popular
    say: "Some objects are popular, and the office caches them"
  - {at: $video_at, until: popular.delivered > 0%, within: 30s}
  - {at: $video_at, node: consumers, do: stream, with: {from: [producer], rate: $video, for: $for}, as: video, say: A video plays}
measures:
  cached: office.cache_hits / popular.sent
expect:
  - unique.delivered == 100%
  - popular.delivered == 100%
  - cached > 5%
  - {that: popular.goodput > unique.goodput, when: {cores: [0.1, 0.2]}}
  - video.delivered == 100%
  - {that: video.stalls == 0, when: {cores: [0.2, 0.4]}}
