secbed: 1
summary: Issues attribute-based credentials from its own records
image: abc
speaks: ["credentials+tcp:7100"]
options:
  scheme: {type: choice, choices: [uprove, uprove-ristretto, i2pa, i2pa-blind, idemix, bbs]}
  attributes: {type: texts, default: [], help: "The schema, as NAME:text, NAME:integer or NAME:date"}
  records: {type: text, optional: true, help: "CSV with a column for each attribute, and nodes or a crowd's wallets in the column holder"}
  numbered:
    type: integer
    optional: true
    min: 1
    max: 50
    help: In place of attributes and records, give every holder this many of the paper's values
  revocable: {type: integer, optional: true, min: 1, max: 2000, help: "Room for holders to revoke, if the scheme can"}
  period: {type: duration, optional: true, help: "Each credential is good for one such period, by default 30 days"}
  list_lifetime: {type: duration, optional: true, help: "How long a verifier may go by a revocation list, by default a day"}
  colludes: {type: flag, default: false, help: Hand the messages of every issuance to an attacker}
setup:
  - [secbed-credentials-lab, keygen, "--dir={state}/issuer", "--public={public}", "--cache={sweep}/{node}", "--scheme={scheme}",
     "--attribute={attributes}", "--numbered={numbered}", "--revocable={revocable}", "--period={period}",
     "--list-lifetime={list_lifetime}"]
setup_deadline: 15min # Idemix searches for safe primes, perhaps under a CPU cap
programs:
  issuer:
    command: [secbed-credentials-lab, issuer, "--dir={state}/issuer", "--peers={peers}", "--listen={address}:7100",
              "--records={records}", "--numbered={numbered}", "--colludes={colludes}", "--list-lifetime={list_lifetime}"]
actions:
  revoke:
    summary: Stop issuing to a holder, and list its credential if the key can revoke
    options:
      holder: {type: node, roles: [abc-holder]}
    measures:
      listed: {unit: count, sum: listed}
      done: {unit: count, count: listed}
measures:
  issued: {unit: count, increase: abc_issued_total}
deploy:
  # Under i2pa-blind, holders choose their own values.
  only: {colludes: false, numbered: [], scheme: [uprove, uprove-ristretto, i2pa, idemix, bbs]}
  keys:
    issuer:
      command: [secbed-abc, issuer, init, "--dir={state}/issuer", "--scheme={scheme}", "--attribute={attributes}",
                "--revocable={revocable}", "--period={period}"]
      creates: "{state}/issuer/public.json"
    issuer-public: {command: [cat, "{state}/issuer/public.json"], output: "{public}/issuer.json"}
  config:
    records.csv:
      given: [records]
      text: |
        {% set table = records | table %}
        key,{{ table.columns | csv }}
        {% for row in table.rows if row.holder in nodes %}
        {{ public(row.holder, "wallet.pub") }},{{ row.values() | csv }}
        {% endfor %}
  configure:
    issuer: {given: [records], command: [secbed-abc, issuer, enrol, "--dir={state}/issuer", "{config}/records.csv"]}
  listens:
    - {name: issuer, port: 7100, transport: tcp, help: Holders and verifiers}
  programs:
    issuer:
      command: [secbed-abc, issuer, serve, "--dir={state}/issuer", "--listen={address}:7100", "--list-lifetime={list_lifetime}"]
  commands:
    enrol: {help: "Add or change holders, from a record file in the folder of files", arguments: [FILE], command: [secbed-abc, issuer, enrol, "--dir={state}/issuer", "{FILE}"]}
    holders: {help: List the holders, command: [secbed-abc, issuer, list, "--dir={state}/issuer"]}
    revoke: {help: Stop issuing to a holder for good, arguments: [HOLDER], command: [secbed-abc, issuer, revoke, "--dir={state}/issuer", "{HOLDER}"]}
    revocations: {given: [revocable], help: Print the revocation list, command: [secbed-abc, issuer, revocations, "--dir={state}/issuer", "--list-lifetime={list_lifetime}"]}
