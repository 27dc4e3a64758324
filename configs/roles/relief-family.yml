secbed: 1
summary: In the demo, a peer of moderated messaging that also shares maps
include: [ndn-peer, torrent-secure]
