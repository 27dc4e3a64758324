secbed: 1
title: Secure network coding
parts:
  - paper: secure-network-coding
    title: The paper's claims
    text: >-
      Only uplinks are limited, to 200 kB/s. The flash crowd is 12 peers and 4 MiB, in generations of 32 blocks of 32 KiB.
      The single generation is 64 such blocks. Swarms this short magnify libtorrent's start-up, so the same peer
      with plain pieces is the better measure of what coding itself gains. In the last-block swarm the seed leaves after
      1.05 copies of 3 MiB and is back at 30 s. That wait is a setting, and the ratio depends on it. The paper's own group
      is timed in OpenSSL on a block of 4 KiB, and scaled. It takes one exponentiation for each element, as the paper counts
      them. A multi-exponentiation, which ours has, would make it faster too, so the ratios do not compare the groups alone.
    peers:
      secbed-libtorrent:
        ask: [/usr/bin/python3, -c, "import libtorrent; print('libtorrent', libtorrent.__version__)"]
    show: [tables-1-and-2/verification, figure-1/finish-times-beside-their-lower-bounds,
           figure-1-last-block/finish-times-beside-their-lower-bounds]
  - scenario: torrent-pollution
    title: Polluters
    text: >-
      Two of ten peers pose as seeds. One adds noise to each chunk, and the other sends pairs of errors that cancel in a
      plain sum. Unsigned coding is the control.
    set: {peers: 8, size: 1MiB, block: 32KiB, generation: 16, uplink: 200kB/s, limit: 18s}
    sweep: {client: [torrent-unsigned, torrent-secure]}
    show: [pollution]
  - scenario: torrent-attacks
    title: Attackers that signatures do not stop
    text: >-
      Two hosts attack a seed and six peers. Each has eight identities and ten times a peer's uplink. An equal swarm is left
      alone in the same trial, and a third, the control, lacks the defences against that attack. The control is stopped after
      22 s, so its ratio is a lower bound where some peers did not finish.
      [The threat model](../explanation/torrent.md#attackers-with-valid-data) describes each attack.
    show: [delay, bytes]
  - suite: coding
    title: Speed and targets
    text: >-
      The first rows are ratios of bytes for each second of CPU, with blocks of 64 KiB and generations of 32. The paper's
      verification is its own scheme in OpenSSL, with a modulus of 1,024 bits and elements of 512, and no multi-exponentiation.
      A whole peer parses,
      verifies a batch, recodes one chunk for each that it receives, decodes and hashes, in memory. The swarms are the same
      trials as in the paper's claims.
  - suite: torrent
    title: A plain torrent beside libtorrent
    text: >-
      One seed sends 1 GB to one downloader on loopback. [The reference](torrent.md#secbed-torrent-lab) says what is timed.
headlines:
  Speed of verifying a chunk, over the paper's scheme: Verifying one chunk, over the paper's verification
  Median finish in a flash crowd, over plain pieces in the same peer: Secure coding finishes before the same peer with plain pieces
not_run:
  - The paper's own swarms of 100 peers and 128 MiB at 80 kB/s, since each takes over half an hour and their verification
    needs more than two cores. `secbed reproduce secure-network-coding --full` plays them.
  - Unsigned coding in a single generation, which only `--full` plays.
  - Polluters against plain pieces and libtorrent, which `secbed run torrent-pollution` adds.
