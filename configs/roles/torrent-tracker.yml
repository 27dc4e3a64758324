secbed: 1
summary: Publishes a torrent of pseudo-random bytes, and tracks it with opentracker
image: torrent
speaks: [bittorrent]
options:
  size: {type: size, default: 8MiB, min: 1B}
  block: {type: size, default: 64KiB, help: A power of two from 16KiB to 4MiB}
  generation: {type: text, default: "32", help: "The blocks that are coded together, or `whole`"}
setup:
  - [secbed-torrent-lab, publish, "--dir={state}", "--public={public}", "--size={size}", "--block={block}",
     "--generation={generation}", "--tracker=http://{node}:6969/announce"]
programs:
  opentracker:
    command: [opentracker, -i, "{address}", -p, "6969", -d, "{peers}/{node}", -w, whitelist]
    control: false
actions:
  bound:
    summary: Work out the least time in which the uplinks could bring the file to every peer
    command: [secbed-torrent-lab, bound, "{peers}/{node}/swarm.torrent", "--peers={crowd}", "--uplink={uplink}",
              "--seed-uplink={seed_uplink}"]
    options:
      crowd: {type: integer, min: 1, help: The number of peers that download}
      uplink: {type: rate}
      seed_uplink: {type: rate}
    measures:
      plain: {unit: s, last: plain, help: For the file's bytes with TCP/IP headers}
      coded: {unit: s, last: coded, help: "For coded chunks, with their packing, coefficients and signatures too"}
deploy:
  files: What it shares. Put the files there before you make the keys
  keys:
    torrent:
      command: [secbed-torrent, create, "{files}", "--out={public}/swarm.torrent", "--generation={generation}",
                "--tracker=http://{node@tracker}/announce"]
      output: "{public}/whitelist"
  listens:
    - {name: tracker, port: 6969, transport: tcp, help: The tracker}
    - {name: seed, port: 6882, transport: tcp, help: The seed}
  programs:
    opentracker:
      command: [opentracker, -i, "{address}", -p, "6969", -d, "{public}", -w, whitelist]
      control: false
    seed:
      command: [secbed-torrent, seed, "{public}/swarm.torrent", "--dir={files}/..", "--listen={address}:6882"]
  commands:
    withdraw:
      help: Forget the torrent, so that `keys` makes one of the files as they are now
      command: [rm, -f, "{public}/whitelist", "{public}/swarm.torrent"]
  notes:
    - say: Whoever knows the torrent's infohash and reaches a peer can download the files, and the traffic is not encrypted.
