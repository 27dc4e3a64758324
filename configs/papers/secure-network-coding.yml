secbed: 1
title: Secure Network Coding for a P2P System
figures:
  tables-1-and-2: {scenario: torrent-costs, repeat: 3, full: {repeat: 5}}
  figure-1:
    scenario: torrent-swarm
    repeat: 3
    set: {size: 4MiB, block: 32KiB} # as in configs/bench/coding.yml, so that both read one run
    full:
      repeat: 1 # each takes hours; --repeat extends the run
      set: {peers: 100, size: 128MiB, block: 512KiB, uplink: 80kB/s, limit: 2h}
  figure-1-one-generation:
    scenario: torrent-swarm
    repeat: 3
    set: {generation: whole, size: 2MiB, block: 32KiB}
    sweep: {client: [torrent-libtorrent, torrent-secure]}
    full:
      sweep: {client: [torrent-libtorrent, torrent-unsigned, torrent-secure]}
      repeat: 1 # each takes hours; --repeat extends the run
      set: {peers: 100, size: 128MiB, block: 512KiB, uplink: 80kB/s, limit: 2h}
  figure-1-last-block:
    scenario: torrent-last-block
    repeat: 3
    set: {size: 3MiB, block: 32KiB, visit: 4s, spread: 9s, back: 30s} # as in configs/bench/coding.yml
    sweep: {client: [torrent-libtorrent, torrent-secure]}
    full:
      repeat: 1 # each takes hours; --repeat extends the run
      set: {peers: 90, visitors: 10, size: 128MiB, block: 512KiB, uplink: 80kB/s, visit: 6min, spread: 16min, back: 50min}
