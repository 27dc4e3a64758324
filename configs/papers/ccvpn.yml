secbed: 1
title: Namespace Tunnels in Content-Centric Networks
figures:
  figure-3: {scenario: scenarios/ccvpn-latency.yml, repeat: 5, full: {repeat: 10, set: {for: 10s}}}
  figure-4: {scenario: scenarios/ccvpn-limit.yml, repeat: 3, full: {repeat: 10, set: {for: 5s}}}
  figure-6:
    scenario: scenarios/ccvpn-crowd.yml
    repeat: 3
    full:
      repeat: 10
      set: {rate: 1mbit, for: 5s}
      sweep: {mode: [public-key, shared-key], consumers: [1, 4, 16, 32, 64, 100]}
  section-5: {scenario: ccvpn-state, sweep: {entries: [100000]}, repeat: 3}
claims:
  - text: Encapsulating an Interest costs more with public keys than with a shared key
    paper: 1.36, from 740 µs and 543 µs
    figure: figure-3
    of: {measure: near.encapsulation, where: &public {mode: public-key}}
    to: {measure: near.encapsulation, where: &shared {mode: shared-key}}
    holds: &more {at_least: 1.05}
  - text: So does decapsulating it
    paper: 1.19, from 648 µs and 546 µs
    figure: figure-3
    of: {measure: far.decapsulation, where: *public}
    to: {measure: far.decapsulation, where: *shared}
    holds: *more
  - text: Encrypting 10 KB of content takes 400 µs
    paper: 400 µs
    figure: figure-3
    of: {measure: far.encryption, where: *shared}
    not_comparable: &machine The paper's time is that of an i7-3770 and the CCNx stack
  - text: Decrypting it takes 460 µs
    paper: 460 µs
    figure: figure-3
    of: {measure: near.decryption, where: *shared}
    not_comparable: *machine
  - text: With public keys, a tunnel adds the times of its four algorithms to the round trip
    paper: 1, by the model of section V-B
    figure: figure-3
    of: {measure: added, where: *public}
    to: {measure: predicted, where: *public}
    holds: &about {at_least: 0.75, at_most: 1.25}
  - text: So it does with a shared key
    paper: 1, by the same model
    figure: figure-3
    of: {measure: added, where: *shared}
    to: {measure: predicted, where: *shared}
    holds: *about
  - text: One consumer reaches 100 Mbit/s with public keys
    paper: 100 Mbit/s
    figure: figure-4
    of: {measure: peak.goodput, where: *public}
    not_comparable: The paper's gateways have a core each of another processor, and ours a tenth
  - text: A shared key gives one consumer more goodput than public keys
    paper: "1.1"
    figure: figure-4
    of: {measure: peak.goodput, where: *shared}
    to: {measure: peak.goodput, where: *public}
    holds: *more
  - text: It gives only slightly more
    paper: "1.1"
    figure: figure-4
    of: {measure: peak.goodput, where: *shared}
    to: {measure: peak.goodput, where: *public}
    holds: &slightly {at_most: 1.4}
  - text: Past the limit, goodput with public keys stays near its peak
    paper: It levels off at 100 Mbit/s
    figure: figure-4
    of: {measure: heavy.goodput, where: *public}
    to: {measure: peak.goodput, where: *public}
    holds: {at_least: 0.75}
  - text: A producer for each consumer serves a crowd better than one that signs for all
    paper: 60 to 70 consumers, against 50 to 60
    figure: figure-6
    of: {measure: own.goodput_each, where: &public-crowd {mode: public-key, consumers: 16}}
    to: {measure: shared.goodput_each, where: *public-crowd}
    holds: *more
  - text: It serves them only slightly better
    paper: At most 1.4, from the same counts
    figure: figure-6
    of: {measure: own.goodput_each, where: *public-crowd}
    to: {measure: shared.goodput_each, where: *public-crowd}
    holds: *slightly
  - text: With a producer for each consumer, a shared key serves a crowd better than public keys
    paper: 1.17, from 70 consumers and 60
    figure: figure-6
    of: {measure: own.goodput_each, where: {mode: shared-key, consumers: 16}}
    to: {measure: own.goodput_each, where: *public-crowd}
    holds: *more
  - text: The gateways serve 60 consumers of 1 Mbit/s each with public keys
    paper: 60 Mbit/s in all
    figure: figure-6
    of: {measure: own.goodput, where: *public-crowd}
    not_comparable: The number follows from the processor and the cap, which is a twentieth of a core here
  - text: A pending entry takes 204 bytes
    paper: 204 B
    figure: section-5
    of: {measure: pending.producer_side, where: {entries: 100000}}
    not_comparable: The paper adds up fields. Ours is resident memory, with indexes and the inner Interest
  - text: A private FIB entry takes 176 bytes
    paper: 176 B
    figure: section-5
    of: {measure: fib.route, where: {entries: 100000}}
    not_comparable: The paper adds up fields. Ours is resident memory, and prefixes share their tunnel's keys
notes:
  - >-
    The paper's gateways had a core each, of eight. Here they are capped, so that they and not the host are the bottleneck.
    A cap sets every rate, so only ratios between runs with the same cap are judged.
  - '"More" is taken as at least 5% more, "slightly" as at most 40%, and the model as met within a quarter.'
  - The run of figure 6 also has figure 5. It has fewer consumers than the paper, and each asks for 6 Mbit/s. With --full they ask for 1 Mbit/s.
  - The paper does not name its signature. Producers use RSA-2048 in figures 5 and 6, and do not sign elsewhere.
  - An algorithm's time includes parsing and the pending table, and no system call.
  - As in the authors' code, nothing is padded.
