secbed: 1
summary: A plain forwarder in a gateway's place
include: [ccvpn-gateway]
options:
  mode: {type: choice, choices: ["off"], default: "off"}
