secbed: 1
title: Moderator-controlled information sharing by identity-based aggregate signatures (ICN 2015)
figures:
  tables-3-and-5: {scenario: ndn-schemes, repeat: 3, set: {phase: 2s, burst: 256}, full: {repeat: 5, set: {phase: 4s, burst: 1000}}}
  first-message: {scenario: ndn-disaster, repeat: 3, set: {patience: 5s}, full: {repeat: 5}}
claims:
  - text: "Table 3a: a publisher's overhead, over RSA-2048's"
    paper: 265 B over 450 B, or 0.59
    figure: tables-3-and-5
    of: {measure: alice.post_overhead, where: {scheme: ibas}}
    to: {measure: alice.post_overhead, where: {scheme: rsa-2048}}
    holds: {at_most: 0.59}
  - text: "Table 3b: a moderator's overhead is 60% below RSA-2048's"
    paper: 350 B over 882 B, or 0.40
    figure: tables-3-and-5
    of: {measure: relay.overhead, where: {scheme: ibas}}
    to: {measure: relay.overhead, where: {scheme: rsa-2048}}
    holds: {at_most: 0.40}
  - text: "Table 3b: it is about 45% below RSA-1024's"
    paper: 350 B over 626 B, or 0.56
    figure: tables-3-and-5
    of: {measure: relay.overhead, where: {scheme: ibas}}
    to: {measure: relay.overhead, where: {scheme: rsa-1024-insecure}}
    holds: {at_most: 0.56}
  - text: "Table 3b: it is 43% below ECDSA P-521's"
    paper: 350 B over 614 B, or 0.57
    figure: tables-3-and-5
    of: {measure: relay.overhead, where: {scheme: ibas}}
    to: {measure: relay.overhead, where: {scheme: ecdsa-p521}}
    holds: {at_most: 0.57}
  - text: "Table 5: with IBAS, verifying costs more than signing"
    paper: 4.10 ms over 2.46 ms, or 1.7
    figure: tables-3-and-5
    of: {measure: relay.verify_time, where: {scheme: ibas}}
    to: {measure: alice.sign_time, where: {scheme: ibas}}
    holds: {at_least: 1}
  - text: "Table 5: with RSA-2048, verifying costs less than signing"
    paper: 0.307 ms over 2.08 ms, or 0.15
    figure: tables-3-and-5
    of: {measure: relay.verify_time, where: {scheme: rsa-2048}}
    to: {measure: alice.sign_time, where: {scheme: rsa-2048}}
    holds: {at_most: 1}
  - text: "Table 5: the publisher's time, over RSA-2048's"
    paper: 2.46 ms over 2.08 ms, or 1.18
    figure: tables-3-and-5
    of: {measure: alice.sign_time, where: {scheme: ibas}}
    to: {measure: alice.sign_time, where: {scheme: rsa-2048}}
    holds: {at_most: 1.18}
  - text: "Table 5: the moderator's time, over RSA-2048's"
    paper: 4.95 ms over 2.04 ms, or 2.43
    figure: tables-3-and-5
    of: {measure: government.moderate_time, where: {scheme: ibas}}
    to: {measure: government.moderate_time, where: {scheme: rsa-2048}}
    holds: {at_most: 2.43}
  - text: "Table 5: the subscriber's time, over RSA-2048's"
    paper: 4.10 ms over 0.307 ms, or 13.4
    figure: tables-3-and-5
    of: {measure: relay.verify_time, where: {scheme: ibas}}
    to: {measure: relay.verify_time, where: {scheme: rsa-2048}}
    holds: {at_most: 13.4}
  - text: The moderator's throughput, over RSA-2048's
    paper: 202/s over 490/s, or 0.41
    figure: tables-3-and-5
    of: {measure: bulk.throughput, where: {scheme: ibas}}
    to: {measure: bulk.throughput, where: {scheme: rsa-2048}}
    not_comparable: The paper's is the reciprocal of the moderator's time in the row above. Ours is measured, with batches, forwarders and the disk
  - text: The round trip from Bob to Alice, over RSA-2048's
    paper: 37.6 ms over 22.7 ms, or 1.7
    figure: tables-3-and-5
    of: {measure: relay.rtt_p50, where: {scheme: ibas}}
    to: {measure: relay.rtt_p50, where: {scheme: rsa-2048}}
    holds: {at_most: 1.7}
  - text: Behind a slow link the first message is verified sooner than with fetched certificates
    paper: stated, not measured
    figure: first-message
    of: {measure: connected.latency_p50, where: {scheme: ibas}}
    to: {measure: connected.latency_p50, where: {scheme: rsa-2048}}
    holds: {at_most: 1}
notes:
  - The paper's times are those of IBAS(224,112), which it takes to be as strong as RSA-2048. Its sizes are those of IBAS(512,160), whose signature has 150 bytes. Ours are all for BLS12-381, which is stronger than either, and whose signature has 144.
  - Each size ratio is between two schemes in one packet format, as in the paper, but the format is ours. Its binary headers are shorter, which lowers the ratios. RSA's SignatureInfo takes 43 bytes here and 82 there, which raises them.
  - Our round trip crosses three forwarders, and both signers write to the disk. That is the same for every scheme, and brings the ratio closer to 1. The paper's also far exceeds its signature times.
