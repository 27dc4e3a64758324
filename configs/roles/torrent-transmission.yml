secbed: 1
summary: Stock Transmission, without DHT, local discovery, peer exchange or port mapping
include: [torrent-plain]
options:
  open_to: {type: choice, choices: [], optional: true, help: Only our own peer can be}
  pollute: {type: choice, choices: [], optional: true, help: Only our own peer can}
programs:
  torrent:
    command: [secbed-transmission, "{peers}/{tracker}/swarm.torrent", "--dir={state}", "--listen={address}:6881"]
