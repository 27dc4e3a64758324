secbed: 1
summary: Our BitTorrent peer, with plain pieces only
include: [torrent-secure]
options:
  coding: {type: choice, choices: ["off"], default: "off"}
