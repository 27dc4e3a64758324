secbed: 1
title: Forward-secure DTN
parts:
  - paper: forward-secure-dtn
    title: The paper's claims
    text: >-
      Costs are CPU time, and round trips are wall time between two daemons that sync their disks. Keys have the paper's
      plain form, unless a claim names buckets. The lunar, village and vehicular networks play in compressed time, and their
      delays are given in the story's. The vehicular one has the paper's 54 stops, 13 lines and 28 buses. For 13 minutes, random
      stops send each other two bundles a second in all, and a trial lasts until each is delivered or refused as late.
    show: [figures-3-to-5/costs, table-1-lunar/delivery, table-1-village/delivery, table-1-vehicular/delivery]
  - scenario: dtn-key-theft
    title: A thief with the receiver's disk
    text: >-
      A relay records every bundle and takes the receiver's state folder. It tries every piece of the key on each bundle,
      with all checks skipped. RSA and intervals alone are the controls.
    set: {length: 8s}
    show: [bundles-that-the-thief-reads]
  - scenario: dtn-subjects
    title: The same thief, after a subject is punctured
    text: The receiver is killed as soon as the puncture is confirmed. The controls are another subject, and a receiver that does not puncture.
    show: [subjects]
  - suite: dtn
    title: The cost of puncturing under traffic
    text: >-
      With blst. The ratios of decryptions are of CPU time. The pings are wall time, and take turns with their baseline.
      [The reference](dtn.md#benchmarks) has the method.
  - suite: dtn-throughput
    title: Beside dtn7
    text: >-
      In each round the faster of dtn7's two stores on disk counts. That one never syncs, while our node syncs each bundle
      before it acknowledges it.
headlines:
  A ping's round trip, over that with RSA-2048: A ping takes at most 11 times as long as with RSA
  Bundles of 1 MB a second through a relay's disk, over dtn7's: Bundles of 1 MB a second through a relay's disk, to those through dtn7's
not_run:
  - >-
    The bus network with the keys of vehicular case (b), which would take as long again as case (a).
    `secbed reproduce forward-secure-dtn --full` plays both.
  - The bus network's whole traffic into one key. Only that key's decryptions are timed, and a receiver's rate for one such interval.
  - The paper's own map and its routing, RUTS, which it does not describe.
  - The comparison of routing protocols, `secbed run dtn-routing`, whose three rounds take half an hour.
  - The comparison of those protocols with the ONE, which is no package and so cannot be run by this command.
