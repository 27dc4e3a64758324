secbed: 1
title: Forging and replaying credentials
description: >
  A device shows its role at a door and a shop, which hand Mallory their transcripts. Mallory then attacks
  the door. Each attack also runs against a verifier that lacks the defence, where it must succeed.
params: {scheme: bbs}
sweep: {scheme: [uprove, uprove-ristretto, i2pa, i2pa-blind, idemix, bbs]}
short: {scheme: uprove-ristretto}
under_test: [issuer, rogue, door, shop, gate, credulous, office, turnstile, lenient, outpost, trusting, device, mallory]
nodes:
  issuer:
    role: abc-issuer
    with:
      scheme: $scheme
      attributes: &schema ["name:text", "role:text"]
      records: |
        holder,name,role
        device,Ada,staff
        mallory,Mallory,staff
      revocable: 8
  rogue: # certifies anything, but the door does not trust it
    role: abc-issuer
    with: {scheme: $scheme, attributes: *schema, records: &admin "holder,name,role\nmallory,Mallory,admin", revocable: 8,
           list_lifetime: 1s}
  office: # its passes expire within seconds
    role: abc-issuer
    with: {scheme: $scheme, attributes: *schema, records: *admin, period: 2s}
  door: {role: abc-verifier, with: {issuer: issuer, disclose: [role], accept_self_asserted: true, colludes: true}}
  gate: {role: abc-verifier, with: {issuer: issuer, disclose: [role]}}
  shop:
    role: abc-verifier
    with: {issuer: issuer, disclose: [role], accept_self_asserted: true, colludes: true, skip: [nonces, revocations]}
  credulous: {role: abc-verifier, with: {issuer: issuer, disclose: [role], colludes: true, skip: [proofs, revocations]}}
  turnstile: {role: abc-verifier, with: {issuer: office, accept_self_asserted: true}}
  lenient: {role: abc-verifier, with: {issuer: office, accept_self_asserted: true, skip: [expiry]}}
  # These two trust the rogue, and are cut off from its revocations.
  outpost: {role: abc-verifier, with: {issuer: rogue, accept_self_asserted: true}}
  trusting: {role: abc-verifier, with: {issuer: rogue, accept_self_asserted: true, skip: [revocations]}}
  device: {role: abc-holder}
  mallory: {role: abc-attacker}
links:
  - {star: [issuer, door, shop], hub: mallory}
  - {star: [rogue, gate, credulous], hub: mallory}
  - {star: [office, turnstile, lenient, outpost, trusting], hub: mallory}
  - {star: [door, gate], hub: issuer}
  - {star: [issuer, door, shop, credulous], hub: device}
