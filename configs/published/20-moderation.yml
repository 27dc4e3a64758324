secbed: 1
title: Moderated NDN
parts:
  - paper: ndn-moderation
    title: The paper's claims
    text: >-
      Messages have 100 bytes. Overhead is the bytes of a Data packet besides the message, and times are median CPU
      times. The baselines are OpenSSL's, with certificates already cached. For the first message they are fetched
      instead, from an authority behind 64 kbit/s and 150 ms.
    peers:
      openssl: {ask: [openssl, version]}
    show: [tables-3-and-5/schemes]
  - scenario: ndn-attacks
    title: Attacks from outside
    text: The attacker has valid keys of its own, and is on its victims' path. The same attacker runs with the defences off.
    show: [attacks]
  - scenario: ndn-insiders
    title: Attacks from inside
    text: >-
      A delegate on the reader's path oversteps its warrants, and a revoked member goes on with its old keys. The reader
      can reach the authorities. The warrant into which it backdates is strict; a default one is open to that until a
      recall. [The limits](../explanation/moderation.md#limits) say what neither is kept from.
    show: [delegate, member]
  - suite: ndn
    title: Verifying and moderating
    text: >-
      The moderator's rate is packets for each CPU second, and covers decoding, verifying, the guard on w, signing and
      storing. A frequent signer is one of the first 64 identities to have 32 packets verified one at a time, which
      get a table of multiples.
    peers:
      openssl: {ask: [openssl, version]}
  - suite: aggregates
    title: A new signer, beside blst
    text: Each packet is its publisher's first, so the verifier hashes that identity to the curve and has no table for it.
headlines:
  A moderated packet's overhead, over RSA-2048's: "Table 3b: a moderator's overhead is 60% below RSA-2048's"
  A subscriber's time to verify it, over RSA-2048's: "Table 5: the subscriber's time, over RSA-2048's"
not_run:
  - "`secbed reproduce ndn-moderation --full` has five trials, twice as many questions and a burst of 1,000 messages."
