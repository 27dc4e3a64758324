secbed: 1
summary: In the demo, a peer of moderated messaging that also fetches through a CCVPN gateway
image: {option: forwarder, choices: {secbed: ccvpn}}
include: [ndn-peer, ccvpn-consumer]
