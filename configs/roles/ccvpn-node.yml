secbed: 1
summary: The options that all nodes of a CCVPN scenario share. It runs nothing
image: ccvpn
options:
  protocol: {type: choice, choices: [ccnx, ndn], default: ccnx}
  transport: {type: choice, choices: [udp, tcp], default: udp}
