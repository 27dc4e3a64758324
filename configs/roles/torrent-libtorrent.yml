secbed: 1
summary: Stock libtorrent, without DHT, local discovery or port mapping
include: [torrent-plain]
options:
  open_to: {type: choice, choices: [], optional: true, help: Only our own peer can be}
  pollute: {type: choice, choices: [], optional: true, help: Only our own peer can}
  super_seeding: {type: flag, default: true, help: "Seed as in BEP 16, which spares a lone seed repeats"}
programs:
  torrent:
    command: [secbed-libtorrent, "{peers}/{tracker}/swarm.torrent", "--dir={state}", "--listen={address}:6881",
              "--super-seeding={super_seeding}"]
