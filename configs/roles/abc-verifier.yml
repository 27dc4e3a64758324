secbed: 1
summary: A door that opens for a credential which meets its policy
image: abc
speaks: ["credentials+tcp:7100"]
options:
  issuer: {type: node, roles: [abc-issuer], help: Whose key it trusts}
  disclose: {type: texts, default: []}
  disclose_first: {type: integer, default: 0, min: 0, help: Also ask for up to this many of the schema's first attributes}
  require: {type: texts, default: [], help: "Conditions such as role = staff"}
  pseudonym: {type: text, optional: true, help: "Ask for a pseudonym: from this hidden attribute under U-Prove, and `holder` under BBS"}
  accept_self_asserted: {type: flag, default: false, help: "Accept i2pa-blind, whose holders choose their own values"}
  skip: {type: texts, default: [], help: "Checks to leave out, for a control: nonces, proofs, revocations, expiry"}
  colludes: {type: flag, default: false, help: Hand every accepted showing to an attacker}
setup:
  - [secbed-credentials-lab, tls-key, "--file={state}/tls.key", "--public={public}"]
programs:
  verifier:
    command: [secbed-credentials-lab, verifier, "--key={peers}/{issuer}/issuer.json", "--name={node}", "--listen={address}:7100",
              "--disclose={disclose}", "--disclose-first={disclose_first}", "--require={require}",
              "--pseudonym={pseudonym}", "--accept-self-asserted={accept_self_asserted}", "--follow={issuer}:7100",
              "--keep={state}/revocations.json", "--tls-key={state}/tls.key", "--skip={skip}", "--colludes={colludes}"]
actions:
  refresh:
    summary: Fetch the revocation list now, besides every 10 s
    measures:
      revoked: {unit: count, last: revoked}
      done: {unit: count, count: revoked}
measures:
  accepted: {unit: count, increase: abc_accepted_total}
  refused_nonces: {unit: count, increase: 'abc_refused_total{reason="nonce"}'}
  refused_proofs: {unit: count, increase: 'abc_refused_total{reason="proof"}'}
  refused_expired: {unit: count, increase: 'abc_refused_total{reason="expired"}'}
  refused_stale: {unit: count, increase: 'abc_refused_total{reason="stale-list"}'}
deploy:
  only: {skip: [], colludes: false, disclose_first: 0}
  keys:
    verifier: {command: [secbed-abc, tls-key, "{state}/tls.key"], output: "{public}/fingerprint"}
  listens:
    - {name: verifier, port: 7101, transport: tcp, help: Holders}
  programs:
    verifier:
      command: [secbed-abc, verifier, "--key={peers}/{issuer}/issuer.json", "--name={node}", "--listen={address}:7101",
                "--tls-key={state}/tls.key", "--disclose={disclose}", "--require={require}", "--pseudonym={pseudonym}", --print-accepted,
                "{issuer.revocable?}--issuer={issuer@issuer}", "{issuer.revocable?}--revocations={state}/revocations.json"]
  notes:
    - say: Each accepted showing is a line of JSON in `./node logs`, for your own program to act on.
    - say: The clocks of issuer, holders and verifier must agree within 5 minutes.
