secbed: 1
summary: Several wallets at one address, which visit a verifier in random order
image: abc
speaks: ["credentials+tcp:7100"]
options:
  wallets: {type: integer, default: 4, min: 2, max: 16, help: "An issuer's records name them NODE.1, NODE.2 and so on"}
setup:
  - [secbed-credentials-lab, identities, "--dir={state}/wallets", "--wallets={wallets}", "--public={public}"]
programs:
  wallets:
    command: [secbed-credentials-lab, crowd, "--dir={state}/wallets", "--wallets={wallets}", "--peers={peers}"]
actions:
  visit:
    summary: Get credentials, show them, and then tell colluders whose each message was, for `link` to learn from
    deadline: 1h
    options:
      from: {type: node, roles: [abc-issuer], direct: true}
      to: {type: node, roles: [abc-verifier], direct: true}
      count: {type: integer, default: 400, min: 1, max: 10000, help: Showings by all wallets together}
      spare: {type: integer, default: 0, min: 0, max: 1000, help: Each wallet takes this many more U-Prove tokens than the one before}
      hold: {type: flag, default: true, help: "Hold each answer back to a fixed time, as `wallet show` does"}
      leak: {type: choice, choices: [none, size, byte, delay, reuse], default: none, help: A flaw to plant in every wallet}
      delay: {type: duration, default: 10ms, help: "With `leak: delay`, how much longer each wallet works than the one before"}
    measures:
      time: {unit: s, p50: time, help: From the challenge to the verdict}
      done: {unit: count, count: done, help: Nodes that have finished}
