secbed: 1
summary: Attacks moderated messaging with valid keys of its own, and alters what is posted to its groups
deploy: {attacker: true}
include: [ndn-forwarder]
options:
  identity: {type: text, default: /underland/Mallory}
  authority: {type: node, roles: [ndn-key-generator]}
  retry: {type: timeout, default: 2s}
announces: ["ndn:{identity}"]
setup:
  - [secbed-moderation, init, "{identity}", "--dir={state}", "--scheme={authority.scheme}", "--card={public}/card.json"]
programs:
  forger:
    command: [secbed-moderation-lab, forger, "--dir={state}", "--socket={run}/nfd.sock", "--trust={peers}/{authority}/anchor.json", "--retry={retry}"]
actions:
  forge:
    summary: Post in another's name. Like every false message, these contain FORGED
    options:
      group: {type: text}
      victim: {type: text}
      rate: {type: frequency, default: 10/s}
      for: {type: duration, default: 1s}
      timeout: {type: timeout, default: 10s}
    measures:
      sent: {unit: count, count: accepted}
      accepted: {unit: count, sum: accepted}
      refused: {unit: count, sum: refused}
  bypass:
    summary: Answer the subscribers behind it with its own unmoderated posts
    options: &planting
      group: {type: text}
      count: {type: integer, default: 5, min: 1, max: 100}
    measures:
      planted: {unit: count, sum: planted}
  repeat:
    summary: Post twice under one w, compute the moderator's signature on a third message, and give that to the subscribers behind it
    options: *planting
    measures:
      planted: {unit: count, sum: planted}
      forged: {unit: count, sum: forged, help: Computed packets that pass full verification}
  steal:
    summary: Ask the key generator for another's keys
    options:
      victim: {type: text}
    measures:
      stolen: {unit: count, sum: stolen}
  eavesdrop:
    summary: Take a group's next private message, ask the key generator for its recipient's keys, and try to read it
    options:
      group: {type: text}
      timeout: {type: timeout, default: 20s}
    measures:
      caught: {unit: count, count: read}
      read: {unit: count, sum: read}
