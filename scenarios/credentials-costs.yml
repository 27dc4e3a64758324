secbed: 1
title: What a credential costs to issue and to show
description: >
  One holder gets credentials and shows them, one after another, over the network. The last phase
  makes every showing look new to the verifier, and counts the issuances that this takes.
params: {scheme: bbs, attributes: 10, disclosed: 1, runs: 100, renew: true, cpus: null, memory: null}
sweep:
  scheme: [uprove, uprove-ristretto, i2pa, i2pa-blind, idemix, bbs]
  attributes: [1, 5, 10]
short: {scheme: i2pa, attributes: 5, runs: 20}
under_test: [issuer, verifier, holder]
nodes:
  issuer: {role: abc-issuer, with: {scheme: $scheme, numbered: $attributes}, cpus: $cpus, memory: $memory}
  verifier:
    role: abc-verifier
    with: {issuer: issuer, disclose_first: $disclosed, accept_self_asserted: true}
    cpus: $cpus
    memory: $memory
  holder: {role: abc-holder, cpus: $cpus, memory: $memory}
links:
  - {star: [issuer, verifier], hub: holder}
timeline:
  - {at: 0s, node: holder, do: get, with: {from: issuer, count: $runs}, as: issue}
  - {at: 0s, until: issue.done == 1, within: 1h}
  - {at: 0s, node: holder, do: show, with: {to: verifier, count: $runs}, as: show}
  - {at: 0s, until: show.done == 1, within: 1h}
  - {at: 0s, node: holder, do: show, with: {to: verifier, count: $runs, renew: issuer}, as: unlinked, when: {renew: true}}
expect:
  - show.accepted == 100%
  - {that: unlinked.accepted == 100%, when: {renew: true}}
tables:
  - name: costs
    title: CPU time and bytes
    measures: [issue.issuer_cpu, issue.holder_cpu, show.holder_cpu, show.verifier_cpu, show.bytes, unlinked.cpu]
    labels: {issue.issuer_cpu: "Issuance, issuer", issue.holder_cpu: "Issuance, holder", show.holder_cpu: "Showing, holder",
             show.verifier_cpu: "Showing, verifier", show.bytes: "Showing, bytes", unlinked.cpu: "Unlinkable showing, all parties",
             scheme: Scheme, attributes: Attributes}
  - title: "Figure 4: the issuer's memory"
    measures: [issue.issuer_memory_min, issue.issuer_memory, issue.issuer_memory_max]
  - title: "Figure 5: the holder's memory at issuance"
    measures: [issue.holder_memory_min, issue.holder_memory, issue.holder_memory_max]
  - title: "Figure 6: the verifier's memory"
    measures: [show.verifier_memory_min, show.verifier_memory, show.verifier_memory_max]
  - title: "Figure 7: time to issue"
    measures: [issue.time_min, issue.time, issue.time_max]
  - title: "Figure 8: time to show and verify"
    measures: [show.time_min, show.time, show.time_max]
  - title: CPU time to issue
    measures: [issue.issuer_cpu_min, issue.issuer_cpu, issue.issuer_cpu_max,
               issue.holder_cpu_min, issue.holder_cpu, issue.holder_cpu_max]
  - title: CPU time to show and verify
    measures: [show.verifier_cpu_min, show.verifier_cpu, show.verifier_cpu_max,
               show.holder_cpu_min, show.holder_cpu, show.holder_cpu_max]
  - title: Time held back by the CPU cap
    measures: [issuer.throttled_time, holder.throttled_time, verifier.throttled_time]
  - title: Bytes on the wire
    measures: [issue.bytes, show.bytes, show.proof_bytes]
  - title: "Randomisation: a showing, and one that verifiers cannot link"
    measures: [show.cpu, unlinked.cpu, show.bytes, unlinked.bytes]
notes:
  - say: Memory is the resident size of one program that holds every scheme, so most of it is the same for all.
  - say: Times leave out the wait with which a deployed wallet hides how long it has worked.
  - say: Each exchange includes a TLS handshake, and each credential one more attribute, its period.
  - say: I2PA here is a reconstruction, not its authors' design, and its showings are linkable.
    when: {scheme: [i2pa, i2pa-blind]}
  - say: Idemix has a 2,048-bit modulus here, and 1,024 bits in the paper.
    when: {scheme: idemix}
figures:
  - {name: issuing, x: attributes, y: issue.cpu, by: scheme, xlabel: Attributes, ylabel: CPU time to issue, yscale: log}
  - {name: verifying, x: attributes, y: show.verifier_cpu, by: scheme, xlabel: Attributes, ylabel: CPU time to verify, yscale: log}
  - {name: issuer-memory, x: attributes, y: issue.issuer_memory, by: scheme, xlabel: Attributes, ylabel: Issuer's memory}
  - {name: holder-memory, x: attributes, y: issue.holder_memory, by: scheme, xlabel: Attributes, ylabel: Holder's memory}
  - {name: verifier-memory, x: attributes, y: show.verifier_memory, by: scheme, xlabel: Attributes, ylabel: Verifier's memory}
