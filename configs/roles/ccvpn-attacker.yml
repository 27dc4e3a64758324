secbed: 1
summary: A router that records, alters, replays and floods
deploy: {attacker: true}
include: [ccvpn-node]
relays: true
programs:
  attacker:
    command: [secbed-ccvpn-lab, attacker, "--address={address}", "--peers={peers}", "--protocol={protocol}",
              "--transport={transport}", "--route={route.via},{route.prefix}"]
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
  fingerprint:
    summary: Record until a consumer's `browse` tells it what was fetched, and guess each fetch from the others
    deadline: 30min
    measures:
      begun: {unit: count, count: begun}
      guesses: {unit: count, count: guessed}
      chance: {unit: ratio, mean: chance}
      by_size: {unit: ratio, mean: by_size, help: Right guesses from the number and sizes of packets}
      by_size_low: {unit: ratio, ci_low: by_size}
      by_size_high: {unit: ratio, ci_high: by_size}
      by_timing: {unit: ratio, mean: by_timing, help: Right guesses from their times}
      guessed: {unit: ratio, mean: guessed, help: Right guesses from both}
      guessed_low: {unit: ratio, ci_low: guessed}
      guessed_high: {unit: ratio, ci_high: guessed}
      expansion: {unit: number, quotient: carried / fetched, help: The bytes that passed it for each byte of the documents}
  replay:
    summary: Send again those of the first 200 Interests of the last `watch` that were answered
    options:
      timeout: {type: timeout, default: 500ms}
    measures:
      replayed: {unit: count, sum: replayed}
      answered: {unit: count, sum: answered}
  flood:
    summary: Send a gateway random handshakes, and as many with solved puzzles as a budget allows
    options:
      to: {type: node, roles: [ccvpn-gateway]}
      rate: {type: frequency, default: 5000/s}
      for: {type: duration, default: 5s}
      budget: {type: number, optional: true, min: 0.001, max: 1, help: "The share of a core that the flood may use. Unset, it solves nothing"}
    measures:
      sent: {unit: count, sum: sent, help: Random handshakes}
      solved: {unit: count, count: bits, help: Handshakes with a solved puzzle}
      bits: {unit: number, max: bits, help: Of the hardest puzzle that it solved}
      cores: {unit: number, mean: cores, help: The share of a core that it used}
