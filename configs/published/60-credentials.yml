secbed: 1
title: Credentials
parts:
  - scenario: credentials-linking
    title: Linking and tracing showings
    text: >
      An issuer and a verifier pool all that they saw of four holders, whose records differ in length and value. Each
      showing discloses one value that all share. The [linker](../explanation/credentials.md#the-linker) learns from the
      bytes, sizes, times and disclosed values of 200 showings, and guesses between two holders for each of 200 more, so
      chance is 50%. I2PA is our [reconstruction](../explanation/credentials.md#i2pa). **A failed attempt is evidence, not proof.**
    set: {leak: none, hold: true, showings: 400, spare: 50, ceiling: 72%}
    sweep: {scheme: [uprove, i2pa, i2pa-blind, idemix]}
    show: [guesses]
  - scenario: credentials-linking
    title: Planted leaks
    text: >
      The same under BBS, with 1,000 showings, and with a flaw planted in the wallets. With `size`, a showing grows by the
      length of the hidden name. With `byte`, one bit of the proof is set in 7 showings of 8, and the best possible guess is
      right in 11 of 16. With `delay`, each wallet works 0.5 ms longer than the one before, which the
      [hold](../explanation/credentials.md#when-a-wallet-answers) is meant to hide.
    set: {hold: true, delay: 0.5ms}
    sweep: {leak: [none, size, byte, delay]}
    show: [guesses]
  - scenario: credentials-linking
    title: Wallets that answer at once
    text: >
      The control for the hold, with 400 showings. Under U-Prove, each wallet has 100 more tokens to store than the one before.
    set: {hold: false, delay: 0.5ms, showings: 400, ceiling: 72%}
    sweep: {scheme: [uprove-ristretto, bbs], leak: [none, delay]}
    show: [guesses]
  - scenario: credentials-linking
    title: Disclosed values
    text: >
      BBS, with 400 showings. Two holders share each role, so the role should decide two guesses in three, and 83% should be right.
    set: {leak: none, hold: true, showings: 400, ceiling: 72%}
    sweep: {disclose: [role]}
    show: [guesses]
  - paper: credentials
    title: The paper's claims
    text: Each party has a quarter of a core and 256 MiB. A trial is the mean of 10 issuances and 10 showings.
  - scenario: credentials-costs
    title: Costs
    text: >
      CPU time of whole processes, with 10 attributes, one of them disclosed, and no caps. It includes TLS, JSON and the
      wallet's writes. An unlinkable showing includes a new credential under I2PA, and its share of a batch of 20 under
      U-Prove. The Idemix key has 2,048 bits and cannot revoke. I2PA is our reconstruction.
    set: {attributes: 10, runs: 20}
    sweep: {scheme: [uprove, uprove-ristretto, i2pa, i2pa-blind, idemix, bbs]}
    show: [costs]
  - suite: bbs
    title: BBS beside other libraries
  - suite: credentials
    title: Overhead
    text: >
      With 10 attributes. The bare cost is that of the library's calls for Idemix, and otherwise of the multiplications
      and point encodings that the equations call for. A verifier's rate is showings over its CPU time, on loopback.
headlines:
  Idemix's time to verify 10 attributes, over U-Prove's: Idemix takes at least 8 times as long as U-Prove to verify 10 attributes
  Speed of verifying a BBS showing, over bbs_plus's: "BBS, 10 attributes: speed of verifying, over bbs_plus's"
not_run:
  - The paper's 100 runs for each point, and its figures for the other schemes, are in `secbed reproduce credentials --full`.
  - The linker against Idemix with predicates or revocation takes minutes for each trial, and so do more showings or holders.
  - A verifier's memory over 100,000 showings is in `secbed-credentials-lab bench`, which takes many minutes.
  - Nothing was measured on a Raspberry Pi or a phone, as the paper did.
