secbed: 1
title: What the homomorphic signature costs
description: >
  CPU time for each block size of the paper's table 2, beside the paper's own group on this machine. With blocks of 64 KiB
  it also weighs the keys of the paper's file, in its 256 blocks and in our default ones.
params: {block: 64KiB, file: 128MiB, paper_block: 512KiB}
sweep:
  block: [1KiB, 4KiB, 16KiB, 64KiB, 256KiB, 1MiB, 4MiB]
short: {block: 64KiB, file: 128KiB, paper_block: 16KiB}
nodes:
  signer: {role: torrent-signer}
under_test: [signer]
timeline:
  - {at: 0s, node: signer, do: measure, with: {block: $block}, as: costs}
  # One at a time, since two would fill a small host.
  - {at: 0s, until: costs.baseline_160 > 0, within: 5min}
  - {at: 0s, node: signer, do: weigh, with: {size: $file, block: $paper_block}, as: sizes, when: {block: 64KiB}}
  - {at: 0s, until: sizes.torrent > 0, within: 5min, when: {block: 64KiB}}
  - {at: 0s, node: signer, do: weigh, with: {size: $file, block: $block}, as: default_sizes, when: {block: 64KiB}}
measures:
  verify_over_download: {is: costs.verify * 80kB/s / $block, unit: number}
expect:
  - costs.passed == 100%
  - costs.forged == 0
tables:
  - title: CPU time
    measures: [costs.initial, costs.sign, costs.aggregate, costs.verify]
    labels: {block: Block, costs.initial: Make the key, costs.sign: Sign, costs.aggregate: Combine, costs.verify: Verify}
  - name: verification
    title: CPU time to verify a chunk, in our group and in the paper's with its two sizes of element
    measures: [costs.verify, costs.batched, costs.baseline, costs.baseline_batched, costs.baseline_160]
    labels: {block: Block, costs.verify: Ours, costs.batched: Ours in a batch of 32, costs.baseline: 512 bits,
             costs.baseline_batched: 512 bits in a batch of 32, costs.baseline_160: 160 bits}
figures:
  - {name: times, x: block, y: [costs.initial, costs.sign, costs.aggregate, costs.verify], xlabel: Block size, ylabel: CPU time,
     yscale: log, labels: {costs.initial: Make the key, costs.sign: Sign, costs.aggregate: Combine, costs.verify: Verify}}
