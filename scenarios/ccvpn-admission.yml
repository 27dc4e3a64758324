secbed: 1
title: A medic's credential admits her gateway to a hospital
description: >-
  The hospital's gateway knows no other gateway's key. It admits whoever proves the role of medic, and learns no name.
  Mallory, a driver, shows her own role, claims the medic's, sends sealed boxes, and relays what the medic showed to
  Mallory's gateway. Each variant takes one defence away.
params: {without: nothing, scheme: bbs, patience: 3s}
sweep: {without: [nothing, policy, proofs, box-refusal, binding]}
short: {without: nothing}
nodes:
  agency:
    role: abc-issuer
    with:
      scheme: $scheme
      attributes: ["name:text", "role:text"]
      records: |
        holder,name,role
        medic,Ada,medic
        mallory,Mallory,driver
  tablet: {role: ccvpn-consumer}
  medic:
    role: ccvpn-holder
    with: {inside: [tablet], tunnels_to: [hospital, mallory], issuer: agency, shows: [role = medic], without: $without}
  router: {role: ccvpn-router}
  mallory: {role: ccvpn-intruder}
  hospital:
    role: ccvpn-gateway
    with: {inside: [records], issuer: agency, admits: [role = medic], without: $without}
  records: {role: ccvpn-producer, with: {document: 100kB}}
links:
  - {between: [tablet, medic]}
  - {star: [medic, mallory, hospital], hub: router, delay: 5ms}
  - {between: [hospital, records]}
  - {star: [medic, mallory], hub: agency}
timeline:
  - {at: 0s, node: [medic, mallory], do: get, with: {from: agency}, as: issuance, say: The agency certifies a medic and a driver}
  - {at: 0s, until: issuance.done == 2, within: 60s}
  - {at: 0.5s, node: tablet, do: fetch, with: &fetch {from: records, tries: 200}, as: reading, say: The medic proves her role and reads a record}
  - {at: 0.5s, until: reading.time > 0s, within: 90s}
  - {at: 1s, node: mallory, do: claim, with: {to: hospital, from: records, issuer: agency, attribute: role}, as: driver, say: Mallory shows that she is a driver}
  - {at: 1s, node: mallory, do: claim, with: {to: hospital, from: records, issuer: agency, attribute: role, value: medic}, as: bluff, say: She claims to be a medic}
  - {at: 1s, node: mallory, do: seal, with: {to: hospital, from: records, timeout: $patience}, as: boxes, say: She sends sealed boxes}
  - {at: 1s, node: mallory, do: relay, with: {to: hospital, from: records}, as: relay, say: She relays the medic's presentation}
  - {at: 1s, until: driver.done == 1, within: 90s}
  - {at: 1s, until: bluff.done == 1, within: 90s}
  - {at: 1s, until: boxes.done == 1, within: 90s}
  - {at: 1s, until: relay.done == 1, within: 90s}
  - {at: 2.5s, node: hospital, do: restart, say: The hospital's gateway restarts and forgets whom it admitted}
  - {at: 3s, node: tablet, do: load, with: {from: [records], rate: 400kbit, for: 1s, tries: 50}, as: later, say: The medic proves her role again}
expect:
  - reading.intact == 100%
  - later.delivered == 100%
  # Once before the restart, and once after it.
  - hospital.admitted >= 2
  - relay.captured == 100%
  - {that: driver.refused == 100%, when: {without: [nothing, proofs, box-refusal, binding]}}
  - {that: driver.fetched == 100%, when: {without: policy}}
  - {that: bluff.refused == 100%, when: {without: [nothing, policy, box-refusal, binding]}}
  - {that: bluff.fetched == 100%, when: {without: proofs}}
  - {that: boxes.fetched == 0%, when: &refusing {without: [nothing, policy, proofs, binding]}}
  - {that: hospital.sealed_boxes > 0, when: *refusing}
  - {that: boxes.fetched == 100%, when: {without: box-refusal}}
  - {that: relay.refused == 100%, when: {without: [nothing, policy, box-refusal]}}
  - {that: relay.fetched == 100%, when: {without: [proofs, binding]}}
tables:
  - title: Who got a private object
    measures: [reading.intact, driver.fetched, bluff.fetched, boxes.fetched, relay.fetched]
