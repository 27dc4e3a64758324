secbed: 1
summary: A router that records, alters, replays and floods
deploy: {attacker: true}
include: [ccvpn-node]
relays: true
programs:
  attacker:
    command: [secbed-ccvpn-lab, attacker, "--address={address}", "--protocol={protocol}", "--transport={transport}",
              "--route={route.via},{route.prefix}"]
actions:
  watch:
    summary: Begin to record the next 40,000 packets, and to search them for a secret
    options:
      for: {type: duration, default: 10min, help: When it stops if no `study` has come}
      secret: {type: text, default: private}
      alter: {type: ratio, default: 0%, max: 100%, help: The share of payloads in which it flips a bit}
    measures:
      begun: {unit: count, count: begun}
  study:
    summary: End the watch, say what it read, and learn to tell the packets of its two busiest askers apart
    measures:
      names_read: {unit: ratio, mean: name_read}
      content_read: {unit: ratio, mean: content_read}
      altered: {unit: count, sum: altered}
      guesses: {unit: count, count: document_guessed}
      document: {unit: ratio, mean: document_guessed, help: Right guesses from the size of content}
      document_low: {unit: ratio, ci_low: document_guessed}
      document_high: {unit: ratio, ci_high: document_guessed}
      domain: {unit: ratio, mean: domain_guessed, help: Right guesses from the bytes of Interests}
      domain_low: {unit: ratio, ci_low: domain_guessed}
      domain_high: {unit: ratio, ci_high: domain_guessed}
  replay:
    summary: Send again those of the first 200 Interests of the last `watch` that were answered
    options:
      timeout: {type: timeout, default: 500ms}
    measures:
      replayed: {unit: count, sum: replayed}
      answered: {unit: count, sum: answered}
  flood:
    summary: Send a gateway random handshakes
    options:
      to: {type: node, roles: [ccvpn-gateway]}
      rate: {type: frequency, default: 5000/s}
      for: {type: duration, default: 5s}
    measures:
      sent: {unit: count, sum: sent}
