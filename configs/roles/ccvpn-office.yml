secbed: 1
summary: A caching forwarder and a near gateway on one host, joined by a Unix socket, which the forwarder trusts as local
image: ccvpn
include: [ccvpn-gateway]
options:
  socket: {type: text, default: inside.sock, help: "Where the gateway listens, in the node's folder for sockets"}
  mode: {type: choice, choices: [handshake, public-key, shared-key], default: handshake}
programs:
  forwarder:
    command:
      - secbed-forwarder
      - --listen={protocol}+{transport}://{address}:9695
      - --route={protocol}:{private}=unix://{run}/{socket}
deploy:
  programs:
    forwarder:
      command: [secbed-forwarder, "--listen={protocol}+{transport}://{address}:9695", "--route={protocol}:{private}=unix://{run}/{socket}"]
