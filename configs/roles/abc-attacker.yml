secbed: 1
summary: An enrolled holder that replays, alters and links showings
deploy: {attacker: true}
include: [abc-holder]
programs:
  wallet:
    command: [secbed-credentials-lab, attacker, "--dir={state}/wallet", "--peers={peers}"]
actions:
  replay:
    summary: Send the latest showings that a colluding verifier recorded to it again
    options:
      to: {type: node, roles: [abc-verifier]}
      count: {type: integer, default: 4, min: 1, max: 100}
    measures:
      accepted: {unit: ratio, mean: accepted}
      renewed: {unit: ratio, mean: renewed, help: Accepted with a fresh nonce in place of the old one}
      done: {unit: count, count: done}
  alter:
    summary: Show a genuine credential with one value changed
    options:
      to: {type: node, roles: [abc-verifier]}
      from: {type: node, roles: [abc-issuer]}
      attribute: {type: text}
      value: {type: text}
      count: {type: integer, default: 4, min: 1, max: 100}
    measures:
      accepted: {unit: ratio, mean: accepted}
      done: {unit: count, count: done}
  assert:
    summary: Change a value during issuance, and show the result
    options:
      to: {type: node, roles: [abc-verifier]}
      from: {type: node, roles: [abc-issuer]}
      attribute: {type: text}
      value: {type: text}
      count: {type: integer, default: 2, min: 1, max: 100}
    measures:
      signed: {unit: ratio, mean: signed, help: Issuances that signed the changed value}
      accepted: {unit: ratio, mean: accepted}
      done: {unit: count, count: done}
  intrude:
    summary: Show a credential that is revoked or expired, or from an issuer that the verifier does not trust
    options:
      to: {type: node, roles: [abc-verifier]}
      from: {type: node, roles: [abc-issuer]}
      count: {type: integer, default: 4, min: 1, max: 100}
    measures:
      accepted: {unit: ratio, mean: accepted}
      done: {unit: count, count: done}
  impersonate:
    summary: Show the BBS credential of a colluding issuer's latest issuance
    options:
      to: {type: node, roles: [abc-verifier]}
      from: {type: node, roles: [abc-issuer]}
      record: {type: texts, help: "The victim's values, each as NAME = VALUE"}
      count: {type: integer, default: 3, min: 1, max: 100}
    measures:
      accepted: {unit: ratio, mean: accepted}
      done: {unit: count, count: done}
  link:
    summary: Pool colluders' transcripts, learn from half of the showings, and guess between two holders for the rest
    deadline: 10min
    options:
      issuer: {type: node, roles: [abc-issuer]}
      verifiers: {type: nodes, roles: [abc-verifier]}
    measures:
      traced: {unit: ratio, mean: traced, help: Showings matched to their issuance. Chance is 50%}
      traced_low: {unit: ratio, ci_low: traced}
      traced_high: {unit: ratio, ci_high: traced}
      linked: {unit: ratio, mean: linked, help: Held-out showings matched to their holder's labelled ones. Chance is 50%}
      linked_low: {unit: ratio, ci_low: linked}
      linked_high: {unit: ratio, ci_high: linked}
      guesses: {unit: count, count: linked, help: Held-out showings}
      done: {unit: count, count: done}
