secbed: 1
summary: A host with eight identities that harms a swarm in ways that signatures do not stop
image: torrent
speaks: [bittorrent]
options:
  tracker: {type: node, roles: [torrent-tracker], direct: true, default: tracker}
programs:
  attacker:
    command: [secbed-torrent-lab, attacker, "{peers}/{tracker}/swarm.torrent", --port=6881]
actions:
  attack:
    summary: Attack a seed and its downloaders, until those have come and left
    options:
      attack: {type: choice, choices: [stall, drip, lie, barter, replay, return]}
      origin: {type: node, direct: true}
      victims: {type: nodes, direct: true}
      for: {type: duration, default: 10min, help: Stop after this long in any case}
    measures:
      taken: {unit: B, sum: taken, help: The chunks and pieces that it was sent}
      owed: {unit: count, sum: owed, help: "Its offers that were accepted, and the blocks that it was asked for"}
      returns: {unit: count, sum: returns, help: Connections that were served after one had been closed for a bad chunk}
deploy:
  attacker: true