claims:
  - text: The initial data is under 1% of the file, as our whole torrent for the paper's 128 MiB in 256 blocks
    paper: typically less than 1%
    figure: tables-1-and-2
    of: {measure: sizes.torrent, where: {block: 64KiB}}
    holds: {at_most: 1%}
  - text: The same in our default blocks of 64 KiB
    paper: typically less than 1%
    figure: tables-1-and-2
    of: {measure: default_sizes.torrent, where: {block: 64KiB}}
    holds: {at_most: 1%}
  - text: The same for the paper's own key in 256 blocks, with q of 1,024 bits and the p of 512 that it measures
    paper: typically less than 1%
    figure: tables-1-and-2
    of: {measure: sizes.paper_key, where: {block: 64KiB}}
    holds: {at_most: 1%}
  - text: The same with the least p that it allows, of 160 bits
    paper: typically less than 1%
    figure: tables-1-and-2
    of: {measure: sizes.paper_key_160, where: {block: 64KiB}}
    holds: {at_most: 1%}
  - text: Making the key costs about as much as verifying one chunk
    paper: m + n exponentiations against m + n + 1
    figure: tables-1-and-2
    of: {measure: costs.initial, where: {block: 64KiB}}
    to: {measure: costs.verify, where: {block: 64KiB}}
    not_comparable: Our verification shares work among its exponentiations, which making the key cannot
  - text: Signing is negligible beside verifying
    paper: m + n multiplications
    figure: tables-1-and-2
    of: {measure: costs.sign, where: {block: 64KiB}}
    to: {measure: costs.verify, where: {block: 64KiB}}
    holds: {at_most: 0.05}
  - text: Combining signatures is negligible beside verifying
    paper: l multiplications
    figure: tables-1-and-2
    of: {measure: costs.aggregate, where: {block: 64KiB}}
    to: {measure: costs.verify, where: {block: 64KiB}}
    holds: {at_most: 0.01}
  - text: Verifying a block of 1 KiB
    paper: 0.031 s
    figure: tables-1-and-2
    of: {measure: costs.verify, where: {block: 1KiB}}
    not_comparable: Another group on another processor
  - text: Verifying a block of 4 KiB
    paper: 0.070 s
    figure: tables-1-and-2
    of: {measure: costs.verify, where: {block: 4KiB}}
    not_comparable: Another group on another processor
  - text: Verifying a block of 16 KiB
    paper: 0.226 s
    figure: tables-1-and-2
    of: {measure: costs.verify, where: {block: 16KiB}}
    not_comparable: Another group on another processor
  - text: Verifying a block of 64 KiB
    paper: 0.863 s
    figure: tables-1-and-2
    of: {measure: costs.verify, where: {block: 64KiB}}
    not_comparable: Another group on another processor
  - text: Verifying a block of 256 KiB
    paper: 3.35 s
    figure: tables-1-and-2
    of: {measure: costs.verify, where: {block: 256KiB}}
    not_comparable: Another group on another processor
  - text: Verifying a block of 1 MiB
    paper: 13.5 s
    figure: tables-1-and-2
    of: {measure: costs.verify, where: {block: 1MiB}}
    not_comparable: Another group on another processor
  - text: Verifying a block of 4 MiB
    paper: 53.4 s
    figure: tables-1-and-2
    of: {measure: costs.verify, where: {block: 4MiB}}
    not_comparable: Another group on another processor
  - text: Verification is about linear in the block's size, from 1 MiB to 4 MiB
    paper: "3.96"
    figure: tables-1-and-2
    of: {measure: costs.verify, where: {block: 4MiB}}
    to: {measure: costs.verify, where: {block: 1MiB}}
    holds: {at_least: 3, at_most: 5}
  - text: Verifying each chunk alone is slower than downloading it at 80 kB/s
    paper: above 1
    figure: tables-1-and-2
    of: {measure: verify_over_download, where: {block: 1MiB}}
    not_comparable: Another group on another processor
  - text: A batch of 32 at least halves the cost of verifying a chunk
    paper: reduces the cost
    figure: tables-1-and-2
    of: {measure: costs.batched, where: {block: 64KiB}}
    to: {measure: costs.verify, where: {block: 64KiB}}
    holds: {at_most: 0.5}
  - text: The same in the paper's own group
    paper: reduces the cost
    figure: tables-1-and-2
    of: {measure: costs.baseline_batched, where: {block: 64KiB}}
    to: {measure: costs.baseline, where: {block: 64KiB}}
    holds: {at_most: 0.5}
  - text: In a swarm, chunks are verified in groups of two or more on average
    paper: groups of received blocks
    figure: figure-1
    of: {measure: crowd.batch, where: {client: torrent-secure}}
    holds: {at_least: 2}
  - text: Secure coding finishes before BitTorrent
    paper: below 1
    figure: figure-1
    of: {measure: crowd.finish_p50, where: {client: torrent-secure}}
    to: {measure: crowd.finish_p50, where: {client: torrent-libtorrent}}
    holds: {at_most: 1}
  - text: Secure coding finishes before the same peer with plain pieces
    paper: below 1
    figure: figure-1
    of: {measure: crowd.finish_p50, where: {client: torrent-secure}}
    to: {measure: crowd.finish_p50, where: {client: torrent-plain}}
    holds: {at_most: 1}
  - text: Signatures slow coding down
    paper: above 1
    figure: figure-1
    of: {measure: crowd.finish_p50, where: {client: torrent-secure}}
    to: {measure: crowd.finish_p50, where: {client: torrent-unsigned}}
    holds: {at_least: 1}
  - text: Secure coding in one generation finishes before BitTorrent
    paper: below 1
    figure: figure-1-one-generation
    of: {measure: crowd.finish_p50, where: {client: torrent-secure}}
    to: {measure: crowd.finish_p50, where: {client: torrent-libtorrent}}
    holds: {at_most: 1}
  - text: Coding is immune to unfair barter, so the last tenth of the file takes no more than a tenth of the time
    paper: immunity
    figure: figure-1
    of: {measure: crowd.last_tenth, where: {client: torrent-secure}}
    holds: {at_most: 10%}
  - text: Plain pieces suffer from unfair barter, so their last tenth takes a greater share of the time than coding's
    paper: above 1
    figure: figure-1
    of: {measure: crowd.last_tenth, where: {client: torrent-plain}}
    to: {measure: crowd.last_tenth, where: {client: torrent-secure}}
    holds: {at_least: 1}
  - text: With the last block problem, secure coding is well ahead of BitTorrent
    paper: well below 1
    figure: figure-1-last-block
    of: {measure: crowd.finish_p50, where: {client: torrent-secure}}
    to: {measure: crowd.finish_p50, where: {client: torrent-libtorrent}}
    holds: {at_most: 0.9}
notes:
  - "Table 1 for Krohn et al., quoted: a constant key, a hash of m elements, mn exponentiations at the start, m + n to verify, no key reuse."
  - "Table 1 for Zhao et al., quoted: a key and a signature of m + n elements each, m + n exponentiations and mn multiplications at the start, m + n exponentiations to verify, no key reuse."
  - "Table 1 for Boneh et al., quoted: a bilinear group, a constant key, one signature for each block, m + n exponentiations to sign and to verify, l to combine, and keys may be reused."
  - Table 1's sizes of key and signature, m + n elements and one for each block, follow from the scheme and are not measured.
  - The paper counts 8,192 elements of 512 bits as 1 MB, which is 512 KiB, so its table 2 is uncertain by a factor of two.
  - Figure 1's values are not in the text at hand, so only its ordering is checked, on median finish times.
  - The paper gives no size for its batches. Ours close at 32 chunks or after 100 ms, so on slow links they are small.
  - Unfair barter is the paper's name for peers with many blocks finding few that have new ones to offer. It gives no figure for it.
  - BitTorrent here is libtorrent 2.0 with a super-seeding origin. The paper's is Mainline 5.2.2.
  - With --full, 100 peers verify 8 MB/s in all, which takes more than a core, and store up to 26 GB.
