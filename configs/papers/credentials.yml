secbed: 1
title: "I2PA, U-prove, and Idemix: An Evaluation of Memory Usage and Computing Time Efficiency in an IoT Context"
figures:
  figures-4-to-8:
    scenario: credentials-costs
    repeat: 3
    set: {runs: 10, renew: false, cpus: 0.25, memory: 256MiB}
    sweep: {scheme: [uprove-ristretto, idemix], attributes: [1, 5, 10]}
    full:
      repeat: 5
      set: {runs: 100, renew: true}
      sweep: {scheme: [i2pa, i2pa-blind, uprove-ristretto, uprove, idemix, bbs]}
  disclosure:
    scenario: credentials-costs
    repeat: 3
    set: {runs: 10, renew: false, attributes: 50}
    sweep: {scheme: [bbs], disclosed: [0, 50]}
    full:
      repeat: 3
      set: {runs: 100}
      sweep: {scheme: [i2pa, uprove-ristretto, uprove, idemix, bbs], disclosed: [0, 1, 5, 10, 25, 50]}
claims:
  - text: Idemix takes at least 3 times as long as U-Prove to issue 1 attribute
    paper: "3"
    figure: figures-4-to-8
    of: {measure: issue.cpu, where: {scheme: idemix, attributes: 1}}
    to: {measure: issue.cpu, where: {scheme: uprove-ristretto, attributes: 1}}
    holds: {at_least: 3}
  - text: Idemix takes at least 8 times as long as U-Prove to issue 5 attributes
    paper: "8"
    figure: figures-4-to-8
    of: {measure: issue.cpu, where: {scheme: idemix, attributes: 5}}
    to: {measure: issue.cpu, where: {scheme: uprove-ristretto, attributes: 5}}
    holds: {at_least: 8}
  - text: Idemix takes at least 13 times as long as U-Prove to issue 10 attributes
    paper: "13"
    figure: figures-4-to-8
    of: {measure: issue.cpu, where: {scheme: idemix, attributes: 10}}
    to: {measure: issue.cpu, where: {scheme: uprove-ristretto, attributes: 10}}
    holds: {at_least: 13}
  - text: Idemix takes at least 7 times as long as U-Prove to verify 1 attribute
    paper: "7"
    figure: figures-4-to-8
    of: {measure: show.verifier_cpu, where: {scheme: idemix, attributes: 1}}
    to: {measure: show.verifier_cpu, where: {scheme: uprove-ristretto, attributes: 1}}
    holds: {at_least: 7}
  - text: Idemix takes at least 8 times as long as U-Prove to verify 5 attributes
    paper: "8"
    figure: figures-4-to-8
    of: {measure: show.verifier_cpu, where: {scheme: idemix, attributes: 5}}
    to: {measure: show.verifier_cpu, where: {scheme: uprove-ristretto, attributes: 5}}
    holds: {at_least: 8}
  - text: Idemix takes at least 8 times as long as U-Prove to verify 10 attributes
    paper: "8"
    figure: figures-4-to-8
    of: {measure: show.verifier_cpu, where: {scheme: idemix, attributes: 10}}
    to: {measure: show.verifier_cpu, where: {scheme: uprove-ristretto, attributes: 10}}
    holds: {at_least: 8}
  - text: I2PA issues 1, 5 and 10 attributes faster than U-Prove
    paper: "below 1"
    not_comparable: &ours The section that defines I2PA could not be obtained, so what runs here is our reconstruction
  - text: I2PA verifies 1, 5 and 10 attributes faster than U-Prove
    paper: "below 1"
    not_comparable: *ours
  - text: The three schemes take similar memory at the issuer, the holder and the verifier
    paper: "similar"
    not_comparable: >-
      The paper reads a Java heap. Here one program holds every scheme, and its resident size is mostly what they share
notes:
  - Idemix has a 2,048-bit modulus here and 1,024 bits in the paper, which widens its distance from the others.
  - >
    The paper compares Idemix with both other schemes. The claims take U-Prove, which it finds the slower of the two,
    on ristretto255, a group on the paper's curve.
  - >
    Ratios are of whole processes' CPU time, with TLS, JSON and the wallet's writes, since a quota slows long operations
    most. The caps stand in for a Raspberry Pi only roughly.
  - The paper's holder computes nothing at a showing. Here it proves against a fresh nonce and discloses one attribute.
