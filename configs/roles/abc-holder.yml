secbed: 1
summary: A device with a wallet of attribute-based credentials
image: abc
speaks: ["credentials+tcp:7100"]
setup:
  - [secbed-credentials-lab, identity, "--dir={state}/wallet", "--public={public}"]
programs:
  wallet:
    command: [secbed-credentials-lab, holder, "--dir={state}/wallet", "--peers={peers}"]
actions:
  get:
    summary: Get credentials, one after another
    deadline: 1h
    options:
      from: {type: node, roles: [abc-issuer], direct: true}
      count: {type: integer, default: 1, min: 1, max: 100000}
      tokens: {type: integer, default: 1, min: 1, max: 256, help: The size of a U-Prove batch}
      ahead: {type: flag, default: false, help: "Also get the next period's credential, as `wallet get` does"}
    measures:
      time_min: {unit: s, min: time}
      time: {unit: s, mean: time}
      time_max: {unit: s, max: time}
      holder_cpu_min: {unit: s, min: holder_cpu, computing: true}
      holder_cpu: {unit: s, mean: holder_cpu, computing: true}
      holder_cpu_max: {unit: s, max: holder_cpu, computing: true}
      issuer_cpu_min: {unit: s, min: peer_cpu, computing: true}
      issuer_cpu: {unit: s, mean: peer_cpu, computing: true}
      issuer_cpu_max: {unit: s, max: peer_cpu, computing: true}
      holder_memory_min: {unit: B, min: holder_memory}
      holder_memory: {unit: B, mean: holder_memory}
      holder_memory_max: {unit: B, max: holder_memory}
      issuer_memory_min: {unit: B, min: peer_memory}
      issuer_memory: {unit: B, mean: peer_memory}
      issuer_memory_max: {unit: B, max: peer_memory}
      cpu: {unit: s, mean: cpu, computing: true, help: Of both parties}
      bytes: {unit: B, mean: bytes, help: "HTTP bodies in both directions, without padding or TLS"}
      done: {unit: count, count: done, help: Nodes that have finished}
  show:
    summary: Answer a verifier's challenges, one after another
    deadline: 1h
    options:
      to: {type: node, roles: [abc-verifier], direct: true}
      count: {type: integer, default: 1, min: 1, max: 100000}
      reuse: {type: flag, default: false, help: Show one U-Prove token again and again}
      hold: {type: flag, default: false, help: "Hold each answer back to a fixed time, as `wallet show` does"}
      renew:
        type: node
        roles: [abc-issuer]
        optional: true
        help: Go to this issuer whenever a showing would repeat a signature. Its CPU time counts as the verifier's
      tokens: {type: integer, default: 20, min: 1, max: 256, help: The size of a renewed U-Prove batch}
    measures:
      accepted: {unit: ratio, mean: accepted}
      proof_bytes: {unit: B, mean: proof_bytes}
      time_min: {unit: s, min: time}
      time: {unit: s, mean: time}
      time_max: {unit: s, max: time}
      holder_cpu_min: {unit: s, min: holder_cpu, computing: true}
      holder_cpu: {unit: s, mean: holder_cpu, computing: true}
      holder_cpu_max: {unit: s, max: holder_cpu, computing: true}
      verifier_cpu_min: {unit: s, min: peer_cpu, computing: true}
      verifier_cpu: {unit: s, mean: peer_cpu, computing: true}
      verifier_cpu_max: {unit: s, max: peer_cpu, computing: true}
      holder_memory_min: {unit: B, min: holder_memory}
      holder_memory: {unit: B, mean: holder_memory}
      holder_memory_max: {unit: B, max: holder_memory}
      verifier_memory_min: {unit: B, min: peer_memory}
      verifier_memory: {unit: B, mean: peer_memory}
      verifier_memory_max: {unit: B, max: peer_memory}
      cpu: {unit: s, mean: cpu, computing: true, help: Of both parties}
      bytes: {unit: B, mean: bytes, help: "HTTP bodies in both directions, without padding or TLS"}
      done: {unit: count, count: done, help: Nodes that have finished}
  sign_in:
    summary: Visit verifiers that ask for a pseudonym, with a new credential each time
    options:
      to: {type: nodes, roles: [abc-verifier]}
      from: {type: node, roles: [abc-issuer], direct: true}
      count: {type: integer, default: 2, min: 2, max: 100, help: Visits to each}
    measures:
      stable: {unit: ratio, mean: stable, help: Later visits with the pseudonym of the first}
      shared: {unit: ratio, mean: shared, help: Visits with a pseudonym that another verifier has seen}
      done: {unit: count, count: done, help: Nodes that have finished}
  get_carelessly:
    summary: Run a BBS issuance with a secret that can be guessed, as a control
    options:
      from: {type: node, roles: [abc-issuer], direct: true}
    measures:
      done: {unit: count, count: done, help: Nodes that have finished}
deploy:
  keys:
    wallet: {command: [secbed-abc, wallet, init, "--dir={state}/wallet"], output: "{public}/wallet.pub"}
  programs: {}
  commands:
    get:
      help: Get a credential. Do it again in each period, which is 30 days by default
      to: abc-issuer
      command: [secbed-abc, wallet, get, "--dir={state}/wallet", "{to@issuer}", "--key={peers}/{to}/issuer.json"]
    show:
      help: Answer a verifier. Add `--disclose NAME` or `--prove NAME` for each attribute that it may use
      to: abc-verifier
      command: [secbed-abc, wallet, show, "--dir={state}/wallet", "{to@verifier}", "--name={to}", "--fingerprint={to<fingerprint}"]
    wallet: {help: List the credentials, command: [secbed-abc, wallet, list, "--dir={state}/wallet"]}
