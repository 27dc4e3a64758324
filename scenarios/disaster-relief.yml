secbed: 1
title: Disaster relief
description: >-
  An earthquake cuts a shelter off. Its moderator vouches for the families' messages, and a courier carries them to the
  city in forward-secure bundles. A medic reads them, and an anonymous credential admits her to the hospital's records.
  Maps spread by network coding. A forger, a thief, an eavesdropper, an impostor and a polluter all try. With the
  defences on, they fail.
params:
  signatures: true        # or false
  city_keys: puncturable  # or rsa
  vpn_without: nothing    # or tunnel, binding or box-refusal
  coding: secure          # or unsigned
  speed: 1
  patience: 45s
  download: 60s
  listening: 5min
  luring: 20s
  lifetime: 10min
  resend: 4min
  maps: 2MiB
  block: 64KiB
# Ten times as fast, but with time to wait for a slow host.
short: {speed: 10, patience: 15min, download: 15min, listening: 1h, luring: 90s, lifetime: 1h, resend: 1h, maps: 512KiB, block: 16KiB}
time_scale: $speed
nodes:
  authority: {role: ndn-key-generator, with: {admits: [family, school, shelter, forger, medic]}}
  family:
    role: relief-family
    with: {identity: /town/family, authority: authority, tracker: school, coding: $coding}
  school:
    role: relief-school
    with: {identity: /town/school, authority: authority, tracker: school, coding: $coding, size: $maps, block: $block}
  shelter:
    role: relief-shelter
    with:
      identity: /relief/shelter
      authority: authority
      moderates: [safety, notices]
      policy: hold
      allows: [/town/family]
      defences: $signatures
      exports: safety
      mirror: city
      interval: 2min
      max_delay: $lifetime
      lifetime: $lifetime
      resend: $resend
      tracker: school
      coding: $coding
  forger: {role: ndn-forger, with: {authority: authority}}
  courier: {role: dtn, with: {scheme: none}}
  thief: {role: dtn-thief, with: {scheme: none}}
  city: {role: relief-city, with: {of: shelter, scheme: $city_keys, interval: 2min, max_delay: $lifetime}}
  medic:
    role: relief-medic
    with: {identity: /city/medic, authority: authority, moderates: [inbox], defences: $signatures}
  agency:
    role: abc-issuer
    with:
      scheme: bbs
      attributes: ["name:text", "role:text"]
      records: |
        holder,name,role
        ambulance,Carol,medic
  ambulance:
    role: ccvpn-holder
    with: {inside: [medic], tunnels_to: [hospital, impostor], issuer: agency, shows: &medic [role = medic], rekey: 1min, without: $vpn_without}
  eavesdropper: {role: ccvpn-attacker}
  impostor: {role: ccvpn-intruder}
  hospital: {role: ccvpn-gateway, with: {inside: [records], issuer: agency, admits: *medic, without: $vpn_without}}
  records: {role: ccvpn-producer, with: {document: 100kB}}
  drone: {role: torrent-secure, uplink: 1mbit, with: {tracker: school, coding: $coding, holds: $maps}}
  polluter: {role: torrent-secure, uplink: 1mbit, with: {tracker: school, holds: $maps, pollute: noise}}
links:
  - {mesh: [family, school, shelter], rate: 4mbit, queue: 256kB}
  - {between: [forger, shelter]}
  - {line: [shelter, authority, city, medic]}
  - {between: [shelter, courier], rate: 1mbit}
  - {between: [courier, thief], rate: 1mbit, state: down}
  - {between: [thief, city]}
  - {line: [medic, ambulance, eavesdropper, hospital, records]}
  - {between: [agency, ambulance]}
  - {between: [impostor, eavesdropper]}
  - {star: [school, shelter], hub: drone, rate: 4mbit, queue: 256kB, state: down}
  - {star: [school, shelter], hub: polluter, rate: 4mbit, queue: 256kB}
