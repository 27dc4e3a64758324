secbed: 1
title: "Hierarchical web caching systems: modeling, design and experimental results (Che, Tung and Wang, JSAC 2002)"
figures:
  lru:
    scenario: ndn-caching
    # Two trials are spare, since one stall of the host invalidates a trial. The warm-up ends between two of the
    # conductor's polls, and short trials leave it few samples to read.
    repeat: 5
    set: {policy: lru, warm: 2.5s, for: 8s}
    sweep: {cache: [10, 100, 300]}
    full: {repeat: 5, set: {warm: 4.5s, for: 60s}}
claims:
  - text: With 1% of the catalogue cached, LRU's hit ratio is within 2 points of Che's approximation
    figure: lru
    of: {measure: over_che, where: {cache: 10}}
    holds: &close {at_least: -0.02, at_most: 0.02}
  - text: With 10% of the catalogue cached, LRU's hit ratio is within 2 points of Che's approximation
    figure: lru
    of: {measure: over_che, where: {cache: 100}}
    holds: *close
  - text: With 30% of the catalogue cached, LRU's hit ratio is within 2 points of Che's approximation
    figure: lru
    of: {measure: over_che, where: {cache: 300}}
    holds: *close
notes:
  - Each figure is the measured hit ratio less the approximation, for 1,000 items under Zipf's law with exponent 0.8.
  - The approximation is worked out in each trial. The requests that warm the cache do not count.
  - The bound of 2 points is ours, and so is the workload.
