secbed: 1
summary: Secure network coding against the paper's verification, the lower bound and libtorrent
peers:
  secbed-libtorrent:
    ask: [/usr/bin/python3, -c, "import libtorrent; print('libtorrent', libtorrent.__version__)"]
    hint: install Debian's python3-libtorrent
programs:
  - [secbed-torrent-lab, bench]
# The swarms are those of configs/papers/secure-network-coding.yml, so `secbed publish` plays each once.
ratios:
  - name: The last finish in a flash crowd, over the lower bound on wire bytes
    scenario: torrent-swarm
    set: &crowd {size: 4MiB, block: 32KiB}
    of: {measure: crowd.finish_max, where: {client: torrent-secure}}
    to: {measure: bound.coded, where: {client: torrent-secure}}
    target: {at_most: 1.25}
  - name: The last finish in a flash crowd, over libtorrent's
    scenario: torrent-swarm
    set: *crowd
    peer: secbed-libtorrent
    of: {measure: crowd.finish_max, where: {client: torrent-secure}}
    to: {measure: crowd.finish_max, where: {client: torrent-libtorrent}}
    target: {at_most: 1.10}
  - name: Useless chunks in a flash crowd
    scenario: torrent-swarm
    set: *crowd
    of: {measure: crowd.useless, where: {client: torrent-secure}}
    target: {at_most: 2%}
  - name: The last finish when the seed leaves early, over libtorrent's
    scenario: torrent-last-block
    set: {size: 3MiB, block: 32KiB, visit: 4s, spread: 9s, back: 30s}
    sweep: {client: [torrent-libtorrent, torrent-secure]}
    peer: secbed-libtorrent
    of: {measure: crowd.finish_max, where: {client: torrent-secure}}
    to: {measure: crowd.finish_max, where: {client: torrent-libtorrent}}
    target: {at_most: 1}
