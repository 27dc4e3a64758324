secbed: 1
title: Credentials across the NORDUnet of 1989
description: >
  A badge in Reykjavik gets a credential from Trondheim and shows it in Helsinki, three hops away. At these
  rates a scheme's bytes count for more than its arithmetic. The map and rates are from the Internet Topology Zoo
  (Knight and others, CC BY 4.0), and delays are great-circle distances at 200 km a millisecond.
params: {scheme: bbs, showings: 5, iceland: 9600bit, mainland: 64kbit}
sweep: {scheme: [uprove, idemix, bbs]}
short: {scheme: uprove, showings: 1, iceland: 96kbit, mainland: 640kbit}
routing: shortest-path
nodes:
  stockholm: {role: router}
  copenhagen: {role: router}
  trondheim:
    role: abc-issuer
    with:
      scheme: $scheme
      attributes: ["name:text", "role:text"]
      records: |
        holder,name,role
        reykjavik,Ada,staff
  reykjavik: {role: abc-holder}
  helsinki:
    role: abc-verifier
    with: {issuer: trondheim, require: [role = staff]}
links:
  - {between: [trondheim, stockholm], rate: $mainland, delay: 3.1ms}
  - {between: [helsinki, stockholm], rate: $mainland, delay: 2ms}
  - {between: [copenhagen, stockholm], rate: $mainland, delay: 2.6ms}
  - {between: [reykjavik, copenhagen], rate: $iceland, delay: 10.5ms}
timeline:
  - {at: 0s, node: reykjavik, do: get, with: {from: trondheim, tokens: $showings}, as: issuance, say: The badge gets its credential}
  - {at: 0s, until: issuance.done == 1, within: 5min}
  - {at: 1s, link: [trondheim, stockholm], set: {state: down}, say: The issuer is cut off}
  - {at: 1s, node: reykjavik, do: show, with: {to: helsinki, count: $showings}, as: entry, say: The badge shows its role}
expect:
  - {that: entry.accepted == 100%, say: Helsinki accepts the badge without the issuer}
  - {that: helsinki.accepted == $showings, say: Helsinki's own count agrees with the badge's}
figures:
  - {name: showing, kind: bars, x: scheme, y: entry.time, ylabel: Time for one showing}
tables:
  - {title: Cost, measures: [issuance.time, issuance.bytes, entry.time, entry.proof_bytes, reykjavik.sent_bytes]}