timeline:
  # 1. Moderated messaging, with no authority in reach
  - at: 0s
    node: medic
    do: follow
    with: {group: &safety /relief/shelter/safety, awaiting: safe and well, count: 6, matching: FORGED, for: $listening}
    as: news
    say: A quiet morning. The authority has handed out keys, and the agency gives the medic a credential
  - {at: 0s, node: ambulance, do: get, with: {from: agency, ahead: true}, as: credential}
  - {at: 2s, node: family, do: post, with: {group: &inbox /city/medic/inbox, text: Good morning, timeout: 30s}, as: before}
  - {at: 8s, until: before.sent == 1, within: $patience}
  - {at: 8s, until: credential.done == 1, within: $patience}
  - {at: 8s, link: [agency, ambulance], set: {state: down}}
  - {at: 8s, link: [shelter, authority], set: {state: down}, say: An earthquake cuts the shelter off. The authority and the agency are out of reach}
  - {at: 11s, node: family, do: post, with: {group: *inbox, text: "Can you hear us?", timeout: 1s}, as: cut_off}
  - {at: 16s, until: cut_off.sent == 1, within: $patience}
  - at: 16s
    node: family
    do: post
    with: {group: *safety, text: We are safe and well, rate: 1/s, for: 5s, timeout: 30s}
    as: families
    say: The family tells the shelter that all five are safe. A name is a public key, so the shelter's moderator can check and countersign with nobody to ask
  - at: 25s
    node: forger
    do: forge
    with: {group: *safety, victim: /town/family, rate: 2/s, for: 6s, timeout: 30s}
    as: forging
    say: The forger posts "leave the shelter" in the family's name
  - {at: 34s, until: families.sent == 5, within: $patience}
  - {at: 34s, until: forging.sent == 12, within: $patience}
  - at: 34s
    node: school
    do: post
    with: {group: *safety, text: "We are safe and well at the school, but one of us needs insulin", timeout: 30s}
    as: request
    say: The school writes that someone needs insulin. The shelter's moderator does not know the sender, and holds the message for a person to read
  - {at: 44s, until: request.sent == 1, within: $patience}
  - {at: 44s, node: shelter, do: review, say: A volunteer at the shelter approves it. Each moderated packet leaves in a bundle that is sealed for the city}

  # 2. NDN over DTN
  - {at: 51s, until: shelter.exported >= 6, within: $patience}
  - {at: 51s, until: courier.received >= shelter.bundles, within: $patience}
  - {at: 51s, link: [shelter, courier], set: {state: down}, say: The courier sets out for the city with the bundles}
  - {at: 58s, link: [courier, thief], set: {state: up}, say: "The courier arrives, and the thief at the city's gate copies every bundle"}
  - {at: 64s, until: news.awaited >= 6, within: $patience}
  - {at: 64s, say: "The city serves the packets over NDN. With signature checks on, the medic verifies both their authors and the shelter's moderator"}
  - {at: 72s, until: city.mirrored >= 6, within: $patience}
  - {at: 72s, link: [courier, thief], set: {state: down}}
  - {at: 72s, node: city, do: kill, with: {program: daemon}, say: The thief seizes the secret keys of the city's DTN node}
  - {at: 72s, node: thief, do: steal, as: theft}
  - {at: 72s, node: city, do: surrender, with: {to: thief}}
  - {at: 78s, until: theft.stolen > 0B, within: $patience}
  - {at: 78s, node: city, do: restart, with: {program: daemon}}
  - at: 78s
    node: thief
    do: read
    with: {service: ndn}
    as: loot
    say: The thief tries them on the copies. With forward secrecy on, the key has forgotten every bundle that it opened. With it off, they all open
  - {at: 84s, link: [shelter, courier], set: {state: up}}

  # 3. Admission by credential
  - {at: 87s, node: eavesdropper, do: watch, with: {secret: records}, as: recording}
  - {at: 88s, until: recording.begun == 1, within: $patience}
  - at: 88s
    node: medic
    do: fetch
    with: {from: records, tries: 200}
    as: record
    say: The medic needs the patient's record. With the tunnel on, her ambulance first proves "role = medic" to the hospital, without her name
  - {at: 96s, until: record.time > 0s, within: $patience}
  - at: 96s
    node: medic
    do: load
    with: {from: [records], size: 1kB, rate: 80kbit, for: 10s, tries: 50}
    as: scans
    say: The eavesdropper routes all of it, and searches the packets for the names that the medic asks for
  - {at: 106s, node: eavesdropper, do: study, as: spying}
  - at: 106s
    node: impostor
    do: relay
    with: {to: hospital, from: records, timeout: $luring}
    as: relaying
    say: The impostor poses as a second hospital, to catch a proof from the ambulance and relay it to the real one
  - {at: 112s, node: impostor, do: seal, with: {to: hospital, from: records, timeout: 3s}, as: boxes, say: "The impostor tries sealed boxes, which need no handshake"}

  # 4. Secure network coding
  - {at: 118s, link: &overhead [drone, school], set: {state: up}, say: The drone passes over the school and the shelter with maps of the safe roads}
  - {at: 118s, link: &nearby [drone, shelter], set: {state: up}}
  - {at: 118s, node: drone, do: seed, with: {copies: 0.6, for: $patience}, as: first_pass}
  - {at: 118s, node: polluter, do: seed}
  - {at: 120s, node: [shelter, school, family], do: get, with: {for: $download, stay: true, polluters: [polluter]}, as: maps}
  - {at: 125s, say: "The polluter offers spoilt blocks too. With signed coding on, a bad one gives its sender away. With it off, they spoil the maps"}
  - {at: 134s, until: first_pass.stayed > 0s, within: $patience}
  - {at: 134s, link: *overhead, set: {state: down}, say: The drone is gone with the job half done. The school and the shelter trade mixtures of what they caught}
  - {at: 134s, link: *nearby, set: {state: down}}
  - {at: 144s, link: *overhead, set: {state: up}, say: "The drone is back, and any new mixture helps. The family never hears it, and downloads from the school and the shelter"}
  - {at: 144s, link: *nearby, set: {state: up}}
  - {at: 144s, node: drone, do: seed}
  - {at: 158s, until: maps.done == 3, within: $download}
  - {at: 158s, node: [drone, polluter, shelter, school, family], do: leave}

  - {at: 162s, link: [courier, thief], set: {state: up}, say: The road is cleared. The shelter has the city's word that every message arrived}
  - {at: 162s, link: [shelter, authority], set: {state: up}}
  - {at: 162s, link: [agency, ambulance], set: {state: up}}
  - {at: 170s, until: shelter.confirmed >= 6, within: $patience}
controls:
  - {label: Signature checks, switch: signatures}
  - {label: Forward secrecy, switch: city_keys, on: puncturable, off: rsa}
  - {label: Tunnel, switch: vpn_without, on: nothing, off: tunnel}
  - {label: Signed coding, switch: coding, on: secure, off: unsigned}
  - {label: Post as the school, node: school, do: post, with: {group: &notices /relief/shelter/notices, text: We have water}, field: text, reply: held}
  - {label: Approve at the shelter, node: shelter, do: review, with: {quote: true}, reply: approved}
  - {label: Read as the family, node: family, do: follow, with: {group: *notices, quote: true, for: 3s}, reply: delivered}
picture:
  attackers: [forger, thief, eavesdropper, impostor, polluter]
  places: {family: [0, 1.2], school: [1, 0], shelter: [1, 2.4], drone: [1.8, 1.1], polluter: [3, 0.6], forger: [0, 3.6],
           authority: [3, 2.4], courier: [2.2, 3.6], thief: [3.6, 3.6], city: [4.6, 2.4], medic: [5.2, 3.6],
           ambulance: [6.6, 2.9], agency: [7.6, 3.6], eavesdropper: [6.6, 1.5], impostor: [5.2, 1.2], hospital: [6.6, 0],
           records: [4.8, 0]}
soak:
  load:
    - {node: family, do: post, with: {group: *notices}, as: posted}
    # Towards the shelter, since each bundle for the city adds to the key that the thief searches piece by piece.
    - {node: city, do: send, with: {to: shelter, size: 100B, lifetime: $lifetime}, as: sent}
    - {node: family, do: resume-download, as: resumed}
  between: # an uncollected message lasts only as long as its bundle
    - {node: shelter, do: collect, with: {bundles: 2000, for: 10s}, as: collected}
  audit:
    - {node: school, do: follow, with: {group: *notices, for: 1min}, as: read}
  ledgers:
    - {of: message, acknowledged: posted, delivered: read}
    - {of: bundle, acknowledged: sent, delivered: collected}
  expect: [resumed.lost == 0, resumed.correct == 100%]
expect:
  - {that: before.accepted == 1, say: "Before the earthquake, the family reaches the city"}
  - {that: cut_off.accepted == 0, say: "After the earthquake, nothing gets through"}
  - {that: families.accepted == 5, say: The shelter signs the family's five messages}
  - {that: forging.refused == 12, when: {signatures: true}, say: Every forged post is refused}
  - {that: request.held == 1, say: The school's message is held for approval}

  - {that: news.awaited >= 6, say: All six messages reach the medic}
  - {that: news.duplicates == 0, when: {signatures: true}, say: No message comes twice}
  - {that: news.signers == 2, say: Each message verifies under its author and the shelter}
  - {that: news.matched == 0, when: {signatures: true}, say: The medic reads no forgery}
  - {that: news.matched > 0, when: {signatures: false}, say: "With no checks, the medic reads the forgeries"}
  - {that: loot.recorded > 0, say: The thief has copied the bundles}
  - {that: loot.read == 0, when: {city_keys: puncturable}, say: The stolen keys open no delivered bundle}
  - {that: loot.still_open > 0, when: {city_keys: puncturable}, say: Punctures protect bundles whose interval is still open}
  - {that: loot.read == loot.recorded, when: {city_keys: rsa}, say: "With RSA, the stolen key opens every bundle"}

  - {that: hospital.admitted > 0, when: &tunnel {vpn_without: [nothing, binding, box-refusal]}, say: The hospital admits a nameless medic}
  - {that: record.intact == 100%, say: The patient's record arrives intact}
  - {that: scans.delivered == 100%, say: The patient's scans all arrive}
  - {that: spying.names_read == 0%, when: *tunnel, say: The eavesdropper reads no name}
  - {that: spying.names_read > 0%, when: {vpn_without: tunnel}, say: "With no tunnel, the eavesdropper reads the names"}
  - {that: relaying.refused == 100%, when: {vpn_without: [nothing, box-refusal]}, say: A relayed proof is refused}
  - {that: relaying.fetched == 100%, when: {vpn_without: binding}, say: "With no binding, a relayed proof fetches the record"}
  - {that: hospital.sealed_boxes > 0, when: &refusing {vpn_without: [nothing, binding]}, say: The hospital refuses sealed boxes}
  - {that: boxes.fetched == 0%, when: *refusing, say: The impostor's sealed boxes fetch nothing}
  - {that: boxes.fetched == 100%, when: {vpn_without: box-refusal}, say: "If they are opened, sealed boxes fetch the record"}

  - {that: first_pass.copies < 1, say: The drone leaves before it has sent one copy}
  - {that: maps.correct == 100%, when: &signed {coding: secure}, say: Everyone ends with the right maps}
  - {that: maps.polluters_banned == 100%, when: *signed, say: The polluter is banned}
  - {that: maps.honest_banned == 0, when: *signed, say: No honest peer is banned}
  - {that: maps.ruined == 0, when: *signed, say: No map is spoilt}
  - {that: maps.ruined > 0, when: {coding: unsigned}, say: "With no signatures, the polluter spoils the maps"}

  - {that: shelter.confirmed >= 6, say: The shelter hears that every message arrived}
