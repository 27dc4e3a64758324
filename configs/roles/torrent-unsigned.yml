secbed: 1
summary: Our BitTorrent peer, with network coding but no verification
include: [torrent-secure]
options:
  coding: {type: choice, choices: [unsigned], default: unsigned}