timeline:
  - {at: 0s, node: device, do: get, with: {from: issuer, tokens: 14}, as: issuance}
  - {at: 0s, node: mallory, do: get, with: {from: issuer}, as: infiltration}
  - {at: 0s, node: mallory, do: get, with: {from: rogue}, as: purchase}
  - {at: 0s, node: mallory, do: get, with: {from: office}, as: pass}
  - {at: 0s, until: pass.done == 1, within: 5min}
  - {at: 0s, until: issuance.done == 1, within: 5min}
  - {at: 0s, until: infiltration.done == 1, within: 5min}
  - {at: 0s, until: purchase.done == 1, within: 5min}

  - {at: 0s, node: device, do: show, with: {to: door, count: 4}, as: entry, say: The device goes about its day}
  - {at: 0s, node: device, do: show, with: {to: shop, count: 4}, as: shopping}
  - {at: 0s, node: device, do: show, with: {to: credulous, count: 4}, as: visit}
  - {at: 0s, until: entry.done == 1, within: 5min}
  - {at: 0s, until: shopping.done == 1, within: 5min}
  - {at: 0s, until: visit.done == 1, within: 5min}

  - {at: 0s, node: mallory, do: replay, with: {to: door}, as: replayed, say: Mallory attacks}
  - {at: 0s, node: mallory, do: replay, with: {to: shop}, as: replayed_control}
  - {at: 0s, node: mallory, do: replay, with: {to: credulous}, as: renewed_control}
  - {at: 0s, node: mallory, do: alter, with: {to: door, from: issuer, attribute: role, value: admin}, as: altered}
  - {at: 0s, node: mallory, do: alter, with: {to: credulous, from: issuer, attribute: role, value: admin}, as: altered_control}
  - {at: 0s, node: mallory, do: intrude, with: {to: door, from: rogue}, as: foreign}
  - {at: 0s, node: mallory, do: intrude, with: {to: credulous, from: rogue}, as: foreign_control}
  - {at: 0s, node: mallory, do: assert, with: {to: door, from: issuer, attribute: role, value: admin}, as: asserted}
  - {at: 0s, until: asserted.done == 1, within: 1min}
  - {at: 0s, node: mallory, do: assert, with: {to: gate, from: issuer, attribute: role, value: admin}, as: asserted_by_default}
  - {at: 0s, until: asserted_by_default.done == 1, within: 1min}
  - {at: 0s, until: altered.done == 1, within: 1min}

  - {at: 0s, node: issuer, do: revoke, with: {holder: mallory}, as: revocation, say: Mallory is revoked}
  - {at: 0s, until: revocation.done == 1, within: 1min}
  - {at: 0s, node: door, do: refresh, as: update}
  - {at: 0s, until: update.done == 1, within: 1min}
  - {at: 0s, node: mallory, do: intrude, with: {to: door, from: issuer}, as: revoked}
  - {at: 0s, node: mallory, do: intrude, with: {to: shop, from: issuer}, as: revoked_control}
  - {at: 0s, node: device, do: show, with: {to: door, count: 2}, as: honest}

  - {at: 0s, node: rogue, do: revoke, with: {holder: mallory}}
  - {at: 3s, node: mallory, do: intrude, with: {to: outpost, from: rogue}, as: silenced, say: Mallory tries what has expired}
  - {at: 3s, node: mallory, do: intrude, with: {to: trusting, from: rogue}, as: silenced_control}
  - {at: 3s, node: mallory, do: intrude, with: {to: turnstile, from: office}, as: expired}
  - {at: 3s, node: mallory, do: intrude, with: {to: lenient, from: office}, as: expired_control}
expect:
  - entry.accepted == 100%
  - honest.accepted == 100%
  - replayed.accepted == 0
  - replayed.renewed == 0
  - replayed_control.accepted == 100%
  - renewed_control.renewed == 100%
  - altered.accepted == 0
  - altered_control.accepted == 100%
  - foreign.accepted == 0
  - foreign_control.accepted == 100%
  - {that: asserted.signed == 0, when: {scheme: [uprove, uprove-ristretto, i2pa, idemix, bbs]}}
  - {that: asserted.accepted == 100%, when: {scheme: i2pa-blind}}
  - {that: asserted_by_default.signed == 100%, when: {scheme: i2pa-blind}}
  - {that: asserted_by_default.accepted == 0, when: {scheme: i2pa-blind}}
  - {that: revoked.accepted == 0, when: {scheme: idemix}}
  - {that: revoked_control.accepted == 100%, when: {scheme: idemix}}
  - {that: silenced.accepted == 0, when: {scheme: idemix}}
  - {that: outpost.refused_stale > 0, when: {scheme: idemix}}
  - {that: silenced_control.accepted == 100%, when: {scheme: idemix}}
  - expired.accepted == 0
  - turnstile.refused_expired > 0
  - expired_control.accepted == 100%
tables:
  - title: Attacks that opened the door
    measures: [replayed.accepted, altered.accepted, foreign.accepted, asserted.accepted, revoked.accepted,
               silenced.accepted, expired.accepted]
    labels: {replayed.accepted: Replay, altered.accepted: Altered value, foreign.accepted: Foreign issuer,
             asserted.accepted: Own value, revoked.accepted: Revoked, silenced.accepted: Issuer cut off,
             expired.accepted: Expired, scheme: Scheme}
notes:
  - say: I2PA here is a reconstruction, not its authors' design, and its showings are linkable.
    when: {scheme: [i2pa, i2pa-blind]}
  - say: Idemix has a 2,048-bit modulus here, and 1,024 bits in the paper.
    when: {scheme: idemix}
  - say: This scheme has no revocation, so a revoked holder's credential opens the door until it expires.
    when: {scheme: [uprove, uprove-ristretto, i2pa, i2pa-blind, bbs]}
