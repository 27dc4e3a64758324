secbed: 1
summary: In the demo, a moderator that exports its group in bundles and also shares maps
include: [ndn-exporter, torrent-secure]
