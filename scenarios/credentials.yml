secbed: 1
title: A credential opens a door while its issuer is offline
description: >
  A badge gets a credential with a name, a role and a date of birth. The issuer then stops.
  The badge opens a door by showing its role alone.
params: {scheme: bbs, showings: 20}
sweep: {scheme: [uprove, uprove-ristretto, i2pa, i2pa-blind, idemix, bbs]}
short: {scheme: uprove, showings: 5}
nodes:
  issuer:
    role: abc-issuer
    with:
      scheme: $scheme
      attributes: ["name:text", "role:text", "born:date"]
      records: |
        holder,name,role,born
        badge,Ada,staff,1960-02-29
  badge: {role: abc-holder}
  door:
    role: abc-verifier
    with: {issuer: issuer, require: [role = staff], accept_self_asserted: true}
links:
  - {mesh: [issuer, badge, door], delay: 2ms}
timeline:
  - {at: 1s, node: badge, do: get, with: {from: issuer, tokens: $showings}, as: issuance, say: The badge gets its credential}
  - {at: 1s, until: issuance.done == 1, within: 60s}
  - {at: 2s, node: issuer, do: kill, say: The issuer goes offline}
  - {at: 3s, node: badge, do: show, with: {to: door, count: $showings}, as: entry, say: The badge shows only its role}
expect:
  - entry.accepted == 100%
  - door.accepted == $showings
tables:
  - title: Cost
    measures: [issuance.time, issuance.bytes, entry.time, entry.holder_cpu, entry.verifier_cpu, entry.proof_bytes]
notes:
  - say: I2PA here is a reconstruction, not its authors' design, and its showings are linkable.
    when: {scheme: [i2pa, i2pa-blind]}
  - say: Idemix has a 2,048-bit modulus here, and 1,024 bits in the paper.
    when: {scheme: idemix}
  - say: Holders choose their own values in this mode. The door accepts it only because it is told to.
    when: {scheme: i2pa-blind}
