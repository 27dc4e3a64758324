secbed: 1
summary: Our BitTorrent peer, with network coding and signatures
image: torrent
speaks: [bittorrent]
options:
  tracker: {type: node, roles: [torrent-tracker], direct: true, default: tracker}
  holds: {type: size, optional: true, help: "The size of the tracker's file, on a node that is to seed it"}
  coding: {type: choice, choices: [secure, unsigned, "off"], default: secure}
  open_to: {type: choice, choices: [stall, drip, lie, barter, replay, return], optional: true,
            help: Do without the defences against this attack of `torrent-attacker`}
  pollute: {type: choice, choices: [noise, pairs], optional: true, help: Spoil everything that is sent}
setup:
  - [secbed-torrent-lab, content, "--dir={state}", "--size={holds}"]
programs:
  torrent:
    command: [secbed-torrent-lab, peer, "{peers}/{tracker}/swarm.torrent", "--dir={state}",
              "--listen={address}:6881", "--coding={coding}", "--open-to={open_to}", "--pollute={pollute}"]
actions:
  seed:
    summary: Join as a seed, until the next action or until enough is uploaded
    deadline: 3h
    options:
      copies: {type: number, optional: true, help: Leave after uploading this many times the file's size}
      for: {type: duration, default: 10min, help: "With `copies`, leave after this long in any case"}
    measures:
      copies: {unit: number, last: copies}
      stayed: {unit: s, last: stayed}
  get:
    summary: Join with nothing, download the file and leave
    deadline: 3h
    options:
      for: {type: duration, default: 10min, help: Leave unfinished after this long}
      spread: {type: duration, default: 0s, help: Join at a random time within this}
      stay: {type: flag, default: false, help: Seed after finishing}
      polluters: {type: nodes, default: [], help: "Who really pollutes, only to score the bans"}
    measures:
      finished: {unit: ratio, mean: finished}
      correct: {unit: ratio, mean: correct, help: The share of peers that end with the file's very bytes}
      done: {unit: count, count: correct, help: "Peers whose visit is over, finished or not"}
      finish_min: {unit: s, min: finish_time}
      finish_p50: {unit: s, p50: finish_time}
      finish_p90: {unit: s, p90: finish_time}
      finish_max: {unit: s, max: finish_time}
      stayed: {unit: s, mean: stayed, help: "The time to finish, or to give up at `for`"}
      gathered: {unit: ratio, mean: gathered, help: "The share of the file that a peer left with, decoded or not"}
      last_tenth: {unit: ratio, quotient: last_tenth / finish_time, help: The share of the time spent on the file's last tenth}
      wasted: {unit: B, sum: wasted, help: Data that came and was useless or bad}
      useless: {unit: ratio, mean: useless, help: Chunks or blocks that came whole and brought nothing new}
      declined: {unit: ratio, mean: declined, help: Offers that would have been useless}
      batch: {unit: number, mean: batch, help: Chunks verified together}
      polluted: {unit: count, sum: polluted, help: Chunks and pieces thrown away as bad}
      ruined: {unit: count, sum: ruined, help: Generations that decoded to garbage}
      polluters_met: {unit: count, count: polluter_banned, help: Pairs of a peer and a polluter whose data it checked}
      polluters_banned: {unit: ratio, mean: polluter_banned}
      honest_banned: {unit: count, sum: honest_banned}
  resume-download:
    summary: Go on with a download that outlasts each visit and each kill. A finished one begins again
    options:
      for: {type: duration, default: 5s}
    measures:
      kept: {unit: count, sum: kept, help: Verified blocks found on disk at the start of a visit}
      lost: {unit: count, sum: lost, help: "Those that it had stored, and did not find again"}
      correct: {unit: ratio, mean: correct, help: The share of finished downloads with the file's very bytes}
  leave:
    summary: Stop seeding
deploy:
  attacker: [pollute]
  only: {coding: [secure, "off"], open_to: []}
  files: Where the download goes. It is seeded from there afterwards
  keys: {}
  listens:
    - {name: torrent, port: 6881, transport: tcp, help: Other peers}
  programs:
    torrent:
      command: [secbed-torrent, get, "{peers}/{tracker}/swarm.torrent", "--dir={files}", --stay, "--listen={address}:6881",
                "--peer={tracker@seed}", "--coding={coding}"]
      writes: true
