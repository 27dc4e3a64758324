secbed: 1
summary: The private key generator of moderated messaging, or with a baseline scheme its certificate authority
include: [ndn-forwarder]
options:
  identity: {type: text, default: /authorities/Main, help: The name under which it answers}
  prefix: {type: text, default: /, help: The identities that it is trusted for}
  scheme:
    type: choice
    choices: [ibas, rsa-1024-insecure, rsa-2048, rsa-3072, rsa-4096, ecdsa-p256, ecdsa-p384, ecdsa-p521, ed25519]
    default: ibas
  admits: {type: nodes, help: The peers whose enrolment secrets it knows}
  defences: {type: flag, default: true, help: Without them it gives anyone any key}
announces: ["ndn:{identity}"]
setup:
  - [secbed-moderation, authority, init, "{identity}", "--dir={state}", "--prefix={prefix}", "--scheme={scheme}", "--anchor={public}/anchor.json"]
programs:
  authority:
    command:
      - secbed-moderation-lab
      - authority
      - serve
      - --dir={state}
      - --socket={run}/nfd.sock
      - --admit={peers}/{admits}/card.json
      - --defences={defences}
actions:
  revoke:
    summary: Make an identity's keys useless, through the signed list or by a new epoch
    options:
      identity: {type: text}
      by: {type: choice, choices: [list, epoch], default: list}
  rotate:
    summary: Begin a new epoch, for which every peer gets new keys
measures:
  extracted: {unit: count, increase: secbed_moderation_extracted_total}
  not_admitted: {unit: count, increase: 'secbed_moderation_refused_total{reason="not_admitted"}'}
deploy:
  only:
    defences: true
    scheme: [ibas, rsa-2048, rsa-3072, rsa-4096, ecdsa-p256, ecdsa-p384, ecdsa-p521, ed25519]
  env: {SECBED_MODERATION_DIR: "{state}/moderation"}
  keys:
    authority:
      command: [secbed-moderation, authority, init, "{identity}", "--prefix={prefix}", "--scheme={scheme}", "--anchor={public}/anchor.json"]
      creates: "{public}/anchor.json"
  configure:
    authority: {given: [admits], command: [secbed-moderation, authority, admit, "{peers}/{admits}/card.json"]}
  programs:
    authority: {command: [secbed-moderation, authority, serve]}
  commands:
    admit: {help: "Admit another peer's card, from the folder of files", arguments: [CARD], command: [secbed-moderation, authority, admit, "{CARD}"]}
    revoke: {help: Make an identity's keys useless, arguments: [IDENTITY], command: [secbed-moderation, authority, revoke, "{IDENTITY}"]}
    rotate: {help: Begin a new epoch, command: [secbed-moderation, authority, rotate]}
