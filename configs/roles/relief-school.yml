secbed: 1
summary: In the demo, a peer of moderated messaging that also shares maps, and tracks who has them
image: {option: forwarder, choices: {secbed: torrent}}
include: [torrent-tracker, relief-family]
