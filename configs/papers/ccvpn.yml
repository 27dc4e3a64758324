secbed: 1
title: Namespace Tunnels in Content-Centric Networks
figures:
  figure-3:
    scenario: ccvpn-load
    set: {consumers: 1, rate: 50mbit, for: 3s}
    repeat: 3
    full: {repeat: 10}
  figure-4:
    scenario: ccvpn-load
    set: {consumers: 1, for: 2s}
    sweep: {mode: &modes [public-key, shared-key], rate: [24mbit, 200mbit, 480mbit, 1gbit, 2gbit]}
    repeat: 3
    full:
      repeat: 10
      set: {for: 5s}
      sweep: {mode: *modes, rate: [24mbit, 48mbit, 96mbit, 200mbit, 300mbit, 480mbit, 700mbit, 1gbit, 1.5gbit, 2gbit, 3gbit]}
  figure-5:
    scenario: ccvpn-load
    set: {signs_with: rsa-2048, for: 2s}
    sweep: {mode: *modes, consumers: [10, 60, 100, 300]}
    repeat: 3
    full: {repeat: 10, set: {for: 5s}, sweep: {mode: *modes, consumers: [10, 30, 50, 60, 70, 100, 150, 200, 300, 500]}}
  figure-6:
    scenario: ccvpn-load
    set: {signs_with: rsa-2048, producers: 4, for: 2s}
    sweep: {mode: *modes, consumers: [60, 70, 300]}
    repeat: 3
    full:
      repeat: 10
      set: {producers: 10, for: 5s}
      sweep: {mode: *modes, consumers: [10, 30, 60, 70, 100, 200, 300, 500, 1000]}
  unsigned:
    scenario: ccvpn-load
    set: {for: 2s}
    sweep: {mode: *modes, consumers: [300, 1000]}
    repeat: 3
    full: {repeat: 10, set: {for: 5s}, sweep: {mode: *modes, consumers: [100, 300, 500, 700, 1000, 1500, 2000]}}
  section-5: {scenario: ccvpn-state}
claims:
  - text: Encapsulating an Interest costs more with public keys than with a shared key
    paper: 740 µs against 543 µs
    figure: figure-3
    of: {measure: near.encapsulation, where: &public {mode: public-key}}
    to: {measure: near.encapsulation, where: &shared {mode: shared-key}}
    holds: {at_least: 1}
  - text: So does decapsulating it
    paper: 648 µs against 546 µs
    figure: figure-3
    of: {measure: far.decapsulation, where: *public}
    to: {measure: far.decapsulation, where: *shared}
    holds: {at_least: 1}
  - text: Encrypting 10 KB of content takes at most 400 µs
    paper: 400 µs
    figure: figure-3
    of: {measure: far.encryption, where: *shared}
    holds: {at_most: 400us}
  - text: Decrypting it takes at most 460 µs
    paper: 460 µs
    figure: figure-3
    of: {measure: near.decryption, where: *shared}
    holds: {at_most: 460us}
  - text: One consumer reaches 100 Mbit/s with public keys
    paper: 100 Mbit/s
    figure: figure-4
    of: {measure: load.goodput, where: {mode: public-key, rate: 480mbit}}
    holds: {at_least: 100mbit}
  - text: One consumer reaches 110 Mbit/s with a shared key
    paper: 110 Mbit/s
    figure: figure-4
    of: {measure: load.goodput, where: {mode: shared-key, rate: 480mbit}}
    holds: {at_least: 110mbit}
  - text: The round trip grows as the load nears the limit
    paper: 4 ms to over 1 s
    figure: figure-4
    of: {measure: load.rtt, where: {mode: public-key, rate: 2gbit}}
    to: {measure: load.rtt, where: {mode: public-key, rate: 24mbit}}
    holds: {at_least: 2}
  - text: With one producer, each of 60 consumers gets nearly its 1 Mbit/s
    paper: Congestion starts above 60
    figure: figure-5
    of: {measure: load.goodput_each, where: {mode: public-key, consumers: 60}}
    holds: &nearly {at_least: 0.95mbit}
  - text: One signing producer is congested by 100 consumers
    paper: Congestion starts above 60
    figure: figure-5
    of: {measure: load.goodput_each, where: {mode: public-key, consumers: 100}}
    holds: {at_most: 0.95mbit}
  - text: With many producers, public keys serve 60 consumers
    paper: "60"
    figure: figure-6
    of: {measure: load.goodput_each, where: {mode: public-key, consumers: 60}}
    holds: *nearly
  - text: With many producers, a shared key serves 70 consumers
    paper: "70"
    figure: figure-6
    of: {measure: load.goodput_each, where: {mode: shared-key, consumers: 70}}
    holds: *nearly
  - text: Without signatures, a shared key serves 1,000 consumers
    paper: Not tried
    figure: unsigned
    of: {measure: load.goodput_each, where: {mode: shared-key, consumers: 1000}}
    holds: *nearly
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
  - The paper has as many producers as consumers in figure 6. Here each producer is a node, so there are 4 or 10.
  - The paper does not name its signature. Producers here use RSA-2048.
  - Each gateway has one thread, but all nodes share the host's cores. The paper's host had eight.
  - As in the authors' code, nothing is padded. Use `--set padding=buckets` to see what padding costs.
