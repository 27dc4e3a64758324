secbed: 1
summary: A plain forwarder in a gateway's place, whose link to the other gateway goes through wireguard-go
include: [ccvpn-node]
image: ccvpn-ip
net_admin: true
relays: true
options:
  vpn: {type: choice, choices: [wireguard, openvpn], default: wireguard}
  inside: {type: nodes}
  tunnels_to: {type: nodes, default: [], help: "The other end, which must be a neighbour"}
  serves: {type: nodes, default: []}
setup:
  - [secbed-ip-vpn, set-up, "--vpn={vpn}", "--public={public}"]
programs:
  vpn:
    command: [secbed-ip-vpn, run, "--vpn={vpn}", "--peers={peers}", "--tunnel-to={tunnels_to}", "--serve={serves}"]
    control: false
    ready: [secbed-ip-vpn, ready]
  forwarder:
    command: [secbed-ip-vpn, forward, "--protocol={protocol}", "--transport={transport}", "--inside={inside}",
              "--route={route.via},{route.prefix}", "--tunnel-to={tunnels_to}", "--serve={serves}"]
