secbed: 1
summary: A gateway with a wallet, whose tunnels are admitted by the credential that it gets
image: ccvpn
include: [abc-holder, ccvpn-gateway]
options:
  issuer: {type: node, roles: [abc-issuer], help: Whose credential it shows}
  shows: {type: texts, help: "What it proves, such as role = medic. The far gateway's `admits` must be the same"}
  mode: {type: choice, choices: [credential], default: credential}
